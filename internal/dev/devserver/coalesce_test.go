package devserver

import (
	"strings"
	"testing"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/dev/history"
)

func TestThePageSaysWhichMessageOfABurstWaitsAndWhichIsCoalesced(t *testing.T) {
	t.Parallel()
	r := newRig(t, quickly, intents.QueueIntent{ID: "edits", Type: intents.FIFO, Environment: map[string]string{"PROBE_COALESCE": "true"}})
	r.consume("edits")
	edit := order{With: "doc"}
	r.completed(r.send("edits", edit))
	second := r.send("edits", edit)
	r.awaitLetGo(r.delivery(second, wire.Snoozed).MessageID)
	if got := r.awaitShown(second, history.Snoozed); !strings.HasPrefix(got.Waiting, "waiting for its key's next run") {
		t.Errorf("the second message is %+v", got)
	}
	third := r.send("edits", edit)
	r.moveClockBy("1h")
	if got := r.awaitShown(second, history.Completed); got.NotRun != "" {
		t.Errorf("the message that ran is %+v", got)
	}
	if got := r.awaitShown(third, history.Completed); got.NotRun != "coalesced with a later run of its key" {
		t.Errorf("the third message is %+v", got)
	}
}

func TestAKeyWaitsForEveryAfterItsRunCrashed(t *testing.T) {
	t.Parallel()
	r := newRig(t, quickly, intents.QueueIntent{ID: "edits", Environment: map[string]string{"PROBE_COALESCE": "true"}})
	r.consume("edits")
	id := r.send("edits", order{Do: "exit", With: "doc", Until: 2})
	r.delivery(id, wire.Failed)
	r.awaitLetGo(r.delivery(id, wire.Snoozed).MessageID)
	if got := r.awaitShown(id, history.Snoozed); !strings.HasPrefix(got.Waiting, "waiting for its key's next run") {
		t.Errorf("after the crash the message is %+v", got)
	}
	r.moveClockBy("1h")
	r.awaitShown(id, history.Completed)
}
