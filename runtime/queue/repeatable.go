package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

var errNotInHandler = errors.New("queue.Repeatable needs the context of a message that is being handled; " +
	"pass the handler's own, or an Item's in a bulk handler, and leave the option out elsewhere")

// repeater derives the ids of one send's messages from the message that is being handled.
type repeater struct {
	handled *delivery.Delivery
	target  envvar.Target
	taken   []occurrence
}

// occurrence is one of the equal messages of an attempt.
type occurrence struct {
	message delivery.Digest
	number  int
}

func newRepeater(ctx context.Context, target envvar.Target) (*repeater, error) {
	handled := delivery.From(ctx)
	if handled == nil {
		return nil, errNotInHandler
	}
	return &repeater{handled: handled, target: target}, nil
}

// nextID is a stored format: were it to change, a retry across a deploy would send new messages.
// due is zero unless the message is for later.
func (r *repeater) nextID(entry send.Entry, due time.Time) string {
	parts := []string{
		r.handled.Scope, r.handled.DefaultKey, cmp.Or(r.target.TopicARN, r.target.QueueURL),
		entry.Body, entry.GroupID, entry.DeduplicationID, strconv.FormatInt(int64(entry.Delay), 10), due.UTC().Format(time.RFC3339),
	}
	byName := func(a, b wire.Attribute) int { return cmp.Compare(a.Name, b.Name) }
	for _, a := range slices.SortedFunc(slices.Values(entry.Attributes.WithoutTrace()), byName) { // each attempt has a span of its own
		parts = append(parts, a.Name, a.Type, a.Value)
	}
	hash := sha256.New()
	delivery.HashParts(hash, parts...)
	message := delivery.Digest(hash.Sum(nil))
	number := r.handled.Sends.Next(message)
	r.taken = append(r.taken, occurrence{message, number})
	return uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(message[:], "%d", number), wire.RepeatableStampVersion).String()
}

func (r *repeater) stamp(entry send.Entry) send.Entry {
	id := r.nextID(entry, time.Time{})
	entry.Attributes = append(slices.Clip(entry.Attributes), wire.Text(wire.StampAttribute, id))
	return r.deduplicate(entry, id)
}

// deduplicate has a FIFO queue itself drop a repeat, unless the message has an id by other means.
func (r *repeater) deduplicate(entry send.Entry, id string) send.Entry {
	if r.target.FIFO() && !r.target.ContentDeduplication {
		entry.DeduplicationID = cmp.Or(entry.DeduplicationID, id)
	}
	return entry
}

// settle lets a handler that tries a failed message again get the same id. results are in the order of the ids.
func (r *repeater) settle(results []send.Result) {
	for i, taken := range r.taken {
		if results[i].Err != nil {
			r.handled.Sends.GiveBack(taken.message, taken.number)
		}
	}
}
