package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/body"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/dlq"
	"github.com/venturequeue/venturequeue/internal/operate/feed"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

func newMoveCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "move FROM TO",
		Short: "Move a paused queue's waiting messages to another queue",
		Long: `Move a paused queue's waiting messages to another queue, with their attributes, trace and
large payloads, each FIFO group in order. A message is deleted only after its send is
confirmed, so it is safe to stop this and run it again.

FROM and TO are ids. FROM may also be the URL of a queue that the config no longer has.`,
		Example: `  vq move emails notifications --env prod
  vq move orders orders-v2 --env prod --group-field customerId`,
		Args: cobra.ExactArgs(2),
	}
	t := newAccountTarget(c, command)
	command.ValidArgsFunction = func(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 1 {
			args = nil // TO is completed as FROM is
		}
		return c.completeQueue(command, args, begun)
	}
	var (
		options    dlq.Transfer
		groupField string
	)
	flags := command.Flags()
	flags.StringVar(&groupField, "group-field", "", "from standard to FIFO, take each message's group from its field at this dotted `path`")
	flags.StringVar(&options.Group, "group", "", "from standard to FIFO, put every message in the group with this `name`")
	flags.Float64Var(&options.Rate, "rate", 0, "move at most this `many` a second")
	flags.DurationVar(&options.Visibility, "visibility-timeout", dlq.DefaultVisibility, "how long messages stay hidden if vq is killed")
	command.MarkFlagsMutuallyExclusive("group", "group-field")

	command.RunE = func(command *cobra.Command, args []string) error {
		if err := cmp.Or(checkRedrive(dlq.Redrive{Rate: options.Rate}, flags), checkVisibility(options.Visibility)); err != nil {
			return err
		}
		if flags.Changed("group-field") {
			if err := body.CheckPath(groupField); err != nil {
				return usageErrorf("--group-field: %w", err)
			}
			options.GroupIn = func(message string) (string, error) { return feed.GroupIn(message, groupField) }
		}
		session, _, plan, err := t.connectToPlan(command, "")
		if err != nil {
			return err
		}
		from, to, err := endsOfMove(plan, args[0], args[1])
		if err != nil {
			return err
		}
		if err := checkGroups(from, to, options); err != nil {
			return err
		}
		return session.Explain(c.move(command.Context(), session, from, to, options))
	}
	return command
}

func endsOfMove(plan intents.Plan, fromName, toID string) (from, to ops.Ref, err error) {
	if fromName == "" || toID == "" {
		return from, to, usageErrorf("name both queues by their ids")
	}
	if strings.Contains(toID, "://") {
		return from, to, usageErrorf("%q is a URL, allowed only as FROM; name TO by its id", toID)
	}
	targets, err := refsOf(plan, toID)
	if err != nil {
		return from, to, err
	}
	if strings.Contains(fromName, "://") {
		address, err := ops.ParseURL(fromName)
		if err != nil {
			return from, to, usageErrorf("%w", err)
		}
		return address.Ref, targets[0], nil
	}
	sources, err := refsOf(plan, fromName)
	if err != nil {
		return from, to, err
	}
	return sources[0], targets[0], nil
}

func checkGroups(from, to ops.Ref, options dlq.Transfer) error {
	needed := naming.IsFIFO(to.Name) && !naming.IsFIFO(from.Name)
	given := options.Group != "" || options.GroupIn != nil
	switch {
	case needed && !given:
		return usageErrorf("%s is FIFO and %s is not, so each message needs a group; pass --group-field PATH or --group NAME", to.Label(), from.Label())
	case given && !needed:
		return usageErrorf("--group and --group-field are only for a move from a standard queue to a FIFO one; leave it out, and each message keeps its group")
	}
	return nil
}

func (c *cli) move(ctx context.Context, session *ops.Session, fromRef, toRef ops.Ref, options dlq.Transfer) error {
	from, err := session.Find(ctx, fromRef)
	if err != nil {
		return err
	}
	to, err := session.Find(ctx, toRef)
	if err != nil {
		return err
	}
	if from.ARN == to.ARN {
		return usageErrorf("FROM and TO are both %s; name two queues", to.Label())
	}
	if from.HasFewReceives() {
		return fmt.Errorf("SQS dead-letters a message of %s after %d receives, and a move spends some; remove its MaxReceiveCount and deploy, "+
			"or, if the config does not deploy it, set maxReceiveCount in its redrive policy to %d", from.Label(), from.MaxReceiveCount, from.Backstop())
	}
	if err := c.awaitPause(ctx, session, from); err != nil {
		return err
	}
	if err := dlq.CheckRescued(ctx, session, from); err != nil {
		return err
	}

	waiting, meter := dlq.Waiting(session, from, to), c.startMeter("Reading messages")
	waiting.Progress = func(p dlq.Progress) { meter.Set("Moved %d of about %d messages", p.Moved, max(p.Total, p.Seen)) }
	result, err := waiting.Transfer(ctx, options)
	meter.Stop()

	switch {
	case send.IsDenial(err):
		err = fmt.Errorf("%w; vq move also needs GrantMove on %s", err, from.Label())
	case err == nil && (!result.Complete() || result.NotSeen > 0):
		err = errors.New("the move is incomplete; what was not moved is still in " + from.Label())
	}
	if c.json {
		return cmp.Or(printJSON(c.stdout, result), err)
	}
	return cmp.Or(printMove(c.stdout, to.Label(), result), err)
}

// pauseTakes is how long a deployed consumer may go on receiving after vq pause.
const pauseTakes = time.Minute

// awaitPause keeps a consumer from handling a message of a FIFO group beside, or ahead of, one that has moved.
func (c *cli) awaitPause(ctx context.Context, session *ops.Session, queue ops.Queue) error {
	statuses, err := session.Statuses(ctx, []ops.Ref{queue.Ref})
	if err != nil {
		return err
	}
	status := statuses[0]
	switch {
	case status.Paused == nil:
		return fmt.Errorf("cannot tell whether %s is paused: %s", queue.Label(), strings.Join(status.Warnings, "; "))
	case !*status.Paused, status.MappingOn:
		return fmt.Errorf("%s is not paused, so its consumer would compete for the messages; run vq pause on it first", queue.Label())
	}
	left := min(status.PausedSince.Add(pauseTakes).Sub(queue.At), pauseTakes)
	if left > 0 && c.onAWS() && naming.IsFIFO(queue.Name) {
		c.note("Waiting %s, until every consumer has seen the pause.", left.Round(time.Second))
		sleep.For(ctx, left)
	}
	return ctx.Err()
}

func printMove(out io.Writer, to string, result dlq.Result) error {
	var s summary
	s.line(true, "Moved %s to %s.", units.Count(result.Moved, "message"), to)
	s.failed("move", result.Failed)
	s.line(len(result.Blocked) > 0, "Left %d that would overtake one of those in their group.", len(result.Blocked))
	s.line(result.NotSeen > 0, "Did not see about %d more, which are delayed, in flight, waiting for a retry, or behind one that stays; run this again later.", result.NotSeen)
	return s.print(out)
}
