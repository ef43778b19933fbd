// Package sqsevent reads the event that Lambda makes of an SQS batch, and writes the answer.
// It reads record by record, so that a malformed one fails alone, where encoding/json would fail the batch.
package sqsevent

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
)

const eventSource = "aws:sqs"

// Decode reads a batch. A record that is malformed gets a Problem and fails alone, unless it
// has no id to be reported by. Nothing returned refers to payload.
func Decode(payload []byte) ([]*engine.Record, error) {
	r := reader{Decoder: jx.DecodeBytes(payload)}
	records, err := r.event()
	if err != nil {
		return nil, fmt.Errorf("the event is not an SQS batch: %w; invoke this function only from an SQS event source", err)
	}
	return records, nil
}

type reader struct {
	*jx.Decoder
	record  *engine.Record
	scratch []byte
	common  []string
}

func (r *reader) event() (records []*engine.Record, err error) {
	if r.Next() != jx.Object {
		return nil, errors.New("it is not a JSON object")
	}
	found := false
	err = r.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		if string(key) != "Records" || r.Next() != jx.Array {
			return r.Skip()
		}
		found = true
		return r.Arr(func(*jx.Decoder) error {
			if err := r.readRecord(); err != nil {
				return fmt.Errorf("record %d: %w", len(records)+1, err)
			}
			records = append(records, r.record)
			return nil
		})
	})
	if err == nil && !found {
		err = errors.New(`it has no "Records" array`)
	}
	return records, err
}

func (r *reader) readRecord() error {
	r.record = &engine.Record{ReceiveCount: 1}
	source := eventSource
	err := r.object("record", func(key []byte) (err error) {
		switch string(key) {
		case "messageId":
			r.record.ID, err = r.text()
		case "receiptHandle":
			r.record.Handle, err = r.text()
		case "body":
			r.record.Body, err = r.text()
		case "eventSourceARN":
			r.record.QueueARN, err = r.commonText()
		case "eventSource", "EventSource":
			source, err = r.commonText()
		case "attributes":
			err = r.object("attributes", r.systemAttribute)
		case "messageAttributes":
			err = r.object("messageAttributes", r.messageAttribute)
		default:
			err = r.Skip()
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case source != eventSource && source != "":
		return fmt.Errorf("it comes from %.40q", source)
	case r.record.ID == "":
		return errors.New("it has no messageId")
	case r.record.Body == "":
		r.fault(errors.New("the record has no body"))
	}
	return nil
}

func (r *reader) systemAttribute(key []byte) (err error) {
	var digits []byte
	switch string(key) {
	case "ApproximateReceiveCount":
		digits, err = r.bytes()
		if count, invalid := strconv.Atoi(string(digits)); invalid == nil && count > 0 {
			r.record.ReceiveCount = count
		}
	case "SentTimestamp":
		r.record.SentAt, err = r.timestamp()
	case "ApproximateFirstReceiveTimestamp":
		r.record.FirstReceivedAt, err = r.timestamp()
	case "MessageGroupId":
		r.record.GroupID, err = r.text()
	case "MessageDeduplicationId":
		r.record.DeduplicationID, err = r.text()
	case "SequenceNumber":
		r.record.SequenceNumber, err = r.text()
	case "AWSTraceHeader":
		r.record.TraceHeader, err = r.text()
	default:
		err = r.Skip()
	}
	return err
}

// timestamp is zero for what is not a number of milliseconds.
func (r *reader) timestamp() (at time.Time, err error) {
	digits, err := r.bytes()
	if milliseconds, invalid := strconv.ParseInt(string(digits), 10, 64); invalid == nil {
		at = time.UnixMilli(milliseconds)
	}
	return at, err
}

// fault marks the current record as one that cannot be handled.
func (r *reader) fault(problem error) {
	if r.record.Problem == nil {
		r.record.Problem = problem
	}
}
