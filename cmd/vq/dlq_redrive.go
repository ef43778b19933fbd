package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/operate/dlq"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

// slowestRate is one message in about 17 minutes.
const slowestRate = 0.001

func newDLQRedriveCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "redrive ID",
		Short: "Move dead letters back to their queue",
		Long: `Move dead letters back to their queue with their body, attributes, trace and group, each
FIFO group in order. A dead letter is deleted only after its send is confirmed, so it is
safe to stop this and run it again.`,
		Example: `  vq dlq redrive notifications --env prod --limit 5
  vq dlq redrive notifications --env prod --reason timeout --rate 50`,
		Args: cobra.MaximumNArgs(1),
	}
	reader, selectors := newReasonReader(c, command), newSelectors(command)
	var options dlq.Redrive
	flags := command.Flags()
	flags.IntVar(&options.Limit, "limit", 0, "move at most this `many`")
	flags.Float64Var(&options.Rate, "rate", 0, "move at most this `many` a second")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would move, and move nothing")

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if options.Select, err = selectors.parse(command.Context()); err != nil {
			return err
		}
		if err := checkRedrive(options, flags); err != nil {
			return err
		}
		return reader.withDeadLetters(command, args, func(ctx context.Context, _ *ops.Session, queue dlq.Queue) error {
			return c.redrive(ctx, queue, options)
		})
	}
	return command
}

// checkRedrive keeps an empty variable in a script from meaning "all of them".
func checkRedrive(options dlq.Redrive, flags *pflag.FlagSet) error {
	switch {
	case flags.Changed("limit") && options.Limit < 1:
		return usageErrorf("--limit is %d, allowed 1 or more; leave it out to move all", options.Limit)
	case flags.Changed("rate") && (options.Rate < slowestRate || math.IsNaN(options.Rate)):
		return usageErrorf("--rate is %v, allowed %v or more messages a second; leave it out for full speed", options.Rate, slowestRate)
	}
	return nil
}

// redriveReport is what vq dlq redrive --json prints.
type redriveReport struct {
	DryRun bool `json:"dryRun"`
	dlq.Result
}

func (c *cli) redrive(ctx context.Context, queue dlq.Queue, options dlq.Redrive) error {
	meter := c.showProgress(&queue, "moved")
	result, err := queue.Redrive(ctx, options)
	meter.Stop()

	if err == nil && !result.Complete() {
		err = errors.New("the redrive is incomplete; what was not moved is still in the dead-letter queue")
	}
	reachedLimit := options.Limit > 0 && result.Moved == options.Limit
	if err == nil && !reachedLimit {
		err = queue.CheckArchive(ctx, options.Select)
	}
	switch {
	case c.json:
		return cmp.Or(printJSON(c.stdout, redriveReport{options.DryRun, result}), err)
	case err != nil && result.Moved == 0 && result.Complete():
		return err // it failed before it did anything
	}
	return cmp.Or(printRedrive(c.stdout, queue, options, result), err)
}

func printRedrive(to io.Writer, queue dlq.Queue, options dlq.Redrive, result dlq.Result) error {
	var s summary
	for _, choice := range result.Chosen {
		s.line(true, "%s", strings.TrimSpace(choice.MessageID+"  "+choice.Reason))
	}
	verb := "Moved"
	if options.DryRun {
		verb = "Would move"
	}
	s.line(true, "%s %s to %s.", verb, units.Count(result.Moved, "dead letter"), queue.Source.Label())
	s.line(result.Later > 0, "Left %d that arrived after the redrive began; redriven messages may be failing again.", result.Later)
	s.unmoved(queue, result)
	return s.print(to)
}

// unmoved says what a redrive or a drain left, other than late arrivals.
func (s *summary) unmoved(queue dlq.Queue, result dlq.Result) {
	s.line(result.NotChosen > 0, "Left %d that the flags do not choose.", result.NotChosen)
	s.line(result.Foreign > 0, leftForeign, result.Foreign)
	s.line(result.Hidden > 0, "Left %d that another reader has hidden; run this again when it has finished.", result.Hidden)
	s.line(result.NotSeen > result.Hidden, "Did not see about %d more: %s.", result.NotSeen-result.Hidden, queue.WhyHidden())

	var blocked, behindArchive []string
	for _, b := range result.Blocked {
		if b.Behind == dlq.TheArchive {
			behindArchive = append(behindArchive, fmt.Sprintf("%s (group %s)", b.MessageID, b.Group))
			continue
		}
		blocked = append(blocked, fmt.Sprintf("%s (group %s, behind %s)", b.MessageID, b.Group, b.Behind))
	}
	s.line(len(blocked) > 0, "Left %d that would overtake an earlier message of their group; choose that one too, or delete it: %s.", len(blocked), firstFew(blocked))
	s.line(len(behindArchive) > 0, "Left %d that would overtake archived letters of their group; restore those first: %s.", len(behindArchive), firstFew(behindArchive))
	s.line(len(result.OutOfOrder) > 0, "Could not put group %s in order; run this again, after vq pause if its messages keep dying.", firstFew(result.OutOfOrder))
	s.failed("move", result.Failed)
	s.line(len(result.NotFound) > 0, "Did not find %s.", firstFew(result.NotFound))
}

func (s *summary) failed(verb string, failures []dlq.Failure) {
	var failed []string
	for _, f := range failures {
		failed = append(failed, fmt.Sprintf("%s (%s)", f.MessageID, f.Error))
	}
	s.line(len(failed) > 0, "Failed to %s %d: %s.", verb, len(failed), firstFew(failed))
}

const leftForeign = "Left %d from other queues that share the dead-letter queue."
