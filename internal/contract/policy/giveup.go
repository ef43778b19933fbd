package policy

import "time"

const (
	// LeastTries is how often a message fails, or crashes its consumer, before RetryFor can end it.
	LeastTries = 5
	// CrowdedAbove is the number of hidden messages past which failing ones make room for the rest.
	CrowdedAbove = 100_000
)

// Rules are the settings of one queue and its handler that decide what becomes of a message.
type Rules struct {
	FIFO            bool
	DeadLetterQueue bool
	// MaxReceiveCount is the queue's: the written count, or the backstop. Zero means none.
	MaxReceiveCount int
	// RetryFor is zero on a queue that gives up by count. Retention is the queue's own.
	RetryFor, Retention time.Duration
	Visibility          time.Duration
	// Redelivery is the handler's option. Zero means DefaultRedelivery by time, and Visibility by count.
	Redelivery Backoff
	// Bulk says that the handler takes many messages in one call.
	Bulk bool
	// Announces says that another queue is told of each message that is given up.
	Announces bool
}

// ByTime reports whether messages are given up by their own failures, not by their receives.
func (r *Rules) ByTime() bool { return r.DeadLetterQueue && r.RetryFor > 0 && r.Retention > 0 }

// Message is what the rules need to know of one delivery, at the moment of a decision.
type Message struct {
	ReceiveCount int
	// Age runs from the first receive, SinceSent from the send.
	Age, SinceSent time.Duration
	// History is what earlier deliveries wrote down. Uncounted says that it could not be read.
	History   History
	Uncounted bool
	// Took is how long this delivery's try ran, once it has ended.
	Took time.Duration
	// Follows says that an earlier message of its FIFO group arrived with it; Followed, a later one.
	Follows, Followed bool
	// Skipped says that an operator has named it to vq skip.
	Skipped bool
	// Hidden is how many of the queue's messages are hidden. It matters only where NeedsHidden says so.
	Hidden int
	// Roll is for jitter, and Lot for crowding. Each is a random number from 0 to 1.
	Roll, Lot float64
	// InCohorts says that, after a Shared ending, it is to return with its Cohort alone.
	InCohorts bool
}

// Decision is what to do with a message after a delivery.
type Decision struct {
	// GiveUp, if not empty, has the message copied to the dead-letter queue.
	GiveUp Cause
	// Hide says that the message is to stay hidden for Wait, not for what is left of its
	// visibility timeout. With GiveUp, that applies only if the copy fails.
	Hide bool
	Wait time.Duration
	// History includes this delivery. It is to be written down after an own failure, and after a marked try.
	History History
}

// Decide is the decision after a delivery. asked is the wait named by a RetryAfter, Snoozed, Busy or
// Shared ending. Messages held back behind this one get no decision of their own: they share its wait.
func (r *Rules) Decide(m Message, ending Ending, asked time.Duration) Decision {
	m.History = m.historyAfter(ending)
	if ending == Completed {
		return Decision{History: m.History}
	}
	d := r.decision(m, r.cause(m, ending), ending, asked)
	d.History = m.History
	if ending.OwnFailure() {
		d.History.WaitFrom, d.History.Wait = m.Age, WholeSeconds(d.Wait)
	}
	return d
}

// OnArrival is the decision before a delivery. A message that it gives up is not run.
// Only this can catch a message that kills its consumer.
func (r *Rules) OnArrival(m Message) Decision {
	switch {
	case !r.DeadLetterQueue || m.ReceiveCount <= 1:
	case m.History.Verdict.Cause != "":
		return r.decision(m, m.History.Verdict.Cause, NotRun, 0)
	case m.Skipped:
		return r.decision(m, Skipped, NotRun, 0)
	case !r.ByTime():
	case m.History.Open && m.History.Alone:
		return r.decision(m, Crashes, NotRun, 0)
	case m.SinceSent >= r.tooLateToRun():
		return r.decision(m, Expiring, NotRun, 0)
	}
	return Decision{}
}

