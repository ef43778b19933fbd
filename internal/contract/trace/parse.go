package trace

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"

	oteltrace "go.opentelemetry.io/otel/trace"

	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// The fields of an X-Ray header that name a span. Every other field belongs to AWS.
const (
	rootField    = "Root"
	parentField  = "Parent"
	sampledField = "Sampled"
)

const traceparentLength = len("00-") + 32 + len("-") + 16 + len("-01")

// Of returns the span that sent a message: from its traceparent, else its AWSTraceHeader.
// A malformed one counts as absent.
func Of(attributes wire.Attributes, traceHeader string) (Span, bool) {
	span, ok := traceparentIn(attributes)
	if !ok {
		return ParseXRay(traceHeader)
	}
	span.State = headerIn(attributes, wire.TracestateAttribute)
	return span, true
}

func traceparentIn(attributes wire.Attributes) (Span, bool) {
	if span, ok := ParseTraceparent(attributes.Value(wire.TraceparentAttribute)); ok {
		return span, true
	}
	for _, a := range attributes {
		if strings.EqualFold(a.Name, wire.TraceparentAttribute) {
			if span, ok := ParseTraceparent(a.Value); ok {
				return span, true
			}
		}
	}
	return Span{}, false
}

// ParseTraceparent reads a W3C traceparent. Later versions may add fields after the flags.
func ParseTraceparent(header string) (Span, bool) {
	header = strings.TrimSpace(header)
	if len(header) < traceparentLength || header[2] != '-' || header[35] != '-' || header[52] != '-' {
		return Span{}, false
	}
	var (
		span           Span
		version, flags [1]byte
	)
	ok := decodeHex(version[:], header[:2]) && decodeHex(span.TraceID[:], header[3:35]) &&
		decodeHex(span.SpanID[:], header[36:52]) && decodeHex(flags[:], header[53:55])
	extra := header[traceparentLength:]
	extraAllowed := extra == "" || version[0] != 0 && extra[0] == '-'
	if !ok || version[0] == 0xff || !extraAllowed || !span.TraceID.IsValid() || !span.SpanID.IsValid() {
		return Span{}, false
	}
	span.Sampled = oteltrace.TraceFlags(flags[0]).IsSampled()
	if span.SpanID == noParent && !span.Sampled {
		span.SpanID = oteltrace.SpanID{}
	}
	return span, true
}

// ParseXRay reads an X-Ray header. One with a decision and no Parent gets a new span id.
func ParseXRay(header string) (Span, bool) {
	if header == "" { // most messages have none
		return Span{}, false
	}
	var (
		span    Span
		decided bool
	)
	for field := range strings.SplitSeq(header, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		switch {
		case key == rootField && !decodeRoot(&span.TraceID, value),
			key == parentField && !decodeHex(span.SpanID[:], value):
			return Span{}, false
		case key == sampledField:
			span.Sampled, decided = value == "1", value == "1" || value == "0"
		}
	}
	switch {
	case !span.TraceID.IsValid():
		return Span{}, false
	case !decided:
		span.SpanID = oteltrace.SpanID{}
	case !span.SpanID.IsValid():
		binary.BigEndian.PutUint64(span.SpanID[:], rand.Uint64()|2) // neither all zeros nor noParent
	}
	return span, true
}

// ParseID reads a trace id as people hold them: 32 hex digits, a UUID or an X-Ray root.
func ParseID(text string) (Span, bool) {
	text = strings.TrimSpace(text)
	var span Span
	ok := decodeRoot(&span.TraceID, text) || decodeHex(span.TraceID[:], strings.ReplaceAll(text, "-", ""))
	if !ok || !span.TraceID.IsValid() {
		return Span{}, false
	}
	return span, true
}

func decodeRoot(id *oteltrace.TraceID, root string) bool {
	rest, versioned := strings.CutPrefix(root, "1-")
	epoch, unique, _ := strings.Cut(rest, "-")
	return versioned && decodeHex(id[:4], epoch) && decodeHex(id[4:], unique)
}

func decodeHex(into []byte, digits string) bool {
	if len(digits) != hex.EncodedLen(len(into)) {
		return false
	}
	_, err := hex.Decode(into, []byte(digits))
	return err == nil
}
