package body

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// flaw is something wrong at one place in a body.
type flaw struct {
	path []string // innermost step first
	what string
	// refused marks the place of an error that encoding/json reports without one.
	refused bool
	cause   error
}

func flawf(format string, args ...any) error { return &flaw{what: fmt.Sprintf(format, args...)} }

func refusal() error { return &flaw{what: "cannot be decoded", refused: true} }

// under says that the place of a flaw is within step.
func under(step string, err error) error {
	if f, ok := errors.AsType[*flaw](err); ok {
		f.path = append(f.path, step)
	}
	return err
}

func (f *flaw) Error() string {
	if len(f.path) == 0 {
		return "the body " + f.what
	}
	path := slices.Clone(f.path)
	slices.Reverse(path)
	return fmt.Sprintf("field %.200q of the body %s", strings.Join(path, "."), f.what)
}

func (f *flaw) Unwrap() error { return f.cause }

// explain rewords an error of encoding/json so that it names the field and repeats nothing of the body.
func (s Shape) explain(err error, data []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && !json.Valid(data) {
		return fmt.Errorf("%w (at byte %d); send JSON, or take a string or []byte in the handler", ErrNotJSON, syntax.Offset)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		if mismatch.Field == "" {
			return flawf("is a JSON %s, which does not fit %s", kind, s.name)
		}
		return under(mismatch.Field, flawf("is a JSON %s, which does not fit %s", kind, mismatch.Type))
	}
	why := quoted().ReplaceAllLiteralString(err.Error(), `"…"`)
	if invalid, ok := errors.AsType[*time.ParseError](err); ok && invalid.Layout == time.RFC3339 {
		why = "a time is not in RFC 3339 form, such as 2006-01-02T15:04:05Z"
	} else if invalid, ok := errors.AsType[*net.ParseError](err); ok {
		why = "invalid " + invalid.Type
	}
	explained := &flaw{what: fmt.Sprintf("does not fit %s: %s", s.name, why), cause: err}
	first := s.check(data, true).flaw
	if found, ok := errors.AsType[*flaw](first); ok {
		if !found.refused {
			return found
		}
		explained.path = found.path
	}
	return explained
}

// quoted is how the decoders of fields, such as big.Int's, repeat the value that they refuse.
var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })
