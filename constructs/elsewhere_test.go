package constructs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/constructs/constructstest"
	"github.com/venturequeue/venturequeue/intents"
)

const ourAccount, theirAccount = "111122223333", "444455556666"

func stackIn(scope cdkconstructs.Construct, id, account, region string) awscdk.Stack {
	return awscdk.NewStack(scope, &id, &awscdk.StackProps{Env: &awscdk.Environment{Account: &account, Region: &region}})
}

func TestSendersInAnotherAccountOrRegion(t *testing.T) {
	app := constructstest.NewApp(t)
	home, west, theirs := stackIn(app, "Home", ourAccount, "eu-west-1"), stackIn(app, "West", ourAccount, "us-west-2"), stackIn(app, "Theirs", theirAccount, "eu-west-1")
	large := intents.QueueIntent{ID: "q", LargePayloads: new(true), ExternalConsumer: true}
	props := shop(t, intents.Medium, queues{large}, intents.TopicIntent{ID: "news", Subscriptions: []intents.Subscription{{Queue: "q"}}})
	props.EncryptionKey = awskms.NewKey(home, new("Key"), nil)
	v := mustVenture(t, home, props)
	large.ID = "alone"
	alone := mustQueue(t, home, "Alone", constructs.VentureQueueProps{Intent: large})
	partner := awsiam.NewRole(theirs, new("Partner"), &awsiam.RoleProps{AssumedBy: awsiam.NewAccountRootPrincipal(), RoleName: new("partner")})
	for _, sender := range []awsiam.IGrantable{newFunction(west, "Api"), partner} {
		v.Queue("q").GrantSend(sender).AssertSuccess()
		v.Topic("news").GrantPublish(sender).AssertSuccess()
		alone.GrantSend(sender).AssertSuccess()
	}

	want := map[string]string{
		"arn:aws:sqs:eu-west-1:" + ourAccount + ":shop-test-q": canSend, "arn:aws:sns:eu-west-1:" + ourAccount + ":shop-test-news": "sns:Publish",
		"<import>": canSend + canUseKey, "<import>/*": "s3:PutObject",
	}
	synth(t, west).allows("ApiServiceRoleDefaultPolicy", want)
	synth(t, west).has("Api", `{"Environment.Variables.VENTURE_BUCKET_Q": "<import>"}`)
	synth(t, theirs).allows("PartnerDefaultPolicy", want)

	tpl := synth(t, home)
	tpl.has("VqPayloads", `{"BucketName": null}`) // a name would replace a deployed bucket
	const onlyPartner = `"Condition":{"ArnEquals":{"aws:PrincipalArn":"arn:aws:iam::` + theirAccount + `:role/partner"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::` + theirAccount + `:root"}`
	for _, policy := range []string{"VqQueuePolicy", "VqPayloadsPolicy", "VnewsTopicPolicy", "AloneQueuePolicy", "AlonePayloadsPolicy"} {
		tpl.mentions(policy, "PolicyDocument", onlyPartner)
	}
	tpl.mentions("Key", "KeyPolicy", onlyPartner)
	wantEqual(t, "the stacks that Home waits for", len(*home.Dependencies()), 0)
}

func TestTheKeyAdmitsASenderInAnotherRegionThatHasNoPolicy(t *testing.T) {
	app := constructstest.NewApp(t)
	home, west := stackIn(app, "Home", ourAccount, "eu-west-1"), stackIn(app, "West", ourAccount, "us-west-2")
	props := shop(t, intents.Medium, queues{{ID: "q"}})
	props.EncryptionKey = awskms.NewKey(home, new("Key"), nil)
	role := awsiam.NewRole(west, new("Api"), &awsiam.RoleProps{AssumedBy: awsiam.NewAccountRootPrincipal(), RoleName: new("api")})
	mustVenture(t, home, props).Queue("q").GrantSend(onlyOverTLS(awsiam.NewArnPrincipal(role.RoleArn())))
	synth(t, home).mentions("Key", "KeyPolicy", ourAccount+":role/api")
}

func TestARoleInAnotherAccountNeedsAName(t *testing.T) {
	app := constructstest.NewApp(t)
	home := stackIn(app, "Home", ourAccount, "eu-west-1")
	v := mustVenture(t, home, shop(t, intents.Medium, queues{{ID: "q", LargePayloads: new(true), ExternalConsumer: true}}))
	v.Queue("q").GrantSend(newFunction(stackIn(app, "Theirs", theirAccount, "eu-west-1"), "Api"))
	wantParts(t, synthFailure(home), "[Theirs/Api/ServiceRole] the policy of Home/V/q/Queue, in another account, must name this role; give it a RoleName")
}

func onlyOverTLS(principal awsiam.IPrincipal) awsiam.IPrincipal {
	return awsiam.NewPrincipalWithConditions(principal, &map[string]any{"Bool": map[string]string{"aws:SecureTransport": "true"}})
}

