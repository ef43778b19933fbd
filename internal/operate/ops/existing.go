package ops

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
)

// attachment is what a deploy has added to a queue that someone else owns. It is empty before the first.
type attachment struct {
	tagsURL string
	// mapping is the UUID of our consumer's event source mapping. The queue's others are not ours to switch.
	mapping string
}

// findAttachment also tells, of a queue named by its URL, whether it is an existing one.
func (s *Session) findAttachment(ctx context.Context, queue *Queue) error {
	if s.isLocal() || queue.Owner == "" && queue.ID != "" {
		return nil
	}
	url, err := s.urlOf(ctx, naming.TagHolder(queue.ARN), "")
	switch {
	case queue.Owner == "" && (IsMissingQueue(err) || send.IsDenial(err)):
		return nil
	case IsMissingQueue(err):
		queue.attached = &attachment{}
		return nil
	case err != nil:
		return err
	}
	queue.attached = &attachment{tagsURL: url}
	tags, err := s.Tags(ctx, *queue)
	queue.attached.mapping = tags[naming.MappingTag]
	queue.DeadLetterARN = cmp.Or(tags[naming.DeadLetterTag], queue.DeadLetterARN)
	return err
}

// tagsURL is the queue to write q's tags on.
func (q Queue) tagsURL() (*string, error) {
	switch {
	case q.attached == nil:
		return &q.URL, nil
	case q.attached.tagsURL == "":
		return nil, fmt.Errorf("the consumer of the existing queue %q is not deployed in this account; run cdk deploy, or check --env and --profile", q.Label())
	}
	return &q.attached.tagsURL, nil
}

// Tags returns what a deploy and vq have noted of the queue.
func (s *Session) Tags(ctx context.Context, of Queue) (map[string]string, error) {
	url, undeployed := of.tagsURL()
	if undeployed != nil {
		return nil, nil //nolint:nilerr // nothing is noted before the first deploy
	}
	answer, err := s.SQS.ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: url})
	if err != nil {
		return nil, err
	}
	return answer.Tags, nil
}

// Attributes returns all that SQS says of a queue, or nil if there is no such queue that the caller may see.
func (s *Session) Attributes(ctx context.Context, ref Ref) (attributes map[string]string, url string, err error) {
	url = ref.URL
	if url == "" {
		url, err = s.urlOf(ctx, ref.Name, ref.Owner)
	}
	if err != nil {
		return nil, "", unlessMissing(err)
	}
	answer, err := getAttributes(ctx, s.SQS, url)
	if err != nil {
		return nil, "", unlessMissing(err)
	}
	return answer.Attributes, url, nil
}

func unlessMissing(err error) error {
	if IsMissingQueue(err) {
		return nil
	}
	return err
}

func getAttributes(ctx context.Context, client *sqs.Client, url string) (*sqs.GetQueueAttributesOutput, error) {
	return client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll}})
}

// urlOf looks in the caller's own account, unless owner names another.
func (s *Session) urlOf(ctx context.Context, name, owner string) (string, error) {
	if s.isLocal() {
		owner = ""
	}
	answer, err := s.SQS.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name, QueueOwnerAWSAccountId: awsclient.Optional(owner)})
	if err != nil {
		return "", err
	}
	return *answer.QueueUrl, nil
}
