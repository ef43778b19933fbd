// Package forget clears the idempotency records of finished messages, so that they can be sent again.
package forget

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
)

const deletesAtOnce = 16

// Record says that a message has completed.
type Record struct {
	ID string
	// Owner tells this completion from a later one of the same key.
	Owner string
	// CompletedAt is zero in a record of an earlier release.
	CompletedAt time.Time
}

// Table holds a queue's records, among other items.
type Table interface {
	// Completed calls each for every unexpired record of a finished message whose id has the prefix.
	Completed(ctx context.Context, prefix string, each func(Record)) error
	// Delete leaves a record alone that has changed since it was read.
	Delete(context.Context, Record) (deleted bool, err error)
}

// Select chooses records. Each part that is set must match.
type Select struct {
	Keys []string
	// Since is included and Until is not.
	Since, Until time.Time
}

func (s Select) spans(at time.Time) bool {
	return !at.Before(s.Since) && (s.Until.IsZero() || at.Before(s.Until))
}

// Found is what Find chose.
type Found struct {
	Records []Record
	// Undated counts the records that were left because they do not say when they completed.
	Undated int
	// UnknownKeys are those that no record has.
	UnknownKeys []string
}

// Find reads all of the table of the queue with this physical name.
func Find(ctx context.Context, table Table, queueName string, which Select) (Found, error) {
	keyOf := map[string]string{} // by the end of its records' ids, which is the same for every kind
	for _, key := range which.Keys {
		for _, spelling := range spellings(key) {
			keyOf[naming.IdempotencyKey("", spelling)] = key
		}
	}
	var found Found
	known := map[string]bool{}
	byTime := !which.Since.IsZero() || !which.Until.IsZero()
	err := table.Completed(ctx, queueName+naming.KeySeparator, func(record Record) {
		key, asked := keyOf[record.ID[strings.LastIndex(record.ID, naming.KeySeparator):]]
		known[key] = true
		if len(which.Keys) > 0 && !asked {
			return
		}
		switch {
		case byTime && record.CompletedAt.IsZero():
			found.Undated++
		case which.spans(record.CompletedAt):
			found.Records = append(found.Records, record)
		}
	})
	found.UnknownKeys = slices.DeleteFunc(slices.Clone(which.Keys), func(key string) bool { return known[key] })
	return found, err
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// spellings are a key as it is, and as idempotency.EventField writes a number and a text.
func spellings(key string) []string {
	return []string{key, "[" + key + "]", `["` + quoteEscaper.Replace(key) + `"]`}
}

// Delete returns how many records are gone, also with an error.
func Delete(ctx context.Context, table Table, records []Record) (int, error) {
	var count atomic.Int64
	calls, working := errgroup.WithContext(ctx)
	calls.SetLimit(deletesAtOnce)
	for _, record := range records {
		if working.Err() != nil {
			break
		}
		calls.Go(func() error {
			deleted, err := table.Delete(working, record)
			if deleted {
				count.Add(1)
			}
			return err
		})
	}
	err := calls.Wait()
	if err == nil {
		err = ctx.Err()
	}
	return int(count.Load()), err
}
