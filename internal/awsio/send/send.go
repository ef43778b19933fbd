// Package send checks, stamps and sends untyped messages to one queue or topic.
// runtime/queue puts types on top of it; vq uses it as it is.
package send

import (
	"context"
	"time"

	"github.com/venturequeue/venturequeue/internal/awsio/sqsbatch"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Entry is one message to send. A stamp, traceparent or TraceHeader that it has is kept.
type Entry struct {
	wire.Message
	Delay time.Duration
	// CopyOf is the id of the message that it takes the place of. Set it for all entries of a send, or for none.
	CopyOf string
	// Err is what the caller has already found wrong with the message. The entry is not sent,
	// and holds back the rest of its FIFO group like any other failure.
	Err error
}

// Result is what became of one Entry: exactly one field is set.
type Result = sqsbatch.Result

// accepted never has an entry with no id sent again, since it may have arrived.
func accepted(messageID *string) Result {
	if messageID == nil || *messageID == "" {
		return Result{Err: sqsbatch.ErrUnanswered}
	}
	return Result{MessageID: *messageID}
}

// Transport makes one call with entries that have passed every check and fit one batch.
// It returns a Result for each, in order, or an error for the whole call.
type Transport func(ctx context.Context, entries []Entry) ([]Result, error)

// Store keeps a large body where the pointer says.
type Store func(ctx context.Context, at wire.Pointer, body string) error

// Sender sends to one queue or topic. It holds no state, so it is safe to share.
type Sender struct {
	Target envvar.Target
	// Transport comes from SQS or SNS. It is unused when the context has a backend.Outbox.
	Transport Transport
	// Store is needed if Target has a PayloadBucket; S3 makes one.
	Store Store
	// Verbatim is for moving messages: no stamp and no trace is added, and a
	// deduplication id that the target cannot take is dropped, not refused.
	Verbatim bool
}

// Send sends the entries and returns a Result for each, in order. One that fails does not
// stop the others, except those behind it in its FIFO group. Nothing runs on once Send returns,
// but for a call that it shared with a Send which is still waiting.
func (s Sender) Send(ctx context.Context, entries []Entry) []Result {
	ctx, span := s.startSpan(ctx)
	defer span.End()

	b := newBatch(&s, s.prepareAll(ctx, entries))
	switch outbox := backend.From(ctx).Outbox; {
	case outbox != nil:
		b.handOver(ctx, outbox, s.Target)
	case len(b.entries) == 1 && len(b.ready) == 1:
		b.results = b.call(ctx, b.ready)
	default:
		b.run(ctx)
	}
	return recordResults(span, b.results)
}

func (s *Sender) toTopic() bool { return s.Target.TopicARN != "" }

// sizeLimit bounds one message, and also the total of one call.
func (s *Sender) sizeLimit() int {
	if s.toTopic() {
		return quota.TopicMessageBytes
	}
	return quota.MessageBytes
}
