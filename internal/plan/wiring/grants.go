package wiring

import (
	"maps"
	"slices"

	"github.com/venturequeue/venturequeue/intents"
)

// Resource is one of the things that belong to a queue or a topic.
type Resource int

const (
	OnQueue Resource = iota
	OnTable
	OnJobTable         // listed only for a tracked queue
	OnDeadLetterQueue  // listed only for a queue that has one, as are the next three
	OnPayloads         // the objects in the queue's own bucket
	OnPayloadCopies    // those objects, written only as a copy from that bucket
	OnPayloadBucket    // that bucket itself
	OnForeignPayloads  // the objects in Grant.Bucket
	OnSchedules        // those in the queue's group; listed only for a queue that uses Scheduler, as are the next four
	OnOneTimeSchedules // those of them that SendAt makes
	OnAnySchedule      // every schedule of the account, for an action that IAM cannot narrow
	OnSchedulerRole
	OnFailedFires
	OnSecret      // Grant.Secret
	OnSecretKey   // whichever key that is encrypted with
	OnLimitsTable // the Venture's; listed only for a queue that has Limits
	OnTagHolder   // listed only for an Existing queue
	OnTopic
	OnLogGroup
	OnMapping       // the Lambda consumer's event source mapping, as long as it invokes that consumer
	OnPauseSchedule // the one that keeps that mapping off
	OnPauseRole
	OnFunction // the Lambda consumer
	OnAccount  // for an action that IAM cannot narrow to a resource
	OnKey      // the customer's KMS key; to be skipped where there is none
)

// Grant allows IAM actions on one resource. constructs turns it into a policy statement,
// and vq dev refuses what no Grant allows.
type Grant struct {
	On      Resource
	Bucket  string // with OnForeignPayloads
	Secret  string // with OnSecret and OnSecretKey: a name or an ARN
	Actions []string
	When    []Condition // all must hold
}

func allow(on Resource, actions ...string) Grant { return Grant{On: on, Actions: actions} }

// A batch call needs the action of its single form.
var (
	receiveActions = []string{"sqs:ReceiveMessage", "sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl"}

	decrypt = allow(OnKey, "kms:Decrypt")
	encrypt = allow(OnKey, "kms:Decrypt", "kms:GenerateDataKey")

	// Without ListBucket, S3 reports a missing payload as a denied one.
	readPayloads = []Grant{allow(OnPayloads, "s3:GetObject"), allow(OnPayloadBucket, "s3:ListBucket")}
)

func receive(on Resource, also ...string) Grant {
	return allow(on, slices.Concat(receiveActions, also)...)
}

// SenderGrants is what sending to the queue needs.
func SenderGrants(queue intents.Queue) []Grant {
	return slices.Concat(sendNowGrants(queue), sendAtGrants(queue), jobGrants(queue, "dynamodb:GetItem", "dynamodb:BatchGetItem"))
}

func sendNowGrants(queue intents.Queue) []Grant {
	grants := []Grant{allow(OnQueue, "sqs:SendMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl")}
	if queue.LargePayloads {
		grants = append(grants, allow(OnPayloads, "s3:PutObject"))
	}
	return append(grants, encrypt)
}

// PublisherGrants is what publishing to a topic needs.
func PublisherGrants() []Grant { return []Grant{allow(OnTopic, "sns:Publish"), encrypt} }

// ConsumerGrants is what the queue's consumer needs, apart from each entry of its SendsTo.
func ConsumerGrants(queue intents.Queue) []Grant {
	grants := []Grant{receive(OnQueue, "sqs:ListQueueTags")} // vq skip leaves a tag
	key := decrypt
	if queue.DeadLetterQueue {
		grants = append(grants, allow(OnDeadLetterQueue, "sqs:SendMessage"))
		key = encrypt
	}
	grants = append(grants, allow(OnTable, "dynamodb:PutItem", "dynamodb:GetItem", "dynamodb:DeleteItem"))
	grants = append(grants, jobGrants(queue, "dynamodb:GetItem", "dynamodb:UpdateItem")...)
	if len(queue.Limits) > 0 {
		grants = append(grants, allow(OnLimitsTable, "dynamodb:UpdateItem").OnlyWhen(itemsOfLimits(queue.Limits)))
	}
	if queue.LargePayloads {
		grants = append(grants, readPayloads...)
	}
	if queue.LargePayloads && (queue.DeadLetterQueue || queue.Existing != nil) { // it renews the payload of a redriven message
		grants = append(grants, allow(OnPayloadCopies, "s3:PutObject"))
		key = encrypt
	}
	for _, bucket := range queue.PayloadBuckets {
		grants = append(grants, Grant{On: OnForeignPayloads, Bucket: bucket, Actions: []string{"s3:GetObject"}})
	}
	for _, secret := range slices.Compact(slices.Sorted(maps.Values(queue.Secrets))) {
		grants = append(grants, Grant{On: OnSecret, Secret: secret, Actions: []string{"secretsmanager:GetSecretValue"}},
			Grant{On: OnSecretKey, Secret: secret, Actions: decrypt.Actions})
	}
	return append(grants, key)
}

