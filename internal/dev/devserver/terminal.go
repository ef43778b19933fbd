package devserver

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/termtext"
	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/dev/devevent"
	"github.com/venturequeue/venturequeue/internal/dev/devpage"
)

// How many characters the terminal shows. The page has more.
const (
	resultWidth = 120
	errorWidth  = 400
	outputWidth = 2000
	idWidth     = 8
)

// JSONLines returns an Options.Report that writes each event as one line of JSON.
func JSONLines(to io.Writer) func(devevent.Event) {
	return func(event devevent.Event) {
		if line, err := termtext.JSON(event); err == nil {
			_, _ = to.Write(line) // a failed write has nowhere to be reported
		}
	}
}

// Terminal returns an Options.Report that writes events for a person.
func Terminal(to io.Writer, paint termtext.Painter) func(devevent.Event) {
	t := &terminal{paint: paint, width: len(ownLabel), broken: map[string]bool{}}
	return func(event devevent.Event) {
		_, _ = io.WriteString(to, t.format(event)) // a failed write has nowhere to be reported
	}
}

const ownLabel = "vq"

type terminal struct {
	paint  termtext.Painter
	width  int // of the column of queue ids
	ready  bool
	broken map[string]bool
}

func (t *terminal) format(e devevent.Event) string {
	for _, id := range e.Queues {
		t.width = max(t.width, len(id))
	}
	switch e.Kind {
	case devevent.Listening:
		return t.banner(e)
	case devevent.Ready:
		t.ready = true
		return t.line(e, t.paint.With(termtext.Green, "ready")+", and watching for changes")
	case devevent.Running:
		return t.running(e)
	case devevent.BuildFailed:
		t.broken[e.Queue] = true
		return t.failure(e)
	case devevent.ConfigFailed, devevent.Crash:
		return t.failure(e)
	case devevent.ConfigLoaded:
		return t.line(e, "config reloaded: "+units.Count(len(e.Queues), "queue"))
	case devevent.Output:
		if text, shown := t.output(e.Text); shown {
			return t.line(e, t.paint.With(termtext.Dim, "│ ")+text)
		}
	case devevent.Delivery:
		return t.line(e, t.delivery(e))
	case devevent.DeadLetter:
		return t.line(e, fmt.Sprintf("%s %s moved to the dead-letter queue after %s",
			t.paint.With(termtext.Red, "dead     "), shortID(e.MessageID), units.Count(e.ReceiveCount, "receive")))
	case devevent.Chaos:
		return t.line(e, t.paint.With(termtext.Yellow, "chaos    ")+" "+shortID(e.MessageID)+" "+string(e.Mishap)+": "+e.Text)
	case devevent.Notice, devevent.Clock:
		return t.line(e, t.paint.With(termtext.Yellow, termtext.Line(e.Text)))
	case devevent.Stopped:
		if e.State != "" {
			return t.line(e, "stopped, and saved in "+termtext.Line(e.State)+"; "+leftBehind(e))
		}
		return t.line(e, "stopped; "+leftBehind(e))
	}
	return ""
}

func (t *terminal) line(e devevent.Event, text string) string {
	label, style := e.Queue, termtext.Cyan
	if label == "" {
		label, style = ownLabel, termtext.Bold
	}
	return fmt.Sprintf("%s %s  %s\n",
		t.paint.With(termtext.Dim, e.Time.Format(time.TimeOnly)), t.paint.With(style, fmt.Sprintf("%-*s", t.width, label)), text)
}

func (t *terminal) banner(e devevent.Event) string {
	text := fmt.Sprintf("%s %s, env %s, %s\n\n  Page  %s\n  SQS   %s\n",
		t.paint.With(termtext.Bold, "vq dev:"), termtext.Line(e.Name), termtext.Line(e.Env), units.Count(len(e.Queues), "queue"),
		t.paint.With(termtext.Cyan, e.URL+devpage.Path), e.URL)
	if e.Curl != "" {
		text += "  Send  " + termtext.Line(e.Curl) + "\n"
	} else if len(e.Queues) > 0 {
		text += fmt.Sprintf("  Send  curl %s%squeue/%s -d @message.json\n", e.URL, devpage.Path, e.Queues[0])
	}
	if e.State != "" {
		text += "  State " + termtext.Line(e.State) + "\n"
	}
	return text + "\n" + t.line(e, "building consumers")
}

func (t *terminal) running(e devevent.Event) string {
	wasBroken := t.broken[e.Queue]
	delete(t.broken, e.Queue)
	if !t.ready || e.Unchanged && !wasBroken {
		return ""
	}
	return t.line(e, t.paint.With(termtext.Green, "reloaded")+" in "+milliseconds(e.Milliseconds))
}

