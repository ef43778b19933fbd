package policy

import (
	"testing"
	"time"
)

const day = 24 * time.Hour

var (
	standard = Rules{DeadLetterQueue: true, MaxReceiveCount: 1000, RetryFor: day, Retention: 14 * day, Visibility: 3 * time.Minute}
	fifo     = with(standard, func(r *Rules) { r.FIFO = true })
	counted  = with(fifo, func(r *Rules) { r.MaxReceiveCount, r.RetryFor = 5, 0 })
	noDLQ    = Rules{Visibility: time.Minute}
)

func with(r Rules, change func(*Rules)) Rules {
	change(&r)
	return r
}

func TestDefaults(t *testing.T) {
	for _, tc := range []struct {
		retention, visibility, retryFor time.Duration
		backstop                        int
	}{{14 * day, 3 * time.Minute, day, 1000}, {14 * day, 12 * time.Hour, day, 21}, {day, 12 * time.Hour, 6 * time.Hour, 5}} {
		if retryFor, backstop := DefaultRetryFor(tc.retention), Backstop(tc.retention, tc.visibility); retryFor != tc.retryFor || backstop != tc.backstop {
			t.Errorf("%+v: got %s and %d", tc, retryFor, backstop)
		}
	}
}

// failed has had so many failures, whose tries and waits add up to so long.
func failed(times int, total time.Duration) Message {
	return Message{ReceiveCount: times + 1, Age: total, History: History{Receive: times, Failures: Count{times, total}}}
}

func TestWhenAMessageIsGivenUpAfterADelivery(t *testing.T) {
	old, margin := failed(4, day), 14*day*9/10
	for name, tc := range map[string]struct {
		rules  Rules
		m      Message
		ending Ending
		want   Cause
	}{
		"Permanent":                                  {fifo, Message{ReceiveCount: 1}, Permanent, Rejected},
		"Permanent, no DLQ":                          {noDLQ, Message{ReceiveCount: 1}, Permanent, ""},
		"invalid":                                    {standard, Message{ReceiveCount: 1}, Invalid, Rejected},
		"invalid on FIFO":                            {fifo, Message{ReceiveCount: 1}, Invalid, ""},
		"invalid on FIFO for a day":                  {fifo, old, Invalid, RetriedOut},
		"invalid on FIFO by count":                   {counted, Message{ReceiveCount: 1}, Invalid, Rejected},
		"an old error":                               {standard, old, Failed, RetriedOut},
		"an old RetryAfter":                          {standard, old, RetryAfter, RetriedOut},
		"an old timeout":                             {standard, old, TimedOut, RetriedOut},
		"an old snooze":                              {standard, old, Snoozed, ""},
		"an old duplicate":                           {standard, old, Busy, ""},
		"an old outage":                              {standard, old, Outage, ""},
		"old, and short of time":                     {standard, old, LackedTime, ""},
		"old, and handed back":                       {standard, old, Interrupted, ""},
		"just short of RetryFor":                     {standard, failed(30, day-1), Failed, ""},
		"the fourth failure":                         {standard, failed(3, 2*day), Failed, ""},
		"old, but its first failure":                 {fifo, Message{ReceiveCount: 500, Age: 9 * day}, Failed, ""},
		"a follower that lacked time at the end":     {fifo, Message{ReceiveCount: 9, SinceSent: margin, Follows: true}, LackedTime, ""},
		"a follower that was handed back at the end": {fifo, Message{ReceiveCount: 9, SinceSent: margin, Follows: true}, Interrupted, ""},
		"a head that lacked time at the end":         {fifo, Message{ReceiveCount: 9, SinceSent: 13 * day}, LackedTime, Expiring},
		"an outage with time for another try":        {fifo, Message{ReceiveCount: 9, SinceSent: margin}, Outage, ""},
		"an outage with no time for one":             {fifo, Message{ReceiveCount: 9, SinceSent: 14 * day * 37 / 40}, Outage, Expiring},
		"one of the sixth too many":                  {standard, Message{ReceiveCount: 5, Hidden: 120_000, Lot: 0.16}, Failed, Crowded},
		"one of the rest":                            {standard, Message{ReceiveCount: 5, Hidden: 120_000, Lot: 0.17}, Failed, ""},
		"about to expire":                            {standard, Message{ReceiveCount: 1, SinceSent: margin}, Snoozed, Expiring},
		"not yet":                                    {standard, Message{ReceiveCount: 1, SinceSent: margin - 1}, Snoozed, ""},
		"completed, about to expire":                 {standard, Message{ReceiveCount: 1, SinceSent: margin}, Completed, ""},
		"at the backstop":                            {standard, Message{ReceiveCount: 1000}, Outage, NoReceiveLeft},
		"one short of it":                            {standard, Message{ReceiveCount: 999}, Outage, ""},
		"crowded":                                    {standard, Message{ReceiveCount: 5, Hidden: 100_001}, Failed, Crowded},
		"not crowded":                                {standard, Message{ReceiveCount: 5, Hidden: 100_000}, Failed, ""},
		"crowded, a snooze":                          {standard, Message{ReceiveCount: 5, Hidden: 100_001}, Snoozed, ""},
		"crowded, four receives":                     {standard, Message{ReceiveCount: 4, Hidden: 100_001}, Failed, ""},
		"crowded FIFO":                               {fifo, Message{ReceiveCount: 5, Hidden: 100_001}, Failed, ""},
		"by count, last, followed":                   {counted, Message{ReceiveCount: 5, Followed: true}, Failed, NoReceiveLeft},
		"by count, last, alone":                      {counted, Message{ReceiveCount: 5}, Failed, ""},
		"by count, old":                              {counted, Message{ReceiveCount: 4, Age: 13 * day, SinceSent: 13 * day, Followed: true}, Failed, ""},
		"by count, timed out, one left":              {counted, Message{ReceiveCount: 4, Followed: true}, TimedOut, NoReceiveLeft},
		"by count, timed out, two left":              {counted, Message{ReceiveCount: 3, Followed: true}, TimedOut, ""},
	} {
		if got := tc.rules.Decide(tc.m, tc.ending, 0).GiveUp; got != tc.want {
			t.Errorf("%s: %q, want %q", name, got, tc.want)
		}
	}
}

