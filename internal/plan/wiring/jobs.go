package wiring

import (
	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/jobs"
)

// jobGrants reach a tracked queue's jobs, and not the idempotency records and counts in the same table.
func jobGrants(queue intents.Queue, actions ...string) []Grant {
	if !queue.Tracked {
		return nil
	}
	return []Grant{allow(OnJobTable, actions...).OnlyWhen(allLike("dynamodb:LeadingKeys", jobs.KeyPrefix+"*"))}
}
