package job

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/body"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/jobs"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/runtime/queue"
)

// A group is sent in parts, to bound the memory that this takes. A part ends when it reaches either size.
const partMembers, partBytes = 10_000, 4 << 20

// Group names the jobs of one [SendAll]. It is small, and meant to go in a message's body.
type Group struct {
	ID string `json:"id"`
	// Queue is the name in SQS of the members' queue, which a rename keeps. Size is how many there are.
	Queue string `json:"queue"`
	Size  int    `json:"size"`
	// Timeout is how long [Await] goes on looking, from the send of the message that waits. Zero means a week.
	// It is cut to what that message's retention and receives allow. Set it before you send the Group.
	Timeout time.Duration `json:"timeout,omitzero"`
}

// Member returns the id, for [Get], of the job at this index of SendAll's bodies.
func (g Group) Member(index int) string { return jobs.Member{Group: g.ID, Index: index}.ID() }

// madeHere is the key of a task's note that it has made the group with this id.
type madeHere string

// SendAll sends each body as a job, and returns their group, which may have from none to a million.
// The options are those of [Send]. If a body fails its Validate, none is sent. After any other error
// some may have been, so call it again.
//
// In a handler, every try at one message makes the same group, as long as the bodies and their order
// are the same. A member that is sent again counts once, and is skipped if it is done.
// Elsewhere each call makes a new group.
func SendAll[T any](ctx context.Context, to *queue.Queue[T], bodies []T, opts ...queue.Option) (Group, error) {
	target, err := findTracked(ctx, to.QueueID())
	if err != nil {
		return Group{}, err
	}
	if len(bodies) > jobs.MaxMembers {
		return Group{}, delivery.InvalidSend(fmt.Errorf("queue %q: the group has %d members, allowed at most %d; put several rows in each",
			target.ID, len(bodies), jobs.MaxMembers))
	}
	handled := delivery.From(ctx)
	digest, parts, err := prepare(handled, target, bodies)
	if err != nil {
		return Group{}, delivery.InvalidSend(fmt.Errorf("queue %q: no member was sent: %w", target.ID, err))
	}
	group := Group{ID: jobs.GroupID(uuid.New()), Queue: naming.Of(target.QueueURL), Size: len(bodies)}
	number := 0
	if handled != nil {
		number = handled.Sends.Next(digest) // a second, equal group of one try is another group
		id := sha256.Sum256(fmt.Appendf(digest[:], "%d", number))
		group.ID = jobs.GroupID([16]byte(id[:]))
		engine.TaskFrom(ctx).Notes.Store(madeHere(group.ID), true)
	}
	if err := sendMembers(ctx, to, target, group, parts, opts); err != nil {
		if handled != nil {
			handled.Sends.GiveBack(digest, number)
		}
		return Group{}, err
	}
	return group, nil
}

// prepare checks each body, and cuts the group into parts.
// The digest is a stored format: were it to change, a retry across a deploy would make a new group.
func prepare[T any](handled *delivery.Delivery, target envvar.Target, bodies []T) (digest delivery.Digest, parts [][]T, err error) {
	hash := sha256.New()
	if handled != nil {
		delivery.HashParts(hash, "group", handled.Scope, handled.DefaultKey, target.QueueURL)
	}
	first, bytes := 0, 0
	for i, member := range bodies {
		text, err := encode(member)
		if err != nil {
			return digest, nil, fmt.Errorf("member %d: %w", i, err)
		}
		delivery.HashParts(hash, text)
		bytes += len(text)
		if end := i + 1; end-first == partMembers || bytes >= partBytes || end == len(bodies) {
			parts = append(parts, bodies[first:end])
			first, bytes = end, 0
		}
	}
	return delivery.Digest(hash.Sum(nil)), parts, nil
}

func encode[T any](member T) (string, error) {
	if body.IsNil(&member) {
		return "", errors.New("the body is nil; send a value")
	}
	if err := body.Validate(&member); err != nil {
		return "", err
	}
	text, _, err := body.Encode(&member)
	return text, err
}

// sendMembers stops at the first part that fails, so that no member of a FIFO group overtakes another.
func sendMembers[T any](ctx context.Context, to *queue.Queue[T], target envvar.Target, group Group, parts [][]T, opts []queue.Option) error {
	first := 0
	for _, part := range parts {
		stamp := stamping(target, func(index int, _ string) string { return group.Member(first + index) })
		_, err := to.SendBatch(ctx, part, append(slices.Clip(opts), stamp)...)
		if failed, ok := errors.AsType[*queue.BatchError](err); ok {
			for i := range failed.Failures {
				failed.Failures[i].Index += first
			}
		}
		if err != nil {
			return fmt.Errorf("job.SendAll stopped after %d of %d members: %w", first+len(part), group.Size, err)
		}
		first += len(part)
	}
	return nil
}
