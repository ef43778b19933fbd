package constructs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/base/suggest"
)

// VentureProps configures NewVenture.
type VentureProps struct {
	// Venture declares the queues and topics. Required.
	Venture intents.Venture

	// Env is the environment to create: a key of Venture.Envs, or a preview's name. Required.
	Env string

	// AppDir holds each consumer's main package: at its Entry, in queues/{id} or in src/queues/{id}.
	// A relative path starts at the nearest folder with cdk.json, else go.mod. Empty means the
	// nearest folder with vq.json, else that folder.
	AppDir string

	// EncryptionKey encrypts the queues, topics, tables and buckets. Nil means keys that
	// SQS, DynamoDB and S3 manage.
	EncryptionKey awskms.IKey

	// AlarmTopic is told of each alarm under the Medium and Large presets. It cannot be FIFO.
	// The env's AlarmEmails are subscribed to it. Nil means a new topic, if there are any.
	AlarmTopic awssns.ITopic

	// Function applies to every Lambda consumer.
	Function FunctionSettings

	// FunctionFor varies those settings by queue. It is given Function as shared, and returns all
	// the settings of the Lambda consumer with this id. Nil means that each has Function.
	FunctionFor func(queueID string, shared FunctionSettings) FunctionSettings

	// StackFor splits a Venture that is too large for one stack. It returns the stack for
	// the queue with this id, or nil for the Venture's own. The stacks must share an account
	// and a Region. Topics, payload buckets, the table of Limits, the archive and the dashboard
	// stay in the Venture's own stack.
	//
	// A deployed queue must keep its stack: CloudFormation sees a move as a deletion.
	// So a renamed queue's first ID must get the same answer as its present one.
	StackFor func(queueID string) awscdk.Stack
}

// Venture is one environment's queues, consumers and topics.
type Venture struct {
	cdkconstructs.Construct

	plan   intents.Plan
	queues []*VentureQueue
	topics []*VentureTopic
}

// NewVenture creates everything that one environment of a Venture declares. It reports
// every mistake in the intents, every missing consumer and every compile error
// before it adds anything to scope.
func NewVenture(scope cdkconstructs.Construct, id string, props *VentureProps) (*Venture, error) {
	if props == nil {
		return nil, errors.New("NewVenture: props is nil; give at least Venture and Env")
	}
	home, err := stackOf(scope, id)
	if err != nil {
		return nil, err
	}
	plan, err := props.Venture.Resolve(props.Env)
	if err != nil {
		return nil, err
	}
	appDir, err := appDirOr(props.AppDir)
	if err != nil {
		return nil, err
	}
	specs, err := planQueues(plan, props, appDir, home)
	err = errors.Join(err, checkNamesAreFree(specs...), checkPinned(plan, home), checkRemotes(plan), checkQueuePolicies(plan), chooseFunctions(specs, props, home),
		checkKey(props.EncryptionKey, home, plan.Queues, plan.Topics), checkAlarmTopic(props.AlarmTopic, home))
	if err != nil {
		return nil, err
	}
	archive, err := planArchive(home, plan.ArchiveDays, plan.Preset, props.Function)
	if err != nil {
		return nil, err
	}
	if err := compileQueues(home, specs, archive); err != nil {
		return nil, err
	}
	if err := checkHandlers(specs, plan); err != nil {
		return nil, err
	}

	archive.attach()
	v := &Venture{plan: plan}
	cdkconstructs.NewConstruct_Override(v, scope, &id)
	for _, spec := range specs {
		spec.archive = archive
		v.queues = append(v.queues, v.place(id, spec))
	}
	v.addLimitsTable(props.EncryptionKey)
	v.addTopics(home, props.EncryptionKey)
	var alarmTopic awssns.ITopic
	if slices.ContainsFunc(specs, (*queueSpec).hasAlarms) {
		alarmTopic = prepareAlarmTopic(v, props.AlarmTopic, plan.AlarmEmails,
			fmt.Sprintf("set AlarmEmails in env %q, or AlarmTopic to an SNS topic that someone subscribes to", plan.Env))
	}
	for _, queue := range v.queues {
		queue.alarmTopic = alarmTopic
		queue.connect(v.destinationsOf(queue))
	}
	for _, topic := range v.topics {
		topic.watchDeliveries()
	}
	if plan.Preset == intents.Large {
		addDashboard(v, home, v.queues)
	}

	checkLimitsOf(home)
	warnOfUnpinnedStack(v, plan, home)
	warnOfRemoteOwners(v, home)
	warnOfStrays(v, appDir, v.queueIDs())
	annotatePlan(v, appDir)
	return v, nil
}

