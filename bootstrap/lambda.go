package bootstrap

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/venturequeue/venturequeue/bootstrap/internal/routes"
	"github.com/venturequeue/venturequeue/bootstrap/internal/sqsevent"
	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/probe"
)

// readyForAWS moves work out of the first invocation, where it would run on the function's share of
// a core and against its timeout.
func (c *consumer) readyForAWS() {
	if willCallAWS(c.settings, os.Environ()) {
		awsclient.LoadRoots()
	}
}

// willCallAWS is false for a consumer that calls AWS only when a message fails.
func willCallAWS(settings envvar.Consumer, environ []string) bool {
	usesTable := settings.IdempotencyTable != "" || settings.LimitsTable != "" || settings.JobTable != ""
	return usesTable || awsclient.CallsExpected.Load() || len(envvar.Destinations(environ)) > 0
}

// Invoke answers one SQS event with the messages that failed, or the event of vq check --probe with what it found.
func (c *consumer) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	started := time.Now()
	ctx = backend.WithDefault(ctx, c.backend)
	records, err := sqsevent.Decode(event)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 && probe.IsEvent(event) {
		return json.Marshal(routes.Try(ctx, c.settings, os.Environ()))
	}
	var requestID string
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		requestID = invocation.AwsRequestID
	}
	result := c.engine.Process(ctx, records, requestID)
	if c.settings.Metrics && len(records) > 0 {
		c.output.Metrics(c.engine.QueueName(records[0]), result.Tally, time.Since(started))
	}
	if result.Abandoned {
		// An answer would freeze the handler, to thaw beside its own redelivery.
		c.output.Logger.Error("exiting: " + engine.ErrIgnoredCancellation.Error())
		c.flush(ctx)
		c.exit(1)
	}
	c.flush(ctx)
	return sqsevent.Answer(result.Failed), nil
}

type brokenHandler struct{ err error }

func (b brokenHandler) Invoke(context.Context, []byte) ([]byte, error) { return nil, b.err }
