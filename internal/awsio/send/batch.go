package send

import (
	"context"
	"fmt"

	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

const (
	concurrentCalls   = 32
	concurrentUploads = 8

	none = -1
)

// batch is one Send. Only the goroutine that called Send writes results and ready.
type batch struct {
	transport Transport
	store     Store
	sizeLimit int
	entries   []prepared
	results   []Result
	// next is the entry that follows each in its FIFO group, or none. It becomes ready only
	// once its predecessor is accepted, since a resent entry would land behind its successors.
	next    []int
	ready   []int
	uploads chan struct{} // nil where no body can go to S3
}

// answer is how the entries of one call ended.
type answer struct {
	indexes []int
	results []Result
}

func newBatch(sender *Sender, entries []prepared) *batch {
	b := &batch{
		transport: sender.Transport,
		store:     sender.Store,
		sizeLimit: sender.sizeLimit(),
		entries:   entries,
		results:   make([]Result, len(entries)),
		next:      make([]int, len(entries)),
	}
	if sender.Target.PayloadBucket != "" {
		b.uploads = make(chan struct{}, concurrentUploads)
	}
	fifo, last := sender.Target.FIFO(), map[string]int{}
	for i, entry := range entries {
		b.next[i] = none
		if previous, behind := last[entry.GroupID]; behind {
			b.next[previous] = i
		} else {
			b.admit(i)
		}
		if fifo && entry.GroupID != "" {
			last[entry.GroupID] = i
		}
	}
	for i, entry := range entries {
		if entry.Err != nil {
			b.settle(i, Result{Err: entry.Err})
		}
	}
	return b
}

func (b *batch) admit(i int) {
	if b.entries[i].Err == nil {
		b.ready = append(b.ready, i)
	}
}

// settle records how an entry ended, and lets its group go on or holds it back.
func (b *batch) settle(i int, result Result) {
	b.results[i] = result
	if result.Err == nil {
		if b.next[i] != none {
			b.admit(b.next[i])
		}
		return
	}
	// An entry that failed its own checks keeps its reason, and has held back those behind it.
	for j := b.next[i]; j != none && b.entries[j].Err == nil; j = b.next[j] {
		b.results[j].Err = ErrHeldBack
	}
}

func (b *batch) run(ctx context.Context) {
	answers := make(chan answer)
	for running := 0; running > 0 || len(b.ready) > 0; running-- {
		for ; running < concurrentCalls && len(b.ready) > 0; running++ {
			indexes := b.takeCall()
			go func() { answers <- answer{indexes, b.call(ctx, indexes)} }()
		}
		done := <-answers
		for k, i := range done.indexes {
			b.settle(i, done.results[k])
		}
	}
}

// takeCall takes as many ready entries as fit one call. Each fits by itself.
func (b *batch) takeCall() []int {
	count, size := 0, 0
	for count < min(len(b.ready), quota.BatchEntries) {
		size += b.entries[b.ready[count]].Size()
		if size > b.sizeLimit {
			break
		}
		count++
	}
	indexes := b.ready[:count:count]
	b.ready = b.ready[count:]
	return indexes
}

// handOver gives the entries to a test's outbox, in input order.
func (b *batch) handOver(ctx context.Context, outbox backend.Outbox, target envvar.Target) {
	for i, entry := range b.entries {
		if b.results[i].Err != nil {
			continue
		}
		result := Result{Err: stopped(ctx)}
		if result.Err == nil {
			result.MessageID, result.Err = outbox.Accept(ctx, target, entry.whole(), policy.WholeSeconds(entry.Delay))
		}
		b.settle(i, result)
	}
}

// stopped is the reason not to start anything more under ctx, or nil.
func stopped(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("not sent: %w", err)
	}
	return nil
}