func TestWhenAMessageIsGivenUpOnArrival(t *testing.T) {
	for name, tc := range map[string]struct {
		rules Rules
		m     Message
		want  Cause
	}{
		"old, and often received": {fifo, Message{ReceiveCount: 990, Age: 9 * day}, ""},
		"it crashed among others": {fifo, Message{ReceiveCount: 40, History: History{Open: true, Crashes: Count{30, 2 * day}}}, ""},
		"it crashed alone":        {fifo, Message{ReceiveCount: 40, History: History{Open: true, Alone: true}}, Crashes},
		"late, with a try left":   {fifo, Message{ReceiveCount: 2, SinceSent: 13 * day}, ""},
		"too late":                {fifo, Message{ReceiveCount: 2, SinceSent: 14 * day * 19 / 20}, Expiring},
		"too late, but never run": {fifo, Message{ReceiveCount: 1, SinceSent: 14 * day}, ""},
		"by count":                {counted, Message{ReceiveCount: 20, Age: 3 * day}, ""},
		"skipped":                 {counted, Message{ReceiveCount: 2, Skipped: true, Follows: true}, Skipped},
		"skipped, no DLQ":         {noDLQ, Message{ReceiveCount: 2, Skipped: true}, ""},
	} {
		if got := tc.rules.OnArrival(tc.m).GiveUp; got != tc.want {
			t.Errorf("%s: %q, want %q", name, got, tc.want)
		}
	}
}

func TestWaits(t *testing.T) {
	const unset = -time.Second
	tenHours := Message{ReceiveCount: 2, Age: 10 * time.Hour}
	for name, tc := range map[string]struct {
		rules       Rules
		m           Message
		ending      Ending
		asked, want time.Duration
	}{
		"first backoff":             {standard, Message{ReceiveCount: 1}, Failed, 0, 30 * time.Second},
		"jittered":                  {standard, Message{ReceiveCount: 3, Roll: 1}, Outage, 0, time.Minute},
		"longest backoff":           {standard, failed(30, 0), Failed, 0, time.Hour},
		"by failures, not receives": {standard, Message{ReceiveCount: 30}, Failed, 0, 30 * time.Second},
		"by receives if uncounted":  {standard, Message{ReceiveCount: 30, Uncounted: true}, Failed, 0, time.Hour},
		"by receives in bulk":       {with(standard, func(r *Rules) { r.Bulk = true }), Message{ReceiveCount: 3}, Failed, 0, 2 * time.Minute},
		"age sets no floor":         {standard, tenHours, Snoozed, time.Second, time.Second},
		"nor do a hundred receives": {standard, Message{ReceiveCount: 100}, Snoozed, 0, time.Second},
		"then it grows evenly":      {standard, Message{ReceiveCount: 500}, Snoozed, 0, 29*time.Minute + 54*time.Second},
		"but not for a follower":    {fifo, Message{ReceiveCount: 500, Follows: true}, LackedTime, 0, time.Second},
		"handed back":               {standard, tenHours, Interrupted, 0, 0},
		"past SQS's limit":          {standard, tenHours, Snoozed, day, 12 * time.Hour},
		"back before it expires":    {with(standard, func(r *Rules) { r.Retention = 40 * time.Hour }), Message{SinceSent: 30 * time.Hour}, Snoozed, day, 6 * time.Hour},
		"by count":                  {counted, tenHours, Failed, 0, unset},
		"by count, short of time":   {counted, tenHours, LackedTime, 0, unset},
		"by count, no floor":        {counted, tenHours, Snoozed, time.Second, time.Second},
	} {
		decision := tc.rules.Decide(tc.m, tc.ending, tc.asked)
		if !decision.Hide {
			decision.Wait = unset
		}
		if decision.Wait.Round(time.Second) != tc.want {
			t.Errorf("%s: %s, want %s", name, decision.Wait, tc.want)
		}
	}
}

