package constructs

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// destination is a queue or a topic, as its senders see it.
type destination struct {
	path   string // of its construct, which tells it from another with the same id
	target envvar.Target
	allow  func(awsiam.IGrantable) []awsiam.Grant
}

// GrantSend allows sending to the queue, large payloads, SendAt and the KMS key included, and reading its jobs if it is Tracked.
// A Lambda function, or an alias or version of one, also gets the SenderEnvironment.
// A role that this app creates in another account needs a RoleName.
func (q *VentureQueue) GrantSend(to awsiam.IGrantable) awsiam.Grant {
	return q.destination(false).grant(to)
}

// SenderEnvironment returns the variables with which runtime/queue finds the queue, for a
// sender that GrantSend cannot give them to, such as a container.
func (q *VentureQueue) SenderEnvironment() map[string]*string {
	return pointers(q.destination(false).target.Variables())
}

// GrantConsume allows all that the queue's consumer does: to receive and delete, to copy
// to the dead-letter queue, to use the queue's table and that of Limits, to read large payloads
// and Secrets, and to send to everything in SendsTo. It sets no variables;
// ConsumerEnvironment has them.
func (q *VentureQueue) GrantConsume(to awsiam.IGrantable) awsiam.Grant {
	return combine(q.allowConsuming(to))
}

func (q *VentureQueue) allowConsuming(to awsiam.IGrantable) []awsiam.Grant {
	made := q.allow(wiring.ConsumerGrants(q.spec.Queue), q.arnOf(q.Queue), to)
	for _, destination := range q.sendsTo {
		made = append(made, destination.allow(to)...)
	}
	return made
}

// ConsumerEnvironment returns the variables that make bootstrap.Start poll the queue: its
// addresses and settings, those of everything in SendsTo, and the intent's Environment.
func (q *VentureQueue) ConsumerEnvironment() map[string]*string {
	return pointers(q.consumerVariables())
}

func (q *VentureQueue) consumerVariables() map[string]string {
	targets := make([]envvar.Target, len(q.sendsTo))
	for i, destination := range q.sendsTo {
		targets[i] = destination.target
	}
	return wiring.ConsumerVariables(q.spec.Queue, q.spec.preset, q.at, targets)
}

// GrantOperate allows what vq status, send, skip, pause, resume, logs, job, forget and dlq need on this queue,
// the KMS key and its part of the archive included. It allows no receive, delete or purge on the queue itself.
// The operator's stack may be in another Region, but not in another account.
func (q *VentureQueue) GrantOperate(to awsiam.IGrantable) awsiam.Grant {
	operator, ok := holderOf(to).(awscdk.IResource)
	if ok && differ(envOf(homeOf(operator)).account, envOf(q.spec.stack).account) {
		return q.refuseOperator(operator, to)
	}
	grant := combine(q.allow(wiring.OperatorGrants(q.spec.Queue), q.arnOf(q.Queue), to))
	q.addOperator(to)
	fitPoliciesOf(to)
	return grant
}

// refuseOperator fails the synth, since a mapping or a schedule has no policy that could admit another account.
func (q *VentureQueue) refuseOperator(operator awscdk.IResource, to awsiam.IGrantable) awsiam.Grant {
	problem := fmt.Sprintf("GrantOperate cannot serve an operator in another account, who could not pause a queue or read its logs; "+
		"grant a role in a stack of account %s, and let this operator assume it", envOf(q.spec.stack).account)
	if firstTime(operator, "VentureQueueOperatorElsewhere") {
		failSynth(operator, problem)
	}
	return awsiam.Grant_Drop(to, &problem)
}

// destination addresses the queue by its name when it or its sender is in another of the
// Venture's stacks. Two stacks that refer to each other's resources cannot be deployed.
func (q *VentureQueue) destination(senderApart bool) destination {
	at, arn := q.at, q.arnOf(q.Queue)
	if q.spec.Existing == nil && (q.spec.apart || senderApart) {
		at.QueueURL = queueURLByName(q.spec.stack, q.spec.QueueName)
		arn = q.spec.spelledOutARN()
	}
	return destination{
		path:   pathOf(q),
		target: wiring.Target(q.spec.Queue, at),
		allow: func(to awsiam.IGrantable) []awsiam.Grant {
			return q.allow(wiring.SenderGrants(q.spec.Queue), arn, to)
		},
	}
}

