package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/venturequeue/venturequeue/internal/base/redact"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// reasonBytes bounds a reason, in an attribute and in a log line.
const reasonBytes = 1024

// deadLetter moves a message that has been given up. It first records its job as dead and tells
// its queue's OnDeadLetter, and only a safeguard moves the message if either fails.
func (e *Engine) deadLetter(outcome *Outcome, host Host) {
	rules := e.rulesFor(outcome.Record)
	mustLeave := rules.MustLeave(e.messageOf(outcome.Record), outcome.GiveUp)
	outcome.untold = e.recordDead(outcome, host)
	switch {
	case outcome.untold != nil && !mustLeave:
		outcome.Stuck = outcome.untold
	case rules.Announces:
		e.announceAndMove(outcome, mustLeave, host)
	default:
		e.move(outcome, host)
	}
}

// move deletes a FIFO message at once, since it could otherwise come back after those behind it had run.
func (e *Engine) move(outcome *Outcome, host Host) {
	e.copyToDeadLetters(outcome, host)
	if e.IsFIFO(outcome.Record) {
		deleteIfCopied(outcome, host)
	}
}

func (e *Engine) copyToDeadLetters(outcome *Outcome, host Host) {
	ctx, cancel := host.SideContext()
	defer cancel()
	err := cmp.Or(outcome.Record.Problem, ctx.Err())
	if err == nil {
		err = e.config.Queue.DeadLetter(ctx, e.deadLetterCopy(outcome))
	}
	if err != nil {
		outcome.Stuck = fmt.Errorf("copy to the dead-letter queue: %w", err)
		return
	}
	outcome.DeadLettered = true
}

func deleteIfCopied(outcome *Outcome, host Host) {
	if !outcome.DeadLettered {
		return
	}
	ctx, cancel := host.SideContext()
	defer cancel()
	if err := host.Delete(ctx, outcome.Record); err != nil {
		outcome.Stuck = fmt.Errorf("delete after the copy to the dead-letter queue: %w", err)
		return
	}
	outcome.Deleted = true
}

// deadLetterCopy is the message as it was received, pointer and envelope included, plus the
// reason and the origin where they fit.
func (e *Engine) deadLetterCopy(outcome *Outcome) wire.Message {
	message := outcome.Record.Message
	message.DeduplicationID = ""
	if e.IsFIFO(outcome.Record) {
		message.DeduplicationID = outcome.Record.ID
	}
	// SQS refuses a header that is not in X-Ray's form, and with it the whole copy.
	message.TraceHeader = outcome.Span.HeaderFor(message.Attributes, message.TraceHeader)

	needed := message.Attributes.AsSent().WithoutTraceExtras()
	room := quota.MessageBytes - len(message.Body) - needed.Size() - wire.Text(wire.ReasonAttribute, "").Size()
	origin := wire.Origin{ID: outcome.Record.ID, SentAt: outcome.Record.SentAt, ReceiveCount: outcome.Record.ReceiveCount}
	return message.AsDeadLetter(fitReason(outcome.Reason, min(room, reasonBytes)), origin)
}

// fitReason makes a reason fit an attribute of at most size bytes.
func fitReason(reason string, size int) string {
	return cut(strings.Map(allowedOrReplaced, cut(reason, size)), size)
}

func allowedOrReplaced(r rune) rune {
	if wire.AllowedRune(r) {
		return r
	}
	return '\uFFFD'
}

// redacted is the start of text, without its secrets.
func redacted(text string, size int) string { return cut(redact.Start(text, size), size) }

// cut shortens text to at most size bytes of valid UTF-8.
func cut(text string, size int) string {
	return strings.ToValidUTF8(text[:max(min(size, len(text)), 0)], "")
}
