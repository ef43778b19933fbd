package bootstrap

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/venturequeue/venturequeue/bootstrap/internal/consumerlog"
	"github.com/venturequeue/venturequeue/bootstrap/internal/sqsqueue"
	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/awsio/table"
	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/devstore"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/jobs"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/runtime"
	"github.com/venturequeue/venturequeue/runtime/idempotency"
)

// consumer is a handler joined to its queue.
type consumer struct {
	process
	settings envvar.Consumer
	backend  *backend.Backend
	queue    sqsqueue.Queue
	engine   *engine.Engine
	output   *consumerlog.Output
	flusher  func(context.Context) error // may be nil
}

func (p process) newConsumer(h *runtime.Handler) (*consumer, error) {
	settings, err := envvar.ReadConsumer(p.getenv)
	if err != nil {
		return nil, err
	}
	spec, err := engine.SpecOf((*engine.Handler)(h))
	if err != nil {
		return nil, err
	}
	c := &consumer{
		process:  p,
		settings: settings,
		backend:  backend.Choose(p.getenv),
		queue:    sqsqueue.Queue{URL: settings.QueueURL, DeadLetterURL: settings.DeadLetterURL, TagsURL: settings.TagsURL, Client: awsclient.SQS},
		output:   consumerlog.New(p.stdout, p.getenv),
		flusher:  spec.Flush,
	}
	if spec.LogHandler != nil {
		c.output.Logger = slog.New(consumerlog.Redacting(spec.LogHandler))
	}
	config := engine.Config{Consumer: settings, Queue: c.queue, Table: c.table(), Jobs: c.jobs(), Logger: c.output.Logger, MemoryBytes: p.memoryBytes()}
	config.Now = func() time.Time { return c.backend.Now(context.Background()) }
	config.Announce, err = c.announcer()
	if err != nil {
		return nil, err
	}
	if c.backend.Endpoint != "" {
		config.ObserveStart, config.Observe = c.output.Start, c.output.Outcome // vq dev reads these lines
	}
	guarded := engine.WithGuard((*engine.Handler)(h), idempotency.Middleware(idempotency.Options{}))
	c.engine, err = engine.New(guarded, config)
	return c, err
}

// announcer returns nil for a queue that has no OnDeadLetter.
func (c *consumer) announcer() (func(context.Context, wire.Message) error, error) {
	id := c.settings.OnDeadLetter
	if id == "" {
		return nil, nil
	}
	hook, _ := envvar.ReadTarget(c.getenv, id)
	if hook.QueueURL == "" {
		return nil, fmt.Errorf("OnDeadLetter is %q, but %s is not set; set all the variables of ConsumerEnvironment", id, envvar.QueueVariable(id))
	}
	return func(ctx context.Context, message wire.Message) error { return c.queue.Announce(ctx, hook, message) }, nil
}

// table returns nil under a stack or with variables that predate the queue's table.
func (c *consumer) table() engine.Table {
	switch {
	case c.backend.Store != nil:
		return devstore.Table{Store: c.backend.Store}
	case c.settings.Table != "":
		return table.Table{Name: c.settings.Table, QueueURL: c.settings.QueueURL, Client: table.Client}
	}
	return nil
}

func (c *consumer) jobs() jobs.Table {
	if c.backend.Store != nil {
		return jobs.Offline{Store: c.backend.Store, Name: c.settings.JobTable}
	}
	return table.Jobs{Name: c.settings.JobTable, QueueURL: c.settings.QueueURL, Client: table.Client}
}

// flush runs the user's Options.Flush. It returns before ctx's deadline, whatever that does:
// a late answer would have the whole batch delivered again.
func (c *consumer) flush(ctx context.Context) {
	if c.flusher == nil {
		return
	}
	const longest, forTheAnswer = 5 * time.Second, 30 * time.Millisecond
	limit := longest
	if deadline, bounded := ctx.Deadline(); bounded {
		limit = min(limit, time.Until(deadline)-forTheAnswer)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	err := within(ctx, func() error { return c.flusher(ctx) })
	if err == nil {
		return
	}
	// The user's LogHandler may be slow too.
	logging, stop := context.WithTimeout(context.Background(), forTheAnswer/2)
	defer stop()
	_ = within(logging, func() error {
		c.output.Logger.Warn("Options.Flush failed", "error", err.Error())
		return nil
	})
}

// within calls the user's code, and returns when ctx ends even if that does not.
func within(ctx context.Context, call func() error) error {
	returned := make(chan error, 1)
	go func() {
		var err error
		defer func() { returned <- err }()
		defer delivery.Recover(&err)
		err = call()
	}()
	select {
	case err := <-returned:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
