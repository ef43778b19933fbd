package send

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// subscriptions are a target's filters. SNS reports success for a message that passes none, and drops it.
type subscriptions struct {
	written string // the filters as JSON
	filters []wire.Filter
	err     error
}

func subscriptionsOf(target envvar.Target) subscriptions {
	filters, err := target.ParseFilters()
	return subscriptions{target.Filters, filters, err}
}

func (s subscriptions) check(attributes wire.Attributes) error {
	const otherFix = "or set AllowUnmatched on the topic to let SNS drop such messages"
	switch {
	case s.err != nil:
		return s.err
	case len(s.filters) == 0:
		return fmt.Errorf("%w: the topic has none; subscribe a queue, %s", ErrUnmatched, otherFix)
	case slices.ContainsFunc(s.filters, func(filter wire.Filter) bool { return filter.Matches(attributes) }):
		return nil
	}
	return fmt.Errorf("%w: it has %s, and the filters are %s; pass a queue.Attribute that one lets through, %s",
		ErrUnmatched, s.describe(attributes), s.written, otherFix)
}

// describe gives only the attributes that a filter reads.
func (s subscriptions) describe(attributes wire.Attributes) string {
	read := wire.Filter{}
	for _, filter := range s.filters {
		maps.Copy(read, filter)
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(read)) {
		if a, found := attributes.Get(name); found {
			parts = append(parts, fmt.Sprintf("%s=%.100q", name, a.Value))
		} else {
			parts = append(parts, "no "+name)
		}
	}
	return strings.Join(parts, ", ")
}
