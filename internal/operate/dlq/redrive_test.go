package dlq

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/internal/emulator/localaws"
)

func (f *fixture) wantResult(got, want Result) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("result = %+v, want %+v", got, want)
	}
}

// wantMoved checks that fill's letters all reached the source, each FIFO group in order.
func (f *fixture) wantMoved(count int, repeatsAllowed bool) {
	f.Helper()
	f.wantVisible(f.dead, 0)
	last, distinct := map[string]string{}, map[string]bool{}
	for _, m := range f.peek(f.source) {
		if f.fifo() && m.Body < last[m.GroupID] {
			f.Errorf("%s came after %s", m.Body, last[m.GroupID])
		}
		if distinct[m.Body] && !repeatsAllowed {
			f.Errorf("%s came twice", m.Body)
		}
		last[m.GroupID], distinct[m.Body] = m.Body, true
	}
	if len(distinct) != count {
		f.Errorf("%d of %d letters arrived", len(distinct), count)
	}
}

func TestRedriveKeepsTheMessageAndStripsTheReason(t *testing.T) {
	bothTypes(t, func(f *fixture) {
		want := wire.Message{Body: "not JSON", GroupID: "g", TraceHeader: "Root=1-5759e988-bd862e3fe1be46a994272793", Attributes: wire.Attributes{
			{Name: "b", Type: "Binary.gz", Value: "\x00\xff"}, {Name: "n", Type: "Number", Value: "7"}, wire.Text(wire.StampAttribute, "stamp"),
		}}
		letter := want
		letter.Attributes = append(slices.Clone(want.Attributes), wire.Text(wire.ReasonAttribute, "old"))
		if id := f.put(f.dead, letter); f.fifo() {
			want.DeduplicationID = id
		}
		f.wantResult(f.redrive(Redrive{}), Result{Moved: 1})
		if got := f.peek(f.source)[0].Message; !reflect.DeepEqual(got, want) {
			f.Errorf("moved %+v, want %+v", got, want)
		}
	})
}

func TestRedriveMovesAll(t *testing.T) {
	bothTypes(t, func(f *fixture) {
		f.fill(300, 7)
		for i := range 3 { // no two fit one batch
			f.put(f.dead, wire.Message{Body: fmt.Sprint(i) + strings.Repeat("x", quota.MessageBytes/2), GroupID: fmt.Sprint("large", i)})
		}
		f.wantResult(f.redrive(Redrive{}), Result{Moved: 303})
		f.wantMoved(303, false)
	})
}

func TestRedriveWorksTwiceWithinTheDeduplicationWindow(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		began := time.Now()
		f.put(f.source, wire.Message{Body: "again", GroupID: "g"})
		for range 3 {
			f.failAll(f.source)
			f.wantResult(f.redrive(Redrive{}), Result{Moved: 1})
			f.wantVisible(f.source, 1)
		}
		if time.Since(began) >= quota.DeduplicationWindow {
			f.Fatal("the window had passed")
		}
	})
}

func TestRedriveEndsWhenMessagesComeBack(t *testing.T) {
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		bothTypes(t, func(f *fixture) {
			f.fill(100, 4)
			f.meanwhile(latency/2, func() { f.failAll(f.source) })
			ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
			defer cancel()
			if skew != 0 {
				f.skewClock(skew)
			}
			result, err := f.Redrive(ctx, Redrive{Rate: 50})
			f.must(err)
			time.Sleep(latency)
			f.wantVisible(f.dead, 100)
			// A wrong clock leaves a second of doubt, in which a letter may go round again.
			if result.Moved < 100 || result.Moved > 150 || skew == 0 && result.Moved != 100 || result.Later == 0 || !result.Complete() {
				f.Errorf("with SQS's clock %s ahead, result = %+v", skew, result)
			}
		})
	}
}

