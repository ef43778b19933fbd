package devserver

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/child"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/dev/devpage"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/internal/emulator/localaws"
)

const (
	firstRestart   = 250 * time.Millisecond
	longestRestart = 10 * time.Second
	// handBackTime is how long a worker has, beyond its handlers' grace, to return its messages.
	handBackTime = 5 * time.Second
	// exitGrace is all that a worker gets when vq dev stops, since the queues go with it.
	exitGrace = 2 * time.Second
)

// worker runs an ExternalConsumer's binary as a container platform would.
type worker struct {
	deployment
	binary string
}

func (w *worker) run(serving context.Context) {
	for backoff := firstRestart; ; backoff = min(2*backoff, longestRestart) {
		began := time.Now()
		unfinished, err := w.runOnce(serving)
		if w.alive.Err() != nil {
			return // --state keeps what is unfinished as it was before its delivery
		}
		w.aws.LetGo(w.queue.QueueName, unfinished...)
		if serving.Err() != nil {
			w.handBack(unfinished)
			return
		}
		if time.Since(began) > longestRestart || errors.Is(err, errKilled) {
			backoff = firstRestart
		}
		pause := backoff
		if w.RedeliverAfter > 0 && len(unfinished) > 0 { // the pause is part of their wait
			pause = min(pause, w.RedeliverAfter)
		}
		w.page.Line(w.queue.ID, "the worker exited: "+err.Error())
		w.reportCrash(w.queue.ID, "the worker exited, and restarts in "+pause.String(), err)
		restart := sleep.For(serving, pause)
		w.skipWaits(unfinished...) // only now, or those that return apart would pile up for the next process
		if !restart {
			return
		}
	}
}

// runOnce returns the receipt handles of the messages that the process still had when it ended,
// and why it ended, unless serving did.
func (w *worker) runOnce(serving context.Context) (unfinished []string, err error) {
	taken := &receives{serving: serving, aws: w.aws, held: map[devpage.Delivery]receipt{}}
	killed, killNow := context.WithCancel(context.Background())
	defer killNow()
	taken.given = func(messages []broker.Message) {
		if after, doomed := w.doom(messages); doomed {
			time.AfterFunc(after, killNow)
		}
	}
	endpoint, closeEndpoint := w.openEndpoint(w.queue.ID, w.grantedBroker(localaws.HandlerOptions{OnReceive: taken.receive}))
	defer closeEndpoint()

	command := exec.Command(w.binary)
	command.Dir, command.Env = w.workDir, w.environ(endpoint)
	process, err := child.StartLines(command, func(line []byte) { w.output(line, taken) })
	if err != nil {
		return nil, err
	}
	defer w.store.EndHolds(process.PID())
	defer func() { w.showUnfinished(taken, err) }()
	select {
	case <-killed.Done():
		process.Kill()
		<-process.Done()
		return taken.unfinished(), errKilled
	case <-process.Done():
		return taken.unfinished(), cmp.Or(process.Err(), errors.New("exit status 0"))
	case <-serving.Done():
	}
	grace, _ := envvar.ReadShutdownGrace(envvar.In(command.Env)) // a worker does not start with a bad one
	ctx, kill := context.WithTimeout(context.Background(), grace+handBackTime)
	defer kill()
	defer context.AfterFunc(w.alive, func() { time.AfterFunc(exitGrace, kill) })()
	process.Stop(ctx)
	return taken.unfinished(), nil
}

// showUnfinished tells the page of the messages that a process had when it ended. With no crash, it was stopped.
func (w *worker) showUnfinished(taken *receives, crash error) {
	if w.alive.Err() != nil {
		return
	}
	outcome := wire.Outcome{Status: wire.Unstarted, Error: "the worker was stopped"}
	if crash != nil {
		outcome = wire.Outcome{Status: wire.Failed, Error: "the worker exited: " + crash.Error()}
	}
	for _, delivery := range taken.unreported() {
		outcome.MessageID, outcome.ReceiveCount = delivery.MessageID, delivery.ReceiveCount
		w.page.Outcome(w.queue.ID, outcome)
	}
}

// handBack keeps a reload from hiding for hours a message that the old process took and never saw.
func (w *worker) handBack(receiptHandles []string) {
	for _, handle := range receiptHandles {
		_ = w.aws.ChangeVisibility(w.queue.QueueName, handle, 0) // refused for one that is back already
	}
}

func (w *worker) output(line []byte, taken *receives) {
	outcome, found := w.looseOutput(line)
	if !found {
		return
	}
	receipt, done := taken.end(outcome)
	if done && outcome.Status != wire.Completed && !outcome.DeadLettered && !outcome.Paced {
		w.skipWaits(receipt.handle)
	}
	if done {
		w.aws.LetGo(w.queue.QueueName, receipt.handle)
	}
	w.reportLoose(outcome, receipt.age)
}
