package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/runtime"
)

func newRigWithHook() (*rig, *[]wire.Message) {
	r, heard := newRigByTime(), new([]wire.Message)
	r.config.Consumer.OnDeadLetter, r.config.Consumer.PayloadBuckets = "hook", []string{"bucket"}
	r.config.Announce = func(ctx context.Context, message wire.Message) error {
		return r.try(ctx, "announce", "", func() { *heard = append(*heard, message) })
	}
	return r, heard
}

type order struct{ ID string }

func rejectOrders() *runtime.Handler {
	return runtime.Handle(func(context.Context, order) error { return runtime.Permanent(errBoom) })
}

func TestTheVerdictComesFirstThenTheHookThenTheCopy(t *testing.T) {
	r, heard := newRigWithHook()
	r.process(t, handler(runtime.Options{}, failOn("m", runtime.Permanent(errBoom), nil)), standard("m")...)
	wantList(t, "calls", r.calls, "put verdict/jobs/m", "announce", "copy m")
	wantEqual(t, "the item", r.items["verdict/jobs/m"], `{"cause":"no retry can help","reason":"boom"}`)
	wantEqual(t, "the message", fmt.Sprint((*heard)[0].Body, (*heard)[0].Attributes), "m[{vq.id String jobs/m} {vq.deadletter String jobs m boom}]")
}

func TestAMessageWithAVerdictNeverRunsAgain(t *testing.T) {
	for _, h := range []func(*journal) *runtime.Handler{
		func(calls *journal) *runtime.Handler {
			return handler(runtime.Options{}, failOn("m0", runtime.Permanent(errBoom), calls))
		},
		func(calls *journal) *runtime.Handler {
			return runtime.BulkHandler(func(_ context.Context, items []*runtime.Item[string]) error {
				for _, item := range items {
					item.Fail(failOn("m0", runtime.Permanent(errBoom), calls)(nil, item.Value))
				}
				return nil
			}, runtime.Options{})
		},
	} {
		r, heard := newRigWithHook()
		var calls journal
		for i, down := range []string{"announce", "get", "copy", "copy", ""} {
			r.fault = failing(down)
			result := r.process(t, h(&calls), received(i+1, time.Hour, standard(numbered(30)...))...)
			wantEqual(t, "it stays while "+down+" is down", len(result.Failed) > 0, down != "")
			wantEqual(t, "an outage while "+down+" is down", result.Tally.Outages > 0, down == "announce" || down == "get")
		}
		wantEqual(t, "runs", strings.Count(strings.Join(calls.entries, " "), "m0"), 1)
		wantEqual(t, "announcements", len(*heard), 1)
		wantList(t, "dead", r.reasons(), "m0: boom")
	}
}

func TestATwinThatFailsLeavesTheVerdict(t *testing.T) {
	r, _ := newRigWithHook()
	r.fault = failing("copy")
	r.process(t, handler(runtime.Options{}, failOn("m", runtime.Permanent(errBoom), nil)), standard("m")...)
	r.fault = nil
	r.process(t, handler(runtime.Options{}, failOn("m", errBoom, nil)), standard("m")...)
	var calls journal
	r.process(t, handler(runtime.Options{}, failOn("", nil, &calls)), received(2, time.Minute, standard("m"))...)
	wantList(t, "runs", calls.entries)
	wantList(t, "dead", r.reasons(), "m: boom")
}

func TestOnlyASafeguardCopiesAMessageThatCannotBeAnnounced(t *testing.T) {
	for _, down := range []string{"put", "announce"} {
		for name, tc := range map[string]struct {
			receives int
			age      time.Duration
			copied   bool
		}{"new": {1, 0, false}, "about to expire": {1, 13 * day, true}, "on its last receive": {1000, 0, true}} {
			r, heard := newRigWithHook()
			r.fault = failing(down)
			result := r.process(t, handler(runtime.Options{}, failOn("m", runtime.Permanent(errBoom), nil)), received(tc.receives, tc.age, standard("m"))...)
			what := fmt.Sprintf("%s, while %s is down: ", name, down)
			wantEqual(t, what+"copied", len(r.copies) == 1, tc.copied)
			wantEqual(t, what+"announced", len(*heard) == 1, tc.copied && down == "put")
			wantEqual(t, what+"outages", result.Tally.Outages, 1)
		}
	}
}

