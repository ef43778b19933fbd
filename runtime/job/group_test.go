package job_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/devstore"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/emulator/localstore"
	"github.com/venturequeue/venturequeue/runtime"
	"github.com/venturequeue/venturequeue/runtime/apptest"
	"github.com/venturequeue/venturequeue/runtime/idempotency"
	"github.com/venturequeue/venturequeue/runtime/job"
	"github.com/venturequeue/venturequeue/runtime/queue"
	"github.com/venturequeue/venturequeue/runtime/runtimetest"
)

type row struct{ N int }

func (r row) Validate() error {
	if r.N < 0 {
		return errors.New("N is negative")
	}
	return nil
}

var (
	rows    = queue.New[row]("rows")
	reports = queue.New[job.Group]("reports")
	imports = queue.New[int]("imports")
)

func numberedRows(count int) []row {
	made := make([]row, count)
	for i := range made {
		made[i].N = i
	}
	return made
}

// importer is an app in which "imports" sends a group to "rows", and "reports" waits for it.
type importer struct {
	*apptest.App
	rowsIntent, reportsIntent intents.QueueIntent
	// failImports is how often an import fails after it has sent everything.
	failImports int
	// failReports is how many more times a report fails after its wait has ended.
	failReports int

	tallies []job.Tally
	endedAt time.Time
}

func newImporter() *importer {
	return &importer{rowsIntent: tracked("rows"), reportsIntent: intents.QueueIntent{ID: "reports", SendsTo: []string{"rows"}, Idempotency: new(true)}}
}

func (i *importer) start(t testing.TB, rowHandler *runtime.Handler) {
	i.App = start(t, map[string]*runtime.Handler{"rows": rowHandler, "imports": runtime.Handle(i.send), "reports": runtime.Handle(i.report)},
		i.rowsIntent, i.reportsIntent, intents.QueueIntent{ID: "imports", SendsTo: []string{"rows", "reports"}})
}

func (i *importer) send(ctx context.Context, count int) error {
	group, err := job.SendAll(ctx, rows, numberedRows(count))
	if err == nil {
		_, err = reports.Send(ctx, group, queue.Repeatable())
	}
	if err == nil && runtime.MessageFrom(ctx).ReceiveCount <= i.failImports {
		return errors.New("the import failed late")
	}
	return err
}

func (i *importer) report(ctx context.Context, group job.Group) error {
	tally, err := job.Await(ctx, rows, group)
	if err == nil && i.failReports > 0 {
		i.failReports--
		return errors.New("the report failed")
	}
	if err == nil {
		i.tallies, i.endedAt = append(i.tallies, tally), runtime.Now(ctx)
	}
	return err
}

func succeed(context.Context, row) error { return nil }

func TestAGroupOfAnySizeIsCounted(t *testing.T) {
	for _, size := range []int{0, 1, 199, 200, 201} {
		app := newImporter()
		app.start(t, runtime.Handle(succeed))
		must(imports.Send(app.Context(), size))
		app.Advance(time.Second)
		wantText(t, app.tallies, fmt.Sprintf("[{%d [] []}]", size))
	}
}

// Sidekiq's batches count a repeat twice, and BullMQ's parents hang on a failed child.
func TestRetriedSendsAndDeadMembersGiveOneExactTally(t *testing.T) {
	fate := func(r row, receiveCount int) error {
		switch {
		case r.N == 3:
			return runtime.Permanent(errors.New("no such customer"))
		case r.N == 250, r.N%10 == 0 && receiveCount < 3:
			return errors.New("timeout")
		}
		return nil
	}
	plain := func(ctx context.Context, r row) error { return fate(r, runtime.MessageFrom(ctx).ReceiveCount) }
	for name, handler := range map[string]*runtime.Handler{
		"plain":      runtime.Handle(plain),
		"idempotent": runtime.Handle(plain, runtime.Options{Middleware: []runtime.Middleware{idempotency.Middleware(idempotency.Options{})}}),
		"bulk": runtime.BulkHandler(func(_ context.Context, items []*runtime.Item[row]) error {
			for _, item := range items {
				item.Fail(fate(item.Value, item.Message.ReceiveCount))
			}
			return nil
		}, runtime.Options{}),
	} {
		t.Run(name, func(t *testing.T) {
			app := newImporter()
			app.failImports = 2
			app.start(t, handler)
			must(imports.Send(app.Context(), 300))
			app.Advance(23 * time.Hour)
			wantText(t, app.tallies, "[]")
			app.Advance(12 * time.Hour)
			wantText(t, app.tallies, "[{298 [3 250] []}]")
			wantText(t, len(apptest.Handled[row](app.App, "rows")), "298")
		})
	}
}

