// Package reuse runs short work on goroutines that have done such work before. A new goroutine must first
// grow its stack, which would add half again to the cost of delivering a simple message.
package reuse

import (
	"context"
	"sync"
)

// Goroutines has as many as the work has needed at once.
type Goroutines struct {
	mu sync.Mutex
	// idle has a channel to each goroutine without work. The latest is taken first, since its stack is still in the cache.
	idle  []chan func()
	ended bool
}

// New returns Goroutines that are kept until ctx ends. Work that comes later still runs.
func New(ctx context.Context) *Goroutines {
	g := &Goroutines{}
	context.AfterFunc(ctx, g.end)
	return g
}

// Go starts work at once.
func (g *Goroutines) Go(work func()) {
	if next := g.takeIdle(); next != nil {
		next <- work
		return
	}
	go g.serve(work)
}

func (g *Goroutines) serve(work func()) {
	next := make(chan func(), 1)
	for work != nil {
		work()
		g.putIdle(next)
		work = <-next
	}
}

func (g *Goroutines) takeIdle() (next chan func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := len(g.idle) - 1; last >= 0 {
		next, g.idle = g.idle[last], g.idle[:last]
	}
	return next
}

func (g *Goroutines) putIdle(next chan func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended {
		close(next)
	} else {
		g.idle = append(g.idle, next)
	}
}

func (g *Goroutines) end() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, next := range g.idle {
		close(next)
	}
	g.idle, g.ended = nil, true
}
