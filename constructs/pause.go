package constructs

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// addPauseRole lets the schedule that vq pause creates switch the mapping off, after a deploy has switched it on.
// Whoever may pass a role to Scheduler can make any call that it allows, so no two queues share one.
// The role depends on the mapping, so no tag of the function or the queue can hold its ARN. vq knows it by its name.
func (q *VentureQueue) addPauseRole() {
	switchMapping := narrow(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions: jsii.Strings(wiring.SwitchMapping), Resources: &[]*string{mappingARN(q.EventSource)},
	}), toConsumer(q.Consumer))
	awsiam.NewRole(q, new("PauseRole"), &awsiam.RoleProps{
		RoleName:  new(q.pauseName()),
		AssumedBy: schedulesOf(q.spec.stack, naming.PauseScheduleGroup),
		// As part of the role, the policy takes none of the stack's 500 resources.
		InlinePolicies: &map[string]awsiam.PolicyDocument{
			"Mapping": awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{Statements: &[]awsiam.PolicyStatement{switchMapping}}),
		},
	})
	// By this tag vq tells the queue's own consumer from others. One on the mapping would itself switch that on.
	cfnOf[awslambda.CfnFunction](q.Consumer).Tags().SetTag(new(naming.TableTag), new(ownRef(q.IdempotencyTable)), nil, nil)
}

// toConsumer keeps a mapping on its consumer, or on an alias. AWS does not say whether a call that names no function has the key.
var toConsumer = remembered(func(consumer awslambda.Function) wiring.Condition {
	function := atFullLength(ownARN(consumer), quota.FunctionARNLength)
	return wiring.Condition{Operator: "ArnLikeIfExists", Key: "lambda:FunctionArn", Values: []string{function, function + ":*"}}
})

func (q *VentureQueue) pauseName() string {
	return naming.PauseSchedule(*mappingID(q.EventSource))
}

func (q *VentureQueue) pauseRoleARN() string {
	env := envOf(q.spec.stack)
	return naming.ARN{Partition: env.partition, Service: "iam", Account: env.account, Resource: "role/" + q.pauseName()}.String()
}

func (q *VentureQueue) pauseScheduleARN() string {
	return arnByName(q.spec.stack, "scheduler", "schedule/"+naming.PauseScheduleGroup+"/"+q.pauseName())
}
