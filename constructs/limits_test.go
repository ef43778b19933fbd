package constructs_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/constructs/constructstest"
	"github.com/venturequeue/venturequeue/intents"
)

const tableType = "AWS::DynamoDB::Table"

func limitedShop(t *testing.T, all queues) *constructs.VentureProps {
	props := shop(t, intents.Medium, all)
	props.Venture.Limits = []intents.Limit{{ID: "api", Rate: 5}}
	return props
}

func TestQueuesThatNameALimitShareOneTable(t *testing.T) {
	api := []string{"api"}
	home := newStack(t)
	part := sibling(home, "Part")
	props := limitedShop(t, queues{{ID: "near", Limits: api}, {ID: "far", Limits: api}, {ID: "worker", Limits: api, ExternalConsumer: true}, {ID: "plain"}})
	props.StackFor = func(id string) awscdk.Stack { return map[string]awscdk.Stack{"far": part}[id] }
	props.EncryptionKey = awskms.NewKey(home, new("Key"), nil)
	worker := mustVenture(t, home, props).Queue("worker")
	worker.GrantConsume(newRole(home, "Task"))
	wantEqual(t, "the worker's limits", *worker.ConsumerEnvironment()["VENTURE_CONSUMER_LIMITS"], "api=5/1s")
	awscdk.NewCfnOutput(home, new("WorkersTable"), &awscdk.CfnOutputProps{Value: worker.ConsumerEnvironment()["VENTURE_CONSUMER_LIMITS_TABLE"]})

	tpl := synth(t, home)
	wantEqual(t, "tables", tpl.ofType(tableType), []string{"VLimits", "VnearIdempotency", "VplainIdempotency", "VworkerIdempotency"})
	tpl.has("VLimits", `{
		"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "BillingMode": "PAY_PER_REQUEST", "DeletionPolicy": "Delete",
		"TimeToLiveSpecification": {"AttributeName": "expiration", "Enabled": true}, "SSESpecification.KMSMasterKeyId": "<Key.Arn>"}`)
	tpl.has("VnearConsumer", `{"Environment.Variables.VENTURE_CONSUMER_LIMITS": "api=5/1s", "Environment.Variables.VENTURE_CONSUMER_LIMITS_TABLE": "<VLimits>"}`)
	tpl.has("VplainConsumer", `{"Environment.Variables.VENTURE_CONSUMER_LIMITS": null, "Environment.Variables.VENTURE_CONSUMER_LIMITS_TABLE": null}`)
	wantEqual(t, "the worker's table", fmt.Sprint(tpl.Outputs["WorkersTable"].Value), "arn:<Partition>:dynamodb:<Region>:<AccountId>:table/<VLimits>")
	tpl.allows("TaskDefaultPolicy", map[string]string{
		"<VworkerQueue.Arn>": canConsume, "<VworkerDeadLetterQueue.Arn>": "sqs:SendMessage", "<Key.Arn>": canUseKey, "<VLimits.Arn>": "dynamodb:UpdateItem",
		"<VworkerIdempotency.Arn>": canUseTable,
	})
	tpl.mentions("VnearRoleDefaultPolicy", "PolicyDocument", "dynamodb:UpdateItem", "<VLimits.Arn>")
	tpl.has("VnearStoreOutageAlarm", `{"MetricName": "Outages"}`)

	tpl = synth(t, part)
	wantEqual(t, "tables in the other stack", tpl.ofType(tableType), []string{"VfarIdempotency"})
	tpl.has("VfarConsumer", `{"Environment.Variables.VENTURE_CONSUMER_LIMITS_TABLE": "<import>"}`)
	tpl.mentions("VfarRoleDefaultPolicy", "PolicyDocument", "dynamodb:UpdateItem")
}

func TestAWorkerElsewhereFindsTheLimitsTable(t *testing.T) {
	app := constructstest.NewApp(t)
	home := stackIn(app, "Home", ourAccount, "eu-west-1")
	q := mustVenture(t, home, limitedShop(t, queues{{ID: "q", Limits: []string{"api"}, ExternalConsumer: true}})).Queue("q")
	others := []awscdk.Stack{
		stackIn(app, "Beside", ourAccount, "eu-west-1"), stackIn(app, "West", ourAccount, "us-west-2"), stackIn(app, "Theirs", theirAccount, "eu-west-1"),
	}
	for _, stack := range others {
		newFunction(stack, "Worker").AddEnvironment(new("TABLE"), q.ConsumerEnvironment()["VENTURE_CONSUMER_LIMITS_TABLE"], nil)
	}
	for _, stack := range others {
		synth(t, stack).has("Worker", `{"Environment.Variables.TABLE": "arn:aws:dynamodb:eu-west-1:`+ourAccount+`:table/<import>"}`)
	}
	// The second release exported the name, and CloudFormation cannot drop an export that Beside still imports.
	wantParts(t, toJSON(synth(t, home).Outputs), "OutputRefVLimits")
}

func TestALimitThatNoQueueNamesMakesNoTable(t *testing.T) {
	stack := newStack(t)
	mustVenture(t, stack, limitedShop(t, queues{{ID: "plain"}}))
	wantEqual(t, "tables", synth(t, stack).ofType(tableType), []string{"VplainIdempotency"})
}

func TestLimitsThatCannotWorkAreRefused(t *testing.T) {
	stack, intent := newStack(t), intents.QueueIntent{ID: "q", Limits: []string{"api"}}
	_, err := constructs.NewVentureQueue(stack, "Q", &constructs.VentureQueueProps{Intent: intent})
	wantParts(t, fmt.Sprint(err), "limits are declared in a Venture")

}
