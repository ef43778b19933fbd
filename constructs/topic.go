package constructs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

const snsService = "sns.amazonaws.com"

// VentureTopic is an SNS topic that delivers to some of its Venture's queues.
type VentureTopic struct {
	cdkconstructs.Construct

	// Topic is the topic itself.
	Topic awssns.ITopic

	plan          intents.Plan
	spec          intents.Topic
	key           awskms.IKey
	subscriptions []subscription
	publishers    []string // the paths of those that wait for the subscriptions
}

// GrantPublish allows publishing to the topic, the KMS key included.
// A Lambda function, or an alias or version of one, also gets the SenderEnvironment.
// The function, or any other grantee's permission, is deployed after the topic's subscriptions.
func (t *VentureTopic) GrantPublish(to awsiam.IGrantable) awsiam.Grant {
	return t.destination().grant(to)
}

// SenderEnvironment returns the variables with which runtime/queue finds the topic, for a
// publisher that GrantPublish cannot give them to, such as a container.
func (t *VentureTopic) SenderEnvironment() map[string]*string {
	return pointers(t.destination().target.Variables())
}

func (t *VentureTopic) destination() destination {
	arn := *t.Topic.TopicArn()
	return destination{
		path:   pathOf(t),
		target: wiring.TopicTarget(t.spec, arn),
		allow: func(to awsiam.IGrantable) []awsiam.Grant {
			return grantAll(wiring.PublisherGrants(), t.key, to, func(grant wiring.Grant) awsiam.Grant {
				allowed := allowOn(t.Topic, arn, to, grant)
				for _, publisher := range publishersOf(to) {
					t.holdBack(publisher)
				}
				return allowed
			})
		},
	}
}

func (v *Venture) addTopics(stack awscdk.Stack, key awskms.IKey) {
	var delivering []string
	for _, topic := range v.plan.Topics {
		v.topics = append(v.topics, newTopic(v, topic, key))
		if len(topic.Subscriptions) > 0 {
			// The topic refers to the key, so the key's policy cannot refer to the topic.
			delivering = append(delivering, arnByName(stack, "sns", topic.TopicName))
		}
	}
	for _, q := range v.queues {
		q.subscribe(v.topics)
	}
	if key != nil && len(delivering) > 0 {
		allowServiceOnKey(v, key, snsService, fromSources(delivering))
	}
}

func newTopic(v *Venture, topic intents.Topic, key awskms.IKey) *VentureTopic {
	t := &VentureTopic{plan: v.plan, spec: topic, key: key}
	cdkconstructs.NewConstruct_Override(t, v, &topic.ID)
	t.Topic = awssns.NewTopic(t, new("Topic"), &awssns.TopicProps{
		TopicName:  &topic.TopicName,
		Fifo:       unlessZero(topic.Type == intents.FIFO),
		MasterKey:  key,
		EnforceSSL: new(true),
	})
	output(t, "TopicArn", "ARN of the topic "+topic.ID, *t.Topic.TopicArn())
	if t.destination().target.Filters != "" {
		surveyOf(t).addWarnings(t.warnOfUndeclaredSubscriptions)
	}
	return t
}

func (t *VentureTopic) warnOfUndeclaredSubscriptions(s *survey) {
	for _, r := range s.all("AWS::SNS::Subscription") {
		if s.is(r, r.TopicArn, attribute{t, *t.Topic.TopicArn()}) {
			warn(t, "undeclared-subscription", fmt.Sprintf("topic %q: Publish knows nothing of the subscription %s, and refuses a message "+
				"that only it would take; set AllowUnmatched: true on the topic", t.spec.ID, r.path()))
		}
	}
}

func subscriptionOf(topic intents.Topic, queueID string) (intents.Subscription, bool) {
	i := slices.IndexFunc(topic.Subscriptions, func(s intents.Subscription) bool { return s.Queue == queueID })
	if i < 0 {
		return intents.Subscription{}, false
	}
	return topic.Subscriptions[i], true
}

// subscribe puts the subscriptions beside the queue, which may be in another stack. The topics
// share one statement of its policy, since SQS allows few.
func (q *VentureQueue) subscribe(topics []*VentureTopic) {
	var subscriptions []awssns.CfnSubscription
	var sources []string
	for _, t := range topics {
		if declared, ok := subscriptionOf(t.spec, q.spec.ID); ok {
			subscriptions = append(subscriptions, t.deliverTo(q, declared.Filter))
			sources = append(sources, q.nameForPolicy(t))
		}
	}
	q.subscribed = len(sources) > 0
	if !q.subscribed {
		return
	}
	for _, receiver := range []awssqs.IQueue{q.Queue, q.queueForUndelivered()} {
		policy := q.admit(receiver, serviceStatement(snsService, *receiver.QueueArn(), fromSources(sources), "sqs:SendMessage"))
		for _, subscription := range subscriptions {
			subscription.Node().AddDependency(policy...) // SNS drops what it is not yet allowed to deliver
		}
	}
}

// queueForUndelivered keeps what SNS cannot deliver, and must be of the queue's own type.
func (q *VentureQueue) queueForUndelivered() awssqs.IQueue {
	switch {
	case q.spec.Type != intents.FIFO:
		return q.standardQueueForFailures()
	case q.spec.DeadLetterQueue:
		return q.DeadLetterQueue
	}
	return q.failedDeliveries(true)
}

// nameForPolicy spells the topic's ARN out for an existing queue, whose owner must copy it.
func (q *VentureQueue) nameForPolicy(t *VentureTopic) string {
	if q.spec.Existing == nil {
		return *t.Topic.TopicArn()
	}
	arn := q.spec.owner()
	arn.Service, arn.Resource = "sns", t.spec.TopicName
	return arn.String()
}

func (t *VentureTopic) deliverTo(q *VentureQueue, filter map[string][]string) awssns.CfnSubscription {
	props := &awssns.CfnSubscriptionProps{
		TopicArn:           t.Topic.TopicArn(),
		Protocol:           new("sqs"),
		Endpoint:           q.Queue.QueueArn(),
		RawMessageDelivery: new(true),
		RedrivePolicy:      map[string]*string{"deadLetterTargetArn": q.queueForUndelivered().QueueArn()},
	}
	if len(filter) > 0 {
		props.FilterPolicy = filter
	}
	created := awssns.NewCfnSubscription(q, new("Subscription-"+t.spec.ID), props)
	surveyOf(t).ignore(created)
	t.subscriptions = append(t.subscriptions, subscription{created, q})
	return created
}

// checkQueuePolicies refuses a queue whose policy cannot list all its topics.
func checkQueuePolicies(plan intents.Plan) error {
	const (
		withoutTopics = 500 // the two statements
		aroundName    = len(`"arn:aws:sns:us-east-1:000000000000:",`)
	)
	var problems []error
	for _, queue := range plan.Queues {
		size, topics := withoutTopics, 0
		for _, topic := range plan.Topics {
			if _, ok := subscriptionOf(topic, queue.ID); ok {
				size, topics = size+aroundName+len(topic.TopicName), topics+1
			}
		}
		if size > quota.QueuePolicyBytes {
			problems = append(problems, fmt.Errorf("queue %q: with its %d topics its policy takes about %d bytes, allowed at most %d; "+
				"join topics and tell their messages apart by an attribute, or spread them over more queues", queue.ID, topics, size, quota.QueuePolicyBytes))
		}
	}
	return errors.Join(problems...)
}
