package dlq

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var turned = flag.Int("turned", 500, "how many large letters one turn takes")

// dieDuring has more letters of group g die before some of work's sends, and returns their bodies.
func (f *fixture) dieDuring(howMany func(send int) int, work func()) (died []string) {
	sends := 0
	f.standIn = func(operation, _ string) *http.Response {
		if !strings.HasPrefix(operation, "SendMessage") {
			return nil
		}
		sends++
		for range howMany(sends) {
			died = append(died, fmt.Sprintf("g/9%03d", len(died)))
			f.putFailed("g", died[len(died)-1], "worth keeping")
		}
		return nil
	}
	work()
	f.standIn = nil
	time.Sleep(time.Second)
	return died
}

// Twelve in a row hide all that is behind them, and a limit stops a redrive just ahead of them.
func TestLettersThatDieDuringATurnAreTakenInOrder(t *testing.T) {
	takers := map[string]func(*fixture) []string{
		"redrive": func(f *fixture) []string {
			f.redrive(Redrive{})
			return f.bodies(f.source)
		},
		"redrives of ten": func(f *fixture) []string {
			for f.redrive(Redrive{Limit: 10}).Moved > 0 {
				f.Log("another ten")
			}
			return f.bodies(f.source)
		},
		"drain": func(f *fixture) []string {
			name := f.fileName()
			f.drain(name, Select{})
			return f.saved(name)
		},
		"move": func(f *fixture) []string {
			_, err := f.Transfer(f.Context(), Transfer{})
			f.must(err)
			return f.bodies(f.source)
		},
	}
	for name, take := range takers {
		// The turn sends 25 spares, and then the 24 that stay.
		for _, deaths := range []map[int]int{{3: 1}, {28: 1}, {36: 12}, {5: 12, 26: 3, 46: 12}} {
			t.Run(fmt.Sprint(name, deaths), func(t *testing.T) {
				simulate(t, fifo, func(f *fixture) {
					_, others := f.fillGroup("g", strings.Repeat(".", 24)+"x")
					died := f.dieDuring(func(send int) int { return deaths[send] }, func() { f.drain(f.fileName(), junk) })
					if got, want := take(f), slices.Concat(others, died); !slices.Equal(got, want) {
						f.Errorf("took %q, want %q", got, want)
					}
				})
			})
		}
	}
}

func TestALetterBehindOneThatDiedDuringATurnCanBeNamed(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		f.fillGroup("g", "...........x")
		var ids []string
		for _, letter := range f.list().Letters[:4] {
			ids = append(ids, letter.ID)
		}
		f.dieDuring(func(send int) int { return map[int]int{15: 1}[send] }, func() { f.drain(f.fileName(), junk) })
		if result := f.redrive(Redrive{Select: Select{MessageIDs: ids}}); result.Moved != 4 || !result.Complete() {
			f.Errorf("Redrive() = %+v", result)
		}
	})
}

func TestAGroupThatKeepsDyingIsLeftAndNeverTakenOutOfOrder(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		_, others := f.fillGroup("g", "...........x")
		always := func(int) int { return 1 }
		var result Result
		died := f.dieDuring(always, func() {
			f.drain(f.fileName(), junk)
			result = f.redrive(Redrive{})
		})
		if result.Complete() || !slices.Equal(result.OutOfOrder, []string{"g"}) {
			f.Errorf("Redrive() = %+v", result)
		}
		f.redrive(Redrive{})
		f.wantByGroup("redriven", f.bodies(f.source), slices.Concat(others, died))
	})
}

func TestMovingOneLetterSaysWhyItsGroupCouldNotBePutInOrder(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		f.fillGroup("g", "...........x")
		always := func(int) int { return 1 }
		var err error
		f.dieDuring(always, func() {
			f.drain(f.fileName(), junk)
			err = f.RedriveOne(f.Context(), "behind-the-first-ten") // which is Edit with no change
		})
		if text := fmt.Sprint(err); !strings.Contains(text, `group "g" in order, since its messages keep dying`) || !strings.Contains(text, "vq pause") {
			f.Errorf("RedriveOne() = %v", err)
		}
		stopped := fmt.Errorf("put group %q in order: %w", "g", errTurnStopped)
		if err := f.whyItStayed(Result{OutOfOrder: []string{"g"}}, stopped); !strings.Contains(fmt.Sprint(err), "once no other command reads") {
			f.Errorf("after a turn that was stopped: %v", err)
		}
	})
}

func TestTwoTurnsAtOnceLoseNothing(t *testing.T) {
	for seed := range uint64(10) {
		simulate(t, fifo, func(f *fixture) {
			_, others := f.fillGroup("g", strings.Repeat(".", 15))
			random := rand.New(rand.NewPCG(seed, 0))
			var turns sync.WaitGroup
			for range 2 {
				after := time.Duration(random.Int64N(int64(3 * time.Second)))
				turns.Go(func() {
					time.Sleep(after)
					_, _ = f.turn(f.Context(), []string{"g"}, keepAll) // either may give up
				})
			}
			turns.Wait()
			f.redrive(Redrive{})
			f.wantByGroup("redriven", f.bodies(f.source), others)
		})
	}
}