func TestRedriveEndsWhileTheQueueKeepsFilling(t *testing.T) {
	bothTypes(t, func(f *fixture) {
		f.fill(30, 3)
		f.meanwhile(300*time.Millisecond, func() { f.put(f.dead, wire.Message{Body: "new", GroupID: fmt.Sprint(f.sends)}) })
		began := time.Now()
		if result := f.redrive(Redrive{}); result.Moved != 30 || time.Since(began) > time.Minute {
			f.Errorf("result = %+v after %s", result, time.Since(began))
		}
	})
}

func TestRedriveChooses(t *testing.T) {
	for name, tc := range map[string]struct {
		options func(ids []string) Redrive
		want    string
	}{
		"by id":            {func(ids []string) Redrive { return Redrive{Select: Select{MessageIDs: []string{ids[3], ids[1]}}} }, "b d"},
		"by reason":        {func([]string) Redrive { return Redrive{Select: Select{Reason: "TIMED"}} }, "a c d"},
		"by limit":         {func([]string) Redrive { return Redrive{Limit: 2} }, "a b"},
		"by reason, limit": {func([]string) Redrive { return Redrive{Select: Select{Reason: "timed"}, Limit: 2} }, "a c"},
		"by id and reason": {func(ids []string) Redrive { return Redrive{Select: Select{MessageIDs: ids[:2], Reason: "bad"}} }, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, dryRun := range []bool{false, true} {
				bothTypes(t, func(f *fixture) {
					ids := []string{f.putFailed("a", "a", "Timed out"), f.putFailed("b", "b", "bad"), f.putFailed("c", "c", "it timed out"),
						f.put(f.dead, wire.Message{Body: "d", GroupID: "d"})}
					f.LoggedReason = func(context.Context, string, time.Time) (string, error) { return "timed out, say the logs", nil }
					options, want := tc.options(ids), strings.Fields(tc.want)
					options.DryRun = dryRun
					result := f.redrive(options)
					got := f.bodies(f.source)
					f.wantVisible(f.dead, len(ids)-len(got))
					for _, choice := range result.Chosen {
						got = append(got, string(rune('a'+slices.Index(ids, choice.MessageID))))
					}
					if !slices.Equal(got, want) || result.Moved != len(want) || !result.Complete() || dryRun != (len(result.Chosen) > 0) {
						f.Errorf("chose %q with result %+v, want %q", got, result, want)
					}
				})
			}
		})
	}
}

func TestRedriveChoosesLettersOfUnknownReason(t *testing.T) {
	for text, want := range map[string]string{"Unknown": "a b", UnknownReason: "a", "unknown user": "b", "failure": "c"} {
		bothTypes(t, func(f *fixture) {
			f.put(f.dead, wire.Message{Body: "a", GroupID: "a"})
			f.putFailed("b", "b", "unknown user")
			f.putFailed("c", "c", "DNS failure")
			f.redrive(Redrive{Select: Select{Reason: text}})
			if got := strings.Join(f.bodies(f.source), " "); got != want {
				f.Errorf("reason %q moved %q, want %q", text, got, want)
			}
		})
	}
}

// The limit passes over a/1. A refusal then makes room, and a/1 slips out of hiding with the rest of its group.
func TestLetterPassedOverByTheLimitIsNotOvertaken(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		f.must(f.server.PutQueue(fifo, broker.Settings{MaxMessageBytes: quota.MinMessageBytes}))
		f.putFailed("big", strings.Repeat("x", 2000), "bad")
		f.putFailed("a", "a/1", "bad")
		var lapsed atomic.Bool
		f.intercept = func(operation string, call func() *http.Response) (*http.Response, error) {
			if operation == "ChangeMessageVisibilityBatch" && !lapsed.Load() {
				return answer(http.StatusInternalServerError, "{}"), nil
			}
			if operation == "SendMessage" && !lapsed.Load() {
				time.Sleep(DefaultVisibility + time.Second)
				lapsed.Store(true)
				_, err := f.server.Receive(f.Context(), f.dead, localaws.ReceiveOptions{Visibility: new(time.Hour)}) // another reader takes the big one
				f.must(err)
			}
			return call(), nil
		}
		for i := 2; i <= 12; i++ {
			f.putFailed("a", fmt.Sprint("a/", i), "bad")
		}
		f.redrive(Redrive{Select: Select{Reason: "bad"}, Limit: 1})
		if got := f.bodies(f.source); len(got) > 0 && got[0] != "a/1" {
			f.Errorf("moved %q ahead of a/1", got)
		}
	})
}