func TestWhatAMemberSendsIsNoMember(t *testing.T) {
	app := newImporter()
	app.rowsIntent.SendsTo = []string{"rows"}
	app.start(t, runtime.Handle(func(ctx context.Context, r row) (err error) {
		if r.N == 1 {
			return runtime.Snooze(time.Hour)
		}
		if r.N == 0 {
			_, err = rows.SendBatch(ctx, []row{{10}, {11}})
		}
		return err
	}))
	group := must(job.SendAll(app.Context(), rows, numberedRows(2)))
	app.Settle()
	wantText(t, must(job.Count(app.Context(), rows, group)), "{1 [] [1]}")
	wantText(t, must(job.Get[struct{}](app.Context(), rows, group.Member(0))).State, "done")
}

func TestAWaitEndsAtItsTimeoutWithWhoIsMissing(t *testing.T) {
	for _, tc := range []struct {
		timeout       time.Duration
		retentionDays int
		want          time.Duration
	}{{0, 14, 168 * time.Hour}, {time.Hour, 14, time.Hour}, {0, 1, 19*time.Hour + 12*time.Minute}, {1000 * time.Hour, 14, 268*time.Hour + 48*time.Minute}} {
		app := newImporter()
		app.rowsIntent.Paused, app.reportsIntent.RetentionDays = new(true), tc.retentionDays
		app.start(t, runtime.Handle(succeed))
		group := must(job.SendAll(app.Context(), rows, numberedRows(2)))
		group.Timeout = tc.timeout
		must(reports.Send(app.Context(), group))
		began := runtime.Now(app.Context())
		app.Advance(14 * 24 * time.Hour)
		wantText(t, app.tallies, "[{0 [] [0 1]}]")
		if took := app.endedAt.Sub(began); took < tc.want || took > tc.want+time.Hour {
			t.Errorf("the wait took %s, want %s", took, tc.want)
		}
	}
}

// A long visibility timeout leaves a queue few receives: here from 5 to 504.
func TestAWaitNeverUsesUpItsReceives(t *testing.T) {
	for _, retentionDays := range []int{1, 4, 14} {
		for _, visibility := range []time.Duration{30 * time.Minute, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour} {
			for _, paused := range []bool{true, false} {
				retention := time.Duration(retentionDays) * 24 * time.Hour
				if visibility > retention/4 {
					continue
				}
				app := newImporter()
				app.rowsIntent.Paused = &paused
				app.reportsIntent.RetentionDays, app.reportsIntent.VisibilityTimeout = retentionDays, visibility
				app.start(t, runtime.Handle(succeed))
				began := runtime.Now(app.Context())
				must(reports.Send(app.Context(), must(job.SendAll(app.Context(), rows, numberedRows(1), queue.Delay(time.Minute)))))
				app.Advance(retention)
				least, most := time.Minute, retention/8
				if paused {
					least, most = min(7*24*time.Hour, retention*4/5, 6*time.Hour*time.Duration(policy.Backstop(retention, visibility))), retention*9/10
				}
				if took := app.endedAt.Sub(began); len(app.tallies) != 1 || took < least || took > most {
					t.Errorf("%d days, visibility %s, paused %v: the tallies are %v after %s, want one after %s to %s", retentionDays, visibility, paused, app.tallies, took, least, most)
				}
			}
		}
	}
}

func TestAWaitThatTimesOutLeavesItsHandlerSomeTries(t *testing.T) {
	app := newImporter()
	app.rowsIntent.Paused, app.reportsIntent.VisibilityTimeout = new(true), 6*time.Hour
	app.failReports = 3
	app.start(t, runtime.Handle(succeed))
	must(imports.Send(app.Context(), 1))
	app.Advance(14 * 24 * time.Hour)
	wantText(t, app.tallies, "[{0 [] [0]}]")
}

// Sidekiq's parent batches end before their children, or never if a child is empty.
func TestAGroupOfWaitsEndsAfterTheirMembers(t *testing.T) {
	app := newImporter()
	app.reportsIntent.Tracked = new(true)
	app.start(t, runtime.Handle(succeed))
	empty := must(job.SendAll(app.Context(), rows, nil))
	late := must(job.SendAll(app.Context(), rows, numberedRows(1), queue.Delay(10*time.Minute)))
	outer := must(job.SendAll(app.Context(), reports, []job.Group{empty, late}))
	app.Advance(9 * time.Minute)
	wantText(t, must(job.Count(app.Context(), reports, outer)), "{1 [] [1]}")
	app.Advance(3 * time.Minute)
	wantText(t, must(job.Count(app.Context(), reports, outer)), "{2 [] []}")
}

