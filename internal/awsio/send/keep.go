package send

import (
	"context"
	"fmt"

	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// Keeper stores all the entries or none, for a Verbatim sender to send later.
// They have passed every check, and a large body is still in place.
type Keeper func(ctx context.Context, target envvar.Target, entries []Entry) error

// KeepOption returns the queue.Option that has a send go to a Keeper. Package queue
// sets it, which lets package outbox make such an option and keeps it out of the API.
var KeepOption func(Keeper) any

var errNoStamp = delivery.InvalidSend(fmt.Errorf("a message in the outbox needs room for its stamp, by which a repeat is known; "+
	"give it fewer than %d attributes, or a smaller body", quota.Attributes))

// Keep is Send, but hands the entries to keep. A Result's MessageID is the stamp.
func (s Sender) Keep(ctx context.Context, entries []Entry, keep Keeper) []Result {
	// Equal bodies that were written hours apart may be sent in the same second.
	s.Target.ContentDeduplication = false
	ctx, span := s.startSpan(ctx)
	defer span.End()

	all := s.prepareAll(ctx, entries)
	for i := range all {
		stamp := all[i].Attributes.Stamp()
		if all[i].Err == nil && stamp == "" {
			all[i].Err = errNoStamp
		}
		if s.Target.FIFO() && entries[i].DeduplicationID == "" {
			all[i].DeduplicationID = stamp
		}
	}
	results := newBatch(&s, all).results
	var kept []Entry
	for i, entry := range all {
		if results[i].Err == nil {
			results[i].MessageID = entry.Attributes.Stamp()
			kept = append(kept, Entry{Message: entry.whole(), Delay: entry.Delay})
		}
	}
	if len(kept) == 0 {
		return recordResults(span, results)
	}
	if err := keep(ctx, s.Target, kept); err != nil {
		for i := range results {
			if results[i].Err == nil {
				results[i] = Result{Err: err}
			}
		}
	}
	return recordResults(span, results)
}