func TestAnOperatorMayBeInAnotherRegion(t *testing.T) {
	app := constructstest.NewApp(t)
	home, west := stackIn(app, "Home", ourAccount, "eu-west-1"), stackIn(app, "West", ourAccount, "us-west-2")
	props := shop(t, intents.Medium, queues{
		{ID: "q", LargePayloads: new(true), Tracked: new(true), LongDelays: new(true)}, {ID: "worker", Type: intents.FIFO, ExternalConsumer: true},
	}, intents.TopicIntent{ID: "news", Subscriptions: []intents.Subscription{{Queue: "q"}}})
	props.EncryptionKey = awskms.NewKey(home, new("Key"), nil)
	v := mustVenture(t, home, props)
	for _, operator := range []awsiam.IGrantable{
		newRole(west, "OnCall"), awsiam.NewUser(west, new("Lead"), nil), awsiam.NewGroup(west, new("Team"), nil), onlyOverTLS(newRole(west, "Careful")),
	} {
		v.GrantOperate(operator).AssertSuccess()
	}
	wantParts(t, toJSON(synth(t, west).Resources), "logs:FilterLogEvents", "lambda:UpdateEventSourceMapping", "s3:ListBucket")
	wantEqual(t, "the stacks that Home waits for", len(*home.Dependencies()), 0)
}

func TestAnOperatorInAnotherAccountIsRefused(t *testing.T) {
	for kind, operatorIn := range map[string]func(awscdk.Stack) awsiam.IGrantable{
		"role":   func(stack awscdk.Stack) awsiam.IGrantable { return newRole(stack, "OnCall") },
		"user":   func(stack awscdk.Stack) awsiam.IGrantable { return awsiam.NewUser(stack, new("OnCall"), nil) },
		"group":  func(stack awscdk.Stack) awsiam.IGrantable { return awsiam.NewGroup(stack, new("OnCall"), nil) },
		"policy": func(stack awscdk.Stack) awsiam.IGrantable { return awsiam.NewManagedPolicy(stack, new("OnCall"), nil) },
		"lazy role": func(stack awscdk.Stack) awsiam.IGrantable {
			return awsiam.NewLazyRole(stack, new("OnCall"), &awsiam.LazyRoleProps{AssumedBy: awsiam.NewAccountRootPrincipal(), RoleName: new("on-call")})
		},
		"role in conditions": func(stack awscdk.Stack) awsiam.IGrantable { return onlyOverTLS(newRole(stack, "OnCall")) },
		"function":           func(stack awscdk.Stack) awsiam.IGrantable { return newFunction(stack, "OnCall") },
	} {
		t.Run(kind, func(t *testing.T) {
			app := constructstest.NewApp(t)
			home := stackIn(app, "Home", ourAccount, "eu-west-1")
			mustVenture(t, home, shop(t, intents.Medium, queues{{ID: "a"}, {ID: "b"}})).GrantOperate(operatorIn(stackIn(app, "Theirs", theirAccount, "eu-west-1")))
			failure := synthFailure(home)
			wantParts(t, failure, "[Theirs/OnCall", "grant a role in a stack of account "+ourAccount)
			wantEqual(t, "complaints", strings.Count(failure, "GrantOperate cannot"), 1)
		})
	}
}

func TestAnOperatorThatIsOnlyNamedMayBeInAnotherAccount(t *testing.T) {
	home := stackIn(constructstest.NewApp(t), "Home", ourAccount, "eu-west-1")
	v := mustVenture(t, home, shop(t, intents.Medium, queues{{ID: "q"}}))
	v.GrantOperate(onlyOverTLS(awsiam.NewAccountPrincipal(theirAccount)))
	v.GrantOperate(onlyOverTLS(awsiam.Role_FromRoleArn(home, new("Team"), new("arn:aws:iam::777788889999:role/team"), nil)))
	synth(t, home).mentions("VqDeadLetterQueuePolicy", "PolicyDocument", theirAccount+":root", "777788889999:role/team")
}

func TestPropsFromAnotherRegion(t *testing.T) {
	app := constructstest.NewApp(t)
	home, west := stackIn(app, "Home", ourAccount, "eu-west-1"), stackIn(app, "West", ourAccount, "us-west-2")
	props := shop(t, intents.Medium, queues{{ID: "q"}})
	props.EncryptionKey = awskms.Key_FromKeyArn(home, new("Key"), new("arn:aws:kms:us-west-2:"+ourAccount+":key/1"))
	props.AlarmTopic = awssns.NewTopic(west, new("Pager"), nil)
	props.Function.Vpc = newVpc(west, "Vpc", isolated)
	props.Function.Layers = []awslambda.ILayerVersion{
		awslambda.LayerVersion_FromLayerVersionArn(home, new("Far"), new("arn:aws:lambda:us-west-2:"+ourAccount+":layer:tools:3")),
		awslambda.LayerVersion_FromLayerVersionAttributes(home, new("Python"), &awslambda.LayerVersionAttributes{
			LayerVersionArn: new("arn:aws:lambda:eu-west-1:" + ourAccount + ":layer:tools:3"), CompatibleRuntimes: &[]awslambda.Runtime{awslambda.Runtime_PYTHON_3_13()},
		}),
	}
	_, err := constructs.NewVenture(home, "V", props)
	for _, what := range []string{"EncryptionKey", "AlarmTopic", "Function.Vpc", "the layer Home/Far"} {
		wantParts(t, fmt.Sprint(err), what+" is in us-west-2, but stack Home is in eu-west-1")
	}
	wantParts(t, fmt.Sprint(err), "the layer Home/Python is not for provided.al2023")
}

