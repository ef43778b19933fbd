package bootstrap

import (
	"os"
	"os/exec"
	goruntime "runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func gcPercent() uint64 {
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(percent)
	return percent[0].Value.Uint64()
}

// The collector is the whole process's, so the test runs in one of its own.
func TestOnlyASmallHeapIsCollectedLess(t *testing.T) {
	const inChild = "BOOTSTRAP_TEST_COLLECTOR"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
		child.Env = append(os.Environ(), inChild+"=1", "GOGC=")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	const mostPercent = 400
	collectUntil := func(percent uint64) {
		for goruntime.GC(); gcPercent() != percent; goruntime.GC() {
			time.Sleep(time.Millisecond)
		}
	}
	if newProcess(map[string]string{"GOGC": "100"}).collectLess(lambdaHeadroom); gcPercent() != usualPercent {
		t.Fatalf("the variable GOGC was overruled with %d", gcPercent())
	}
	debug.SetGCPercent(50)
	if newProcess(nil).collectLess(lambdaHeadroom); debug.SetGCPercent(usualPercent) != 50 {
		t.Fatal("the program's own setting was overruled")
	}
	if newProcess(nil).collectLess(lambdaHeadroom); gcPercent() != mostPercent {
		t.Fatalf("GOGC starts at %d", gcPercent())
	}
	large := make([]byte, lambdaHeadroom.bytes)
	collectUntil(usualPercent)
	goruntime.KeepAlive(large)
	collectUntil(mostPercent)
}

func TestGarbageGrowsWithTheHeapUpToItsHeadroom(t *testing.T) {
	for liveMB, want := range map[uint64]int{0: 400, 8: 400, 16: 200, 32: 100, 500: 100} {
		if got := lambdaHeadroom.percentFor(liveMB << 20); got != want {
			t.Errorf("GOGC is %d with %d MB in use, want %d", got, liveMB, want)
		}
	}
}
