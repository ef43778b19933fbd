//go:build oracle

package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/venturequeue/venturequeue/internal/testenv"
	"github.com/venturequeue/venturequeue/test/faults/check"
)

// bug replaces a text that a file under internal has once.
type bug struct{ file, right, wrong string }

var runtimeBugs = map[check.Promise]bug{
	// It deletes a rejected message although the copy failed.
	check.NoneLost: {"consume/engine/outcome.go", "o.Stuck == nil", "o.Stuck == nil || o.Status == wire.Invalid"},
	// It waits past the retention.
	check.NoneExpires: {"contract/policy/giveup.go", "return r.Retention / 10", "return -r.Retention"},
	// It gives up at the first error.
	check.NoneBlamed: {"contract/policy/history.go", "h.Failures.Times++", "h.Failures = Count{LeastTries, time.Hour}"},
	// It runs a group side by side.
	check.InOrder: {"consume/engine/lane.go", "; seen {", "; seen && false {"},
	// It never finds a duplicate.
	check.NoneRepeated: {"consume/engine/attempt.go", "Scope: e.QueueName(record)", "Scope: time.Now().String()"},
	// It never asks about a pause.
	check.NoneRunsInPause: {"consume/worker/poll.go", "w.awaitResume()", ""},
	// It keeps quiet about a rejected message.
	check.AllAnnounced: {"consume/engine/deadletter.go", "case rules.Announces:", "case rules.Announces && outcome.Status != wire.Invalid:"},
	// It never reads a verdict.
	check.NoneRunsAfterNotice: {"consume/engine/announce.go", "&past.found.Verdict))", "new(policy.Verdict)))"},
	// It records a dead job as done.
	check.TrueStatus: {"consume/engine/job.go", "jobs.Item{State: jobs.Dead,", "jobs.Item{State: jobs.Done,"},
}

func TestOracleTheCheckerCatchesABrokenRuntime(t *testing.T) {
	t.Parallel()
	var bugs []bug
	for _, promise := range check.Promises {
		bugs = append(bugs, runtimeBugs[promise])
	}
	kinds := []kind{
		{idempotent: true, hooked: true, firstDisruption: sqsOutage},
		{fifo: true, idempotent: true, firstDisruption: sqsOutage},
		{worker: true, idempotent: true, firstDisruption: pause},
		{worker: true, hooked: true, firstDisruption: pause},
		{idempotent: true, bulk: true, tracked: true, firstDisruption: tableOutage},
	}
	found := map[check.Promise]int{}
	w := newWorld(t, buildConsumer(t, bugs...), *seed, 0)
	w.poison = 0.04 // so that many are told to the hook, and then stay because their copy fails
	for _, r := range w.run(kinds, 3200) {
		for promise, broken := range r.Broken {
			found[promise] += len(broken)
		}
	}
	for _, promise := range check.Promises {
		t.Logf("%4d broke this: %s", found[promise], promise)
		if found[promise] == 0 {
			t.Errorf("the checker found that this still holds: %s", promise)
		}
	}
}

// The archiver and vq dlq run inside the test, so this one builds and runs the fault run anew. CI leaves it out.
func TestTheCheckerCatchesABrokenArchiver(t *testing.T) {
	overlay := overlayOf(t,
		// It deletes a letter that it has not stored.
		bug{"operate/dlq/archive.go", "err := how.To.Put(ctx, q.keyOf(letter), letter.Record())", "var err error"},
		// It never rescues a FIFO queue's messages.
		bug{"operate/archiver/due.go", `if q.DeadLetterARN == "" ||`, `if q.fifo() ||`},
	)
	run := exec.Command("go", "test", "-tags", "oracle", "-overlay", overlay, "-run", "^TestOracleFaultRun$", ".", "-queues", "count", "-messages", "1000")
	output, _ := run.CombinedOutput() // it is to fail
	for _, promise := range []check.Promise{check.NoneLost, check.NoneExpires} {
		if !strings.Contains(string(output), string(promise)) {
			t.Errorf("the checker found that this still holds: %s\n%s", promise, output)
		}
	}
}

func buildConsumer(t *testing.T, bugs ...bug) string {
	binary := filepath.Join(t.TempDir(), "consumer")
	output, err := exec.Command("go", "build", "-overlay", overlayOf(t, bugs...), "-o", binary, "./consumer").CombinedOutput()
	if err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return binary
}

// overlayOf returns a file for the go command's -overlay. Each bug must be in a file of its own.
func overlayOf(t *testing.T, bugs ...bug) string {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, b := range bugs {
		original := filepath.Join(testenv.Root(), "internal", b.file)
		source, err := os.ReadFile(original)
		if err != nil || strings.Count(string(source), b.right) != 1 {
			t.Fatalf("%s no longer holds %q exactly once (%v); break it another way", b.file, b.right, err)
		}
		overlay.Replace[original] = write(t, filepath.Base(b.file), strings.Replace(string(source), b.right, b.wrong, 1))
	}
	encoded, _ := json.Marshal(overlay)
	return write(t, "overlay.json", string(encoded))
}

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
