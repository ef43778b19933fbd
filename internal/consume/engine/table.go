package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/redact"
)

// Table is the queue's own table, or what stands in for it.
type Table interface {
	// Get returns the value of the last Put, or nil.
	Get(ctx context.Context, key string) ([]byte, error)
	// Put replaces the key's value, and keeps it for at least so long.
	Put(ctx context.Context, key string, value []byte, keep time.Duration) error
}

const (
	// tableCallTimeout is short, since a message is waiting and can do without the answer.
	tableCallTimeout = time.Second
	// neededCallTimeout is for an answer that a message cannot do without.
	neededCallTimeout = 5 * time.Second
	// neededCallsAtOnce leaves most of the AWS client's connections to the handlers.
	neededCallsAtOnce = 64
	// silenceKept spares the messages that follow the wait for a table that does not answer.
	silenceKept    = 10 * time.Second
	warningsApart  = time.Minute
	tableFailedLog = "the queue's table failed, so failures and crashes are not counted for now"
)

var (
	// ErrNoTable is the outage of a consumer whose stack is of an earlier release.
	ErrNoTable = errors.New("the consumer was given no table; deploy its stack with this release, " +
		"and take a worker's variables from ConsumerEnvironment")
	errSilent = errors.New("the table did not answer a moment ago")
)

// tableCall is made by callTable, or by awaitTable where a message cannot do without it.
type tableCall func(context.Context) error

// readItem leaves item as it is if the key has no value.
func readItem[Item any](e *Engine, key string, item *Item) tableCall {
	return func(ctx context.Context) error {
		if e.config.Table == nil {
			return ErrNoTable
		}
		value, err := e.config.Table.Get(ctx, key)
		if err != nil || value == nil {
			return err
		}
		if err := json.Unmarshal(value, item); err != nil {
			return fmt.Errorf("item %q cannot be read; delete it: %w", key, err)
		}
		return nil
	}
}

func writeItem[Item any](e *Engine, key string, item Item, keep time.Duration) tableCall {
	return func(ctx context.Context) error {
		if e.config.Table == nil {
			return ErrNoTable
		}
		value, err := json.Marshal(item)
		if err != nil {
			return err
		}
		return e.config.Table.Put(ctx, key, value, keep)
	}
}

// ifStartable drops a call whose record, by the time of the call's turn, may no longer be started.
func ifStartable(record *Record, host Host, call tableCall) tableCall {
	return func(ctx context.Context) error {
		if err := host.Startable(record).Err(); err != nil {
			return err
		}
		return call(ctx)
	}
}

// callTable makes only a few calls at once. All of a large batch's would share the processor, and time out together.
func (e *Engine) callTable(ctx context.Context, call tableCall) error {
	queued := time.Now()
	if err := e.tableCalls.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.tableCalls.Release(1)
	err := e.table.callWithin(ctx, queued, timeForTable(ctx), call)
	e.table.warn(e.config.Logger, err)
	return err
}

// awaitTable starts a call's time once it has its turn, since thousands of a bulk call's rows end at once.
// It makes no call if one has timed out since silentFrom.
func (e *Engine) awaitTable(record *Record, host Host, silentFrom time.Time, call tableCall) error {
	_ = e.neededCalls.Acquire(context.Background(), 1) // each holder has a deadline
	defer e.neededCalls.Release(1)
	ctx, cancel := host.SideContext()
	defer cancel()
	deadline, _ := ctx.Deadline()
	timeout := time.Until(deadline) * 3 / 4 // with all of it, a silent table would pass for a lack of time
	if rules := e.rulesFor(record); rules.ByTime() && rules.MustLeave(e.messageOf(record), "") {
		// A safeguard's copy comes before the table, and so do those of the messages behind it.
		timeout = time.Until(deadline) / 4
		if e.table.answersNone() {
			silentFrom = time.Now().Add(-silenceKept)
		}
	}
	return e.table.callWithin(ctx, silentFrom, min(timeout, neededCallTimeout), call)
}

// timeForTable is a second, or a quarter of the time that ctx has left.
func timeForTable(ctx context.Context) time.Duration {
	if deadline, bounded := ctx.Deadline(); bounded {
		return min(tableCallTimeout, time.Until(deadline)/4)
	}
	return tableCallTimeout
}

// tableHealth is what the last calls have shown.
type tableHealth struct {
	mu         sync.Mutex
	warnedAt   time.Time
	answeredAt time.Time
	// A call that had silentFor timed out at silentAt.
	silentAt  time.Time
	silentFor time.Duration
}

// callWithin makes no call if one has timed out since silentFrom.
func (h *tableHealth) callWithin(ctx context.Context, silentFrom time.Time, timeout time.Duration, call tableCall) error {
	if h.silentSince(silentFrom, timeout) {
		return errSilent
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(bounded)
	if err == nil {
		h.noteAnswer()
	} else if bounded.Err() != nil && ctx.Err() == nil {
		h.noteSilence(timeout)
	}
	return err
}

func (h *tableHealth) noteAnswer() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answeredAt = time.Now()
}

// answersNone tells a silent table from one call that hung: nothing has been answered since that call began.
func (h *tableHealth) answersNone() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.answeredAt.After(h.silentAt.Add(-h.silentFor))
}

func (h *tableHealth) noteSilence(timeout time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.silentAt) < silenceKept {
		timeout = max(timeout, h.silentFor)
	}
	h.silentAt, h.silentFor = time.Now(), timeout
}

// silentSince reports whether a call has timed out since then. One that had only half of timeout says nothing.
func (h *tableHealth) silentSince(then time.Time, timeout time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.silentAt.After(then) && h.silentFor > timeout/2
}

// check fails for a moment after a call has timed out. Whoever can do without the table asks it first.
func (h *tableHealth) check(ctx context.Context) error {
	if h.silentSince(time.Now().Add(-silenceKept), timeForTable(ctx)) {
		return errSilent
	}
	return nil
}

// warn writes at most one line a minute, of a call that was made and failed.
func (h *tableHealth) warn(logger *slog.Logger, err error) {
	if err == nil || errors.Is(err, errSilent) {
		return
	}
	h.mu.Lock()
	due := time.Since(h.warnedAt) >= warningsApart
	if due {
		h.warnedAt = time.Now()
	}
	h.mu.Unlock()
	if due {
		logger.Warn(tableFailedLog, "error", redact.Text(err.Error()))
	}
}
