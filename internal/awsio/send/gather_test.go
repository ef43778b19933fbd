package send

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// crowd is callers that each send one message to a fake, through one gatherer.
type crowd struct {
	fake
	gatherer gatherer
	sender   Sender
}

// newCrowd's calls take latency, and then fail whole if fail says so.
func newCrowd(target envvar.Target, latency time.Duration, fail func([]Entry) error) *crowd {
	c := &crowd{gatherer: gatherer{lines: map[route]*line{}}}
	c.before = func(ctx context.Context, entries []Entry) error {
		if !sleep.For(ctx, latency) || fail == nil {
			return ctx.Err()
		}
		return fail(entries)
	}
	c.gatherer.warm.Store(true)
	c.sender = c.fake.sender(target)
	c.sender.Transport = c.gatherer.gather(route{queueURL: target.QueueURL}, c.sender.Transport)
	return c
}

type outcome struct {
	Result
	took time.Duration
}

// start returns once the send is blocked, so that sends arrive in the order of the test.
func (c *crowd) start(ctx context.Context, entry Entry) <-chan outcome {
	done, started := make(chan outcome, 1), time.Now()
	go func() { done <- outcome{c.sender.Send(ctx, []Entry{entry})[0], time.Since(started)} }()
	synctest.Wait()
	return done
}

func (c *crowd) sendAll(ctx context.Context, entries []Entry) (outcomes []outcome) {
	var pending []<-chan outcome
	for _, entry := range entries {
		pending = append(pending, c.start(ctx, entry))
	}
	for _, done := range pending {
		outcomes = append(outcomes, <-done)
	}
	return outcomes
}

// wantCalls takes each call's bodies, cut short, as in "a|b c".
func (c *crowd) wantCalls(t *testing.T, want string) {
	t.Helper()
	var calls []string
	for _, call := range c.calls {
		var bodies []string
		for _, entry := range call {
			bodies = append(bodies, fmt.Sprintf("%.3s", entry.Body))
		}
		calls = append(calls, strings.Join(bodies, " "))
	}
	if got := strings.Join(calls, "|"); got != want || len(c.gatherer.lines) > 0 {
		t.Errorf("calls %q, want %q; %d lines are left", got, want, len(c.gatherer.lines))
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestWhenGatheredSendsLeave(t *testing.T) {
	const quick, slow = longestWait / 5, time.Second
	half := text(sized(quota.MessageBytes / 2))
	for _, tc := range []struct {
		name    string
		target  envvar.Target
		latency time.Duration
		entries []Entry
		calls   string
		last    time.Duration
	}{
		{"a lone one at once", standard, slow, numbered(1), "0", slow},
		{"when a call ends", standard, quick, numbered(4), "0|1 2 3", 2 * quick},
		{"when they are ten", standard, slow, numbered(11), "0|1 2 3 4 5 6 7 8 9 10", slow},
		{"when they are overdue", standard, slow, numbered(13), "0|1 2 3 4 5 6 7 8 9 10|11 12", longestWait + slow},
		{"when no more bytes fit", standard, quick, []Entry{text("a"), text("b"), half, half}, "a|b xxx|xxx", 2 * quick},
		{"after their group's call", fifo, slow, []Entry{grouped("a1", "a", ""), grouped("a2", "a", ""), grouped("b1", "b", ""), grouped("a3", "a", "")},
			"a1|b1|a2 a3", longestWait + 2*slow},
		{"whatever their tenant", standard, slow, []Entry{grouped("a1", "a", ""), grouped("a2", "a", "")}, "a1|a2", longestWait + slow},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCrowd(tc.target, tc.latency, nil)
				outcomes := c.sendAll(t.Context(), tc.entries)
				for i, got := range outcomes {
					if got.Result != (Result{MessageID: idOf(tc.entries[i].Body)}) {
						t.Errorf("result %d = %v", i, got)
					}
				}
				if took := outcomes[len(outcomes)-1].took; took != tc.last {
					t.Errorf("the last took %s, want %s", took, tc.last)
				}
				c.wantCalls(t, tc.calls)
			})
		})
	}
}

func TestSendsWaitLongerForTheVeryFirstCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(standard, time.Second, nil)
		c.gatherer.warm.Store(false)
		for _, wait := range []time.Duration{firstWait, longestWait} {
			if got := c.sendAll(t.Context(), numbered(2))[1]; got.took != wait+time.Second {
				t.Errorf("the second send took %s, want a wait of %s", got.took, wait)
			}
		}
	})
}

