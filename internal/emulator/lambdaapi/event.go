package lambdaapi

import (
	"strings"

	"github.com/go-faster/jx"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

const eventStart, eventEnd = `{"Records":[`, `]}`

// Record is one message, as SQS's ReceiveMessage gives it.
type Record struct {
	ID, ReceiptHandle      string
	Body                   string
	Attributes             wire.Attributes
	SystemAttributes       map[string]string
	BodyMD5, AttributesMD5 string
}

// Event is the payload of one invocation.
type Event struct {
	queueARN, region string
	encoded          jx.Encoder
	ids              map[string]bool
	lineage          lineage // what all of its records share
}

// NewEvent returns an event of no records, from the queue with that ARN.
func NewEvent(queueARN string) *Event {
	e := &Event{queueARN: queueARN, region: envvar.LocalRegion, ids: map[string]bool{}}
	if parts := strings.Split(queueARN, ":"); len(parts) > 3 {
		e.region = parts[3]
	}
	return e
}

// Add adds a record, unless it would take the event past Lambda's 6 MB, metadata included.
// The first record is always added.
func (e *Event) Add(record Record) bool {
	before := e.encoded.Bytes()
	separator := ","
	if len(before) == 0 {
		separator = eventStart
	}
	e.encoded.SetBytes(append(before, separator...))
	e.encode(record)
	if len(before) > 0 && len(e.encoded.Bytes())+len(eventEnd) > quota.InvocationBytes {
		e.encoded.SetBytes(e.encoded.Bytes()[:len(before)])
		return false
	}
	own := lineageOf(record.SystemAttributes["AWSTraceHeader"])
	if len(before) == 0 {
		e.lineage = own
	} else {
		e.lineage.keepShared(own)
	}
	e.ids[record.ID] = true
	return true
}

// Bytes is the event as JSON, valid until the next Add.
func (e *Event) Bytes() []byte {
	if len(e.ids) == 0 {
		return []byte(eventStart + eventEnd)
	}
	return append(e.encoded.Bytes(), eventEnd...)
}

func (e *Event) encode(r Record) {
	out := &e.encoded
	out.ObjStart()
	e.field("messageId", r.ID)
	e.field("receiptHandle", r.ReceiptHandle)
	e.field("body", r.Body)

	out.FieldStart("attributes")
	out.ObjStart()
	for name, value := range r.SystemAttributes {
		e.field(name, value)
	}
	out.ObjEnd()

	out.FieldStart("messageAttributes")
	out.ObjStart()
	for _, attribute := range r.Attributes {
		e.attribute(attribute)
	}
	out.ObjEnd()

	e.field("md5OfMessageAttributes", r.AttributesMD5)
	e.field("md5OfBody", r.BodyMD5)
	e.field("eventSource", "aws:sqs")
	e.field("eventSourceARN", e.queueARN)
	e.field("awsRegion", e.region)
	out.ObjEnd()
}

func (e *Event) attribute(a wire.Attribute) {
	out := &e.encoded
	out.FieldStart(a.Name)
	out.ObjStart()
	if a.IsBinary() {
		out.FieldStart("binaryValue")
		out.Base64([]byte(a.Value))
	} else {
		e.field("stringValue", a.Value)
	}
	for _, list := range []string{"stringListValues", "binaryListValues"} {
		out.FieldStart(list)
		out.ArrEmpty()
	}
	e.field("dataType", a.Type)
	out.ObjEnd()
}

// field leaves out an empty value.
func (e *Event) field(name, value string) {
	if value != "" {
		e.encoded.FieldStart(name)
		e.encoded.Str(value)
	}
}
