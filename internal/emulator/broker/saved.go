package broker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Saved is what outlives a broker, and a stored format. Its maps hold either everything, for
// Restore, or the changes that Save has added, where nil means gone. Receipt handles and move
// tasks are no part of it.
type Saved struct {
	Head     Head
	Messages map[string]*SavedMessage
	Sends    map[string]*SavedSend
}

// LastActivity is when a saved message was last sent or first received, or zero if there is none.
func (s Saved) LastActivity() time.Time {
	if len(s.Messages) == 0 {
		return time.Time{}
	}
	var last time.Duration
	for _, m := range s.Messages {
		last = max(last, m.SentAt, m.FirstReceivedAt)
	}
	return s.Head.Epoch.Add(last)
}

// Head is the part of Saved that is always whole.
type Head struct {
	// Epoch is what saved times count from.
	Epoch  time.Time
	Queues map[string]SavedQueue
}

// SavedQueue is a queue without its messages.
type SavedQueue struct {
	Settings Settings
	Sequence uint64
}

// SavedMessage is a message in a queue.
type SavedMessage struct {
	Queue                                 string
	Sequence                              uint64
	ID, Body                              string
	Attributes                            []SavedAttribute `json:",omitempty"`
	GroupID, DeduplicationID, TraceHeader string           `json:",omitempty"`
	Source                                string           `json:",omitempty"`
	State                                 State
	Receives                              int32 `json:",omitempty"`
	SentAt, VisibleAt                     time.Duration
	FirstReceivedAt, Skipped              time.Duration `json:",omitempty"`
}

// SavedAttribute has bytes for a value, which need not be text.
type SavedAttribute struct {
	Name, Type string
	Value      []byte
}

// SavedSend is a send to a FIFO queue or topic, whose duplicates are still dropped.
type SavedSend struct {
	Queue, Topic    string `json:",omitempty"`
	GroupID         string `json:",omitempty"` // only under the per-group scope
	DeduplicationID string
	ID              uuid.UUID
	Sequence        uint64
	At              time.Duration
}

// Keys sort in the order of arrival.

func messageKey(queue string, sequence uint64) string {
	return fmt.Sprintf("%s/%016x", queue, sequence)
}

func (s *SavedSend) key() string { return fmt.Sprintf("%016x/%s", int64(s.At), s.ID) }

// journal notes what has changed since the last Save. A message that comes and goes between
// two saves is never copied.
type journal struct {
	changed []changedEntry
	gone    []string // keys of messages

	sends      []*SavedSend // oldest first
	savedSends int          // how many of the first have been saved
	goneSends  []string
}

type changedEntry struct {
	queue *Queue
	entry *entry
}

func (q *Queue) noteChange(e *entry) {
	if j := q.broker.journal; j != nil && !e.changed {
		e.changed, j.changed = true, append(j.changed, changedEntry{q, e})
	}
}

func (q *Queue) noteRemoval(e *entry) {
	if e.saved {
		j := q.broker.journal
		j.gone = append(j.gone, messageKey(q.name, e.sequence))
	}
}

func (b *Broker) noteSend(send SavedSend) {
	if b.journal != nil {
		b.journal.sends = append(b.journal.sends, new(send))
	}
}

// forgetSends drops those of a queue that was purged.
func (j *journal) forgetSends(queue string) {
	if j == nil {
		return
	}
	for _, send := range j.sends[:j.savedSends] {
		if send.Queue == queue {
			j.goneSends, j.savedSends = append(j.goneSends, send.key()), j.savedSends-1
		}
	}
	j.sends = slices.DeleteFunc(j.sends, func(send *SavedSend) bool { return send.Queue == queue })
}

// recall has d remember the restored sends to a queue or a topic, and returns the last one's number.
func (j *journal) recall(d *deduplicator, queue, topic string) (sequence uint64) {
	if j == nil {
		return 0
	}
	for _, send := range j.sends {
		if send.Queue == queue && send.Topic == topic {
			d.remember(keyOf(send.GroupID, send.DeduplicationID), firstSend{send.ID, send.Sequence, send.At})
			sequence = send.Sequence
		}
	}
	return sequence
}

