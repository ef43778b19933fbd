package send

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/venturequeue/venturequeue/internal/base/reuse"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

const (
	// longestWait is the most that a message waits for others to share its call.
	longestWait = 3 * time.Millisecond
	// firstWait takes its place during a process's first call, which is still opening its
	// connection. A call beside that one would pay for a handshake of its own.
	firstWait = 50 * time.Millisecond
	// longestCall bounds a call to a FIFO queue, the SDK's retries included, since its groups wait for it.
	longestCall = 20 * time.Second
	// mostCalls to one queue leaves half of the client's connections to others, and spares the memory of calls that would only wait.
	mostCalls = 128
	// stuckAfter is how long a call counts towards that, so that calls which hang do not keep new ones from trying.
	stuckAfter = time.Second
)

// route is what messages must have in common to share a call.
type route struct {
	client   *sqs.Client
	queueURL string
}

// gatherer joins concurrent calls of one entry into batches. An entry goes at once if its route has
// no call under way. Otherwise it waits until those have ended, a batch is full or longestWait has passed.
// Past mostCalls it also waits for one of them to end or be stuck.
type gatherer struct {
	mu    sync.Mutex
	lines map[route]*line // only those in use
	warm  atomic.Bool     // a call has ended
}

// line is the traffic of one route.
type line struct {
	gatherer  *gatherer
	transport Transport
	fifo      bool
	users     int // guarded by the gatherer's lock
	// A call needs a deep stack, so the goroutines that make calls are kept until the line has no users.
	forCalls *reuse.Goroutines
	endCalls context.CancelFunc

	// mu guards the rest, with its groups, waiters and calls.
	mu      sync.Mutex
	groups  map[string]*group // those with a waiter or a call
	ready   []*group          // those with a waiter and no call
	calls   int
	counted int         // the calls that count towards mostCalls
	overdue *time.Timer // nil unless a group is ready, and has room for a call
}

// group is the waiters of one FIFO group, or all those of a standard queue.
type group struct {
	id      string
	waiting []*waiter // some may have been cancelled
	// call is the one under way for a FIFO group. It goes on after one of its callers
	// has left, and that caller's next message must not overtake it.
	call *sharedCall
}

type waiter struct {
	ctx    context.Context
	entry  *Entry
	call   *sharedCall // nil until it is sent
	answer chan reply
}

// reply is a Transport's answer for one entry.
type reply struct {
	results []Result
	err     error
}

type sharedCall struct {
	waiters []*waiter
	groups  []*group // that wait for it
	wanted  int      // by so many callers still
	cancel  context.CancelFunc
	stuck   *time.Timer
	ended   chan struct{}
}

// gather wraps transport, which must be alike for all users of the route.
func (g *gatherer) gather(to route, transport Transport) Transport {
	return func(ctx context.Context, entries []Entry) ([]Result, error) {
		l := g.open(to, transport)
		defer g.close(to, l)
		if len(entries) != 1 {
			if err := l.awaitGroups(ctx, entries); err != nil {
				return nil, err
			}
			return transport(ctx, entries)
		}
		w := &waiter{ctx: ctx, entry: &entries[0], answer: make(chan reply, 1)}
		l.join(w)
		var got reply
		select {
		case got = <-w.answer:
		case <-ctx.Done():
			got = l.leave(w)
		}
		return got.results, got.err
	}
}

func (g *gatherer) open(to route, transport Transport) *line {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[to]
	if l == nil {
		l = &line{gatherer: g, transport: transport, fifo: naming.IsFIFO(to.queueURL), groups: map[string]*group{}}
		inUse, end := context.WithCancel(context.Background())
		l.forCalls, l.endCalls = reuse.New(inUse), end
		g.lines[to] = l
	}
	l.users++
	return l
}

func (g *gatherer) close(to route, l *line) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.users--
	if l.users == 0 {
		delete(g.lines, to)
		l.endCalls()
	}
}

func (l *line) join(w *waiter) {
	id := ""
	if l.fifo {
		id = w.entry.GroupID
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.groups[id]
	if g == nil {
		g = &group{id: id}
		l.groups[id] = g
		l.ready = append(l.ready, g)
	}
	g.waiting = append(g.waiting, w)
	l.dispatch(l.calls == 0)
}

// leave lets a cancelled caller go. The last to leave a call ends it, so that none outlives its callers.
func (l *line) leave(w *waiter) reply {
	l.mu.Lock()
	call := w.call
	if call == nil {
		l.mu.Unlock()
		return reply{err: stopped(w.ctx)}
	}
	call.wanted--
	last := call.wanted == 0
	l.mu.Unlock()
	if last {
		call.cancel()
		<-call.ended
	}
	select {
	case got := <-w.answer:
		if got.err == nil {
			return got
		}
	default:
	}
	return reply{err: fmt.Errorf("no answer yet, so the message may or may not have been sent: %w", w.ctx.Err())}
}

// dispatch starts every call that is full and, if all is set, one for the rest. It needs the lock.
func (l *line) dispatch(all bool) {
	for l.mayCall() && (all || l.fillsCall()) {
		if call := l.takeCall(); len(call.waiters) > 0 {
			l.start(call)
		}
	}
	switch {
	case !l.mayCall() && l.overdue != nil:
		l.overdue.Stop()
		l.overdue = nil
	case l.mayCall() && l.overdue == nil:
		wait := firstWait
		if l.gatherer.warm.Load() {
			wait = longestWait
		}
		l.overdue = time.AfterFunc(wait, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.dispatch(true)
		})
	}
}

