package constructs

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

var logRetention = map[intents.Preset]awslogs.RetentionDays{
	intents.Small:  awslogs.RetentionDays_TWO_WEEKS,
	intents.Medium: awslogs.RetentionDays_ONE_MONTH,
	intents.Large:  awslogs.RetentionDays_ONE_YEAR,
}

// removal covers all that the queue stores: a retained message needs its payload and its
// record. What a failed first deploy made is still deleted, so that its name is free again.
func (s *queueSpec) removal() awscdk.RemovalPolicy {
	if s.preset == intents.Small && !s.ownName && s.Existing == nil {
		return awscdk.RemovalPolicy_DESTROY
	}
	return awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE
}

func (q *VentureQueue) addLogGroup() {
	q.LogGroup = awslogs.NewLogGroup(q, new("Logs"), &awslogs.LogGroupProps{
		Retention:     logRetention[q.spec.preset],
		RemovalPolicy: q.spec.removal(),
	})
}

func (q *VentureQueue) addQueues() {
	spec := q.spec
	if spec.Existing != nil {
		q.attachExisting()
	} else {
		q.addOwnQueues()
	}
	q.at.QueueURL = *q.Queue.QueueUrl()
	output(q, "QueueUrl", "URL of the queue "+spec.ID, q.at.QueueURL)
	if spec.DeadLetterQueue {
		q.at.DeadLetterURL = *q.DeadLetterQueue.QueueUrl()
		output(q, "DeadLetterQueueUrl", "URL of the dead-letter queue of "+spec.ID, q.at.DeadLetterURL)
	}
	surveyOf(q).ignore(defaultChild(q.tagHolder))
	q.tag(naming.LogGroupTag, *q.LogGroup.LogGroupName())
	q.tag(naming.TableTag, ownRef(q.IdempotencyTable))
	if spec.Tracked {
		q.tag(naming.JobTableTag, q.at.JobTable)
	}
	if spec.LargePayloads {
		q.tag(naming.PayloadBucketTag, q.at.PayloadBucket)
	}
	if value := wiring.PauseTag(spec.Queue); value != "" {
		q.tag(wire.PauseTag, value)
	}
}

// tag leaves a value where vq and the consumer look for the queue's tags.
func (q *VentureQueue) tag(name, value string) { setTag(q.tagHolder, name, value) }

// addOwnQueues writes defaults out. An update may leave a property that the template omits as
// it was, or reset it to an older default: 256 KiB for a message's size.
func (q *VentureQueue) addOwnQueues() {
	spec := q.spec
	props := spec.queueProps(spec.QueueName, wiring.Retention(spec.Queue))
	props.VisibilityTimeout = duration(spec.stack, spec.VisibilityTimeout)
	props.DeliveryDelay = duration(spec.stack, spec.Delay)
	if spec.Type == intents.FIFO {
		props.ContentBasedDeduplication = &spec.ContentBasedDeduplication
		props.DeduplicationScope = awssqs.DeduplicationScope_QUEUE
		props.FifoThroughputLimit = awssqs.FifoThroughputLimit_PER_QUEUE
	}
	if spec.HighThroughput {
		props.DeduplicationScope = awssqs.DeduplicationScope_MESSAGE_GROUP
		props.FifoThroughputLimit = awssqs.FifoThroughputLimit_PER_MESSAGE_GROUP_ID
	}
	if spec.DeadLetterQueue {
		q.addDeadLetterQueue()
		props.DeadLetterQueue = &awssqs.DeadLetterQueue{Queue: q.DeadLetterQueue, MaxReceiveCount: number(spec.MaxReceiveCount)}
	}
	q.Queue = awssqs.NewQueue(q, new("Queue"), props)
	q.tagHolder = q.Queue
	if spec.key != nil {
		q.tag(naming.KeyTag, *spec.key.KeyArn())
	}
}

// sqsQueues is the queue and its dead-letter queue, if it has one.
func (q *VentureQueue) sqsQueues() []awssqs.IQueue {
	if q.spec.DeadLetterQueue {
		return []awssqs.IQueue{q.Queue, q.DeadLetterQueue}
	}
	return []awssqs.IQueue{q.Queue}
}

func (q *VentureQueue) addDeadLetterQueue() {
	spec := q.spec
	q.DeadLetterQueue = awssqs.NewQueue(q, new("DeadLetterQueue"), spec.queueProps(spec.DeadLetterQueueName, wiring.DeadLetterRetention))
	surveyOf(q).ignore(defaultChild(q.DeadLetterQueue))

	// A reference to the source queue would be a cycle, so only a named one can be singled out.
	if spec.QueueName != "" && !spec.isInAnotherAccount() {
		cfnOf[awssqs.CfnQueue](q.DeadLetterQueue).SetRedriveAllowPolicy(map[string]any{
			"redrivePermission": "byQueue",
			"sourceQueueArns":   []string{spec.spelledOutARN()},
		})
	}
}

// newFailureQueue makes a queue for what a service could not send. Scheduler and EventBridge refuse a FIFO one.
func (s *queueSpec) newFailureQueue(scope cdkconstructs.Construct, id string) awssqs.IQueue {
	props := s.queueProps("", wiring.DeadLetterRetention)
	props.Fifo = nil
	return awssqs.NewQueue(scope, &id, props)
}

// spelledOutARN is that of a named queue. Unlike a reference, it makes nothing depend on the queue's stack.
func (s *queueSpec) spelledOutARN() string {
	if s.Existing != nil {
		return s.Existing.ARN
	}
	return arnByName(s.stack, "sqs", s.QueueName)
}

// queueProps is what a queue and its dead-letter queue have in common.
func (s *queueSpec) queueProps(name string, retention time.Duration) *awssqs.QueueProps {
	props := &awssqs.QueueProps{
		QueueName:              unlessZero(name),
		Fifo:                   unlessZero(s.Type == intents.FIFO),
		RetentionPeriod:        duration(s.stack, retention),
		MaxMessageSizeBytes:    number(quota.MessageBytes),
		ReceiveMessageWaitTime: duration(s.stack, quota.MaxLongPoll),
		Encryption:             awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:             new(true),
		RemovalPolicy:          s.removal(),
	}
	if s.key != nil {
		props.Encryption, props.EncryptionMasterKey = awssqs.QueueEncryption_KMS, s.key
	}
	return props
}

func (q *VentureQueue) addPayloadBucket(scope cdkconstructs.Construct) {
	removal := q.spec.removal()
	props := &awss3.BucketProps{
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        new(true),
		LifecycleRules: &[]*awss3.LifecycleRule{{
			// A payload is written before its message is sent, so it needs a little longer.
			Expiration:                          duration(q.spec.stack, wiring.Lifetime(q.spec.Queue)+day),
			AbortIncompleteMultipartUploadAfter: duration(q.spec.stack, day),
		}},
		RemovalPolicy:     removal,
		AutoDeleteObjects: unlessZero(removal == awscdk.RemovalPolicy_DESTROY), // S3 deletes only an empty bucket
	}
	if q.spec.key != nil {
		props.Encryption, props.EncryptionKey, props.BucketKeyEnabled = awss3.BucketEncryption_KMS, q.spec.key, new(true)
	}
	q.PayloadBucket = awss3.NewBucket(scope, new("Payloads"), props)
	// Unlike the bucket's own attributes, these can be used in another account or Region.
	// To give the bucket a name for that would replace it.
	bucket := cfnOf[awss3.CfnBucket](q.PayloadBucket)
	q.at.PayloadBucket, q.bucketARN = *bucket.Ref(), *bucket.AttrArn()
	surveyOf(q).ignore(bucket)
}
