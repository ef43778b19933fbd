package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/body"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// A queue with OnDeadLetter tells that other queue of each message that it gives up. The verdict
// is written first, and a message that has one is never run: it could succeed after its order was undone.

// errVerdictUnknown keeps a redelivered message of such a queue from running while the table is down.
var errVerdictUnknown = &delivery.OutageError{Err: errors.New("the queue's table failed, and only it knows whether " +
	"OnDeadLetter has been told of this message")}

// verdictPrefix begins the key of a message's verdict. The key is a stored format.
const verdictPrefix = "verdict/"

func (e *Engine) verdictKey(record *Record) string {
	return verdictPrefix + e.QueueName(record) + "/" + record.ID
}

// readVerdict waits for a slow table, since the message cannot run without the answer.
// It does not wait again for one that was silent a moment ago, so that first deliveries keep their time.
func (e *Engine) readVerdict(record *Record, host Host) {
	past := &record.past
	if past.verdictKnown {
		return
	}
	read := ifStartable(record, host, readItem(e, e.verdictKey(record), &past.found.Verdict))
	err := e.awaitTable(record, host, time.Now().Add(-silenceKept), read)
	past.verdictKnown = err == nil
	if err != nil && host.Startable(record).Err() == nil {
		e.noteTableFailed(record, err)
	}
}

func (e *Engine) mayHaveVerdict(record *Record) bool {
	return record.Redelivered() && !record.past.verdictKnown && e.rulesFor(record).Announces
}

func (e *Engine) writeVerdict(record *Record, verdict policy.Verdict) tableCall {
	return writeItem(e, e.verdictKey(record), verdict, e.itemsKept())
}

// announceAndMove records the verdict, sends the hook's message, and copies. Only mustLeave goes on past a failure.
func (e *Engine) announceAndMove(outcome *Outcome, mustLeave bool, host Host) {
	err := e.recordVerdict(outcome, host)
	if err != nil && mustLeave {
		e.moveAndThenAnnounce(outcome, host)
		return
	}
	if err == nil {
		err = e.announce(outcome, host)
	}
	outcome.untold = cmp.Or(outcome.untold, err)
	if err != nil && !mustLeave {
		outcome.Stuck = err
		return
	}
	e.move(outcome, host)
	if outcome.Stuck != nil && err == nil {
		e.noteAnnounced(outcome.Record, host)
	}
}

// moveAndThenAnnounce is for a message with no verdict in the table. Unless it is deleted or has no receive left, it may run again.
func (e *Engine) moveAndThenAnnounce(outcome *Outcome, host Host) {
	e.copyToDeadLetters(outcome, host)
	deleteIfCopied(outcome, host)
	rules := e.rulesFor(outcome.Record)
	if outcome.Deleted || rules.IsLastReceive(e.messageOf(outcome.Record)) {
		outcome.untold = cmp.Or(outcome.untold, e.announce(outcome, host))
	}
}

func (e *Engine) recordVerdict(outcome *Outcome, host Host) error {
	record := outcome.Record
	if record.past.found.Verdict.Cause != "" {
		return nil
	}
	record.past.found.Verdict = policy.Verdict{Cause: outcome.GiveUp, Reason: fitReason(outcome.Reason, reasonBytes)}
	if err := e.awaitTable(record, host, time.Now(), e.writeVerdict(record, record.past.found.Verdict)); err != nil {
		e.noteTableFailed(record, err)
		return fmt.Errorf("record that it is given up: %w", err)
	}
	return nil
}

func (e *Engine) announce(outcome *Outcome, host Host) error {
	if outcome.Record.past.found.Verdict.Announced {
		return nil
	}
	if err := e.sendNotice(outcome, host); err != nil {
		return fmt.Errorf("tell queue %q: %w", e.config.Consumer.OnDeadLetter, err)
	}
	return nil
}

// noteAnnounced spares the hook a message for each later try at a copy that keeps failing.
func (e *Engine) noteAnnounced(record *Record, host Host) {
	if verdict := record.past.found.Verdict; !verdict.Announced {
		verdict.Announced = true
		e.writeAbout(record, e.writeVerdict(record, verdict), host)
	}
}

// sendNotice sends the message as its handler would see it. One that cannot be opened goes as it came.
func (e *Engine) sendNotice(outcome *Outcome, host Host) error {
	record := outcome.Record
	reading, cancel := host.SideContext()
	defer cancel()
	contents, release, err := e.open(reading, record)
	defer release()
	if ending, _ := delivery.EndingOf(err); ending == policy.Outage || err != nil && reading.Err() != nil {
		return err
	}
	message := record.Message
	if text := string(contents.Data); err == nil && text != "" && wire.CheckText(text) == nil {
		message.Body, message.Attributes = text, contents.Attributes.WithKind(body.KindFrom(contents.Attributes, contents.Source))
		if body.NeedsLiteralMark(contents.Data) {
			message.Attributes = message.Attributes.WithLiteralMark()
		}
	}
	sending, cancel := host.SideContext()
	defer cancel()
	return e.config.Announce(sending, e.asNotice(message, outcome))
}

// asNotice stamps the message and says whose dead letter it is. The sender's own attributes, and
// then the end of the reason, give way where there is no room.
func (e *Engine) asNotice(message wire.Message, outcome *Outcome) wire.Message {
	record := outcome.Record
	stamp := e.QueueName(record) + "/" + record.ID
	message.DeduplicationID = stamp
	message.TraceHeader = outcome.Span.HeaderFor(message.Attributes, message.TraceHeader)
	given := message.Attributes.AsSent().Without(wire.StampAttribute).Without(wire.NoticeAttribute)
	// An envelope may hold an attribute that SQS would refuse.
	given = slices.DeleteFunc(given, func(a wire.Attribute) bool { return wire.Attributes{a}.CheckLoosely() != nil })
	sayHowToRead := func(a wire.Attribute) bool {
		return a.Name == wire.KindAttribute || a.Name == wire.LiteralAttribute || wire.IsPayloadSize(a.Name)
	}
	message.Attributes = slices.DeleteFunc(slices.Clone(given), func(a wire.Attribute) bool { return !sayHowToRead(a) })
	message.Attributes = append(message.Attributes, wire.Text(wire.StampAttribute, stamp))

	notice := wire.Notice{Queue: e.queueLabel(record), MessageID: record.ID}
	bytes, slots := quota.MessageBytes-message.Size()-notice.Attribute().Size(), quota.Attributes
	if bytes < 0 { // the body goes to S3, and its pointer takes an attribute
		bytes, slots = quota.MessageBytes/2, slots-1
	}
	notice.Reason = cut(record.past.found.Verdict.Reason, bytes)
	message.Attributes = append(message.Attributes, notice.Attribute())
	bytes -= len(notice.Reason)
	for _, a := range slices.Concat(given.WithoutTrace(), given.WithoutTraceExtras(), given) { // tracing gives way first
		_, taken := message.Attributes.Get(a.Name)
		if !taken && len(message.Attributes) < slots && a.Size() <= bytes {
			message.Attributes = append(message.Attributes, a)
			bytes -= a.Size()
		}
	}
	return message
}
