package constructs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// metric is a kind of CloudWatch metric, of which each queue or function has one.
type metric struct{ namespace, name, dimension, statistic string }

func sqsGauge(name string) metric    { return metric{"AWS/SQS", name, "QueueName", "Maximum"} }
func lambdaCount(name string) metric { return metric{"AWS/Lambda", name, "FunctionName", "Sum"} }
func consumerMetric(name, statistic string) metric {
	return metric{wire.MetricNamespace, name, wire.MetricDimension, statistic}
}

var (
	visibleMessages = sqsGauge("ApproximateNumberOfMessagesVisible")
	oldestMessage   = sqsGauge("ApproximateAgeOfOldestMessage")
	hiddenMessages  = sqsGauge("ApproximateNumberOfMessagesNotVisible")
	failedMessages  = consumerMetric(wire.MetricFailed, "Sum")
)

const (
	alarmPeriod = 5 * time.Minute
	// expiryNotice is long enough to cover a weekend.
	expiryNotice = 3 * day
	// backlogAllowance is how long a dead letter is assumed to have been in its queue, at least.
	backlogAllowance = 4 * day
	// outboxAge is several sweeps.
	outboxAge = 5 * time.Minute
	// manyHidden leaves time to act before the consumer dead-letters early to make room.
	manyHidden = policy.CrowdedAbove * 4 / 5
)

// alarm fires when a metric reaches its threshold.
type alarm struct {
	id          string
	metric      metric
	of          *string            // the dimension's value
	alsoOf      map[string]*string // further dimensions
	threshold   float64
	period      time.Duration
	sustained   bool // in two periods of three, not in one
	heartbeat   bool // the metric is always reported, so its absence fires too
	retained    bool // it outlasts its stack
	description string
}

func (s *queueSpec) hasAlarms() bool { return s.Alarms && wiring.Monitored(s.preset) }

func (q *VentureQueue) addAlarm(a alarm) {
	a.description = fmt.Sprintf("Queue %s: %s", q.spec.ID, a.description)
	created := q.newAlarm(q, a)
	if q.alarmTopic != nil {
		created.AddAlarmAction(notifying(q.alarmTopic))
	}
	q.Alarms = append(q.Alarms, created)
}

// sharedAlarms watch something that several queues rely on.
type sharedAlarms struct {
	created  []awscloudwatch.Alarm
	notified []string // the paths of topics
}

// watchFor has the alarms notify the queue's topic. They are made for the first queue, and are among
// its Alarms alone, so that a loop over all queues meets each once.
func (s *sharedAlarms) watchFor(q *VentureQueue, scope cdkconstructs.Construct, alarms ...alarm) {
	if s.created == nil {
		for _, a := range alarms {
			s.created = append(s.created, q.newAlarm(scope, a))
		}
		q.Alarms = append(q.Alarms, s.created...)
	}
	if q.alarmTopic == nil || slices.Contains(s.notified, pathOf(q.alarmTopic)) || len(s.notified) == quota.AlarmActions {
		return
	}
	s.notified = append(s.notified, pathOf(q.alarmTopic))
	for _, created := range s.created {
		created.AddAlarmAction(notifying(q.alarmTopic))
	}
}

var notifying = remembered(awscloudwatchactions.NewSnsAction)

func (q *VentureQueue) newAlarm(scope cdkconstructs.Construct, a alarm) awscloudwatch.Alarm {
	dimensions := map[string]*string{a.metric.dimension: a.of}
	maps.Copy(dimensions, a.alsoOf)
	props := &awscloudwatch.AlarmProps{
		AlarmDescription: &a.description,
		Metric: awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
			Namespace: &a.metric.namespace, MetricName: &a.metric.name, Statistic: &a.metric.statistic,
			DimensionsMap: &dimensions, Period: duration(q.spec.stack, a.period),
		}),
		ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
		Threshold:          &a.threshold,
		EvaluationPeriods:  number(1),
		TreatMissingData:   awscloudwatch.TreatMissingData_NOT_BREACHING, // an idle queue reports nothing
	}
	if a.heartbeat {
		props.TreatMissingData = awscloudwatch.TreatMissingData_BREACHING
	}
	if a.sustained {
		props.DatapointsToAlarm, props.EvaluationPeriods = number(2), number(3)
	}
	created := awscloudwatch.NewAlarm(scope, &a.id, props)
	if a.retained {
		created.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE)
	}
	return created
}