func TestTheBackstopOutlastsRetentionOrElseRetryFor(t *testing.T) {
	for backstop, want := range map[int]time.Duration{8: 2 * day, 21: 2 * day, 99: 2 * day, 100: 21 * day, 168: 21 * day, 1000: 21 * day} {
		rules := with(standard, func(r *Rules) { r.MaxReceiveCount = backstop })
		var total time.Duration
		for receive := 1; receive < backstop; receive++ {
			total += rules.LeastWait(Message{ReceiveCount: receive})
		}
		if total.Round(time.Minute) != want {
			t.Errorf("a backstop of %d is spent after %s, want %s", backstop, total, want)
		}
	}
}

func TestAMessageThatCannotBeCopiedReachesTheBackstopInTime(t *testing.T) {
	for m := (Message{ReceiveCount: 1}); m.ReceiveCount <= standard.MaxReceiveCount; m.ReceiveCount++ {
		decision := standard.Decide(m, Failed, 0)
		m.Age += WholeSeconds(decision.Wait)
		m.SinceSent, m.History = m.Age, decision.History
		if m.SinceSent >= standard.Retention {
			t.Fatalf("it expires after %d receives", m.ReceiveCount)
		}
	}
}

func TestCrashWaits(t *testing.T) {
	for name, tc := range map[string]struct {
		rules        Rules
		m            Message
		needed, want time.Duration
	}{
		"the backoff":              {standard, Message{ReceiveCount: 3}, time.Second, 2 * time.Minute},
		"spread by up to half":     {standard, Message{ReceiveCount: 3, Roll: 1}, time.Second, 3 * time.Minute},
		"what the consumer needs":  {standard, Message{ReceiveCount: 3}, time.Hour, time.Hour},
		"short near expiry":        {standard, Message{ReceiveCount: 30, SinceSent: 12 * day}, time.Second, 30 * time.Second},
		"by count, the visibility": {counted, Message{ReceiveCount: 3}, time.Second, counted.Visibility},
	} {
		if got := tc.rules.CrashWait(tc.m, tc.needed); got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}

// The crash wait stands if the consumer dies, or if both the copy and the call that would shorten the wait are lost.
func TestAMessageAboutToExpireHasManyChancesToBeCopied(t *testing.T) {
	for _, retention := range []time.Duration{day, 4 * day, 14 * day} {
		rules := with(standard, func(r *Rules) { r.Retention, r.RetryFor, r.MaxReceiveCount = retention, retention/4, 108 })
		noBackstop := with(rules, func(r *Rules) { r.MaxReceiveCount, r.Redelivery = 0, Backoff{day / 2, day / 2} })
		for name, waitOf := range map[string]func(Message) time.Duration{
			"crashes":                        func(m Message) time.Duration { return rules.CrashWait(m, 35*time.Second) },
			"failed copies, and no backstop": func(m Message) time.Duration { return noBackstop.Decide(m, Failed, 0).Wait },
		} {
			m, chances := Message{ReceiveCount: 60, SinceSent: rules.AboutToExpire(), Roll: 1}, 0
			for ; m.SinceSent < retention; m.ReceiveCount++ {
				m.SinceSent += waitOf(m)
				chances++
			}
			if chances < 15 {
				t.Errorf("%s: with a retention of %s it has %d chances", name, retention, chances)
			}
		}
	}
}

// Someone else's queue may keep a message for longer than its intent says.
func TestWithNoBackstopAFailedCopyStillWaitsPastRetention(t *testing.T) {
	rules := with(standard, func(r *Rules) { r.MaxReceiveCount = 0 })
	if wait := rules.Decide(Message{ReceiveCount: 20, SinceSent: 2 * rules.Retention}, Failed, 0).Wait; wait != DefaultRedelivery.Initial {
		t.Errorf("a copy that fails is tried again after %s", wait)
	}
}

func TestASparedMessageWaitsOutAsMuchOfAnOutageAsItCan(t *testing.T) {
	rules := with(standard, func(r *Rules) { r.Retention, r.RetryFor = day, day/4 })
	d := rules.Decide(Message{ReceiveCount: 30, SinceSent: 22*time.Hour + 8*time.Minute}, Outage, 0)
	if d.GiveUp != "" || d.Wait != 36*time.Minute {
		t.Errorf("got %+v, want another try after a quarter of the margin", d)
	}
}

func TestNoWaitCarriesAMessagePastItsLastTry(t *testing.T) {
	rules := with(standard, func(r *Rules) { r.Retention, r.RetryFor, r.Redelivery = day, day/4, Backoff{day / 2, day / 2} })
	lastTry := day * 19 / 20
	for sinceSent := time.Duration(0); sinceSent < day*9/10; sinceSent += time.Minute {
		m := Message{ReceiveCount: 2, SinceSent: sinceSent, Roll: 1}
		if wait := max(rules.Decide(m, Snoozed, day).Wait, rules.CrashWait(m, time.Minute)); sinceSent+wait >= lastTry {
			t.Fatalf("after %s it waits %s", sinceSent, wait)
		}
	}
}