func (d destination) grant(to awsiam.IGrantable) awsiam.Grant {
	if function, ok := functionOf(to); ok {
		ledgerOf(function).add(function, d)
	}
	return combine(d.allow(to))
}

// arnOf can be used in another account or Region, which QueueArn cannot for a queue with no name.
func (q *VentureQueue) arnOf(queue awssqs.IQueue) string {
	if q.spec.QueueName == "" || q.spec.Existing != nil && !isImported(queue) {
		return ownARN(queue)
	}
	return *queueARN(queue)
}

func (q *VentureQueue) allow(grants []wiring.Grant, arn string, to awsiam.IGrantable) []awsiam.Grant {
	made := grantAll(grants, q.spec.key, to, func(grant wiring.Grant) awsiam.Grant {
		switch grant.On {
		case wiring.OnQueue:
			return q.allowOnQueue(q.Queue, arn, to, grant)
		case wiring.OnTagHolder:
			return allow(q.tagHolderARN(), to, grant)
		case wiring.OnDeadLetterQueue:
			return q.allowOnQueue(q.DeadLetterQueue, q.arnOf(q.DeadLetterQueue), to, grant)
		case wiring.OnTable:
			return allowOnTable(q.IdempotencyTable, to, grant)
		case wiring.OnJobTable:
			return allowOnTable(q.jobTable, to, grant)
		case wiring.OnFunction:
			return allow(ownARN(q.Consumer), to, grant)
		case wiring.OnLimitsTable:
			return allowOnTable(q.limitsTable, to, grant)
		case wiring.OnPayloads:
			return allowOn(q.PayloadBucket, q.bucketARN+"/*", to, grant)
		case wiring.OnPayloadCopies:
			fromItself := wiring.Condition{Operator: "StringLike", Key: "s3:x-amz-copy-source", Values: []string{q.at.PayloadBucket + "/*"}}
			return allowOn(q.PayloadBucket, q.bucketARN+"/*", to, grant.OnlyWhen(fromItself))
		case wiring.OnPayloadBucket:
			return allowOn(q.PayloadBucket, q.bucketARN, to, grant)
		case wiring.OnForeignPayloads:
			return allow("arn:"+envOf(q.spec.stack).partition+":s3:::"+grant.Bucket+"/*", to, grant)
		case wiring.OnSecret, wiring.OnSecretKey:
			return q.allowOnSecret(grant, to)
		case wiring.OnMapping:
			return allow(*mappingARN(q.EventSource), to, grant.OnlyWhen(toConsumer(q.Consumer)))
		case wiring.OnPauseSchedule:
			return allow(q.pauseScheduleARN(), to, grant)
		case wiring.OnPauseRole:
			return allow(q.pauseRoleARN(), to, grant)
		case wiring.OnAccount:
			return allow("*", to, grant)
		case wiring.OnSchedules, wiring.OnOneTimeSchedules, wiring.OnAnySchedule, wiring.OnSchedulerRole, wiring.OnFailedFires:
			return q.allowOnScheduler(grant, to)
		case wiring.OnLogGroup:
			return allow(ownARN(q.LogGroup), to, grant)
		default:
			panic(fmt.Sprintf("a queue has no resource for the grant %v", grant))
		}
	})
	for _, grant := range grants {
		if existing := q.spec.Existing; grant.On == wiring.OnKey && existing != nil && existing.KeyARN != "" {
			made = append(made, q.allowOnExistingKey(to, grant.Actions))
		}
	}
	return made
}

// grantAll makes the grants on the key, if there is one, and has allow make the others.
func grantAll(grants []wiring.Grant, key awskms.IKey, to awsiam.IGrantable, allow func(wiring.Grant) awsiam.Grant) (made []awsiam.Grant) {
	for _, grant := range grants {
		if grant.On != wiring.OnKey {
			made = append(made, allow(grant))
		} else if key != nil {
			made = append(made, allowOnKey(key, to, grant.Actions))
		}
	}
	return made
}
