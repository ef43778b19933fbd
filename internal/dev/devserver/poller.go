package devserver

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/internal/emulator/lambdaapi"
	"github.com/venturequeue/venturequeue/internal/emulator/localaws"
)

// MaxProcesses caps how many invocations of one consumer run at once, whatever its MaxConcurrency.
const MaxProcesses = 8

const receiveRetry = time.Second

// poller is Lambda's event source mapping for one queue.
type poller struct {
	deployment
	endpoint      string
	closeEndpoint func()
	pool          pool
}

func newPoller(d deployment) *poller {
	p := &poller{deployment: d}
	p.pool.ended = d.store.EndHolds
	p.pool.idleOutput = func(line []byte) {
		if outcome, found := d.looseOutput(line); found {
			d.reportLoose(outcome, 0)
		}
	}
	p.endpoint, p.closeEndpoint = d.openEndpoint(d.queue.ID, d.grantedBroker(localaws.HandlerOptions{}))
	return p
}

// use gives later batches to binary.
func (p *poller) use(binary string) {
	warm := p.pool.use(lambdaapi.Function{
		Name: p.queue.ID, Binary: binary, Dir: p.workDir, Environ: p.environ(p.endpoint),
		Timeout: p.queue.Timeout, MemoryMB: p.queue.MemorySize,
	})
	p.work.Go(func() {
		if err := warm(p.alive); err != nil {
			p.page.Line(p.queue.ID, err.Error())
			p.reportCrash(p.queue.ID, "no process", err)
		}
	})
}

// run polls until serving ends, and then waits for the batches that it has taken.
func (p *poller) run(serving context.Context) {
	defer p.closeEndpoint()
	defer p.pool.close()
	var batches sync.WaitGroup
	defer batches.Wait()

	// A batch is gathered only once it has a slot, so that no message waits in flight for one.
	slots := make(chan struct{}, min(cmp.Or(p.queue.MaxConcurrency, MaxProcesses), MaxProcesses))
	for lastFault := ""; ; {
		select {
		case slots <- struct{}{}:
		case <-serving.Done():
			return
		}
		messages, err := p.gather(serving)
		batches.Go(func() {
			defer func() { <-slots }()
			p.deliver(messages)
		})
		if err == nil {
			lastFault = ""
		} else if sleep.For(serving, receiveRetry) && err.Error() != lastFault {
			lastFault = err.Error()
			p.notice(p.queue.ID, "cannot receive: %v", err)
		}
	}
}

// gather waits for a message, and then for more until the batch is full, its window has
// passed or it holds 6 MB. With an error it still returns those that it has received.
func (p *poller) gather(serving context.Context) (messages []broker.Message, err error) {
	var windowEnds time.Time
	for bytes := 0; len(messages) < p.queue.BatchSize && bytes < quota.InvocationBytes; {
		wait := quota.MaxLongPoll
		if len(messages) > 0 {
			// Skipped waits end moments apart, and a window would gather what is really hours apart.
			// Only a full receive may have left some that ended with its own.
			skipped := p.RedeliverAfter > 0 && messages[len(messages)-1].ReceiveCount > 1
			if p.queue.BatchWindow == 0 || skipped && len(messages)%quota.BatchEntries != 0 {
				break
			}
			wait = time.Until(windowEnds)
			if skipped {
				wait = 0
			}
		}
		more, err := p.aws.Receive(serving, p.queue.QueueName,
			localaws.ReceiveOptions{Max: min(p.queue.BatchSize-len(messages), quota.BatchEntries), Wait: wait, UnlessPaused: true, Attended: true})
		if err != nil || len(more) == 0 {
			return messages, err
		}
		if len(messages) == 0 {
			windowEnds = time.Now().Add(p.queue.BatchWindow)
		}
		for _, message := range more {
			bytes += message.Size()
		}
		messages = append(messages, more...)
	}
	return messages, nil
}

// deliver invokes the consumer, more than once if the messages do not fit one event.
func (p *poller) deliver(messages []broker.Message) {
	var (
		kept    []string            // the receipt handles of the messages that stay in the queue
		blocked = map[string]bool{} // their FIFO groups
	)
	keep := func(message broker.Message) {
		kept, blocked[message.GroupID] = append(kept, message.ReceiptHandle), p.queue.Type == intents.FIFO
	}
	defer func(given []string) {
		if p.alive.Err() == nil { // else the delivery was cut off, and --state keeps its messages as they were before it
			p.skipWaits(kept...)
			p.aws.LetGo(p.queue.QueueName, given...)
		}
	}(handlesOf(messages))

	for len(messages) > 0 && p.alive.Err() == nil {
		b := &batch{poller: p, event: lambdaapi.NewEvent(localaws.QueueARN(p.queue.QueueName))}
		for ; len(messages) > 0; messages = messages[1:] {
			if message := messages[0]; blocked[message.GroupID] || !p.holdThroughTimeout(message) {
				p.showUnstarted(message, blocked[message.GroupID])
				keep(message)
			} else if !b.add(message) {
				break
			}
		}
		if len(b.messages) == 0 {
			return
		}
		failed, err := b.invoke()
		for _, message := range b.messages {
			if err == nil && b.isPaced(message.ID) && failed[message.ID] {
				blocked[message.GroupID] = p.queue.Type == intents.FIFO
			} else if err != nil || failed[message.ID] {
				keep(message)
			} else if _, err := p.aws.Delete(p.queue.QueueName, message.ReceiptHandle); err != nil && p.alive.Err() == nil {
				p.notice(p.queue.ID, "message %s was handled, but not deleted: %v", message.ID, err)
				keep(message)
			}
		}
	}
}

// showUnstarted tells the page of a message that was received, and is in no batch.
func (p *poller) showUnstarted(message broker.Message, heldBack bool) {
	why := errNotHeld
	if heldBack {
		why = delivery.ErrHeldBack
	}
	p.page.Outcome(p.queue.ID, wire.Outcome{MessageID: message.ID, ReceiveCount: message.ReceiveCount, Status: wire.Unstarted, Error: why.Error()})
}

func handlesOf(messages []broker.Message) (handles []string) {
	for _, message := range messages {
		handles = append(handles, message.ReceiptHandle)
	}
	return handles
}

// holdThroughTimeout keeps a message hidden for as long as an invocation can run, where
// waiting for one has used up its visibility. It is false if the message is no longer ours.
func (p *poller) holdThroughTimeout(message broker.Message) bool {
	const margin = 500 * time.Millisecond // for the kill and the delete
	needed := p.queue.Timeout + margin
	return message.VisibleAt.Sub(p.aws.Now()) >= needed || p.aws.ChangeVisibility(p.queue.QueueName, message.ReceiptHandle, needed) == nil
}
