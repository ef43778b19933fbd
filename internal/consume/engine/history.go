package engine

import (
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/policy"
)

// This file keeps each message's policy.History in the queue's table. It is best effort:
// if the table fails, the handler still runs, nothing is counted, and the delivery reports an outage.

// historyPrefix begins the key of a message's item. The key is a stored format.
const historyPrefix = "history/"

// errorBytes keeps an item within the kilobyte that DynamoDB bills as one write.
const errorBytes = 500

// historyItem is a stored format. No decision rests on Error, which is that of the message's last own failure.
type historyItem struct {
	policy.History
	Error string `json:"error,omitempty"`
}

// recollection is what one delivery knows of its message's history, and has done about it.
type recollection struct {
	found policy.History
	// lastError is the item's Error, until this delivery fails too.
	lastError string
	// known says that found is good, and tableFailed that a call for this delivery failed.
	known, tableFailed bool
	// verdictKnown says that found.Verdict is good, whatever became of the rest.
	verdictKnown bool
	// mark was written, or may have been, before the handler started.
	mark policy.History
	// alone says that no other message may run beside it.
	alone bool
	// hiddenFor is how long the message would stay away after a crash.
	hiddenFor time.Duration
}

// Assume gives the record a history in place of the table's.
func (r *Record) Assume(history policy.History) {
	r.past.found, r.past.known, r.past.verdictKnown = history, true, true
}

// RunsAlone reports whether the record waits for every other handler to end. It is for its lane's goroutine.
func (r *Record) RunsAlone() bool { return r.past.alone }

func (e *Engine) historyKey(record *Record) string {
	return historyPrefix + e.QueueName(record) + "/" + record.ID
}

// readOnArrival reads a redelivered record's verdict, and its history if it may be crashing its consumer.
// It returns the mark to write before the handler starts, which is Open only if one is needed.
func (r *Runner) readOnArrival(record *Record, host Host) policy.History {
	if !record.Redelivered() || host.Startable(record).Err() != nil {
		return policy.History{}
	}
	e := r.engine
	rules := e.rulesFor(record)
	if rules.Announces {
		e.readVerdict(record, host)
	}
	if !rules.MayBeCrashing(e.messageOf(record)) || r.gathering.RedeliveredRows() > policy.MarkedRows {
		return policy.History{}
	}
	e.readHistory(record, host)
	return rules.Mark(e.messageWithHistory(record), record.past.hiddenFor)
}

// readHistory asks at most once for each delivery. A first delivery has no history to read.
func (e *Engine) readHistory(record *Record, host Host) {
	past := &record.past
	if past.known || past.tableFailed {
		return
	}
	ctx, cancel := host.SideContext()
	defer cancel()
	err := e.table.check(ctx)
	if err == nil && record.Redelivered() {
		item := historyItem{History: past.found} // keeps the verdict, which is an item of its own
		err = e.callTable(ctx, readItem(e, e.historyKey(record), &item))
		past.found, past.lastError = item.History, item.Error
	}
	past.known, past.tableFailed = err == nil, err != nil
}

// withLastError is the reason of a message that is given up with no try, whose cause would hide why it was failing.
func (e *Engine) withLastError(cause policy.Cause, record *Record, host Host) string {
	if rules := e.rulesFor(record); rules.ByTime() {
		e.readHistory(record, host)
	}
	return cause.WithLastError(record.past.lastError)
}

func (e *Engine) writeMark(record *Record, mark policy.History, host Host) {
	if !mark.Open || host.Startable(record).Err() != nil {
		return
	}
	mark.WaitFrom = since(record.FirstReceivedAt, e.config.Now()) // it may have waited for its place
	record.past.mark = mark
	e.writeHistory(record, mark, host)
}

// changesHistory reports whether a delivery has something to write down. A first mark is left
// open by a success, since the message is about to be deleted.
func (o *Outcome) changesHistory() bool {
	past := &o.Record.past
	if o.Ending == policy.Completed {
		return past.mark.Crashes.Times > 0
	}
	return past.known && past.found.Verdict.Cause == "" && !o.Done() && (o.Ending.OwnFailure() || past.mark.Open)
}

func (e *Engine) writeHistory(record *Record, history policy.History, host Host) {
	e.writeAbout(record, writeItem(e, e.historyKey(record), historyItem{history, record.past.lastError}, e.itemsKept()), host)
}

// itemsKept is longer than a message can live.
func (e *Engine) itemsKept() time.Duration { return e.config.Consumer.QueueRetention + 24*time.Hour }

func (e *Engine) noteTableFailed(record *Record, err error) {
	record.past.tableFailed = true
	e.table.warn(e.config.Logger, err)
}

// writeAbout makes a write that the record can do without, and notes an error for the delivery's outcome.
func (e *Engine) writeAbout(record *Record, write tableCall, host Host) {
	ctx, cancel := host.SideContext()
	defer cancel()
	if err := e.callTable(ctx, write); err != nil {
		record.past.tableFailed = true
	}
}
