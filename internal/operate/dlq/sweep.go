package dlq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

const (
	// pollSeconds makes a receive ask every SQS server; a short poll asks only some.
	pollSeconds = 1
	// emptyPolls is how many empty answers in a row it takes to doubt the queue's own count.
	emptyPolls = 2
	// trickleFor is how long a sweep goes on when only new arrivals keep it busy.
	trickleFor = 10 * time.Second
	// lapseMargin allows for a receive that another reader began just before the sweep.
	lapseMargin = 2 * time.Second
)

// sweep receives each letter that SQS will show, and ends even if the queue keeps filling.
type sweep struct {
	*holder
	rereading
	start ops.Info
	began time.Time

	seen     map[string]bool
	earlier  int // letters seen that were sent before the sweep began
	progress Progress

	receivesAtOnce int
	idle           time.Duration // spent receiving since the last sign of a backlog
	full           bool          // SQS lets no more letters be in flight
}

func (q Queue) startSweep(ctx context.Context) (*sweep, error) {
	start, err := ops.Describe(ctx, q.SQS, q.URL)
	if err != nil {
		return nil, err
	}
	// SQS stamps whole milliseconds, and nothing that is sent from here on may pass for earlier.
	time.Sleep(2 * time.Millisecond)
	return &sweep{
		holder: newHolder(ctx, q), start: start, began: time.Now(),
		rereading: rereading{windows: map[string]window{}},
		seen:      map[string]bool{}, progress: Progress{Total: start.Total()}, receivesAtOnce: callsAtOnce,
	}, nil
}

// isLater reports whether the letter was sent after the sweep began, as every redriven one is.
func (s *sweep) isLater(letter Letter) bool { return letter.storedAt.After(s.start.At) }

func (s *sweep) report() {
	if s.queue.Progress != nil {
		s.queue.Progress(s.progress)
	}
}

// next returns up to most letters, each FIFO group's in order, or none at the end. Those in
// again were returned before, and have been received once more.
func (s *sweep) next(ctx context.Context, most int) (fresh, again []Letter, err error) {
	empty := 0
	for !s.full && s.idle < trickleFor {
		if s.active && s.returning == 0 { // no need to wait for an empty answer
			if _, err := s.reread(ctx); err != nil {
				return nil, nil, err
			}
		}
		asked := time.Now()
		letters, err := s.receive(ctx, most)
		if err != nil {
			return nil, nil, err
		}
		if len(letters) > 0 {
			fresh, again = s.sort(letters, most, time.Since(asked))
			return fresh, again, nil
		}
		released, err := s.reread(ctx)
		if err != nil {
			return nil, nil, err
		}
		if released {
			continue
		}
		empty++
		if s.earlier >= s.start.Total() {
			break
		}
		waiting, err := s.isAwaiting(ctx, asked)
		if err != nil {
			return nil, nil, err
		}
		if waiting { // they may show just after a receive, so the next count cannot end the sweep
			empty = 0
		} else if empty >= emptyPolls {
			break
		}
	}
	return nil, nil, nil
}

func (s *sweep) sort(letters []Letter, most int, took time.Duration) (fresh, again []Letter) {
	before := s.earlier
	for _, letter := range letters {
		if s.seen[letter.DeadLetterID] {
			again = append(again, letter)
			continue
		}
		s.seen[letter.DeadLetterID] = true
		fresh = append(fresh, letter)
		if !s.isLater(letter) {
			s.earlier++
		}
	}
	// The count at the start may have been stale, so a whole batch is a backlog too.
	found := s.earlier - before
	if found > 0 && before < s.start.Total() || found >= min(most, quota.BatchEntries) {
		s.idle = 0
	} else if s.returning == 0 || len(again) == 0 {
		s.idle += max(took, time.Millisecond)
	}
	s.returning = max(s.returning-len(again), 0)
	s.progress.Seen, s.progress.Awaited = len(s.seen), 0
	s.report()
	return fresh, again
}

// forget has the sweep treat a letter as fresh when its term ends and it shows again.
func (s *sweep) forget(letter Letter) {
	s.drop(letter.DeadLetterID)
	delete(s.seen, letter.DeadLetterID)
	s.earlier--
}

