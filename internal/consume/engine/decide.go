package engine

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
)

// This file puts records and outcomes to package policy, which makes every decision.

func (e *Engine) rulesFor(record *Record) policy.Rules {
	rules := e.config.Consumer.Rules()
	rules.FIFO, rules.Redelivery, rules.Bulk = e.IsFIFO(record), e.spec.Redelivery, e.IsBulk()
	if naming.Of(e.config.Consumer.DeadLetterURL) == naming.Of(record.QueueARN) {
		rules.DeadLetterQueue = false // the handler is reading the dead-letter queue itself
	}
	rules.Announces = rules.Announces && rules.DeadLetterQueue
	return rules
}

func (e *Engine) messageOf(record *Record) policy.Message {
	now := e.config.Now()
	return policy.Message{
		ReceiveCount: record.ReceiveCount,
		Age:          since(record.FirstReceivedAt, now),
		SinceSent:    since(record.SentAt, now),
		Follows:      record.follows,
		Roll:         e.Roll(record),
	}
}

// messageWithHistory is not for a handler's goroutine, which may outlive its delivery.
func (e *Engine) messageWithHistory(record *Record) policy.Message {
	message := e.messageOf(record)
	if record.past.known {
		message.History = record.past.found
	}
	message.History.Verdict = record.past.found.Verdict
	message.Uncounted = !record.past.known
	return message
}

// since counts an unknown time as now, which gives nothing up.
func since(t, now time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return now.Sub(t)
}

// Roll is a number from 0 to 1, for the jitter by which the record's lane returns apart from others.
func (e *Engine) Roll(record *Record) float64 {
	if e.IsBulk() {
		return policy.Cohort(record.turn)
	}
	return e.config.Roll()
}

// CrashWait is how long the host is to hide a redelivered lane before it starts, which is at least needed.
func (e *Engine) CrashWait(lane Lane, needed time.Duration) time.Duration {
	rules := e.rulesFor(lane[0])
	wait := rules.CrashWait(e.messageOf(lane[0]), needed)
	for _, record := range lane {
		record.past.hiddenFor = wait
	}
	return wait
}

// onArrival returns the outcome of a record that is given up without being run, or nil.
func (e *Engine) onArrival(record *Record, host Host) *Outcome {
	if !record.Redelivered() {
		return nil
	}
	rules, message := e.rulesFor(record), e.messageWithHistory(record)
	message.Skipped = e.isSkipped(record)
	decision := rules.OnArrival(message)
	if decision.GiveUp == "" {
		return nil
	}
	reason := cmp.Or(message.History.Verdict.Reason, e.withLastError(decision.GiveUp, record, host))
	outcome := unstarted(record, policy.NotRun, errors.New(reason))
	outcome.Decision = decision
	return outcome
}

// conclude decides what becomes of a delivered message, and does what must come before it is deleted or hidden.
func (e *Engine) conclude(outcome *Outcome, followed bool, host Host) {
	if outcome.Ending == policy.Completed && e.tracks() {
		e.recordDone(outcome, host)
	}
	if outcome.Ending == policy.Completed && !outcome.changesHistory() {
		return
	}
	if outcome.GiveUp == "" {
		e.decide(outcome, followed, host)
	}
	if outcome.GiveUp != "" {
		e.deadLetter(outcome, host)
	} else if outcome.Ending != policy.Completed {
		e.recordStay(outcome, host)
	}
	if outcome.changesHistory() {
		e.writeHistory(outcome.Record, outcome.History, host)
	}
}

func (e *Engine) decide(outcome *Outcome, followed bool, host Host) {
	record := outcome.Record
	rules := e.rulesFor(record)
	if rules.Counts(outcome.Ending) {
		e.readHistory(record, host)
	}
	if outcome.Ending.OwnFailure() {
		record.past.lastError = fitReason(outcome.Reason, errorBytes)
	}
	message := e.messageWithHistory(record)
	message.Took, message.Followed, message.InCohorts = outcome.Duration, followed, outcome.inCohorts
	if e.IsBulk() && !outcome.inCohorts {
		message.Roll = e.bulkRoll
	}
	if rules.NeedsHidden(message, outcome.Ending) {
		message.Hidden, message.Lot = e.countHidden(host), rand.Float64()
	}
	outcome.Decision = rules.Decide(message, outcome.Ending, outcome.asked)
	if outcome.GiveUp != "" && !outcome.Ending.OwnFailure() {
		// Alone, the last error would read as the message's fault.
		outcome.Reason = string(outcome.GiveUp) + "; its last delivery ended with: " + outcome.Reason
	}
}
