// Package feed streams the input of vq send to a queue, and stops at the first bad line.
package feed

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
	"github.com/venturequeue/venturequeue/internal/operate/records"
)

// A chunk is the messages of one Send.
const (
	chunkMessages = 320
	chunkBytes    = 8 << 20
	// chunkWait is the longest that a message waits for company when the input is slow.
	chunkWait   = 100 * time.Millisecond
	sendTimeout = 5 * time.Minute
	// stampRoom is more than the sender adds to a message before it decides to use S3.
	stampRoom = 1024
)

// Feed sends to one queue.
type Feed struct {
	Sender send.Sender
	// Bucket finds the bucket for large payloads, or "". It is called only for a message that may need it.
	Bucket func(context.Context) (string, error)
	// Renew, if not nil, is called for the messages of records just before they are sent.
	Renew ops.Renewer

	// Group is the group of a message that has none. GroupField is a dotted path to one in the body.
	Group, GroupField string
	// Attributes are set on every message.
	Attributes wire.Attributes
	Delay      time.Duration
	Envelope   Envelope

	// Sent, if not nil, is called for each message that SQS has accepted, in input order.
	Sent func(at Place, messageID string)
}

// Place is where in the input a message is.
type Place struct {
	Line int `json:"line"`
	// Number counts messages from 1. It tells apart those of an array on one line.
	Number int `json:"message"`
}

// Report says what was and was not sent.
type Report struct {
	Sent int `json:"sent"`
	// Failed are messages before StoppedAt whose send SQS refused or did not confirm.
	Failed []Place `json:"failed,omitempty"`
	// StoppedAt is nil if all the input was sent. Nothing from there on was.
	StoppedAt *Place `json:"stoppedAt,omitempty"`
}

type message struct {
	send.Entry
	Place
	whole bool
}

// run is one input on its way to the queue.
type run struct {
	Feed
	report Report
	chunk  []message
	bytes  int
	bucket func() (string, error)
	next   Place // just past the last message that was handed to the sender
}

// Run sends the input. If ctx is cancelled, it finishes the calls under way, so that the report is true.
func (f Feed) Run(ctx context.Context, input io.Reader) (Report, error) {
	if f.Envelope.Service != "" {
		f.Envelope.lead = time.Until(backend.Now(ctx))
	}
	r := &run{Feed: f, next: Place{Line: 1, Number: 1}}
	r.bucket = sync.OnceValues(func() (string, error) { return f.Bucket(ctx) })
	err := r.pump(ctx, input)
	if err != nil {
		r.report.StoppedAt = &r.next
	}
	return r.report, err
}

type read struct {
	records.Item
	err error
}

// limit is a records.Limit.
func (r *run) limit(length int) (int, error) {
	if length > quota.MessageBytes {
		if bucket, err := r.bucket(); bucket != "" || err != nil {
			return quota.LargePayloadBytes, err
		}
	}
	return quota.MessageBytes, nil
}

// readAhead keeps a blocked read from holding up what has been read, or Ctrl-C.
func readAhead(ctx context.Context, reader *records.Reader) <-chan read {
	reads := make(chan read)
	go func() {
		for {
			item, err := reader.Next()
			select {
			case reads <- read{item, err}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()
	return reads
}

func (r *run) pump(ctx context.Context, input io.Reader) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reads, ticks := readAhead(ctx, records.NewReader(input, r.limit)), time.Tick(chunkWait)
	for {
		var err error
		select {
		case <-ctx.Done():
			if len(r.chunk) > 0 {
				r.next = r.chunk[0].Place
			}
			return ctx.Err()
		case <-ticks:
			err = r.flush(ctx)
		case got := <-reads:
			if errors.Is(got.err, io.EOF) {
				return r.flush(ctx)
			}
			err = r.add(ctx, got)
		}
		if err != nil {
			return err
		}
	}
}

func (r *run) add(ctx context.Context, got read) error {
	if bad, ok := errors.AsType[*records.LineError](got.err); ok {
		if err := r.flush(ctx); err != nil {
			return err
		}
		r.next.Line = bad.Line
		return bad
	}
	m := r.messageOf(got.Item)
	if m.Err == nil && m.Size() > quota.MessageBytes-stampRoom {
		r.Sender.Target.PayloadBucket, m.Err = r.bucket()
	}
	if !r.joinsChunk(m) {
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	r.chunk, r.bytes = append(r.chunk, m), r.bytes+m.Size()
	return nil
}

func (r *run) joinsChunk(m message) bool {
	// The sender refuses a batch with two equal deduplication ids; here that is for the queue to judge.
	repeats := r.Sender.Target.ContentDeduplication &&
		slices.ContainsFunc(r.chunk, func(other message) bool { return other.Body == m.Body })
	return len(r.chunk) == 0 || len(r.chunk) < chunkMessages && r.bytes < chunkBytes && r.chunk[0].whole == m.whole && !repeats
}

func (r *run) flush(ctx context.Context) error {
	chunk := r.chunk
	r.chunk, r.bytes = nil, 0
	if len(chunk) == 0 {
		return nil
	}
	sender := r.Sender
	if chunk[0].whole {
		// A dead letter is sent on purpose, however lately the queue saw its body.
		sender.Verbatim, sender.Target.ContentDeduplication = true, false
	}
	entries := make([]send.Entry, len(chunk))
	for i, m := range chunk {
		entries[i] = m.Entry
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()

	good, failure := firstRefused(ctx, sender, entries)
	if chunk[0].whole && r.Renew != nil {
		if renewed, err := firstUnrenewed(ctx, r.Renew, entries[:good]); err != nil {
			good, failure = renewed, err
		}
	}
	if failure == nil {
		last := chunk[len(chunk)-1]
		r.next = Place{Line: last.Line + 1, Number: last.Number + 1}
	} else {
		r.next, failure = chunk[good].Place, &records.LineError{Line: chunk[good].Line, Err: failure}
	}
	for i, result := range sender.Send(ctx, entries[:good]) {
		at := chunk[i].Place
		if result.Err != nil {
			if len(r.report.Failed) == 0 {
				failure = &records.LineError{Line: at.Line, Err: result.Err}
			}
			r.report.Failed = append(r.report.Failed, at)
			continue
		}
		r.report.Sent++
		if r.Sent != nil {
			r.Sent(at, result.MessageID)
		}
	}
	return failure
}

// firstRefused runs the sender's checks without sending, so that nothing goes out after a bad
// line. It returns len(entries) if they all pass.
func firstRefused(ctx context.Context, sender send.Sender, entries []send.Entry) (int, error) {
	sender.Store = func(context.Context, wire.Pointer, string) error { return nil }
	sender.Transport = func(_ context.Context, call []send.Entry) ([]send.Result, error) {
		return make([]send.Result, len(call)), nil
	}
	for i, result := range sender.Send(ctx, entries) {
		if result.Err != nil {
			return i, result.Err
		}
	}
	return len(entries), nil
}

func firstUnrenewed(ctx context.Context, renew ops.Renewer, entries []send.Entry) (int, error) {
	for i, err := range renew(ctx, entries) {
		if err != nil {
			return i, err
		}
	}
	return len(entries), nil
}
