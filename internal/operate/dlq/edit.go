package dlq

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Edit redrives one letter with the body that change makes of its own. The letter stays
// hidden while change runs, and stays as it was if change or the send fails.
func (q Queue) Edit(ctx context.Context, messageID string, change func(body string) (string, error)) error {
	bucket, err := q.session.PayloadBucket(ctx, q.Source)
	if err != nil {
		return err
	}
	sender := q.sender()
	sender.Target.PayloadBucket, sender.Store = bucket, q.session.Sender(q.Source).Store
	result, err := q.moveToSource(ctx, Redrive{Select: Select{MessageIDs: []string{messageID}}}, sender, func(ctx context.Context, entry *send.Entry) (err error) {
		if entry.Message, err = q.Inline(ctx, entry.Message); err != nil {
			return err
		}
		if entry.Body, err = change(entry.Body); err != nil {
			return err
		}
		if _, err := wire.ParsePointer([]byte(entry.Body)); err != nil {
			entry.Attributes = entry.Attributes.WithoutPointerMark()
		}
		// A killed run may have sent this letter with another body, and FIFO would drop the edit as its repeat.
		entry.DeduplicationID += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(entry.Body)))
		return nil
	})
	return q.whyItStayed(result, err)
}

// RedriveOne redrives one letter as it is, or says why it could not.
func (q Queue) RedriveOne(ctx context.Context, messageID string) error {
	return q.whyItStayed(q.Redrive(ctx, Redrive{Select: Select{MessageIDs: []string{messageID}}}))
}

// whyItStayed is nil if the one letter that was named has moved.
func (q Queue) whyItStayed(result Result, err error) error {
	switch {
	case errors.Is(err, errTurnStopped) && len(result.OutOfOrder) > 0:
		return fmt.Errorf("could not %w; the dead letter was not moved, so try again once no other command reads its queue", err)
	case err != nil:
		return err
	case len(result.Failed) > 0:
		return fmt.Errorf("the dead letter stays as it was: %s", result.Failed[0].Error)
	case result.Moved > 0:
		return nil
	case len(result.Blocked) > 0 && result.Blocked[0].Behind == TheArchive:
		return errors.New("it would overtake archived letters of its group; run vq dlq restore first")
	case len(result.Blocked) > 0:
		return fmt.Errorf("it would overtake %s, an earlier message of its group; redrive, edit or delete that one first", result.Blocked[0].Behind)
	case len(result.OutOfOrder) > 0:
		return fmt.Errorf("could not put group %q in order, since its messages keep dying; the dead letter was not moved, so run vq pause and try again", result.OutOfOrder[0])
	}
	return q.whyMissed(result.NotFound, result.NotSeen)
}