func TestAWaitEndsSoonAfterItsLastMember(t *testing.T) {
	for last := time.Second; last <= 70*time.Second; last += time.Second {
		app := newImporter()
		app.start(t, runtime.Handle(succeed))
		began := runtime.Now(app.Context())
		must(reports.Send(app.Context(), must(job.SendAll(app.Context(), rows, numberedRows(1), queue.Delay(last)))))
		app.Advance(2 * time.Minute)
		if late := app.endedAt.Sub(began.Add(last)); late < 0 || late > 7*time.Second {
			t.Errorf("the wait for a group of %s ended %s after it", last, late)
		}
	}
}

func awaiting(t *testing.T, config ...runtimetest.Config) *runtimetest.Queue[job.Group, job.Tally] {
	await := func(ctx context.Context, group job.Group) (job.Tally, error) { return job.Await(ctx, rows, group) }
	return runtimetest.New[job.Group, job.Tally](t, runtime.TaskHandler(await, runtime.Options{}), append(config, runtimetest.Config{})[0])
}

func TestAUnitTestFinishesAGroup(t *testing.T) {
	q := awaiting(t)
	group := must(job.SendAll(q.Context(), rows, numberedRows(3)))
	wantText(t, q.Deliver(group).Status, "snoozed")
	q.Finish(group, 1)
	wantText(t, q.Deliver(group).Result, "{2 [1] []}")
	wantText(t, must(job.Get[struct{}](q.Context(), rows, group.Member(1))).State, "dead")
}

// A deploy gives some functions their new code before others.
func TestAGroupIsGoodUnderBothIDsOfARenamedQueue(t *testing.T) {
	renamed := envvar.Target{ID: "lines", RenamedFrom: "rows", QueueURL: "https://sqs.example/1/shop-dev-rows", JobTable: "jobs"}
	for name, value := range renamed.Variables() {
		t.Setenv(name, value)
	}
	ctx := backend.With(t.Context(), &backend.Backend{Store: localstore.New(time.Now)})
	lines := queue.New[row]("lines")
	for sender, waiter := range map[*queue.Queue[row]]*queue.Queue[row]{rows: lines, lines: rows} {
		if _, err := job.Count(ctx, waiter, must(job.SendAll(ctx, sender, nil))); err != nil {
			t.Error(err)
		}
	}
}

func TestAUnitTestFinishesAGroupOnAFIFOQueue(t *testing.T) {
	fifo := tracked("rows")
	fifo.Type = intents.FIFO
	q := awaiting(t, runtimetest.Config{Plan: planOf(fifo, intents.QueueIntent{ID: "reports", SendsTo: []string{"rows"}}), Queue: "reports"})
	group := must(job.SendAll(q.Context(), rows, numberedRows(2), queue.Group("g")))
	q.Finish(group)
	wantText(t, q.Deliver(group).Result, "{2 [] []}")
}

func TestAGroupThatWouldMisleadIsRefused(t *testing.T) {
	q := awaiting(t)
	good := must(job.SendAll(q.Context(), rows, numberedRows(1)))
	for want, change := range map[string]func(*job.Group){
		"none that job.SendAll made": func(g *job.Group) { *g = job.Group{} },
		"-1 members":                 func(g *job.Group) { g.Size = -1 },
		"1000001 members":            func(g *job.Group) { g.Size = 1_000_001 },
		"Timeout is 60ns":            func(g *job.Group) { g.Timeout = 60 },
		`sent to queue "exports"`:    func(g *job.Group) { g.Queue = "exports" },
	} {
		group := good
		change(&group)
		outcome := q.Deliver(group)
		wantError(t, outcome.Err, want)
		wantText(t, outcome.DeadLettered, "true")
	}
}

func TestAWaitThatCouldNotWorkIsRefused(t *testing.T) {
	q := awaiting(t)
	group := must(job.SendAll(q.Context(), rows, numberedRows(1)))
	_, err := job.Await(q.Context(), rows, group)
	wantError(t, err, "use job.Count elsewhere")

	atOnce := runtimetest.For[int](t, runtime.Handle(func(ctx context.Context, count int) error {
		_, err := job.Await(ctx, rows, must(job.SendAll(ctx, rows, numberedRows(count))))
		return err
	}))
	wantError(t, atOnce.Deliver(1).Err, "each snooze would send it again")

	byCount := intents.QueueIntent{ID: "reports", SendsTo: []string{"rows"}, MaxReceiveCount: 5}
	plan := planOf(tracked("rows"), byCount)
	wantError(t, awaiting(t, runtimetest.Config{Plan: plan, Queue: "reports"}).Deliver(group).Err, "MaxReceiveCount")
}

