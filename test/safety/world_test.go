// Package safety_test runs the real engine and worker against the broker for days of virtual
// time, from a resolved intent, and checks whom they blame.
package safety_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/consume/worker"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/pace"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/internal/emulator/localstore"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
	"github.com/venturequeue/venturequeue/runtime"
	"github.com/venturequeue/venturequeue/runtime/flow"
)

// A fault is what is wrong with a message for good. A healthy one has none.
type fault string

const (
	crashes        fault = "crashes"
	hangs          fault = "hangs"
	ignoresContext fault = "ignores its context"
	fails          fault = "fails"
	isPermanent    fault = "is permanent"
	isInvalid      fault = "is invalid"
	snoozesForEver fault = "snoozes for ever"
)

var faults = []fault{crashes, hangs, ignoresContext, fails, isPermanent, isInvalid, snoozesForEver}

type job struct {
	group string
	// It is sent gap after the job before it.
	gap, work time.Duration
	fault     fault
	// Until recovers has passed since the start, the job returns early instead of working.
	early    error
	recovers time.Duration
	// It then fails so many times more, however old it is by then.
	stumbles int
	// Its second try returns this error, as do its fourth and so on.
	everyOtherTry error
}

// window is a span of time since the start.
type window struct{ from, until time.Duration }

func (w window) holds(start time.Time) bool {
	return time.Since(start) >= w.from && time.Since(start) < w.until
}

// left is how much longer the window holds.
func (w window) left(start time.Time) time.Duration {
	if !w.holds(start) {
		return 0
	}
	return w.until - time.Since(start)
}

type scenario struct {
	queue             intents.QueueIntent
	concurrency       int
	redelivery        runtime.Backoff
	jobs              []job
	outage, throttled window
	paused, tableDown window
	// One call to AWS in lossEvery is cut, one standard message in twinEvery also goes to
	// another process, and every failEvery-th try fails. Zero means none.
	lossEvery, twinEvery, failEvery int
	// Each try first takes a turn under this limit, if it has a rate.
	limit        pace.Limit
	seed         uint64
	restartEvery time.Duration // a worker gets SIGTERM this often, restarts times
	restarts     int
	// A bulk handler may name its bad rows with Fail.
	bulk, namesBadRows bool
	// hook gives the queue an OnDeadLetter.
	hook bool
}

type world struct {
	scenario
	t        *testing.T
	start    time.Time
	consumer envvar.Consumer
	sqs      *sqs
	drained  context.CancelFunc
	offline  *backend.Backend
	twins    sync.WaitGroup

	// These are guarded by sqs.mu.
	succeeded, dead, gone map[int]bool
	diedLate              map[int]bool // about to expire, as behind an endless snooze
	tries                 map[int]int  // that got as far as their work
	receives, toldAt      map[int]int  // a job's receive count now, and when its hook was first told
	allTries              int
	harms                 []string
	calls                 int // of a bulk handler
}

var errBroken = errors.New("broken")

// run returns every harm done: a healthy message that is dead or never ran, a faulty one
// that is not dead, one that expired, one that ran ahead of its group, and one that ran after its hook was told.
func (s scenario) run(t *testing.T) []string { return s.play(t).harms }

func (s scenario) play(t *testing.T) *world {
	s.queue.ID = "jobs"
	queue, err := s.queue.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	w := &world{
		scenario: s, t: t, start: time.Now(), succeeded: map[int]bool{}, dead: map[int]bool{}, gone: map[int]bool{},
		diedLate: map[int]bool{}, tries: map[int]int{}, receives: map[int]int{}, toldAt: map[int]int{},
	}
	ctx, drained := context.WithTimeout(t.Context(), wiring.Retention(queue)+time.Hour)
	defer drained()
	w.drained, w.offline = drained, &backend.Backend{Store: localstore.New(time.Now)}
	w.provision(queue)
	if queue.ExternalConsumer {
		w.runWorkers(ctx)
	} else {
		w.runLambda(ctx)
	}
	w.twins.Wait()
	time.Sleep(3 * queue.Timeout) // lets the handlers of dead processes end

	for i, job := range s.jobs {
		switch {
		case job.fault == "" && (w.dead[i] || !w.succeeded[i]):
			w.harm("healthy job %d: dead %v, succeeded %v", i, w.dead[i], w.succeeded[i])
		case job.fault != "" && !w.dead[i]:
			w.harm("job %d %s, and is not dead", i, job.fault)
		case job.fault == "" && w.toldAt[i] > 0:
			w.harm("the hook was told of healthy job %d", i)
		case s.hook && w.dead[i] && w.toldAt[i] == 0 && job.fault != snoozesForEver && !w.diedLate[i]: // a safeguard does not wait for the hook
			w.harm("job %d is dead, and its hook was not told", i)
		}
	}
	return w
}

