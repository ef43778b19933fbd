package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// A deploy that updates a mapping switches it on. So a pause has a latch too: a reserved concurrency of 0.
// A mapping that is on then spends receives, until the pause's schedule switches it off.

// unreserved is the value of wire.LatchTag for a function that had no reserved concurrency.
const unreserved = "none"

// leastVisibility keeps an hour of throttled receives within half of the backstop, even where that is capped.
const leastVisibility = whileLatched / (quota.MaxReceiveCount / 2)

// IsMeantPaused reports whether a queue's tags ask for a pause. A deploy may rewrite the pause's tag, but only vq resume lifts the latch.
func IsMeantPaused(tags map[string]string) bool {
	return wire.IsPaused(tags) || tags[wire.LatchTag] != ""
}

// latch has the pause outlast a deploy. It returns what a deploy that changes the mapping could do all the same, or "".
func (s *Session) latch(ctx context.Context, queue Queue, mappings []types.EventSourceMappingConfiguration) (risk string, err error) {
	tags, err := s.Tags(ctx, queue)
	if err != nil {
		return "", err
	}
	own, err := s.ownMapping(ctx, tags, mappings)
	if own == nil {
		return "", cmp.Or(err, errors.New("this release did not deploy it"))
	}
	before, err := s.reservedBeforeLatch(ctx, queue, *own)
	if err != nil {
		return "", err
	}
	every, concurrency := whileLatched, "0"
	if !queue.hasReceivesToSpare() {
		every, concurrency = withNoLatch, before
		risk = fmt.Sprintf("for up to %.0f minutes, since its messages have too few receives to spare for throttling", every.Minutes())
	}
	url, _ := queue.tagsURL() // it has tags
	tag := func() error {
		_, err := s.SQS.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: url, Tags: map[string]string{wire.LatchTag: before}})
		return err
	}
	schedule := func() error { return s.keepPauseSchedule(ctx, queue, *own, every) }
	reserve := func() error { return s.reserve(ctx, *own, concurrency) }
	// A latch must never be without the tag and the schedule. So they come first, in case this
	// is interrupted, and again last, in case a vq resume has taken them away meanwhile.
	return risk, inOrder(tag, schedule, reserve, schedule, tag)
}

// reservedBeforeLatch reads the tag after the concurrency, since another vq pause writes it before.
func (s *Session) reservedBeforeLatch(ctx context.Context, queue Queue, own types.EventSourceMappingConfiguration) (string, error) {
	reserved, err := s.reserved(ctx, own)
	if err != nil || reserved != "0" {
		return reserved, err
	}
	tags, err := s.Tags(ctx, queue)
	return cmp.Or(tags[wire.LatchTag], reserved), err
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// hasReceivesToSpare reports whether an hour of throttling dead-letters nothing.
func (i Info) hasReceivesToSpare() bool {
	return i.MaxReceiveCount == 0 || !i.HasFewReceives() && i.Visibility >= leastVisibility
}

// unlatch puts back what latch found, unless somebody has reserved another number since.
func (s *Session) unlatch(ctx context.Context, queue Queue, mappings []types.EventSourceMappingConfiguration) error {
	tags, err := s.Tags(ctx, queue)
	before := tags[wire.LatchTag]
	if err != nil || before == "" {
		return err
	}
	url, _ := queue.tagsURL() // it has tags
	untag := func() error {
		_, err := s.SQS.UntagQueue(ctx, &sqs.UntagQueueInput{QueueUrl: url, TagKeys: []string{wire.LatchTag}})
		return err
	}
	if len(mappings) == 0 { // a deploy has removed the consumer
		return untag()
	}
	own, err := s.ownMapping(ctx, tags, mappings)
	if own == nil {
		return cmp.Or(err, fmt.Errorf("no function that consumes %s has its tag %s; put back the consumer's reserved concurrency (%s), delete the schedule %s, and remove the queue's tag %s",
			queue.Name, naming.TableTag, before, naming.PauseSchedule("UUID"), wire.LatchTag))
	}
	restore := func() error {
		reserved, err := s.reserved(ctx, *own)
		if err != nil || reserved != "0" {
			return err
		}
		return s.reserve(ctx, *own, before)
	}
	unschedule := func() error { return s.endPauseSchedule(ctx, *own) }
	// The steps after untag undo what a vq pause has done meanwhile, which no tag would tell of.
	return inOrder(restore, unschedule, untag, unschedule, restore)
}

// ownMapping finds that of the function which shares the queue's table, or nil. Any other may have other work, and is never latched.
func (s *Session) ownMapping(ctx context.Context, queueTags map[string]string, mappings []types.EventSourceMappingConfiguration) (*types.EventSourceMappingConfiguration, error) {
	table := queueTags[naming.TableTag]
	if table == "" {
		return nil, nil
	}
	var refused error // as it is for a function that is someone else's
	for _, mapping := range mappings {
		answer, err := lambda.NewFromConfig(s.config).ListTags(ctx, &lambda.ListTagsInput{Resource: functionOf(mapping)})
		if err != nil {
			refused = err
		} else if answer.Tags[naming.TableTag] == table {
			return &mapping, nil
		}
	}
	return nil, refused
}

// hasNoConcurrency reports whether the queue's own consumer is known to have a reserved concurrency of 0.
func (s *Session) hasNoConcurrency(ctx context.Context, queue Queue, mappings []types.EventSourceMappingConfiguration) bool {
	tags, _ := s.Tags(ctx, queue)
	own, _ := s.ownMapping(ctx, tags, mappings)
	if own == nil {
		return false
	}
	reserved, _ := s.reserved(ctx, *own)
	return reserved == "0"
}

// functionOf leaves out the alias, since concurrency is reserved for a whole function.
func functionOf(mapping types.EventSourceMappingConfiguration) *string {
	const partsWithoutAlias = 7
	parts := strings.Split(aws.ToString(mapping.FunctionArn), ":")
	return new(strings.Join(parts[:min(len(parts), partsWithoutAlias)], ":"))
}

func (s *Session) reserved(ctx context.Context, mapping types.EventSourceMappingConfiguration) (string, error) {
	answer, err := lambda.NewFromConfig(s.config).GetFunctionConcurrency(ctx, &lambda.GetFunctionConcurrencyInput{FunctionName: functionOf(mapping)})
	if err != nil || answer.ReservedConcurrentExecutions == nil {
		return unreserved, err
	}
	return fmt.Sprint(*answer.ReservedConcurrentExecutions), nil
}

func (s *Session) reserve(ctx context.Context, mapping types.EventSourceMappingConfiguration, value string) error {
	client := lambda.NewFromConfig(s.config)
	if value == unreserved {
		_, err := client.DeleteFunctionConcurrency(ctx, &lambda.DeleteFunctionConcurrencyInput{FunctionName: functionOf(mapping)})
		return err
	}
	count, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		return fmt.Errorf("the queue's tag %s is %q, allowed a number or %s; set it to the reserved concurrency that the consumer should have", wire.LatchTag, value, unreserved)
	}
	_, err = client.PutFunctionConcurrency(ctx, &lambda.PutFunctionConcurrencyInput{FunctionName: functionOf(mapping), ReservedConcurrentExecutions: new(int32(count))})
	return err
}

// isLatched reports whether no handler can run, whatever the mappings' state.
func (s *Session) isLatched(ctx context.Context, mappings []types.EventSourceMappingConfiguration) bool {
	for _, mapping := range mappings {
		reserved, err := s.reserved(ctx, mapping)
		if IsOn(mapping) && (err != nil || reserved != "0") {
			return false
		}
	}
	return true
}
