package constructs

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// addTable makes the table in which the consumer counts failures and keeps idempotency records.
// Deployed tables have the id "Idempotency", and another id would replace them.
func (q *VentureQueue) addTable() {
	q.IdempotencyTable = newTable(q, "Idempotency", q.spec.key, q.spec.removal())
	// Unlike the table's own attributes, these can be used in another account or Region.
	q.at.Table = ownRef(q.IdempotencyTable)
	if q.spec.ExternalConsumer { // which may run in another account, where the name means nothing
		q.at.Table = ownARN(q.IdempotencyTable)
	}
	if q.spec.Idempotency {
		q.at.IdempotencyTable = ownRef(q.IdempotencyTable)
	}
}

// addJobTable has a tracked queue's own table hold its jobs too. But senders need its generated name, and stacks may
// depend only on the Venture's. So a queue in another stack gets a second table there, and keeps its first.
func (q *VentureQueue) addJobTable(sharedScope cdkconstructs.Construct) {
	q.jobTable = q.IdempotencyTable
	if q.spec.apart {
		q.jobTable = newTable(sharedScope, "Jobs", q.spec.key, q.spec.removal())
	}
	q.at.JobTable = ownARN(q.jobTable) // a sender may be in another account
}

func newTable(scope cdkconstructs.Construct, id string, key awskms.IKey, removal awscdk.RemovalPolicy) awsdynamodb.Table {
	props := &awsdynamodb.TableProps{
		PartitionKey:        &awsdynamodb.Attribute{Name: new("id"), Type: awsdynamodb.AttributeType_STRING},
		TimeToLiveAttribute: new("expiration"),
		BillingMode:         awsdynamodb.BillingMode_PAY_PER_REQUEST,
		RemovalPolicy:       removal,
	}
	// With no key, Encryption stays unset: adding the default to a deployed table fails with "already encrypted by default".
	// DynamoDB cannot use the key that AWS manages for SQS, and then encrypts with its own.
	if key != nil && awsManagedAlias(key) == "" {
		props.Encryption, props.EncryptionKey = awsdynamodb.TableEncryption_CUSTOMER_MANAGED, key
	}
	return awsdynamodb.NewTable(scope, &id, props)
}

// isService also knows a service that is wrapped in conditions.
var isService = remembered(func(principal awsiam.IPrincipal) (found bool) {
	if _, isRole := principal.(awsiam.IRole); isRole {
		return false // to ask a LazyRole would create it
	}
	_ = attempt(func() { _, found = (*principal.PolicyFragment().PrincipalJson())["Service"] }) // an UnknownPrincipal has no fragment
	return found
})

// allowOnTable also writes to the table's own policy, for another account.
func allowOnTable(on awsdynamodb.ITable, to awsiam.IGrantable, grant wiring.Grant) awsiam.Grant {
	const itself = "*" // the policy is part of the table, so its ARN there would be a cycle
	table := on.(awsdynamodb.Table)
	if isService(principalOf(to)) {
		return allow(ownARN(table), to, grant) // which grants nothing: DynamoDB refuses a policy that names a service
	}
	return allowOnNamed(table, ownARN(table), itself, to, grant)
}
