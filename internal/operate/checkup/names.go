package checkup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

// names finds the queues that stand in the way of a deploy, such as those that a deleted stack retained.
func (c *checkup) names(ctx context.Context) []Finding {
	return forEach(c.Queues, func(queue Queue) (findings []Finding) {
		for _, name := range queue.Creates {
			findings = append(findings, c.name(ctx, subject{Name, queue.ID}, name)...)
		}
		return findings
	})
}

func (c *checkup) name(ctx context.Context, s subject, name string) []Finding {
	queue, err := c.find(ctx, ops.Ref{ID: s.queue, Name: name})
	if err != nil {
		return c.unread(s, err)
	}
	if queue == nil {
		return s.ok("the name %s is free", name)
	}
	holder, err := c.deployed.holder(ctx, *queue, c.stackNames())
	if err != nil {
		return c.unread(s, err)
	}
	if holder == "" {
		return s.found(Problem, fmt.Sprintf("%s exists with %s, but no stack holds it, so a deploy cannot create it", name, units.Count(queue.Total(), "message")),
			"bring it into the stack with cdk import, or delete it and wait a minute")
	}
	creators := slices.DeleteFunc(slices.Clone(c.stacks), func(stack Stack) bool { return !stack.createsQueue(name) })
	if len(creators) > 0 && !slices.ContainsFunc(creators, func(stack Stack) bool { return stack.Name == holder }) {
		return s.found(Problem, fmt.Sprintf("%s belongs to stack %s, so stack %s cannot create it", name, holder, creators[0].Name),
			"keep the queue in its stack, or give this one another QueueName")
	}
	return s.ok("stack %s holds %s", holder, name)
}

// leftBehind finds the queues with messages that a deploy let go of, as after a new ID, Type or QueueName.
func (c *checkup) leftBehind(ctx context.Context) (findings []Finding) {
	if !c.Whole {
		return nil
	}
	s := subject{check: LeftBehind}
	var names []string
	for _, list := range []func(context.Context) ([]string, error){c.namedLikeOurs, c.servedByOurArchiver} {
		listed, err := list(ctx)
		if err != nil {
			findings = append(findings, c.unread(s, err)...)
		}
		names = append(names, listed...)
	}
	inUse := c.createdNames()
	for _, queue := range c.Queues {
		inUse = append(inUse, queue.Name, naming.DeadLetter(queue.Name)) // an existing queue may have been ours
	}
	strays := slices.DeleteFunc(distinct(names), func(name string) bool { return slices.Contains(inUse, name) })
	findings = append(findings, forEach(strays, func(name string) []Finding { return c.stray(ctx, s, name) })...)
	if len(findings) == 0 {
		return s.ok("no queue is left behind with messages")
	}
	return findings
}

func (c *checkup) stray(ctx context.Context, s subject, name string) []Finding {
	queue, err := c.find(ctx, ops.Ref{ID: name, Name: name})
	if err != nil {
		return c.unread(s, err)
	}
	if queue == nil || queue.Total() == 0 {
		return nil
	}
	holder, err := c.deployed.holder(ctx, *queue, c.stackNames())
	if err != nil {
		return c.unread(s, err)
	}
	messages := units.Count(queue.Total(), "message")
	if holder != "" && c.BeforeDeploy && c.deployDrops(ctx, holder, name) {
		return s.found(Warning, fmt.Sprintf("%s has %s, and this deploy takes it out of stack %s", name, messages, holder),
			"let it empty first, or set RenamedFrom if only its ID has changed")
	}
	if holder != "" {
		return nil
	}
	// Without a tag of ours it may be another tool's queue with a name like ours, which must not fail every check.
	result := Warning
	tags, _ := c.session.Tags(ctx, *queue)
	if hasOurTag(tags) {
		result = Problem
	}
	return s.found(result, fmt.Sprintf("%s has %s, but neither the config nor a stack has that queue", name, messages),
		fmt.Sprintf("empty it with vq move %s ID, then delete it", queue.URL))
}

// deployDrops reports whether the stack, as synthesized, no longer has a queue that it holds now.
func (c *checkup) deployDrops(ctx context.Context, holder, queueName string) bool {
	i := slices.IndexFunc(c.stacks, func(stack Stack) bool { return stack.Name == holder })
	if i < 0 {
		return false
	}
	next, kept := c.stacks[i].resources[c.deployed.list(ctx, holder).queues[queueName]]
	nextName := string(next.Properties.QueueName)
	renamed := nextName != "" && nextName != queueName && next.Properties.QueueName.isLiteral()
	return !kept || renamed
}

func (c *checkup) namedLikeOurs(ctx context.Context) (names []string, err error) {
	const pageSize = 1000 // without one, SQS stops there and gives no next page
	pages := sqs.NewListQueuesPaginator(c.session.SQS, &sqs.ListQueuesInput{QueueNamePrefix: new(c.Name + "-"), MaxResults: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, url := range page.QueueUrls {
			names = append(names, naming.Of(url))
		}
	}
	return names, nil
}

// servedByOurArchiver also finds a queue that had a name of its own.
func (c *checkup) servedByOurArchiver(ctx context.Context) ([]string, error) {
	tagged, err := ops.Tagged(ctx, c.config, "sqs", naming.ArchiverTag, c.stackNames()...)
	return slices.Sorted(maps.Keys(tagged)), err
}

func hasOurTag(tags map[string]string) bool {
	for name := range tags {
		if strings.HasPrefix(name, "venturequeue:") {
			return true
		}
	}
	return false
}
