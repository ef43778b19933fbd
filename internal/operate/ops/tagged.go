package ops

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	"github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi/types"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
)

// Tagged finds the service's resources whose tag has one of the values, and returns all the tags of each, by its name.
// With an error, it also returns those that it had found.
func Tagged(ctx context.Context, config aws.Config, service, tag string, values ...string) (map[string]map[string]string, error) {
	found := map[string]map[string]string{}
	pages := tagging.NewGetResourcesPaginator(tagging.NewFromConfig(config), &tagging.GetResourcesInput{
		ResourceTypeFilters: []string{service},
		TagFilters:          []types.TagFilter{{Key: &tag, Values: values}},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return found, err
		}
		for _, resource := range page.ResourceTagMappingList {
			tags := map[string]string{}
			for _, t := range resource.Tags {
				tags[aws.ToString(t.Key)] = aws.ToString(t.Value)
			}
			found[naming.Of(aws.ToString(resource.ResourceARN))] = tags
		}
	}
	return found, nil
}