func TestRedriveNamesIDsThatItDidNotFind(t *testing.T) {
	simulate(t, standard, func(f *fixture) {
		ids := f.fill(3, 1)
		f.wantResult(f.redrive(Redrive{Select: Select{MessageIDs: []string{ids[0], "gone"}}}), Result{Moved: 1, NotChosen: 2, NotFound: []string{"gone"}})
	})
}

func TestRedriveByReasonNeedsTheLogs(t *testing.T) {
	simulate(t, standard, func(f *fixture) {
		f.fill(3, 1)
		denied := errors.New("denied")
		f.LoggedReason = func(context.Context, string, time.Time) (string, error) { return "", denied }
		if _, err := f.Redrive(f.Context(), Redrive{Select: Select{Reason: "x"}}); !errors.Is(err, denied) {
			f.Errorf("Redrive() = %v", err)
		}
		f.wantVisible(f.dead, 3)
	})
}

func TestFilterNeverLetsALetterOvertakeItsGroup(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		f.putFailed("g", "1", "timeout")
		stays := f.putFailed("g", "2", "bad")
		behind := f.putFailed("g", "3", "timeout")
		f.putFailed("other", "4", "timeout")
		f.wantResult(f.redrive(Redrive{Select: Select{Reason: "timeout"}}), Result{Moved: 2, NotChosen: 1, Blocked: []Blocked{{behind, "g", stays}}})
		if got := f.bodies(f.dead); !slices.Equal(got, []string{"2", "3"}) {
			f.Errorf("left %q", got)
		}
	})
}

func TestRedriveKeepsToItsRate(t *testing.T) {
	for _, rate := range []float64{0.01, 3, 100} {
		bothTypes(t, func(f *fixture) {
			count := max(3, 3*int(rate))
			f.fill(count, 30)
			f.redrive(Redrive{Rate: rate})
			f.wantMoved(count, false)
			moved := f.peek(f.source)
			took, ideal := moved[count-1].SentAt.Sub(moved[0].SentAt).Seconds(), float64(count-1)/rate
			if took < ideal-0.11 || took > 1.2*ideal {
				f.Errorf("%d letters at %v a second took %.2fs", count, rate, took)
			}
		})
	}
}

func TestRefusedLetterStaysAndHoldsBackOnlyItsGroup(t *testing.T) {
	bothTypes(t, func(f *fixture) {
		f.must(f.server.PutQueue(f.source, broker.Settings{MaxMessageBytes: quota.MinMessageBytes}))
		large := f.put(f.dead, wire.Message{Body: strings.Repeat("x", 2000), GroupID: "g0"})
		f.fill(4, 2)
		result, blocked := f.redrive(Redrive{}), 0
		if f.fifo() {
			blocked = 2
		}
		if result.Moved != 4-blocked || len(result.Blocked) != blocked || len(result.Failed) != 1 || result.Failed[0].MessageID != large {
			f.Errorf("result = %+v", result)
		}
		f.wantVisible(f.dead, 1+blocked)
	})
}

