// Package localstore is the table of vq dev and of tests: a devstore.Updater in memory. vq dev
// serves one Store to all its processes.
package localstore

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/devstore"
)

// Store keeps records in memory. It is safe for concurrent use.
type Store struct {
	now func() time.Time

	mu      sync.Mutex
	records map[string]devstore.Record
	changed map[string]bool // nil until Restore
	sweepAt int             // the number of records at which the expired ones are dropped
}

// New returns an empty Store on the given clock.
func New(now func() time.Time) *Store { return &Store{now: now, records: map[string]devstore.Record{}} }

// Update calls change once, under the Store's lock.
func (s *Store) Update(_ context.Context, key string, change devstore.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, old := s.now(), s.records[key]
	if expired(old, now) {
		old = devstore.Record{}
	}
	record, err := change(now, old)
	if err != nil {
		return err
	}
	s.noteChange(key)
	s.records[key] = record
	if len(s.records) >= s.sweepAt {
		s.dropExpired(now)
		s.sweepAt = 2 * len(s.records)
	}
	return nil
}

func (s *Store) list(prefix string) map[string]devstore.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, found := s.now(), map[string]devstore.Record{}
	for key, record := range s.records {
		if strings.HasPrefix(key, prefix) && !expired(record, now) {
			found[key] = record
		}
	}
	return found
}

// EndHolds frees the records of a process that has ended. Deployed, they would lapse before
// its messages came back; offline that wait can be skipped.
func (s *Store) EndHolds(pid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, record := range s.records {
		if record.Holder == pid {
			s.endHold(key, record)
		}
	}
}

func (s *Store) endHold(key string, record devstore.Record) {
	s.noteChange(key)
	if !record.Outlives {
		delete(s.records, key)
		return
	}
	s.records[key] = devstore.Record{Value: record.Value, Expires: record.Expires, HolderEnded: s.now()}
}

func (s *Store) dropExpired(now time.Time) {
	for key, record := range s.records {
		if expired(record, now) {
			delete(s.records, key)
			s.noteChange(key)
		}
	}
}

func expired(r devstore.Record, now time.Time) bool { return r.Holder == 0 && !now.Before(r.Expires) }
