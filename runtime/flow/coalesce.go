package flow

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/pace"
	"github.com/venturequeue/venturequeue/runtime"
)

// CoalesceOptions say which messages [Coalesce] takes for one, and how often it runs them.
// A consumer whose options make no sense fails at start, and says why.
type CoalesceOptions struct {
	// Key names what a message is about, such as a document. Required. idempotency.EventField makes
	// one from the body. An error fails the message as a handler's would, and an empty key makes it
	// invalid. Messages of different kinds never share a key.
	Key func(*runtime.Message) (string, error)
	// Every is the least time from the end of a key's run to the start of its next.
	// Required. Allowed: 1 second to 12 hours.
	Every time.Duration
}

// Coalesce has one run of the handler stand for a burst of messages. The handler must read the
// current state of what its key names, and not take it from the body: an older message may run in
// a newer one's place. Send each message after its change is saved.
//
// A key runs at most once in each Every, never twice at once, and always once after its last message.
// A message for a quiet key runs at once. Any other is snoozed until the key is free. It then runs,
// or is skipped if a run that began after it was sent has succeeded. A run that fails stands for nothing.
//
// The keys are kept in the queue's table. While that fails, messages stay in the queue, through no fault of theirs.
// On a queue with a written MaxReceiveCount every message fails, since waits would use that up.
func Coalesce(opts CoalesceOptions) runtime.Middleware {
	awsclient.CallsExpected.Store(true)
	return newCoalescer(opts, burstsOf).middleware
}

// burstCallsAtOnce leaves most of the AWS client's connections to the handlers.
const burstCallsAtOnce = 64

type coalescer struct {
	CoalesceOptions
	burstsOf func(context.Context) bursts
	calls    *semaphore.Weighted
	// asking lets the messages of a key that arrive together share one call to the table.
	asking singleflight.Group
}

func newCoalescer(opts CoalesceOptions, burstsOf func(context.Context) bursts) *coalescer {
	return &coalescer{CoalesceOptions: opts, burstsOf: burstsOf, calls: semaphore.NewWeighted(burstCallsAtOnce)}
}

func (c *coalescer) check() error {
	var problems []error
	if c.Key == nil {
		problems = append(problems, errors.New(`flow.CoalesceOptions: Key is nil; say what a message is about, as with idempotency.EventField("documentId")`))
	}
	if c.Every < time.Second || c.Every > longestEvery {
		problems = append(problems, fmt.Errorf("flow.CoalesceOptions: Every is %s, allowed 1s to 12h; write a duration such as time.Minute", units.Duration(c.Every)))
	}
	return errors.Join(problems...)
}

func (c *coalescer) middleware(next runtime.Func) runtime.Func {
	if problem := c.check(); problem != nil {
		engine.Refuse(problem)
	}
	return func(ctx context.Context, message *runtime.Message) (any, error) {
		r, err := c.newRun(ctx, message)
		if err != nil {
			return nil, err
		}
		r.task.AtStore(true)
		defer r.task.AtStore(false)
		verdict, err := r.ask(ctx)
		switch {
		case err != nil:
			return nil, burstOutage("ask for the key's turn", err)
		case verdict.covered:
			delivery.NoteCoalesced(ctx)
			runtime.Logger(ctx).InfoContext(ctx, r.in.Skipped())
			return verdict.result.value(), nil
		case verdict.wait > 0:
			rules, standing := r.task.Standing()
			return nil, waiting(pace.Snooze(&rules, standing, verdict.wait), verdict.waitsFor)
		}
		return r.handle(context.WithValue(ctx, inRunKey{}, true), func(ctx context.Context) (any, error) { return next(ctx, message) })
	}
}

type inRunKey struct{}

func (c *coalescer) newRun(ctx context.Context, message *runtime.Message) (*run, error) {
	task, in := engine.TaskFrom(ctx), delivery.From(ctx)
	if task == nil {
		return nil, errors.New("flow.Coalesce works only in a consumer; test it with runtimetest or apptest")
	}
	if ctx.Value(inRunKey{}) != nil {
		return nil, errors.New("flow.Coalesce is applied twice to this message, and each could keep the other waiting; remove one")
	}
	if err := task.CheckMayWait("flow.Coalesce"); err != nil {
		return nil, err
	}
	key, err := c.Key(message)
	if err != nil {
		return nil, fmt.Errorf("flow.Coalesce: Key: %w", err)
	}
	if key == "" {
		return nil, engine.Invalid(errors.New("flow.Coalesce: the key is empty, and all such messages would count as one; return what the message is about"))
	}
	due := task.Record.SentAt
	if scheduled := task.Attributes.ScheduledAt(); scheduled.After(due) {
		due = scheduled
	}
	return &run{coalescer: c, task: task, in: in, bursts: c.burstsOf(ctx), id: burstID(in.Scope, message.Kind, key), owner: rand.Text(), due: due}, nil
}

func burstOutage(what string, err error) error {
	return &delivery.OutageError{Err: fmt.Errorf("flow.Coalesce: %s: %w", what, err)}
}
