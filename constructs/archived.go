package constructs

import (
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// archivesDeadLetters is false for someone else's dead-letter queue, which the archiver never touches.
func (s *queueSpec) archivesDeadLetters() bool {
	return s.archive != nil && wiring.OwnsDeadLetterQueue(s.Queue)
}

// joinArchive hands the queue to the archiver, with the queues of letters that it has so far.
func (q *VentureQueue) joinArchive() {
	if q.spec.archivesDeadLetters() {
		q.archiveLetters(q.DeadLetterQueue, naming.RoleDeadLetters)
		if q.spec.Existing == nil {
			q.tagForArchiver(q.Queue, naming.RoleQueue)
		}
	}
	if q.spec.UsesScheduler() {
		q.archiveLetters(q.FailedFires, naming.RoleFailedFires)
	}
}

// archiveLetters does nothing without an archive. The tags say all that the archiver needs, since they outlive the template.
func (q *VentureQueue) archiveLetters(letters awssqs.IQueue, role naming.ArchiveRole) {
	if q.spec.archive == nil {
		return
	}
	if len(q.archived) == 0 {
		q.admitArchiver()
	}
	q.archived = append(q.archived, letters)
	q.tagForArchiver(letters, role)
	if q.spec.LargePayloads {
		setTag(letters, naming.PayloadBucketTag, q.at.PayloadBucket)
	}
	if key := q.spec.key; key != nil && awsManagedAlias(key) == "" { // S3 cannot use SQS's key
		setTag(letters, naming.ArchiveKeyTag, *key.KeyArn())
	}
	for _, operator := range q.sources.operators {
		q.allowRestore(letters, operator)
	}
}

func (q *VentureQueue) tagForArchiver(queue awssqs.IQueue, role naming.ArchiveRole) {
	setTag(queue, naming.ArchiverTag, q.spec.archive.nameIn(homeOf(queue)))
	setTag(queue, naming.ArchiveRoleTag, string(role))
}

var tagsOf = remembered(func(queue awssqs.IQueue) awscdk.TagManager { return cfnOf[awssqs.CfnQueue](queue).Tags() })

func setTag(queue awssqs.IQueue, name, value string) { tagsOf(queue).SetTag(&name, &value, nil, nil) }

func (q *VentureQueue) admitArchiver() {
	a, actions := q.spec.archive, wiring.ArchiverActions()
	a.open()
	q.tag(naming.ArchiveBucketTag, a.bucketName())
	if q.spec.key != nil {
		allowOnKey(q.spec.key, a.role, actions.Key)
	}
	if q.spec.LargePayloads {
		// The role's own policy would forget a bucket that a rename has left behind.
		q.PayloadBucket.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Principals: &[]awsiam.IPrincipal{a.role},
			Actions:    jsii.Strings(actions.Payloads...),
			Resources:  jsii.Strings(q.bucketARN, q.bucketARN+"/*"),
		}))
		q.PayloadBucket.Policy().ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE)
	}
	if q.spec.hasAlarms() {
		a.alarms.watchFor(q, a, a.describeAlarms()...)
	}
}

// allowRestore covers one queue of letters, and only its part of the bucket.
func (q *VentureQueue) allowRestore(letters awssqs.IQueue, operator awsiam.IGrantable) {
	a, actions := q.spec.archive, wiring.RestoreActions()
	part := naming.ArchivePrefix(*cfnOf[awssqs.CfnQueue](letters).AttrQueueName()) + "*"
	allowOn(letters, ownARN(letters), operator, always(actions.Queues))
	allowOn(a.bucket, a.bucketARN()+"/"+part, operator, always(actions.Objects))
	a.allowListing(atFullLength(part, quota.QueueNameLength), operator)
}

// listing is the parts of the bucket that one operator may list. They share a statement in each policy, since policies must be small.
type listing struct {
	statements []awsiam.PolicyStatement
	parts      []string
}

func (a *archive) allowListing(part string, operator awsiam.IGrantable) {
	under := func(parts ...string) wiring.Condition {
		return wiring.Condition{Operator: "StringLike", Key: "s3:prefix", Values: parts}
	}
	if shared := a.listings[operator]; shared != nil {
		shared.parts = append(shared.parts, part)
		for _, statement := range shared.statements {
			narrow(statement, under(shared.parts...))
		}
		return
	}
	grant := always(wiring.RestoreActions().Bucket).OnlyWhen(under(part))
	made := allowOn(a.bucket, a.bucketARN(), operator, grant)
	onBucket := *made.ResourceStatements()
	if len(onBucket) > 0 { // CDK then does not return the operator's statement, so make one that can take later parts
		made = allow(a.bucketARN(), operator, grant)
	}
	a.listings[operator] = &listing{append(onBucket, *made.PrincipalStatements()...), []string{part}}
}

func (a *archive) describeAlarms() []alarm {
	of := func(name string) metric { return metric{wire.MetricNamespace, name, wire.ArchiverDimension, "Maximum"} }
	stack := a.nameIn(a.stack)
	const twoRuns = 2 * time.Hour // so that a late run leaves no gap
	return []alarm{{
		id: "ArchivedLettersAlarm", metric: of(wire.MetricArchived), of: &stack, threshold: 1, period: twoRuns,
		description: fmt.Sprintf("The archive of stack %s holds letters that SQS would have deleted. Run `vq status` to see whose they are, "+
			"then `vq dlq restore` to put them back among the dead letters.", stack),
	}, {
		id: "ArchiverAlarm", metric: of(wire.MetricArchiveFailures), of: &stack, threshold: 1, period: twoRuns, heartbeat: true, retained: true,
		description: fmt.Sprintf("The archiver of stack %s has failed, cannot read a payload, or has not run for two hours, so SQS may delete dead letters. "+
			"Its log is %s. Run `vq status` to see which queues have any, and `vq dlq drain` to save them. After a first deploy it clears within an hour. "+
			"If the stack was destroyed, messages in its retained queues now expire: empty those, and delete this alarm.",
			stack, *a.logs.LogGroupName()),
	}}
}
