package constructs

import (
	"encoding/json"
	"reflect"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

const surveyID = "VentureQueueChecks"

// survey is a stage's child that looks, at synth, at what the user's own resources do with
// ours. They may be added at any time, and in any stack.
type survey struct {
	cdkconstructs.Construct

	checks []func(*survey) []string
	ours   map[cdkconstructs.IConstruct]bool // the resources that need no look

	// These last for one synth.
	byType    map[string][]cfnResource
	read      map[string][]resource
	spellings map[spellingKey]value
}

// ToString is here because jsii refuses a subclass with no exported method.
func (s *survey) ToString() *string { return s.Node().Path() }

var surveyOf = remembered(func(construct cdkconstructs.IConstruct) *survey {
	stage := awscdk.Stage_Of(construct)
	if s, ok := nodeOf(stage).TryFindChild(new(surveyID)).(*survey); ok {
		return s
	}
	s := &survey{ours: map[cdkconstructs.IConstruct]bool{}}
	cdkconstructs.NewConstruct_Override(s, stage, new(surveyID))
	atSynth(s, s.run)
	return s
})

// add has check run at synth. What it returns fails the synth.
func (s *survey) add(check func(*survey) []string) { s.checks = append(s.checks, check) }

// addWarnings has look run at synth. It may annotate constructs, and never stops the synth.
func (s *survey) addWarnings(look func(*survey)) {
	s.add(func(s *survey) []string {
		look(s)
		return nil
	})
}

func (s *survey) ignore(ours cdkconstructs.IConstruct) { s.ours[ours] = true }

func (s *survey) run() []string {
	s.byType, s.read, s.spellings = s.usersResources(), map[string][]resource{}, map[spellingKey]value{}
	var problems []string
	for _, check := range s.checks {
		problems = append(problems, check(s)...)
	}
	return problems
}

// usersResources returns them by CloudFormation type. Generated classes such as CfnQueue have one type each,
// so each is asked once. Only they implement IInspectable.
func (s *survey) usersResources() map[string][]cfnResource {
	byType, ofClass := map[string][]cfnResource{}, map[reflect.Type]string{}
	for _, construct := range *s.Node().Scope().Node().FindAll(cdkconstructs.ConstructOrder_PREORDER) {
		found, isResource := construct.(cfnResource)
		if !isResource || s.ours[construct] {
			continue
		}
		kind, known := ofClass[reflect.TypeOf(found)]
		if !known {
			kind = *found.CfnResourceType()
		}
		if _, isGenerated := found.(awscdk.IInspectable); isGenerated {
			ofClass[reflect.TypeOf(found)] = kind
		}
		byType[kind] = append(byType[kind], found)
	}
	return byType
}

type cfnResource interface {
	cdkconstructs.IConstruct
	CfnResourceType() *string
	CfnProperties() *map[string]any
	Ref() *string
	Stack() awscdk.Stack
}

// value is the JSON of a property in a template: a literal, or a function such as Ref.
type value string

func (v *value) UnmarshalJSON(text []byte) error {
	*v = value(text)
	return nil
}

// resource is one of the user's resources, with the properties that some check reads.
type resource struct {
	stack awscdk.Stack

	Targets                   []target // of an EventBridge rule
	EventPattern              pattern
	EventBusName              value
	Target                    target // of a schedule
	NotificationConfiguration struct {
		QueueConfigurations []struct{ Queue, QueueArn value }
	}
	DeadLetterConfig   struct{ TargetArn value }
	DestinationConfig  struct{ OnFailure, OnSuccess struct{ Destination value } }
	QueueName          string
	FunctionName       value
	TopicArn, Endpoint value
	FifoTopic          bool
	SnsTopicArns       []value
	VpcID, ServiceName value
	PolicyDocument     struct{ Statement []policyStatement }

	construct cfnResource
}

func (r resource) path() string { return pathOf(r.construct) }

type target struct {
	Arn              value
	SqsParameters    struct{ MessageGroupID value }
	DeadLetterConfig struct{ Arn value }
}

// all returns the user's resources of these CloudFormation types.
func (s *survey) all(kinds ...string) []resource {
	var all []resource
	for _, kind := range kinds {
		for _, found := range s.byType[kind] {
			r := resource{stack: found.Stack(), construct: found}
			resolveInto(r.stack, found.CfnProperties(), &r)
			s.read[kind] = append(s.read[kind], r)
		}
		delete(s.byType, kind)
		all = append(all, s.read[kind]...)
	}
	return all
}

// attribute is a resource's ARN, name or id, as CDK hands it out.
type attribute struct {
	of   cdkconstructs.IConstruct
	text string
}

type spellingKey struct{ stackPath, text string }

// is reports whether a property of r holds the attribute.
func (s *survey) is(r resource, property value, a attribute) bool {
	if property == "" {
		return false
	}
	key := spellingKey{pathOf(r.stack), a.text}
	spelling, known := s.spellings[key]
	if !known {
		spelling = spell(r.stack, a)
		s.spellings[key] = spelling
	}
	return property == spelling
}

// spell returns the attribute as the stack's template has it, or "" if it cannot have it.
func spell(stack awscdk.Stack, a attribute) value {
	var there, atHome value
	resolveInto(stack, a.text, &there)
	if home := awscdk.Stack_Of(a.of); envvar.HasToken(a.text) && pathOf(home) != pathOf(stack) {
		// A stack that does not use the attribute gets the bare logical id, which may be one of its own.
		resolveInto(home, a.text, &atHome)
		if there == atHome {
			return ""
		}
	}
	return there
}

// resolveInto decodes what a template will hold in place of tokens. What CDK cannot resolve
// or has another shape, such as an Fn::If, is left zero: CDK or CloudFormation will judge it.
func resolveInto(stack awscdk.Stack, tokens, into any) {
	_ = attempt(func() {
		text, _ := json.Marshal(stack.Resolve(tokens))
		_ = json.Unmarshal(text, into)
	})
}
