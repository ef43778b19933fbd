//go:build oracle

// Package faults pushes messages through real consumer processes while everything around
// them fails, and has package check judge what happened. docs/project/evidence.md has the long run.
package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/emulator/localaws"
	"github.com/venturequeue/venturequeue/internal/testenv"
	"github.com/venturequeue/venturequeue/test/faults/check"
)

// The run is on the real clock, so its settings are seconds where a deployed queue has hours.
const (
	timeout    = 2 * time.Second
	visibility = 3 * time.Second
	retryFor   = 12 * time.Second
	// longWait is how long an outage, a pause or a snooze lasts: past RetryFor and five receives, but within twice RetryFor.
	longWait = retryFor * 3 / 2
	// retention has a last tenth longer than a snooze, so that a replayed receive's stale age cannot skip it.
	retention    = 6 * 24 * time.Hour
	writtenCount = 5

	processesPerQueue = 2
	claimsTable       = "claims"
	limitsTable       = "limits"
	hookName          = "given-up"
	// stallLimit is how long a queue may go without shrinking before the run gives up on it.
	stallLimit = 8 * time.Minute
)

// world is what the queues of one run share.
type world struct {
	t      *testing.T
	binary string
	seed   uint64
	// rare is the chance of each fault that stalls or ends a process, and poison the share of jobs that always fail.
	rare, poison float64
	dice         *dice
	dynamodb     http.Handler
	// tables reaches dynalite with no fault.
	tables *dynamodb.Client
}

func newWorld(t *testing.T, binary string, seed uint64, rare float64) *world {
	dynalite, _ := url.Parse(testenv.Dynalite(t))
	tables := dynamodb.NewFromConfig(awsclient.LocalConfig(dynalite.String()))
	for _, table := range []string{claimsTable, limitsTable} {
		testenv.CreateTable(t, tables, table)
	}
	proxy := httputil.NewSingleHostReverseProxy(dynalite)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 100, IdleConnTimeout: time.Second}                           // dynalite closes one after five
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) } // one more fault, and no news
	return &world{
		t: t, binary: binary, seed: seed, rare: rare, poison: rare, dynamodb: proxy, tables: tables,
		dice: &dice{random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}},
	}
}

// subject is one queue and its consumers.
type subject struct {
	*world
	kind
	number                 int
	name                   string
	aws                    *localaws.Server
	environ                []string
	journal                *os.File
	seen                   *seen
	operator               *operator
	sqsOutage, tableOutage outage
	replaceWorker          chan struct{}

	mu     sync.Mutex
	killed map[int]bool
}

type report struct {
	check.Verdict
	kind
	sent, accepted, dead int
}

// run spreads messages over a queue of each kind, all at once.
func (w *world) run(kinds []kind, messages int) []report {
	reports := make([]report, len(kinds))
	weights := 0
	for _, kind := range kinds {
		weights += kind.weight()
	}
	const least = 2 * waveLength // enough to meet a disruption
	rest := max(messages-least*len(kinds), 0)
	var all sync.WaitGroup
	for i, kind := range kinds {
		s := &subject{
			world: w, kind: kind, number: i, name: kind.queueName(), aws: localaws.New(localaws.Options{}),
			replaceWorker: make(chan struct{}), killed: map[int]bool{},
		}
		all.Go(func() {
			var err error
			reports[i], err = s.run(least + rest*kind.weight()/weights)
			if err != nil {
				w.t.Errorf("%s: %v", s.name, err)
				reports[i].kind = kind
			}
		})
	}
	all.Wait()
	return reports
}

func (s *subject) run(messages int) (report, error) {
	if err := s.create(); err != nil {
		return report{}, err
	}
	from := s.newSender()
	if err := s.runUntilTheLongPause(from, messages); err != nil {
		return report{}, err
	}
	deadBefore := s.deadLetters()
	if err := s.operator.archiveAndBringBack(from.lastWaveAt); err != nil {
		return report{}, err
	}
	s.resume()
	stop := s.startConsumers()
	err := s.waitUntilAtMost(0)
	stop()
	if err != nil {
		return report{}, err
	}
	return s.judge(from, deadBefore)
}

// runUntilTheLongPause leaves a paused queue with no consumer. Of its last messages some are done, some begun, and some untouched.
func (s *subject) runUntilTheLongPause(from *sender, messages int) error {
	const beforePause, inPause = groupLength * 3 / 2, groupLength * 3 / 2
	stop := s.startConsumers()
	defer stop()
	if err := from.sendWaves(messages - beforePause - inPause); err != nil {
		return err
	}
	if err := s.waitUntilAtMost(0); err != nil {
		return err
	}
	from.lastWaveAt = time.Now().Add(-time.Millisecond) // SQS gives whole milliseconds
	last := from.nextJobs(beforePause + inPause)
	last[groupLength/2].NotBefore = time.Now().Add(visibility)
	if s.byCount { // a count could give up one of these, and its redrive would be out of order
		stop()
	}
	from.sendBatch(last[:beforePause])
	if !s.byCount {
		s.report(s.waitUntilAtMost(beforePause - 1))
	}
	s.pause()
	stop()
	from.sendBatch(last[beforePause:])
	return nil
}

func (s *subject) waitUntilAtMost(messages int) error {
	for left, changed := -1, time.Now(); ; time.Sleep(100 * time.Millisecond) {
		counts, err := s.aws.Counts(s.name)
		switch {
		case err != nil || counts.Total() <= messages:
			return err
		case counts.Total() != left:
			left, changed = counts.Total(), time.Now()
		case time.Since(changed) > stallLimit:
			return fmt.Errorf("stalled with %+v", counts)
		}
	}
}
