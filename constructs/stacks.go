package constructs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// stackOf returns scope's stack, and an error wherever CDK would panic on a new child.
func stackOf(scope cdkconstructs.Construct, id string) (awscdk.Stack, error) {
	isStack := func(c cdkconstructs.IConstruct) bool { return *awscdk.Stack_IsStack(c) }
	switch {
	case scope == nil || !slices.ContainsFunc(*scope.Node().Scopes(), isStack):
		return nil, fmt.Errorf("construct %q: its scope is in no stack; pass an awscdk.Stack, or a construct in one", id)
	case id == "":
		return nil, fmt.Errorf(`a construct in %s has an empty id; give it one, such as "Queues"`, pathOf(scope))
	case scope.Node().TryFindChild(&id) != nil:
		return nil, fmt.Errorf("construct %q: %s already has a child with that id; choose another", id, pathOf(scope))
	}
	return awscdk.Stack_Of(scope), nil
}

// pin is an account or a Region: what an Env demands, and what the stack has.
type pin struct{ field, want, have string }

func pinsOf(plan intents.Plan, stack awscdk.Stack) []pin {
	pins := []pin{{"Account", plan.Account, *stack.Account()}, {"Region", plan.Region, *stack.Region()}}
	return slices.DeleteFunc(pins, func(p pin) bool { return p.want == "" || p.want == p.have })
}

func checkPinned(plan intents.Plan, stack awscdk.Stack) error {
	var problems []error
	for _, p := range pinsOf(plan, stack) {
		if differ(p.have, p.want) {
			problems = append(problems, fmt.Errorf("env %q: %s is %q, but stack %s is in %q; give the stack's Env the same %[2]s",
				plan.Env, p.field, p.want, pathOf(stack), p.have))
		}
	}
	return errors.Join(problems...)
}

func warnOfUnpinnedStack(v *Venture, plan intents.Plan, stack awscdk.Stack) {
	for _, p := range pinsOf(plan, stack) {
		warn(v, "unpinned-stack", fmt.Sprintf("env %q: %s is %q, but stack %s deploys wherever the credentials lead; give the stack's Env the same %[2]s",
			plan.Env, p.field, p.want, pathOf(stack)))
	}
}

// checkRegion refuses a resource that AWS can use only in its own Region.
func checkRegion(what, region string, stack awscdk.Stack) error {
	if !differ(region, *stack.Region()) {
		return nil
	}
	return fmt.Errorf("props: %s is in %s, but stack %s is in %s; use one in the stack's Region", what, region, pathOf(stack), *stack.Region())
}

// chooseStack asks StackFor. A renamed queue must stay where its first ID put it.
func (s *queueSpec) chooseStack(stackFor func(queueID string) awscdk.Stack) error {
	stack := cmp.Or(stackFor(s.ID), s.stack)
	if firstID := naming.FirstID(s.ID, s.RenamedFrom); firstID != s.ID {
		first := cmp.Or(stackFor(firstID), s.stack)
		if pathOf(first) != pathOf(stack) {
			return fmt.Errorf("queue %q: StackFor gave %s, but %s for its first ID %q, and a queue that changes its stack is replaced; "+
				"return the same stack for both", s.ID, pathOf(stack), pathOf(first), firstID)
		}
	}
	if pathOf(stack) == pathOf(s.stack) {
		return nil
	}
	if *stack.Environment() != *s.stack.Environment() {
		return fmt.Errorf("queue %q: StackFor gave %s, in %s, but the Venture is in %s; give both stacks the same Env",
			s.ID, pathOf(stack), *stack.Environment(), *s.stack.Environment())
	}
	s.stack, s.apart = stack, true
	return nil
}

// place creates a queue in its stack. Its bucket, its jobs and what its schedules name stay with the Venture,
// for senders in any stack need their generated names. So stacks depend on the Venture's and on no other.
func (v *Venture) place(ventureID string, spec *queueSpec) *VentureQueue {
	id := naming.FirstID(spec.ID, spec.RenamedFrom)
	if !spec.apart {
		return newQueue(v, id, spec, nil)
	}
	var part, sharedScope cdkconstructs.Construct
	if found := spec.stack.Node().TryFindChild(&ventureID); found != nil {
		part = asScope(found)
	} else {
		part = cdkconstructs.NewConstruct(spec.stack, &ventureID)
	}
	if spec.LargePayloads || spec.UsesScheduler() || spec.Tracked {
		sharedScope = cdkconstructs.NewConstruct(v, &id)
	}
	checkLimitsOf(spec.stack)
	return newQueue(part, id, spec, sharedScope)
}

// None of these moves or replaces anything that holds data.
const (
	dropAlarms = "\n- set Alarms: new(false) on some queues, which deletes their alarms and nothing else;"
	makeRoom   = "\n- set DeadLetterQueue: new(false) on queues whose dead-letter queue is not deployed yet, which saves two resources and an output each;" +
		"\n- set StackFor in VentureProps to put queues that are not deployed yet in another stack." +
		"\nNever move a deployed queue to another stack: CloudFormation sees that as a deletion."
)

// checkLimitsOf makes a stack that CloudFormation would refuse fail at synth, with the way out.
func checkLimitsOf(stack awscdk.Stack) {
	if !firstTime(stack, "VentureQueueLimits") {
		return
	}
	atSynth(stack, func() []string {
		allowed := resourceLimit(stack)
		if allowed == 0 {
			return nil
		}
		resources, outputs := countElements(stack)
		switch {
		case resources > allowed:
			return []string{fmt.Sprintf("the stack has %d resources, allowed at most %d. To make room safely:%s", resources, allowed, dropAlarms+makeRoom)}
		case outputs > quota.StackOutputs:
			return []string{fmt.Sprintf("the stack has %d outputs, allowed at most %d. To make room safely:%s", outputs, quota.StackOutputs, makeRoom)}
		default:
			return nil
		}
	})
}

// resourceLimit follows CDK's own setting, in which zero turns the check off.
func resourceLimit(stack awscdk.Stack) int {
	if limit, err := strconv.Atoi(fmt.Sprint(stack.Node().TryGetContext(new("@aws-cdk/core:stackResourceLimit")))); err == nil {
		return limit
	}
	return quota.StackResources
}

// countElements counts what is in the stack's own template. It tells kinds apart by their
// Go methods, since asking CDK about each construct would cost a round trip to Node.
func countElements(stack awscdk.Stack) (resources, outputs int) {
	inner := 0 // how many of the coming constructs belong to a stack within this one
	for _, construct := range (*stack.Node().FindAll(cdkconstructs.ConstructOrder_PREORDER))[1:] {
		if inner > 0 {
			inner--
			continue
		}
		switch construct.(type) {
		case interface{ CfnResourceType() *string }:
			resources++
		case awscdk.CfnOutput:
			outputs++
		case awscdk.Stack:
			inner = len(*construct.Node().FindAll(cdkconstructs.ConstructOrder_PREORDER)) - 1
		}
	}
	return resources, outputs
}