// watchRecursion is called once the consumer may send anywhere, since a cycle may pass
// through functions that this package does not know.
func (q *VentureQueue) watchRecursion() {
	const id = "ConsumerRecursionAlarm"
	if !q.spec.hasAlarms() || q.spec.AllowRecursion || q.Node().TryFindChild(new(id)) != nil {
		return
	}
	q.addAlarm(alarm{
		id: id, metric: lambdaCount("RecursiveInvocationsDropped"), of: q.Consumer.FunctionName(), threshold: 1, period: alarmPeriod,
		description: fmt.Sprintf("Lambda refuses to run its consumer for messages whose chain of sends has passed it about 16 times. Run %s, "+
			"then break the cycle or set AllowRecursion. Until then %s stops the loop.", q.command("status"), q.command("pause")),
	})
}

func (q *VentureQueue) alarms() []alarm {
	spec, name, age := q.spec, q.Queue.QueueName(), backlogAge(q.spec.Queue)
	pause := fmt.Sprintf("%s stops it while you fix the cause.", q.command("pause"))
	failures, failing := 1, "its consumer is failing messages"
	if written := spec.Thresholds; written != nil && written.FailedMessages > 1 {
		failures = written.FailedMessages
		failing = fmt.Sprintf("its consumer fails %d messages or more in %s", failures, inWords(alarmPeriod))
	}
	alarms := []alarm{{
		id: "OldestMessageAlarm", metric: oldestMessage, of: name, threshold: age.Seconds(), period: alarmPeriod,
		description: fmt.Sprintf("a message has waited %s, and the queue keeps it for at most %s. Run %s for the backlog and %s for the cause. If it is paused, %s starts it.",
			inWords(age), inWords(wiring.Retention(spec.Queue)), q.command("status"), q.command("logs"), q.command("resume")),
	}, {
		// Without a dead-letter queue this is the only sign of a message that will expire.
		id: "FailedMessagesAlarm", metric: failedMessages, of: name, threshold: float64(failures), period: alarmPeriod, sustained: spec.DeadLetterQueue,
		description: fmt.Sprintf("%s. Run %s and look for %q. %s", failing, q.command("logs"), wire.FailureMessage, pause),
	}, {
		id: "HiddenMessagesAlarm", metric: hiddenMessages, of: name, threshold: manyHidden, period: time.Minute,
		description: fmt.Sprintf("%d of its messages are in flight or wait for a retry, and at %d SQS delivers no more. Run %s to see why they do not finish. %s",
			manyHidden, quota.InFlight, q.command("logs"), pause),
	}, {
		// An outage is not the messages' own failure, and SQS leaves retried ones out of the oldest's age.
		id: "StoreOutageAlarm", metric: consumerMetric(wire.MetricOutages, "Sum"), of: name, threshold: 1, period: alarmPeriod, sustained: spec.DeadLetterQueue,
		description: fmt.Sprintf("its consumer cannot use a table, an idempotency store, a payload bucket, a secret or its OnDeadLetter queue, "+
			"so messages wait or their failures go uncounted. Run %s. %s", q.command("logs"), pause),
	}}
	if spec.DeadLetterQueue {
		alarms = append(alarms, alarm{
			id: "DeadLettersAlarm", metric: visibleMessages, of: q.DeadLetterQueue.QueueName(), threshold: 1, period: time.Minute,
			description: "it has dead letters. " + q.deadLetterAdvice(""),
		})
	}
	if spec.DeadLetterQueue && !spec.archivesDeadLetters() {
		alarms = append(alarms, alarm{
			id: "DeadLettersExpiringAlarm", metric: oldestMessage, of: q.DeadLetterQueue.QueueName(), threshold: deadLetterAge(spec.Queue).Seconds(), period: alarmPeriod,
			description: fmt.Sprintf("SQS may delete its oldest dead letters in as little as %s. Run %s, or save them with %s.",
				inWords(expiryNotice), q.command("dlq redrive"), q.command("dlq drain", "dead.jsonl")),
		})
	}
	if spec.UsesScheduler() {
		alarms = append(alarms, q.failedFiresAlarm(), q.lostFiresAlarm())
	}
	if !spec.ExternalConsumer {
		name := q.Consumer.FunctionName()
		alarms = append(alarms, alarm{
			id: "ConsumerErrorsAlarm", metric: lambdaCount("Errors"), of: name, threshold: 1, period: alarmPeriod,
			description: fmt.Sprintf("its consumer crashed, ran out of time or memory, or could not start. Run %s. %s", q.command("logs"), pause),
		}, alarm{
			id: "ConsumerThrottlesAlarm", metric: lambdaCount("Throttles"), of: name, threshold: 1, period: alarmPeriod,
			description: fmt.Sprintf("Lambda is throttling its consumer, which delays messages and spends their receives. Run %s, "+
				"then set MaxConcurrency or raise the account's concurrency quota. %s", q.command("status"), pause),
		})
	}
	if spec.OutboxSweep {
		alarms = append(alarms, alarm{
			id: "OutboxAlarm", metric: consumerMetric(wire.MetricOutboxAge, "Maximum"), of: name, threshold: outboxAge.Seconds(), period: alarmPeriod, heartbeat: true,
			description: fmt.Sprintf("a message has waited %s in the outbox, or the sweep does not run or cannot reach the database. Run `vq outbox status` and %s.",
				inWords(outboxAge), q.command("logs")),
		})
	}
	return alarms
}

