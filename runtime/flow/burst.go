package flow

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	queuetable "github.com/venturequeue/venturequeue/internal/awsio/table"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/devstore"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

const (
	longestEvery = quota.MaxVisibility
	// clockMargin is how far two processes' times, or one's and SQS's, may differ.
	clockMargin = 2 * time.Second
	// burstKept outlasts the longest lease and the longest Every after it. To lose an item later only costs a run.
	burstKept = 48 * time.Hour
	// A message that waits for a run to end looks again after as long as that has taken, within these bounds.
	shortestLook, longestLook = 2 * time.Second, 5 * time.Minute
)

// burstID is a stored format. The hashes fit any key, and keep one that is secret out of the table.
func burstID(queueName, kind, key string) string {
	return fmt.Sprintf("burst/%s/%x", queueName, sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(kind), kind, key)))
}

// burst is what the table holds of one key. It is a stored format.
type burst struct {
	// Owner and Began are of the latest run. It has a lease until HeldUntil, or else has Ended.
	Owner     string    `json:"owner"`
	Began     time.Time `json:"began"`
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	// DoneBegan is when the latest run that succeeded began.
	DoneBegan time.Time `json:"doneBegan,omitzero"`
	// Done is that run's result, on a tracked queue.
	Done keptResult `json:"done,omitzero"`
}

// moment is one time on two clocks, which differ only offline: a running handler skips no time.
type moment struct{ now, forLeases time.Time }

// verdict is what becomes of a message. The zero value runs it.
type verdict struct {
	covered bool
	result  keptResult

	wait     time.Duration
	waitsFor string
}

func (v verdict) runs() bool { return !v.covered && v.wait <= 0 }

// judge is the whole rule, for a message that was sent or scheduled at due.
func (b burst) judge(due time.Time, every time.Duration, at moment) verdict {
	switch {
	case covers(b.DoneBegan, due):
		return verdict{covered: true, result: b.Done}
	case b.HeldUntil.IsZero():
		return verdict{wait: b.Ended.Add(every).Sub(at.now), waitsFor: "its key's next run"}
	case !at.forLeases.Before(b.HeldUntil): // the run crashed, at the latest when its lease ended
		return verdict{wait: b.HeldUntil.Add(every).Sub(at.forLeases), waitsFor: "its key's next run"}
	}
	look := min(max(at.now.Sub(b.Began), shortestLook), longestLook)
	if !covers(b.Began, due) {
		look = max(look, every)
	}
	return verdict{wait: look, waitsFor: "its key's run to end"}
}

// covers reports whether a run surely began after a message was due.
func covers(began, due time.Time) bool { return !due.IsZero() && began.After(due.Add(clockMargin)) }

// bursts is where the keys of a queue are kept.
type bursts struct {
	store   devstore.Updater // nil if the consumer has no table
	offline bool
}

func burstsOf(ctx context.Context) bursts {
	if store := backend.From(ctx).Store; store != nil {
		return bursts{store: store, offline: true}
	}
	consumer := delivery.From(ctx).Consumer
	if consumer.Table == "" {
		return bursts{}
	}
	return bursts{store: queuetable.Table{Name: consumer.Table, QueueURL: consumer.QueueURL, Client: dynamoClient}}
}

// update may call change again, also with what change itself wrote. That returns whether it changed the burst.
func (s bursts) update(ctx context.Context, id string, change func(*burst, moment) bool) error {
	if s.store == nil {
		return engine.ErrNoTable
	}
	return s.store.Update(ctx, id, func(now time.Time, old devstore.Record) (devstore.Record, error) {
		var b burst
		if len(old.Value) > 0 {
			if err := json.Unmarshal(old.Value, &b); err != nil {
				return old, fmt.Errorf("item %q cannot be read; delete it: %w", id, err)
			}
		}
		if !old.HolderEnded.IsZero() { // vq dev knows when a run's process ended, so no lease is waited for
			b.HeldUntil, b.Ended = time.Time{}, old.HolderEnded.UTC()
		}
		at := moment{now: now.UTC(), forLeases: now.UTC()}
		if s.offline {
			at.forLeases = time.Now().UTC()
		}
		if !change(&b, at) {
			return old, nil
		}
		value, err := json.Marshal(b)
		record := devstore.Record{Value: value, Expires: now.Add(burstKept)}
		if !b.HeldUntil.IsZero() {
			record.Holder, record.Outlives = os.Getpid(), true
		}
		return record, err
	})
}

// keptResult is a run's result, for the jobs that it stands for.
type keptResult struct {
	Result json.RawMessage `json:"result,omitempty"`
	Lost   bool            `json:"lost,omitempty"`
}

func keep(result any) keptResult {
	encoded, err := engine.EncodeResult(result)
	return keptResult{Result: encoded, Lost: err != nil}
}

// value is the result of a skipped message.
func (k keptResult) value() any {
	switch {
	case k.Lost:
		return lostResult{}
	case k.Result == nil:
		return nil
	}
	return slices.Clone(k.Result) // messages that arrive together share k
}

// lostResult has a skipped job say that its result is lost, as the job that ran does.
type lostResult struct{}

func (lostResult) MarshalJSON() ([]byte, error) {
	return nil, errors.New("the job was coalesced with a run whose result was too large, or not JSON")
}
