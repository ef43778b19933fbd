package archiver

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cloudwatchtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

// pollWindow is shorter than Every by the time that a run may take, so that the archiver's own last look is not in it.
const pollWindow = 40 * time.Minute

// Account tells what SQS and S3 do not. With an error, each method also returns what it does know.
type Account interface {
	// Tagged returns the tags of each queue that has this value for naming.ArchiverTag, by the queue's name.
	Tagged(ctx context.Context, stack string) (map[string]map[string]string, error)
	Traffic(context.Context, ops.Queue) (Traffic, error)
}

// Traffic is what can be known of a queue without spending a receive.
type Traffic struct {
	// OldestAge is nil if SQS reports none.
	OldestAge *time.Duration
	// Polled says that somebody has lately asked for messages. Nobody asks a queue that is paused,
	// that a rename left behind, or whose workers have stopped.
	Polled bool
}

// OnAWS asks the tagging API and CloudWatch.
func OnAWS(config aws.Config) Account {
	return onAWS{config, cloudwatch.NewFromConfig(config)}
}

type onAWS struct {
	config  aws.Config
	metrics *cloudwatch.Client
}

func (a onAWS) Tagged(ctx context.Context, stack string) (map[string]map[string]string, error) {
	return ops.Tagged(ctx, a.config, "sqs", naming.ArchiverTag, stack)
}

func (a onAWS) Traffic(ctx context.Context, queue ops.Queue) (traffic Traffic, err error) {
	seconds, err := ops.OldestMetric(ctx, a.metrics, queue)
	if err != nil {
		return traffic, err
	}
	if seconds != nil {
		traffic.OldestAge = new(time.Duration(*seconds) * time.Second)
	}
	traffic.Polled, err = a.lately(ctx, queue, "NumberOfEmptyReceives")
	if err == nil && !traffic.Polled {
		traffic.Polled, err = a.lately(ctx, queue, "NumberOfMessagesReceived")
	}
	return traffic, err
}

// lately reports whether one of the queue's counts was above zero within pollWindow.
func (a onAWS) lately(ctx context.Context, queue ops.Queue, metric string) (bool, error) {
	answer, err := a.metrics.GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
		Namespace: new("AWS/SQS"), MetricName: &metric, Dimensions: []cloudwatchtypes.Dimension{{Name: new("QueueName"), Value: &queue.Name}},
		StartTime: new(queue.At.Add(-pollWindow)), EndTime: &queue.At, Period: new(int32(pollWindow.Seconds())),
		Statistics: []cloudwatchtypes.Statistic{cloudwatchtypes.StatisticSum},
	})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(answer.Datapoints, func(point cloudwatchtypes.Datapoint) bool { return aws.ToFloat64(point.Sum) > 0 }), nil
}
