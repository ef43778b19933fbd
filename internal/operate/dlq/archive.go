package dlq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/operate/archive"
)

const (
	// objectsAtOnce bounds the calls to S3 that are under way together.
	objectsAtOnce = 32
	// mostInView is how many letters one sweep is sure to see, safely below SQS's limit on those in flight.
	mostInView = 100_000
)

// Archiving says which letters go to the archive, and where that is.
type Archiving struct {
	To archive.Folder
	// PayloadBucket is the queue's own. Any sender can write a pointer, so no other is read.
	PayloadBucket string
	// A letter goes if SQS has had it since before Due, and takes the rest of its FIFO group with it.
	// One whose payload cannot be read waits for a later try, unless SQS has had it since before Urgent.
	Due, Urgent time.Time
}

// Archived is the outcome of Archive.
type Archived struct {
	Result
	// PayloadsLost are letters that went with only their pointer.
	PayloadsLost []Failure
}

// Archive is Drain with S3 as the file. Where the queue has more letters than SQS will show, it
// takes those that it sees until the rest are in view.
func (q Queue) Archive(ctx context.Context, how Archiving) (Archived, error) {
	return q.archive(ctx, how, map[string]bool{})
}

// archive also takes the letters of groups, and adds to it each group that it takes.
func (q Queue) archive(ctx context.Context, how Archiving, groups map[string]bool) (archived Archived, err error) {
	failedFires := q.FailedFires
	q.FailedFires, q.Source.ARN = false, "" // each letter is kept as SQS has it, whoever sent it
	pick := func(letter Letter, left int) bool {
		taken := letter.storedAt.Before(how.Due) || left > mostInView || groups[letter.Message.GroupID]
		if taken && q.fifo() {
			groups[letter.Message.GroupID] = true
		}
		return taken
	}
	put := func(ctx context.Context, letters []Letter, outcomes []outcome) error {
		payloadErrs := make([]error, len(letters))
		err := eachAtOnce(len(letters), func(i int) error {
			letter := letters[i]
			if at, found := payloadOf(letter, failedFires); found && at.Bucket == how.PayloadBucket {
				payloadErrs[i] = how.To.KeepPayload(ctx, letter.DeadLetterID, at)
			}
			if problem := payloadErrs[i]; problem != nil && !errors.Is(problem, archive.ErrGone) && !letter.storedAt.Before(how.Urgent) {
				outcomes[i].refusal = fmt.Errorf("copy its large payload: %w", problem)
				return ctx.Err()
			}
			err := how.To.Put(ctx, q.keyOf(letter), letter.Record())
			outcomes[i].sent = err == nil
			return err
		})
		q.keepGroupsWhole(letters, outcomes)
		for i, problem := range payloadErrs {
			if problem != nil && outcomes[i].sent {
				archived.PayloadsLost = append(archived.PayloadsLost, Failure{letters[i].ID, problem.Error()})
			}
		}
		return err
	}
	archived.Result, err = q.move(ctx, Redrive{pick: pick}, destination{put: put, dropsRepeats: true})
	return archived, err
}

// keepGroupsWhole leaves in the queue each FIFO letter that follows one which was not stored.
func (q Queue) keepGroupsWhole(letters []Letter, outcomes []outcome) {
	if !q.fifo() {
		return
	}
	stopped := map[string]bool{}
	for i, letter := range letters {
		group := letter.Message.GroupID
		if stopped[group] {
			outcomes[i] = outcome{}
		}
		stopped[group] = !outcomes[i].sent
	}
}

func (q Queue) keyOf(letter Letter) archive.Key {
	if !q.fifo() {
		return archive.StandardKey(letter.DeadLetterID, letter.SentAt)
	}
	return archive.FIFOKey(letter.DeadLetterID, letter.Message.GroupID, letter.sequenceNumber, letter.Message.DeduplicationID)
}

// payloadOf is for a letter as SQS has it.
func payloadOf(letter Letter, failedFire bool) (wire.Pointer, bool) {
	if failedFire {
		letter = asFailedFire(letter)
	}
	return letter.Message.Pointer()
}

// eachAtOnce calls work with each index below count, and returns the first error.
func eachAtOnce(count int, work func(i int) error) error {
	var calls errgroup.Group
	calls.SetLimit(objectsAtOnce)
	for i := range count {
		calls.Go(func() error { return work(i) })
	}
	return calls.Wait()
}

// ArchiveFolder finds where the archive keeps the queue's old letters, or nil if it has no archive.
func (q Queue) ArchiveFolder(ctx context.Context) (*archive.Folder, error) {
	if q.findArchive == nil {
		return nil, nil
	}
	return q.findArchive(ctx)
}

// TheArchive is what a letter is Behind, if its group has earlier letters there.
const TheArchive = "the archive"

// firstArchived returns the position of the earliest archived letter in each of the FIFO groups that
// has any. Ask while their letters are held, since until then the archiver may be at work on them.
func (q Queue) firstArchived(ctx context.Context, groups []string) (map[string]string, error) {
	if !q.fifo() || len(groups) == 0 {
		return nil, nil
	}
	folder, err := q.ArchiveFolder(ctx)
	if folder == nil {
		return nil, err
	}
	if _, holdsAny, err := folder.FirstOf(ctx, ""); !holdsAny {
		return nil, err
	}
	firsts := make([]archive.Key, len(groups))
	err = eachAtOnce(len(groups), func(i int) (err error) {
		firsts[i], _, err = folder.FirstOf(ctx, groups[i])
		return err
	})
	positions := map[string]string{}
	for _, first := range firsts {
		if first.Group != "" {
			positions[first.Group] = first.Position
		}
	}
	return positions, err
}

func groupsOf(letters []Letter) (groups []string) {
	for _, letter := range letters {
		groups = append(groups, letter.Message.GroupID)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// CheckArchive fails if the archive may hold some of the selected letters. Call it after work that has found all MessageIDs.
func (q Queue) CheckArchive(ctx context.Context, selected Select) error {
	if len(selected.MessageIDs) > 0 {
		return nil
	}
	folder, err := q.ArchiveFolder(ctx)
	if folder == nil {
		return err
	}
	group := ""
	if q.fifo() {
		group = selected.Group
	}
	_, holdsAny, err := folder.FirstOf(ctx, group)
	switch {
	case err != nil:
		return fmt.Errorf("look for chosen letters in the archive: %w", err)
	case holdsAny:
		return errors.New("chosen letters may be in the archive; run vq dlq restore, and then this again")
	}
	return nil
}
