package constructs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// secretARNs are the patterns of a secret's ARN, which ends in six characters of AWS's choice.
// An ARN may be given with them or without.
func (q *VentureQueue) secretARNs(location string) []string {
	const random = "-??????"
	var resolved value
	resolveInto(q.spec.stack, location, &resolved)
	isToken := *awscdk.Token_IsUnresolved(location) && *awscdk.Tokenization_ReverseString(&location).Length() == 1
	isName := strings.Contains(string(resolved), nameFromARN)
	switch {
	case isToken && isFromOutside(location, resolved):
		arn := q.secretARNAtDeploy(location)
		return []string{arn, arn + random}
	case isToken && !isName, strings.HasPrefix(location, "arn:"):
		return []string{location, location + random}
	}
	if strings.HasPrefix(string(resolved), nameFromARN) && firstTime(q, "VentureQueueSecretName") {
		failSynth(q, fmt.Sprintf("queue %q: Secrets has the SecretName() of an imported secret, which ends in the six random characters of its ARN, "+
			"so Secrets Manager would not find it; give its SecretArn()", q.spec.ID))
	}
	return []string{arnByName(q.spec.stack, "secretsmanager", "secret:"+location+random)}
}

// isFromOutside reports whether a token is text that the deploy is given, which may be a name as well as an ARN.
func isFromOutside(token string, resolved value) bool {
	if reference, ok := awscdk.Tokenization_ReverseCompleteString(&token).(awscdk.Reference); ok {
		_, isParameter := reference.Target().(awscdk.CfnParameter)
		return isParameter
	}
	begins := func(function string) bool { return strings.HasPrefix(string(resolved), `{"`+function+`"`) }
	return begins("Fn::ImportValue") || begins("Fn::FindInMap")
}

// secretARNAtDeploy has CloudFormation make an ARN of a name, and leave an ARN as it is. Written twice before
// this account's prefix, a name splits into [name, name, ours], and an ARN into [theirs, name, theirs, name, ours].
func (q *VentureQueue) secretARNAtDeploy(nameOrARN string) string {
	const divider = ":secret:"
	ours := strings.TrimSuffix(arnByName(q.spec.stack, "secretsmanager", ""), ":")
	parts := awscdk.Fn_Split(new(divider), new(nameOrARN+divider+nameOrARN+divider+ours), nil)
	return *awscdk.Fn_Select(number(2), parts) + divider + *awscdk.Fn_Select(number(1), parts)
}

// nameFromARN begins the function with which CDK cuts a secret's name out of its ARN.
const nameFromARN = `{"Fn::Select":[6,{"Fn::Split":[":",`

// allowOnSecret cannot know a secret's key, so it allows any key, but only for that secret.
func (q *VentureQueue) allowOnSecret(grant wiring.Grant, to awsiam.IGrantable) awsiam.Grant {
	arns := q.secretARNs(grant.Secret)
	options := &awsiam.GrantOnPrincipalOptions{Grantee: to, Actions: jsii.Strings(grant.Actions...), ResourceArns: jsii.Strings(arns...)}
	if grant.On == wiring.OnSecretKey {
		options.ResourceArns = jsii.Strings("arn:" + envOf(q.spec.stack).partition + ":kms:*:*:key/*")
		options.Conditions = &map[string]*map[string]any{"StringLike": {"kms:ViaService": "secretsmanager.*", "kms:EncryptionContext:SecretARN": arns}}
	}
	return awsiam.Grant_AddToPrincipal(options)
}

// warnOfMissingSecrets looks at synth, since a later worker may have the same main package, and Secrets for it.
func (q *VentureQueue) warnOfMissingSecrets() {
	consumer := q.spec.program // a second worker of this queue would replace it
	if !consumer.imports.LinksSecret() || len(q.spec.Secrets) > 0 {
		return
	}
	explainsTheImport := func(other *queueSpec) bool {
		return len(other.Secrets) > 0 && other.program.source.Dir == consumer.source.Dir
	}
	surveyOf(q).addWarnings(func(*survey) {
		if !slices.ContainsFunc(q.spec.declaredWith, explainsTheImport) {
			warn(q, "no-secrets", fmt.Sprintf("queue %q: its consumer imports runtime/secret, but the queue has no Secrets here, so every secret.Get would fail; "+
				"add each name to Secrets", q.spec.ID))
		}
	})
}
