package checkup

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
)

const queueType = "AWS::SQS::Queue"

// deployedStacks asks CloudFormation what holds a queue. Other resources say that in a tag, but SQS takes no tag of AWS's.
type deployedStacks struct {
	client *cloudformation.Client

	mu     sync.Mutex // also keeps the calls apart, since CloudFormation throttles early
	listed map[string]listing
}

// listing is what a stack holds now. It is empty for a stack that does not exist.
type listing struct {
	logicalIDs []string
	// queues has each queue's logical id, by its name.
	queues map[string]string
	err    error
}

func (d *deployedStacks) list(ctx context.Context, stack string) listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, known := d.listed[stack]; !known {
		d.listed[stack] = d.ask(ctx, stack)
	}
	return d.listed[stack]
}

func (d *deployedStacks) ask(ctx context.Context, stack string) listing {
	held := listing{queues: map[string]string{}}
	pages := cloudformation.NewListStackResourcesPaginator(d.client, &cloudformation.ListStackResourcesInput{StackName: &stack})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if isNoStack(err) {
			return listing{}
		}
		if err != nil {
			return listing{err: err}
		}
		for _, r := range page.StackResourceSummaries {
			if r.ResourceStatus == types.ResourceStatusDeleteComplete || r.ResourceStatus == types.ResourceStatusDeleteSkipped {
				continue
			}
			held.logicalIDs = append(held.logicalIDs, aws.ToString(r.LogicalResourceId))
			if aws.ToString(r.ResourceType) == queueType {
				held.queues[naming.Of(aws.ToString(r.PhysicalResourceId))] = aws.ToString(r.LogicalResourceId)
			}
		}
	}
	return held
}

// isNoStack also covers a name that no stack could have, such as one with "_".
func isNoStack(err error) bool { return awsclient.ErrorCode(err) == "ValidationError" }

// holder returns the name of the stack that holds the queue, or "". It tries the likely stacks first.
func (d *deployedStacks) holder(ctx context.Context, queue ops.Queue, likely []string) (string, error) {
	for _, stack := range likely {
		if d.list(ctx, stack).queues[queue.Name] != "" {
			return stack, nil
		}
	}
	answer, err := d.client.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &queue.URL})
	if err != nil && !isNoStack(err) {
		return "", err
	}
	if err == nil && len(answer.StackResources) > 0 {
		// That answer stops at 100 resources, and may be of a stack that has been deleted.
		first := answer.StackResources[0]
		held := d.list(ctx, aws.ToString(first.StackId))
		if held.err != nil || held.queues[queue.Name] != "" {
			return aws.ToString(first.StackName), held.err
		}
	}
	for _, stack := range likely {
		if err := d.list(ctx, stack).err; err != nil {
			return "", err
		}
	}
	return "", nil
}
