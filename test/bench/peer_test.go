//go:build oracle

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"
)

var peerRounds = flag.Int("rounds", 3, "runs of the worker or the sender, and of its peer, of which the median counts")

// runsInTurn is inTurn for whole runs, which need no warming up. It returns each side's run of median rate.
func runsInTurn(sides ...func() result) (medians []result) {
	results := make([][]result, len(sides))
	for range *peerRounds {
		for i, side := range sides {
			results[i] = append(results[i], side())
		}
	}
	for _, side := range results {
		slices.SortFunc(side, func(a, b result) int { return cmp.Compare(a.rate, b.rate) })
		medians = append(medians, side[len(side)/2])
	}
	return medians
}

// The peer is gocloud.dev's SQS driver.
func BenchmarkWorker(b *testing.B) {
	const work, mostCalls = 50 * time.Millisecond, 0.22
	client := buildClient(b)
	for _, row := range []struct {
		name string
		load
		// rate and processor are targets against the peer, and share one against what the handlers allow. Zero is none.
		rate, processor, share float64
	}{
		{name: "default", load: load{messages: 40_000, handlers: 10}, rate: 0.8},
		{name: "50ms", load: load{messages: 600, handlers: 10, work: work}, share: 0.95},
		{name: "500-handlers", load: load{messages: 40_000, handlers: 500}, rate: 1, processor: 0.7},
		{name: "500-handlers-50ms", load: load{messages: 20_000, handlers: 500, work: work}, rate: 1, processor: 0.7},
		{name: "200-groups", load: load{messages: 30_000, handlers: 500, groups: 200}, rate: 1, processor: 0.7},
		{name: "one-group", load: load{messages: 1000, handlers: 10, groups: 1}, rate: 1},
	} {
		b.Run(row.name, func(b *testing.B) {
			got := runsInTurn(client.consuming(b, row.load, false), client.consuming(b, row.load, true))
			ours, theirs := got[0], got[1]
			what := fmt.Sprintf("worker, %s: messages a second, against ", row.name)
			if row.rate > 0 {
				atLeast(what+"the peer", ours.rate, theirs.rate, row.rate)
			} else {
				atLeast(what+"what is possible", ours.rate, rate(float64(row.handlers)/row.work.Seconds()), row.share)
				compare("the same, against the peer", ours.rate, theirs.rate)
			}
			if row.processor > 0 {
				atMost("the same: processor time a message", ours.processor, theirs.processor, row.processor)
			}
			addRow("the same: SQS calls a message", ours.calls.String(), theirs.calls.String(), ours.calls.String(), fmt.Sprint("≤ ", mostCalls), ours.calls <= mostCalls)
		})
	}
}

func BenchmarkSender(b *testing.B) {
	client := buildClient(b)
	crowd := func(senders, groups int) load { return load{messages: 30_000, senders: senders, groups: groups} }
	for _, row := range []struct {
		name   string
		groups int
		target float64
	}{{"standard", 0, 1}, {"200-groups", 200, 0.8}} {
		b.Run(row.name, func(b *testing.B) {
			bare := crowd(5000, row.groups)
			stamped := bare
			stamped.stamped = true
			got := runsInTurn(client.sending(b, bare, false), client.sending(b, bare, true), client.sending(b, stamped, true))
			atLeast(fmt.Sprintf("5,000 senders, %s: messages a second, against the peer", row.name), got[0].rate, got[1].rate, row.target)
			compare("the same: processor time a message", got[0].processor, got[1].processor)
			compare("the rate, if the peer too sends an id and a trace", got[0].rate, got[2].rate)
		})
	}
	b.Run("growth", func(b *testing.B) {
		got := runsInTurn(client.sending(b, crowd(20_000, 200), false), client.sending(b, crowd(500, 200), false))
		atMost("processor time a message: 20,000 senders, against 500", got[0].processor, got[1].processor, 1.5)
	})
}