// isAwaiting reports whether letters that are hidden from the sweep may yet show.
func (s *sweep) isAwaiting(ctx context.Context, asked time.Time) (bool, error) {
	if !s.queue.AwaitHidden {
		return false, nil
	}
	now, err := ops.Describe(ctx, s.queue.SQS, s.queue.URL)
	if err != nil {
		return false, err
	}
	s.progress.Awaited = max(now.InFlight-s.count(), 0)
	s.report()
	return s.progress.Awaited > 0 && asked.Sub(s.began) < s.queue.Visibility+lapseMargin, nil
}

func (s *sweep) receive(ctx context.Context, most int) ([]Letter, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A receive that finds nothing holds up the others, so ask for no more than there should be.
	expected := min(most, cmp.Or(s.returning, s.start.Total()-s.earlier))
	batches := make([][]Letter, min(max(expected/quota.BatchEntries, 1), s.receivesAtOnce))
	var calls errgroup.Group
	for i := range batches {
		calls.Go(func() (err error) {
			batches[i], err = s.receiveBatch(ctx, min(most, quota.BatchEntries))
			return err
		})
	}
	err := calls.Wait()
	if _, over := errors.AsType[*types.OverLimit](err); over {
		s.full, err = true, nil
	}
	asked := len(batches)
	batches = slices.DeleteFunc(batches, func(batch []Letter) bool { return len(batch) == 0 })
	if s.queue.fifo() {
		for _, batch := range batches {
			s.noteWindows(batch, len(batch) == min(most, quota.BatchEntries))
		}
	}
	if len(batches) < asked { // as when a FIFO queue has few groups
		s.receivesAtOnce = max(len(batches), 1)
	}
	return slices.Concat(batches...), err
}

func (s *sweep) receiveBatch(ctx context.Context, most int) ([]Letter, error) {
	ctx, cancel := uninterrupted(ctx) // an abandoned receive would hide letters that nobody releases
	defer cancel()
	term := s.term()
	received, err := s.queue.SQS.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    &s.queue.URL,
		MaxNumberOfMessages:         int32(most),
		VisibilityTimeout:           int32(term / time.Second),
		WaitTimeSeconds:             pollSeconds,
		MessageAttributeNames:       []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil {
		return nil, err
	}
	letters := make([]Letter, len(received.Messages))
	for i, message := range received.Messages {
		letters[i] = s.queue.asRuleSentIt(letterOf(message))
		if s.queue.FailedFires {
			letters[i] = asFailedFire(letters[i])
		}
		s.add(letters[i].DeadLetterID, aws.ToString(message.ReceiptHandle), term)
	}
	return letters, nil
}

// unseen is about how many letters SQS did not show, given how many were deleted, or 0 if none of them can be among those selected.
func (s *sweep) unseen(ctx context.Context, deleted int, selected Select) (int, error) {
	if s.sawWhole(selected.Group) && len(s.longGroups(1, Select{})) > 0 {
		return 0, nil
	}
	total := s.start.Total()
	// SQS's counts lag while letters move, so ask again only where new arrivals may be unseen.
	if deleted == 0 && s.queue.fifo() || s.idle >= trickleFor {
		now, err := ops.Describe(ctx, s.queue.SQS, s.queue.URL)
		if err != nil {
			return 0, err
		}
		return max(now.Total()+deleted-len(s.seen), total-len(s.seen), 0), nil
	}
	if deleted > 0 { // some of those seen may have come back
		return max(total-s.earlier, 0), nil
	}
	return max(total-len(s.seen), 0), nil
}

// isFull reports whether SQS lets no more letters be in flight. To a FIFO queue or a long poll it just shows none.
func (s *sweep) isFull() bool { return s.full || s.count() >= mostInView }

// stoppedShort reports whether the sweep had to end with letters of any group unseen. Otherwise
// SQS has shown all that it has, but for the tails of long groups, and only its count lags.
func (s *sweep) stoppedShort(unseen int) bool {
	missedEarlier := s.earlier < s.start.Total()
	return unseen > 0 && (s.isFull() || missedEarlier && (s.idle >= trickleFor || s.start.Delayed > 0))
}

// end releases the letters that are still held. cause is why the sweep stopped, or nil.
func (s *sweep) end(ctx context.Context, cause error) error {
	term := s.term()
	if err := s.release(ctx); err != nil && (cause == nil || errors.Is(cause, context.Canceled)) {
		return fmt.Errorf("some dead letters stay hidden for up to %s: %w", term, err)
	}
	return cause
}
