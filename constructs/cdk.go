package constructs

import (
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
)

const day = 24 * time.Hour

// unlessZero leaves a property out of the template when it is not set.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func number(n int) *float64 { return new(float64(n)) }

// durationsOf is by stack, since jsii.Close ends CDK's objects.
var durationsOf = remembered(func(awscdk.Stack) func(time.Duration) awscdk.Duration {
	return remembered(func(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) })
})

func duration(stack awscdk.Stack, d time.Duration) awscdk.Duration { return durationsOf(stack)(d) }

func pointers(variables map[string]string) map[string]*string {
	converted := make(map[string]*string, len(variables))
	for name, value := range variables {
		converted[name] = &value
	}
	return converted
}

// list is the only form in which CDK's CloudFormation resources take a list.
func list[T any](items ...T) *[]any {
	all := make([]any, len(items))
	for i, item := range items {
		all[i] = item
	}
	return &all
}

// outermost is the stack that a nested one is deployed with, or the stack itself.
func outermost(stack awscdk.Stack) awscdk.Stack {
	for parent := stack.NestedStackParent(); parent != nil; parent = stack.NestedStackParent() {
		stack = parent
	}
	return stack
}

// differ reports whether two accounts or Regions are both known, and not the same.
func differ(a, b string) bool { return a != b && !envvar.HasToken(a+b) }

// attempt returns as an error what CDK reports by panicking.
func attempt(f func()) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%v", thrown)
		}
	}()
	f()
	return nil
}

func output(scope cdkconstructs.Construct, id, description, value string) {
	awscdk.NewCfnOutput(scope, &id, &awscdk.CfnOutputProps{Description: &description, Value: &value})
}

// arnByName spells an ARN out. Unlike a reference, it makes nothing depend on the resource.
func arnByName(stack awscdk.Stack, service, name string) string {
	env := envOf(stack)
	return naming.ARN{Partition: env.partition, Service: service, Region: env.region, Account: env.account, Resource: name}.String()
}

func queueURLByName(stack awscdk.Stack, name string) string {
	return fmt.Sprintf("https://sqs.%s.%s/%s/%s", *stack.Region(), *awscdk.Aws_URL_SUFFIX(), *stack.Account(), name)
}

// validation runs at synth, when the app is complete, and returns what is wrong.
type validation struct{ check func() []string }

func (v *validation) Validate() *[]*string {
	problems := []*string{}
	for _, problem := range v.check() {
		problems = append(problems, &problem)
	}
	return &problems
}

func atSynth(at cdkconstructs.IConstruct, check func() []string) {
	nodeOf(at).AddValidation(&validation{check})
}

func failSynth(at cdkconstructs.IConstruct, problem string) {
	atSynth(at, func() []string { return []string{problem} })
}

// firstTime reports whether this is the first call with this construct and id.
// It leaves an empty child as its mark, which adds nothing to a template.
func firstTime(at cdkconstructs.IConstruct, id string) bool {
	if nodeOf(at).TryFindChild(&id) != nil {
		return false
	}
	cdkconstructs.NewConstruct(asScope(at), &id)
	return true
}

// asScope converts at. An imported resource comes from CDK as a bare interface, which Go
// cannot pass as a scope; its node hands back the same object as a construct.
func asScope(at cdkconstructs.IConstruct) cdkconstructs.Construct {
	if scope, ok := at.(cdkconstructs.Construct); ok {
		return scope
	}
	scopes := *at.Node().Scopes()
	return scopes[len(scopes)-1].(cdkconstructs.Construct)
}
