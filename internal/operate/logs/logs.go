// Package logs reads a consumer's logs, from CloudWatch Logs or from vq dev.
package logs

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Line is one line that a consumer, or Lambda on its behalf, wrote.
type Line struct {
	Time time.Time
	Text string
	// Queue is set in a Story.
	Queue string
}

// Query chooses lines.
type Query struct {
	// From is included and Until is not. A zero Until means no end.
	From, Until time.Time
	// Terms must all occur in a line.
	Terms []string
	// Key is what the line's message must have as its MessageKey. Text must occur in the line, or in one of its values.
	Key, Text string
	// Follow keeps reading new lines until the context ends.
	Follow bool
}

// Source is where a consumer's lines are kept.
type Source interface {
	// Read calls each for the lines that query chooses, oldest first, and stops at its first error.
	Read(ctx context.Context, query Query, each func(Line) error) error
}

func (q Query) matches(line Line) bool {
	lacks := func(term string) bool { return !strings.Contains(line.Text, term) }
	if line.Time.Before(q.From) || !q.Until.IsZero() && !line.Time.Before(q.Until) || slices.ContainsFunc(q.Terms, lacks) {
		return false
	}
	if q.Key != "" && line.Fields().Value(wire.LogKey) != q.Key {
		return false
	}
	hasText := func(field Field) bool { return strings.Contains(field.Value, q.Text) }
	return !lacks(q.Text) || slices.ContainsFunc(line.Fields(), hasText)
}

// IsSearch reports whether the query leaves lines out for what they say.
func (q Query) IsSearch() bool { return len(q.Terms) > 0 || q.Key != "" || q.Text != "" }

// unescaped matches text that reads the same in JSON and in a filter pattern.
var unescaped = regexp.MustCompile(`[\w .:@-]+`)

// sieve is text that every chosen line has, for a source that can pass over the rest. It may be empty.
func (q Query) sieve() (longest string) {
	if len(q.Terms) > 0 {
		return q.Terms[0]
	}
	for _, part := range unescaped.FindAllString(q.Key+"\n"+q.Text, -1) {
		part = strings.TrimSpace(part)
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}

// poll calls read once or, for a query that follows, again after each pause.
func (q Query) poll(ctx context.Context, pause time.Duration, read func() error) error {
	for {
		if err := read(); err != nil || !q.Follow {
			return err
		}
		if !sleep.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

// Field is one member of a JSON line. A string is unquoted; any other value is JSON.
type Field struct{ Name, Value string }

// Fields are a line's members, in the order written.
type Fields []Field

// Fields returns nil unless the line is a JSON object.
func (l Line) Fields() Fields {
	text := []byte(l.Text)
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') || !json.Valid(text) {
		return nil
	}
	var fields Fields
	for decoder.More() {
		var value json.RawMessage
		key, _ := decoder.Token() // the text is valid, so neither read can fail
		_ = decoder.Decode(&value)
		field := Field{Name: key.(string), Value: string(value)}
		_ = json.Unmarshal(value, &field.Value) // only a string fits
		fields = append(fields, field)
	}
	return fields
}

// Value returns the first field of this name, or "".
func (fs Fields) Value(name string) string {
	for _, field := range fs {
		if field.Name == name {
			return field.Value
		}
	}
	return ""
}

// IsMetric reports whether the line only feeds CloudWatch metrics.
func (fs Fields) IsMetric() bool {
	return fs.Value(wire.MetricsKey) != "" && fs.Value(wire.LogMessage) == ""
}
