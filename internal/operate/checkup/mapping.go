package checkup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	metrics "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

// lately is how far back a mapping's work is judged. The metrics of a queue that was idle can be that late.
const lately = 15 * time.Minute

type mapping = types.EventSourceMappingConfiguration

// consumers checks each deployed queue's mappings, and probes its consumer if asked to.
func (c *checkup) consumers(ctx context.Context) []Finding {
	return forEach(c.Queues, func(queue Queue) []Finding {
		switch {
		case queue.OnLambda:
			return c.lambdaConsumer(ctx, queue)
		case c.Probe:
			return subject{Probe, queue.ID}.found(Unknown, "only a Lambda consumer can be invoked", "")
		}
		return nil
	})
}

func (c *checkup) lambdaConsumer(ctx context.Context, queue Queue) []Finding {
	s := subject{Mapping, queue.ID}
	live, err := c.find(ctx, queue.Ref)
	if err != nil {
		return c.unread(s, err)
	}
	if live == nil { // the comparison of settings reports it
		return nil
	}
	mappings, err := c.session.Mappings(ctx, *live)
	if err != nil {
		return c.unread(s, err)
	}
	if len(mappings) == 0 {
		return s.found(Problem, "no event source mapping feeds the queue to its consumer", "deploy; if it was deleted by hand, a deploy does not notice, so create it again")
	}
	findings := c.mappings(ctx, s, *live, mappings)
	if c.Probe {
		findings = append(findings, c.probe(ctx, queue, mappings)...)
	}
	return findings
}

// functionName leaves out an alias.
func functionName(m mapping) string {
	const prefix = "function:"
	name, _, _ := strings.Cut(strings.TrimPrefix(naming.SplitARN(aws.ToString(m.FunctionArn)).Resource, prefix), ":")
	return name
}

func (c *checkup) mappings(ctx context.Context, s subject, queue ops.Queue, all []mapping) []Finding {
	tags, err := c.session.Tags(ctx, queue)
	if err != nil {
		return c.unread(s, err)
	}
	anyOn := slices.ContainsFunc(all, ops.IsOn)
	paused := ops.IsMeantPaused(tags)
	switch {
	case paused && anyOn:
		return s.found(Problem, "the queue is meant to be paused, but a mapping is on, as after a deploy", "run vq pause again, or vq resume")
	case paused:
		return s.found(Warning, "the queue is paused, with "+units.Count(queue.Total(), "message"), "run vq resume when it should go on")
	}
	return forEach(all, func(m mapping) []Finding {
		switch {
		case ops.IsOn(m):
			return c.onMapping(ctx, s, queue, m)
		case anyOn:
			return s.found(Warning, fmt.Sprintf("the mapping of %s is off, while another function's is on", functionName(m)), "delete the mapping that is no longer wanted")
		}
		return offMapping(s, queue, m)
	})
}

func offMapping(s subject, queue ops.Queue, off mapping) []Finding {
	message := fmt.Sprintf("the mapping of %s is off, with %s in the queue, and vq pause did not do that", functionName(off), units.Count(queue.Total(), "message"))
	if reason := aws.ToString(off.StateTransitionReason); reason != "" {
		message += " (Lambda says " + reason + ")"
	}
	return s.found(Problem, message, "run vq resume")
}

// onMapping goes by metrics, since Lambda leaves LastProcessingResult empty for SQS.
func (c *checkup) onMapping(ctx context.Context, s subject, queue ops.Queue, m mapping) []Finding {
	function, period := functionName(m), units.Duration(lately)
	counts := map[string]int{}
	for _, metric := range []string{"Invocations", "Errors", "Throttles"} {
		sum, err := c.recentSum(ctx, queue.At, "AWS/Lambda", metric, "FunctionName", function)
		if err != nil {
			return c.unread(s, err)
		}
		counts[metric] = sum
	}
	invoked, failed, throttled := counts["Invocations"], counts["Errors"], counts["Throttles"]
	failures := fmt.Sprintf("%d of %s of %s crashed or timed out in the last %s", failed, units.Count(invoked, "invocation"), function, period)
	throttles := fmt.Sprintf("Lambda throttled %s %s in the last %s, and ran it %s", function, units.Count(throttled, "time"), period, units.Count(invoked, "time"))
	const readLogs, makeRoom = "run vq logs", "check the function's reserved concurrency and the account's quota, or lower MaxConcurrency"
	switch {
	case failed > 0 && failed >= invoked:
		return s.found(Problem, failures, readLogs)
	case throttled > 0 && invoked == 0:
		return s.found(Problem, throttles, makeRoom)
	case failed > 0:
		return s.found(Warning, failures, readLogs)
	case throttled > 0:
		return s.found(Warning, throttles, makeRoom)
	case invoked == 0:
		return c.idleMapping(ctx, s, queue, m)
	}
	return s.ok("the mapping of %s is on", function)
}

// idleMapping tells a quiet queue from one that Lambda cannot poll, which it reports nowhere.
func (c *checkup) idleMapping(ctx context.Context, s subject, queue ops.Queue, m mapping) []Finding {
	isOn := s.ok("the mapping of %s is on", functionName(m))
	justChanged := queue.At.Sub(aws.ToTime(m.LastModified)) < lately
	if queue.Waiting == 0 || queue.InFlight > 0 || justChanged {
		return isOn
	}
	oldest, err := c.session.OldestAge(ctx, queue)
	if err != nil {
		return c.unread(s, err)
	}
	polls, err := c.recentSum(ctx, queue.At, "AWS/SQS", "NumberOfEmptyReceives", "QueueName", queue.Name)
	if err != nil {
		return c.unread(s, err)
	}
	if oldest == nil || *oldest < lately || polls > 0 {
		return isOn
	}
	return s.found(Problem, fmt.Sprintf("the mapping of %s is on, but has taken no message in %s, while the queue has %d", functionName(m), units.Duration(lately), queue.Waiting),
		"check that the function's role may receive from the queue and use its KMS key")
}

func (c *checkup) recentSum(ctx context.Context, now time.Time, namespace, metric, dimension, of string) (sum int, err error) {
	answer, err := cloudwatch.NewFromConfig(c.config).GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
		Namespace: &namespace, MetricName: &metric, Dimensions: []metrics.Dimension{{Name: &dimension, Value: &of}},
		StartTime: new(now.Add(-lately)), EndTime: &now, Period: aws.Int32(60), Statistics: []metrics.Statistic{metrics.StatisticSum},
	})
	if err != nil {
		return 0, err
	}
	for _, point := range answer.Datapoints {
		sum += int(aws.ToFloat64(point.Sum))
	}
	return sum, nil
}
