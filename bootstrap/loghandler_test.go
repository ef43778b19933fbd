package bootstrap

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/venturequeue/venturequeue/runtime"
)

func TestTheUsersLogHandlerGetsNoSecretInAnError(t *testing.T) {
	var own bytes.Buffer
	var harmless error
	note := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "harmless" {
			harmless, _ = a.Value.Any().(error)
		}
		return a
	}
	h := runtime.Handle(func(context.Context, string) error { return nil },
		runtime.Options{LogHandler: slog.NewTextHandler(&own, &slog.HandlerOptions{ReplaceAttr: note})})
	c, err := newProcess(nil).newConsumer(h)
	if err != nil {
		t.Fatal(err)
	}

	leak := errors.New(`Post "https://example.com/?key=s3cret": refused`)
	logger := c.output.Logger // which the engine, the worker and runtime.Logger all write to
	logger.Warn("as text", "error", leak.Error())
	logger.Warn("as a value", "cause", leak, "harmless", io.EOF)
	logger.Warn("in a group", slog.Group("call", "err", leak.Error()))
	logger.With("cause", leak).Warn("in a logger")
	logger.WithGroup("call").Warn("under a group", "cause", leak)

	if strings.Contains(own.String(), "s3cret") || strings.Count(own.String(), "example.com/?REDACTED") != 5 {
		t.Error(own.String())
	}
	if !errors.Is(harmless, io.EOF) {
		t.Errorf("an error with no secret arrived as %v, want the error itself", harmless)
	}
}
