package constructs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/plan/verify"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// VentureQueueProps configures NewVentureQueue.
type VentureQueueProps struct {
	// Intent declares the queue. Required. Its SendsTo may name only the queue itself:
	// to reach another, call that one's GrantSend with this one's Consumer.
	Intent intents.QueueIntent

	// Entry is the folder of the consumer's main package, or a file in it. A relative path
	// starts at the nearest folder with cdk.json, else go.mod. Empty means queues/{id} or
	// src/queues/{id} there.
	Entry string

	// Build holds the build tags and linker flags of the consumer.
	Build intents.Build

	// Preset sets how the queue is operated. Zero means Medium.
	Preset intents.Preset

	// ArchiveDays is how long the stack's archive keeps a dead letter, as in intents.Env. Nil means
	// for ever, and 0 that this queue is not archived. The archived queues of a stack must agree.
	ArchiveDays *int

	// EncryptionKey encrypts the queues, the table and the bucket. Nil means keys that
	// SQS, DynamoDB and S3 manage.
	EncryptionKey awskms.IKey

	// AlarmTopic is told of each alarm under the Medium and Large presets. It cannot be FIFO.
	AlarmTopic awssns.ITopic

	// Function applies to the Lambda consumer.
	Function FunctionSettings
}

// VentureQueue is a queue with its consumer and all that the two need.
type VentureQueue struct {
	cdkconstructs.Construct

	// Queue is the queue itself. With Existing it is an imported one, whose policy is left alone.
	Queue awssqs.IQueue
	// DeadLetterQueue is nil if the intent turns DeadLetterQueue off.
	DeadLetterQueue awssqs.IQueue
	// Consumer is nil if the intent sets ExternalConsumer.
	Consumer awslambda.Function
	// EventSource is the mapping that invokes Consumer, or nil with it. Change this one, and add
	// no other: it is the one that vq pause may switch.
	EventSource awslambda.EventSourceMapping
	// LogGroup takes the consumer's logs. Send an external consumer's there too:
	// vq logs reads it, and the alarm on failed messages counts from it.
	LogGroup awslogs.ILogGroup
	// IdempotencyTable is the queue's own table. It holds the counts of failures too, so every queue has it.
	IdempotencyTable awsdynamodb.ITable
	// PayloadBucket is nil unless the intent sets LargePayloads.
	PayloadBucket awss3.IBucket
	// FailedFires holds the scheduled messages that could not be sent to Queue. It is nil
	// unless the intent has Schedules or LongDelays.
	FailedFires awssqs.IQueue
	// Alarms is empty under the Small preset, and if the intent turns Alarms off. An alarm that
	// queues share, on their topic or their archive, is in the list of the first of them alone.
	Alarms []awscloudwatch.Alarm

	spec       *queueSpec
	at         wiring.Addresses
	bucketARN  string
	sendsTo    []destination
	subscribed bool // to a topic of its Venture
	alarmTopic awssns.ITopic

	limitsTable   awsdynamodb.ITable // the Venture's; nil without Limits
	jobTable      awsdynamodb.ITable // nil unless Tracked
	schedulerRole awsiam.Role
	tagHolder     awssqs.IQueue // Queue, unless that is an existing one
	askedOfOwner  map[ownersGrant][]string

	sources  deliveries
	archived []awssqs.IQueue // its queues of letters that the archiver serves
}

// queueSpec is all that is known of a queue before any construct exists.
type queueSpec struct {
	intents.Queue
	env     string // empty outside a Venture
	preset  intents.Preset
	preview bool
	ownName bool // the user chose QueueName or DeadLetterQueueName

	acknowledgedInEnv map[string]string

	stack awscdk.Stack
	apart bool // stack is not its Venture's

	archive  *archive // nil if there is none
	key      awskms.IKey
	function FunctionSettings

	appDir  string // where an external consumer's program is looked for
	flags   intents.Build
	program program // has no source if an external consumer is not the app's
	// declaredWith are the queues of its Venture, itself included. They may have its main package.
	declaredWith []*queueSpec
}

func (s *queueSpec) readsPayloads() bool { return s.LargePayloads || len(s.PayloadBuckets) > 0 }

