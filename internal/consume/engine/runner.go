package engine

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/venturequeue/venturequeue/internal/base/reuse"
	"github.com/venturequeue/venturequeue/internal/consume/bulk"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Host is what differs between a Lambda invocation and a polling worker.
type Host interface {
	// Startable returns a context that ends when the record may no longer be started.
	Startable(record *Record) context.Context
	// HandlerContext returns the context for the record's handler, which starts now.
	HandlerContext(record *Record) (context.Context, context.CancelFunc)
	// AwaitCancelled reports whether a handler whose context has ended returned within its grace period.
	AwaitCancelled(returned <-chan struct{}) bool
	// SideContext has the deadline for one call to the queue or its table.
	SideContext() (context.Context, context.CancelFunc)
	// Delete deletes the record now.
	Delete(ctx context.Context, record *Record) error
	// Finish takes a record's final outcome, and reports whether a lane may go on past it.
	Finish(outcome *Outcome) bool
}

// HostInfo is what Lambda or the worker knows of its deliveries.
type HostInfo struct {
	Lease     delivery.Lease
	RequestID string
	// Allowed is how long the handler could run if its message had the consumer to itself.
	Allowed time.Duration
	// Holds is the most lanes that the host has at once.
	Holds int
}

// Runner runs the lanes of one invocation, or of one worker.
type Runner struct {
	engine *Engine
	host   HostInfo
	// Each handler takes one of so many places. One that must run alone takes them all.
	atOnce     int64
	places     *semaphore.Weighted
	gathering  *bulk.Gathering
	goroutines *reuse.Goroutines
}

// NewRunner returns a Runner that lasts as long as ctx, under which its bulk calls run.
func (e *Engine) NewRunner(ctx context.Context, host HostInfo) *Runner {
	r := &Runner{engine: e, host: host, atOnce: int64(min(host.Holds, e.spec.Concurrency))}
	r.goroutines = reuse.New(ctx)
	if e.spec.Bulk != nil {
		r.atOnce = int64(host.Holds)
		r.gathering = bulk.New(context.WithValue(ctx, runnerKey{}, r), bulk.Config{
			Call: e.spec.Bulk, Trace: e.startCallSpan, Roll: e.config.Roll,
			Concurrency: e.spec.Concurrency, Most: host.Holds, Allowed: host.Allowed,
		})
	}
	r.places = semaphore.NewWeighted(r.atOnce)
	return r
}

// Expect announces lanes that have arrived together. Each must then get RunLane or HandBack.
func (r *Runner) Expect(lanes []Lane) {
	if r.gathering == nil {
		return
	}
	for _, lane := range lanes {
		lane.sit(r.gathering)
	}
}

// ExpectMore has a bulk handler's call wait a moment for a worker's next receive.
func (r *Runner) ExpectMore() { r.gathering.ExpectMore() }

// RunLane handles a lane in order. The first record that stays in the queue holds back
// the rest. RunLane reports whether every record left the queue.
func (r *Runner) RunLane(lane Lane, host Host) bool {
	defer lane[0].seat.Leave()
	for i, record := range lane {
		behind := lane[i+1:]
		outcome := r.deliver(record, len(behind) > 0, host)
		outcome.tableFailed = record.past.tableFailed
		if !host.Finish(outcome) {
			holdBack(behind, outcome, host)
			return false
		}
	}
	return true
}

// HandBack finishes a lane unstarted, to come back at once.
func (r *Runner) HandBack(lane Lane, host Host) {
	defer lane[0].seat.Leave()
	blocker := unstarted(lane[0], policy.Interrupted, delivery.ErrHeldBack)
	blocker.Hide = true
	holdBack(lane, blocker, host)
}

// holdBack finishes records unstarted, to come back together with the one that blocks them.
func holdBack(records Lane, blocker *Outcome, host Host) {
	why := delivery.ErrHeldBack
	if blocker.Status == wire.Unstarted && blocker.GiveUp == "" {
		why = blocker.Err
	}
	for _, record := range records {
		held := unstarted(record, policy.NotRun, why)
		held.Hide, held.Wait = blocker.Hide, blocker.Wait
		host.Finish(held)
	}
}

// deliver takes one record from its arrival to its verdict.
func (r *Runner) deliver(record *Record, followed bool, host Host) *Outcome {
	e := r.engine
	mark := r.readOnArrival(record, host)
	if outcome := e.onArrival(record, host); outcome != nil {
		e.deadLetter(outcome, host)
		return outcome
	}
	places := int64(1)
	if mark.Alone {
		record.past.alone = true
		places = r.atOnce
	}
	if r.takePlaces(record, places, host) {
		// They are kept until the history is written, or the next message's crash would pass for this one's.
		defer r.places.Release(places)
		e.writeMark(record, mark, host)
	}
	outcome := notStartable(record, host)
	if outcome == nil && e.mayHaveVerdict(record) {
		outcome = unstarted(record, policy.Outage, errVerdictUnknown)
	}
	if outcome == nil && e.tracks() {
		outcome = e.startJob(record, host)
	}
	if outcome == nil {
		outcome = r.attempt(record, host)
	}
	e.conclude(outcome, followed, host)
	return outcome
}

// takePlaces fails only for a record that may no longer be started.
func (r *Runner) takePlaces(record *Record, places int64, host Host) (taken bool) {
	if r.places.TryAcquire(places) {
		return true
	}
	record.seat.StepOut(func() { taken = r.places.Acquire(host.Startable(record), places) == nil })
	return taken
}

// notStartable returns the outcome of a record that may no longer be started, or nil.
func notStartable(record *Record, host Host) *Outcome {
	switch cause := context.Cause(host.Startable(record)); {
	case cause == nil:
		return nil
	case errors.Is(cause, delivery.ErrDeadline):
		return unstarted(record, policy.LackedTime, errNoTimeLeft)
	case errors.Is(cause, ErrLost), errors.Is(cause, ErrHandlersBusy):
		return unstarted(record, policy.Interrupted, cause)
	}
	return unstarted(record, policy.Interrupted, delivery.ErrShutdown)
}

// attempt gives the handler a goroutine of its own, since it may end that, or never return.
func (r *Runner) attempt(record *Record, host Host) *Outcome {
	ctx, cancel := host.HandlerContext(record)
	defer cancel()
	task := r.newTask(ctx, record)
	outcome := &Outcome{Record: record, Span: spanOf(record, record.Attributes)}
	returned := make(chan struct{})
	r.engine.observeStart(record)
	record.running.Store(true)
	r.goroutines.Go(func() {
		defer close(returned)
		defer record.running.Store(false)
		task.try(outcome)
	})
	select {
	case <-returned:
	case <-ctx.Done():
		if !host.AwaitCancelled(returned) {
			return task.abandon()
		}
	}
	return outcome
}
