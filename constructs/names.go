package constructs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

const nameRegisterID = "VentureQueueNames"

// nameRegister is the app's child that remembers its queue names. Resolve sees only one
// Venture, and CDK lets a name through twice.
type nameRegister struct {
	cdkconstructs.Construct

	holders map[string][]nameHolder // by physical name
}

// ToString is here because jsii refuses a subclass with no exported method.
func (r *nameRegister) ToString() *string { return r.Node().Path() }

// nameHolder is a VentureQueue, and the outermost stack that it is deployed with.
type nameHolder struct {
	path, queueName                       string
	stackPath, stackName, account, region string
}

var holderIn = remembered(func(stack awscdk.Stack) nameHolder {
	stack = outermost(stack)
	return nameHolder{stackPath: pathOf(stack), stackName: *stack.StackName(), account: *stack.Account(), region: *stack.Region()}
})

// mayMeet reports whether the two stacks could be deployed side by side. Two of one name
// never are: each is an update of the other.
func (h nameHolder) mayMeet(other nameHolder) bool {
	return h.stackPath == other.stackPath ||
		h.stackName != other.stackName && !differ(h.account, other.account) && !differ(h.region, other.region)
}

func (h nameHolder) mustMeet(other nameHolder) bool {
	return h.stackPath == other.stackPath ||
		h.mayMeet(other) && !envvar.HasToken(h.account+h.region+other.account+other.region)
}

func findNameRegister(stack awscdk.Stack) *nameRegister {
	register, _ := nodeOf(appOf(stack)).TryFindChild(new(nameRegisterID)).(*nameRegister)
	return register
}

// physicalNames are those of the queues that the stack creates, unless CloudFormation chooses them.
func (s *queueSpec) physicalNames() []string {
	names := []string{s.QueueName}
	if s.Existing != nil {
		names[0] = naming.TagHolder(s.Existing.ARN)
	}
	if wiring.OwnsDeadLetterQueue(s.Queue) {
		names = append(names, s.DeadLetterQueueName)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// clash returns one of the queue's names that another queue holds, and that queue.
func (r *nameRegister) clash(spec *queueSpec, meets func(nameHolder) bool) (string, nameHolder) {
	for _, name := range spec.physicalNames() {
		if i := slices.IndexFunc(r.holders[name], meets); i >= 0 {
			return name, r.holders[name][i]
		}
	}
	return "", nameHolder{}
}

// howToFree never advises a new name where a dead-letter queue causes the clash: both queues
// may be deployed already, and a new name would replace one.
func howToFree(name string, byDeadLetterQueue bool) string {
	if naming.IsTagHolder(name) {
		return "both attach to one Existing queue, so remove one of them"
	}
	if byDeadLetterQueue {
		return "a dead-letter queue is named after its queue, so set another DeadLetterQueueName there"
	}
	return "create each env of a Venture once in an account and Region, or choose another QueueName"
}

func nameTaken(name, by string, byDeadLetterQueue bool) string {
	return fmt.Sprintf("the name %q is taken by %s, so the deploy would fail; %s", name, by, howToFree(name, byDeadLetterQueue))
}

func checkNamesAreFree(specs ...*queueSpec) error {
	var problems []error
	for _, spec := range specs {
		register := findNameRegister(spec.stack)
		if register == nil {
			break
		}
		if name, other := register.clash(spec, holderIn(spec.stack).mustMeet); name != "" {
			problems = append(problems, fmt.Errorf("queue %q: %s", spec.ID, nameTaken(name, other.path, other.queueName != spec.QueueName)))
		}
	}
	return errors.Join(problems...)
}

// checkOtherQueues finds a queue of the user's own, such as a hand-made dead-letter queue, with one of our names.
func (q *VentureQueue) checkOtherQueues(s *survey) (problems []string) {
	for _, other := range s.all("AWS::SQS::Queue") {
		if slices.Contains(q.spec.physicalNames(), other.QueueName) && holderIn(q.spec.stack).mustMeet(holderIn(other.stack)) {
			problems = append(problems, nameTaken(other.QueueName, other.path(), other.QueueName != q.spec.QueueName))
		}
	}
	return problems
}

func (q *VentureQueue) registerNames() {
	register := findNameRegister(q.spec.stack)
	if register == nil {
		register = &nameRegister{holders: map[string][]nameHolder{}}
		cdkconstructs.NewConstruct_Override(register, asScope(appOf(q.spec.stack)), new(nameRegisterID))
	}
	holder := holderIn(q.spec.stack)
	holder.path, holder.queueName = pathOf(q), q.spec.QueueName
	if name, other := register.clash(q.spec, holder.mayMeet); name != "" {
		warn(q, "shared-name", fmt.Sprintf("queue %q: %s has the name %q too, so the two stacks cannot be deployed to one account and Region; "+
			"give each stack its Env, %s", q.spec.ID, other.path, name, howToFree(name, other.queueName != q.spec.QueueName)))
	}
	for _, name := range q.spec.physicalNames() {
		register.holders[name] = append(register.holders[name], holder)
	}
}