// planQueues finds each queue's consumer and stack.
func planQueues(plan intents.Plan, props *VentureProps, appDir string, home awscdk.Stack) ([]*queueSpec, error) {
	ownName := map[string]bool{}
	env, _ := props.Venture.Env(props.Env) // it has resolved
	for _, override := range env.Queues {
		ownName[override.ID] = override.QueueName+override.DeadLetterQueueName != ""
	}
	var specs []*queueSpec
	var problems []error
	for _, queue := range plan.Queues {
		spec := &queueSpec{
			Queue: queue, env: plan.Env, preset: plan.Preset, ownName: ownName[queue.ID], stack: home, acknowledgedInEnv: plan.Acknowledge,
			key: props.EncryptionKey, function: props.Function, preview: plan.PreviewOf != "", appDir: appDir, flags: plan.Build,
		}
		if props.StackFor != nil {
			problems = append(problems, spec.chooseStack(props.StackFor))
		}
		problems = append(problems, spec.checkExisting(plan.Topics))
		if !queue.ExternalConsumer {
			var err error
			spec.program.source, err = build.Of(appDir, queue)
			problems = append(problems, err)
		}
		specs = append(specs, spec)
	}
	return specs, errors.Join(problems...)
}

// Queue returns the queue with this id. It panics if there is none, naming the nearest.
func (v *Venture) Queue(id string) *VentureQueue {
	ids := v.queueIDs()
	i := slices.Index(ids, id)
	if i < 0 {
		panic(unknownID("queue", id, ids))
	}
	return v.queues[i]
}

// Topic returns the topic with this id. It panics if there is none, naming the nearest.
func (v *Venture) Topic(id string) *VentureTopic {
	ids := make([]string, len(v.topics))
	for i, topic := range v.topics {
		ids[i] = topic.spec.ID
	}
	i := slices.Index(ids, id)
	if i < 0 {
		panic(unknownID("topic", id, ids))
	}
	return v.topics[i]
}

// GrantOperate allows what vq status, send, skip, pause, resume, logs, job, forget and dlq need, on every queue.
func (v *Venture) GrantOperate(to awsiam.IGrantable) awsiam.Grant {
	var grants []awsiam.Grant
	for _, queue := range v.queues {
		grants = append(grants, queue.GrantOperate(to))
	}
	if len(grants) == 0 {
		return awsiam.Grant_Drop(to, new("the Venture has no queues"))
	}
	return combine(grants)
}

func (v *Venture) queueIDs() []string {
	ids := make([]string, len(v.queues))
	for i, queue := range v.queues {
		ids[i] = queue.spec.ID
	}
	return ids
}

// destinationsOf returns what the sender's SendsTo names.
func (v *Venture) destinationsOf(sender *VentureQueue) []destination {
	var destinations []destination
	for _, id := range sender.spec.SendsTo {
		if _, isQueue := v.plan.Queue(id); isQueue {
			destinations = append(destinations, v.Queue(id).destination(sender.spec.apart))
		} else if _, isRemote := v.plan.Remote(id); isRemote {
			destinations = append(destinations, v.Remote(id).destination())
		} else {
			destinations = append(destinations, v.Topic(id).destination())
		}
	}
	return destinations
}

func unknownID(kind, id string, ids []string) error {
	if nearest, ok := suggest.Nearest(id, ids); ok {
		return fmt.Errorf("the Venture has no %s %q; did you mean %q?", kind, id, nearest)
	}
	if len(ids) == 0 {
		return fmt.Errorf("the Venture has no %s %q; it declares no %ss", kind, id, kind)
	}
	return fmt.Errorf("the Venture has no %s %q; it has %s", kind, id, strings.Join(ids, ", "))
}