func TestWithNoVerdictRecordedTheHookIsToldOnlyOnceTheMessageIsGone(t *testing.T) {
	for alsoDown, want := range map[string][]string{
		"":       {"copy m", "delete m", "announce"},
		"delete": {"copy m"},
		"copy":   nil,
	} {
		r, _ := newRigWithHook()
		r.fault = func(ctx context.Context, call, id string) error {
			return cmp.Or(failing("put")(ctx, call, id), failing(alsoDown)(ctx, call, id))
		}
		result := r.process(t, handler(runtime.Options{}, failOn("m", runtime.Permanent(errBoom), nil)), received(1, 13*day, standard("m"))...)
		wantList(t, "calls while "+alsoDown+" is down", slices.DeleteFunc(r.calls, func(call string) bool { return call == "hide m" }), want...)
		wantEqual(t, "it stays while "+alsoDown+" is down", len(result.Failed) > 0, alsoDown != "")
	}
}

// SQS itself moves it next, so there is no later delivery to tell the hook, or to run.
func TestOnItsLastReceiveAMessageWithNoVerdictIsAnnouncedThoughItStays(t *testing.T) {
	for _, alsoDown := range []string{"copy", "delete"} {
		r, heard := newRigWithHook()
		r.fault = func(ctx context.Context, call, id string) error {
			return cmp.Or(failing("put")(ctx, call, id), failing(alsoDown)(ctx, call, id))
		}
		r.process(t, handler(runtime.Options{}, failOn("m", runtime.Permanent(errBoom), nil)), received(1000, time.Hour, standard("m"))...)
		wantEqual(t, "announcements while "+alsoDown+" is down", len(*heard), 1)
	}
}

func TestTheHookGetsTheBodyAsTheHandlerWould(t *testing.T) {
	const event = `{"version":"0","id":"e-1","detail-type":"Order Placed","source":"shop","account":"1","time":"2027-01-01T00:00:00Z","region":"r","resources":[],"detail":{"ID":"o-1"}}`
	pointerTo := func(key string) *engine.Record {
		m := record("m", wire.Pointer{Bucket: "bucket", Key: key}.Body())
		m.Attributes = wire.Attributes{wire.PayloadSize(9)}
		return m
	}
	literal := record("m", event)
	literal.Attributes = literal.Attributes.WithLiteralMark()
	for name, tc := range map[string]struct {
		record      *engine.Record
		body, first string
	}{
		"an envelope":         {record("m", event), `{"ID":"o-1"}`, wire.KindAttribute},
		"a literal one":       {literal, event, wire.LiteralAttribute},
		"an invalid body":     {record("m", `{"ID":5}`), `{"ID":5}`, wire.StampAttribute},
		"a large payload":     {pointerTo("k"), `{"ID":"o-2"}`, wire.StampAttribute},
		"one that is no more": {pointerTo("gone"), pointerTo("gone").Body, wire.PayloadSizeAttribute},
	} {
		r, heard := newRigWithHook()
		r.objects = map[string]string{"k": `{"ID":"o-2"}`}
		r.process(t, rejectOrders(), aged(9, 2*day, []*engine.Record{tc.record})...)
		if len(*heard) != 1 || (*heard)[0].Body != tc.body || (*heard)[0].Attributes[0].Name != tc.first {
			t.Errorf("%s: %+v", name, *heard)
		}
	}
}

func TestTheSendersAttributesGiveWayInTheHooksMessage(t *testing.T) {
	for size, want := range map[int]string{
		10:                        "vq.id vq.deadletter a0 a1 a2 a3 a4 a5 a6 a7",
		quota.MessageBytes - 60:   "vq.id vq.deadletter a0",
		quota.MessageBytes - 44:   "vq.id vq.deadletter",
		quota.MessageBytes + 1000: "vq.id vq.deadletter a0 a1 a2 a3 a4 a5 a6",
	} {
		r, heard := newRigWithHook()
		m := record("m", strings.Repeat("x", size))
		m.Attributes = wire.Attributes{wire.Text("baggage", "k=v"), wire.Text("tracestate", "k=v")}
		for i := range quota.Attributes - 2 {
			m.Attributes = append(m.Attributes, wire.Text(fmt.Sprint("a", i), "v"))
		}
		r.process(t, handler(runtime.Options{}, func(context.Context, string) error { return runtime.Permanent(errBoom) }), m)
		var names []string
		for _, a := range (*heard)[0].Attributes {
			names = append(names, a.Name)
		}
		wantEqual(t, fmt.Sprintf("attributes beside %d bytes", size), strings.Join(names, " "), want)
		wantEqual(t, fmt.Sprintf("%d bytes fit", size), (*heard)[0].Size() <= quota.MessageBytes, size < quota.MessageBytes)
	}
}

