package engine_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/runtime"
)

// slowTable has each call to the table take so long, once it has one of so many turns.
func slowTable(took time.Duration, atOnce int) func(context.Context, string, string) error {
	turns := make(chan struct{}, atOnce)
	return func(ctx context.Context, call, _ string) error {
		if call != "get" && call != "put" {
			return nil
		}
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case <-time.After(took):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

// A message that crashes its consumer always comes to a new process, whose first calls are slow.
// The very first is for the tags, and has the least time.
func TestACallThatHadLittleTimeDoesNotStopTheCounting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigByTime()
		r.fault = slowTable(300*time.Millisecond, 10)
		r.items["history/jobs/m"] = `{"receive":8,"open":true,"alone":true}`
		result := r.processWithin(t, 10*time.Second, handler(runtime.Options{}, failOn("", nil, nil)), received(9, 2*day, standard("m"))...)
		wantEqual(t, "tally", result.Tally, engine.Tally{DeadLettered: 1})
		wantEqual(t, "cause", r.outcomes["m"].GiveUp, policy.Crashes)
	})
}

func failEveryItem(_ context.Context, items []*runtime.Item[string]) error {
	for _, item := range items {
		item.Fail(errBoom)
	}
	return nil
}

// A small Lambda function has a fraction of a core, so it makes only some hundreds of calls a second.
func TestALargeBatchDoesNotTimeOutItsOwnCallsToTheTable(t *testing.T) {
	const rows = 1000
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRigWithHook()
		r.fault = slowTable(3*time.Millisecond, 1)
		result := r.process(t, runtime.BulkHandler(failEveryItem, runtime.Options{}), received(2, time.Minute, standard(numbered(rows)...))...)
		wantEqual(t, "tally", result.Tally, engine.Tally{Failed: rows})
		wantEqual(t, "calls", len(r.historyCalls()), 2*rows)
	})
}

func TestALargeBatchWaitsOnlyOnceForATableThatDoesNotAnswer(t *testing.T) {
	const rows = 1000
	synctest.Test(t, func(t *testing.T) {
		r, start := newRigByTime(), time.Now()
		r.fault = slowTable(time.Hour, 1)
		result := r.process(t, runtime.BulkHandler(failEveryItem, runtime.Options{}), standard(numbered(rows)...)...)
		wantEqual(t, "tally", result.Tally, engine.Tally{Failed: rows, Outages: rows})
		wantEqual(t, "time", time.Since(start), time.Second)
	})
}

func TestASilentTableLeavesASafeguardTheTimeForItsCopies(t *testing.T) {
	withHook := func() *rig {
		r, _ := newRigWithHook()
		return r
	}
	tracked := func() *rig { return newTrackedRig().rig }
	both := func() *rig {
		r := withHook()
		r.config.Consumer.JobTable, r.config.Jobs = "jobs", trackedRig{rig: r}
		return r
	}
	silentTable := func(ctx context.Context, call, _ string) error {
		switch call {
		case "get", "put", "running", "dead":
			<-ctx.Done()
		case "announce", "copy":
			sleep.For(ctx, 20*time.Millisecond)
		}
		return ctx.Err()
	}
	for queue, newRig := range map[string]func() *rig{"hook": withHook, "tracked": tracked, "both": both} {
		for safeguard, tc := range map[string]struct {
			receives int
			age      time.Duration
		}{"too late to run": {9, 14*day - time.Hour}, "about to expire": {9, 13*day + 4*time.Hour}, "no receive left": {1000, time.Hour}} {
			for limit, records := range map[time.Duration][]*engine.Record{
				2 * time.Second: fifo(numbered(10)...), 3 * time.Second: standard(numbered(100)...), 30 * time.Second: standard(numbered(400)...),
			} {
				synctest.Test(t, func(t *testing.T) {
					r := newRig()
					r.fault = silentTable
					r.processWithin(t, limit, returning(errBoom, nil), received(tc.receives, tc.age, records)...)
					wantEqual(t, fmt.Sprintf("%s, %s: copies within %s", queue, safeguard, limit), r.count("copy"), len(records))
				})
			}
		}
	}
}

// A job that leaves unrecorded is never counted, and its group's wait would not end.
func TestOneCallThatHangsDoesNotKeepASafeguardFromRecordingOtherJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTrackedRig()
		var writes atomic.Int32
		r.fault = func(ctx context.Context, call, _ string) error {
			if call != "dead" {
				return nil
			}
			if writes.Add(1) == 1 {
				<-ctx.Done()
			}
			sleep.For(ctx, 700*time.Millisecond)
			return ctx.Err()
		}
		r.process(t, returning(nil, nil), received(9, 14*day-time.Hour, standard(numbered(100)...))...)
		wantEqual(t, "jobs recorded as dead", r.count("dead"), 99)
	})
}

func TestAConsumerThatIsStoppingReadsNoMoreVerdicts(t *testing.T) {
	const call = 2 * time.Second
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRigWithHook()
		r.fault = slowTable(call, 1000)
		e, err := engine.New((*engine.Handler)(runtime.BulkHandler(failEveryItem, runtime.Options{})), r.config)
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		time.AfterFunc(call/2, stop)
		began := time.Now()
		result := e.Process(ctx, received(2, time.Minute, standard(numbered(1000)...)), "request-1")
		if took := time.Since(began); took >= 2*call {
			t.Errorf("it took %s, though it had to wait only for the calls under way", took)
		}
		wantEqual(t, "outages", result.Tally.Outages, 0)
	})
}