// SplitTagActions is for an existing queue, whose tags are on another.
func SplitTagActions(actions []string) (onTags, others []string) {
	for _, action := range actions {
		if slices.Contains([]string{"sqs:ListQueueTags", "sqs:TagQueue", "sqs:UntagQueue"}, action) {
			onTags = append(onTags, action)
		} else {
			others = append(others, action)
		}
	}
	return onTags, others
}

// OperatorGrants is what vq status, send, skip, pause, resume, logs, job, forget and dlq need. It allows no receive,
// delete or purge on the queue itself.
func OperatorGrants(queue intents.Queue) []Grant {
	grants := append(sendNowGrants(queue), allow(OnQueue, "sqs:ListQueueTags"), allow(OnQueue, "sqs:TagQueue", "sqs:UntagQueue").OnlyWhen(operatorTags),
		allow(OnLogGroup, "logs:FilterLogEvents"), allow(OnAccount, "lambda:ListEventSourceMappings", "cloudwatch:GetMetricStatistics"))
	if queue.Existing != nil {
		grants = append(grants, allow(OnTagHolder, "sqs:GetQueueUrl"))
	}
	if !queue.ExternalConsumer {
		grants = append(grants, pauseGrants()...)
	}
	grants = append(grants, forgetGrants()...)
	grants = append(grants, jobGrants(queue, "dynamodb:GetItem")...)
	if queue.DeadLetterQueue {
		grants = append(grants, receive(OnDeadLetterQueue))
	}
	if OwnsDeadLetterQueue(queue) && queue.Type == intents.FIFO {
		grants = append(grants, turnGrants()...)
	}
	if queue.LargePayloads { // a redrive renews a payload by copying it onto itself
		grants = append(grants, readPayloads...)
	}
	return append(grants, scheduleOperatorGrants(queue)...)
}

// turnGrants let vq send a FIFO group's letters to the back, to read all of it or to put it in order.
func turnGrants() []Grant {
	return []Grant{
		allow(OnDeadLetterQueue, "sqs:SendMessage", "sqs:ListQueueTags"),
		allow(OnDeadLetterQueue, "sqs:TagQueue", "sqs:UntagQueue").OnlyWhen(turningTag),
	}
}

// SwitchMapping is all that the schedule of vq pause may do.
const SwitchMapping = "lambda:UpdateEventSourceMapping"

// pauseGrants let vq pause switch a Lambda consumer's mapping, latch its function, and keep a schedule.
func pauseGrants() []Grant {
	return []Grant{
		allow(OnMapping, SwitchMapping),
		allow(OnFunction, "lambda:ListTags", "lambda:GetFunctionConcurrency", "lambda:PutFunctionConcurrency", "lambda:DeleteFunctionConcurrency"),
		allow(OnPauseSchedule, "scheduler:CreateSchedule", "scheduler:UpdateSchedule", "scheduler:DeleteSchedule"),
		allow(OnPauseRole, "iam:PassRole").OnlyWhen(toScheduler),
	}
}

// forgetGrants let vq forget find and delete idempotency records, without reading the results in them.
func forgetGrants() []Grant {
	return []Grant{
		allow(OnTable, "dynamodb:Scan").OnlyWhen(noResults, namedAttributes),
		allow(OnTable, "dynamodb:DeleteItem").OnlyWhen(idempotencyRecords, noResults, noReturnedItem),
	}
}

// FailedDeliveriesGrants are what vq dlq --failed-deliveries needs on that queue, which takes the place of the
// dead-letter queue. The key comes with OperatorGrants.
func FailedDeliveriesGrants(fifo bool) []Grant {
	grants := []Grant{receive(OnDeadLetterQueue)}
	if fifo {
		grants = append(grants, turnGrants()...)
	}
	return grants
}
