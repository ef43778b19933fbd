package ops

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const queuesAtOnce = 8

// Status is one queue's counts and state.
type Status struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	URL      string `json:"url,omitempty"`
	Waiting  *int   `json:"waiting"`
	InFlight *int   `json:"inFlight"`
	Delayed  *int   `json:"delayed"`
	// Dead is nil for a queue with no dead-letter queue.
	Dead          *int   `json:"dead"`
	DeadLetterURL string `json:"deadLetterUrl,omitempty"`
	// Archived counts the dead letters in the archive, up to archive.MostCounted. It is nil for a queue with no archive.
	Archived *int `json:"archived,omitempty"`
	// These count the archived failed fires and failed deliveries, where those have a queue.
	ArchivedFires      *int `json:"archivedFires,omitempty"`
	ArchivedDeliveries *int `json:"archivedDeliveries,omitempty"`
	// ArchiverSilent says that the queue has messages or dead letters, and that its archiver has not run lately.
	ArchiverSilent bool `json:"archiverSilent,omitempty"`
	// OldestSeconds is what Session.OldestAge says.
	OldestSeconds *int `json:"oldestSeconds"`
	// Paused is nil if it could not be read. PausedSince is known after vq pause, and FirstExpiry only while paused with no archiver.
	Paused      *bool     `json:"paused"`
	PausedSince time.Time `json:"pausedSince,omitzero"`
	FirstExpiry time.Time `json:"firstExpiry,omitzero"`
	// MappingOn says that the queue is meant to be paused, but an event source mapping is on.
	MappingOn bool `json:"mappingOn,omitempty"`
	// Warnings say why the age, the pause or the archive's count is missing. A role that may not read those still gets the counts.
	Warnings []string `json:"warnings,omitempty"`
	// Error says why counts are missing.
	Error string `json:"error,omitempty"`
}

// Statuses counts the messages of each queue. A queue that cannot be read does not hide the
// others: the error is the first such queue's, or the first that is not a missing queue.
func (s *Session) Statuses(ctx context.Context, refs []Ref) ([]Status, error) {
	statuses, problems := make([]Status, len(refs)), make([]error, len(refs))
	var calls errgroup.Group
	calls.SetLimit(queuesAtOnce)
	for i, ref := range refs {
		calls.Go(func() error {
			statuses[i], problems[i] = s.status(ctx, ref)
			if problems[i] != nil {
				statuses[i].Error = s.Explain(problems[i]).Error()
			}
			return nil
		})
	}
	_ = calls.Wait() // each call keeps its own error
	for _, problem := range problems {
		if _, missing := errors.AsType[*MissingError](problem); problem != nil && !missing {
			return statuses, problem
		}
	}
	return statuses, cmp.Or(problems...)
}

func (s *Session) status(ctx context.Context, ref Ref) (Status, error) {
	status := Status{ID: ref.ID, Name: ref.Name}
	queue, err := s.Find(ctx, ref)
	if err != nil {
		return status, err
	}
	status.URL, status.Waiting, status.InFlight, status.Delayed = queue.URL, &queue.Waiting, &queue.InFlight, &queue.Delayed
	err = s.addDetails(ctx, queue, &status)
	return status, err
}

// addDetails asks its three services at once, so that several silent ones take no longer than one.
func (s *Session) addDetails(ctx context.Context, queue Queue, status *Status) error {
	var (
		calls               sync.WaitGroup
		oldest              *time.Duration
		found               pause
		oldestErr, pauseErr error
	)
	calls.Go(func() { oldest, oldestErr = s.OldestAge(ctx, queue) })
	calls.Go(func() { found, pauseErr = s.pauseOf(ctx, queue) })
	err := s.countDead(ctx, queue, status)
	var archiveErr error
	if err == nil {
		archiveErr = s.addArchive(ctx, queue, status)
	}
	calls.Wait()
	if oldest != nil {
		status.OldestSeconds = new(int(oldest.Seconds()))
	}
	if pauseErr == nil {
		status.Paused, status.PausedSince, status.MappingOn = &found.holds, found.since, found.mappingOn
	}
	if pauseErr == nil && found.holds && !s.IsRescued(ctx, queue) {
		status.FirstExpiry = queue.FirstExpiry(oldest)
	}
	for _, problem := range []error{oldestErr, pauseErr, archiveErr} {
		if problem != nil {
			status.Warnings = append(status.Warnings, s.Explain(problem).Error())
		}
	}
	return err
}

func (s *Session) countDead(ctx context.Context, queue Queue, status *Status) error {
	if queue.DeadLetterARN == "" {
		return nil
	}
	dead, err := s.DeadLetters(ctx, queue)
	if err != nil {
		return err
	}
	status.Dead, status.DeadLetterURL = new(dead.Total()), dead.URL
	return nil
}
