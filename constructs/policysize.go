package constructs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// atFullLength returns a token for the same text that is as long as the text can be. CDK parts a role's statements
// among policies by their size, but in a condition it counts the token and not what the token will become.
func atFullLength(text string, length int) string {
	return *awscdk.Token_AsString(awscdk.NewIntrinsic(text, nil), &awscdk.EncodingOptions{DisplayHint: new(strings.Repeat("x", length))})
}

// fitPoliciesOf keeps an operator's policies within IAM's sizes, or fails the synth.
func fitPoliciesOf(operator awsiam.IGrantable) {
	holder := holderOf(operator)
	if holder == nil || !firstTime(holder, "VentureQueuePolicySizes") {
		return
	}
	switch holder := holder.(type) {
	case awsiam.Role: // CDK splits the policy of a role that it creates
	case awsiam.ManagedPolicy:
		surveyOf(holder).add(func(*survey) []string { return checkManagedPolicy(holder) })
	default:
		awscdk.Aspects_Of(asScope(holder)).Add(&policySplitter{}, nil)
	}
}

// checkManagedPolicy cannot split it, since it may be attached to principals that the app does not know.
func checkManagedPolicy(policy awsiam.ManagedPolicy) []string {
	var document any
	resolveInto(policy.Stack(), policy.Document(), &document)
	least := estimate{}.size(document)
	problem := fmt.Sprintf("with GrantOperate, the policy %s has about %d characters, and IAM allows %d; grant the role, group or user "+
		"itself, or give each queue's GrantOperate to a managed policy of its own", pathOf(policy), least, quota.ManagedPolicyCharacters)
	if least > quota.ManagedPolicyCharacters {
		return []string{problem}
	}
	if generousIn(policy.Stack()).size(document) > quota.ManagedPolicyCharacters {
		warn(policy, "policy-size", "the deploy may fail: "+problem)
	}
	return nil
}

// estimate counts the characters of a template's JSON once its references have values.
// The zero value errs low: it takes a resource's name to be as long as its logical id.
type estimate struct{ perName, perARN int }

// generousIn errs high. CloudFormation puts the stack's name before a logical id, and a random end after it.
func generousIn(stack awscdk.Stack) estimate {
	return estimate{
		perName: len(*stack.StackName() + "--ABCDEFGHIJKLM"),
		perARN:  len("logs:ap-southeast-2:log-group::*") - len("lambda:us-east-1:"),
	}
}

func (e estimate) size(node any) (size int) {
	const quotes, comma = 2, 1
	switch node := node.(type) {
	case string:
		return len(node) + quotes
	case []any:
		for _, element := range node {
			size += e.size(element) + comma
		}
	case map[string]any:
		if isIntrinsic(node) {
			return e.length(node) + quotes
		}
		for key, element := range node {
			size += len(key+`"":`) + e.size(element) + comma
		}
	}
	return size + 1 // two brackets, and no comma after the last
}

// length is that of a text, or of the value of a function.
func (e estimate) length(node any) (length int) {
	const arnPrefix, imported = len("arn:aws:lambda:us-east-1:123456789012:"), 60
	function, isFunction := node.(map[string]any)
	if !isFunction {
		return len(fmt.Sprint(node))
	}
	if id, found := function["Ref"].(string); found {
		return cmp.Or(pseudoLengths[id], len(id)+e.perName)
	}
	if attribute, _ := function["Fn::GetAtt"].([]any); len(attribute) == 2 {
		if strings.HasSuffix(fmt.Sprint(attribute[1]), "Arn") {
			length = arnPrefix + e.perARN
		}
		return length + e.length(attribute[0]) + e.perName
	}
	join, _ := function["Fn::Join"].([]any)
	if len(join) != 2 {
		return imported
	}
	parts, _ := join[1].([]any)
	for _, part := range parts {
		length += e.length(part)
	}
	return length
}

var pseudoLengths = map[string]int{"AWS::Partition": len("aws"), "AWS::Region": len("us-east-1"), "AWS::AccountId": len("123456789012")}
