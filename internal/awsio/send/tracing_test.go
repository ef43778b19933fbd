package send

import (
	"context"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/trace"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

func TestASendThatPanicsLeavesASpanThatSaysSo(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	ctx, _ := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("app").Start(t.Context(), "request")
	func() {
		defer func() { _ = recover() }()
		sender := Sender{Target: envvar.Target{QueueURL: "https://sqs.test/1/orders"}}
		sender.Keep(ctx, []Entry{{Message: wire.Message{Body: "a"}}}, func(context.Context, envvar.Target, []Entry) error { panic("lost") })
	}()

	spans := recorder.Ended()
	if len(spans) != 1 || len(spans[0].Events()) != 1 || spans[0].Events()[0].Name != "exception" {
		t.Fatalf("want one span with an exception, got %+v", spans)
	}
	for _, a := range spans[0].Attributes() {
		if a.Key == trace.MessageIDKey {
			t.Errorf("the span has the id %s, though nothing was kept", a.Value.AsString())
		}
	}
}
