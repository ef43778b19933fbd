package constructs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3notifications"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssnssubscriptions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/intents"
)

func newRule(stack awscdk.Stack, id string, to awssqs.IQueue, props *awseventstargets.SqsQueueProps) {
	rule := awsevents.NewRule(stack, &id, &awsevents.RuleProps{Schedule: awsevents.Schedule_Rate(awscdk.Duration_Hours(new(1.0)))})
	rule.AddTarget(awseventstargets.NewSqsQueue(to, props))
}

func notify(stack awscdk.Stack, id string, to awssqs.IQueue) {
	awss3.NewBucket(stack, &id, nil).AddObjectCreatedNotification(awss3notifications.NewSqsDestination(to))
}

func subscribe(topic awssns.ITopic, to awssqs.IQueue) {
	topic.AddSubscription(awssnssubscriptions.NewSqsSubscription(to, nil))
}

// wantProblems checks that the synth fails with one line for each of want, and no others about a queue.
func wantProblems(t *testing.T, stack awscdk.Stack, want ...string) {
	t.Helper()
	failure := synthFailure(stack)
	wantParts(t, failure, want...)
	if got := strings.Count(failure, `queue "`); got != len(want) {
		t.Errorf("%d problems, want %d:\n%s", got, len(want), failure)
	}
}

func TestWhatCannotFeedAFIFOQueueFailsTheSynth(t *testing.T) {
	stack := newStack(t)
	v := mustVenture(t, stack, shop(t, intents.Small, queues{
		{ID: "fifo", Type: intents.FIFO}, {ID: "content", Type: intents.FIFO, ContentBasedDeduplication: new(true)}, {ID: "plain"},
	}))
	fifo, content, plain := v.Queue("fifo").Queue, v.Queue("content").Queue, v.Queue("plain").Queue
	grouped := &awseventstargets.SqsQueueProps{MessageGroupId: new("all")}
	imported := func(id, name string) awssns.ITopic {
		return awssns.Topic_FromTopicArn(stack, &id, stack.FormatArn(&awscdk.ArnComponents{Service: new("sns"), Resource: &name}))
	}

	notify(stack, "SoundBucket", plain)
	newRule(stack, "SoundRule", content, grouped)
	subscribe(awssns.NewTopic(stack, new("SoundTopic"), &awssns.TopicProps{Fifo: new(true)}), fifo)
	subscribe(imported("SoundImport", "news.fifo"), fifo)
	// Another stack may have the same logical id for a queue of another kind.
	twin := sibling(stack, "Twin")
	notify(twin, "SoundBucket", mustVenture(t, twin, shop(t, intents.Small, queues{{ID: "fifo"}})).Queue("fifo").Queue)

	notify(stack, "Bucket", fifo)
	newRule(stack, "NoGroup", content, nil)
	newRule(stack, "NoID", fifo, grouped)
	newRule(stack, "Failures", plain, &awseventstargets.SqsQueueProps{DeadLetterQueue: v.Queue("fifo").DeadLetterQueue})
	subscribe(awssns.NewTopic(sibling(stack, "Topics"), new("Standard"), nil), content)
	subscribe(imported("Import", "news"), fifo)
	awslambda.NewFunction(sibling(stack, "Api"), new("Async"), &awslambda.FunctionProps{
		Runtime: awslambda.Runtime_PYTHON_3_13(), Handler: new("index.main"), Code: awslambda.Code_FromInline(new("pass")), DeadLetterQueue: fifo,
	})
	wantProblems(t, stack,
		"Main/Bucket/Notifications/Resource sends to the FIFO queue Main/V/fifo/Queue, but S3 notifies only standard queues",
		"Main/NoGroup/Resource sends to the FIFO queue Main/V/content/Queue, but names no group; set MessageGroupId",
		"Main/NoID/Resource sends to the FIFO queue Main/V/fifo/Queue, but EventBridge gives no deduplication id",
		"Main/Failures/Resource sends to the FIFO queue Main/V/fifo/DeadLetterQueue, but AWS keeps failed deliveries only in a standard queue",
		"Main/V/content/Queue, but its topic is standard", "Main/V/fifo/Queue, but its topic is standard",
		"Api/Async/Resource sends to the FIFO queue Main/V/fifo/Queue, but AWS keeps failed",
	)
}

func TestASecondEventSourceAndTooManyRulesFailTheSynth(t *testing.T) {
	stack := newStack(t)
	v := mustVenture(t, stack, shop(t, intents.Small, queues{{ID: "full"}, {ID: "over"}}))
	v.Queue("full").Consumer.AddEventSourceMapping(new("Other"), &awslambda.EventSourceMappingOptions{EventSourceArn: awssqs.NewQueue(stack, new("Other"), nil).QueueArn()})
	newFunction(stack, "Reader").AddEventSourceMapping(new("Dead"), &awslambda.EventSourceMappingOptions{EventSourceArn: v.Queue("over").DeadLetterQueue.QueueArn()})
	for i := range 19 {
		newRule(stack, fmt.Sprint("Full", i), v.Queue("full").Queue, nil)
		newRule(stack, fmt.Sprint("Over", i), v.Queue("over").Queue, nil)
	}
	notify(stack, "OneMore", v.Queue("over").Queue)
	wantProblems(t, stack, "Main/V/full/Consumer/Other/Resource gives its consumer a second event source", "Main/V/over/Queue has 21 statements, allowed at most 20")
}

