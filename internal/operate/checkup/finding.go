package checkup

import (
	"errors"
	"fmt"

	"github.com/aws/smithy-go"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

// Result is the verdict of one check. Only a Problem fails vq check.
type Result string

const (
	OK      Result = "ok"
	Warning Result = "warning"
	Problem Result = "problem"
	Unknown Result = "unknown"
)

// Check names a kind of finding. Scripts depend on these.
type Check string

const (
	Settings     Check = "settings"
	Bootstrap    Check = "bootstrap"
	Secret       Check = "secret"
	Name         Check = "name"
	LambdaQuota  Check = "lambda-quota"
	FargateQuota Check = "fargate-quota"
	LeftBehind   Check = "left-behind"
	Alarms       Check = "alarms"
	Mapping      Check = "mapping"
	Probe        Check = "probe"
)

// Finding is what one check found.
type Finding struct {
	Check  Check  `json:"check"`
	Result Result `json:"result"`
	// Queue is an id, or "" for the env as a whole.
	Queue   string `json:"queue,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Milliseconds is how long a call of the probe took.
	Milliseconds *int64 `json:"ms,omitempty"`
}

// subject is a check, and the queue that it is about, if any.
type subject struct {
	check Check
	queue string
}

// found returns a list, as every check does.
func (s subject) found(result Result, message, fix string) []Finding {
	return []Finding{{Check: s.check, Result: result, Queue: s.queue, Message: message, Fix: fix}}
}

func (s subject) ok(format string, args ...any) []Finding {
	return s.found(OK, fmt.Sprintf(format, args...), "")
}

// unread is the finding of a check whose call failed.
func (c *checkup) unread(s subject, err error) []Finding {
	return s.found(Unknown, WhyUnread(c.session, err), "")
}

// WhyUnread words a failed call. A denial gets no advice, since no role needs to read everything.
func WhyUnread(session *ops.Session, err error) string {
	call, isCall := errors.AsType[*smithy.OperationError](err)
	if isCall && (send.IsDenial(err) || awsclient.ErrorCode(err) == "Forbidden") {
		return fmt.Sprintf("your role may not call %s of %s", call.Operation(), call.Service())
	}
	return session.Explain(err).Error()
}
