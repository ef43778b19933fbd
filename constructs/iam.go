package constructs

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// always grants the actions with no condition.
func always(actions []string) wiring.Grant { return wiring.Grant{Actions: actions} }

func allow(arn string, to awsiam.IGrantable, grant wiring.Grant) awsiam.Grant {
	return awsiam.Grant_AddToPrincipal(&awsiam.GrantOnPrincipalOptions{
		Grantee: to, Actions: jsii.Strings(grant.Actions...), ResourceArns: jsii.Strings(arn), Conditions: conditionsOf(grant),
	})
}

// conditionsOf returns the grant's Condition block, or nil if it has none. A grant cannot always be narrowed later:
// where CDK writes to both the grantee's policy and the resource's, it returns only the resource's statement.
func conditionsOf(grant wiring.Grant) *map[string]*conditions {
	if len(grant.When) == 0 {
		return nil
	}
	block := map[string]*conditions{}
	for _, condition := range grant.When {
		if block[condition.Operator] == nil {
			block[condition.Operator] = &conditions{}
		}
		(*block[condition.Operator])[condition.Key] = condition.Values
	}
	return &block
}

// narrow adds conditions to a statement. One takes the place of an earlier one with its operator and key.
func narrow(statement awsiam.PolicyStatement, when ...wiring.Condition) awsiam.PolicyStatement {
	for _, condition := range when {
		statement.AddCondition(&condition.Operator, map[string][]string{condition.Key: condition.Values})
	}
	return statement
}

// withPolicy is a resource that has a policy of its own.
type withPolicy interface {
	awscdk.IResource
	AddToResourcePolicy(awsiam.PolicyStatement) *awsiam.AddToResourcePolicyResult
}

// allowOn also writes to the resource's own policy, for a service or another account.
func allowOn(resource withPolicy, arn string, to awsiam.IGrantable, grant wiring.Grant) awsiam.Grant {
	return allowOnNamed(resource, arn, arn, to, grant)
}

// allowOnNamed is allowOn for a resource whose own policy has another name for it than its ARN.
func allowOnNamed(resource withPolicy, arn, inOwnPolicy string, to awsiam.IGrantable, grant wiring.Grant) awsiam.Grant {
	if role, ok := roleInAnotherAccount(resource, to); ok {
		resource.AddToResourcePolicy(admitting(role, resource, inOwnPolicy, grant))
		return allow(arn, to, grant)
	}
	return awsiam.Grant_AddToPrincipalOrResource(&awsiam.GrantWithResourceOptions{
		Resource: resource, Grantee: to, Actions: jsii.Strings(grant.Actions...), Conditions: conditionsOf(grant),
		ResourceArns: jsii.Strings(arn), ResourceSelfArns: jsii.Strings(inOwnPolicy),
	})
}

// roleInAnotherAccount returns the grantee's role, if this app creates it outside the account of a resource that it creates.
func roleInAnotherAccount(resource awscdk.IResource, to awsiam.IGrantable) (awsiam.Role, bool) {
	role, ok := principalOf(to).(awsiam.Role)
	return role, ok && differ(envOf(homeOf(role)).account, envOf(homeOf(resource)).account)
}

// holderOf returns the construct that holds the grantee's statements, or nil. The principal of a policy is no construct.
func holderOf(grantee awsiam.IGrantable) cdkconstructs.IConstruct {
	switch principal := principalOf(grantee).(type) {
	case cdkconstructs.IConstruct:
		return principal
	case awsiam.PrincipalWithConditions:
		return wrappedIn(principal)
	}
	holder, _ := grantee.(cdkconstructs.IConstruct)
	return holder
}

// wrappedIn returns the role, user or group inside the conditions, if this app creates it. CDK shows only its ARN.
func wrappedIn(wrapper awsiam.PrincipalWithConditions) (identity cdkconstructs.IConstruct) {
	_ = attempt(func() { // an UnknownPrincipal has no fragment, and an imported ARN may join several tokens
		arns := (*wrapper.PolicyFragment().PrincipalJson())["AWS"]
		if arns == nil || len(*arns) != 1 {
			return
		}
		if reference, ok := awscdk.Tokenization_ReverseCompleteString((*arns)[0]).(awscdk.Reference); ok {
			identity, _ = nodeOf(reference.Target()).Scope().(awsiam.IIdentity)
		}
	})
	return identity
}

// admitting names the role in a condition. AWS refuses a principal that does not exist yet,
// and the role's stack is deployed after the resource's.
func admitting(role awsiam.Role, resource awscdk.IResource, arn string, grant wiring.Grant) awsiam.PolicyStatement {
	roleARN := *role.RoleArn()
	if attempt(func() { resource.Stack().Resolve(roleARN) }) != nil {
		roleARN = "unknown"
		if firstTime(role, "VentureQueueUnnamed") {
			failSynth(role, fmt.Sprintf("the policy of %s, in another account, must name this role; give it a RoleName, "+
				"such as awscdk.PhysicalName_GENERATE_IF_NEEDED(), or give the function a Role that has one", pathOf(resource)))
		}
	}
	return narrow(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewAccountPrincipal(role.Env().Account)},
		Actions:    jsii.Strings(grant.Actions...),
		Resources:  jsii.Strings(arn),
		Conditions: &conditions{"ArnEquals": map[string]string{"aws:PrincipalArn": roleARN}},
	}), grant.When...)
}

// combine is for a grant that is handed to the user. Each step is a call to CDK.
func combine(grants []awsiam.Grant) awsiam.Grant {
	combined := grants[0]
	for _, grant := range grants[1:] {
		combined = combined.Combine(grant)
	}
	return combined
}

// conditions is an IAM Condition block.
type conditions = map[string]any

func fromSources(arns []string) conditions {
	return conditions{"ArnEquals": map[string][]string{"aws:SourceArn": arns}}
}

func fromAccount(account string) conditions {
	return conditions{"StringEquals": map[string]string{"aws:SourceAccount": account}}
}

func serviceStatement(service, resource string, when conditions, actions ...string) awsiam.PolicyStatement {
	return awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(&service, nil)},
		Actions:    jsii.Strings(actions...),
		Resources:  jsii.Strings(resource),
		Conditions: &when,
	})
}
