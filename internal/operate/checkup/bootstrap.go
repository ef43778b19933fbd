package checkup

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/awsio/payload"
)

// bootstrapPath holds a parameter QUALIFIER/version for each time that cdk bootstrap has prepared the Region.
const bootstrapPath = "/cdk-bootstrap"

// bootstrapNeed is what a stack's synthesizer asks of cdk bootstrap.
type bootstrapNeed struct {
	parameter, bucket string
	version           int
}

func (c *checkup) bootstrap(ctx context.Context) []Finding {
	s := subject{check: Bootstrap}
	if len(c.stacks) == 0 {
		return c.anyBootstrap(ctx, s)
	}
	var needs []bootstrapNeed
	for _, stack := range c.stacks {
		need := c.needOf(stack)
		if need.parameter != "" && !slices.Contains(needs, need) { // some synthesizers need none
			needs = append(needs, need)
		}
	}
	return forEach(needs, func(need bootstrapNeed) []Finding { return c.neededBootstrap(ctx, s, need) })
}

func (c *checkup) needOf(stack Stack) bootstrapNeed {
	p := stack.Properties
	template := strings.NewReplacer("s3://", "", "${AWS::AccountId}", c.account, "${AWS::Region}", c.config.Region).Replace(p.StackTemplateAssetObjectURL)
	bucket, _, _ := strings.Cut(template, "/")
	return bootstrapNeed{p.BootstrapStackVersionSsmParameter, bucket, p.RequiresBootstrapStackVersion}
}

func (c *checkup) runBootstrap() string {
	return fmt.Sprintf("run cdk bootstrap aws://%s/%s", c.account, c.config.Region)
}

// anyBootstrap accepts every qualifier, since only a synth tells which the app uses.
func (c *checkup) anyBootstrap(ctx context.Context, s subject) []Finding {
	pages := ssm.NewGetParametersByPathPaginator(ssm.NewFromConfig(c.config), &ssm.GetParametersByPathInput{Path: new(bootstrapPath), Recursive: new(true)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return c.unread(s, err)
		}
		if len(page.Parameters) > 0 {
			return s.ok("%s is %s", aws.ToString(page.Parameters[0].Name), aws.ToString(page.Parameters[0].Value))
		}
	}
	return s.found(Problem, "CDK is not bootstrapped in "+c.config.Region, c.runBootstrap())
}

func (c *checkup) neededBootstrap(ctx context.Context, s subject, need bootstrapNeed) []Finding {
	answer, err := ssm.NewFromConfig(c.config).GetParameter(ctx, &ssm.GetParameterInput{Name: &need.parameter})
	if awsclient.ErrorCode(err) == "ParameterNotFound" {
		return s.found(Problem, fmt.Sprintf("CDK is not bootstrapped in %s: there is no parameter %s", c.config.Region, need.parameter), c.runBootstrap())
	}
	if err != nil {
		return c.unread(s, err)
	}
	version, _ := strconv.Atoi(aws.ToString(answer.Parameter.Value)) // anything else is no version
	if version < need.version {
		return s.found(Problem, fmt.Sprintf("CDK's bootstrap in %s has version %d, and the app needs %d", c.config.Region, version, need.version), c.runBootstrap())
	}
	if need.bucket != "" {
		_, err = payload.NewClient(c.config).HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &need.bucket})
	}
	if awsclient.ErrorCode(err) == "NotFound" || awsclient.ErrorCode(err) == "NoSuchBucket" {
		return s.found(Problem, fmt.Sprintf("CDK's bucket %s has been deleted, and cdk bootstrap does not notice that", need.bucket), "create a bucket with that name")
	}
	if err != nil {
		return c.unread(s, err)
	}
	return s.ok("%s is %d, and the last synth needs %d", need.parameter, version, need.version)
}
