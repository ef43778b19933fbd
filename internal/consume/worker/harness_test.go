package worker_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/consume/worker"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/runtime"
)

const (
	visibility = 30 * time.Second
	grace      = 25 * time.Second
)

var errDown = errors.New("SQS is down")

// sqs is the broker's core as a worker's queue, on the test's clock.
type sqs struct {
	consumer envvar.Consumer
	tags     map[string]string
	// hideLag is how long after a successful visibility change its answer arrives.
	hideLag time.Duration
	// receiveLag is how long messages take to arrive once SQS has hidden them.
	receiveLag time.Duration
	// latency is how long a receive or a delete takes to arrive, and recheck how often a long poll looks.
	latency, recheck time.Duration
	protect          func(context.Context, time.Duration) error
	table            engine.Table
	announce         func(context.Context, wire.Message) error

	mu         sync.Mutex
	jobs, dead *broker.Queue
	down       map[string]bool
	calls      map[string]int
	// replay is handed to the next receive, as a duplicate delivery.
	replay  []*engine.Record
	handled []string
}

func newSQS(t *testing.T, name string) *sqs { return newSQSWithCount(t, name, 3) }

func newSQSWithCount(t *testing.T, name string, maxReceiveCount int) *sqs {
	b := broker.New(broker.Options{})
	s := &sqs{down: map[string]bool{}, calls: map[string]int{}, recheck: time.Second}
	s.consumer = envvar.Consumer{
		QueueURL: "http://sqs/1/" + name, DeadLetterURL: "http://sqs/1/" + naming.DeadLetter(name),
		MaxReceiveCount: maxReceiveCount, VisibilityTimeout: visibility,
	}
	var err error
	if s.dead, err = b.CreateQueue(naming.DeadLetter(name), broker.Settings{}); err != nil {
		t.Fatal(err)
	}
	if s.jobs, err = b.CreateQueue(name, broker.Settings{DeadLetterQueue: s.dead.Name(), MaxReceiveCount: maxReceiveCount}); err != nil {
		t.Fatal(err)
	}
	return s
}

// send gives a FIFO message its body's first letter as its group.
func (s *sqs) send(t *testing.T, bodies ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, body := range bodies {
		message := wire.Message{Body: body}
		if s.jobs.FIFO() {
			message.GroupID, message.DeduplicationID = body[:1], body
		}
		if _, err := s.jobs.Send(time.Now(), message, broker.SendOptions{}); err != nil {
			t.Fatal(err)
		}
	}
}

func (s *sqs) locked(action func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	action()
}

func (s *sqs) setDown(down bool, calls ...string) {
	s.locked(func() {
		for _, call := range calls {
			s.down[call] = down
		}
	})
}

func (s *sqs) count(call string) (n int) {
	s.locked(func() { n = s.calls[call] })
	return n
}

func (s *sqs) wantCounts(t *testing.T, want broker.Counts) {
	t.Helper()
	s.locked(func() {
		t.Helper()
		if got := s.jobs.Counts(time.Now()); got != want {
			t.Errorf("the queue holds %+v, want %+v", got, want)
		}
	})
}

func (s *sqs) wantHandled(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.handled, want) {
		t.Errorf("handlers began on %q, want %q", s.handled, want)
	}
}

func (s *sqs) Receive(ctx context.Context, most int, visibility time.Duration) (records []*engine.Record, err error) {
	s.locked(func() {
		s.calls["receive"]++
		s.calls["polling"]++
	})
	defer s.locked(func() { s.calls["polling"]-- })
	time.Sleep(s.latency)
	for end := time.Now().Add(quota.MaxLongPoll); time.Now().Before(end); {
		s.locked(func() {
			if s.down["receive"] {
				err = errDown
			} else if records, s.replay = s.replay, nil; records == nil {
				records, err = s.receive(most, visibility)
			}
			if s.down["reply"] && records != nil {
				records, err, s.down["reply"] = nil, errDown, false
			}
		})
		if records != nil && s.receiveLag > 0 && !sleep.For(ctx, s.receiveLag) {
			return nil, ctx.Err()
		}
		for _, record := range records {
			if err := worker.MakeRoom(ctx, record.Size()); err != nil {
				return nil, err
			}
		}
		if err != nil || records != nil {
			return records, err
		}
		if !sleep.For(ctx, s.recheck) {
			return nil, ctx.Err()
		}
	}
	return nil, nil
}

