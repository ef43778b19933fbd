package policy

import (
	"cmp"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

func (r *Rules) decision(m Message, giveUp Cause, ending Ending, asked time.Duration) Decision {
	d := Decision{GiveUp: giveUp, Hide: true}
	switch ending {
	case Interrupted:
		return d
	case RetryAfter, Snoozed, Busy:
		d.Wait = min(asked, quota.MaxVisibility)
	case LackedTime:
		d.Hide = r.ByTime()
	case Shared:
		d.Wait = min(r.sharedWait(m, min(asked, quota.MaxVisibility)), quota.MaxVisibility)
	default:
		d.Wait, d.Hide = r.backoff(r.tries(m, ending), m.Roll)
	}
	if !r.ByTime() {
		return d
	}
	d.Wait = r.beforeExpiry(m, max(d.Wait, r.LeastWait(m), time.Second))
	if giveUp == "" {
		return d
	}
	d.Wait = r.leavingChances(m, d.Wait)
	if r.MaxReceiveCount > 0 {
		// If copies keep failing, only the backstop can save the message, and it must get there in time.
		receivesLeft := max(r.MaxReceiveCount-m.ReceiveCount+1, 1)
		d.Wait = min(d.Wait, max(r.Retention-m.SinceSent, 0)/2/time.Duration(receivesLeft))
	}
	return d
}

// sharedWait always counts the roll, since that decides which messages return together.
func (r *Rules) sharedWait(m Message, asked time.Duration) time.Duration {
	wait, set := r.backoff(m.ReceiveCount, m.Roll)
	switch {
	case m.InCohorts: // neither a short backoff nor the floor may join the cohorts again
		return r.CrashWait(m, max(asked, DefaultRedelivery.Initial))
	case set && asked == 0:
		return wait
	}
	return spread(cmp.Or(asked, r.Visibility, DefaultRedelivery.Initial), m.Roll)
}

// CrashWait is how long to hide a redelivered lane before it starts, given its first message and
// how long the consumer may need it. Lanes that a crash takes down together then return apart.
func (r *Rules) CrashWait(m Message, needed time.Duration) time.Duration {
	tries := m.ReceiveCount
	if r.ByTime() && r.nearsExpiry(m) { // a FIFO group may have many crashes still to get past
		tries = 1
	}
	wait, set := r.backoff(tries, 0)
	if !set {
		wait = r.Visibility
	}
	if r.ByTime() {
		wait = r.leavingChances(m, max(wait, r.LeastWait(m))*3/2) * 2 / 3 // leaves room for the spread
	}
	return spread(max(wait, needed), m.Roll)
}

// spread lengthens a wait by up to half, as a roll from 0 to 1 says.
func spread(wait time.Duration, roll float64) time.Duration { return wait + half(wait, roll) }

// tries is what a backoff grows with: the message's own failures, where those are counted.
// A bulk handler's rows keep the receive count, so that they return together.
func (r *Rules) tries(m Message, ending Ending) int {
	if r.Counts(ending) && !m.Uncounted && !r.Bulk {
		return m.History.Failures.Times
	}
	return m.ReceiveCount
}

func (r *Rules) backoff(tries int, roll float64) (wait time.Duration, set bool) {
	backoff := r.Redelivery
	if r.ByTime() {
		backoff = cmp.Or(backoff, DefaultRedelivery)
	}
	wait = backoff.After(tries)
	return wait - half(wait, roll), backoff != Backoff{}
}

// LeastWait is what a shorter wait is stretched to, so that no loop of short waits reaches the
// backstop. It is zero for the first tenth of the backstop's receives, and then grows evenly.
func (r *Rules) LeastWait(m Message) time.Duration {
	if !r.ByTime() || m.Follows { // a follower's receives were spent by those ahead of it
		return 0
	}
	backstop, free := r.backstop(), r.freeReceives()
	outlast := r.Retention * 3 / 2
	if backstop < lowBackstop {
		outlast = 2 * r.RetryFor
	}
	waits := max(backstop-free-1, 1)
	step := outlast / time.Duration(waits*(waits+1)/2)
	steps := min(max(m.ReceiveCount-free, 0), waits)
	return min(step*time.Duration(steps), quota.MaxVisibility)
}

func (r *Rules) backstop() int { return cmp.Or(r.MaxReceiveCount, quota.MaxReceiveCount) }

// freeReceives is how many receives a message may use up quickly.
func (r *Rules) freeReceives() int { return r.backstop() / 10 }

// lowBackstop is the backstop below which waits that outlast retention would be hours long from the start.
const lowBackstop = 100

// beforeExpiry cuts a wait so that the message is delivered in each half of its expiry margin.
func (r *Rules) beforeExpiry(m Message, wait time.Duration) time.Duration {
	return min(wait, max(r.AboutToExpire()-m.SinceSent, r.longestLateWait()))
}

// leavingChances is beforeExpiry for the wait after a crash or a failed copy. Near the end it shrinks
// with the time that is left, so that a few of those in a row cannot let the message expire.
func (r *Rules) leavingChances(m Message, wait time.Duration) time.Duration {
	return min(r.beforeExpiry(m, wait), max(r.AboutToExpire()-m.SinceSent, (r.Retention-m.SinceSent)/4, time.Minute))
}
