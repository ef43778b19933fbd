package bootstrap

import (
	goruntime "runtime"
	"runtime/debug"
	"strconv"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

// headroom is the garbage that a small heap may gather between collections: a percentage of the heap, up to so many bytes.
// Go takes a heap to be at least 4 MB.
type headroom struct{ percent, bytes uint64 }

var (
	// With Go's own, the collector runs several times in a cold start, and in every second batch that calls AWS.
	lambdaHeadroom = headroom{percent: 400, bytes: 32 << 20}
	// A busy worker holds a thousand messages, which each collection must go through. Its task has at least 512 MB.
	workerHeadroom = headroom{percent: 1600, bytes: 64 << 20}
)

const usualPercent = 100 // Go's own GOGC

// memoryBytes is zero where Lambda does not say.
func (p process) memoryBytes() int64 {
	megabytes, _ := strconv.ParseUint(p.getenv(envvar.MemorySize), 10, 31)
	return int64(megabytes) << 20
}

func (c *consumer) tuneCollector(room headroom) {
	c.limitMemory()
	c.collectLess(room)
}

// limitMemory makes the collector free one large payload before the next is read.
// Left alone, it lets the heap double first.
func (c *consumer) limitMemory() {
	if memory := c.memoryBytes(); memory > 0 && len(c.settings.PayloadBuckets) > 0 && c.getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory * 2 / 3)
	}
}

// collectLess spends memory to save processor time.
func (p process) collectLess(room headroom) {
	if p.getenv("GOGC") == "" {
		room.paceCollector(usualPercent, room.percentFor(0))
	}
}

// paceCollector sets GOGC, and again after each collection, until it finds that the program has set its own.
func (room headroom) paceCollector(was, percent int) {
	if percent != was {
		if found := debug.SetGCPercent(percent); found != was {
			debug.SetGCPercent(found)
			return
		}
	}
	goruntime.AddCleanup(new(*byte), func(was int) {
		var heap goruntime.MemStats // package metrics would lengthen every cold start
		goruntime.ReadMemStats(&heap)
		live := heap.NextGC * 100 / uint64(100+was)
		room.paceCollector(was, room.percentFor(live))
	}, percent)
}

// percentFor leaves a heap larger than room.bytes to Go's own rule.
func (room headroom) percentFor(liveBytes uint64) int {
	return int(max(min(100*room.bytes/max(liveBytes, 1), room.percent), usualPercent))
}
