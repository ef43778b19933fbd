package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
)

// hold is the worker's claim on one received message.
type hold struct {
	id string
	// ctx ends when the message is lost, or when handlers are cancelled.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// startable ends when the message is lost, or when the worker begins to stop.
	startable context.Context
	forbid    context.CancelCauseFunc

	// These are guarded by holds.mu.
	receipt    engine.Receipt
	receivedAt time.Time
	// The next extension is due at extendFrom and asks for next; those after it ask for usual.
	extendFrom  time.Time
	next, usual time.Duration
	// asked is what next was when the extension in flight was made.
	asked time.Duration
	// inLineSince is when it was first ready for a handler. It stays zero for a message that is never to be handed back for waiting.
	inLineSince time.Time
	// leaving says that SQS may have deleted it.
	leaving bool
	// behind is the next of its lane, or nil.
	behind *hold
	// At lapses the message is lost, unless it has been extended.
	lapses time.Time
	expiry *time.Timer
	lost   bool
}

// ours goes by the clock as well as the timer, which is late in a process that was paused.
// SQS cannot be asked: on a standard queue it accepts a lapsed receipt, even if another
// consumer now has the message.
func (h *hold) ours() bool {
	if !h.lost && time.Until(h.lapses) <= 0 {
		h.lose()
	}
	return !h.lost
}

func (h *hold) lose() {
	h.lost = true
	h.cancel(engine.ErrLost)
	h.forbid(engine.ErrLost)
	if !h.leaving {
		return
	}
	// Undeleted, it can now run elsewhere, so the rest of its group must stop here.
	for next := h.behind; next != nil; next = next.behind {
		next.cancel(engine.ErrLost)
		next.forbid(engine.ErrLost)
	}
}

// hiddenFor notes a visibility timeout that began no earlier than from.
func (h *hold) hiddenFor(visibility time.Duration, from time.Time) {
	h.lapses = from.Add(safely(visibility))
	h.expiry.Reset(time.Until(h.lapses))
}

// holds keeps received messages invisible until they are released.
type holds struct {
	policy.Holding
	running, stopping context.Context
	queue             engine.Queue

	extending sync.Mutex // held through a whole round of extensions
	mu        sync.Mutex
	byID      map[string]*hold
}

func newHolds(running, stopping context.Context, visibility time.Duration, queue engine.Queue) *holds {
	return &holds{Holding: policy.Holding{Visibility: visibility}, running: running, stopping: stopping, queue: queue, byID: map[string]*hold{}}
}

// safely is the part of a visibility timeout to rely on: SQS's clock started before ours.
func safely(visibility time.Duration) time.Duration {
	return visibility - min(visibility/10, time.Second)
}

// take holds a record. If SQS has delivered it twice, the hold that there is gets the
// new receipt, since only the latest one deletes.
func (hs *holds) take(record *engine.Record, extension time.Duration) (h *hold, isNew bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h = hs.byID[record.ID]
	isNew = h == nil || !h.ours()
	if isNew {
		h = &hold{id: record.ID, next: extension, usual: extension}
		h.ctx, h.cancel = context.WithCancelCause(hs.running)
		h.startable, h.forbid = context.WithCancelCause(hs.stopping)
		h.expiry = time.AfterFunc(hs.First(), func() {
			hs.mu.Lock()
			defer hs.mu.Unlock()
			h.ours()
		})
		hs.byID[record.ID] = h
	}
	h.receipt, h.receivedAt, h.extendFrom = record.Receipt, time.Now(), time.Time{}
	h.hiddenFor(hs.First(), h.receivedAt)
	return h, isNew
}

// extendNextBy changes what the next extension of a lane's holds asks for.
func (hs *holds) extendNextBy(extension time.Duration, held []*hold) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range held {
		h.next, h.extendFrom = extension, time.Time{}
	}
}

// latest returns the hold's newest receipt, and whether the message is still ours.
func (hs *holds) latest(h *hold) (receipt engine.Receipt, ours bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return h.receipt, h.ours()
}

// leave is latest for a message that is about to be deleted.
func (hs *holds) leave(h *hold) (receipt engine.Receipt, ours bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h.leaving = true
	return h.receipt, h.ours()
}

// getInLine notes that a message is ready for a handler, and notices if its hold has lapsed.
func (hs *holds) getInLine(h *hold, mayGiveUp bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	switch {
	case !h.ours(), !mayGiveUp:
		h.inLineSince = time.Time{}
	case h.inLineSince.IsZero():
		h.inLineSince = time.Now()
	}
}

// giveUpWaiting has messages that were fetched for quick handlers, and found slow ones, go to another worker.
// It does nothing to a message that has started.
func (hs *holds) giveUpWaiting() {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.byID {
		if !h.inLineSince.IsZero() && time.Since(h.inLineSince) >= policy.LongestInLine {
			h.forbid(engine.ErrHandlersBusy)
		}
	}
}

// release stops extending a message.
func (hs *holds) release(h *hold) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h.expiry.Stop()
	h.cancel(nil)
	h.forbid(nil)
	if hs.byID[h.id] == h {
		delete(hs.byID, h.id)
	}
}

// lastChange is the request that hides a released message for wait. It first waits out an
// extension in flight, which could otherwise land later and undo it.
func (hs *holds) lastChange(h *hold, wait time.Duration) (change engine.VisibilityChange, ours bool) {
	hs.extending.Lock()
	defer hs.extending.Unlock()
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return engine.VisibilityChange{Receipt: h.receipt, For: engine.VisibilityFor(wait, h.receivedAt)}, h.ours()
}

// extend pushes back the timeouts that are due for it, and returns one error or nil for each.
func (hs *holds) extend(ctx context.Context) []error {
	hs.extending.Lock()
	defer hs.extending.Unlock()
	held, changes := hs.extensions()
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, min(hs.Visibility/2, engine.SideCallTimeout))
	defer cancel()
	results := engine.InTens(ctx, changes, hs.queue.Hide)

	hs.mu.Lock()
	defer hs.mu.Unlock()
	for i, h := range held {
		switch {
		case hs.byID[h.id] != h, h.receipt != changes[i].Receipt:
			results[i] = nil // released, or received again, meanwhile
		case results[i] == nil && h.ours():
			h.hiddenFor(changes[i].For, asked)
			if h.next == h.asked { // else extendNextBy has been called meanwhile
				h.next, h.extendFrom = h.usual, asked.Add(hs.DueAfter(changes[i].For))
			}
		case errors.Is(results[i], engine.ErrNotHeld) && h.leaving:
			results[i] = nil
		case errors.Is(results[i], engine.ErrNotHeld):
			h.lose()
		}
	}
	return results
}

func (hs *holds) extensions() (held []*hold, changes []engine.VisibilityChange) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.byID {
		if !h.ours() || time.Now().Before(h.extendFrom) {
			continue
		}
		if visibility := engine.VisibilityFor(h.next, h.receivedAt); visibility > 0 {
			h.asked = h.next
			held, changes = append(held, h), append(changes, engine.VisibilityChange{Receipt: h.receipt, For: visibility})
		}
	}
	return held, changes
}