// Save adds to into what has changed since Restore or the last Save.
func (b *Broker) Save(into *Saved) {
	into.Head = Head{Epoch: b.epoch.UTC(), Queues: map[string]SavedQueue{}}
	for name, q := range b.queues {
		into.Head.Queues[name] = SavedQueue{q.settings, q.sequence}
	}
	j := b.journal
	for _, key := range j.gone {
		into.Messages[key] = nil
	}
	for _, c := range j.changed {
		if e := c.entry; e.changed { // else it has gone, or its slot is listed twice
			e.changed, e.saved = false, true
			into.Messages[messageKey(c.queue.name, e.sequence)] = c.queue.saved(e)
		}
	}
	for _, send := range j.sends[j.savedSends:] {
		into.Sends[send.key()] = send
	}
	for len(j.sends) > 0 && b.now-j.sends[0].At >= quota.DeduplicationWindow {
		j.goneSends = append(j.goneSends, j.sends[0].key())
		j.sends[0], j.sends = nil, j.sends[1:]
	}
	for _, key := range j.goneSends {
		into.Sends[key] = nil
	}
	*j = journal{sends: j.sends, savedSends: len(j.sends)}
}

func (q *Queue) saved(e *entry) *SavedMessage {
	m := &SavedMessage{
		Queue: q.name, Sequence: e.sequence, ID: e.id, Body: e.message.Body,
		GroupID: e.message.GroupID, DeduplicationID: e.message.DeduplicationID, TraceHeader: e.message.TraceHeader,
		Source: e.source, State: e.state, Receives: e.receives,
		SentAt: e.sentAt, VisibleAt: e.visibleAt, FirstReceivedAt: e.firstReceivedAt, Skipped: e.skipped,
	}
	for _, a := range e.message.Attributes {
		m.Attributes = append(m.Attributes, SavedAttribute{a.Name, a.Type, []byte(a.Value)})
	}
	if e.attended { // its handler will not outlive the broker, and that is no failure of the message
		m.State, m.Receives, m.VisibleAt, m.Skipped = Waiting, e.receives-1, e.receivedAt, 0
	}
	return m
}

// Restore fills a new broker with what was saved, which may be nothing, and has it note its
// changes for Save. The time since the save has passed for every message.
func (b *Broker) Restore(now time.Time, saved Saved) error {
	j := &journal{savedSends: len(saved.Sends)}
	for _, key := range slices.Sorted(maps.Keys(saved.Sends)) {
		j.sends = append(j.sends, saved.Sends[key])
	}
	for name, kept := range saved.Head.Queues {
		q := newQueue(b, name)
		q.settings = kept.Settings
		j.recall(&q.duplicates, name, "")
		b.queues[name] = q
	}
	for _, key := range slices.Sorted(maps.Keys(saved.Messages)) {
		q, err := b.Queue(saved.Messages[key].Queue)
		if err != nil {
			return err
		}
		q.restore(saved.Messages[key])
	}
	for name, q := range b.queues {
		q.sequence = saved.Head.Queues[name].Sequence
	}
	b.journal, b.epoch, b.started = j, saved.Head.Epoch.Local(), !saved.Head.Epoch.IsZero()
	b.tick(now)
	return nil
}

func (q *Queue) restore(saved *SavedMessage) {
	m := wire.Message{Body: saved.Body, GroupID: saved.GroupID, DeduplicationID: saved.DeduplicationID, TraceHeader: saved.TraceHeader}
	for _, a := range saved.Attributes {
		m.Attributes = append(m.Attributes, wire.Attribute{Name: a.Name, Type: a.Type, Value: string(a.Value)})
	}
	q.sequence = saved.Sequence - 1
	e := q.add(&m, saved.ID, saved.SentAt, 0)
	e.source, e.receives, e.firstReceivedAt = saved.Source, saved.Receives, saved.FirstReceivedAt
	e.visibleAt, e.skipped, e.early, e.saved = saved.VisibleAt, saved.Skipped, saved.Skipped > 0, true
	if saved.State != Waiting {
		q.setState(e, saved.State, saved.VisibleAt)
	}
}
