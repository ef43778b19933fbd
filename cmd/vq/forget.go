package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/internal/base/termtext"
	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/operate/forget"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

type forgetFlags struct {
	keys                []string
	since, until, table string
	yes                 bool
}

func newForgetCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "forget ID",
		Short: "Clear idempotency records, after asking, so that messages can be sent again",
		Long: `Clear the idempotency records of messages that have completed, by key or by time of completion.
Such a message runs again when it is next sent or delivered. This sends nothing itself.`,
		Example: "  vq forget payments --env prod --key order-123\n  vq forget payments --env prod --since 3h --until 1h",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newTarget(c, command)
	var f forgetFlags
	flags := command.Flags()
	flags.StringArrayVar(&f.keys, "key", nil, "only the records of this idempotency `key`; may be repeated")
	flags.StringVar(&f.since, "since", "", "only those completed since this `time`: 90m or 2d ago, or an RFC 3339 time")
	flags.StringVar(&f.until, "until", "", "only those completed before this `time`")
	flags.StringVar(&f.table, "table", "", "the `name` of the DynamoDB table, if it is not the queue's own")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	command.RunE = func(command *cobra.Command, args []string) error {
		id, _, err := t.cutID(args, 0)
		if err != nil {
			return err
		}
		if err := refuseEmpty(command, "since", "until"); err != nil {
			return err
		}
		which, err := f.selection(backend.Now(command.Context()))
		if err != nil {
			return err
		}
		return t.withQueue(command, id, func(ctx context.Context, session *ops.Session, queue ops.Queue) error {
			table, err := session.Table(ctx, queue, f.table)
			if err != nil {
				return err
			}
			return c.forget(ctx, table, queue, which, f.yes)
		})
	}
	return command
}

func (f forgetFlags) selection(now time.Time) (which forget.Select, err error) {
	which.Keys = f.keys
	if len(f.keys) == 0 && f.since == "" {
		return which, usageErrorf("choose the records with --key or --since")
	}
	if slices.Contains(f.keys, "") {
		return which, usageErrorf("--key is empty; give a message's idempotency key")
	}
	which.Since, err = timeFlag("since", f.since, now)
	if err != nil {
		return which, err
	}
	which.Until, err = timeFlag("until", f.until, now)
	if err != nil {
		return which, err
	}
	if f.until != "" && !which.Since.Before(which.Until) {
		return which, usageErrorf("--since is %s and --until is %s, which leaves no time between them; swap them", f.since, f.until)
	}
	return which, nil
}

// forgetReport is what vq forget --json prints.
type forgetReport struct {
	Forgotten   int      `json:"forgotten"`
	Undated     int      `json:"undated,omitempty"`
	UnknownKeys []string `json:"unknownKeys,omitempty"`
}

func (c *cli) forget(ctx context.Context, table forget.Table, queue ops.Queue, which forget.Select, yes bool) error {
	meter := c.startMeter("Reading the table")
	found, err := forget.Find(ctx, table, queue.Name, which)
	meter.Stop()
	if err == nil && len(found.Records) > 0 && !yes {
		question := fmt.Sprintf("Forget %s of %s, so that each can run again?", units.Count(len(found.Records), "completed message"), termtext.Line(queue.Label()))
		err = c.confirm(ctx, question, "forgotten")
	}
	if err != nil {
		return err
	}
	meter = c.startMeter("Forgetting")
	count, err := forget.Delete(ctx, table, found.Records)
	meter.Stop()
	if err == nil && len(found.UnknownKeys) > 0 {
		err = fmt.Errorf("no completed message has the key %s; give what the middleware's Key returns, or choose by --since", strings.Join(found.UnknownKeys, ", "))
	}
	if c.json {
		return cmp.Or(printJSON(c.stdout, forgetReport{count, found.Undated, found.UnknownKeys}), err)
	}
	var s summary
	s.line(true, "Forgot %s of %s.", units.Count(count, "completed message"), queue.Label())
	s.line(count > 0, "Each runs again when you send it.")
	s.line(found.Undated > 0, "Left %s that an earlier release wrote with no time; choose those by --key alone.", units.Count(found.Undated, "record"))
	return cmp.Or(s.print(c.stdout), err)
}
