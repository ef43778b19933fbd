package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	"github.com/aws/aws-sdk-go-v2/service/scheduler/types"
	"golang.org/x/sync/errgroup"

	"github.com/venturequeue/venturequeue/internal/awsio/later"
	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/cron"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/schedule"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// ErrNoSchedules marks a queue that has no schedule group.
var ErrNoSchedules = errors.New("has neither Schedules nor LongDelays")

// Schedules is the schedule group of one queue.
type Schedules struct {
	session *Session
	queue   Queue
	group   later.Group
}

// Schedules finds the queue's schedule group.
func (s *Session) Schedules(ctx context.Context, of Queue) (Schedules, error) {
	name, err := s.schedulerTag(ctx, of, naming.ScheduleGroupTag)
	group := later.Group{Client: scheduler.NewFromConfig(s.config), Target: s.Sender(of).Target}
	group.Target.Scheduler.Group = name
	return Schedules{session: s, queue: of, group: group}, err
}

// FailedFires finds the queue where Scheduler leaves what it could not send to the queue.
func (s *Session) FailedFires(ctx context.Context, of Queue) (Queue, error) {
	name, err := s.schedulerTag(ctx, of, naming.FailedFiresTag)
	if err != nil {
		return Queue{}, err
	}
	return s.lookUp(ctx, Ref{Name: name})
}

func (s *Session) schedulerTag(ctx context.Context, of Queue, tag string) (string, error) {
	value, err := s.tag(ctx, of, tag)
	if err == nil && value == "" {
		err = fmt.Errorf("queue %q %w; check --env, or declare one of them and deploy", of.Label(), ErrNoSchedules)
	}
	return value, err
}

// ScheduleListing is what Scheduler holds for one queue.
type ScheduleListing struct {
	Queue     string      `json:"queue"`
	Recurring []Recurring `json:"schedules"`
	// Pending holds the soonest of the PendingTotal messages from SendAt.
	Pending      []Pending `json:"pending"`
	PendingTotal int       `json:"pendingTotal"`
	FailedFires  int       `json:"failedFires"`
}

// Recurring is one cron schedule.
type Recurring struct {
	ID       string `json:"id"`
	Cron     string `json:"cron"`
	TimeZone string `json:"timeZone"`
	// Next is zero for a schedule that was disabled, or rewritten, by hand.
	Next time.Time `json:"next,omitzero"`
	Body string    `json:"body"`

	message wire.Message
}

// Pending is one message from SendAt.
type Pending struct {
	Ticket string    `json:"ticket"`
	At     time.Time `json:"at"`
	Body   string    `json:"body"`
}

// List reads every cron schedule, and the most pending messages that are due soonest.
func (g Schedules) List(ctx context.Context, most int) (ScheduleListing, error) {
	listing := ScheduleListing{Queue: g.queue.Label(), Pending: []Pending{}}
	names, tickets, err := g.names(ctx, "")
	if err != nil {
		return listing, err
	}
	if listing.Recurring, err = g.recurring(ctx, names); err != nil {
		return listing, err
	}
	listing.PendingTotal = len(tickets)
	tickets = tickets[:min(most, len(tickets))]
	var ticketNames []string
	for _, ticket := range tickets {
		ticketNames = append(ticketNames, ticket.Name())
	}
	stored, err := g.read(ctx, ticketNames)
	if err != nil {
		return listing, err
	}
	for i, ticket := range tickets {
		if stored[i] == nil {
			listing.PendingTotal--
		} else {
			listing.Pending = append(listing.Pending, Pending{Ticket: ticket.String(), At: dueAt(ticket, stored[i]), Body: messageOf(stored[i]).Body})
		}
	}
	slices.SortStableFunc(listing.Pending, func(a, b Pending) int { return a.At.Compare(b.At) })
	failed, err := g.session.FailedFires(ctx, g.queue)
	listing.FailedFires = failed.Total()
	return listing, err
}

// dueAt goes by the schedule, since a ticket in vq dev's saved state may name an earlier time.
func dueAt(ticket schedule.Ticket, stored *scheduler.GetScheduleOutput) time.Time {
	at, _ := schedule.ParseAt(aws.ToString(stored.ScheduleExpression), time.UTC)
	return cmp.Or(at, ticket.At)
}