// granteesConditions returns what an action is allowed under, in the policies whose ids begin with prefix.
// A list of the archive's parts counts part by part.
func (tpl template) granteesConditions(prefix, action string) (conditions []string) {
	for _, id := range slices.Concat(tpl.ofType("AWS::IAM::Policy"), tpl.ofType("AWS::IAM::ManagedPolicy")) {
		if !strings.HasPrefix(id, prefix) {
			continue
		}
		for _, statement := range tpl.statementsWith(id, action) {
			condition := toJSON(statement["Condition"])
			if parts, listed := strings.CutPrefix(condition, `{"StringLike":{"s3:prefix":[`); listed {
				conditions = append(conditions, strings.Split(strings.TrimSuffix(parts, "]}}"), ",")...)
			} else if condition != "null" || strings.Contains(toJSON(statement["Resource"]), "Archive") {
				conditions = append(conditions, condition)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(conditions)))
}

// Where the accounts may differ, CDK writes to both policies, and returns only the resource's statement.
func TestAGranteeThatMayBeElsewhereGetsTheSameConditions(t *testing.T) {
	stack := newStack(t) // with no account
	v := mustVenture(t, stack, limitedShop(t, queues{
		{ID: "a", Limits: []string{"api"}, LargePayloads: new(true), Tracked: new(true)}, {ID: "b", Type: intents.FIFO},
	}))
	imported := awsiam.Role_FromRoleArn(stack, new("Imported"), new("arn:aws:iam::"+theirAccount+":role/team"), nil)
	for _, grantee := range []awsiam.IGrantable{imported, newRole(stack, "Own")} {
		v.GrantOperate(grantee)
		v.Queue("a").GrantConsume(grantee)
	}
	tpl := synth(t, stack)
	for _, action := range []string{"dynamodb:UpdateItem", "dynamodb:Scan", "dynamodb:DeleteItem", "dynamodb:GetItem", "sqs:TagQueue", "s3:PutObject", "s3:ListBucket"} {
		if own, theirs := tpl.granteesConditions("Own", action), tpl.granteesConditions("Imported", action); len(own) == 0 || !slices.Equal(own, theirs) {
			t.Errorf("%s is allowed under %q, want %q", action, theirs, own)
		}
	}
	tpl.mentions("VentureQueueArchiveBucketPolicy", "PolicyDocument", `"s3:prefix":["<VaDeadLetterQueue.QueueName>/*","<VbDeadLetterQueue.QueueName>/*"]`)
}

func TestAResourceAdmitsARoleInAnotherAccountOnlyUnderTheGrantsConditions(t *testing.T) {
	app := constructstest.NewApp(t)
	home, theirs := stackIn(app, "Home", ourAccount, "eu-west-1"), stackIn(app, "Theirs", theirAccount, "eu-west-1")
	v := mustVenture(t, home, limitedShop(t, queues{{ID: "q", Limits: []string{"api"}, LargePayloads: new(true), ExternalConsumer: true}}))
	v.Queue("q").GrantConsume(awsiam.NewRole(theirs, new("Partner"), &awsiam.RoleProps{AssumedBy: awsiam.NewAccountRootPrincipal(), RoleName: new("partner")}))
	tpl := synth(t, home)
	wantParts(t, fmt.Sprint(tpl.conditionOn("VqPayloadsPolicy", "s3:PutObject")), "aws:PrincipalArn", "s3:x-amz-copy-source")
	tpl.mentions("VLimits", "ResourcePolicy", "aws:PrincipalArn", `"dynamodb:LeadingKeys":["api#*"]`)
}

func TestNoTablesPolicyNamesAService(t *testing.T) {
	stack := newStack(t)
	q := mustVenture(t, stack, limitedShop(t, queues{{ID: "q", Limits: []string{"api"}, ExternalConsumer: true}})).Queue("q")
	service := awsiam.NewServicePrincipal(new("events.amazonaws.com"), nil)
	q.GrantConsume(service)
	q.GrantConsume(service.WithConditions(&map[string]any{"StringEquals": map[string]string{"aws:SourceAccount": ourAccount}}))
	tpl := synth(t, stack)
	tpl.has("VLimits", `{"ResourcePolicy": null}`)
	tpl.has("VqIdempotency", `{"ResourcePolicy": null}`)
}
