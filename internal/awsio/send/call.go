package send

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
)

// The SDK retries a failed call, but not the entries that fail inside a successful one.
const (
	attempts       = 5
	firstRetryWait = 100 * time.Millisecond
)

// call sends the entries at indexes, and again those that were turned away for a passing reason.
func (b *batch) call(ctx context.Context, indexes []int) []Result {
	if err := stopped(ctx); err != nil {
		return slices.Repeat([]Result{{Err: err}}, len(indexes))
	}
	results := make([]Result, len(indexes))
	b.upload(ctx, indexes, results)

	var pending []int // positions in indexes
	for k, result := range results {
		if result.Err == nil {
			pending = append(pending, k)
		}
	}
	for attempt := 1; len(pending) > 0; attempt++ {
		pending = b.attempt(ctx, indexes, pending, results)
		if len(pending) == 0 || attempt == attempts {
			break
		}
		if !sleep.For(ctx, policy.Jitter(firstRetryWait<<(attempt-1))) {
			for _, k := range pending {
				results[k].Err = fmt.Errorf("%w; not sent again: %w", results[k].Err, ctx.Err())
			}
			break
		}
	}
	return results
}

// attempt makes one call with the pending entries, and returns those worth another.
func (b *batch) attempt(ctx context.Context, indexes, pending []int, results []Result) (again []int) {
	entries := make([]Entry, len(pending))
	for n, k := range pending {
		entries[n] = b.entries[indexes[k]].Entry
	}
	answered, err := b.transport.safely(ctx, entries)
	if err != nil {
		answered = b.transport.afterFailure(ctx, entries, err)
	}
	for n, k := range pending {
		results[k] = answered[n]
		results[k].Err = markSizeRefusal(results[k].Err)
		if isPassing(results[k].Err) {
			again = append(again, k)
		}
	}
	return again
}

// afterFailure returns the results of a call that failed whole. If AWS refused it for the sake of one message, each is sent alone.
func (t Transport) afterFailure(ctx context.Context, entries []Entry, err error) (results []Result) {
	if len(entries) == 1 || !IsAboutMessage(err) {
		return slices.Repeat([]Result{{Err: err}}, len(entries))
	}
	for i := range entries {
		alone, err := t.safely(ctx, entries[i:i+1])
		if err != nil {
			alone = []Result{{Err: err}}
		}
		results = append(results, alone...)
	}
	return results
}

// safely is for calls outside the caller's goroutine, where a panic in a user's client would end the process.
func (t Transport) safely(ctx context.Context, entries []Entry) (results []Result, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the client panicked: %v", value)
		}
	}()
	return t(ctx, entries)
}

// upload stores large bodies just before their call, so that none is stored for a message that is held back.
func (b *batch) upload(ctx context.Context, indexes []int, results []Result) {
	var running sync.WaitGroup
	for k, i := range indexes {
		if entry := &b.entries[i]; entry.payload != "" {
			b.uploads <- struct{}{}
			running.Go(func() {
				defer func() { <-b.uploads }()
				results[k].Err = b.putPayload(ctx, entry)
			})
		}
	}
	running.Wait()
}

func (b *batch) putPayload(ctx context.Context, entry *prepared) error {
	if b.store == nil {
		return errors.New("the body must go to S3, but this sender has no S3 client")
	}
	if err := b.store(ctx, entry.pointer, entry.payload); err != nil {
		return kindError{err, ErrNotStored}
	}
	return nil
}
