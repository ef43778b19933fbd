package constructs_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/constructs/constructstest"
	"github.com/venturequeue/venturequeue/intents"
)

const (
	ownersAccount = "222222222222"
	legacyARN     = "arn:aws:sqs:eu-west-1:222222222222:legacy"
	legacyDeadARN = legacyARN + "-dead"
	legacyKeyARN  = "arn:aws:kms:eu-west-1:222222222222:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	legacyTags    = "vq-tags-legacy-e4681ce1a48f2c38"
)

func stackInAccount(t *testing.T, account, region string) awscdk.Stack {
	t.Helper()
	return stackIn(constructstest.NewApp(t), "Main", account, region)
}

// shopWith has the queue "in", as override says, and "front", which sends to it.
func shopWith(t *testing.T, preset intents.Preset, override intents.QueueIntent, topics ...intents.TopicIntent) *constructs.VentureProps {
	t.Helper()
	props := shop(t, preset, queues{{ID: "in"}, {ID: "front", SendsTo: []string{"in"}, Alarms: new(false)}}, topics...)
	override.ID = "in"
	props.Venture.Envs["test"] = intents.Env{Preset: preset, PreviewPrefix: "pr-", Queues: queues{override}}
	return props
}

func stated(existing intents.Existing) intents.QueueIntent {
	existing.ARN = legacyARN
	return intents.QueueIntent{RetentionDays: 4, VisibilityTimeout: 3 * time.Minute, Existing: &existing}
}

func TestAnExistingQueueIsConsumedAndLeftAlone(t *testing.T) {
	stack := stackInAccount(t, ownersAccount, "eu-west-1")
	v := mustVenture(t, stack, shopWith(t, intents.Large, stated(intents.Existing{
		DeadLetterARN: legacyDeadARN, KeyARN: legacyKeyARN, MaxReceiveCount: 100, DeadLetterRetentionDays: 10,
	})))
	v.Queue("in").GrantOperate(newRole(stack, "OnCall"))
	wantEqual(t, "problems and warnings", problemsAtSynth(stack)+annotations(v.Queue("in"), "warning"), "")
	tpl := synth(t, stack)

	wantEqual(t, "queues", tpl.ofType("AWS::SQS::Queue"), []string{"VfrontDeadLetterQueue", "VfrontQueue", "VinTags"})
	for _, policy := range tpl.ofType("AWS::SQS::QueuePolicy") {
		if text := toJSON(tpl.at(policy, "Queues")); strings.Contains(text, "legacy") {
			t.Errorf("%s replaces the owner's policy: %s", policy, text)
		}
	}
	tpl.has("VinEventSource", `{"EventSourceArn": "`+legacyARN+`"}`)
	tpl.has("VinTags", `{"QueueName": "`+legacyTags+`", "DeletionPolicy": "Delete"}`)
	tpl.mentions("VinTags", "Tags", `"venturequeue:log-group","Value":"<VinLogs>"`, `"venturequeue:mapping","Value":"<VinEventSource>"`,
		`"venturequeue:dead-letter-queue","Value":"`+legacyDeadARN)
	const url = "https://sqs.eu-west-1.<URLSuffix>/222222222222/legacy"
	tpl.mentions("VinConsumer", "Environment.Variables", `"VENTURE_CONSUMER_URL":"`+url+`"`, `"VENTURE_CONSUMER_DLQ_URL":"`+url+`-dead"`,
		`"VENTURE_CONSUMER_TAGS_URL":"https://sqs.eu-west-1.<URLSuffix>/222222222222/`+legacyTags, `"VENTURE_CONSUMER_MAX_RECEIVES":"100"`, `"VENTURE_CONSUMER_QUEUE_RETENTION":"345600"`)
	tpl.mentions("VfrontConsumer", "Environment.Variables", `"VENTURE_QUEUE_IN":"`+url+`"`)

	tags := *stack.FormatArn(&awscdk.ArnComponents{Service: new("sqs"), Resource: new(legacyTags)})
	tags = flatten(stack.Resolve(tags)).(string)
	tpl.allows("VinRoleDefaultPolicy", map[string]string{
		legacyARN: canReceive, legacyDeadARN: "sqs:SendMessage", legacyKeyARN: canUseKey, tags: "sqs:ListQueueTags",
		"<VinIdempotency.Arn>": canUseTable, "<VinLogs.Arn>": canLog, "*": "xray:PutTraceSegments xray:PutTelemetryRecords",
	})
	tpl.mentions("VfrontRoleDefaultPolicy", "PolicyDocument", legacyARN, legacyKeyARN)
	tpl.mentions("OnCallDefaultPolicy", "PolicyDocument", tags, legacyDeadARN)
	tpl.mentions("VinOldestMessageAlarm", "Dimensions", `"legacy"`)
	tpl.mentions("VinDeadLettersAlarm", "Dimensions", `"legacy-dead"`)
	tpl.has("VinDeadLettersExpiringAlarm", `{"Threshold": 259200}`) // ten days, less four in the queue and three of notice
}