func TestAFIFOGroupGoesOnOnlyOnceTheHookIsTold(t *testing.T) {
	r, heard := newRigWithHook()
	var calls journal
	h := handler(runtime.Options{}, failOn("a1", runtime.Permanent(errBoom), &calls))
	r.fault = failing("announce")
	wantList(t, "failed while the hook is down", r.process(t, h, fifo("a1", "a2")...).Failed, "a1", "a2")
	r.fault = nil
	wantList(t, "failed afterwards", r.process(t, h, received(2, time.Minute, fifo("a1", "a2"))...).Failed)
	wantList(t, "runs", calls.entries, "a1", "a2")
	wantList(t, "deleted", r.deleted, "a1", "a2")
	wantEqual(t, "the hook's group and deduplication id", (*heard)[0].GroupID+" "+(*heard)[0].DeduplicationID, "a jobs/a1")
}

func TestTheHookIsToldOfWhatIsGivenUpWithoutBeingRun(t *testing.T) {
	for cause, tc := range map[policy.Cause]struct {
		item string
		age  time.Duration
		tags map[string]string
	}{
		policy.Crashes:  {item: `{"receive":8,"open":true,"alone":true}`},
		policy.Expiring: {item: `{"receive":8}`, age: 14*day - time.Hour},
		policy.Skipped:  {item: `{"receive":8}`, tags: map[string]string{wire.SkipTag("m"): ""}},
	} {
		r, heard := newRigWithHook()
		r.items["history/jobs/m"], r.tags = tc.item, tc.tags
		var calls journal
		r.process(t, handler(runtime.Options{}, failOn("", nil, &calls)), received(9, tc.age, standard("m"))...)
		wantList(t, "runs", calls.entries)
		if len(*heard) != 1 || (*heard)[0].Attributes.Notice().Reason != string(cause) {
			t.Errorf("%s: the hook got %+v", cause, *heard)
		}
	}
}

// A count gets a second. Were a verdict to get no more, no redelivered message would ever run or leave.
func TestAQueueWithAHookKeepsMovingWhileItsTableIsSlow(t *testing.T) {
	for _, tc := range []struct{ timeout, call time.Duration }{{time.Minute, 1500 * time.Millisecond}, {2 * time.Second, 500 * time.Millisecond}} {
		synctest.Test(t, func(t *testing.T) {
			r, heard := newRigWithHook()
			r.fault = slowTable(tc.call, 10)
			for receives := 2; receives <= 4; receives++ {
				var calls journal
				rejected := fmt.Sprint("rejected", receives)
				h := handler(runtime.Options{}, failOn(rejected, runtime.Permanent(errBoom), &calls))
				result := r.processWithin(t, tc.timeout, h, received(receives, time.Minute, standard("m", rejected))...)
				wantEqual(t, "runs", len(calls.entries), 2)
				wantEqual(t, "whether the healthy message stays", slices.Contains(result.Failed, "m"), false)
			}
			if tc.timeout == time.Minute {
				wantEqual(t, "announcements", len(*heard), 3)
			}
		})
	}
}

func TestFirstDeliveriesKeepTheirTimeWhileNoVerdictCanBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRigWithHook()
		r.fault = slowTable(time.Hour, 1)
		records := append(received(2, time.Minute, standard(numbered(100)...)), standard("first")...)
		var calls journal
		r.processWithin(t, 30*time.Second, handler(runtime.Options{}, failOn("", nil, &calls)), records...)
		wantList(t, "runs", calls.entries, "first")
	})
}
