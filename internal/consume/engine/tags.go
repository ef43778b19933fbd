package engine

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// tagsPrefix begins the key of the item through which a queue's consumers share its tags.
const tagsPrefix = "tags/"

// sharedTags is that item, and a stored format.
type sharedTags struct {
	ReadAt time.Time         `json:"readAt"`
	Tags   map[string]string `json:"tags,omitempty"`
}

// ReadSkips learns which messages vq skip has named. A host calls it before it runs redelivered lanes.
func (e *Engine) ReadSkips(ctx context.Context) {
	if consumer := &e.config.Consumer; consumer.DeadLetterURL == "" || consumer.QueueURL == "" {
		return
	}
	kept := backend.From(ctx).TagsKept()
	_ = e.tags.refresh(ctx, kept.ForSkips, kept.AfterFailure, func(call context.Context) (map[string]string, error) {
		if kept.ForSkips == 0 {
			return e.askForTags(ctx, call)
		}
		return e.shareTags(ctx, call, kept.ForSkips)
	})
}

// Paused reports whether vq pause has stopped the queue. A host that polls asks before each receive.
func (e *Engine) Paused(ctx context.Context) bool {
	kept := backend.From(ctx).TagsKept()
	_ = e.tags.refresh(ctx, kept.ForPause, kept.AfterFailure, func(call context.Context) (map[string]string, error) {
		return e.askForTags(ctx, call)
	})
	return wire.IsPaused(e.tags.get())
}

func (e *Engine) isSkipped(record *Record) bool {
	_, skipped := e.tags.get()[wire.SkipTag(record.ID)]
	return skipped
}

// shareTags has one instance ask SQS for all. In an incident every instance wants the tags, and
// SQS allows an account 30 such calls a second, which vq pause needs too. If the table fails,
// that is returned with the tags, so that each instance asks seldom.
func (e *Engine) shareTags(ctx, call context.Context, keep time.Duration) (map[string]string, error) {
	key := tagsPrefix + naming.Of(e.config.Consumer.QueueURL)
	shared := sharedTags{Tags: e.tags.get()}
	var stored sharedTags
	tableErr := e.table.check(call)
	if tableErr == nil {
		tableErr = e.callTable(call, readItem(e, key, &stored))
	}
	if tableErr == nil && !stored.ReadAt.IsZero() {
		shared = stored
	}
	if time.Since(shared.ReadAt).Abs() < keep {
		return shared.Tags, nil
	}
	tags, err := e.askForTags(ctx, call)
	if err == nil {
		shared.Tags = tags
	}
	if tableErr == nil { // also after a refusal, so that the others do not all ask next
		shared.ReadAt = time.Now().UTC()
		tableErr = e.callTable(call, writeItem(e, key, shared, time.Hour))
	}
	return shared.Tags, cmp.Or(err, tableErr)
}

// askForTags keeps the last tags if the call fails, so that throttling ends no pause and no skip.
func (e *Engine) askForTags(ctx, call context.Context) (map[string]string, error) {
	tags, err := e.config.Queue.Tags(call)
	if err == nil {
		e.tagsRefused = false
		tags = maps.Clone(tags)
		maps.DeleteFunc(tags, func(name, _ string) bool { return !wire.IsForConsumers(name) })
		return tags, nil
	}
	if !e.tagsRefused && ctx.Err() == nil { // once, however long it lasts
		e.tagsRefused = true
		e.config.Logger.Warn("could not read the queue's tags, so changes by vq skip, pause and resume go unseen for now", "error", err.Error())
	}
	return e.tags.get(), err
}
