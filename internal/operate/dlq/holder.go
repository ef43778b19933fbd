package dlq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/venturequeue/venturequeue/internal/awsio/sqsbatch"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

const (
	// callsAtOnce bounds the calls of each kind that are under way together.
	callsAtOnce = 8
	callTimeout = time.Minute
	// termPerLetter stretches the visibility timeout when very many letters are held,
	// which keeps renewals to about 40 calls a second.
	termPerLetter = 5 * time.Millisecond
)

// holder keeps received letters hidden until they are dropped or released.
type holder struct {
	queue Queue

	mu   sync.Mutex
	held map[string]hold // by DeadLetterID

	stopRenewing context.CancelFunc
	// renewing keeps a renewal from hiding a letter that has just been let go. It is held
	// across calls, and a wait for a mutex would stop the clock of a test.
	renewing chan struct{}
	renewer  sync.WaitGroup
}

type hold struct {
	handle  string
	renewAt time.Time
}

func newHolder(ctx context.Context, queue Queue) *holder {
	queue.Visibility = cmp.Or(queue.Visibility, DefaultVisibility)
	h := &holder{queue: queue, held: map[string]hold{}, renewing: make(chan struct{}, 1)}
	ctx, h.stopRenewing = context.WithCancel(ctx)
	h.renewer.Go(func() {
		for sleep.For(ctx, queue.Visibility/8) {
			h.renew(ctx)
		}
	})
	return h
}

// term is the visibility timeout to ask for now.
func (h *holder) term() time.Duration {
	return max(h.queue.Visibility, time.Duration(h.count())*termPerLetter).Truncate(time.Second)
}

func (h *holder) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.held)
}

func (h *holder) add(id, handle string, term time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held[id] = hold{handle: handle, renewAt: time.Now().Add(term / 2)}
}

func (h *holder) handle(id string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held[id].handle
}

// drop forgets a letter. One that was not deleted shows again when its term ends.
func (h *holder) drop(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, id)
}

// remove deletes and drops letters, even after ctx has been cancelled. It returns the ids of those that SQS deleted.
func (h *holder) remove(ctx context.Context, letters []Letter) (map[string]bool, error) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	var (
		calls   errgroup.Group
		mu      sync.Mutex
		deleted = map[string]bool{}
	)
	calls.SetLimit(callsAtOnce)
	for batch := range slices.Chunk(letters, quota.BatchEntries) {
		handles := make([]string, len(batch))
		for i, letter := range batch {
			handles[i] = h.handle(letter.DeadLetterID)
		}
		calls.Go(func() error {
			results, err := sqsbatch.Delete(ctx, h.queue.SQS, h.queue.URL, handles)
			mu.Lock()
			defer mu.Unlock()
			for i, result := range results {
				if result.Err == nil {
					deleted[batch[i].DeadLetterID] = true
					h.drop(batch[i].DeadLetterID)
				}
			}
			return err
		})
	}
	return deleted, calls.Wait()
}

// letGo makes those of the letters that are still held visible, and returns their number.
func (h *holder) letGo(ctx context.Context, ids []string) (int, error) {
	h.renewing <- struct{}{}
	defer func() { <-h.renewing }()
	var handles []string
	for _, id := range ids {
		if handle := h.handle(id); handle != "" {
			handles = append(handles, handle)
		}
	}
	if err := h.hide(context.WithoutCancel(ctx), handles, 0); err != nil {
		return 0, err
	}
	for _, id := range ids {
		h.drop(id)
	}
	return len(handles), nil
}

func (h *holder) renew(ctx context.Context) {
	h.renewing <- struct{}{}
	defer func() { <-h.renewing }()
	term, now := h.term(), time.Now()
	var due []string
	h.mu.Lock()
	for id, held := range h.held {
		if !held.renewAt.After(now) {
			due = append(due, held.handle)
			h.held[id] = hold{handle: held.handle, renewAt: now.Add(term / 2)}
		}
	}
	h.mu.Unlock()
	_ = h.hide(ctx, due, term) // a letter that slips away is received again, and known by its id
}

// release makes every held letter visible, even after ctx has been cancelled.
func (h *holder) release(ctx context.Context) error {
	h.stopRenewing()
	h.renewer.Wait()
	var handles []string
	for held := range maps.Values(h.held) {
		handles = append(handles, held.handle)
	}
	return h.hide(context.WithoutCancel(ctx), handles, 0)
}

// hide reports only failed calls: SQS refuses an entry whose letter is no longer ours.
func (h *holder) hide(ctx context.Context, handles []string, term time.Duration) error {
	var (
		calls  errgroup.Group
		failed atomic.Bool
	)
	calls.SetLimit(callsAtOnce)
	for batch := range slices.Chunk(handles, quota.BatchEntries) {
		if ctx.Err() != nil || failed.Load() {
			break
		}
		hidings := make([]sqsbatch.Hiding, len(batch))
		for i, handle := range batch {
			hidings[i] = sqsbatch.Hiding{Handle: handle, For: term}
		}
		calls.Go(func() error {
			ctx, cancel := uninterrupted(ctx) // an abandoned renewal could land after the release
			defer cancel()
			_, err := sqsbatch.Hide(ctx, h.queue.SQS, h.queue.URL, hidings)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
	}
	return calls.Wait()
}

// uninterrupted is for a call whose effect must be known even after Ctrl-C.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}