// Twelve died just behind the third copy, so without the first three SQS shows no copy at all.
func TestADeleteLeavesNoGroupOvertaken(t *testing.T) {
	for call := int32(1); call < 200; call += 1 + call/3 {
		simulate(t, fifo, func(f *fixture) {
			_, others := f.fillGroup("g", "...........x")
			var firstThree Select
			for _, letter := range f.list().Letters[:3] {
				firstThree.MessageIDs = append(firstThree.MessageIDs, letter.ID)
			}
			died := f.dieDuring(func(send int) int { return map[int]int{16: 12}[send] }, func() { f.drain(f.fileName(), junk) })
			revive := f.killAt(call, true)
			_, _ = f.Delete(f.Context(), firstThree) // it may be killed
			revive()
			f.redrive(Redrive{})
			got := slices.DeleteFunc(f.bodies(f.source), func(body string) bool { return slices.Contains(others[:3], body) })
			if want := slices.Concat(others[3:], died); !slices.Equal(got, want) {
				f.Errorf("killed at call %d: redrove %q, want %q", call, got, want)
			}
		})
	}
}

func TestATurnKeepsFewBodiesInMemory(t *testing.T) {
	const bodyBytes = 16 << 10
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	simulate(t, fifo, func(f *fixture) {
		for i := range *turned {
			f.putFailed("g", fmt.Sprintf("%06d", i)+strings.Repeat("x", bodyBytes), "large")
		}
		before, growth := heap(), 0
		_, err := f.turn(f.Context(), []string{"g"}, func(_ context.Context, letters []Letter) ([]Letter, error) {
			if growth == 0 {
				growth = heap() - before
			}
			return letters, nil
		})
		f.must(err)
		f.Logf("the heap grew by %d bytes for %d of bodies", growth, *turned*bodyBytes)
		if growth > *turned*bodyBytes/2 {
			f.Error("that is over half")
		}
		if bodies := f.bodies(f.dead); len(bodies) != *turned || !slices.IsSorted(bodies) {
			f.Errorf("%d letters are left, of %d, or they are out of order", len(bodies), *turned)
		}
	})
}

// In a short group, one receive shows a letter together with its own copy.
func TestAKilledTurnOfAShortGroupIsFinished(t *testing.T) {
	killAtEachCall(t, fifo, func(f *fixture, kill func(work func())) {
		_, want := f.fillGroup("g", "..")
		kill(func() { _, _ = f.turn(f.Context(), []string{"g"}, keepAll) })
		f.redrive(Redrive{})
		f.wantByGroup("redriven", f.bodies(f.source), want)
	})
}

func TestTheNoteOfUncheckedGroupsStays(t *testing.T) {
	simulate(t, fifo, func(f *fixture) {
		f.must(f.noteUnchecked(f.Context()))
		if noted := f.server.QueuesTagged("venturequeue:turning", "all"); len(noted) != 1 {
			f.Errorf("these have the note: %v", noted)
		}
		f.must(f.FinishTurn(f.Context()))
		if noted := f.server.QueuesTagged("venturequeue:turning", "all"); len(noted) != 0 {
			f.Errorf("these still have the note: %v", noted)
		}
	})
}

// A choice of no ids is a choice of every letter, so work must not go on with the ids that are left.
func TestANamedLetterThatCannotBeDeletedTakesNoOtherWithIt(t *testing.T) {
	refuseFirstDelete := func(f *fixture) {
		refused := false
		f.standIn = func(operation, _ string) *http.Response {
			if operation != "DeleteMessageBatch" || refused {
				return nil
			}
			refused = true
			return answer(http.StatusOK, `{"Failed":[{"Id":"0","Code":"ReceiptHandleIsInvalid","SenderFault":true}]}`)
		}
	}
	t.Run("a drain from a long group", func(t *testing.T) {
		simulate(t, fifo, func(f *fixture) {
			ids, name := f.fill(15, 1), f.fileName()
			refuseFirstDelete(f)
			result := f.drain(name, Select{MessageIDs: ids[2:3]})
			if saved := f.saved(name); len(result.Failed) != 1 || !slices.Equal(saved, []string{"g0/0002"}) {
				f.Errorf("Drain() = %+v, and saved %q", result, saved)
			}
		})
	})
	t.Run("a redrive beside a group whose order is in doubt", func(t *testing.T) {
		simulate(t, fifo, func(f *fixture) {
			f.fillGroup("g", "...........x")
			f.dieDuring(func(send int) int { return map[int]int{15: 1}[send] }, func() { f.drain(f.fileName(), junk) })
			id := f.putFailed("h", "named", "junk")
			refuseFirstDelete(f)
			result := f.redrive(Redrive{Select: Select{MessageIDs: []string{id}}})
			if moved := f.bodies(f.source); len(result.Failed) != 1 || !slices.Equal(moved, []string{"named"}) {
				f.Errorf("Redrive() = %+v, and moved %q", result, moved)
			}
		})
	})
}
