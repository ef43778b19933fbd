package job

import (
	"cmp"
	"math"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// This file says when a message that waits for a group looks again, and when it stops waiting.

const (
	defaultTimeout = 7 * 24 * time.Hour
	// A message looks again after a tenth of the time that it has waited, within these bounds.
	// That spends 70 receives on the first 50 minutes.
	shortestSnooze, longestSnooze = time.Second, 5 * time.Minute
)

// timeoutOf ends a wait before a safeguard would give its message up, for its age or for its receives.
func timeoutOf(group Group, rules *policy.Rules) time.Duration {
	timeout := cmp.Or(group.Timeout, defaultTimeout)
	if rules.Retention > 0 {
		timeout = min(timeout, rules.Retention*4/5)
	}
	if rules.MaxReceiveCount > 0 { // half of the receives are for the shorter snoozes
		timeout = min(timeout, time.Duration(rules.MaxReceiveCount)*quota.MaxVisibility/2)
	}
	return timeout
}

func nextLook(rules *policy.Rules, m policy.Message, left time.Duration) time.Duration {
	usual := min(m.SinceSent/10, longestSnooze)
	return max(min(max(usual, affordableSnooze(rules, m, left)), left), shortestSnooze)
}

// affordableSnooze multiplies the time waited by the same factor at each look, so that the receives last until the timeout.
func affordableSnooze(rules *policy.Rules, m policy.Message, left time.Duration) time.Duration {
	if rules.MaxReceiveCount == 0 {
		return 0
	}
	forTheHandler := min(rules.MaxReceiveCount/10, policy.LeastTries)
	forLongestSnoozes := int(left / quota.MaxVisibility)
	looks := max(rules.MaxReceiveCount-m.ReceiveCount-forTheHandler-forLongestSnoozes, 1)
	waited := float64(max(m.SinceSent, shortestSnooze))
	factor := math.Pow((waited+float64(left))/waited, 1/float64(looks))
	return min(time.Duration(waited*(factor-1)), quota.MaxVisibility)
}