// MustLeave reports whether a safeguard applies to a message that is given up, so that nothing may hold up its copy.
func (r *Rules) MustLeave(m Message, cause Cause) bool {
	return cause == Crowded || m.SinceSent >= r.AboutToExpire() || r.IsLastReceive(m)
}

// IsLastReceive reports whether SQS will never deliver the message again.
func (r *Rules) IsLastReceive(m Message) bool { return r.hasAtMost(0, m) }

// NeedsHidden reports whether Decide depends on m.Hidden, which costs a call to learn.
func (r *Rules) NeedsHidden(m Message, ending Ending) bool {
	m.Hidden, m.Lot = CrowdedAbove+1, 0
	return r.Decide(m, ending, 0).GiveUp == Crowded
}

// cause is given a message whose history includes the ending.
func (r *Rules) cause(m Message, ending Ending) Cause {
	switch {
	case !r.DeadLetterQueue:
		return ""
	// The sender of an invalid message may have deployed first, and to skip it would break the order.
	case ending == Permanent, ending == Invalid && (!r.FIFO || !r.ByTime()):
		return Rejected
	case r.ByTime():
		return r.causeByTime(m, ending)
	}
	return r.causeByCount(m, ending)
}

func (r *Rules) causeByTime(m Message, ending Ending) Cause {
	switch failures := m.History.Failures; {
	case ending.OwnFailure() && failures.Times >= LeastTries && failures.For >= r.RetryFor:
		return RetriedOut
	case m.SinceSent >= r.AboutToExpire() && !r.isSpared(m, ending):
		return Expiring
	case r.hasAtMost(0, m):
		return NoReceiveLeft
	case ending.OwnFailure() && !r.FIFO && m.isCrowdedOut():
		return Crowded
	}
	return ""
}

// isSpared gives a message that is about to expire another try, if this one ended through no doing of its own.
// That may have been its first, as in a FIFO group whose head has only just been given up.
func (r *Rules) isSpared(m Message, ending Ending) bool {
	if ending.OwnFailure() || ending == Snoozed {
		return false
	}
	groupIsMoving := m.Follows && (ending == LackedTime || ending == Interrupted)
	returnsInTime := m.SinceSent+r.longestLateWait() < r.tooLateToRun()
	return groupIsMoving || returnsInTime
}

// isCrowdedOut picks about as many messages as there are too many. It goes by the
// receive count, since a safeguard must work while the table is down.
func (m Message) isCrowdedOut() bool {
	return m.ReceiveCount >= LeastTries && m.Lot*float64(m.Hidden) < float64(m.Hidden-CrowdedAbove)
}

// causeByCount leaves a message to SQS, unless others are held back behind it: they spend
// receives too, and would follow it to the dead-letter queue untried.
func (r *Rules) causeByCount(m Message, ending Ending) Cause {
	if !m.Followed {
		return ""
	}
	switch ending {
	case Failed, RetryAfter, Snoozed, Outage, Shared:
		if r.hasAtMost(0, m) {
			return NoReceiveLeft
		}
	case TimedOut: // those behind it have no time in this delivery, so they need another
		if r.hasAtMost(1, m) {
			return NoReceiveLeft
		}
	}
	return ""
}

// hasAtMost reports whether SQS will deliver the message at most so many more times.
func (r *Rules) hasAtMost(receives int, m Message) bool {
	return r.MaxReceiveCount > 0 && r.MaxReceiveCount-m.ReceiveCount <= receives
}

// AboutToExpire is how long after its send an unfinished message is given up, so that it is not lost.
func (r *Rules) AboutToExpire() time.Duration { return r.Retention - r.expiryMargin() }

// expiryMargin is the end of retention in which an unfinished message is given up. In its
// first half the message still gets a try.
func (r *Rules) expiryMargin() time.Duration { return r.Retention / 10 }

// tooLateToRun is how long after its send a redelivered message is given up on arrival.
func (r *Rules) tooLateToRun() time.Duration { return r.Retention - r.expiryMargin()/2 }

// longestLateWait bounds the waits of a message that is about to expire.
func (r *Rules) longestLateWait() time.Duration { return r.expiryMargin() / 4 }