func TestAQueueOfAnotherAccountSaysWhatItsOwnerMustAllow(t *testing.T) {
	stack := stackInAccount(t, "111111111111", "eu-west-1")
	v := mustVenture(t, stack, shopWith(t, intents.Medium, stated(intents.Existing{
		DeadLetterARN: legacyDeadARN, KeyARN: "arn:aws:kms:eu-west-1:222222222222:alias/legacy", MaxReceiveCount: 100, DeadLetterRetentionDays: 14,
	})))
	v.Queue("in").GrantSend(awsiam.NewServicePrincipal(new("events.amazonaws.com"), nil))
	wantParts(t, annotations(v.Queue("in"), "warning"), "until they add this statement", `"Principal":{"Service":"events.amazonaws.com"}`)
	tpl := synth(t, stack)

	const us = `{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::111111111111:root"},"Action":`
	wantParts(t, annotations(v.Queue("in"), "warning"),
		us+`["sqs:ChangeMessageVisibility","sqs:DeleteMessage","sqs:GetQueueAttributes","sqs:GetQueueUrl","sqs:ReceiveMessage","sqs:SendMessage"],"Resource":"`+legacyARN+`"}`,
		us+`["sqs:SendMessage"],"Resource":"`+legacyDeadARN+`"}`,
		`alias/legacy: `+us+`["kms:Decrypt","kms:GenerateDataKey"],"Resource":"*"}`)
	tpl.mentions("VinRoleDefaultPolicy", "PolicyDocument", `"kms:ResourceAliases":"alias/legacy"`, "arn:aws:kms:eu-west-1:222222222222:key/*")
	wantEqual(t, "alarms", tpl.ofType("AWS::CloudWatch::Alarm"),
		[]string{"VinConsumerErrorsAlarm", "VinConsumerThrottlesAlarm", "VinFailedMessagesAlarm", "VinGivenUpAlarm", "VinStoreOutageAlarm"})
}

func TestAnExistingQueueGetsADeadLetterQueueAndKeepsWhatATopicCannotDeliver(t *testing.T) {
	stack := newStack(t)
	props := shopWith(t, intents.Small, stated(intents.Existing{}), intents.TopicIntent{ID: "news", Subscriptions: []intents.Subscription{{Queue: "in"}}})
	props.StackFor = func(id string) awscdk.Stack {
		if id == "front" {
			return sibling(stack, "Other")
		}
		return nil
	}
	v := mustVenture(t, stack, props)
	wantParts(t, annotations(v.Queue("in"), "warning"), `"aws:SourceArn":["arn:aws:sns:eu-west-1:222222222222:shop-test-news"]`)
	tpl := synth(t, stack)

	tpl.has("VinDeadLetterQueue", `{"QueueName": "shop-test-in-dlq", "DeletionPolicy": "RetainExceptOnCreate"}`)
	tpl.has("VinSubscriptionnews", `{"Endpoint": "`+legacyARN+`", "RedrivePolicy.deadLetterTargetArn": "<VinDeadLetterQueue.Arn>"}`)
	tpl.mentions("VinDeadLetterQueuePolicy", "PolicyDocument", "sns.amazonaws.com")
	tpl.mentions("VinRoleDefaultPolicy", "PolicyDocument", "<VinDeadLetterQueue.Arn>")
	wantParts(t, annotations(v.Queue("in"), "warning"), "give the stack's Env an Account. Unless that is 222222222222", "arn:aws:iam::YOUR_ACCOUNT:root")
	wantParts(t, toJSON(stack.Resolve(v.Queue("front").ConsumerEnvironment())), "/222222222222/legacy")
}