func TestNoMemberIsSentIfOneIsInvalidOrTheyAreTooMany(t *testing.T) {
	ctx, outbox := runtimetest.Capture(t, runtimetest.Config{})
	_, err := job.SendAll(ctx, rows, []row{{0}, {-1}})
	wantError(t, err, "member 1: the body is invalid: N is negative")
	wantText(t, errors.Is(err, queue.ErrInvalid), "true")
	_, err = job.SendAll(ctx, rows, make([]row, 1_000_001))
	wantError(t, err, "allowed at most 1000000")
	wantText(t, len(runtimetest.Sent[row](outbox, "rows")), "0")
}

var members = flag.Int("members", 20_201, "how many members the large group has")

func TestALargeGroupIsSentAndReadInParts(t *testing.T) {
	q := awaiting(t)
	group := must(job.SendAll(q.Context(), rows, numberedRows(*members)))
	for i, sent := range runtimetest.Sent[row](q.Outbox(), "rows") {
		if sent.Body.N != i || sent.Attributes["vq.id"].Value != group.Member(i) {
			t.Fatalf("message %d is %+v", i, sent)
		}
	}
	last := group
	last.Size--
	q.Finish(last, 0, *members-2)
	wantText(t, q.Deliver(group).Status, "snoozed")
	wantText(t, must(job.Count(q.Context(), rows, group)), fmt.Sprintf("{%d [0 %d] [%d]}", *members-3, *members-2, *members-1))
}

func TestAPartIsBoundedByItsMembersAndByItsBytes(t *testing.T) {
	ctx, _ := runtimetest.Capture(t, runtimetest.Config{})
	for size, want := range map[int]string{1: "after 10000 of 10001", 1024: "after 4096 of 10001"} {
		_, err := job.SendAll(ctx, exports, slices.Repeat([]string{strings.Repeat("x", size)}, 10_001), queue.Group(""))
		wantError(t, err, want)
	}
}

// countingStore counts the reads of a store, or fails them.
type countingStore struct {
	devstore.Updater
	calls atomic.Int32
	err   error
}

func (s *countingStore) Update(ctx context.Context, key string, change devstore.Change) error {
	s.calls.Add(1)
	if s.err != nil {
		return s.err
	}
	return s.Updater.Update(ctx, key, change)
}

func awaitThrough(t *testing.T, store *countingStore, size int) runtimetest.Outcome[struct{}] {
	q := runtimetest.For[job.Group](t, runtime.Handle(func(ctx context.Context, group job.Group) error {
		changed := *backend.From(ctx)
		store.Updater, changed.Store = changed.Store, store
		_, err := job.Await(backend.With(ctx, &changed), rows, group)
		return err
	}))
	group := must(job.SendAll(q.Context(), rows, nil))
	group.Size = size
	return q.Deliver(group)
}

func TestALookAtAMillionMembersStopsAtTheFirstThatIsMissing(t *testing.T) {
	store := &countingStore{}
	wantText(t, awaitThrough(t, store, 1_000_000).Status, "snoozed")
	wantText(t, store.calls.Load(), "100")
}

func TestATableThatCannotBeReadIsAnOutage(t *testing.T) {
	_, isOutage := errors.AsType[*delivery.OutageError](awaitThrough(t, &countingStore{err: errors.New("down")}, 1).Err)
	wantText(t, isOutage, "true")
}

func TestGroupsAndTheirIDsStay(t *testing.T) {
	captured, _ := runtimetest.Capture(t, runtimetest.Config{})
	var groups []job.Group
	runtimetest.For[int](t, runtime.Handle(func(ctx context.Context, _ int) error {
		fixed := &delivery.Delivery{Consumer: &envvar.Consumer{}, Scope: "imports", DefaultKey: "stamp", Sends: new(delivery.Sends)}
		ctx = backend.With(context.WithValue(ctx, delivery.Key{}, fixed), backend.From(captured))
		_, err := job.SendAll(ctx, rows, numberedRows(2), queue.Group(""))
		wantError(t, err, "empty id")
		groups = append(groups, must(job.SendAll(ctx, rows, numberedRows(2))), must(job.SendAll(ctx, rows, numberedRows(2))))
		return nil
	})).Deliver(1)
	groups[1].Timeout = time.Second
	wantText(t, string(must(json.Marshal(groups))), `[{"id":"group-d82ce66e551edd4673c3fb575f1b7178","queue":"rows","size":2},`+
		`{"id":"group-b094b834bc0c442fd02830f3b02475ee","queue":"rows","size":2,"timeout":1000000000}]`)
}
