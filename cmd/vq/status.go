package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/base/termtext"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

const (
	watchEvery  = 5 * time.Second
	clearScreen = "\x1b[H\x1b[J"
)

func newStatusCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show each queue's counts, its oldest message's age, and any pause",
		Long: `Count each queue's messages. Those that wait for a retry, or that a handler has snoozed,
count as in flight, like those that are being handled. The oldest message's age comes from
CloudWatch, and lags by a few minutes.`,
		Example: "  vq status --env prod\n  vq status notifications --env prod --watch",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newTarget(c, command)
	watch := command.Flags().BoolP("watch", "w", false, "show it again every 5 seconds, until Ctrl-C")
	command.RunE = func(command *cobra.Command, args []string) error {
		session, refs, err := t.connectToOneOrAll(command, args)
		if err != nil {
			return err
		}
		if *watch {
			return c.watchStatus(command.Context(), session, refs)
		}
		statuses, err := session.Statuses(command.Context(), refs)
		err = session.Explain(err)
		switch {
		case c.json:
			return cmp.Or(printJSON(c.stdout, statusReport{statuses}), err)
		case err != nil && !slices.ContainsFunc(statuses, func(s ops.Status) bool { return s.URL != "" }):
			return err // a table of nothing would bury the reason
		}
		return cmp.Or(printStatuses(c.stdout, statuses, backend.Now(command.Context())), err)
	}
	return command
}

// statusReport is what vq status --json prints, and with --watch each line of it.
type statusReport struct {
	Queues []ops.Status `json:"queues"`
}

// watchStatus outlasts failures, which an incident may well bring, and shows them.
func (c *cli) watchStatus(ctx context.Context, session *ops.Session, refs []ops.Ref) error {
	for {
		statuses, problem := session.Statuses(ctx, refs)
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil // Ctrl-C is how watching ends
		}
		var frame bytes.Buffer
		if c.json {
			_ = printJSONLine(&frame, statusReport{statuses}) // a buffer takes all
		} else {
			if c.takesEscapes(c.stdout) {
				frame.WriteString(clearScreen)
			}
			fmt.Fprintln(&frame, backend.Now(ctx).UTC().Format(time.RFC3339))
			_ = printStatuses(&frame, statuses, backend.Now(ctx))
			if problem != nil {
				fmt.Fprintln(&frame, termtext.Line(session.Explain(problem).Error()))
			}
			frame.WriteString("\n")
		}
		if _, err := frame.WriteTo(c.stdout); err != nil {
			return err
		}
		if !sleep.For(ctx, watchEvery) {
			return nil
		}
	}
}

func printStatuses(to io.Writer, statuses []ops.Status, now time.Time) error {
	var (
		s        summary
		warnings []string
	)
	table := newTable(&s)
	fmt.Fprintln(table, "QUEUE\tWAITING\tIN FLIGHT\tDELAYED\tDEAD\tOLDEST\tPAUSED")
	for _, status := range statuses {
		cell := func(count *int) string {
			switch {
			case count != nil:
				return strconv.Itoa(*count)
			case status.Error != "":
				return "?"
			}
			return "-"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", termtext.Line(cmp.Or(status.ID, status.Name)),
			cell(status.Waiting), cell(status.InFlight), cell(status.Delayed), cell(status.Dead), oldestCell(status), pausedCell(status, now))
		warnings = append(warnings, status.Warnings...)
	}
	_ = table.Flush() // a summary takes all
	for _, status := range statuses {
		s.archived(status)
		if status.MappingOn {
			effect := "Its handler is running"
			if *status.Paused {
				effect = "No handler runs, but its messages spend receives"
			}
			s.line(true, "%s was paused, but its event source mapping is on, as after a deploy. %s. Run vq pause again, or vq resume.",
				cmp.Or(status.ID, status.Name), effect)
		}
		s.line(!status.FirstExpiry.IsZero(), "While %s is paused, its first message could expire at about %s.",
			cmp.Or(status.ID, status.Name), status.FirstExpiry.Format(time.RFC3339))
	}
	slices.Sort(warnings)
	for _, warning := range slices.Compact(warnings) {
		s.line(true, "Not shown: %s.", warning)
	}
	return s.print(to)
}

func oldestCell(status ops.Status) string {
	switch {
	case status.OldestSeconds != nil:
		return shortAge(time.Duration(*status.OldestSeconds) * time.Second)
	case status.Waiting != nil && *status.Waiting+*status.InFlight+*status.Delayed == 0:
		return "-"
	}
	return "?"
}

func pausedCell(status ops.Status, now time.Time) string {
	switch {
	case status.Paused == nil:
		return "?"
	case !*status.Paused:
		return "no"
	case status.PausedSince.IsZero():
		return "yes"
	}
	return "for " + shortAge(now.Sub(status.PausedSince))
}