// names returns those of the cron schedules, sorted, and the others as tickets, soonest first.
func (g Schedules) names(ctx context.Context, prefix string) (recurring []string, tickets []schedule.Ticket, err error) {
	input := &scheduler.ListSchedulesInput{GroupName: &g.group.Target.Scheduler.Group, MaxResults: aws.Int32(100)}
	if prefix != "" {
		input.NamePrefix = &prefix
	}
	for pages := scheduler.NewListSchedulesPaginator(g.group.Client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, summary := range page.Schedules {
			name := aws.ToString(summary.Name)
			if ticket, err := schedule.ParseTicket(name); err == nil {
				ticket.Queue = g.queue.ID
				tickets = append(tickets, ticket)
			} else {
				recurring = append(recurring, name)
			}
		}
	}
	slices.Sort(recurring)
	slices.SortFunc(tickets, func(a, b schedule.Ticket) int {
		return cmp.Or(a.At.Compare(b.At), strings.Compare(a.ID, b.ID))
	})
	return recurring, tickets, nil
}

// read gives nil for a schedule that has gone since it was listed.
func (g Schedules) read(ctx context.Context, names []string) ([]*scheduler.GetScheduleOutput, error) {
	stored := make([]*scheduler.GetScheduleOutput, len(names))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(queuesAtOnce)
	for i, name := range names {
		calls.Go(func() (err error) {
			stored[i], err = g.group.Client.GetSchedule(ctx, &scheduler.GetScheduleInput{GroupName: &g.group.Target.Scheduler.Group, Name: &name})
			if _, gone := errors.AsType[*types.ResourceNotFoundException](err); gone {
				return nil
			}
			return err
		})
	}
	return stored, calls.Wait()
}

// messageOf is empty for a schedule that VentureQueue did not write.
func messageOf(stored *scheduler.GetScheduleOutput) wire.Message {
	_, message, _ := schedule.ParseInput(aws.ToString(stored.Target.Input))
	return message
}

// recurring joins the parts of each cron schedule.
func (g Schedules) recurring(ctx context.Context, names []string) ([]Recurring, error) {
	parts, err := g.read(ctx, names)
	all := []Recurring{}
	for _, part := range slices.DeleteFunc(parts, func(part *scheduler.GetScheduleOutput) bool { return part == nil }) {
		id, zone, expression := schedule.IDOf(aws.ToString(part.Name)), aws.ToString(part.ScheduleExpressionTimezone), aws.ToString(part.ScheduleExpression)
		i := slices.IndexFunc(all, func(r Recurring) bool { return r.ID == id })
		if i < 0 {
			i = len(all)
			message := messageOf(part)
			all = append(all, Recurring{ID: id, Cron: cmp.Or(aws.ToString(part.Description), expression), TimeZone: zone, Body: message.Body, message: message})
		}
		if spec, err := cron.ParseAWS(expression, zone); err == nil && part.State != types.ScheduleStateDisabled {
			if next := spec.Next(g.queue.At); all[i].Next.IsZero() || next.Before(all[i].Next) {
				all[i].Next = next
			}
		}
	}
	return all, err
}

// Run sends the message of the cron schedule id now, as a fire of its own.
func (g Schedules) Run(ctx context.Context, id string) (messageID string, err error) {
	names, _, err := g.names(ctx, id)
	if err != nil {
		return "", err
	}
	found, err := g.recurring(ctx, slices.DeleteFunc(names, func(name string) bool { return schedule.IDOf(name) != id }))
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		return "", fmt.Errorf("queue %q has no schedule %.70q; vq schedule list shows its schedules", g.queue.Label(), id)
	}
	ticket, err := later.NewTicket(g.queue.ID, g.queue.At, g.queue.At)
	if err != nil {
		return "", err
	}
	entry := send.Entry{Message: found[0].message}
	entry.Attributes = entry.Attributes.Without(wire.StampAttribute)
	if entry.DeduplicationID != "" {
		entry.DeduplicationID = ticket.Stamp()
	}
	entry.Attributes = append(entry.Attributes, wire.Text(wire.StampAttribute, ticket.Stamp()))
	result := g.session.Sender(g.queue).Send(ctx, []send.Entry{entry})[0]
	return result.MessageID, result.Err
}

// Cancel is queue.Queue.Cancel.
func (g Schedules) Cancel(ctx context.Context, ticket string) error {
	return later.Cancel(ctx, g.queue.ID, ticket, g.group.Remove, g.queue.RenamedFrom...)
}
