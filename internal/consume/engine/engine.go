// Package engine applies the delivery rules to received messages. Lambda, the polling
// worker, vq dev and runtimetest all run it; it reaches AWS only through a Queue and a Table.
package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/consume/bulk"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/jobs"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Record is one received message, as SQS holds it.
type Record struct {
	wire.Message
	Receipt
	ID             string
	ReceiveCount   int
	SequenceNumber string
	// SentAt and FirstReceivedAt are zero if SQS did not say.
	SentAt, FirstReceivedAt time.Time
	// Problem says why the record could not be read whole. Such a record is never
	// copied, since the copy would lose something; SQS moves the original instead.
	Problem error

	follows  bool   // an earlier record of its lane arrived with it
	turn     uint32 // for a bulk handler, the number of its lane in the order of arrival
	position int    // in its invocation
	seat     *bulk.Seat
	past     recollection
	job      jobTry
	key      atomic.Pointer[string] // what its MessageKey returned, fit for a log
	running  atomic.Bool            // its handler has started, and not returned
}

// Redelivered reports whether the message has been received before.
func (r *Record) Redelivered() bool { return r.ReceiveCount > 1 }

// Receipt is the right to delete or hide one received message.
type Receipt struct {
	QueueARN string // empty for the consumer's own queue
	Handle   string
}

// VisibilityChange asks that a message stay invisible for a whole number of seconds from now.
type VisibilityChange struct {
	Receipt
	For time.Duration
}

// ErrNotHeld marks a Hide or Delete that SQS refused because the receipt is no longer good.
var ErrNotHeld = errors.New("the message is no longer held")

// Queue is the engine's way to the outside. Hide and Delete get at most ten entries,
// all of one queue, and return one error or nil for each.
type Queue interface {
	Fetch(ctx context.Context, at wire.Pointer) (body io.ReadCloser, size int64, err error)
	DeadLetter(ctx context.Context, message wire.Message) error
	Hide(ctx context.Context, changes []VisibilityChange) []error
	Delete(ctx context.Context, receipts []Receipt) []error
	// Tags and CountHidden ask about the consumer's own queue.
	Tags(ctx context.Context) (map[string]string, error)
	CountHidden(ctx context.Context) (int, error)
}

// Config is what an Engine runs with. Only Queue and Logger are required.
type Config struct {
	Consumer envvar.Consumer
	Queue    Queue
	Logger   *slog.Logger
	// Table keeps each message's history. Without one, only the safeguards give a failing message up.
	Table Table
	// Jobs is required if the Consumer has a JobTable.
	Jobs jobs.Table
	// Announce sends to the queue that Consumer.OnDeadLetter names. The message may be too large for SQS.
	Announce func(ctx context.Context, message wire.Message) error
	// MemoryBytes is the process's memory, which bounds large payloads. Zero means 256 MB.
	MemoryBytes int64
	// Observe gets every delivery's outcome, from several goroutines at once.
	Observe func(Outcome)
	// ObserveStart is told of each delivery that is given to the handler, in the same way.
	ObserveStart func(wire.Start)
	// Wait stands in for the wait before a quick retry. It returns false to give up.
	Wait func(ctx context.Context, d time.Duration) bool
	// Now stands in for time.Now, as the clock that a Record's times are on.
	Now func() time.Time
	// Roll stands in for the random number, from 0 to 1, that jitters a wait.
	Roll func() float64
}

// Engine runs one handler. It keeps nothing of a message from one batch to the next.
type Engine struct {
	spec     Spec
	config   Config
	payloads *semaphore.Weighted

	tags         lookup[map[string]string]
	tagsRefused  bool // guarded by tags.asking
	hidden       lookup[int]
	table        tableHealth
	tableCalls   *semaphore.Weighted
	neededCalls  *semaphore.Weighted
	snoozeWarned sync.Once

	// A bulk handler's failed messages all have one roll, so that they return as a batch.
	bulkRoll float64
	turns    atomic.Uint32
}

const defaultMemoryBytes = 256 << 20

// New returns an engine, or what is wrong with the handler's options.
func New(handler *Handler, config Config) (*Engine, error) {
	spec, err := SpecOf(handler)
	if err != nil {
		return nil, err
	}
	config.MemoryBytes = cmp.Or(config.MemoryBytes, defaultMemoryBytes)
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Wait == nil {
		config.Wait = sleep.For
	}
	if config.Roll == nil {
		config.Roll = rand.Float64
	}
	if spec.TracerProvider != nil {
		spec.Run = withSpan(spec.Run)
	}
	engine := &Engine{spec: spec, config: config, tableCalls: semaphore.NewWeighted(callsAtOnce), neededCalls: semaphore.NewWeighted(neededCallsAtOnce)}
	if spec.Bulk != nil {
		engine.bulkRoll = config.Roll()
	}
	engine.payloads = semaphore.NewWeighted(engine.payloadBudget())
	return engine, nil
}

// IsBulk reports whether the handler takes many messages in one call.
func (e *Engine) IsBulk() bool { return e.spec.Bulk != nil }

// Concurrency is how many messages, or bulk calls, the handler takes at once.
func (e *Engine) Concurrency() int { return e.spec.Concurrency }

// IsFIFO goes by the queue's name: a standard queue's messages may have group ids too.
func (e *Engine) IsFIFO(record *Record) bool {
	return naming.IsFIFO(cmp.Or(record.QueueARN, e.config.Consumer.QueueURL))
}

// QueueName is the physical name of the consumer's queue, else of the record's.
func (e *Engine) QueueName(record *Record) string {
	return naming.Of(cmp.Or(e.config.Consumer.QueueURL, record.QueueARN))
}