func TestNothingIsDeletedWithoutAConfirmedSend(t *testing.T) {
	for status, body := range map[int]string{http.StatusOK: `{}`, http.StatusForbidden: `{"__type":"AccessDenied"}`} {
		bothTypes(t, func(f *fixture) {
			f.fill(25, 5)
			f.intercept = func(operation string, call func() *http.Response) (*http.Response, error) {
				if strings.HasPrefix(operation, "SendMessage") {
					return answer(status, body), nil
				}
				return call(), nil
			}
			if result, err := f.Redrive(f.Context(), Redrive{}); result.Moved != 0 || err == nil && result.Complete() {
				f.Errorf("Redrive() = %+v, %v", result, err)
			}
			f.wantVisible(f.dead, 25)
		})
	}
}

func TestLapsedReceiptNeitherRepeatsNorReorders(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		f.fill(30, 2)
		var deletes atomic.Int32
		f.intercept = func(operation string, call func() *http.Response) (*http.Response, error) {
			if operation == "ChangeMessageVisibilityBatch" {
				return nil, errors.New("network down")
			}
			if operation == "DeleteMessageBatch" && deletes.Add(1) == 3 {
				time.Sleep(DefaultVisibility + time.Second)
			}
			return call(), nil
		}
		f.wantResult(f.redrive(Redrive{}), Result{Moved: 30})
		f.wantMoved(30, false)
	})
}

func TestInterruptedRedriveLeavesEachLetterInOnePlace(t *testing.T) {
	bothTypes(t, func(f *fixture) {
		f.fill(300, 10)
		ctx, cancel := context.WithTimeout(f.Context(), 11*latency/2)
		defer cancel()
		result, err := f.Redrive(ctx, Redrive{})
		if err == nil || result.Moved == 0 {
			f.Fatalf("Redrive() = %+v, %v", result, err)
		}
		f.wantVisible(f.source, result.Moved)
		f.wantVisible(f.dead, 300-result.Moved)
	})
}

// A crash is every call failing from some call on, which may itself have taken effect.
func TestRestartAfterACrashAtEveryCall(t *testing.T) {
	const letters = 12
	for _, pause := range []time.Duration{0, 2 * quota.DeduplicationWindow} {
		for crashAt := range int32(14) {
			bothTypes(t, func(f *fixture) {
				f.fill(letters, 3)
				revive := f.killAt(crashAt, true)
				_, _ = f.Redrive(f.Context(), Redrive{})
				revive()
				time.Sleep(pause)
				if result := f.redrive(Redrive{}); !result.Complete() {
					f.Errorf("after a crash at call %d, result = %+v", crashAt, result)
				}
				f.wantMoved(letters, !f.fifo() || pause > 0)
			})
		}
	}
}

// Letters may come back between an empty receive and the count that follows it, as after a receive whose reply was lost.
func TestRedriveMovesHiddenLettersWheneverTheyComeBack(t *testing.T) {
	for offset := time.Duration(0); offset < pollSeconds*time.Second+3*latency; offset += latency * 3 / 4 {
		bothTypes(t, func(f *fixture) {
			f.fill(4, 2)
			_, err := f.server.Receive(f.Context(), f.dead, localaws.ReceiveOptions{Max: 2, Visibility: new(5 * time.Second)})
			f.must(err)
			time.Sleep(offset)
			if result := f.redrive(Redrive{}); result.Moved != 4 {
				f.Errorf("begun after %s: %+v", offset, result)
			}
		})
	}
}

func TestRedriveGivesUpOnLettersThatStayHidden(t *testing.T) {
	simulate(t, standard, func(f *fixture) {
		f.fill(10, 1)
		_, err := f.server.Receive(f.Context(), f.dead, localaws.ReceiveOptions{Max: 4, Visibility: new(time.Hour)})
		f.must(err)
		awaited := 0
		f.Progress = func(p Progress) { awaited = p.Awaited }
		f.wantResult(f.redrive(Redrive{}), Result{Moved: 6, NotSeen: 4, Hidden: 4})
		if awaited != 4 {
			f.Errorf("progress said %d were awaited", awaited)
		}
	})
}
