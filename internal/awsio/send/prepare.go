package send

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// prepared is an entry as it will go out. Every resend of it is the same.
type prepared struct {
	Entry
	// payload is the real body, if Body is a pointer to where it has yet to be stored.
	payload string
	pointer wire.Pointer
}

var errKindLeavesNoStamp = delivery.InvalidSend(fmt.Errorf("a message with a kind needs room for that and for its stamp; "+
	"give it at most %d attributes of your own (%d if its body goes to S3 or looks like an envelope), or a smaller body", quota.Attributes-2, quota.Attributes-3))

func (s *Sender) prepareAll(ctx context.Context, entries []Entry) []prepared {
	outgoing, subscribed := outgoingTrace(ctx), subscriptionsOf(s.Target)
	all := make([]prepared, len(entries))
	for i := range entries {
		all[i].Entry = entries[i]
		all[i].Err = delivery.InvalidSend(entries[i].Err)
		if entries[i].Err == nil {
			all[i].Err = s.prepare(&all[i], outgoing, subscribed)
		}
	}
	if s.Target.FIFO() {
		refuseRepeats(all)
	}
	return all
}

func (s *Sender) prepare(p *prepared, outgoing tracing, subscribed subscriptions) error {
	if s.Verbatim && !s.Target.FIFO() {
		p.DeduplicationID = ""
	}
	kinded := !s.Verbatim && has(p.Attributes, wire.KindAttribute)
	if kinded && len(p.Attributes) > quota.Attributes {
		return errKindLeavesNoStamp
	}
	if err := s.check(p.Entry); err != nil {
		return err
	}
	p.Attributes = slices.Grow(slices.Clip(p.Attributes), 2) // a copy, since entries may share one slice, with room for a stamp and a trace
	if s.Target.FIFO() && p.DeduplicationID == "" {
		p.DeduplicationID = s.deduplicationID(p.Body)
	}
	stamp := wire.Text(wire.StampAttribute, uuid.NewString())
	stamped := s.Verbatim || has(p.Attributes, stamp.Name)
	wanted := p.Size()
	if !stamped {
		wanted += stamp.Size()
	}
	if wanted > s.sizeLimit() {
		if err := s.shrink(p); err != nil {
			return err
		}
	}
	if !stamped {
		s.addIfRoom(p, stamp)
	}
	if kinded && !has(p.Attributes, stamp.Name) {
		if len(p.Attributes) < quota.Attributes {
			return markTooLarge(errKindLeavesNoStamp)
		}
		return errKindLeavesNoStamp
	}
	if !s.Verbatim {
		s.addTrace(p, outgoing)
	}
	return subscribed.check(p.Attributes)
}

// deduplicationID gives the hash that SQS itself would take, since SQS sees only the pointer to a large body.
func (s *Sender) deduplicationID(body string) string {
	if !s.Target.ContentDeduplication {
		return uuid.NewString()
	}
	sum := sha256.Sum256([]byte(body))
	return hex.EncodeToString(sum[:])
}

// shrink moves to S3 a body that leaves no room for the stamp. If it cannot, a message
// that fits without the stamp goes without.
func (s *Sender) shrink(p *prepared) error {
	err := s.offload(p)
	if p.Size() <= s.sizeLimit() {
		return nil
	}
	return err
}

func (s *Sender) offload(p *prepared) error {
	tooLarge := func(fix string) error {
		return markTooLarge(fmt.Errorf("the message is %d bytes with its attributes, allowed at most %d; %s", p.Size(), s.sizeLimit(), fix))
	}
	pointer := wire.Pointer{Bucket: s.Target.PayloadBucket, Key: uuid.NewString()}
	small := wire.Message{Body: pointer.Body(), Attributes: append(p.Attributes, wire.PayloadSize(len(p.Body)))}
	switch {
	case s.toTopic():
		return tooLarge("publish a reference to the data, or send it to a queue that has LargePayloads")
	case small.Size() > s.sizeLimit(), p.Attributes.MarkPointer():
		return tooLarge("move data from the attributes into the body")
	case pointer.Bucket == "":
		return tooLarge("set LargePayloads on the queue to keep such bodies in S3")
	case len(small.Attributes) > quota.Attributes:
		return tooLarge(fmt.Sprintf("a body kept in S3 needs one of the %d attributes, so remove one", quota.Attributes))
	}
	p.payload, p.pointer = p.Body, pointer
	p.Body, p.Attributes = small.Body, small.Attributes
	return nil
}

func (s *Sender) addIfRoom(p *prepared, attribute wire.Attribute) {
	if len(p.Attributes) < quota.Attributes && p.Size()+attribute.Size() <= s.sizeLimit() {
		p.Attributes = append(p.Attributes, attribute)
	}
}

func has(attributes wire.Attributes, name string) bool {
	_, found := attributes.Get(name)
	return found
}

// refuseRepeats fails every entry that shares a deduplication id. Were the first sent,
// a caller's retry of the others would be dropped as duplicates and reported as sent.
func refuseRepeats(all []prepared) {
	first := make(map[string]int, len(all))
	for i := range all {
		if all[i].Err != nil {
			continue
		}
		id := all[i].DeduplicationID
		earlier, repeated := first[id]
		if !repeated {
			first[id] = i
			continue
		}
		if all[earlier].Err == nil {
			all[earlier].Err = delivery.InvalidSend(fmt.Errorf("deduplication id %q is repeated in this batch, so only one of its messages "+
				"would be delivered; give each its own id (under ContentBasedDeduplication, equal bodies share one)", id))
		}
		all[i].Err = all[earlier].Err
	}
}

// whole is the message as its handler will see it, with a large body in place.
func (p prepared) whole() wire.Message {
	message := p.Message
	if p.payload != "" {
		message.Body, message.Attributes = p.payload, p.Attributes.Without(wire.PayloadSizeAttribute)
	}
	return message
}