// failure puts an error of several lines, such as the compiler's, below its heading.
func (t *terminal) failure(e devevent.Event) string {
	heading, details := t.paint.With(termtext.Red, termtext.Line(e.Text)), termtext.Block(e.Error)
	if !strings.Contains(details, "\n") {
		return t.line(e, heading+": "+details)
	}
	return t.line(e, heading+":") + "    " + strings.ReplaceAll(details, "\n", "\n    ") + "\n"
}

func (t *terminal) delivery(e devevent.Event) string {
	style := termtext.Red
	switch wire.Status(e.Status) {
	case wire.Completed:
		style = termtext.Green
	case wire.Unstarted, wire.Snoozed:
		style = termtext.Yellow
	}
	parts := []string{t.paint.With(style, fmt.Sprintf("%-9s", termtext.Cut(e.Status, errorWidth))), shortID(e.MessageID), milliseconds(e.Milliseconds)}
	if e.ReceiveCount > 1 {
		parts = append(parts, t.paint.With(termtext.Yellow, "receive "+strconv.Itoa(e.ReceiveCount)))
	}
	if e.AgeSeconds > 0 {
		parts = append(parts, t.paint.With(termtext.Yellow, "after "+units.Duration(time.Duration(e.AgeSeconds)*time.Second)))
	}
	if e.DeadLettered {
		parts = append(parts, t.paint.With(termtext.Red, "dead-lettered"))
	}
	if e.DeadLettered && e.GaveUp != "" && !strings.HasPrefix(e.Error, e.GaveUp) {
		parts = append(parts, t.paint.With(termtext.Red, "("+termtext.Cut(e.GaveUp, errorWidth)+")"))
	}
	result := string(e.Result)
	if e.Error != "" {
		parts = append(parts, termtext.Cut(e.Error, errorWidth))
	} else if result != "" && result != "{}" && result != "null" {
		parts = append(parts, t.paint.With(termtext.Dim, termtext.Cut(result, resultWidth)))
	}
	return strings.Join(parts, " ")
}

// output shows a JSON log line as its message and its own fields. It leaves out embedded
// metrics, and of a failure's line all but the stack, since the delivery's line says the rest.
func (t *terminal) output(line string) (text string, shown bool) {
	var fields map[string]json.RawMessage
	if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &fields) != nil || fields[wire.LogLevel] == nil {
		return termtext.Cut(strings.ReplaceAll(line, "\t", "    "), outputWidth), true
	}
	take := func(name string) string {
		value := fields[name]
		delete(fields, name)
		var text string
		if json.Unmarshal(value, &text) != nil {
			return string(value)
		}
		return text
	}
	level, message, id := take(wire.LogLevel), take(wire.LogMessage), take(wire.LogMessageID)
	if message == wire.FailureMessage && fields[wire.LogStatus] != nil {
		stack := strings.TrimSpace(take(wire.LogStack))
		return strings.ReplaceAll(termtext.Block(stack), "\n", "\n    "), stack != ""
	}
	for _, name := range []string{wire.LogTime, wire.LogQueue, wire.LogRequestID, wire.LogReceiveCount, wire.LogTraceID} {
		delete(fields, name)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		message += " " + name + "=" + string(fields[name])
	}
	styles := map[string]termtext.Style{"WARN": termtext.Yellow, "ERROR": termtext.Red}
	text = t.paint.With(styles[level], fmt.Sprintf("%-7s", termtext.Cut(level, idWidth))) + " "
	if id != "" {
		text += t.paint.With(termtext.Dim, shortID(id)) + " "
	}
	return text + termtext.Cut(message, outputWidth), fields[wire.MetricsKey] == nil
}

func leftBehind(e devevent.Event) string {
	list := func(counts map[string]int) (total int, text string) {
		var parts []string
		for _, id := range slices.Sorted(maps.Keys(counts)) {
			total += counts[id]
			parts = append(parts, fmt.Sprintf("%s %d", termtext.Line(id), counts[id]))
		}
		return total, " (" + strings.Join(parts, ", ") + ")"
	}
	text := "0 messages were still queued"
	if total, where := list(e.Queued); total == 1 {
		text = "1 message was still queued" + where
	} else if total > 1 {
		text = units.Count(total, "message") + " were still queued" + where
	}
	if total, where := list(e.DeadLetters); total > 0 {
		text += ", with " + units.Count(total, "dead letter") + where
	}
	return text
}

func shortID(id string) string { return strings.TrimSuffix(termtext.Cut(id, idWidth), "…") }

func milliseconds(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1fms", ms)
	}
	if ms < 1000 {
		return fmt.Sprintf("%.0fms", ms)
	}
	return fmt.Sprintf("%.1fs", ms/1000)
}
