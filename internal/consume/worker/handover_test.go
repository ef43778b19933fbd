package worker_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/runtime"
)

// Quick messages have the workers fetch ahead. Slow ones then keep those waiting past the visibility timeout.
func TestWhatIsFetchedAheadRunsOnceAndInOrderThoughItChangesWorkers(t *testing.T) {
	for _, name := range []string{"jobs", "jobs.fifo"} {
		for seed := range uint64(4) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { handOverAtRandom(t, name, rand.New(rand.NewPCG(seed, 0))) })
			})
		}
	}
}

func handOverAtRandom(t *testing.T, name string, random *rand.Rand) {
	s := newDistantSQS(t, name)
	s.recheck, s.consumer.VisibilityTimeout = 100*time.Millisecond, time.Duration(2+random.IntN(3))*time.Second
	var bodies []string
	work := map[string]time.Duration{}
	for i := range 400 {
		body := fmt.Sprintf("%c%03d", 'a'+random.IntN(26), i)
		bodies = append(bodies, body)
		if i >= 100 && random.IntN(10) == 0 {
			work[body] = grace - time.Second
		}
	}
	s.send(t, bodies...)
	start := func() running {
		return s.start(t, runtime.Options{Concurrency: 2}, func(ctx context.Context, body string) error { return takes(work[body])(ctx, body) })
	}

	start()
	for range 5 {
		leaving := start()
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Millisecond)
		if err := leaving.stop(); err != nil {
			t.Fatal(err)
		}
	}
	time.Sleep(10 * time.Minute)

	s.wantCounts(t, broker.Counts{})
	order := func(one, other string) int { return int(one[0]) - int(other[0]) }
	if !s.jobs.FIFO() {
		order = strings.Compare
	}
	slices.SortStableFunc(bodies, order)
	s.locked(func() { slices.SortStableFunc(s.handled, order) })
	s.wantHandled(t, bodies...)
}
