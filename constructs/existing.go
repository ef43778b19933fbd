package constructs

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

func (s *queueSpec) owner() naming.ARN { return naming.SplitARN(s.Existing.ARN) }

func (s *queueSpec) isInAnotherAccount() bool {
	return s.Existing != nil && differ(s.owner().Account, *s.stack.Account())
}

// checkExisting refuses an existing queue that cannot work from its stack.
func (s *queueSpec) checkExisting(topics []intents.Topic) error {
	if s.Existing == nil {
		return nil
	}
	if region := s.owner().Region; differ(region, *s.stack.Region()) {
		return fmt.Errorf("queue %q: Existing.ARN is in %s, but stack %s is in %s, and consumers and alarms work within one Region; "+
			"deploy this queue from a stack in %[2]s", s.ID, region, pathOf(s.stack), *s.stack.Region())
	}
	for _, topic := range topics {
		if _, feeds := subscriptionOf(topic, s.ID); feeds && s.isInAnotherAccount() {
			return fmt.Errorf("queue %q: topic %q subscribes it, but only account %s can subscribe its own queue; "+
				"have that account subscribe it to the topic, and take it out of Subscriptions", s.ID, topic.ID, s.owner().Account)
		}
	}
	return nil
}

// attachExisting takes the place of addQueues. Nothing in the template touches the owner's queues.
func (q *VentureQueue) attachExisting() {
	spec := q.spec
	q.Queue = q.importQueue("Queue", spec.Existing.ARN)
	if wiring.OwnsDeadLetterQueue(spec.Queue) {
		q.addDeadLetterQueue()
	} else if spec.DeadLetterQueue {
		q.DeadLetterQueue = q.importQueue("DeadLetterQueue", spec.Existing.DeadLetterARN)
	}

	props := spec.queueProps(naming.TagHolder(spec.Existing.ARN), quota.MinRetention)
	props.Fifo, props.RemovalPolicy = nil, awscdk.RemovalPolicy_DESTROY
	q.tagHolder = awssqs.NewQueue(q, new("Tags"), props)
	q.at.TagsURL = *q.tagHolder.QueueUrl()
	if !spec.ExternalConsumer { // a tag names the function's mapping, so a reference would be a cycle
		q.at.TagsURL = queueURLByName(spec.stack, *props.QueueName)
	}
	if spec.DeadLetterQueue {
		q.tag(naming.DeadLetterTag, *q.DeadLetterQueue.QueueArn())
	}

	q.askedOfOwner = map[ownersGrant][]string{}
	surveyOf(q).addWarnings(func(*survey) { q.warnOfOtherAccounts() })
}

func (q *VentureQueue) importQueue(id, arn string) awssqs.IQueue {
	attributes := &awssqs.QueueAttributes{QueueArn: &arn}
	if key := q.spec.Existing.KeyARN; !isAlias(key) {
		attributes.KeyArn = unlessZero(key)
	}
	return awssqs.Queue_FromQueueAttributes(q, &id, attributes)
}

func isAlias(keyARN string) bool {
	return strings.HasPrefix(naming.SplitARN(keyARN).Resource, "alias/")
}

// ownersGrant is what the owner of a resource must give to another account.
type ownersGrant struct{ resource, account string }

func (q *VentureQueue) tagHolderARN() string {
	return arnByName(q.spec.stack, "sqs", naming.TagHolder(q.spec.Existing.ARN))
}

// allowOnQueue gives what concerns tags on the queue that holds them.
func (q *VentureQueue) allowOnQueue(queue awssqs.IQueue, arn string, to awsiam.IGrantable, grant wiring.Grant) awsiam.Grant {
	if !isImported(queue) {
		return allowOn(queue, arn, to, grant)
	}
	var made []awsiam.Grant
	onTags, onMessages := grant, grant
	onTags.Actions, onMessages.Actions = wiring.SplitTagActions(grant.Actions)
	if len(onTags.Actions) > 0 {
		made = append(made, allow(q.tagHolderARN(), to, onTags))
	}
	if len(onMessages.Actions) > 0 {
		made = append(made, q.noteForOwner(allow(arn, to, onMessages), arn, to, onMessages.Actions))
	}
	return combine(made)
}

func (q *VentureQueue) allowOnExistingKey(to awsiam.IGrantable, actions []string) awsiam.Grant {
	arn := q.spec.Existing.KeyARN
	return q.noteForOwner(allowOnKeyARN(arn, to, actions), arn, to, actions)
}

// allowOnKeyARN takes the ARN of a key or of its alias.
func allowOnKeyARN(arn string, to awsiam.IGrantable, actions []string) awsiam.Grant {
	if !isAlias(arn) {
		return allow(arn, to, always(actions))
	}
	keys := naming.SplitARN(arn)
	alias := keys.Resource
	keys.Resource = "key/*"
	return allowByAlias(keys.String(), alias, to, actions)
}