// NewVentureQueue creates one queue outside a Venture. It reports every mistake in the
// intent, a missing consumer or a compile error before it adds anything to scope.
func NewVentureQueue(scope cdkconstructs.Construct, id string, props *VentureQueueProps) (*VentureQueue, error) {
	if props == nil {
		return nil, errors.New("NewVentureQueue: props is nil; give at least Intent")
	}
	stack, err := stackOf(scope, id)
	if err != nil {
		return nil, err
	}
	queue, err := props.Intent.Resolve()
	err = errors.Join(err, props.check(stack), checkKey(props.EncryptionKey, stack, []intents.Queue{queue}, nil))
	if err != nil {
		return nil, err
	}
	spec := &queueSpec{
		Queue: queue, preset: cmp.Or(props.Preset, intents.Medium), ownName: queue.QueueName+queue.DeadLetterQueueName != "", stack: stack,
		key: props.EncryptionKey, function: props.Function, flags: props.Build,
	}
	if err := errors.Join(checkNamesAreFree(spec), props.Function.checkRole(spec), spec.checkExisting(nil)); err != nil {
		return nil, err
	}
	path, err := appDirOr(props.Entry)
	spec.appDir = path
	switch {
	case err != nil, queue.ExternalConsumer:
	case props.Entry == "":
		spec.program.source, err = build.Of(path, queue)
	default:
		spec.program.source, err = build.At(path, queue.ID)
	}
	if err != nil {
		return nil, err
	}
	archiveDays := props.ArchiveDays
	if spec.preset == intents.Small {
		archiveDays = new(0)
	}
	spec.archive, err = planArchive(stack, archiveDays, spec.preset, props.Function)
	if err != nil {
		return nil, err
	}
	if err := compileQueues(stack, []*queueSpec{spec}, spec.archive); err != nil {
		return nil, err
	}
	spec.archive.attach()

	q := newQueue(scope, id, spec, nil)
	var itself []destination
	if len(queue.SendsTo) > 0 {
		itself = append(itself, q.destination(false))
	}
	if spec.hasAlarms() {
		q.alarmTopic = prepareAlarmTopic(q, props.AlarmTopic, nil, "set AlarmTopic to an SNS topic that someone subscribes to")
	}
	q.connect(itself)
	if spec.preset == intents.Large {
		addDashboard(q, stack, []*VentureQueue{q})
	}

	checkLimitsOf(stack)
	annotateQueue(q, verify.InPlan(intents.Plan{}, queue, build.Foreign(path, []intents.Queue{queue})...))
	return q, nil
}

func (p *VentureQueueProps) check(stack awscdk.Stack) error {
	problems := []error{p.Function.check(stack), checkAlarmTopic(p.AlarmTopic, stack), p.Build.Validate()}
	addf := func(format string, args ...any) {
		problems = append(problems, fmt.Errorf("queue %q: %s", p.Intent.ID, fmt.Sprintf(format, args...)))
	}
	if !slices.Contains([]intents.Preset{"", intents.Small, intents.Medium, intents.Large}, p.Preset) {
		addf("Preset is %q, allowed intents.Small, intents.Medium or intents.Large; use one, or omit it for Medium", p.Preset)
	}
	if err := policy.CheckArchiveDays(p.ArchiveDays, p.Preset == intents.Small); err != nil {
		addf("%v", err)
	}
	if p.Intent.ExternalConsumer && p.Entry != "" {
		addf("Entry is %q, but with ExternalConsumer no function is built; remove one of the two", p.Entry)
	}
	if len(p.Intent.Limits) > 0 {
		addf("Limits has %q, but limits are declared in a Venture; remove it, or use NewVenture", p.Intent.Limits[0])
	}
	if p.Intent.OnDeadLetter != "" {
		addf("OnDeadLetter is %q, but outside a Venture a queue knows no other; remove it, or use NewVenture", p.Intent.OnDeadLetter)
	}
	for _, target := range p.Intent.SendsTo {
		if target != p.Intent.ID {
			addf("SendsTo has %q, but outside a Venture a queue knows no other; "+
				"remove it and pass this queue's Consumer to that queue's GrantSend, or use NewVenture", target)
		}
	}
	return errors.Join(problems...)
}

// newQueue creates the queue's resources. What senders need by a generated name goes in sharedScope, if one is given.
func newQueue(scope cdkconstructs.Construct, id string, spec *queueSpec, sharedScope cdkconstructs.Construct) *VentureQueue {
	q := &VentureQueue{spec: spec}
	cdkconstructs.NewConstruct_Override(q, scope, &id)
	if sharedScope == nil {
		sharedScope = q
	}
	q.registerNames()
	q.addLogGroup()
	if spec.LargePayloads {
		q.addPayloadBucket(sharedScope)
	}
	q.addTable()
	if spec.Tracked {
		q.addJobTable(sharedScope)
	}
	q.addQueues()
	if spec.UsesScheduler() {
		q.addScheduler(sharedScope)
		q.addSchedules()
	}
	return q
}

// connect adds the consumer, the alarms and the archive. It is a second pass, since two consumers may send to each other.
func (q *VentureQueue) connect(sendsTo []destination) {
	q.sendsTo = sendsTo
	if !q.spec.ExternalConsumer {
		q.addConsumer()
		q.addEventSource()
		q.addPauseRole()
	}
	if q.spec.hasAlarms() {
		for _, a := range q.visibleAlarms(q.alarms()) {
			q.addAlarm(a)
		}
	}
	if !q.spec.ExternalConsumer && len(sendsTo) > 0 {
		q.watchRecursion()
	}
	q.joinArchive()
	surveyOf(q).add(q.checkAttached)
}
