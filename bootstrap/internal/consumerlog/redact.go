package consumerlog

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/venturequeue/venturequeue/internal/base/redact"
)

// errorText returns the text of an attribute that holds an error, or is named like one.
func errorText(a slog.Attr) (text string, isError bool) {
	switch a.Value.Kind() {
	case slog.KindAny:
		if err, ok := a.Value.Any().(error); ok {
			return fmt.Sprint(err), true // Sprint survives a nil pointer
		}
	case slog.KindString:
		return a.Value.String(), a.Key == "error" || a.Key == "err"
	}
	return "", false
}

func redactError(a slog.Attr) slog.Attr {
	if text, isError := errorText(a); isError {
		return slog.String(a.Key, redact.Text(text))
	}
	return a
}

// Redacting keeps the secrets in errors from a handler of the user's, as New keeps them from standard output.
func Redacting(handler slog.Handler) slog.Handler { return redacting{handler} }

type redacting struct{ slog.Handler }

func (r redacting) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	for a := range record.Attrs {
		clean.AddAttrs(withoutSecrets(a))
	}
	return r.Handler.Handle(ctx, clean)
}

func (r redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redacting{r.Handler.WithAttrs(allWithoutSecrets(attrs))}
}

func (r redacting) WithGroup(name string) slog.Handler { return redacting{r.Handler.WithGroup(name)} }

// withoutSecrets leaves an error that has no secret as it is, for a handler that reports its type or stack.
func withoutSecrets(a slog.Attr) slog.Attr {
	a.Value = a.Value.Resolve()
	if a.Value.Kind() == slog.KindGroup {
		return slog.GroupAttrs(a.Key, allWithoutSecrets(a.Value.Group())...)
	}
	text, isError := errorText(a)
	if !isError {
		return a
	}
	if clean := redact.Text(text); clean != text {
		return slog.String(a.Key, clean)
	}
	return a
}

func allWithoutSecrets(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = withoutSecrets(a)
	}
	return clean
}
