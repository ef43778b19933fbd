// Package consumerlog writes a consumer's standard output: logs, embedded metrics and,
// under vq dev, outcomes.
package consumerlog

import (
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

const formatVariable = "AWS_LAMBDA_LOG_FORMAT"

// Output writes whole lines, one at a time.
type Output struct {
	Logger *slog.Logger
	level  string

	mu sync.Mutex
	to io.Writer
}

// New returns an Output that follows Lambda's log settings: JSON unless they say Text.
func New(to io.Writer, getenv envvar.Getenv) *Output {
	output := &Output{to: to, level: strings.ToUpper(strings.TrimSpace(getenv(envvar.LogLevel)))}
	options := &slog.HandlerOptions{Level: parseLevel(output.level), ReplaceAttr: rewrite}
	if strings.EqualFold(getenv(formatVariable), "Text") {
		output.Logger = slog.New(slog.NewTextHandler(output, options))
	} else {
		output.Logger = slog.New(slog.NewJSONHandler(output, options))
	}
	return output
}

func parseLevel(name string) slog.Level {
	const step = slog.LevelInfo - slog.LevelDebug
	switch name {
	case "TRACE":
		return slog.LevelDebug - step
	case "DEBUG":
		return slog.LevelDebug
	case "WARN":
		return slog.LevelWarn
	case "ERROR":
		return slog.LevelError
	case "FATAL":
		return slog.LevelError + step
	}
	return slog.LevelInfo
}

func rewrite(groups []string, a slog.Attr) slog.Attr { return redactError(renameForLambda(groups, a)) }

// renameForLambda gives lines the keys that Lambda's level filter looks for.
func renameForLambda(groups []string, a slog.Attr) slog.Attr {
	switch {
	case len(groups) > 0:
	case a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime:
		return slog.Time(wire.LogTime, a.Value.Time().UTC())
	case a.Key == slog.MessageKey:
		a.Key = wire.LogMessage
	}
	return a
}

func (o *Output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

// Start tells vq dev that a message's handler begins.
func (o *Output) Start(start wire.Start) {
	_, _ = o.Write(start.Line()) // a failed write to standard output has nowhere to be reported
}

// Outcome tells vq dev how a delivery ended.
func (o *Output) Outcome(outcome engine.Outcome) {
	_, _ = o.Write(outcome.Wire().Line()) // a failed write to standard output has nowhere to be reported
}

// Metrics writes one line in CloudWatch's embedded metric format.
func (o *Output) Metrics(queueName string, tally engine.Tally, duration time.Duration) {
	// Lambda drops a line below the function's log level, and the alarms' metrics with it.
	level := slog.LevelInfo.String()
	if parseLevel(o.level) > slog.LevelInfo {
		level = o.level
	}
	var metrics []wire.Metric
	count := func(name string, value int) {
		metrics = append(metrics, wire.Metric{Name: name, Unit: "Count", Value: float64(value)})
	}
	count(wire.MetricProcessed, tally.Processed)
	count(wire.MetricFailed, tally.Failed)
	count(wire.MetricDeadLettered, tally.DeadLettered)
	count(wire.MetricRetried, tally.Retried)
	// CloudWatch bills each metric that is written, and most queues never need these two.
	if tally.Snoozed > 0 {
		count(wire.MetricSnoozed, tally.Snoozed)
	}
	if tally.Outages > 0 {
		count(wire.MetricOutages, tally.Outages)
	}
	metrics = append(metrics, wire.Metric{Name: wire.MetricDuration, Unit: "Milliseconds", Value: float64(duration) / float64(time.Millisecond)})
	_, _ = o.Write(wire.MetricsLine(queueName, level, metrics...))
}