func (w *world) harm(format string, args ...any) {
	w.harms = append(w.harms, fmt.Sprintf(format, args...))
}

func indexOf(body string) (i int) {
	_, _ = fmt.Sscan(body, &i)
	return i
}

func (w *world) provision(queue intents.Queue) {
	name := naming.WithSuffix("jobs", queue.Type == intents.FIFO)
	w.consumer = wiring.Consumer(queue, intents.Small, wiring.Addresses{QueueURL: "q/" + name, DeadLetterURL: "q/" + naming.DeadLetter(name)})
	if w.limit.Rate > 0 {
		w.consumer.Limits = []pace.Limit{w.limit}
	}
	if w.hook {
		w.consumer.OnDeadLetter = "hook"
	}
	rules := w.consumer.Rules()
	b := broker.New(broker.Options{Observe: func(event broker.Event) {
		i := indexOf(event.Message.Body)
		switch {
		case event.Queue != name:
			w.dead[i], w.diedLate[i] = true, time.Since(w.start) >= rules.AboutToExpire()
		case event.Kind == broker.Expired:
			w.harm("job %d expired", i)
			fallthrough
		case event.Kind == broker.Deleted, event.Kind == broker.DeadLettered:
			w.dead[i] = w.dead[i] || event.Kind == broker.DeadLettered
			w.gone[i] = true
			if len(w.gone) == len(w.jobs) {
				w.drained()
			}
		}
	}})
	dead, deadErr := b.CreateQueue(naming.DeadLetter(name), broker.Settings{Retention: wiring.DeadLetterRetention})
	jobs, err := b.CreateQueue(name, broker.Settings{
		Retention: wiring.Retention(queue), DeadLetterQueue: naming.DeadLetter(name), MaxReceiveCount: queue.MaxReceiveCount,
	})
	if err := errors.Join(deadErr, err); err != nil {
		w.t.Fatal(err)
	}
	w.sqs = &sqs{
		jobs: jobs, dead: dead, items: map[string][]byte{}, changed: make(chan struct{}), delivered: w.maybeTwin,
		random: rand.New(rand.NewPCG(w.seed, 2)), lossEvery: w.lossEvery,
		paused:    func() time.Duration { return w.paused.left(w.start) },
		tableDown: func() bool { return w.tableDown.holds(w.start) },
	}
	go w.send()
	synctest.Wait()
}

func (w *world) send() {
	for i, job := range w.jobs {
		time.Sleep(job.gap)
		message := wire.Message{Body: fmt.Sprint(i)}
		if w.sqs.jobs.FIFO() {
			message.GroupID, message.DeduplicationID = "g"+job.group, message.Body
		}
		if err := w.sqs.call(func(now time.Time) error {
			_, err := w.sqs.jobs.Send(now, message, broker.SendOptions{})
			return err
		}); err != nil {
			w.t.Error(err)
		}
	}
}

// maybeTwin has another process run the same delivery, a moment later.
func (w *world) maybeTwin(record *engine.Record) {
	w.sqs.mu.Lock()
	defer w.sqs.mu.Unlock()
	w.receives[indexOf(record.Body)] = record.ReceiveCount
	if w.sqs.jobs.FIFO() || w.throttled.holds(w.start) || !w.sqs.oneIn(w.twinEvery) {
		return
	}
	twin := &engine.Record{
		Message: record.Message, ID: record.ID, ReceiveCount: record.ReceiveCount, Receipt: record.Receipt,
		SentAt: record.SentAt, FirstReceivedAt: record.FirstReceivedAt,
	}
	after := time.Duration(w.sqs.random.Int64N(int64(w.consumer.Timeout / 4)))
	w.twins.Go(func() {
		time.Sleep(after)
		p, e := w.newProcess()
		defer p.kill()
		w.invoke(p, e, []*engine.Record{twin})
	})
}

func (w *world) newProcess() (process, *engine.Engine) {
	p := process{sqs: w.sqs}
	p.alive, p.kill = context.WithCancel(backend.With(context.Background(), w.offline))
	opts := runtime.Options{Concurrency: w.concurrency, Redelivery: w.redelivery}
	handler := runtime.Handle(func(ctx context.Context, body string) error { return w.handle(ctx, p, indexOf(body)) }, opts)
	if w.bulk {
		handler = runtime.BulkHandler(func(ctx context.Context, items []*runtime.Item[string]) error { return w.handleBulk(ctx, p, items) }, opts)
	}
	e, err := engine.New((*engine.Handler)(handler), engine.Config{
		Consumer: w.consumer, Queue: p, Table: p, Logger: slog.New(slog.DiscardHandler),
		Announce: func(_ context.Context, notice wire.Message) error { return w.tellHook(p, indexOf(notice.Body)) },
	})
	if err != nil {
		w.t.Fatal(err)
	}
	return p, e
}