func (s *sqs) receive(most int, visibility time.Duration) (records []*engine.Record, err error) {
	messages, err := s.jobs.Receive(time.Now(), broker.ReceiveOptions{Max: most, Visibility: &visibility}, nil)
	for _, m := range messages {
		records = append(records, &engine.Record{
			Message: m.Message, ID: m.ID, ReceiveCount: m.ReceiveCount, Receipt: engine.Receipt{Handle: m.ReceiptHandle},
			SentAt: m.SentAt, FirstReceivedAt: m.FirstReceivedAt,
		})
	}
	return records, err
}

func (s *sqs) each(call string, entries int, do func(i int) error) []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[call]++
	results := make([]error, entries)
	for i := range results {
		if s.down[call] || i == 0 && s.down["first "+call] {
			results[i] = errDown
		} else if err := do(i); err != nil {
			results[i] = errors.Join(engine.ErrNotHeld, err)
		}
	}
	return results
}

func (s *sqs) Hide(_ context.Context, changes []engine.VisibilityChange) []error {
	results := s.each("hide", len(changes), func(i int) error {
		return s.jobs.ChangeVisibility(time.Now(), changes[i].Handle, changes[i].For)
	})
	if results[0] == nil {
		time.Sleep(s.hideLag)
	}
	return results
}

func (s *sqs) Delete(_ context.Context, receipts []engine.Receipt) []error {
	time.Sleep(s.latency)
	return s.each("delete", len(receipts), func(i int) error {
		_, err := s.jobs.Delete(time.Now(), receipts[i].Handle)
		return err
	})
}

func (s *sqs) DeadLetter(_ context.Context, message wire.Message) error {
	return s.each("copy", 1, func(int) error {
		_, err := s.dead.Send(time.Now(), message, broker.SendOptions{})
		return err
	})[0]
}

func (s *sqs) Tags(context.Context) (tags map[string]string, err error) {
	err = s.each("tags", 1, func(int) error {
		tags = s.tags
		return nil
	})[0]
	return tags, err
}

func (s *sqs) CountHidden(context.Context) (count int, _ error) {
	s.locked(func() { count = s.jobs.Counts(time.Now()).InFlight })
	return count, nil
}

func (s *sqs) Fetch(context.Context, wire.Pointer) (io.ReadCloser, int64, error) {
	return nil, 0, errors.ErrUnsupported
}

type running struct {
	terminate context.CancelFunc
	ended     chan error
	tallies   chan engine.Tally
}

func (r running) stop() error {
	r.terminate()
	return <-r.ended
}

func (s *sqs) start(t *testing.T, opts runtime.Options, fn func(context.Context, string) error) running {
	logger := slog.New(slog.DiscardHandler)
	h := runtime.TaskHandler(runtime.NoResult(func(ctx context.Context, body string) error {
		s.locked(func() { s.handled = append(s.handled, body) })
		return fn(ctx, body)
	}), opts)
	e, err := engine.New((*engine.Handler)(h), engine.Config{Consumer: s.consumer, Queue: s, Table: s.table, Announce: s.announce, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	ctx, terminate := context.WithCancel(t.Context())
	r := running{terminate, make(chan error, 1), make(chan engine.Tally, 1000)}
	go func() {
		r.ended <- worker.Run(ctx, worker.Config{
			Engine: e, Queue: s, Consumer: s.consumer, Logger: logger, Grace: grace, Protect: s.protect,
			Measure: func(tally engine.Tally, _ time.Duration) { r.tallies <- tally },
		})
		close(r.ended)
	}()
	t.Cleanup(func() { _ = r.stop() })
	return r
}

func takes(d time.Duration) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error {
		sleep.For(ctx, d)
		return ctx.Err()
	}
}
