package send

import (
	"errors"
	"fmt"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// check refuses what SQS or SNS would, but for size, which depends on where the body goes.
func (s *Sender) check(entry Entry) error {
	own := errors.Join(s.checkBody(entry.Message), s.checkAttributes(entry.Attributes), s.checkKeys(entry.Message), checkDelay(entry.Delay))
	if s.Verbatim { // the options were stored with the message
		return delivery.InvalidSend(errors.Join(own, s.checkOptions(entry)))
	}
	return errors.Join(delivery.InvalidSend(own), s.checkOptions(entry))
}

// checkOptions refuses what the target takes from no message. That is the program's mistake, not this message's.
func (s *Sender) checkOptions(entry Entry) error {
	switch fifo := s.Target.FIFO(); {
	case entry.Delay != 0 && s.toTopic():
		return errors.New("a topic cannot delay a message; set Delay on the subscribed queue instead")
	case entry.Delay != 0 && fifo:
		return errors.New("a FIFO queue cannot delay one message; set Delay on the queue instead")
	case entry.DeduplicationID != "" && !fifo:
		return errors.New("only FIFO queues and topics take a deduplication id; leave it out, or use the idempotency middleware")
	}
	return nil
}

func (s *Sender) checkBody(message wire.Message) error {
	switch size := len(message.Body); {
	case size == 0:
		return errors.New("the body is empty, which SQS refuses; send at least one character")
	case size > quota.LargePayloadBytes:
		return markTooLarge(fmt.Errorf("the body is %d bytes, allowed at most %d even with LargePayloads; "+
			"store it yourself and send a reference", size, quota.LargePayloadBytes))
	}
	// Also for a body that goes to S3: what may be sent must not depend on its length.
	if err := wire.CheckText(message.Body); err != nil {
		return fmt.Errorf("in the body, %w; send it inside JSON or as base64", err)
	}
	if message.Attributes.MarkPointer() && !s.Verbatim {
		if _, err := wire.ParsePointer([]byte(message.Body)); err != nil {
			return fmt.Errorf("%w; remove the attribute that marks it", err)
		}
	}
	return nil
}

func (s *Sender) checkAttributes(attributes wire.Attributes) error {
	if len(attributes) > quota.Attributes && !s.Verbatim {
		return tooManyAttributes(attributes)
	}
	check := attributes.Check
	if s.Verbatim { // SQS has taken these names before
		check = attributes.CheckLoosely
	}
	if err := check(); err != nil {
		return err
	}
	for i, a := range attributes {
		if has(attributes[:i], a.Name) {
			return fmt.Errorf("attribute %q is given twice; keep one", a.Name)
		}
	}
	return nil
}

// tooManyAttributes names those that the caller did not set.
func tooManyAttributes(attributes wire.Attributes) error {
	problem := fmt.Sprintf("the message has %d attributes, allowed at most %d", len(attributes), quota.Attributes)
	if attributes.HasLiteralMark() {
		problem += ", and its body looks like an envelope, so one of them must be " + wire.LiteralAttribute
	}
	if has(attributes, wire.StampAttribute) {
		problem += ", and one of them must be its stamp"
	}
	return errors.New(problem + "; move some into the body")
}

func (s *Sender) checkKeys(message wire.Message) error {
	if s.Target.FIFO() && message.GroupID == "" {
		return errors.New("a FIFO message needs a group; pass queue.Group, or give the body a MessageGroupID method")
	}
	return errors.Join(checkKey("the group", message.GroupID), checkKey("the deduplication id", message.DeduplicationID))
}

func checkKey(what, key string) error {
	if key == "" {
		return nil
	}
	return wire.CheckKey(what, key)
}

func checkDelay(delay time.Duration) error {
	switch {
	case delay == 0:
		return nil
	case delay < 0 || delay > quota.MaxDelay:
		return fmt.Errorf("the delay is %s, allowed 0 to %s", delay, quota.MaxDelay)
	case delay < time.Microsecond:
		return fmt.Errorf("the delay is %s; %s", delay, units.BareNumberHint(delay))
	}
	return nil
}