func TestOneBadGatheredEntryFailsAlone(t *testing.T) {
	answered := func(status int, code string) error {
		return &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}}, Err: &smithy.GenericAPIError{Code: code},
		}
	}
	for _, tc := range []struct {
		name         string
		entry, whole error // for "2", and for any call that has it
		calls        string
		failed       []int
	}{
		{"in the answer", senderFault(), nil, "0|1 2 3", []int{2}},
		{"for a passing reason", serverFault(), nil, "0|1 2 3|2|2|2|2", []int{2}},
		{"by refusing the call", nil, answered(400, "InvalidParameterValue"), "0|1 2 3|1|2|3", []int{2}},
		{"but a call that may have arrived is not repeated", nil, answered(500, "InternalError"), "0|1 2 3", []int{1, 2, 3}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				isBad := func(entry Entry) bool { return entry.Body == "2" }
				c := newCrowd(standard, time.Millisecond, func(call []Entry) error {
					return map[bool]error{true: tc.whole}[slices.ContainsFunc(call, isBad)]
				})
				c.refuse = func(entry Entry, _ int) error { return map[bool]error{true: tc.entry}[isBad(entry)] }
				for i, got := range c.sendAll(t.Context(), numbered(4)) {
					if (got.Err != nil) != slices.Contains(tc.failed, i) {
						t.Errorf("result %d = %v", i, got)
					}
				}
				c.wantCalls(t, tc.calls)
			})
		})
	}
}

func TestCancellingAGatheredSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(standard, time.Second, nil)
		c.start(t.Context(), text("a"))
		waiting := c.start(within(t, time.Millisecond), text("b"))
		sending := c.start(within(t, 100*time.Millisecond), text("c"))
		patient := c.start(t.Context(), text("d"))
		if got := <-waiting; got.took != time.Millisecond || !errors.Is(got.Err, context.DeadlineExceeded) || !strings.Contains(got.Err.Error(), "not sent") {
			t.Errorf("before its call: %v", got)
		}
		if got := <-sending; got.took != 100*time.Millisecond || !errors.Is(got.Err, context.DeadlineExceeded) {
			t.Errorf("during its call: %v", got)
		}
		wantError(t, (<-patient).Err, "")
		c.wantCalls(t, "a|c d")
	})
}

func TestABatchDoesNotOvertakeASendThatWasGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(fifo, 0, nil)
		c.before = func(_ context.Context, call []Entry) error {
			time.Sleep(map[string]time.Duration{"x": time.Second, "a1": time.Minute}[call[0].Body])
			return nil
		}
		c.start(t.Context(), grouped("x", "x", ""))
		givenUp := c.start(within(t, time.Second), grouped("a1", "a", ""))
		patient := c.start(t.Context(), grouped("b1", "b", ""))
		wantError(t, (<-givenUp).Err, "may or may not have been sent")

		batch := []Entry{grouped("c1", "c", ""), grouped("a2", "a", "")}
		wantError(t, c.sender.Send(within(t, time.Second), batch)[1].Err, "not sent")
		wantError(t, c.sender.Send(t.Context(), batch)[1].Err, "")
		wantError(t, (<-patient).Err, "")
		var bodies []string
		for _, entry := range c.accepted {
			bodies = append(bodies, entry.Body)
		}
		if got := strings.Join(bodies, " "); got != "x a1 b1 c1 a2" {
			t.Errorf("the queue got %s", got)
		}
	})
}

func TestACallThatIsNeverAnsweredDoesNotBlockItsGroupForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(fifo, 0, nil)
		c.before = func(ctx context.Context, call []Entry) error {
			if call[0].Body == "a1" {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		got := c.sendAll(t.Context(), []Entry{grouped("a1", "a", ""), grouped("a2", "a", "")})
		wantError(t, got[0].Err, "no answer within 20s")
		if got[1].Err != nil || got[1].took != longestCall {
			t.Errorf("the next of its group: %v", got[1])
		}
	})
}

func TestTheBoundIsNotTakenForACallersDeadlineWhenMessagesAreSentSingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(fifo, longestCall*2/5, func(entries []Entry) error {
			if len(entries) > 1 {
				return ErrInvalid
			}
			return nil
		})
		got := c.sendAll(t.Context(), []Entry{grouped("a", "a", ""), grouped("b", "b", ""), grouped("c", "c", "")})
		wantError(t, got[1].Err, "")
		wantError(t, got[2].Err, "no answer within 20s")
	})
}

func TestACrowdFillsItsCalls(t *testing.T) {
	for _, target := range []envvar.Target{standard, fifo} {
		synctest.Test(t, func(t *testing.T) {
			const senders, each, latency = 1000, 5, 10 * time.Millisecond
			c, began := newCrowd(target, latency, nil), time.Now()
			var callers sync.WaitGroup
			for caller := range senders {
				callers.Go(func() {
					for n := range each {
						entry := grouped(fmt.Sprint(caller, "-", n), fmt.Sprint(caller%200), "")
						wantError(t, c.sender.Send(t.Context(), []Entry{entry})[0].Err, "")
					}
				})
			}
			callers.Wait()
			if len(c.calls) > senders*each/9 || time.Since(began) > 3*each*latency {
				t.Errorf("%s: %d calls in %s", target.QueueURL, len(c.calls), time.Since(began))
			}
		})
	}
}

func TestNoCallOutlivesItsCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(standard, 0, nil)
		c.before = func(ctx context.Context, _ []Entry) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			return ctx.Err()
		}
		for _, got := range c.sendAll(within(t, time.Minute), numbered(3)) {
			wantError(t, got.Err, context.DeadlineExceeded.Error())
		}
		c.wantCalls(t, "0|1 2")
	})
}

// Callers send in a loop to a group of their own, and give up on some messages. Each result is
// true, nothing is accepted twice, and no message overtakes one that its caller gave up on.
func TestRandomGatheredSends(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			c := newCrowd(fifo, 0, nil)
			c.before = func(ctx context.Context, call []Entry) error {
				sleep.For(ctx, time.Duration(1+int(call[0].Body[3])*len(call)%40)*time.Millisecond)
				return ctx.Err()
			}
			var (
				callers  sync.WaitGroup
				reported sync.Map
			)
			for caller := range 1 + seed {
				callers.Go(func() {
					random := rand.New(rand.NewPCG(seed, caller))
					for n := range 20 {
						body := fmt.Sprintf("%04d-%d", n, caller)
						ctx := within(t, time.Duration(random.IntN(80))*time.Millisecond)
						if result := c.sender.Send(ctx, []Entry{grouped(body, fmt.Sprint(caller), "")})[0]; result.Err == nil {
							reported.Store(body, result.MessageID)
						} else if ctx.Err() == nil {
							t.Errorf("seed %d: %s failed for another's sake: %v", seed, body, result.Err)
						}
					}
				})
			}
			callers.Wait()
			last := map[string]string{}
			for _, entry := range c.accepted {
				if id, found := reported.LoadAndDelete(entry.Body); entry.Body <= last[entry.GroupID] || found && id != idOf(entry.Body) {
					t.Fatalf("seed %d: %s, reported as %v, came after %s", seed, entry.Body, id, last[entry.GroupID])
				}
				last[entry.GroupID] = entry.Body
			}
			for body := range reported.Range {
				t.Errorf("seed %d: %s was reported and never accepted", seed, body)
			}
		})
	}
}

func TestACrowdWaitsForRoomButNotForCallsThatHang(t *testing.T) {
	const full = 1 + (mostCalls-1)*quota.BatchEntries // the first goes alone
	for latency, want := range map[time.Duration]time.Duration{stuckAfter / 2: stuckAfter / 2, time.Hour: stuckAfter} {
		synctest.Test(t, func(t *testing.T) {
			outcomes := newCrowd(standard, latency, nil).sendAll(t.Context(), numbered(full+quota.BatchEntries+1))
			if within := outcomes[full-1]; within.took != latency {
				t.Errorf("the last send that had room took %s, want %s", within.took, latency)
			}
			for _, past := range outcomes[full:] {
				if waited := past.took - latency; past.Err != nil || waited < want || waited > want+longestWait {
					t.Errorf("a send past the bound waited %s, want %s: %v", waited, want, past.Err)
				}
			}
		})
	}
}

func TestCallsThatHangForGoodDoNotSlowLaterSends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(standard, 0, nil)
		c.before = func(ctx context.Context, entries []Entry) error {
			if entries[0].Body != "later" {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		for _, entry := range numbered(mostCalls * quota.BatchEntries) {
			c.start(t.Context(), entry)
		}
		time.Sleep(time.Minute)
		for range 3 {
			if got := <-c.start(t.Context(), text("later")); got.Err != nil || got.took > longestWait {
				t.Errorf("a later send took %s: %v", got.took, got.Err)
			}
		}
	})
}

func TestASendThatIsCancelledWhileItWaitsForRoomIsNeverMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(standard, stuckAfter/2, nil)
		for _, entry := range numbered(1 + (mostCalls-1)*quota.BatchEntries) {
			c.start(t.Context(), entry)
		}
		cancelled, kept := c.start(within(t, stuckAfter/4), text("cancelled")), c.start(t.Context(), text("kept"))
		if got := <-cancelled; !errors.Is(got.Err, context.DeadlineExceeded) || got.took != stuckAfter/4 {
			t.Errorf("the cancelled send took %s: %v", got.took, got.Err)
		}
		if got, last := <-kept, c.calls[len(c.calls)-1]; got.Err != nil || len(last) != 1 || last[0].Body != "kept" {
			t.Errorf("the last call had %d entries, want only the send that was kept: %v", len(last), got.Err)
		}
	})
}
