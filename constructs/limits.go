package constructs

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
)

// addLimitsTable makes the one table for every queue that names a limit. It is in the Venture's
// own stack, on which the others depend. It holds nothing that is worth keeping without them.
func (v *Venture) addLimitsTable(key awskms.IKey) {
	limited := slices.DeleteFunc(slices.Clone(v.queues), func(q *VentureQueue) bool { return len(q.spec.Limits) == 0 })
	if len(limited) == 0 {
		return
	}
	table := newTable(v, "Limits", key, awscdk.RemovalPolicy_DESTROY)
	for _, q := range limited {
		q.limitsTable, q.at.LimitsTable = table, ownRef(table)
		if q.spec.ExternalConsumer {
			// It may run in another account. The ARN is made from the name, since deployed workers in other stacks import that.
			q.at.LimitsTable = arnByName(homeOf(table), "dynamodb", "table/"+ownRef(table))
		}
	}
}
