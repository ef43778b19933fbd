package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/jobs"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/runtime/queue"
)

// Tally says how a group's members have ended. Each is in one of its fields.
type Tally struct {
	// Done counts those that succeeded, or were skipped as duplicates.
	Done int `json:"done"`
	// Dead has the indexes, in order, of those that were given up and have not succeeded since.
	Dead []int `json:"dead"`
	// Missing has those that have not ended. After Await it is empty, unless the Group's Timeout has passed.
	Missing []int `json:"missing"`
}

// Await is for the handler of a message that carries a group. Until each member is done or dead, its
// error is a snooze: return it, and the message comes back to look again. So call Await first.
//
// Once the group's Timeout has passed, it returns the tally as it stands. The handler's queue needs
// the members' queue in its SendsTo, and no written MaxReceiveCount.
func Await[T any](ctx context.Context, of *queue.Queue[T], group Group) (Tally, error) {
	task := engine.TaskFrom(ctx)
	if task == nil {
		return Tally{}, errors.New("job.Await needs the context of a message that is being handled; " +
			"pass the handler's own, or an Item's in a bulk handler, and use job.Count elsewhere")
	}
	if _, made := task.Notes.Load(madeHere(group.ID)); made {
		return Tally{}, engine.Permanent(errors.New("job.Await was given a group that this delivery has made, and each snooze would send it again; " +
			"send the group in another message, and wait in that one's handler"))
	}
	if err := task.CheckMayWait("job.Await"); err != nil {
		return Tally{}, err
	}
	rules, message := task.Standing()
	left := timeoutOf(group, &rules) - message.SinceSent
	tally, err := count(ctx, of.QueueID(), group, left > 0)
	if err != nil || len(tally.Missing) == 0 || left <= 0 {
		return tally, err
	}
	wait := nextLook(&rules, message, left)
	return Tally{}, delivery.Mark(delivery.ErrSnooze, policy.Snoozed, wait, fmt.Errorf("waiting for %s, such as its member %d", group.ID, tally.Missing[0]))
}

// Count returns a group's tally as it stands, in a handler or outside one. It does not wait.
func Count[T any](ctx context.Context, of *queue.Queue[T], group Group) (Tally, error) {
	return count(ctx, of.QueueID(), group, false)
}

// count reads from the last members, which mostly end last. So with untilMissing a look is mostly one call.
func count(ctx context.Context, queueID string, group Group, untilMissing bool) (Tally, error) {
	target, err := findTracked(ctx, queueID)
	if err != nil {
		return Tally{}, err
	}
	if err := group.check(target); err != nil {
		return Tally{}, engine.Invalid(err)
	}
	var numbers []int
	for number := 0; number*jobs.PageMembers < group.Size; number++ {
		numbers = append(numbers, number)
	}
	slices.Reverse(numbers)
	var tally Tally
	for some := range slices.Chunk(numbers, jobs.PagesAtOnce) {
		pages, err := readerOf(ctx, target).ReadPages(ctx, group.ID, some)
		if err != nil {
			return Tally{}, readFailure(target, err)
		}
		for i, page := range pages {
			tally.add(page, some[i]*jobs.PageMembers, group.Size)
		}
		if untilMissing && len(tally.Missing) > 0 {
			break
		}
	}
	slices.Sort(tally.Dead)
	slices.Sort(tally.Missing)
	return tally, nil
}

// add counts the page that begins with the member at first.
func (t *Tally) add(page jobs.Page, first, size int) {
	for place := range min(jobs.PageMembers, size-first) {
		switch {
		case slices.Contains(page.Done, place):
			t.Done++
		case slices.Contains(page.Dead, place):
			t.Dead = append(t.Dead, first+place)
		default:
			t.Missing = append(t.Missing, first+place)
		}
	}
}

// check refuses what would pass for a group that has ended, or for one that never will.
func (g Group) check(of envvar.Target) error {
	switch {
	case !jobs.IsGroupID(g.ID) || g.Size < 0 || g.Size > jobs.MaxMembers:
		return fmt.Errorf("a group with the ID %.60q and %d members is none that job.SendAll made; pass its result on unchanged", g.ID, g.Size)
	case g.Timeout < 0 || g.Timeout > 0 && g.Timeout < time.Second:
		return fmt.Errorf("the group's Timeout is %s, allowed a second or more; write a duration such as 2 * time.Hour, or leave it zero for a week", g.Timeout)
	case g.Queue != naming.Of(of.QueueURL):
		return fmt.Errorf("the group's members were sent to queue %.80q, not to %q; pass that queue's sender", g.Queue, naming.Of(of.QueueURL))
	}
	return nil
}
