package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/base/suggest"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

// target is the flags by which a command finds deployed queues.
type target struct {
	*cli
	queueURL, profile, region string
}

func newTarget(c *cli, command *cobra.Command) *target {
	t := newAccountTarget(c, command)
	command.Flags().StringVar(&t.queueURL, "queue-url", "", "the `URL` of any SQS queue, in place of an id")
	command.ValidArgsFunction = c.completeQueue
	return t
}

// newAccountTarget has no --queue-url.
func newAccountTarget(c *cli, command *cobra.Command) *target {
	t := &target{cli: c}
	flags := command.Flags()
	flags.StringVar(&t.profile, "profile", "", "the `name` of an AWS profile")
	flags.StringVar(&t.region, "region", "", "the `name` of an AWS Region (default: the URL's or the env's, else your AWS configuration's)")
	return t
}

func (t *target) completeQueueThenFile(command *cobra.Command) {
	command.ValidArgsFunction = func(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 || t.queueURL != "" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return t.completeQueue(command, args, begun)
	}
}

// cutID takes the queue's id off the front of args, unless --queue-url stands in for it.
// Up to extra more arguments may follow.
func (t *target) cutID(args []string, extra int) (id string, rest []string, err error) {
	switch {
	case t.queueURL != "" && len(args) > extra:
		return "", nil, usageErrorf("pass a queue's id or --queue-url, not both")
	case t.queueURL != "":
		return "", args, nil
	case len(args) == 0 || args[0] == "":
		return "", nil, usageErrorf("name a queue by its id, or pass --queue-url")
	}
	return args[0], args[1:], nil
}

// connectToOneOrAll is for a command whose only argument, a queue's id, may be left out.
func (t *target) connectToOneOrAll(command *cobra.Command, args []string) (*ops.Session, []ops.Ref, error) {
	if len(args) == 0 {
		return t.connect(command, "")
	}
	id, _, err := t.cutID(args, 0)
	if err != nil {
		return nil, nil, err
	}
	return t.connect(command, id)
}

// connect resolves --queue-url, or else id, or else every queue of the env.
func (t *target) connect(command *cobra.Command, id string) (*ops.Session, []ops.Ref, error) {
	if t.queueURL == "" {
		session, refs, _, err := t.connectToPlan(command, id)
		return session, refs, err
	}
	address, err := ops.ParseURL(t.queueURL)
	if err != nil {
		return nil, nil, usageErrorf("--queue-url: %w", err)
	}
	var plan intents.Plan
	if command.Flags().Changed("env") {
		if plan, err = t.plan(command.Context()); err != nil {
			return nil, nil, err
		}
	}
	owns := func(queue intents.Queue) bool { return ownerOf(queue).Account == address.Account }
	if t.onAWS() && plan.Account != "" && address.Account != plan.Account && !slices.ContainsFunc(plan.Queues, owns) {
		return nil, nil, fmt.Errorf("the queue is in account %s, but env %q is in account %s; check --queue-url and --env", address.Account, plan.Env, plan.Account)
	}
	session, err := t.open(command.Context(), cmp.Or(address.Region, regionOf(plan)), plan.Account)
	return session, []ops.Ref{address.Ref}, err
}

func (t *target) connectToPlan(command *cobra.Command, id string) (*ops.Session, []ops.Ref, intents.Plan, error) {
	plan, err := t.plan(command.Context())
	if err != nil {
		return nil, nil, plan, err
	}
	refs, err := refsOf(plan, id)
	if err != nil {
		return nil, nil, plan, err
	}
	session, err := t.open(command.Context(), regionOf(plan), plan.Account)
	return session, refs, plan, err
}

// open connects to region unless --region names another, and only to account if that is given.
func (t *target) open(ctx context.Context, region, account string) (*ops.Session, error) {
	return ops.Open(ctx, ops.Options{LocalEndpoint: t.backend().Endpoint, Profile: t.profile, Region: cmp.Or(t.region, region), Env: t.env, Account: account})
}

// regionOf also goes by an existing queue, which is in the Region of its env.
func regionOf(plan intents.Plan) string {
	region := plan.Region
	for _, queue := range plan.Queues {
		region = cmp.Or(region, ownerOf(queue).Region)
	}
	return region
}

// ownerOf is zero for a queue that the app creates.
func ownerOf(queue intents.Queue) naming.ARN {
	if queue.Existing == nil {
		return naming.ARN{}
	}
	return naming.SplitARN(queue.Existing.ARN)
}

func refsOf(plan intents.Plan, id string) ([]ops.Ref, error) {
	var (
		refs []ops.Ref
		ids  []string
	)
	for _, queue := range plan.Queues {
		ids = append(ids, queue.ID)
		if id == "" || id == queue.ID || id == queue.QueueName {
			refs = append(refs, ops.Ref{ID: queue.ID, Name: queue.QueueName, Owner: ownerOf(queue).Account, OnLambda: !queue.ExternalConsumer, RenamedFrom: queue.RenamedFrom})
		}
	}
	if len(refs) > 0 || id == "" {
		return refs, nil
	}
	for _, queue := range plan.Queues {
		if slices.Contains(queue.RenamedFrom, id) {
			return nil, usageErrorf("queue %q was renamed; call it %q", id, queue.ID)
		}
	}
	if strings.Contains(id, "://") {
		return nil, usageErrorf("%q is a URL, not a queue's id; pass it as --queue-url", id)
	}
	return nil, unknownQueue(id, ids)
}

func unknownQueue(id string, ids []string) error {
	if near, found := suggest.Nearest(id, ids); found {
		return usageErrorf("the config has no queue %q; did you mean %q?", id, near)
	}
	return usageErrorf("the config has no queue %q; its queues are %s", id, strings.Join(ids, ", "))
}

// withQueue does work on one queue, and explains what AWS refuses.
func (t *target) withQueue(command *cobra.Command, id string, work func(context.Context, *ops.Session, ops.Queue) error) error {
	session, refs, err := t.connect(command, id)
	if err != nil {
		return err
	}
	queue, err := session.Find(command.Context(), refs[0])
	if err == nil {
		err = work(command.Context(), session, queue)
	}
	return session.Explain(err)
}
