package safety_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/runtime"
)

var seeds = flag.Uint64("seeds", 60, "how many random scenarios to run")

// jobsWith returns count healthy jobs of one group, with the given ones in their places.
func jobsWith(count int, work time.Duration, odd map[int]job) []job {
	jobs := slices.Repeat([]job{{work: work}}, count)
	for i, job := range odd {
		jobs[i] = job
	}
	return jobs
}

// Each case also runs with five receives, where it must do harm, or it would show nothing.
func TestOnlyTheCulpritIsDeadLettered(t *testing.T) {
	fifo := intents.QueueIntent{Type: intents.FIFO}
	sixHours := window{until: 6 * time.Hour}
	limited := job{early: runtime.RetryAfter(time.Second, errBroken), recovers: 10 * time.Minute}
	snoozing := job{early: runtime.Snooze(time.Second), recovers: 40 * time.Hour}
	for name, s := range map[string]scenario{
		"an outage of six hours":                 {jobs: jobsWith(10, 0, nil), outage: sixHours},
		"throttling for six hours":               {jobs: jobsWith(10, 0, nil), throttled: sixHours},
		"RetryAfter as a rate limit":             {jobs: slices.Repeat([]job{limited}, 20)},
		"snoozing for forty hours":               {jobs: []job{snoozing}},
		"the third of a group kills its process": {queue: fifo, jobs: jobsWith(10, time.Second, map[int]job{2: {fault: crashes}})},
		"each job takes over half of Timeout":    {queue: fifo, jobs: jobsWith(20, 16*time.Second, nil)},
		"a crash ahead of nine such jobs":        {queue: fifo, jobs: jobsWith(10, 16*time.Second, map[int]job{0: {fault: crashes}})},
		"a hang ahead of nine such jobs":         {queue: fifo, jobs: jobsWith(10, 16*time.Second, map[int]job{0: {fault: hangs}})},
		"a deposit fails for twenty minutes":     {queue: fifo, jobs: jobsWith(2, 0, map[int]job{0: {early: errBroken, recovers: 20 * time.Minute}})},
		"a worker is deployed ten times": {
			queue: intents.QueueIntent{Type: intents.FIFO, ExternalConsumer: true},
			jobs:  jobsWith(12, 10*time.Second, nil), restarts: 10, restartEvery: 3 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if harms := s.run(t); harms != nil {
					t.Errorf("by time: %q", harms)
				}
				if s.queue.MaxReceiveCount = 5; s.run(t) == nil {
					t.Error("five receives did no harm either")
				}
			})
		})
	}
}

// A FIFO head is received as soon as it is sent, so those behind it usually have fewer receives.
func TestFollowersThatJoinLaterGetTheirTurn(t *testing.T) {
	for _, external := range []bool{false, true} {
		for _, gap := range []time.Duration{time.Second, time.Minute, 10 * time.Minute, time.Hour} {
			synctest.Test(t, func(t *testing.T) {
				jobs := slices.Repeat([]job{{gap: gap, work: 16 * time.Second}}, 12)
				jobs[0] = job{fault: crashes}
				if harms := (scenario{queue: intents.QueueIntent{Type: intents.FIFO, ExternalConsumer: external}, jobs: jobs}).run(t); harms != nil {
					t.Errorf("worker %v, sent %s apart: %q", external, gap, harms)
				}
			})
		}
	}
}

func TestACrashHarmsOnlyItsCauseInBothModes(t *testing.T) {
	for _, external := range []bool{false, true} {
		for _, count := range []int{0, 8} {
			synctest.Test(t, func(t *testing.T) {
				queue := intents.QueueIntent{ExternalConsumer: external, MaxReceiveCount: count}
				if harms := (scenario{queue: queue, jobs: jobsWith(10, time.Second/2, map[int]job{4: {fault: crashes}})}).run(t); harms != nil {
					t.Errorf("worker %v, count %d: %q", external, count, harms)
				}
			})
		}
	}
}

func TestByCountAHangingHeadLeavesItsGroupAReceive(t *testing.T) {
	for _, fault := range []fault{hangs, ignoresContext} {
		synctest.Test(t, func(t *testing.T) {
			queue := intents.QueueIntent{Type: intents.FIFO, MaxReceiveCount: 5}
			if harms := (scenario{queue: queue, jobs: jobsWith(10, time.Second, map[int]job{0: {fault: fault}})}).run(t); harms != nil {
				t.Errorf("it %s: %q", fault, harms)
			}
		})
	}
}

// Beyond the bounds healthy messages may be dead-lettered, but none expires.
func TestNothingExpiresBeyondTheBounds(t *testing.T) {
	forEver := window{until: 1000 * time.Hour}
	for name, s := range map[string]scenario{
		"an outage for ever":     {jobs: jobsWith(25, 0, nil), outage: forEver},
		"throttled for ever":     {jobs: jobsWith(5, 0, nil), throttled: forEver},
		"snoozes of a week":      {jobs: slices.Repeat([]job{{early: runtime.Snooze(168 * time.Hour), recovers: forEver.until}}, 5)},
		"a row of ten that kill": {jobs: slices.Repeat([]job{{fault: crashes}}, 10)},
	} {
		for _, queue := range []intents.QueueIntent{{}, {RetentionDays: 1}, {Type: intents.FIFO}, {Type: intents.FIFO, RetentionDays: 1}} {
			synctest.Test(t, func(t *testing.T) {
				s.queue = queue
				for _, harm := range s.run(t) {
					if !strings.HasSuffix(harm, "dead true, succeeded false") {
						t.Errorf("%s, %s, %d days: %s", name, queue.Type, queue.RetentionDays, harm)
					}
				}
			})
		}
	}
}

