package reuse

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// synctest fails a test that leaves a goroutine behind.
func TestWorkStartsAtOnceAndNoGoroutineIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		g := New(ctx)
		wantAtOnce := func(jobs int32, idleAfter int) {
			t.Helper()
			var started atomic.Int32
			for range jobs {
				g.Go(func() {
					started.Add(1)
					time.Sleep(time.Second)
				})
			}
			synctest.Wait()
			if started.Load() != jobs {
				t.Errorf("%d of %d have started", started.Load(), jobs)
			}
			time.Sleep(2 * time.Second)
			synctest.Wait()
			if len(g.idle) != idleAfter {
				t.Errorf("%d goroutines are idle after %d jobs, want %d", len(g.idle), jobs, idleAfter)
			}
		}
		wantAtOnce(3, 3)
		wantAtOnce(2, 3)
		wantAtOnce(5, 5)
		end()
		wantAtOnce(7, 0)
	})
}
