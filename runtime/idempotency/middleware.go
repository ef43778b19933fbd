// Package idempotency keeps a handler from running twice for one message, or for one
// business key, although SQS delivers at least once.
//
// A queue's Idempotency setting is enough for the first. For the second, give the handler [Middleware]
// with a Key. The middleware claims the key in a store, runs the handler, and records its result.
// The effect and the record are separate writes: a crash between them repeats the effect.
// Where that matters, give the same key to the system that the handler calls.
package idempotency

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/body"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/runtime"
)

// Middleware lets one delivery at a time handle a key, and none once one has succeeded.
//
// A duplicate of a completed key succeeds without the handler; its result is the stored
// one, as a json.RawMessage. If its body is not that of the message that completed, it is
// invalid instead, and is dead-lettered as a body that does not decode is.
//
// A duplicate of a key that this process is handling waits and, if its body is the same, takes
// that outcome. One that another process is handling comes back when that lease ends. An error
// or a panic frees the key. If the store cannot be reached, the handler does not run, and the
// message comes back; that is not its own failure.
//
// A handler whose opts cannot work does not start.
func Middleware(opts Options) runtime.Middleware {
	problem := opts.check()
	g := &guard{options: opts, memory: NewMemoryStore()}
	g.flights.byKey = map[string]*flight{}
	g.unrecorded.byKey = map[string]completion{}
	return func(next runtime.Func) runtime.Func {
		if problem != nil {
			engine.Refuse(problem)
		}
		if opts.callsAWS() { // only here, since package bootstrap makes one of these for every consumer, and mostly wraps nothing in it
			awsclient.CallsExpected.Store(true)
		}
		return func(ctx context.Context, message *runtime.Message) (any, error) {
			return g.handle(engine.Claimed(ctx), message, next)
		}
	}
}

type guard struct {
	options    Options
	memory     Store // for calls that no consumer made
	flights    flights
	unrecorded unrecorded
	// noHashWarning is given once for a Store that drops Claim.BodyHash.
	noHashWarning sync.Once
}

func (g *guard) handle(ctx context.Context, message *runtime.Message, next runtime.Func) (any, error) {
	in := cmp.Or(delivery.From(ctx), undelivered)
	store, err := g.storeFor(ctx, in)
	if err != nil {
		return nil, &delivery.OutageError{Err: err}
	}
	task := engine.TaskFrom(ctx)
	var whole *body.Whole
	if task != nil {
		whole = task.Whole
	}
	key, err := keyFor(g.options.Key, message, in, whole)
	if err != nil {
		return nil, err
	}
	claim := &claimant{guard: g, store: checkedStore{store}, readEarlier: earlierReader(store), key: key, lease: in.Lease, ttl: g.options.ttl(in.Consumer)}
	task.AtStore(true)
	defer task.AtStore(false)
	return g.flights.run(ctx, claim, func(ctx context.Context) (any, error) {
		task.AtStore(false)
		defer task.AtStore(true)
		return next(ctx, message)
	})
}

// duplicate returns a copy of the result, since outer middleware may change it.
func duplicate(ctx context.Context, stored json.RawMessage) json.RawMessage {
	delivery.NoteDuplicate(ctx)
	runtime.Logger(ctx).InfoContext(ctx, "skipped a duplicate")
	if len(stored) == 0 {
		return json.RawMessage(noResult)
	}
	return append(json.RawMessage(nil), stored...)
}
