package send

import (
	"cmp"
	"context"
	"errors"
	"slices"

	oteltrace "go.opentelemetry.io/otel/trace"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/trace"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// tracing is the trace that the messages of one Send go out in.
type tracing struct {
	span trace.Span
	// invocation is Lambda's X-Ray header, which carries its decision to sample and its count of hops.
	invocation string
	baggage    string
	// fresh says that the trace begins with these messages, so X-Ray has nothing to link them to.
	fresh bool
}

func outgoingTrace(ctx context.Context) tracing {
	span, ok := trace.From(ctx)
	if !ok {
		span = trace.New()
	}
	return tracing{span, trace.InvocationHeader(ctx), trace.Baggage(ctx), !ok}
}

// addTrace completes a trace that the entry already names, else puts it in the outgoing one.
func (s *Sender) addTrace(p *prepared, outgoing tracing) {
	if own, ok := trace.Of(p.Attributes, p.TraceHeader); ok {
		outgoing.span, outgoing.fresh = own, false
	}
	add := func(name, value string) {
		if value != "" && !has(p.Attributes, name) {
			s.addIfRoom(p, wire.Text(name, value))
		}
	}
	add(wire.TraceparentAttribute, outgoing.span.Traceparent())
	named := has(p.Attributes, wire.TraceparentAttribute)
	if named { // without which it means nothing
		add(wire.TracestateAttribute, outgoing.span.State)
	}
	add(wire.BaggageAttribute, outgoing.baggage)
	needless := named && outgoing.fresh && outgoing.invocation == ""
	if p.TraceHeader == "" && !needless {
		p.TraceHeader = outgoing.span.HeaderFor(p.Attributes, outgoing.invocation)
	}
}

// startSpan begins a producer span, if the caller's span records and so brings a provider. Otherwise the span does nothing.
// Its End must itself be deferred, or it records no panic.
func (s *Sender) startSpan(ctx context.Context) (context.Context, oteltrace.Span) {
	caller := oteltrace.SpanFromContext(ctx)
	if !caller.IsRecording() {
		return ctx, oteltrace.SpanFromContext(context.Background())
	}
	operation, address := trace.Send, s.Target.QueueURL
	if s.toTopic() {
		operation, address = trace.Publish, s.Target.TopicARN
	}
	return operation.Start(ctx, caller.TracerProvider(), naming.Of(address))
}

// recordResults puts the results on the span, and returns them.
func recordResults(span oteltrace.Span, results []Result) []Result {
	if !span.IsRecording() {
		return results
	}
	if len(results) != 1 {
		span.SetAttributes(trace.MessageCountKey.Int(len(results)))
	} else if id := results[0].MessageID; id != "" {
		span.SetAttributes(trace.MessageIDKey.String(id))
	}
	if at := slices.IndexFunc(results, func(r Result) bool { return r.Err != nil }); at >= 0 {
		// An error's text may quote the message, so it stays with the caller.
		trace.Fail(span, errorType(results[at].Err), "")
	}
	return results
}

func errorType(err error) string {
	switch {
	case errors.Is(err, ErrTooLarge):
		return "too_large"
	case errors.Is(err, ErrUnmatched):
		return "unmatched"
	}
	return cmp.Or(awsclient.ErrorCode(err), "_OTHER") // the conventions' word
}
