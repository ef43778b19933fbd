package wiring

import (
	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/cron"
	"github.com/venturequeue/venturequeue/internal/contract/schedule"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Recurring is one cron schedule as EventBridge Scheduler is given it.
type Recurring struct {
	Name, Expression, TimeZone, Input string
	// Description is the cron in its five fields, for people.
	Description string
}

// Times returns when a resolved schedule fires.
func Times(declared intents.ResolvedSchedule) cron.Spec {
	zone, _ := cron.Zone(declared.TimeZone) // Resolve has checked both
	spec, _ := cron.Parse(declared.Cron, zone)
	return spec
}

// Schedules returns what sends the queue's Schedules to queueURL.
//
// AWS does not promise to fill in the time in a deduplication id. Were it left out, a FIFO
// queue would drop a fire within five minutes of the last. So a frequent schedule becomes
// several, each with an id of its own and further apart than that.
func Schedules(queue intents.Queue, queueURL string) []Recurring {
	fifo := queue.Type == intents.FIFO
	var all []Recurring
	for _, declared := range queue.Schedules {
		times := Times(declared)
		parts := []cron.Spec{times}
		if fifo {
			parts = times.Apart()
		}
		message := wire.Message{Body: declared.Body, GroupID: declared.Group, Attributes: wire.Attributes{}.WithKind(declared.Kind)}
		var repeated []Recurring
		for i, part := range parts {
			name := declared.ID
			if len(parts) > 1 {
				name = schedule.PartName(declared.ID, i)
			}
			r := Recurring{
				Name: name, Expression: part.AWS(), TimeZone: times.TimeZone(), Description: times.String(),
				Input: schedule.RecurringInput(queueURL, name, message, fifo),
			}
			all = append(all, r)
			// These share the part's input. If a zone stops changing its clocks, both fire with one stamp, as duplicates.
			for _, hour := range part.RepeatedHours() {
				r.Name, r.Expression, r.TimeZone = schedule.RepeatedHourName(declared.ID, len(repeated)), hour.AWS(), hour.TimeZone()
				repeated = append(repeated, r)
			}
		}
		all = append(all, repeated...)
	}
	return all
}

// SchedulerGrants is what EventBridge Scheduler needs to fire the queue's schedules.
func SchedulerGrants() []Grant {
	return []Grant{allow(OnQueue, "sqs:SendMessage"), allow(OnFailedFires, "sqs:SendMessage"), encrypt}
}

// sendAtGrants adds SendAt and Cancel to what a sender may do.
func sendAtGrants(queue intents.Queue) []Grant {
	if !queue.LongDelays {
		return nil
	}
	return []Grant{
		allow(OnOneTimeSchedules, "scheduler:CreateSchedule", "scheduler:DeleteSchedule"),
		allow(OnSchedulerRole, "iam:PassRole").OnlyWhen(toScheduler),
		allow(OnKey, "kms:DescribeKey"),
	}
}

// scheduleOperatorGrants is for vq schedule and vq dlq --failed-fires. Neither creates a schedule.
func scheduleOperatorGrants(queue intents.Queue) []Grant {
	if !queue.UsesScheduler() {
		return nil
	}
	grants := []Grant{
		allow(OnAnySchedule, "scheduler:ListSchedules"),
		allow(OnSchedules, "scheduler:GetSchedule"),
		allow(OnFailedFires, receiveActions...),
	}
	if queue.LongDelays {
		grants = append(grants, allow(OnOneTimeSchedules, "scheduler:DeleteSchedule"))
	}
	return grants
}
