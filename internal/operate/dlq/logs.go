package dlq

import (
	"cmp"
	"context"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/operate/logs"
)

// LogLines returns the lines of the message that the letter was. For a copy that does not say
// which that was, it returns those of its trace.
func (q Queue) LogLines(ctx context.Context, source logs.Source, letter Letter) (lines []logs.Line, err error) {
	search := func(term string) error {
		return source.Read(ctx, logs.Query{From: q.logsBegin(letter), Terms: []string{term}}, func(line logs.Line) error {
			lines = append(lines, line)
			return nil
		})
	}
	err = search(letter.ID)
	if err == nil && len(lines) == 0 && letter.TraceID() != "" {
		err = search(letter.TraceID())
	}
	return lines, err
}

// logsBegin is a time before every log line of the letter.
func (q Queue) logsBegin(letter Letter) time.Time {
	if letter.SentAt.Before(letter.storedAt) || letter.sourceARN != "" && !q.fifo() {
		return letter.SentAt.Add(-time.Minute) // the consumer's clock is not SQS's
	}
	return letter.SentAt.Add(-cmp.Or(q.Source.Retention, quota.MaxRetention)) // SentAt is the time of the copy or the move
}

// explain fills in a missing reason from the consumer's logs. A skip lacks its message's last
// error on a queue that gives up by count, since that keeps no history.
func (q Queue) explain(ctx context.Context, letter *Letter) error {
	isBareSkip := letter.Reason == string(policy.Skipped)
	if letter.Reason != "" && !isBareSkip || q.LoggedReason == nil {
		return nil
	}
	logged, err := q.LoggedReason(ctx, letter.ID, q.logsBegin(*letter))
	if isBareSkip && logged != letter.Reason {
		logged = policy.Skipped.WithLastError(logged)
	}
	letter.Reason = logged
	return err
}