func TestExistingMistakesAtSynth(t *testing.T) {
	news := intents.TopicIntent{ID: "news", Subscriptions: []intents.Subscription{{Queue: "in"}}}
	_, err := constructs.NewVenture(stackInAccount(t, ownersAccount, "us-east-1"), "V", shopWith(t, intents.Small, stated(intents.Existing{})))
	wantParts(t, errorText(err), "Existing.ARN is in eu-west-1, but stack Main is in us-east-1")

	stack := stackInAccount(t, "111111111111", "eu-west-1")
	_, err = constructs.NewVenture(stack, "V", shopWith(t, intents.Small, stated(intents.Existing{}), news))
	wantParts(t, errorText(err), "only account 222222222222 can subscribe its own queue")

	alone := stated(intents.Existing{})
	alone.ID, alone.ExternalConsumer = "alone", true
	mustQueue(t, stack, "First", constructs.VentureQueueProps{Intent: alone})
	_, err = constructs.NewVentureQueue(stack, "Second", &constructs.VentureQueueProps{Intent: alone})
	wantParts(t, errorText(err), "both attach to one Existing queue")
}

func errorText(err error) string {
	if err == nil {
		return "no error"
	}
	return err.Error()
}

// cdk import adds only the imported queues to the deployed template, so all that they refer
// to must be deployed already, and nothing else that holds data may change its logical id.
func TestAnAttachedQueueCanBeImported(t *testing.T) {
	templateOf := func(intent intents.QueueIntent) template {
		stack := stackInAccount(t, ownersAccount, "eu-west-1")
		intent.LargePayloads, intent.Idempotency = new(true), new(true)
		mustVenture(t, stack, shopWith(t, intents.Small, intent))
		return synth(t, stack)
	}
	attached := templateOf(stated(intents.Existing{DeadLetterARN: legacyDeadARN, MaxReceiveCount: 5}))
	owned := templateOf(intents.QueueIntent{QueueName: "legacy", DeadLetterQueueName: "legacy-dead", RetentionDays: 4, MaxReceiveCount: 5})

	owned.has("VinQueue", `{"QueueName": "legacy", "DeletionPolicy": "RetainExceptOnCreate"}`)
	owned.has("VinDeadLetterQueue", `{"QueueName": "legacy-dead", "DeletionPolicy": "RetainExceptOnCreate"}`)
	var added, removed []string
	for id := range owned.Resources {
		if attached.Resources[id] == nil {
			added = append(added, id)
		}
	}
	for id := range attached.Resources {
		if owned.Resources[id] == nil {
			removed = append(removed, id)
		}
	}
	wantEqual(t, "added", slices.Sorted(slices.Values(added)), []string{"VinDeadLetterQueue", "VinDeadLetterQueuePolicy", "VinQueue", "VinQueuePolicy"})
	wantEqual(t, "removed", slices.Sorted(slices.Values(removed)), []string{"VinTags", "VinTagsPolicy"})
}

func TestAQueueIsTaggedWithItsKey(t *testing.T) {
	stack := newStack(t)
	mustQueue(t, stack, "Q", constructs.VentureQueueProps{
		Intent: intents.QueueIntent{ID: "in", DeadLetterQueueName: "failed"}, Preset: intents.Small, EncryptionKey: awskms.NewKey(stack, new("Key"), nil),
	})
	tpl := synth(t, stack)
	tpl.has("QQueue", `{"KmsMasterKeyId": "<Key.Arn>"}`)
	tpl.mentions("QQueue", "Tags", `"venturequeue:key","Value":"<Key.Arn>"`)
	tpl.has("QDeadLetterQueue", `{"QueueName": "failed", "DeletionPolicy": "RetainExceptOnCreate"}`)
}