// noteForOwner remembers a grant that has no effect until the resource's own policy agrees.
func (q *VentureQueue) noteForOwner(grant awsiam.Grant, resource string, to awsiam.IGrantable, actions []string) awsiam.Grant {
	if !*grant.Success() { // the grantee, such as a service, has no policy of its own
		statement := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{Principals: &[]awsiam.IPrincipal{to.GrantPrincipal()}})
		for _, action := range actions {
			statement.AddActions(&action)
		}
		statement.AddResources(new(asInOwnPolicy(resource)))
		q.askOwnerFor(resource, statement)
		return grant
	}
	account := *q.spec.stack.Account()
	if known := to.GrantPrincipal().PrincipalAccount(); known != nil {
		account = *known
	}
	if envvar.HasToken(account) {
		account = "YOUR_ACCOUNT"
	}
	if account != naming.SplitARN(resource).Account {
		needed := ownersGrant{resource, account}
		q.askedOfOwner[needed] = append(q.askedOfOwner[needed], actions...)
	}
	return grant
}

// asInOwnPolicy is how a resource's own policy names it.
func asInOwnPolicy(arn string) string {
	if naming.SplitARN(arn).Service == "kms" {
		return "*"
	}
	return arn
}

// admit adds a statement to the policy of a queue of ours, and returns what to wait for. Of an
// existing queue it only says that the statement is needed: a second policy would replace the owner's.
func (q *VentureQueue) admit(queue awssqs.IQueue, statement awsiam.PolicyStatement) []cdkconstructs.IDependable {
	if isImported(queue) {
		q.askOwnerFor(*queue.QueueArn(), statement)
		return nil
	}
	return []cdkconstructs.IDependable{queue.AddToResourcePolicy(statement).PolicyDependable}
}

func (q *VentureQueue) askOwnerFor(resource string, statement awsiam.PolicyStatement) {
	// The statement's own JSON would pass through Go, and gain jsii's marks on each map.
	var resolved struct{ Statement [1]json.RawMessage }
	resolveInto(q.spec.stack, awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{Statements: &[]awsiam.PolicyStatement{statement}}), &resolved)
	message := fmt.Sprintf("queue %q: the policy of %s is its owner's, so nothing is delivered until they add this statement: %s", q.spec.ID, resource, resolved.Statement[0])
	if key := q.spec.Existing.KeyARN; key != "" && key != resource {
		message += fmt.Sprintf(". The policy of the key %s must allow that principal kms:Decrypt and kms:GenerateDataKey", key)
	}
	warn(q, "owners-policy", message)
}

func (q *VentureQueue) warnOfOtherAccounts() {
	type statement struct {
		Effect    string
		Principal struct{ AWS string }
		Action    []string
		Resource  string
	}
	var asks []string
	for needed, actions := range q.askedOfOwner {
		s := statement{Effect: "Allow", Action: slices.Compact(slices.Sorted(slices.Values(actions))), Resource: asInOwnPolicy(needed.resource)}
		s.Principal.AWS = naming.ARN{Partition: q.spec.owner().Partition, Service: "iam", Account: needed.account, Resource: "root"}.String()
		encoded, _ := json.Marshal(s) // strings always encode
		asks = append(asks, fmt.Sprintf("\n- to the policy of %s: %s", needed.resource, encoded))
	}
	if len(asks) == 0 {
		return
	}
	slices.Sort(asks)
	situation := "the queue is used from another account"
	if owner := q.spec.owner().Account; owner != *q.spec.stack.Account() {
		situation += ", where no alarm can watch its backlog"
		if envvar.HasToken(*q.spec.stack.Account()) {
			situation = fmt.Sprintf("give the stack's Env an Account. Unless that is %s, %s", owner, situation)
		}
	}
	warn(q, "other-account", fmt.Sprintf("queue %q: %s. Its owner must first add:%s", q.spec.ID, situation, strings.Join(asks, "")))
}

// visibleAlarms leaves out those on another account's queues, whose metrics stay in that account.
func (q *VentureQueue) visibleAlarms(alarms []alarm) []alarm {
	spec := q.spec
	if spec.Existing == nil || spec.owner().Account == *spec.stack.Account() {
		return alarms
	}
	theirs := []string{spec.QueueName, naming.Of(spec.Existing.DeadLetterARN)}
	alarms = slices.DeleteFunc(alarms, func(a alarm) bool {
		return spec.isInAnotherAccount() && a.metric.namespace == visibleMessages.namespace && slices.Contains(theirs, *a.of)
	})
	if spec.Existing.DeadLetterARN == "" {
		return alarms
	}
	return append(alarms, alarm{
		id: "GivenUpAlarm", metric: consumerMetric(wire.MetricDeadLettered, "Sum"), of: &spec.QueueName, threshold: 1, period: alarmPeriod,
		description: "its consumer has dead-lettered messages. " + q.deadLetterAdvice(""),
	})
}
