package constructs

import (
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// deliveries is what a queue keeps for its sources, which may be added at any time.
type deliveries struct {
	foreignTopics    []string // their ARNs
	failedDeliveries awssqs.IQueue
	// failuresAreFIFO says that failedDeliveries is a FIFO queue, as SNS needs for a FIFO subscriber.
	failuresAreFIFO bool
	operators       []awsiam.IGrantable
}

func (q *VentureQueue) sourceError(id string, err error) error {
	return fmt.Errorf("queue %q: source %q: %w", q.spec.ID, id, err)
}

// addSource has create make a source's one construct, unless there is a problem or create finds one. A preview
// makes it too, so that it fails where its env would, and then takes it out again.
func (q *VentureQueue) addSource(id string, problem error, create func(id *string) error) (added bool, err error) {
	child := "Source-" + id
	problems := []error{problem}
	if id == "" || q.Node().TryFindChild(&child) != nil {
		problems = append(problems, errors.New(`its id is empty or taken; give each source of a queue its own, such as "Uploads"`))
	}
	if key := q.spec.key; key != nil && awsManagedAlias(key) != "" {
		problems = append(problems, fmt.Errorf("it cannot use the key %s, so nothing would be delivered; %s", awsManagedAlias(key), howToReplaceKey))
	}
	if q.spec.isInAnotherAccount() {
		problems = append(problems, fmt.Errorf("the queue is in account %s, which alone can attach a source to it; have its owner do that", q.spec.owner().Account))
	}
	if err := errors.Join(problems...); err != nil {
		return false, q.sourceError(id, err)
	}
	var refusal error
	thrown := attempt(func() { refusal = create(&child) })
	if err := errors.Join(thrown, refusal); err != nil {
		q.Node().TryRemoveChild(&child)
		return false, q.sourceError(id, err)
	}
	if q.spec.preview {
		q.Node().TryRemoveChild(&child)
	}
	return !q.spec.preview, nil
}

// admitSource lets a service deliver to the queue and to failures, which may be nil. It returns
// what to wait for. The key's policy names only the account: the source, or its bucket, may use that key.
func (q *VentureQueue) admitSource(service, arn, account string, failures awssqs.IQueue) (policies []cdkconstructs.IDependable) {
	for _, receiver := range []awssqs.IQueue{q.Queue, failures} {
		if receiver == nil {
			continue
		}
		when := fromSources([]string{arn})
		if isImported(receiver) && envvar.HasToken(arn) { // its owner must be able to copy the statement
			when = fromAccount(account)
			if envvar.HasToken(account) {
				when = fromAccount(q.spec.owner().Account)
			}
		}
		policies = append(policies, q.admit(receiver, serviceStatement(service, *receiver.QueueArn(), when, "sqs:SendMessage"))...)
	}
	if q.spec.key != nil {
		allowServiceOnKey(q, q.spec.key, service, fromAccount(account))
	}
	return policies
}

// standardQueueForFailures is the dead-letter queue if a source can use that, and else a queue for the purpose.
func (q *VentureQueue) standardQueueForFailures() awssqs.IQueue {
	if q.spec.Type != intents.FIFO && wiring.OwnsDeadLetterQueue(q.spec.Queue) {
		return q.DeadLetterQueue
	}
	return q.failedDeliveries(false)
}

// checkFailuresType refuses a source that needs another type of queue for failed deliveries than the earlier ones.
func (q *VentureQueue) checkFailuresType(fifo bool) error {
	if q.sources.failedDeliveries == nil || q.sources.failuresAreFIFO == fifo {
		return nil
	}
	return errors.New("this FIFO queue has no dead-letter queue, and a topic cannot keep its failed deliveries in one queue " +
		"with a bucket or a bus; remove DeadLetterQueue: new(false)")
}

// failedDeliveries makes that queue for the first source that needs it. Each type has its own id, so that neither replaces the other.
func (q *VentureQueue) failedDeliveries(fifo bool) awssqs.IQueue {
	if q.sources.failedDeliveries != nil {
		return q.sources.failedDeliveries
	}
	q.sources.failuresAreFIFO = fifo
	if fifo {
		q.sources.failedDeliveries = awssqs.NewQueue(q, new("FailedFIFODeliveries"), q.spec.queueProps("", wiring.DeadLetterRetention))
	} else {
		q.sources.failedDeliveries = q.spec.newFailureQueue(q, "FailedDeliveries")
	}
	q.tag(naming.FailedDeliveriesTag, *q.sources.failedDeliveries.QueueName())
	for _, operator := range q.sources.operators {
		q.allowOnFailedDeliveries(operator)
	}
	q.archiveLetters(q.sources.failedDeliveries, naming.RoleFailedDeliveries)
	if q.spec.hasAlarms() {
		q.addAlarm(alarm{
			id: "FailedDeliveriesAlarm", metric: visibleMessages, of: q.sources.failedDeliveries.QueueName(), threshold: 1, period: time.Minute,
			description: "one of its sources could not deliver to it. " + q.deadLetterAdvice("--failed-deliveries"),
		})
	}
	return q.sources.failedDeliveries
}

// addOperator lets the operator read failed deliveries and restore archived letters, whether their queues are made before or after.
func (q *VentureQueue) addOperator(operator awsiam.IGrantable) {
	q.sources.operators = append(q.sources.operators, operator)
	if q.sources.failedDeliveries != nil {
		q.allowOnFailedDeliveries(operator)
	}
	for _, letters := range q.archived {
		q.allowRestore(letters, operator)
	}
}

func (q *VentureQueue) allowOnFailedDeliveries(operator awsiam.IGrantable) {
	failed := q.sources.failedDeliveries
	for _, grant := range wiring.FailedDeliveriesGrants(q.sources.failuresAreFIFO) {
		allowOn(failed, ownARN(failed), operator, grant)
	}
}
