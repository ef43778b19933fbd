package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/archiver"
	"github.com/venturequeue/venturequeue/internal/operate/dlq"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

func newPauseCommand(c *cli) *cobra.Command {
	return switchesPause(c, true, &cobra.Command{
		Use:   "pause ID",
		Short: "Stop a queue's consumer from receiving, with no deploy",
		Long: `Stop a queue's consumer from receiving until vq resume. It finishes what it holds. Senders go on,
and waiting messages spend no receives, but SQS still deletes each when its retention ends.`,
		Example: "  vq pause notifications --env prod",
	})
}

func newResumeCommand(c *cli) *cobra.Command {
	return switchesPause(c, false, &cobra.Command{
		Use:     "resume ID",
		Short:   "Let a paused queue's consumer receive again",
		Example: "  vq resume notifications --env prod",
	})
}

func switchesPause(c *cli, paused bool, command *cobra.Command) *cobra.Command {
	t := newTarget(c, command)
	command.Args = cobra.MaximumNArgs(1)
	var outOfOrder bool
	if !paused {
		command.Flags().BoolVar(&outOfOrder, "out-of-order", false, "resume although a FIFO group's oldest messages were dead-lettered before they could expire")
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		id, _, err := t.cutID(args, 0)
		if err != nil {
			return err
		}
		return t.withQueue(command, id, func(ctx context.Context, session *ops.Session, queue ops.Queue) error {
			if !paused && !outOfOrder {
				if err := dlq.CheckRescued(ctx, session, queue); err != nil {
					return fmt.Errorf("%s was not resumed: %w; --out-of-order resumes it all the same", queue.Label(), session.Explain(err))
				}
			}
			return c.setPaused(ctx, session, queue, paused)
		})
	}
	return command
}

// nameOfFunction keeps the alias, if the ARN has one.
func nameOfFunction(arn string) string {
	_, name, _ := strings.Cut(arn, ":function:")
	return name
}

// pauseReport is what vq pause --json and vq resume --json print.
type pauseReport struct {
	Paused      bool      `json:"paused"`
	Functions   []string  `json:"functions"`
	FirstExpiry time.Time `json:"firstExpiry,omitzero"`
	// Unlatched says for how long, and why, a deploy could end the pause.
	Unlatched string `json:"unlatched,omitempty"`
}

func (c *cli) setPaused(ctx context.Context, session *ops.Session, queue ops.Queue, paused bool) error {
	meter := c.startMeter("Waiting for Lambda")
	switched, err := session.SetPaused(ctx, queue, paused)
	meter.Stop()
	if err != nil {
		return err
	}
	functions := switched.Functions
	report := pauseReport{Paused: paused, Functions: append([]string{}, functions...), Unlatched: switched.Unlatched}
	done, will := "Resumed", "start"
	if paused {
		done, will = "Paused", "stop"
	}
	rescued := paused && session.IsRescued(ctx, queue)
	if paused && !rescued {
		oldest, _ := session.OldestAge(ctx, queue) // without it the summary gives only the retention
		report.FirstExpiry = queue.FirstExpiry(oldest)
	}
	if c.json {
		return printJSON(c.stdout, report)
	}
	var s summary
	s.line(true, "%s %s.", done, queue.Label())
	for _, function := range functions {
		s.line(true, "Lambda has switched the mapping of %s.", nameOfFunction(function))
	}
	s.line(paused && len(functions) > 0 && report.Unlatched == "", "The consumer's reserved concurrency is 0 until vq resume, so that no deploy can start it.")
	s.line(report.Unlatched != "", "A deploy that changes the mapping would start the consumer %s. Write Paused: new(true) in the config before you deploy.", report.Unlatched)
	s.line(len(functions) == 0 && c.onAWS(), "No Lambda function in this account consumes it. VentureQueue workers %s within a minute; other consumers take no notice.", will)
	s.line(rescued, "A message that has waited for %s goes to the dead-letter queue, so that SQS does not delete it.",
		units.Seconds(archiver.DueAge(naming.RoleQueue, queue.Retention).Seconds()))
	s.line(paused && !rescued, "SQS still deletes a message %s after it was sent.", units.Seconds(queue.Retention.Seconds()))
	s.line(!report.FirstExpiry.IsZero(), "The first could expire at about %s; run vq resume well before then.", report.FirstExpiry.Format(time.RFC3339))
	return s.print(c.stdout)
}
