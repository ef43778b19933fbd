package constructs

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// checkAttached finds the user's resources that CDK lets be attached to the queue or its
// consumer, but that would fail the deploy or deliver nothing.
func (q *VentureQueue) checkAttached(s *survey) []string {
	problems := append(q.checkEventSources(s), q.checkOtherQueues(s)...)
	for _, queue := range q.sqsQueues() {
		problems = append(problems, q.checkPolicy(queue)...)
		if q.spec.Type == intents.FIFO {
			problems = append(problems, checkFIFOSources(s, queue, queue == q.Queue && q.spec.ContentBasedDeduplication)...)
		}
	}
	if failed := q.sources.failedDeliveries; failed != nil && isImported(q.Queue) { // else the queue's own policy has the same statements
		problems = append(problems, q.checkPolicy(failed)...)
	}
	for i, problem := range problems {
		problems[i] = fmt.Sprintf("queue %q: %s", q.spec.ID, problem)
	}
	return problems
}

func (q *VentureQueue) checkEventSources(s *survey) (problems []string) {
	if q.spec.ExternalConsumer {
		return nil
	}
	for _, mapping := range s.all("AWS::Lambda::EventSourceMapping") {
		if s.is(mapping, mapping.FunctionName, attribute{q, *q.Consumer.FunctionName()}) {
			problems = append(problems, fmt.Sprintf("%s gives its consumer a second event source, whose messages it would retry and "+
				"dead-letter as this queue's; declare another queue for them, or have their source send to this one", mapping.path()))
		}
	}
	return problems
}

func checkFIFOSources(s *survey, queue awssqs.IQueue, byContent bool) (problems []string) {
	arn := attribute{queue, *queueARN(queue)}
	refuse := func(r resource, property value, why string) {
		if s.is(r, property, arn) {
			problems = append(problems, fmt.Sprintf("%s sends to the FIFO queue %s, but %s", r.path(), pathOf(queue), why))
		}
	}
	const failuresNeedStandard = "AWS keeps failed deliveries only in a standard queue; give it one"

	for _, r := range s.all("AWS::S3::Bucket", "Custom::S3BucketNotifications") {
		for _, to := range r.NotificationConfiguration.QueueConfigurations {
			refuse(r, to.Queue+to.QueueArn, "S3 notifies only standard queues; use one, or send the bucket's events through an EventBridge rule")
		}
	}
	for _, r := range s.all("AWS::Events::Rule", "AWS::Scheduler::Schedule") {
		for _, to := range append(slices.Clone(r.Targets), r.Target) {
			refuse(r, to.DeadLetterConfig.Arn, failuresNeedStandard)
			if to.SqsParameters.MessageGroupID == "" {
				refuse(r, to.Arn, "names no group; set MessageGroupId on the target")
			}
			if !byContent {
				refuse(r, to.Arn, "EventBridge gives no deduplication id, so SQS would refuse every message; set ContentBasedDeduplication: new(true)")
			}
		}
	}
	for _, r := range s.all("AWS::Lambda::Function", "AWS::Lambda::EventInvokeConfig", "AWS::Lambda::EventSourceMapping") {
		refuse(r, r.DeadLetterConfig.TargetArn, failuresNeedStandard)
		refuse(r, r.DestinationConfig.OnFailure.Destination, failuresNeedStandard)
		refuse(r, r.DestinationConfig.OnSuccess.Destination, "a Lambda destination must be a standard queue; give it one")
	}
	for _, r := range s.all("AWS::SNS::Subscription") {
		if s.is(r, r.Endpoint, arn) && toStandardTopic(s, r) {
			refuse(r, r.Endpoint, "its topic is standard; use a FIFO topic or a standard queue")
		}
	}
	return problems
}

var spelledOutTopic = regexp.MustCompile(`:[\w.-]+"(\]\]\})?$`)

// toStandardTopic is false where only the deploy can tell.
func toStandardTopic(s *survey, subscription resource) bool {
	for _, topic := range s.all("AWS::SNS::Topic") {
		if s.is(subscription, subscription.TopicArn, attribute{topic.construct, *topic.construct.Ref()}) {
			return !topic.FifoTopic
		}
	}
	name := spelledOutTopic.FindString(string(subscription.TopicArn))
	return name != "" && !strings.Contains(name, naming.FIFOSuffix) && !strings.Contains(string(subscription.TopicArn), "Fn::GetStackOutput")
}

var servicePrincipal = regexp.MustCompile(`[\w.-]+\.amazonaws\.com`)

// checkPolicy reads the statements that CDK adds for each service that feeds the queue.
func (q *VentureQueue) checkPolicy(queue awssqs.IQueue) (problems []string) {
	var policy struct {
		Statement []struct {
			Effect    string
			Principal json.RawMessage
		}
	}
	if own, ok := nodeOf(queue).TryFindChild(new("Policy")).(awssqs.QueuePolicy); ok {
		resolveInto(q.spec.stack, own.Document(), &policy)
	}
	if n := len(policy.Statement); n > quota.QueuePolicyStatements {
		problems = append(problems, fmt.Sprintf("the policy of %s has %d statements, allowed at most %d; each rule, bucket or topic that you attach adds one, "+
			"so join rules, or let them feed a topic of the Venture", pathOf(queue), n, quota.QueuePolicyStatements))
	}
	var services []string
	for _, statement := range policy.Statement {
		if statement.Effect == "Allow" {
			services = append(services, servicePrincipal.FindAllString(string(statement.Principal), -1)...)
		}
	}
	slices.Sort(services)
	for _, service := range slices.Compact(services) {
		switch key := q.spec.key; {
		case key == nil:
		case awsManagedAlias(key) != "":
			problems = append(problems, fmt.Sprintf("%s sends to it, but cannot use the key %s, so nothing would be delivered; %s", service, awsManagedAlias(key), howToReplaceKey))
		case isImported(key) && (service != snsService || !q.subscribed): // the Venture has warned of its own topics
			warnOfImportedKey(q, key, service)
		}
	}
	return problems
}
