// Package queue sends typed messages to queues and topics.
//
// Declare each once, in a package that senders and consumers share:
//
//	var Notifications = queue.New[Notification]("notifications")
//
// A body is sent as JSON, or as it is if T is string or []byte. If T or *T has any of
// these methods, they are used:
//
//	Validate() error         // an error refuses the message
//	MessageGroupID() string  // unless Group is passed
//	DeduplicationID() string // on FIFO, unless Deduplicate is passed
//
// Every message is checked before anything goes to the network, stamped with an id
// that survives resends and redrive, and put in the context's trace. Under an
// OpenTelemetry span that records, each send makes a producer span with that span's provider.
package queue

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
)

// Queue sends messages of type T to one queue. It is safe for concurrent use.
type Queue[T any] struct {
	_      [0]func() // not comparable, so that it can gain any field
	id     string
	config *Config // nil if the queue is found by its id

	examples []T
}

// New returns a sender for the queue with this ID. It does no I/O, so it is safe as a
// package variable. Each send finds the queue through the variables that SendsTo or
// GrantSend gave the process, or through vq dev if VENTURE_LOCAL is true.
func New[T any](id string) *Queue[T] { return &Queue[T]{id: id} }

// Config describes a queue that is not found through the environment.
type Config struct {
	// URL is the queue's URL. One that ends in ".fifo" is a FIFO queue's. Required.
	URL string
	// Client makes the calls, in the Region that URL names. Nil means one made from the
	// standard AWS configuration.
	Client Client
	// ContentBasedDeduplication says that a FIFO message with no deduplication id is a
	// duplicate of any with the same body. False gives each such message a random id.
	ContentBasedDeduplication bool
	// PayloadBucket is where bodies too large for SQS go. Empty means that they are refused.
	PayloadBucket string
	// PayloadClient writes to PayloadBucket. Nil means one made from the standard AWS configuration.
	PayloadClient *s3.Client
}

// Client is the part of *sqs.Client that a Queue uses. It is called from several goroutines at once.
// Unless it is a *sqs.Client itself, each Send is one SendMessage under the caller's context.
type Client interface {
	SendMessage(context.Context, *sqs.SendMessageInput, ...func(*sqs.Options)) (*sqs.SendMessageOutput, error)
	SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
}

// NewWithConfig returns a sender for any SQS queue. It does no I/O. Errors and
// runtimetest know the queue by the name at the end of its URL.
func NewWithConfig[T any](config Config) *Queue[T] {
	config.URL = strings.TrimRight(strings.TrimSpace(config.URL), "/")
	if client, ok := config.Client.(*sqs.Client); ok && client == nil {
		config.Client = nil
	}
	return &Queue[T]{id: naming.Of(config.URL), config: &config}
}

// Send sends one message and returns SQS's id for it. After an error from the network or
// from ctx, the message may still have arrived.
//
// A lone Send goes at once. Those made while another to the same queue is under way wait a
// moment to share a SendMessageBatch call, and each still has its own result.
func (q *Queue[T]) Send(ctx context.Context, body T, opts ...Option) (messageID string, err error) {
	to := destination{id: q.id}
	return to.one(deliver(ctx, queueSender(q.id, q.config), []T{body}, opts))
}

// SendBatch sends any number of messages, in concurrent calls of up to ten. The options
// apply to every message. It returns SQS's ids in input order, empty where a message was
// not sent; the error is then a *BatchError.
//
// One failure does not stop the others. On a FIFO queue each group is sent in input
// order, and after a failure the rest of that group is not sent.
func (q *Queue[T]) SendBatch(ctx context.Context, bodies []T, opts ...Option) (messageIDs []string, err error) {
	to := destination{id: q.id}
	return to.many(deliver(ctx, queueSender(q.id, q.config), bodies, opts))
}

// connect finds a destination and the clients that reach it.
type connect func(context.Context) (send.Sender, error)

func deliver[T any](ctx context.Context, connect connect, bodies []T, opts []Option) (results []send.Result) {
	if len(bodies) == 0 {
		return nil
	}
	chosen, err := apply(opts)
	if err != nil {
		return failAll(len(bodies), err)
	}
	sender, err := connect(ctx)
	if err != nil {
		return failAll(len(bodies), err)
	}
	entries := make([]send.Entry, len(bodies))
	for i, body := range bodies {
		entries[i] = newEntry(body, chosen, sender.Target.FIFO())
	}
	var repeats *repeater
	if chosen.repeatable {
		if repeats, err = newRepeater(ctx, sender.Target); err != nil {
			return failAll(len(bodies), err)
		}
		for i, entry := range entries {
			entries[i] = repeats.stamp(entry)
		}
	}
	if chosen.stamp != nil {
		chosen.stamp(entries)
	}
	if chosen.keep != nil {
		results = sender.Keep(ctx, entries, chosen.keep)
	} else {
		results = sender.Send(ctx, entries)
	}
	if repeats != nil {
		repeats.settle(results)
	}
	return results
}

func failAll(count int, err error) []send.Result {
	return slices.Repeat([]send.Result{{Err: err}}, count)
}
