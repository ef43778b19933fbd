package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/redact"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/jobs"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// A tracked queue writes down where each job is. Unlike a history that is not best effort: a handler
// does not start, and a message does not leave its queue, until the table has it.

// jobTry is what one delivery knows of its job.
type jobTry struct {
	// progress is nil unless this delivery has recorded the job as running.
	progress *progress
	// doneBefore says that another delivery has completed the job, whatever this one comes to.
	doneBefore bool
}

func (e *Engine) tracks() bool { return e.config.Consumer.JobTable != "" }

func jobID(record *Record) string { return wire.JobID(record.Attributes, record.ID) }

// startJob records a job as running. It returns an outcome if the handler must not start.
func (e *Engine) startJob(record *Record, host Host) *Outcome {
	running := jobs.Item{State: jobs.Running, Message: record.ID}
	var found jobs.Item
	written := false
	start := ifStartable(record, host, func(ctx context.Context) (err error) {
		running.Updated = e.config.Now()
		if timeout := e.config.Consumer.Timeout; timeout > 0 {
			running.Until = time.Now().Add(timeout + SideCallTimeout)
		}
		written, err = e.config.Jobs.Write(ctx, jobID(record), running)
		if err == nil && !written {
			found, err = e.config.Jobs.Read(ctx, jobID(record))
		}
		return err
	})
	err := e.awaitTable(record, host, time.Now(), start)
	switch {
	case err != nil && host.Startable(record).Err() != nil:
		return notStartable(record, host)
	case err != nil:
		return unstarted(record, policy.Outage, jobOutage("record that its job is running", err))
	case written:
		record.job.progress = &progress{engine: e, id: jobID(record), item: running}
	case found.State == jobs.Done:
		record.job.doneBefore = true
		// Only a member's id is sure to be that of one body. Another sender may reuse its stamps.
		_, isMember := jobs.MemberOf(jobID(record))
		if isMember || found.Message == record.ID {
			return e.skipAsDone(record, found)
		}
	case found.State == jobs.Dead:
		// It was given up and did not get away. Were it to succeed now, a wait would have ended on a wrong count.
		return e.givenUpBefore(record, found)
	}
	return notStartable(record, host)
}

// skipAsDone completes a message without its handler. All that is left is to count it and delete it.
func (e *Engine) skipAsDone(record *Record, found jobs.Item) *Outcome {
	outcome := &Outcome{
		Record: record, Span: spanOf(record, record.Attributes), Ending: policy.Completed, Status: wire.Completed,
		Skipped: "skipped, since its job is done",
	}
	if found.Result != nil {
		outcome.Result = found.Result
	}
	e.loggerFor(record, "", outcome.Span, "").Info(outcome.Skipped)
	return outcome
}

func (e *Engine) givenUpBefore(record *Record, found jobs.Item) *Outcome {
	rules, message := e.rulesFor(record), e.messageOf(record)
	message.History.Verdict.Cause = found.GaveUp
	message.ReceiveCount = max(message.ReceiveCount, 2) // a twin of the first delivery may carry its count
	outcome := unstarted(record, policy.NotRun, errors.New(found.Reason))
	outcome.Decision = rules.OnArrival(message)
	outcome.History = record.past.found
	if outcome.GiveUp == "" { // the handler is reading the dead-letter queue itself
		return nil
	}
	return outcome
}

// recordDone turns a success that the table did not take into an outage.
func (e *Engine) recordDone(outcome *Outcome, host Host) {
	done := jobs.Item{State: jobs.Done}
	result, err := resultOf(outcome)
	if err == nil {
		done.Result = result
	} else {
		done.ResultLost = redacted(err.Error(), reasonBytes)
		e.loggerFor(outcome.Record, outcome.kind, outcome.Span, "").Error("the job is done, but its result is not kept", wire.LogReason, done.ResultLost)
	}
	if err := e.endJob(outcome.Record, done, host); err != nil {
		outcome.Ending = outcome.readError(jobOutage("the handler succeeded, but the table did not record that", err))
		outcome.Status, outcome.Result, outcome.Skipped = statusOf(outcome.Ending), nil, ""
	}
}

// resultOf does not pass on the null that a duplicate gets in place of a result which its idempotency record lacks.
func resultOf(outcome *Outcome) (json.RawMessage, error) {
	stored, _ := outcome.Result.(json.RawMessage)
	switch {
	case outcome.Record.job.doneBefore:
		return nil, nil
	case outcome.Skipped != "" && string(stored) == "null":
		return nil, errors.New("it was skipped as a duplicate, and its idempotency record has no result")
	}
	return EncodeResult(outcome.Result)
}

// EncodeResult returns a result as a job keeps it, which is nil where there is none.
func EncodeResult(result any) (encoded json.RawMessage, err error) {
	defer delivery.Recover(&err)
	if _, none := result.(struct{}); none || result == nil {
		return nil, nil
	}
	encoded, err = json.Marshal(result)
	if err != nil {
		return nil, fmt.Errorf("it cannot be encoded as JSON: %w", err)
	}
	if string(encoded) == "null" {
		return nil, nil
	}
	if len(encoded) > jobs.MaxResultBytes {
		return nil, fmt.Errorf("it has %d bytes as JSON, allowed at most %d; store it elsewhere, and return a reference to it", len(encoded), jobs.MaxResultBytes)
	}
	return encoded, nil
}

func (e *Engine) recordDead(outcome *Outcome, host Host) error {
	if !e.tracks() {
		return nil
	}
	dead := jobs.Item{State: jobs.Dead, Reason: cmp.Or(cut(outcome.Reason, reasonBytes), string(outcome.GiveUp)), GaveUp: outcome.GiveUp}
	if err := e.endJob(outcome.Record, dead, host); err != nil {
		return fmt.Errorf("record that its job is dead: %w", err)
	}
	return nil
}

// endJob counts a member after its own item is written, so that whoever waits for it can read how it ended.
func (e *Engine) endJob(record *Record, end jobs.Item, host Host) error {
	id := jobID(record)
	end = e.endTry(record, end)
	return e.awaitTable(record, host, time.Now(), func(ctx context.Context) (err error) {
		written := false
		if !record.job.doneBefore {
			written, err = e.config.Jobs.Write(ctx, id, end)
		}
		member, isMember := jobs.MemberOf(id)
		switch {
		case err != nil || !isMember:
			return err
		case written:
			return e.config.Jobs.Count(ctx, member, end.State)
		}
		return e.config.Jobs.Count(ctx, member, jobs.Done) // only that refuses an end
	})
}

// recordStay is for a started job whose message will come back. If it fails, the job reads as after a crash.
func (e *Engine) recordStay(outcome *Outcome, host Host) {
	record := outcome.Record
	if record.job.progress == nil {
		return
	}
	stay := jobs.Item{State: jobs.Waiting}
	if outcome.Ending.OwnFailure() || outcome.Ending == policy.Shared || outcome.Ending == policy.Outage {
		stay = jobs.Item{State: jobs.Retrying, Reason: cut(outcome.Reason, reasonBytes)}
	}
	stay = e.endTry(record, stay)
	if outcome.Ending == policy.Busy { // its twin is running, and will say how that ends
		return
	}
	err := e.awaitTable(record, host, time.Now(), func(ctx context.Context) error {
		_, err := e.config.Jobs.Write(ctx, jobID(record), stay)
		return err
	})
	if err != nil {
		record.past.tableFailed = true
	}
}

func jobOutage(what string, err error) error {
	return &delivery.OutageError{Err: fmt.Errorf("%s: %s", what, redact.Text(err.Error()))}
}
