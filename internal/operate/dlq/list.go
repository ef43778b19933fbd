package dlq

import (
	"context"
	"math"
	"strings"
)

// Listing is what SQS showed of a dead-letter queue.
type Listing struct {
	// Letters has each FIFO group in order.
	Letters []Letter
	// Foreign counts the letters of other queues that share the dead-letter queue.
	Foreign int
	// NotShown is about how many SQS did not show, if any of them could be chosen: the tails of
	// LongGroups, those that another reader has hidden, and those past the limit on messages in flight.
	NotShown   int
	LongGroups []string
	// NotFound are those of MessageIDs that SQS did not show.
	NotFound []string
	// LogsErr is why reasons could not be read from the logs, or nil.
	LogsErr error

	hidden       int // those of NotShown that another reader still held after a wait
	stoppedShort bool
}

// List returns the chosen letters that SQS will show, and leaves them all visible, also when
// ctx is cancelled. It keeps the first bodyBytes of each body.
func (q Queue) List(ctx context.Context, selected Select, bodyBytes int) (Listing, error) {
	s, err := q.startSweep(ctx)
	if err != nil {
		return Listing{}, err
	}
	listing, err := s.collect(ctx, newChooser(selected), bodyBytes)
	if err := s.end(ctx, err); err != nil {
		return Listing{}, err
	}
	for i := range listing.Letters {
		listing.LogsErr = q.explain(ctx, &listing.Letters[i])
		if listing.LogsErr != nil {
			break
		}
	}
	return listing, ctx.Err()
}

// Find returns one letter. It leaves it where it is.
func (q Queue) Find(ctx context.Context, messageID string) (Letter, error) {
	listing, err := q.List(ctx, Select{MessageIDs: []string{messageID}}, math.MaxInt)
	switch {
	case err != nil:
		return Letter{}, err
	case len(listing.Letters) == 0:
		return Letter{}, q.whyMissed(listing.NotFound, listing.NotShown)
	}
	return listing.Letters[0], nil
}

func (s *sweep) collect(ctx context.Context, c *chooser, bodyBytes int) (listing Listing, err error) {
	for !c.foundAll() {
		fresh, again, err := s.next(ctx, math.MaxInt)
		if err != nil {
			return listing, err
		}
		if len(fresh)+len(again) == 0 {
			listing.NotShown, err = s.unseen(ctx, 0, c.selected)
			listing.hidden, listing.stoppedShort = min(s.progress.Awaited, listing.NotShown), s.stoppedShort(listing.NotShown)
			listing.LongGroups, listing.NotFound = s.longGroups(listing.NotShown, c.selected), c.notFound()
			return listing, err
		}
		for _, letter := range fresh {
			switch chosen, err := c.chooses(ctx, s.queue, &letter); {
			case err != nil:
				return listing, err
			case s.queue.isForeign(letter):
				listing.Foreign++
			case chosen:
				if body := letter.Message.Body; len(body) > bodyBytes {
					letter.Message.Body = strings.Clone(strings.ToValidUTF8(body[:bodyBytes], ""))
				}
				listing.Letters = append(listing.Letters, letter)
			}
		}
	}
	return listing, nil
}
