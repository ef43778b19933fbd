package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/awsio/payload"
	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

const copiesAtOnce = 8

// ErrPayloadGone marks a message whose large payload has expired or was deleted.
var ErrPayloadGone = errors.New("its large payload is no longer in bucket")

// Renewer restarts the expiry of the messages' large payloads, as a new send does their
// retention. It returns an error or nil for each message, and is not for concurrent use.
type Renewer func(context.Context, []send.Entry) []error

// Renewer returns the Renewer for a queue. It leaves alone payloads in any bucket but the queue's own.
func (s *Session) Renewer(of Queue) Renewer {
	own := s.ownBucket(of)
	return s.carrier(own, own, of.Label())
}

// Carrier returns the Renewer for messages that leave one queue for another. It copies each payload in the
// first one's bucket to the second's, and points the entry at the copy. The key stays, so a repeat adds no object.
func (s *Session) Carrier(from, to Queue) Renewer {
	return s.carrier(s.ownBucket(from), s.ownBucket(to), to.Label())
}

func (s *Session) carrier(fromBucket, toBucket func(context.Context) (string, error), to string) Renewer {
	client := payload.NewClient(s.config)
	carry := func(ctx context.Context, entry *send.Entry, at wire.Pointer) error {
		own, err := fromBucket(ctx)
		if err != nil || at.Bucket != own {
			return err
		}
		bucket, err := toBucket(ctx)
		if err != nil {
			return err
		}
		if bucket == "" {
			entry.Err = fmt.Errorf("it has a large payload, and %s has no bucket; give that queue LargePayloads", to)
			return nil
		}
		if err := payload.Copy(ctx, client, at, bucket); err != nil {
			return explainPayload("renew", at, err)
		}
		if bucket != at.Bucket {
			entry.Body = wire.Pointer{Bucket: bucket, Key: at.Key}.Body()
		}
		return nil
	}
	return func(ctx context.Context, entries []send.Entry) []error {
		failures := make([]error, len(entries))
		var copies errgroup.Group
		copies.SetLimit(copiesAtOnce)
		for i := range entries {
			if at, isPointer := entries[i].Pointer(); isPointer && entries[i].Err == nil {
				copies.Go(func() error {
					failures[i] = carry(ctx, &entries[i], at)
					return nil
				})
			}
		}
		_ = copies.Wait() // each copy keeps its own error
		return failures
	}
}

// Inliner returns a message with its large payload in the place of its pointer. Any sender can write a
// pointer, so one to another bucket stays, like one that leads nowhere. It is not for concurrent use.
type Inliner func(context.Context, wire.Message) (wire.Message, error)

// Inliner returns the Inliner for a queue.
func (s *Session) Inliner(of Queue) Inliner {
	client, ownBucket := payload.NewClient(s.config), s.ownBucket(of)
	return func(ctx context.Context, message wire.Message) (wire.Message, error) {
		at, isPointer := message.Pointer()
		if !isPointer {
			return message, nil
		}
		if own, err := ownBucket(ctx); err != nil || at.Bucket != own {
			return message, err
		}
		body, err := read(ctx, client, at)
		if errors.Is(err, ErrPayloadGone) {
			return message, nil
		}
		if err != nil {
			return message, err
		}
		message.Body, message.Attributes = body, message.Attributes.WithoutPointerMark()
		return message, nil
	}
}

// ownBucket looks the queue's bucket up once a message needs it, and keeps the answer or the failure.
func (s *Session) ownBucket(of Queue) func(context.Context) (string, error) {
	var (
		once   sync.Once
		bucket string
		err    error
	)
	return func(ctx context.Context) (string, error) {
		once.Do(func() {
			if bucket, err = s.PayloadBucket(ctx, of); err != nil {
				err = fmt.Errorf("find the bucket for large payloads: %w", err)
			}
		})
		return bucket, err
	}
}

func read(ctx context.Context, client *s3.Client, at wire.Pointer) (string, error) {
	object, size, err := payload.Open(ctx, client, at)
	if err != nil {
		return "", explainPayload("read", at, err)
	}
	defer object.Close()
	if size > quota.LargePayloadBytes {
		return "", fmt.Errorf("the large payload %q is %d bytes, allowed at most %d", at.Key, size, quota.LargePayloadBytes)
	}
	body, err := io.ReadAll(object)
	return string(body), explainPayload("read", at, err)
}

func explainPayload(verb string, at wire.Pointer, err error) error {
	if awsclient.ErrorCode(err) == "NoSuchKey" {
		return fmt.Errorf("%w %q, as key %q; it has expired or was deleted, so leave this message out", ErrPayloadGone, at.Bucket, at.Key)
	}
	if err != nil {
		return fmt.Errorf("%s the large payload: %w", verb, err)
	}
	return nil
}
