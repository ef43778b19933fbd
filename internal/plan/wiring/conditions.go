package wiring

import (
	"slices"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// Condition is one test of an IAM Condition block.
type Condition struct {
	Operator, Key string
	Values        []string
}

// OnlyWhen returns the grant with more conditions.
func (g Grant) OnlyWhen(conditions ...Condition) Grant {
	g.When = slices.Concat(g.When, conditions)
	return g
}

// allLike also holds for a call without the key, so it narrows only an action that always has it.
func allLike(key string, patterns ...string) Condition {
	return Condition{"ForAllValues:StringLike", key, patterns}
}

var (
	// A queue's other tags locate its logs, table and payloads, and steer the archiver.
	operatorTags = allLike("aws:TagKeys", wire.PauseTag, wire.LatchTag, wire.SkipTag("*"))
	turningTag   = allLike("aws:TagKeys", wire.TurningTag)

	toScheduler = Condition{"StringEquals", "iam:PassedToService", []string{"scheduler.amazonaws.com"}}

	idempotencyRecords = allLike("dynamodb:LeadingKeys", "*"+naming.KeySeparator+"*")
	// noResults tests only the attributes that a call names. The two after it refuse a call that asks for the whole item.
	noResults       = allLike("dynamodb:Attributes", "id", "status", "expiration", "owner", "completed_at")
	namedAttributes = Condition{"StringEquals", "dynamodb:Select", []string{"SPECIFIC_ATTRIBUTES"}}
	noReturnedItem  = Condition{"StringEqualsIfExists", "dynamodb:ReturnValues", []string{"NONE"}}
)

func itemsOfLimits(limits []intents.Limit) Condition {
	patterns := make([]string, len(limits))
	for i, limit := range limits {
		patterns[i] = naming.LimitItemPrefix(limit.ID) + "*"
	}
	return allLike("dynamodb:LeadingKeys", patterns...)
}
