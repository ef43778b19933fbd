package worker

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// A busy worker has ECS protect its task, and releases it once it is idle. So that a deploy can still stop
// the task, the worker drains: it finishes what it holds and receives no more. It does so when ECS says that
// it is waiting, and when the task is overdue, which is to say protected for too long without a break.
//
// No message waits for protection: a task that is stopped without it still hands its messages back.

// ErrBlocksDeployment is how Config.Protect says that ECS waits for protected tasks to end.
var ErrBlocksDeployment = errors.New("protected tasks are blocking a deployment")

const (
	// protectionRenewal is also how soon a worker that is never idle learns of a deployment.
	protectionRenewal = time.Minute
	// protectionLinger spares two calls for each message of a steady trickle, and spaces out retries.
	protectionLinger = 10 * time.Second
	// standBack is how long ECS gets to stop a drained task, before the worker asks to work again.
	standBack         = 2 * time.Minute
	protectionTimeout = 3 * time.Second
	// longestProtection is how long a worker takes messages under unbroken protection. ECS says that it waits only
	// while more tasks are protected than it wants in all, so an old task may never be told of a deployment.
	longestProtection = time.Hour
	// lastReceives outlasts a long poll that began before the worker drained.
	lastReceives = 30 * time.Second
)

// awaitDeployment returns once ECS no longer waits for this task, or the worker is stopping.
func (w *worker) awaitDeployment() {
	for w.draining.Load() && sleep.For(w.stopping, time.Second) {
	}
}

// protection is what keepProtected knows.
type protection struct {
	*worker
	// mayLastUntil is the latest that ECS may still protect the task.
	mayLastUntil time.Time
	// No call to renew or to release is made before these.
	renewAt, releaseAt time.Time
	// overdueAt is zero while the task is not protected, and overdueSince while it is not draining for that reason.
	overdueAt, overdueSince time.Time
	// failing keeps a run of failed calls to one warning.
	failing bool
}

func (w *worker) keepProtected(alive context.Context) {
	if w.Protect == nil {
		return
	}
	p := protection{worker: w}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-w.activity.started:
			p.adjust(true)
		case <-ticker.C:
			p.adjust(w.activity.isBusy())
		case <-alive.Done():
			if p.mayBeProtected() {
				p.release()
			}
			return
		}
	}
}

func isDue(at time.Time) bool { return !time.Now().Before(at) }

func (p *protection) mayBeProtected() bool { return !isDue(p.mayLastUntil) }

func (p *protection) isOverdue() bool { return !p.overdueSince.IsZero() }

func (p *protection) adjust(busy bool) {
	p.checkOverdue()
	switch {
	case busy:
		p.releaseAt = time.Now().Add(protectionLinger)
		p.renewIfDue()
	case p.isOverdue() || p.mayBeProtected():
		p.releaseIfDue()
	case p.draining.Load():
		p.renewIfDue() // only a renewal tells whether ECS still waits
	}
}

// checkOverdue puts draining off while one long job runs, since that holds the task anyway. Where several
// are long, each that is taken meanwhile would hold a deploy up again.
func (p *protection) checkOverdue() {
	protectedTooLong := !p.overdueAt.IsZero() && isDue(p.overdueAt)
	shouldDrain := protectedTooLong && !p.activity.hasOneLongJob()
	switch {
	case shouldDrain && !p.isOverdue():
		p.overdueSince = time.Now()
		p.draining.Store(true)
		p.Logger.Info("the task has long been protected; finishing what is held, so that a deploy can stop it")
	case !shouldDrain && p.isOverdue():
		p.overdueSince = time.Time{}
		p.renewAt = time.Now() // the renewal ends the draining, unless ECS is waiting
	}
}

// term outlasts all that the worker can hold, run one by one: during a deployment it cannot be renewed.
func (p *protection) term() time.Duration {
	each := cmp.Or(p.Consumer.Timeout, quota.MaxVisibility)
	inLine := cmp.Or(p.Consumer.BatchSize, quota.BatchEntries) // a FIFO group's, if there is no BatchSize
	return min(time.Duration(inLine)*each+5*protectionRenewal, quota.TaskProtection)
}

func (p *protection) renewIfDue() {
	if !isDue(p.renewAt) {
		return
	}
	err := p.ask(p.term())
	now := time.Now()
	switch {
	case errors.Is(err, ErrBlocksDeployment):
		p.renewAt = now.Add(protectionRenewal)
		p.drainForECS()
		return
	case err != nil:
		p.renewAt = now.Add(protectionLinger)
	default:
		p.renewAt = now.Add(protectionRenewal)
		if p.overdueAt.IsZero() {
			spread := rand.N(longestProtection / 4) // so that a service's tasks seldom stand back together
			p.overdueAt = now.Add(longestProtection - spread)
		}
	}
	p.mayLastUntil = now.Add(p.term()) // a call that failed may still have applied
	if !p.isOverdue() {
		p.receiveAgain()
	}
}

func (p *protection) drainForECS() {
	wasDraining := p.draining.Swap(true)
	if !wasDraining {
		p.Logger.Info("ECS is waiting to stop tasks; finishing what is held and receiving no more")
	}
}

func (p *protection) receiveAgain() {
	wasDraining := p.draining.Swap(false)
	if wasDraining {
		p.Logger.Info("ECS is not waiting for this task; receiving again")
	}
}

func (p *protection) releaseIfDue() {
	mayStillReceive := p.isOverdue() && !isDue(p.overdueSince.Add(lastReceives))
	if isDue(p.releaseAt) && !mayStillReceive {
		p.release()
	}
}

func (p *protection) release() {
	if err := p.ask(0); err != nil {
		p.releaseAt = time.Now().Add(protectionLinger)
		if p.isOverdue() { // a failing agent must not keep the worker from its messages
			p.overdueAt, p.overdueSince = time.Time{}, time.Time{}
			p.draining.Store(false)
		}
		return
	}
	*p = protection{worker: p.worker}
	p.activity.forgetLongJobs()
	if p.draining.Load() {
		p.renewAt = time.Now().Add(standBack)
	}
}

func (p *protection) ask(term time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), protectionTimeout)
	defer cancel()
	err := p.Protect(ctx, term)
	failed := err != nil && !errors.Is(err, ErrBlocksDeployment)
	if failed && !p.failing {
		p.Logger.Warn("could not set the task's protection, so ECS may stop it while it is busy", "error", err.Error())
	}
	p.failing = failed
	return err
}