func (w *world) tellHook(p process, i int) error {
	return p.request(func(time.Time) error {
		w.toldAt[i] = cmp.Or(w.toldAt[i], w.receives[i])
		return nil
	})
}

// checkHook allows a delivery that SQS had made before the hook was told.
func (w *world) checkHook(i, receiveCount int) {
	if w.toldAt[i] > 0 && receiveCount > w.toldAt[i] {
		w.harm("job %d ran after its hook was told", i)
	}
}

func (w *world) handle(ctx context.Context, p process, i int) error {
	job := w.jobs[i]
	if w.outage.holds(w.start) {
		return &delivery.OutageError{Err: errBroken}
	}
	err := p.try(func(time.Time) error {
		w.checkOrder(i)
		w.checkHook(i, runtime.MessageFrom(ctx).ReceiveCount)
		return nil
	})
	if err != nil {
		return err
	}
	if time.Since(w.start) < job.recovers {
		return job.early
	}
	if w.limit.Rate > 0 {
		if err := flow.Take(ctx, w.limit.ID, ""); err != nil {
			return err
		}
	}
	if !sleep.For(ctx, job.work) {
		return ctx.Err()
	}
	if err := w.stumble(p, i); err != nil {
		return err
	}
	if err := w.suffer(ctx, p, job.fault); err != nil {
		return err
	}
	return p.try(func(time.Time) error { w.succeeded[i] = true; return nil })
}

// stumble returns the passing errors that go by count and not by time.
func (w *world) stumble(p process, i int) error {
	return p.try(func(time.Time) error {
		w.tries[i]++
		w.allTries++
		if w.tries[i] <= w.jobs[i].stumbles || w.failEvery > 0 && w.allTries%w.failEvery == 0 {
			return errBroken
		}
		if w.tries[i]%2 == 0 {
			return w.jobs[i].everyOtherTry
		}
		return nil
	})
}

// suffer does what a fault does to its handler.
func (w *world) suffer(ctx context.Context, p process, fault fault) error {
	switch fault {
	case crashes:
		p.kill()
	case hangs:
		<-ctx.Done()
	case ignoresContext:
		time.Sleep(2*w.consumer.Timeout + time.Second)
	case isPermanent:
		return runtime.Permanent(errBroken)
	case isInvalid:
		return engine.Invalid(errBroken)
	case snoozesForEver:
		return runtime.Snooze(time.Second)
	case "":
		return nil
	}
	return errBroken
}

func (w *world) checkOrder(i int) {
	if !w.sqs.jobs.FIFO() {
		return
	}
	for earlier, job := range w.jobs[:i] {
		if job.group == w.jobs[i].group && !w.succeeded[earlier] && !w.dead[earlier] {
			w.harm("job %d ran ahead of job %d", i, earlier)
		}
	}
}

// runLambda is Lambda's poller, with one invocation at a time.
func (w *world) runLambda(ctx context.Context) {
	p, e := w.newProcess()
	defer func() { p.kill() }()
	for {
		records, err := w.sqs.receive(ctx, w.consumer.BatchSize, w.consumer.VisibilityTimeout)
		if errors.Is(err, broker.OverLimit) {
			time.Sleep(time.Second)
			continue
		}
		if err != nil {
			return
		}
		if p.alive.Err() != nil {
			p, e = w.newProcess()
		}
		if !w.throttled.holds(w.start) {
			w.invoke(p, e, records)
		}
	}
}

func (w *world) invoke(p process, e *engine.Engine, records []*engine.Record) {
	ctx, cancel := context.WithTimeout(p.alive, w.consumer.Timeout)
	defer cancel()
	result := e.Process(ctx, records, "")
	if result.Abandoned {
		p.kill()
	}
	failed := map[string]bool{}
	for _, id := range result.Failed {
		failed[id] = true
	}
	for _, record := range records {
		if !failed[record.ID] {
			_ = p.try(func(now time.Time) error { // Lambda's own deletes get through
				_, err := p.jobs.Delete(now, record.Handle)
				return err
			})
		}
	}
}

// runWorkers keeps one worker running, as a container service does.
func (w *world) runWorkers(ctx context.Context) {
	for restarts := 0; ctx.Err() == nil; restarts++ {
		p, e := w.newProcess()
		running, terminate := context.WithCancel(backend.With(ctx, w.offline))
		stop := context.AfterFunc(p.alive, terminate)
		if restarts < w.restarts {
			time.AfterFunc(w.restartEvery, terminate)
		}
		_ = worker.Run(running, worker.Config{Engine: e, Queue: p, Consumer: w.consumer, Logger: slog.New(slog.DiscardHandler), Grace: time.Second / 2})
		stop()
		terminate()
		p.kill()
		time.Sleep(time.Second)
	}
}
