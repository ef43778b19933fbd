package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/reuse"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

const (
	deleteTries = 5
	// overtakenTries, which last about five minutes, are for a message that would come back behind deleted ones of its group.
	overtakenTries = 20
)

// deletion is a message on its way out of the queue.
type deletion struct {
	trail *trail
	held  *hold
	// outcome is nil if the engine asked for the delete, and has yet to finish the message.
	outcome *engine.Outcome
	due     time.Time
	err     error
}

// trail is the finished messages of one lane. They are deleted in order, one call after another,
// and none after a failure: a message would otherwise come back behind its deleted successors.
type trail struct {
	pending sync.WaitGroup

	// These are guarded by deletes.mu.
	waiting []*deletion
	inCall  bool
	err     error
	// undeleted stay held until the lane ends, or they could run elsewhere beside the rest of their group.
	undeleted []*hold
}

// deletes gathers deletions into calls. A call leaves when it is full, or when one of its deletions is due.
type deletes struct {
	holds *holds
	calls *reuse.Goroutines
	// ended is told of each call's deletions, before their trails go on.
	ended func([]*deletion)

	mu      sync.Mutex
	ready   []*trail // with deletions waiting, and none in a call
	entries int      // of those
	due     time.Time
	timer   *time.Timer
}

func newDeletes(holds *holds, calls *reuse.Goroutines, ended func([]*deletion)) *deletes {
	ds := &deletes{holds: holds, calls: calls, ended: ended}
	ds.timer = time.AfterFunc(time.Hour, func() {
		ds.mu.Lock()
		defer ds.mu.Unlock()
		ds.dispatch()
	})
	ds.timer.Stop()
	return ds
}

// add returns the error of the trail's first failed deletion, if there has been one.
func (ds *deletes) add(d *deletion) error {
	t := d.trail
	t.pending.Add(1)
	ds.mu.Lock()
	defer ds.mu.Unlock()
	t.waiting = append(t.waiting, d)
	if !t.inCall {
		if len(t.waiting) == 1 {
			ds.ready = append(ds.ready, t)
		}
		ds.count(d)
		ds.dispatch()
	}
	return t.err
}

// await returns once the trail has no deletion left, with the error of the first that failed.
func (ds *deletes) await(t *trail) error {
	t.pending.Wait()
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return t.err
}

// count notes a deletion of a ready trail. It needs the lock, as do dispatch and takeCall.
func (ds *deletes) count(d *deletion) {
	if ds.entries == 0 || d.due.Before(ds.due) {
		ds.due = d.due
		ds.timer.Reset(time.Until(d.due))
	}
	ds.entries++
}

func (ds *deletes) dispatch() {
	for ds.entries >= quota.BatchEntries || ds.entries > 0 && time.Until(ds.due) <= 0 {
		call := ds.takeCall()
		ds.calls.Go(func() { ds.run(call) })
	}
}

func (ds *deletes) takeCall() []*deletion {
	call := make([]*deletion, 0, quota.BatchEntries)
	for len(ds.ready) > 0 && len(call) < quota.BatchEntries {
		t := ds.ready[0]
		taken := min(len(t.waiting), quota.BatchEntries-len(call))
		for _, d := range t.waiting[:taken] {
			d.err = t.err
			call = append(call, d)
		}
		ds.entries -= len(t.waiting)
		ds.ready = ds.ready[1:]
		t.waiting, t.inCall = t.waiting[taken:], true
	}
	return call
}

func (ds *deletes) run(call []*deletion) {
	ds.delete(call)
	ds.ended(call)

	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, d := range call {
		t := d.trail
		if d.err != nil {
			t.err = cmp.Or(t.err, d.err)
			t.undeleted = append(t.undeleted, d.held)
		}
		if t.inCall && len(t.waiting) > 0 {
			ds.ready = append(ds.ready, t)
			for _, next := range t.waiting {
				ds.count(next)
			}
		}
		t.inCall = false
		t.pending.Done()
	}
	ds.dispatch()
}

// delete sets the error of each deletion that has none yet, after several tries.
func (ds *deletes) delete(call []*deletion) {
	var left []*deletion
	for _, d := range call {
		if d.err == nil {
			left = append(left, d)
		}
	}
	for try := 0; len(left) > 0; try++ {
		var failed bool
		left, failed = ds.try(left)
		if !failed {
			continue
		}
		if try+1 >= deleteTries {
			left = slices.DeleteFunc(left, func(d *deletion) bool { return !d.isOvertakenIn(call) })
		}
		if len(left) == 0 || try+1 >= overtakenTries {
			return
		}
		if !sleep.For(ds.holds.running, policy.Doubled(firstBackoff, try, longestBackoff)) {
			return
		}
	}
}

// isOvertakenIn reports whether the call has deleted a later message of its lane. SQS fails entries one by one.
func (d *deletion) isOvertakenIn(call []*deletion) bool {
	behind := call[slices.Index(call, d)+1:]
	return slices.ContainsFunc(behind, func(later *deletion) bool { return later.trail == d.trail && later.err == nil })
}

// try makes one call. It returns the deletions that are worth another, and whether any of those met a failure.
func (ds *deletes) try(call []*deletion) (again []*deletion, failed bool) {
	receipts, ours := make([]engine.Receipt, len(call)), make([]bool, len(call))
	for i, d := range call {
		receipts[i], ours[i] = ds.holds.leave(d.held)
	}
	ctx, cancel := context.WithTimeout(context.Background(), engine.SideCallTimeout)
	defer cancel()
	for i, err := range ds.holds.queue.Delete(ctx, receipts) {
		d := call[i]
		d.err = err
		switch newest, _ := ds.holds.latest(d.held); {
		case newest != receipts[i]:
			d.err = cmp.Or(err, engine.ErrNotHeld)
			again = append(again, d)
		case !ours[i]:
			d.err = cmp.Or(err, engine.ErrLost) // SQS reports success for a stale receipt too
		case err != nil && !errors.Is(err, engine.ErrNotHeld):
			again, failed = append(again, d), true
		}
	}
	return again, failed
}
