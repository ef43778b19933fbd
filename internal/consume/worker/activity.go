package worker

import (
	"sync/atomic"
	"time"
)

// longJob is the longest that a task's other handlers stand idle for one job.
const longJob = 10 * time.Minute

// activity tells keepProtected what the lanes are doing.
type activity struct {
	lanes   atomic.Int64
	started chan struct{}

	// countsLongJobs is false where the count would change nothing, which spares each lane a timer.
	countsLongJobs bool
	// These count the lanes that outlasted longJob since the task was last released.
	longBegun, longEnded atomic.Int64
}

func newActivity(config Config, mostHeld int) *activity {
	runsSideBySide := mostHeld != 1 && config.Engine.Concurrency() != 1
	return &activity{started: make(chan struct{}, 1), countsLongJobs: config.Protect != nil && runsSideBySide}
}

// begin counts the worker busy until the returned function is called.
func (a *activity) begin() (end func()) {
	a.lanes.Add(1)
	select {
	case a.started <- struct{}{}:
	default:
	}
	if !a.countsLongJobs {
		return func() { a.lanes.Add(-1) }
	}
	becomesLong := time.AfterFunc(longJob, func() { a.longBegun.Add(1) })
	return func() {
		wasLong := !becomesLong.Stop()
		if wasLong {
			a.longEnded.Add(1)
		}
		a.lanes.Add(-1)
	}
}

func (a *activity) isBusy() bool { return a.lanes.Load() > 0 }

// hasOneLongJob reports whether the only long job so far is still running.
func (a *activity) hasOneLongJob() bool { return a.longBegun.Load() == 1 && a.longEnded.Load() == 0 }

func (a *activity) forgetLongJobs() {
	a.longBegun.Store(0)
	a.longEnded.Store(0)
}
