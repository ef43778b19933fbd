package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/venturequeue/venturequeue/internal/base/sleep"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// The states in which an event source mapping rests. In any other Lambda refuses to change it.
const (
	mappingOn  = "Enabled"
	mappingOff = "Disabled"
)

const (
	mappingPoll     = 2 * time.Second
	mappingPatience = 5 * time.Minute
)

// Switched is what SetPaused did.
type Switched struct {
	// Functions are the ARNs of those that consume the queue.
	Functions []string
	// Unlatched says for how long, and why, a deploy could make a paused function run again.
	Unlatched string
}

// SetPaused stops or starts the queue's consumers: workers by a tag, and Lambda functions by their
// mappings, which it waits for, and by the latch. It may be repeated.
func (s *Session) SetPaused(ctx context.Context, queue Queue, paused bool) (done Switched, err error) {
	mappings, err := s.Mappings(ctx, queue)
	if err != nil {
		return done, err
	}
	if len(mappings) == 0 && queue.OnLambda && !s.isLocal() {
		return done, fmt.Errorf("no Lambda function in this account consumes %s, though the config has one; use a role in the consumer's account, or deploy", queue.Name)
	}
	for _, mapping := range mappings {
		done.Functions = append(done.Functions, aws.ToString(mapping.FunctionArn))
	}
	if !paused { // first, or the mapping would spend receives with nobody to switch it off
		if err := s.unlatch(ctx, queue, mappings); err != nil {
			return done, err
		}
		// A deploy that replaces a paused queue keeps its function, and with it a latch that no tag tells of.
		if len(mappings) > 0 && s.hasNoConcurrency(ctx, queue, mappings) {
			return done, fmt.Errorf("the consumer of %s has a reserved concurrency of 0, which no pause of this queue has set, so no handler could run; "+
				"lift it with aws lambda delete-function-concurrency or put-function-concurrency, and run this again", queue.Name)
		}
	}
	// Either may fail, as the tag does on a queue with 50, and the other consumer should obey all the same.
	tagErr := s.tagPause(ctx, queue, paused)
	err = s.switchMappings(ctx, queue, slices.Clone(mappings), paused)
	if tagErr != nil {
		return done, errors.Join(tagErr, s.Explain(err))
	}
	if err == nil && paused && len(mappings) > 0 {
		risk, failure := s.latch(ctx, queue, mappings)
		done.Unlatched = risk
		if failure != nil {
			done.Unlatched = "for good, since " + s.Explain(failure).Error()
		}
	}
	return done, cmp.Or(err, ctx.Err())
}

func (s *Session) tagPause(ctx context.Context, queue Queue, paused bool) error {
	url, err := queue.tagsURL()
	if err != nil {
		return err
	}
	tags, err := s.Tags(ctx, queue)
	switch {
	case err != nil, wire.IsPaused(tags) == paused:
		return err
	case paused:
		_, err = s.SQS.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: url, Tags: map[string]string{wire.PauseTag: queue.At.UTC().Format(time.RFC3339)}})
	default:
		_, err = s.SQS.UntagQueue(ctx, &sqs.UntagQueueInput{QueueUrl: url, TagKeys: []string{wire.PauseTag}})
	}
	return err
}

// Mappings are the queue's event source mappings. Of an existing queue's, only our consumer's is listed.
func (s *Session) Mappings(ctx context.Context, queue Queue) (all []types.EventSourceMappingConfiguration, err error) {
	if s.isLocal() {
		return nil, nil // vq dev goes by the tag alone
	}
	pages := lambda.NewListEventSourceMappingsPaginator(lambda.NewFromConfig(s.config), &lambda.ListEventSourceMappingsInput{EventSourceArn: &queue.ARN})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, page.EventSourceMappings...)
	}
	return slices.DeleteFunc(all, func(m types.EventSourceMappingConfiguration) bool {
		return aws.ToString(m.State) == "Deleting" || queue.attached != nil && aws.ToString(m.UUID) != queue.attached.mapping
	}), nil
}

func (s *Session) switchMappings(ctx context.Context, queue Queue, mappings []types.EventSourceMappingConfiguration, paused bool) (err error) {
	from, to := mappingOff, mappingOn
	if paused {
		from, to = to, from
	}
	began := time.Now()
	for {
		mappings = slices.DeleteFunc(mappings, func(m types.EventSourceMappingConfiguration) bool { return aws.ToString(m.State) == to })
		if len(mappings) == 0 {
			return nil
		}
		if time.Since(began) > mappingPatience {
			return fmt.Errorf("the mapping %s is still %s after %s; run this again to go on waiting",
				aws.ToString(mappings[0].UUID), aws.ToString(mappings[0].State), mappingPatience)
		}
		for _, mapping := range mappings {
			if aws.ToString(mapping.State) != from {
				continue
			}
			_, err := lambda.NewFromConfig(s.config).UpdateEventSourceMapping(ctx, &lambda.UpdateEventSourceMappingInput{UUID: mapping.UUID, Enabled: new(!paused)})
			if _, busy := errors.AsType[*types.ResourceInUseException](err); err != nil && !busy {
				return err
			}
		}
		if !sleep.For(ctx, mappingPoll) {
			return ctx.Err()
		}
		if mappings, err = s.Mappings(ctx, queue); err != nil {
			return err
		}
	}
}

// IsOn reports whether a mapping is neither off nor being turned off.
func IsOn(mapping types.EventSourceMappingConfiguration) bool {
	state := aws.ToString(mapping.State)
	return state != mappingOff && state != "Disabling"
}

func allOff(mappings []types.EventSourceMappingConfiguration) bool {
	return !slices.ContainsFunc(mappings, IsOn)
}

// pause is the state of a queue's consumers.
type pause struct {
	holds bool
	// since is zero unless vq pause set it.
	since time.Time
	// mappingOn says that the tags ask for a pause, and a mapping is on all the same.
	mappingOn bool
}

// pauseOf goes by Lambda where the queue has mappings, since a deploy or the console can switch them and leave the tag.
func (s *Session) pauseOf(ctx context.Context, queue Queue) (pause, error) {
	tags, err := s.Tags(ctx, queue)
	if err != nil {
		return pause{}, err
	}
	mappings, err := s.Mappings(ctx, queue)
	found := pause{holds: wire.IsPaused(tags)}
	if len(mappings) > 0 {
		found.mappingOn = IsMeantPaused(tags) && !allOff(mappings)
		found.holds = allOff(mappings) || found.mappingOn && s.isLatched(ctx, mappings)
	}
	if found.holds {
		found.since, _ = time.Parse(time.RFC3339, tags[wire.PauseTag]) // Paused leaves no time
	}
	return found, err
}