func (l *line) mayCall() bool { return len(l.ready) > 0 && l.counted < mostCalls }

// fillsCall reports whether the waiters that are ready leave no room in a call.
func (l *line) fillsCall() bool {
	count, size := 0, 0
	for _, g := range l.ready {
		for _, w := range g.waiting {
			count, size = count+1, size+w.entry.Size()
			if count == quota.BatchEntries || size > quota.MessageBytes {
				return true
			}
		}
	}
	return false
}

// takeCall takes the waiters that fit one call, group by group, and drops those that have been cancelled.
func (l *line) takeCall() *sharedCall {
	call, size := &sharedCall{waiters: make([]*waiter, 0, quota.BatchEntries), ended: make(chan struct{})}, 0
	for len(l.ready) > 0 {
		g, before := l.ready[0], len(call.waiters)
		for len(g.waiting) > 0 {
			if w := g.waiting[0]; w.ctx.Err() == nil {
				size += w.entry.Size()
				if len(call.waiters) == quota.BatchEntries || len(call.waiters) > 0 && size > quota.MessageBytes {
					break
				}
				w.call = call
				call.waiters = append(call.waiters, w)
			}
			g.waiting = g.waiting[1:]
		}
		switch {
		case l.fifo && len(call.waiters) > before:
			g.call = call
			call.groups = append(call.groups, g)
		case len(g.waiting) == 0:
			delete(l.groups, g.id)
		default:
			return call
		}
		l.ready = l.ready[1:]
	}
	return call
}

// start gives the call one caller's values, and nobody's cancellation.
func (l *line) start(call *sharedCall) {
	ctx := context.WithoutCancel(call.waiters[0].ctx)
	if l.fifo {
		ctx, call.cancel = context.WithTimeout(ctx, longestCall)
	} else {
		ctx, call.cancel = context.WithCancel(ctx)
	}
	call.wanted = len(call.waiters)
	l.calls++
	l.counted++
	call.stuck = time.AfterFunc(stuckAfter, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.counted--
		l.dispatch(false)
	})
	l.forCalls.Go(func() { l.run(ctx, call) })
}

// awaitGroups has entries that make a call of their own wait for the calls ahead of them.
func (l *line) awaitGroups(ctx context.Context, entries []Entry) error {
	for _, entry := range entries {
		var ahead *sharedCall
		l.mu.Lock()
		if g := l.groups[entry.GroupID]; g != nil {
			ahead = g.call
		}
		l.mu.Unlock()
		if ahead == nil {
			continue
		}
		select {
		case <-ahead.ended:
		case <-ctx.Done():
			return stopped(ctx)
		}
	}
	return nil
}

func (l *line) run(ctx context.Context, call *sharedCall) {
	defer close(call.ended)
	replies := l.send(ctx, call.waiters)
	call.cancel()
	l.gatherer.warm.Store(true)

	// The line is cleared first, so that a caller's next message does not wait for this call.
	l.end(call)
	for i, w := range call.waiters {
		w.answer <- replies[i]
	}
}

func (l *line) end(call *sharedCall) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, g := range call.groups {
		g.call = nil
		if len(g.waiting) > 0 {
			l.ready = append(l.ready, g)
		} else {
			delete(l.groups, g.id)
		}
	}
	l.calls--
	if call.stuck.Stop() {
		l.counted--
	}
	l.dispatch(l.calls == 0)
}

func (l *line) send(ctx context.Context, waiters []*waiter) []reply {
	entries, replies := make([]Entry, len(waiters)), make([]reply, len(waiters))
	for i, w := range waiters {
		entries[i] = *w.entry
	}
	results, err := l.call(ctx, entries)
	singly := len(waiters) > 1 && IsAboutMessage(err)
	for i, w := range waiters {
		switch {
		case singly && w.ctx.Err() == nil:
			replies[i].results, replies[i].err = l.call(ctx, entries[i:i+1])
		case err != nil:
			replies[i].err = err
		default:
			replies[i].results = results[i : i+1]
		}
	}
	return replies
}

// call does not wrap the deadline of longestCall in its error, since that is none of the caller's.
func (l *line) call(ctx context.Context, entries []Entry) ([]Result, error) {
	results, err := l.transport.safely(ctx, entries)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s, so the message may or may not have been sent", longestCall)
	}
	return results, err
}
