// Package worker long-polls a queue and runs the engine on what it receives, for work
// that outlasts a Lambda invocation.
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/reuse"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// Queue is the engine's queue, and a way to receive from it.
type Queue interface {
	engine.Queue
	// Receive long-polls for at most most messages, and hides them for visibility.
	// As it reads the answer, it asks MakeRoom for each part.
	Receive(ctx context.Context, most int, visibility time.Duration) ([]*engine.Record, error)
}

// Config is what a worker runs with.
type Config struct {
	Engine   *engine.Engine
	Queue    Queue
	Consumer envvar.Consumer
	Logger   *slog.Logger
	// Grace is how long handlers may run on once the worker is told to stop.
	Grace time.Duration
	// Measure gets the counts and the longest delivery of each minute that had any. It may be nil.
	Measure func(tally engine.Tally, longest time.Duration)
	// Protect keeps ECS from stopping the task for term, or with zero ends that. It may be nil.
	Protect func(ctx context.Context, term time.Duration) error
}

const (
	defaultVisibility = 30 * time.Second // SQS's own
	firstBackoff      = 200 * time.Millisecond
	longestBackoff    = 20 * time.Second
	measurePeriod     = time.Minute
)

type worker struct {
	Config
	rules policy.Rules
	// allowed is how long a handler may run.
	visibility, allowed time.Duration

	// stopping ends when no more is to be started; running, when handlers are to be cancelled.
	stopping, running context.Context
	stop              context.CancelFunc
	abandoned         atomic.Bool
	// draining stops receives, so that ECS can stop the task.
	draining atomic.Bool

	failedPolls atomic.Int32 // in a row
	// receiving counts the receives that are with SQS. The room also counts one that waits out a pause or a failure.
	receiving atomic.Int32

	room     *room
	runner   *engine.Runner
	holds    *holds
	deletes  *deletes
	hides    *engine.Batcher[engine.VisibilityChange]
	work     sync.WaitGroup
	activity *activity
	// A call to SQS needs a far deeper stack than a lane, so each has goroutines of its own.
	forCalls, forLanes *reuse.Goroutines

	mu      sync.Mutex
	tails   map[string]*lane
	tally   engine.Tally
	longest time.Duration
}

// Run works until ctx ends, then hands back what it has not started and finishes the rest.
// It returns an error if a handler ignored its cancellation: only ending the process stops that.
func Run(ctx context.Context, config Config) error {
	w := &worker{
		Config:     config,
		rules:      config.Consumer.Rules(),
		visibility: cmp.Or(config.Consumer.VisibilityTimeout, defaultVisibility),
		room:       newRoom(config),
		allowed:    cmp.Or(config.Consumer.Timeout, quota.MaxVisibility),
		hides:      &engine.Batcher[engine.VisibilityChange]{Call: config.Queue.Hide, Linger: policy.Linger},
		tails:      map[string]*lane{},
	}
	w.activity = newActivity(config, w.room.most)
	w.stopping, w.stop = context.WithCancel(ctx)
	defer w.stop()
	running, cancelHandlers := context.WithCancelCause(context.WithoutCancel(ctx))
	w.running = running
	w.holds = newHolds(running, w.stopping, w.visibility, config.Queue)
	w.forCalls, w.forLanes = reuse.New(running), reuse.New(running)
	w.deletes = newDeletes(w.holds, w.forCalls, w.afterDelete)
	w.runner = w.Engine.NewRunner(running, engine.HostInfo{Lease: delivery.Lease{Term: w.visibility}, Allowed: w.allowed, Holds: w.room.most})

	alive, end := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { w.keepHolds(alive) })
	background.Go(func() { w.measure(alive) })
	background.Go(func() { w.keepProtected(alive) })
	background.Go(func() {
		defer cancelHandlers(delivery.ErrShutdown)
		select {
		case <-ctx.Done():
			sleep.For(alive, w.Grace)
		case <-alive.Done():
		}
	})

	w.poll()
	w.work.Wait()
	end()
	background.Wait()
	if w.abandoned.Load() {
		return engine.ErrIgnoredCancellation
	}
	return nil
}

// newRoom has a bulk handler fill its BatchSize, or one receive if there is none: that is the size of its calls.
func newRoom(config Config) *room {
	rules := config.Consumer.Rules()
	r := &room{
		most:         config.Consumer.BatchSize,
		fills:        config.Engine.IsBulk(),
		fifo:         rules.FIFO,
		fetchesAhead: rules.MayFetchAhead(),
		changed:      make(chan struct{}, 1),
	}
	if r.fills {
		r.most = cmp.Or(r.most, quota.BatchEntries)
		r.handlers = r.most
		return r
	}
	r.most = cmp.Or(r.most, quota.StandardBatchSize)
	r.handlers = min(config.Engine.Concurrency(), r.most)
	return r
}

// start runs work that Run must wait for.
func (w *worker) start(on *reuse.Goroutines, work func()) {
	w.work.Add(1)
	on.Go(func() {
		defer w.work.Done()
		work()
	})
}

func (w *worker) extendHolds(ctx context.Context) {
	w.Engine.WarnOfFailures("could not extend the visibility of messages", w.holds.extend(ctx))
}

func (w *worker) keepHolds(alive context.Context) {
	ticker := time.NewTicker(w.holds.Round())
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if w.room.hasSurplus() && w.receiving.Load() == 0 { // or a receive would bring them straight back
				w.holds.giveUpWaiting()
			}
			w.extendHolds(alive)
		case <-alive.Done():
			return
		}
	}
}

func (w *worker) measure(alive context.Context) {
	for more := true; more; {
		more = sleep.For(alive, measurePeriod)
		w.mu.Lock()
		tally, longest := w.tally, w.longest
		w.tally, w.longest = engine.Tally{}, 0
		w.mu.Unlock()
		if w.Measure != nil && tally != (engine.Tally{}) {
			w.Measure(tally, longest)
		}
	}
}