func TestAKeyThatAWSManages(t *testing.T) {
	stack := newStack(t)
	managed := awskms.Alias_FromAliasName(stack, new("Managed"), new("alias/aws/sqs"))
	news := intents.TopicIntent{ID: "news", Subscriptions: []intents.Subscription{{Queue: "q"}}}
	for want, props := range map[string]*constructs.VentureProps{
		`alias/aws/sqs, which SNS cannot use, so topic "news" would deliver nothing; use a key of your own`: shop(t, intents.Small, queues{{ID: "q"}}, news),
		"the bucket of LargePayloads": shop(t, intents.Small, queues{{ID: "q", LargePayloads: new(true)}}),
	} {
		props.EncryptionKey = managed
		_, err := constructs.NewVenture(stack, "V", props)
		wantParts(t, fmt.Sprint(err), want)
	}
	_, err := constructs.NewVentureQueue(stack, "Q", &constructs.VentureQueueProps{
		Intent: intents.QueueIntent{ID: "q", ExternalConsumer: true}, EncryptionKey: awskms.Alias_FromAliasName(stack, new("S3"), new("alias/aws/s3")),
	})
	wantParts(t, fmt.Sprint(err), "alias/aws/s3, which SQS cannot use")

	props := shop(t, intents.Small, queues{{ID: "direct"}, {ID: "fed"}})
	props.EncryptionKey = managed
	v := mustVenture(t, stack, props)
	v.Queue("direct").GrantSend(newRole(stack, "Sender"))
	fed := v.Queue("fed").Queue
	notify(stack, "Bucket", fed)
	newRule(stack, "Rule", fed, nil)
	subscribe(awssns.NewTopic(stack, new("Topic"), nil), fed)
	const cannot = ".amazonaws.com sends to it, but cannot use the key alias/aws/sqs"
	wantProblems(t, stack, `"fed": s3`+cannot, `"fed": events`+cannot, `"fed": sns`+cannot)
}

func TestAKeyImportedByItsAlias(t *testing.T) {
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir())}) // with none of CDK's feature flags
	stack := awscdk.NewStack(app, new("Main"), nil)
	q := mustQueue(t, stack, "Q", constructs.VentureQueueProps{
		Intent: intents.QueueIntent{ID: "q", ExternalConsumer: true}, Preset: intents.Small, EncryptionKey: awskms.Alias_FromAliasName(stack, new("Key"), new("alias/shop")),
	})
	q.GrantConsume(newRole(stack, "Worker"))
	newRule(stack, "Rule", q.Queue, nil)
	wantEqual(t, "problems", problemsAtSynth(stack), "")
	wantParts(t, annotations(q, "warning"), "imported KMS key", "allows events.amazonaws.com")
	synth(t, stack).mentions("WorkerDefaultPolicy", "PolicyDocument",
		`"Action":["kms:Decrypt","kms:GenerateDataKey"],"Condition":{"ForAnyValue:StringEquals":{"kms:ResourceAliases":"alias/shop"}}`)
}

func TestASubscriptionThatPublishDoesNotKnow(t *testing.T) {
	images := []intents.Subscription{{Queue: "q", Filter: map[string][]string{"kind": {"image"}}}}
	stack := newStack(t)
	v := mustVenture(t, stack, shop(t, intents.Small, queues{{ID: "q", ExternalConsumer: true}},
		intents.TopicIntent{ID: "strict", Subscriptions: images}, intents.TopicIntent{ID: "declared", Subscriptions: images},
		intents.TopicIntent{ID: "open", Subscriptions: images, AllowUnmatched: true}))
	audit := awssqs.NewQueue(stack, new("Audit"), nil)
	subscribe(v.Topic("strict").Topic, audit)
	subscribe(v.Topic("open").Topic, audit)
	wantEqual(t, "problems", problemsAtSynth(stack), "")
	wantParts(t, annotations(v.Topic("strict"), "warning"), "Publish knows nothing of the subscription Main/Audit/", "AllowUnmatched")
	wantEqual(t, "other warnings", annotations(v.Topic("open"), "warning")+annotations(v.Topic("declared"), "warning"), "")
}

func TestPlainResourcesAreToldApartByTheirTypes(t *testing.T) {
	stack := newStack(t)
	mustVenture(t, stack, shop(t, intents.Small, queues{{ID: "q"}}))
	awscdk.NewCfnResource(stack, new("Topic"), &awscdk.CfnResourceProps{Type: new("AWS::SNS::Topic")})
	awscdk.NewCfnResource(stack, new("Theirs"), &awscdk.CfnResourceProps{Type: new("AWS::SQS::Queue"), Properties: &map[string]any{"QueueName": "shop-test-q"}})
	wantProblems(t, stack, `the name "shop-test-q" is taken by Main/Theirs`)
}
