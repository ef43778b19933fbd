// Package devstore describes what stands in for DynamoDB offline: small values by key, each changed
// in one step and kept until it expires. It knows nothing of the values, so their rules stay with
// their owners. Package localstore holds them.
package devstore

import (
	"context"
	"time"
)

// IdempotencyPrefix begins the key of each idempotency record. It is a stored format.
const IdempotencyPrefix = "idempotency/"

// Record is what is kept under one key. The zero Record is an absent one.
type Record struct {
	Value   []byte    `json:"value,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	// Holder, if set, is the id of a process that the record lasts as long as. A handler that
	// is running skips no time, so it must not find its record expired.
	Holder int `json:"holder,omitempty"`
	// Outlives keeps the record when its Holder ends. It then has no Holder, and HolderEnded says since when.
	Outlives    bool      `json:"outlives,omitempty"`
	HolderEnded time.Time `json:"holderEnded,omitzero"`
}

// Change returns the record that is to replace old. now is the store's clock, which is not the
// caller's once time has been skipped. A Change may be called again if another came first.
type Change func(now time.Time, old Record) (Record, error)

// Updater is a store, or a Client of one.
type Updater interface {
	// Update changes one record atomically. If change fails, the record stays as it is.
	Update(ctx context.Context, key string, change Change) error
}

// Equal reports whether two records say the same.
func (r Record) Equal(other Record) bool {
	return string(r.Value) == string(other.Value) && r.Expires.Equal(other.Expires) &&
		r.Holder == other.Holder && r.Outlives == other.Outlives && r.HolderEnded.Equal(other.HolderEnded)
}

// Table is a store in the role of a queue's table.
type Table struct{ Store Updater }

// Get returns nil for a key that has no value.
func (t Table) Get(ctx context.Context, key string) (value []byte, err error) {
	err = t.Store.Update(ctx, key, func(_ time.Time, old Record) (Record, error) {
		value = old.Value
		return old, nil
	})
	return value, err
}

// Put replaces the key's value, and keeps it for so long.
func (t Table) Put(ctx context.Context, key string, value []byte, keep time.Duration) error {
	return t.Store.Update(ctx, key, func(now time.Time, _ Record) (Record, error) {
		return Record{Value: value, Expires: now.Add(keep)}, nil
	})
}
