package constructs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// function is a Lambda function that this app defines. A SingletonFunction is one,
// though it is no awslambda.Function; an imported function is not.
type function interface {
	AddEnvironment(key, value *string, options *awslambda.EnvironmentOptions) awslambda.Function
	PermissionsNode() cdkconstructs.Node
}

func functionOf(grantee awsiam.IGrantable) (function, bool) {
	switch grantee := grantee.(type) {
	case function:
		return grantee, true
	case interface{ Lambda() awslambda.IFunction }: // an alias or a version
		return functionOf(grantee.Lambda())
	default:
		return nil, false
	}
}

// constructOf returns the function itself. Every SingletonFunction that stands for it has its PermissionsNode.
func constructOf(f function) cdkconstructs.IConstruct {
	scopes := *f.PermissionsNode().Scopes()
	return scopes[len(scopes)-1]
}

const ledgerID = "VentureQueueVariables"

// ledger is a function's child that remembers the variables which this package gave it.
type ledger struct {
	cdkconstructs.Construct

	function  cdkconstructs.IConstruct
	variables map[string]string
	paths     map[string]string // of each destination, by id
	onSend    func()            // if not nil, called when the function gains a destination
}

// ToString is here because jsii refuses a subclass with no exported method.
func (l *ledger) ToString() *string { return l.Node().Path() }

func newLedger(function cdkconstructs.IConstruct, variables map[string]string, destinations []destination) *ledger {
	l := &ledger{function: function, variables: variables, paths: map[string]string{}}
	for _, d := range destinations {
		l.paths[d.target.ID] = d.path
	}
	cdkconstructs.NewConstruct_Override(l, asScope(function), new(ledgerID))
	atSynth(function, l.checkSize)
	return l
}

func ledgerOf(f function) *ledger {
	if l, ok := f.PermissionsNode().TryFindChild(new(ledgerID)).(*ledger); ok {
		return l
	}
	return newLedger(constructOf(f), map[string]string{}, nil)
}

func (l *ledger) add(f function, d destination) {
	id := d.target.ID
	if first, taken := l.paths[id]; taken {
		if first != d.path {
			failSynth(l.function, fmt.Sprintf("this function may send to both %s and %s, which share the ID %q, "+
				"so its code could reach only one; give one of them another ID", first, d.path, id))
		}
		return
	}
	l.paths[id] = d.path
	variables := d.target.Variables()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		f.AddEnvironment(&name, new(variables[name]), nil)
	}
	maps.Copy(l.variables, variables)
	if l.onSend != nil {
		l.onSend()
	}
}

// checkSize counts our variables, and those of the user's whose values are known at synth.
func (l *ledger) checkSize() []string {
	variables := maps.Clone(l.variables)
	if function, ok := defaultChild(l.function).(awslambda.CfnFunction); ok {
		var properties struct {
			Environment struct{ Variables map[string]any }
		}
		resolveInto(function.Stack(), function.CfnProperties(), &properties)
		for name, value := range properties.Environment.Variables {
			if literal, ok := value.(string); ok {
				variables[name] = literal
			}
		}
	}
	size := envvar.Size(variables)
	if size <= quota.EnvironmentBytes {
		return nil
	}
	fix := cmp.Or(envvar.FiltersFix(variables), "send through a topic, spread the sends over more functions, or shorten its own variables")
	return []string{fmt.Sprintf("this function's variables take at least %d bytes, allowed at most %d; %s", size, quota.EnvironmentBytes, fix)}
}
