package checkup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// alarms finds out whether anybody would hear of an alarm. Queues share their topic, so each is judged once.
func (c *checkup) alarms(ctx context.Context) []Finding {
	var (
		mu     sync.Mutex
		topics []string
	)
	watched := slices.DeleteFunc(slices.Clone(c.Queues), func(q Queue) bool { return !q.HasAlarms })
	findings := forEach(watched, func(queue Queue) []Finding {
		notified, findings := c.topicsOf(ctx, queue)
		mu.Lock()
		defer mu.Unlock()
		topics = append(topics, notified...)
		return findings
	})
	return append(findings, forEach(distinct(topics), func(topic string) []Finding { return c.subscribers(ctx, topic) })...)
}

// topicsOf goes by the alarm on failed messages, which every queue has, even one in another account.
func (c *checkup) topicsOf(ctx context.Context, queue Queue) (topics []string, findings []Finding) {
	s := subject{Alarms, queue.ID}
	answer, err := cloudwatch.NewFromConfig(c.config).DescribeAlarmsForMetric(ctx, &cloudwatch.DescribeAlarmsForMetricInput{
		Namespace: new(wire.MetricNamespace), MetricName: new(wire.MetricFailed),
		Dimensions: []types.Dimension{{Name: new(wire.MetricDimension), Value: &queue.Name}},
	})
	if err != nil {
		return nil, c.unread(s, err)
	}
	if len(answer.MetricAlarms) == 0 {
		return nil, s.found(Warning, "the queue has no alarms", "deploy")
	}
	var actions []string
	for _, alarm := range answer.MetricAlarms {
		if aws.ToBool(alarm.ActionsEnabled) {
			actions = append(actions, alarm.AlarmActions...)
		}
	}
	if len(actions) == 0 {
		return nil, s.found(Warning, "the alarms notify nobody", "set AlarmEmails or AlarmTopic and deploy, or enable the alarms' actions")
	}
	return slices.DeleteFunc(actions, func(action string) bool { return naming.SplitARN(action).Service != "sns" }), nil
}

func (c *checkup) subscribers(ctx context.Context, topic string) []Finding {
	s, name := subject{check: Alarms}, naming.Of(topic)
	var confirmed, pending []string
	pages := sns.NewListSubscriptionsByTopicPaginator(sns.NewFromConfig(c.config), &sns.ListSubscriptionsByTopicInput{TopicArn: &topic})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if awsclient.ErrorCode(err) == "NotFound" {
			return s.found(Problem, fmt.Sprintf("the alarms notify the topic %s, which does not exist", name), "create it again, or set another AlarmTopic")
		}
		if err != nil {
			return c.unread(s, err)
		}
		for _, subscription := range page.Subscriptions {
			// In place of an ARN, SNS says "PendingConfirmation" or "Deleted".
			switch arn := aws.ToString(subscription.SubscriptionArn); {
			case strings.HasPrefix(arn, "arn:"):
				confirmed = append(confirmed, arn)
			case arn != "Deleted":
				pending = append(pending, subscriberOf(aws.ToString(subscription.Protocol), aws.ToString(subscription.Endpoint)))
			}
		}
	}
	nobody := fmt.Sprintf("nobody hears the alarms, since the topic %s has no confirmed subscriber", name)
	confirm := "follow the link that AWS sent to " + strings.Join(pending, ", ")
	switch {
	case len(confirmed) == 0 && len(pending) == 0:
		return s.found(Problem, nobody, "subscribe with aws sns subscribe; SNS drops an address that does not confirm in time, and a deploy does not ask it again")
	case len(confirmed) == 0:
		return s.found(Problem, nobody, confirm)
	case len(pending) > 0:
		return s.found(Warning, fmt.Sprintf("not every subscriber of the topic %s has confirmed", name), confirm)
	}
	return s.ok("the topic %s has a confirmed subscriber", name)
}

// subscriberOf shows no URL, since a pager's has its key in the path.
func subscriberOf(protocol, endpoint string) string {
	if strings.HasPrefix(protocol, "http") {
		return "its " + protocol + " endpoint"
	}
	return endpoint
}
