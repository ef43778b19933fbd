package constructs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsscheduler"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/schedule"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// addScheduler creates what every schedule of the queue names. A pending message would be lost
// with any of it, so it is kept as the queue is.
func (q *VentureQueue) addScheduler(scope cdkconstructs.Construct) {
	spec := q.spec
	group := awsscheduler.NewCfnScheduleGroup(scope, new("ScheduleGroup"), nil)
	group.ApplyRemovalPolicy(spec.removal(), nil)

	q.FailedFires = spec.newFailureQueue(scope, "FailedFires")

	q.schedulerRole = awsiam.NewRole(scope, new("SchedulerRole"), &awsiam.RoleProps{AssumedBy: schedulesOf(spec.stack, *group.Ref())})
	q.schedulerRole.ApplyRemovalPolicy(spec.removal())

	q.tag(naming.ScheduleGroupTag, *group.Ref())
	q.tag(naming.FailedFiresTag, *q.FailedFires.QueueName())

	// Unlike the constructs' own attributes, these can be used in another Region.
	q.at.Scheduler = envvar.Scheduler{
		Group: *group.Ref(), RoleARN: ownARN(q.schedulerRole), FailedFiresARN: ownARN(q.FailedFires),
	}
	q.at.Scheduler.KeyARN = keyOfSchedules(spec.key)
}

// schedulesOf is Scheduler, acting for the schedules of one group.
func schedulesOf(stack awscdk.Stack, group string) awsiam.IPrincipal {
	return awsiam.NewServicePrincipal(new("scheduler.amazonaws.com"), &awsiam.ServicePrincipalOpts{
		Conditions: &conditions{
			"StringEquals": map[string]*string{"aws:SourceAccount": new(envOf(stack).account)},
			"ArnEquals":    map[string]*string{"aws:SourceArn": new(arnByName(stack, "scheduler", "schedule-group/"+group))},
		},
	})
}

// keyOfSchedules returns the ARN of the key for what SendAt stores, or "" for Scheduler's own.
func keyOfSchedules(key awskms.IKey) string {
	if key == nil || awsManagedAlias(key) != "" { // Scheduler cannot use SQS's key
		return ""
	}
	if alias, ok := key.(awskms.IAlias); ok {
		_ = attempt(func() { key = alias.AliasTargetKey() }) // one that is imported by its name knows none
	}
	return *key.KeyArn()
}

// checkKeyOfSchedules refuses an alias that Scheduler would, though only at the first SendAt.
func checkKeyOfSchedules(key awskms.IKey, queues []intents.Queue) error {
	_, alias, _ := strings.Cut(keyOfSchedules(key), ":alias/")
	i := slices.IndexFunc(queues, func(q intents.Queue) bool { return q.LongDelays })
	if i < 0 || !strings.Contains(alias, "/") {
		return nil
	}
	return fmt.Errorf("props: EncryptionKey is alias/%s, but Scheduler takes no alias with a second slash, so every SendAt to queue %q would fail; "+
		"import the key with awskms.Key_FromLookup or awskms.Key_FromKeyArn", alias, queues[i].ID)
}

// addSchedules lets Scheduler send to the queue, and adds the cron schedules.
func (q *VentureQueue) addSchedules() {
	queueARN := q.arnOf(q.Queue)
	if q.spec.apart { // the role is in the Venture's stack, which must depend on no other
		queueARN = q.spec.spelledOutARN()
	}
	q.allow(wiring.SchedulerGrants(), queueARN, q.schedulerRole)
	policy := q.schedulerRole.Node().FindChild(new("DefaultPolicy"))
	cfnOf[awsiam.CfnPolicy](policy).ApplyRemovalPolicy(q.spec.removal(), nil)

	place := *outermost(q.spec.stack).StackName() + " " + pathOf(q) // a nested stack has no name before the deploy
	for _, r := range wiring.Schedules(q.spec.Queue, q.at.QueueURL) {
		created := awsscheduler.NewCfnSchedule(q, new("Schedule-"+r.Name), &awsscheduler.CfnScheduleProps{
			GroupName: &q.at.Scheduler.Group, Name: new(schedule.DeployedName(r.Name, place)), Description: &r.Description,
			ScheduleExpression: &r.Expression, ScheduleExpressionTimezone: &r.TimeZone,
			FlexibleTimeWindow: &awsscheduler.CfnSchedule_FlexibleTimeWindowProperty{Mode: new("OFF")},
			State:              new("ENABLED"),
			Target: &awsscheduler.CfnSchedule_TargetProperty{
				Arn: new("arn:" + envOf(q.spec.stack).partition + schedule.TargetService), RoleArn: &q.at.Scheduler.RoleARN, Input: &r.Input,
				DeadLetterConfig: &awsscheduler.CfnSchedule_DeadLetterConfigProperty{Arn: &q.at.Scheduler.FailedFiresARN},
				RetryPolicy: &awsscheduler.CfnSchedule_RetryPolicyProperty{
					MaximumRetryAttempts: number(quota.ScheduleRetries), MaximumEventAgeInSeconds: new(quota.ScheduleRetryFor.Seconds()),
				},
			},
		})
		created.Node().AddDependency(policy) // a fire that is denied is not tried again
		surveyOf(q).ignore(created)
	}
}

// allowOnScheduler makes a grant on what addScheduler created.
func (q *VentureQueue) allowOnScheduler(grant wiring.Grant, to awsiam.IGrantable) awsiam.Grant {
	schedules := func(prefix string) string {
		return arnByName(q.spec.stack, "scheduler", "schedule/"+q.at.Scheduler.Group+"/"+prefix+"*")
	}
	switch grant.On {
	case wiring.OnSchedules:
		return allow(schedules(""), to, grant)
	case wiring.OnOneTimeSchedules:
		if role, ok := roleInAnotherAccount(q.schedulerRole, to); ok {
			warn(role, "send-at-elsewhere", fmt.Sprintf("queue %q is in another account, so this role can Send to it but cannot use SendAt or Cancel; "+
				"for those, assume a role in the queue's account that has GrantSend", q.spec.ID))
		}
		return allow(schedules(schedule.OneTimePrefix), to, grant)
	case wiring.OnSchedulerRole:
		return allow(q.at.Scheduler.RoleARN, to, grant)
	case wiring.OnFailedFires:
		return allowOn(q.FailedFires, q.at.Scheduler.FailedFiresARN, to, grant)
	default:
		return allow("*", to, grant)
	}
}

func (q *VentureQueue) failedFiresAlarm() alarm {
	return alarm{
		id: "FailedFiresAlarm", metric: visibleMessages, of: q.FailedFires.QueueName(), threshold: 1, period: time.Minute,
		description: "EventBridge Scheduler could not send it a scheduled message. " + q.deadLetterAdvice("--failed-fires"),
	}
}
