package main

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/internal/contract/jobs"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

func newJobCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "job ID JOB",
		Short: "Show how a job of a tracked queue is going",
		Long: `Show the state, progress, result and last reason of a job. JOB is the id that job.Send returned,
which is the message's attribute vq.id. A message without that attribute goes by its SQS id.`,
		Example: "  vq job exports 0b6f0c1e-52d1-4c0e-9a53-6f1f6f3a7c11 --env prod",
		Args:    cobra.MaximumNArgs(2),
	}
	t := newTarget(c, command)
	command.RunE = func(command *cobra.Command, args []string) error {
		id, rest, err := t.cutID(args, 1)
		if err != nil {
			return err
		}
		jobID := strings.TrimSpace(strings.Join(rest, ""))
		if jobID == "" {
			return usageErrorf("name a job after the queue, by the id that job.Send returned")
		}
		if jobs.IsGroupID(jobID) {
			return usageErrorf("%s is a group; name a member by its index, as in %[1]s.0", jobID)
		}
		return t.withQueue(command, id, func(ctx context.Context, session *ops.Session, queue ops.Queue) error {
			item, err := session.Job(ctx, queue, jobID)
			if err != nil {
				return err
			}
			return c.printJob(jobID, item)
		})
	}
	return command
}

// jobReport is what vq job --json prints.
type jobReport struct {
	ID         string          `json:"id"`
	State      jobs.State      `json:"state"`
	Progress   float64         `json:"progress"`
	Note       string          `json:"note,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`
	ResultLost string          `json:"resultLost,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	MessageID  string          `json:"messageId,omitempty"`
	Updated    time.Time       `json:"updated,omitzero"`
}

func (c *cli) printJob(id string, item jobs.Item) error {
	if c.json {
		return printJSON(c.stdout, jobReport{id, item.State, item.Progress, item.Note, item.Result, item.ResultLost, item.Reason, item.Message, item.Updated})
	}
	recorded := !item.Updated.IsZero()
	const slack = 1e-9 // 0.29 × 100 is just under 29
	var s summary
	s.line(true, "State     %s", item.State)
	s.line(!recorded, "Nothing is recorded under this id. The job has not started, the id is wrong, or it last changed over 30 days ago.")
	s.line(recorded, "Progress  %d%%", int(item.Progress*100+slack))
	s.line(item.Note != "", "Note      %s", item.Note)
	s.line(item.Result != nil, "Result    %s", item.Result)
	s.line(item.ResultLost != "", "Result    not kept: %s", item.ResultLost)
	s.line(item.Reason != "", "Reason    %s", item.Reason)
	s.line(recorded, "Message   %s", item.Message)
	s.line(recorded, "Updated   %s", item.Updated.UTC().Format(time.RFC3339))
	return s.print(c.stdout)
}