// backlogAge is past the time that ordinary retries take, and well before retention ends.
// A queue that retries for a day must still report a backlog early.
func backlogAge(queue intents.Queue) time.Duration {
	if written := queue.Thresholds; written != nil && written.OldestMessage > 0 {
		return written.OldestMessage
	}
	ordinary := queue.Delay + queue.VisibilityTimeout + queue.Timeout // one lost delivery, then a slow one
	if queue.RetryFor == 0 {
		ordinary = max(ordinary, timeToRedrive(queue))
	}
	return min(max(time.Hour, ordinary), wiring.Retention(queue)/2)
}

// timeToRedrive is how long SQS takes to dead-letter a message that every consumer drops.
func timeToRedrive(queue intents.Queue) time.Duration {
	return queue.Delay + time.Duration(queue.MaxReceiveCount)*queue.VisibilityTimeout
}

// deadLetterAge is the age in the dead-letter queue that gives expiryNotice. A standard message
// that SQS moved expires by when it was first sent, so its time in the source queue counts too.
func deadLetterAge(queue intents.Queue) time.Duration {
	age := wiring.DeadLetterRetention - expiryNotice
	if queue.Existing != nil && queue.Existing.DeadLetterARN != "" {
		age = time.Duration(queue.Existing.DeadLetterRetentionDays)*day - expiryNotice
	}
	if queue.Type != intents.FIFO {
		age -= min(max(timeToRedrive(queue), backlogAllowance), wiring.Retention(queue))
	}
	return max(age, time.Minute)
}

// deadLetterAdvice is for the dead letters that vq dlq reads with this flag, if any.
func (q *VentureQueue) deadLetterAdvice(flag string) string {
	dlq := func(verb string) string { return q.command(strings.TrimSpace("dlq " + verb + " " + flag)) }
	return fmt.Sprintf("Run %s to see why, fix the cause, then run %s. For one message, give its --message-id to vq dlq show, edit or delete.",
		dlq("list"), dlq("redrive"))
}

// command is the vq command line that acts on this queue.
func (q *VentureQueue) command(verb string, args ...string) string {
	words := slices.Concat([]string{"vq", verb, q.spec.ID}, args, []string{"--env", q.spec.env})
	if q.spec.env == "" {
		words = slices.Concat([]string{"vq", verb}, args, []string{"--queue-url", q.at.QueueURL})
	}
	return "`" + strings.Join(words, " ") + "`"
}

func inWords(d time.Duration) string {
	unit, name := time.Minute, "minute"
	if d%day == 0 {
		unit, name = day, "day"
	} else if d%time.Hour == 0 {
		unit, name = time.Hour, "hour"
	}
	if d/unit == 1 {
		return "1 " + name
	}
	return fmt.Sprintf("%d %ss", d/unit, name)
}