func TestAPreviewHasOnlyQueuesOfItsOwn(t *testing.T) {
	stack := newStack(t)
	intent := stated(intents.Existing{DeadLetterARN: legacyDeadARN})
	intent.Secrets = map[string]string{"STRIPE_KEY": "shop/stripe"}
	props := shopWith(t, intents.Large, intent)
	props.Env = "pr-123"
	wantParts(t, annotations(mustVenture(t, newStack(t), props), "error"), "STRIPE_KEY", "[preview-secrets]")
	env := props.Venture.Envs["test"]
	env.Acknowledge = map[string]string{"preview-secrets": "a test key"}
	props.Venture.Envs["test"] = env
	mustVenture(t, stack, props)
	tpl := synth(t, stack)

	tpl.has("VinQueue", `{"QueueName": "shop-pr-123-in", "DeletionPolicy": "Delete"}`)
	tpl.mentions("VinConsumer", "Environment.Variables", `"VENTURE_SECRET_STRIPE_KEY":"shop/stripe"`)
	if text := toJSON(tpl.Resources); strings.Contains(text, "legacy") || strings.Contains(text, "Retain\"") || strings.Contains(text, "AWS::CloudWatch") {
		t.Errorf("the preview is not isolated, or not Small:\n%s", text)
	}
}

func TestSecretsAreGrantedAndNoValueIsDeployed(t *testing.T) {
	const byARN = "arn:aws:secretsmanager:us-east-1:222222222222:secret:partner-AbCdEf"
	stack := newStack(t)
	made := awssecretsmanager.NewSecret(stack, new("Made"), nil)
	mustQueue(t, stack, "Q", constructs.VentureQueueProps{Intent: intents.QueueIntent{
		ID:               "in",
		Secrets:          map[string]string{"STRIPE_KEY": "shop/stripe", "PARTNER_KEY": byARN, "MADE_KEY": *made.SecretArn()},
		LocalEnvironment: map[string]string{"STRIPE_KEY": "sk_test_offline", "TABLE": "local-table"},
	}})
	tpl := synth(t, stack)

	const read, byName = "secretsmanager:GetSecretValue", "arn:<Partition>:secretsmanager:<Region>:<AccountId>:secret:shop/stripe-??????"
	tpl.allows("QRoleDefaultPolicy", map[string]string{
		byName: read, byARN: read, byARN + "-??????": read, "<Made>": read, "<Made>-??????": read, "arn:<Partition>:kms:*:*:key/*": "kms:Decrypt",
		"<QQueue.Arn>": canConsume, "<QIdempotency.Arn>": canUseTable, "<QDeadLetterQueue.Arn>": "sqs:SendMessage", "<QLogs.Arn>": canLog, "*": "xray:PutTraceSegments xray:PutTelemetryRecords",
	})
	tpl.mentions("QRoleDefaultPolicy", "PolicyDocument", `{"kms:EncryptionContext:SecretARN":["`+byName+`"],"kms:ViaService":"secretsmanager.*"}`)
	tpl.mentions("QConsumer", "Environment.Variables", `"VENTURE_SECRET_STRIPE_KEY":"shop/stripe"`, `"VENTURE_SECRET_MADE_KEY":"<Made>"`)
	tpl.mentions("QStoreOutageAlarm", "AlarmDescription", "a secret")
	if text := toJSON(tpl.Resources); strings.Contains(text, "sk_test_offline") || strings.Contains(text, "local-table") {
		t.Errorf("LocalEnvironment was deployed:\n%s", text)
	}
}

func TestAConsumerThatReadsSecretsAndHasNoneIsAWarning(t *testing.T) {
	props := shop(t, intents.Small, queues{{ID: "forgot"}, {ID: "has", Secrets: map[string]string{"KEY": "shop/key"}}, {ID: "plain"}})
	const importsIt = "package main\nimport _ \"github.com/venturequeue/venturequeue/runtime/secret\"\nfunc main() {}\n"
	writeFiles(t, props.AppDir, map[string]string{
		"go.mod": "module github.com/venturequeue/venturequeue\ngo 1.26\n", "runtime/secret/s.go": "package secret\n",
		"queues/forgot/main.go": importsIt, "queues/has/main.go": importsIt,
	})
	stack := buildingStack(t)
	v := mustVenture(t, stack, props)
	synth(t, stack)
	for id, want := range map[string]bool{"forgot": true, "has": false, "plain": false} {
		wantEqual(t, id+" warned", strings.Contains(annotations(v.Queue(id), "warning"), "every secret.Get would fail"), want)
	}
}