// One twin gives the message up and cannot finish, while the other only counts a failure.
func TestATwinDeliveryNeverUndoesAVerdict(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			jobs := slices.Repeat([]job{{work: time.Second, fault: isPermanent, everyOtherTry: errBroken}}, 20)
			if harms := (scenario{hook: true, jobs: jobs, twinEvery: 1, lossEvery: 5, seed: seed}).run(t); harms != nil {
				t.Errorf("seed %d: %q", seed, harms)
			}
		})
	}
}

// A safeguard moves a message whose verdict could not be written, and the copy or the delete may fail too.
func TestAMessageThatASafeguardAnnouncesNeverRunsAgain(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			jobs := slices.Repeat([]job{{work: time.Second, fault: snoozesForEver}}, 60)
			queue := intents.QueueIntent{RetentionDays: 1, VisibilityTimeout: 10 * time.Minute}
			if harms := (scenario{queue: queue, hook: true, jobs: jobs, lossEvery: 5, seed: seed}).run(t); harms != nil {
				t.Errorf("seed %d: %q", seed, harms)
			}
		})
	}
}

// An endless snooze leaves those behind it only the end of retention, where each must read its verdict before it runs.
func TestALostCallGivesUpNoMessageBehindAnEndlessSnooze(t *testing.T) {
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			jobs := jobsWith(10, time.Second, map[int]job{0: {fault: snoozesForEver}})
			s := scenario{queue: intents.QueueIntent{Type: intents.FIFO}, hook: true, jobs: jobs, lossEvery: 10, seed: seed}
			if harms := s.run(t); harms != nil {
				t.Errorf("seed %d: %q", seed, harms)
			}
		})
	}
}

func TestNoHealthyMessageIsDeadNoneExpiresAndNoGroupIsReordered(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := randomScenario(rand.New(rand.NewPCG(seed, 0)))
				if harms := s.run(t); harms != nil {
					t.Errorf("%q\nin %+v", harms, s)
				}
			})
		})
	}
}

// randomScenario stays short of the safeguards: a healthy job's errors add up to less than RetryFor,
// all troubles together to less than retention, and throttling stops short of half the backstop.
func randomScenario(random *rand.Rand) scenario {
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	sometimes := func(longest time.Duration) (w window) {
		if random.IntN(3) == 0 {
			w.from = time.Duration(random.IntN(2)) * upTo(12*time.Hour)
			w.until = w.from + upTo(longest)
		}
		return w
	}
	timeout := []time.Duration{5 * time.Second, 30 * time.Second, 5 * time.Minute}[random.IntN(3)]
	s := scenario{
		queue: intents.QueueIntent{
			Type:    []intents.QueueType{intents.Standard, intents.FIFO}[random.IntN(2)],
			Timeout: timeout, BatchSize: 1 + random.IntN(10), ExternalConsumer: random.IntN(3) == 0,
		},
		concurrency: 1 + random.IntN(10), outage: sometimes(6 * time.Hour), throttled: sometimes(min(300*6*timeout, 6*time.Hour)),
		paused: sometimes(60 * time.Hour), tableDown: sometimes(30 * time.Hour), seed: random.Uint64(),
		lossEvery: random.IntN(2) * 20, twinEvery: random.IntN(2) * 20,
		restarts: random.IntN(10), restartEvery: time.Second + upTo(timeout),
	}
	groups := 1 + random.IntN(3)
	for range 5 + random.IntN(20) {
		job := job{group: fmt.Sprint(random.IntN(groups)), work: upTo(timeout * 3 / 5)}
		if random.IntN(4) == 0 {
			job.gap = upTo(10 * time.Minute)
		}
		passing := []error{errBroken, runtime.RetryAfter(upTo(time.Minute), errBroken), runtime.Snooze(upTo(time.Minute)), runtime.Snooze(upTo(3 * time.Hour))}
		if kind := random.IntN(12); kind < len(passing) {
			job.early, job.recovers = passing[kind], upTo(18*time.Hour)
		}
		if errors.Is(job.early, runtime.ErrSnooze) {
			job.recovers *= 3
		}
		if !errors.Is(job.early, errBroken) && random.IntN(3) == 0 {
			job.stumbles = 1 + random.IntN(7)
		}
		s.jobs = append(s.jobs, job)
	}
	for range random.IntN(4) {
		s.jobs[random.IntN(len(s.jobs))].fault = faults[random.IntN(len(faults))]
	}
	// An endless snooze holds its group until it is about to expire, when one failure of a job's own gives it up.
	heldUp := map[string]bool{}
	for i, job := range s.jobs {
		if heldUp[job.group] && s.queue.Type == intents.FIFO {
			s.jobs[i].stumbles = 0
		}
		heldUp[job.group] = heldUp[job.group] || job.fault == snoozesForEver
	}
	s.hook = random.IntN(2) == 0
	return s
}
