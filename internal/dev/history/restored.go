package history

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/devstore"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
)

const (
	// memoPrefix begins the key of a memo, and a record's key ends it.
	memoPrefix = "page/"
	// memoKept bounds the memo of a message that was forgotten before its end.
	memoKept = 10 * 366 * 24 * time.Hour
)

// memo is what outlives a run of a message that has not ended, beyond what the broker holds. It is a stored format.
type memo struct {
	IDs     []string  `json:"ids"`
	SentAt  time.Time `json:"sentAt"`
	Error   string    `json:"error,omitempty"`
	State   State     `json:"state,omitempty"`
	Waiting string    `json:"waiting,omitempty"`
}

// saveMemo brings the record's memo up to date. A message that has only ever been waiting needs none.
func (h *History) saveMemo(r *record) {
	if h.memos == nil {
		return
	}
	now := h.now()
	kept := memo{IDs: r.ids, SentAt: r.sentAt.UTC(), Error: r.lastError()}
	switch state := r.state(now); {
	case state.IsUnderWay():
		return // a restart undoes this delivery
	case state.AwaitsRedelivery():
		kept.State, kept.Waiting = state, r.waiting(now)
	}
	isOver := r.ending != "" && r.ending != Dead && r.ending != Archived
	isNeeded := !isOver && (len(kept.IDs) > 1 || kept.Error != "" || kept.State != "")
	if r.savedAs != "" && (!isNeeded || r.savedAs != r.key) {
		h.putMemo(r.savedAs, nil, 0)
		r.savedAs = ""
	}
	if isNeeded {
		value, _ := json.Marshal(kept) // it holds only strings and a time
		h.putMemo(r.key, value, memoKept)
		r.savedAs = r.key
	}
}

// The store is in this process, so neither call below can fail or wait.

func (h *History) putMemo(key string, value []byte, keep time.Duration) {
	_ = devstore.Table{Store: h.memos}.Put(context.Background(), memoPrefix+key, value, keep)
}

func (h *History) memoOf(key string) (kept memo, found bool) {
	if h.memos == nil {
		return kept, false
	}
	value, _ := devstore.Table{Store: h.memos}.Get(context.Background(), memoPrefix+key)
	found = json.Unmarshal(value, &kept) == nil
	return kept, found
}

// remember is add for a message that has a past: it goes on from what the message and its memo say.
func (h *History) remember(at place, m broker.Message) *record {
	r := h.add(at, m)
	kept, found := h.memoOf(r.key)
	if found {
		r.savedAs = r.key
	}
	if r.key != m.ID {
		origin, _ := m.Attributes.Origin()
		kept.IDs, kept.SentAt = append(kept.IDs, origin.ID), cmp.Or(kept.SentAt, origin.SentAt)
	}
	r.ids = nil
	for _, id := range kept.IDs {
		if h.byID[id] == nil {
			h.alias(r, id)
		}
	}
	h.alias(r, m.ID)
	if m.ReceiveCount > 0 {
		kept.State = cmp.Or(kept.State, Retrying)
	}
	r.earlier, r.sentAt = kept, cmp.Or(kept.SentAt, r.sentAt)
	return r
}

// Recall remembers a message that lies in the queue of this name, unless it is remembered already.
func (h *History) Recall(queueName string, m broker.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if at, known := h.places[queueName]; known && h.byID[m.ID] == nil {
		h.settle(h.remember(at, m))
	}
}

// AddRestored records messages that an earlier run has left, each with its queue. Their attempts went with that run.
func (h *History) AddRestored(kept []broker.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	slices.SortStableFunc(kept, func(x, y broker.Event) int { return x.Message.SentAt.Compare(y.Message.SentAt) })
	for _, each := range kept {
		at, m := h.places[each.Queue], each.Message
		if h.byID[m.ID] != nil { // a schedule has sent it just now
			continue
		}
		r := h.remember(at, m)
		r.add(Step{Time: h.now(), Note: "Kept from an earlier run of vq dev"})
		h.settle(r)
	}
}
