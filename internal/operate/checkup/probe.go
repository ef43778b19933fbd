package checkup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/base/redact"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/probe"
)

// probe invokes only a function that was deployed as this queue's consumer. Any other may take any event for work.
func (c *checkup) probe(ctx context.Context, queue Queue, mappings []mapping) []Finding {
	s, client := subject{Probe, queue.ID}, lambda.NewFromConfig(c.config)
	var unread error
	for _, m := range mappings {
		function, err := client.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: m.FunctionArn})
		if err != nil {
			unread = err
		} else if function.Environment != nil && naming.Of(function.Environment.Variables[envvar.ConsumerURL]) == queue.Name {
			return c.invoke(ctx, s, queue, client, m.FunctionArn)
		}
	}
	if unread != nil {
		return c.unread(s, unread)
	}
	return s.found(Unknown, "no function of the queue's shows the variables of a VentureQueue consumer, so none was invoked", "")
}

func (c *checkup) invoke(ctx context.Context, s subject, queue Queue, client *lambda.Client, function *string) []Finding {
	invoked, err := client.Invoke(ctx, &lambda.InvokeInput{FunctionName: function, Payload: []byte(probe.Event)})
	switch code := awsclient.ErrorCode(err); {
	case code == "TooManyRequestsException":
		return s.found(Unknown, "Lambda throttled the probe, as it does while vq pause holds the function", "")
	case cannotStart(code):
		return s.found(Problem, "Lambda cannot start the consumer: "+c.session.Explain(err).Error(), "check the function's network and key, then deploy")
	case err != nil:
		return c.unread(s, err)
	case invoked.FunctionError != nil:
		var failure struct{ ErrorMessage string }
		_ = json.Unmarshal(invoked.Payload, &failure) // else the payload is shown
		return s.found(Problem, fmt.Sprintf("the consumer failed before it answered: %.500s", redact.Text(cmp.Or(failure.ErrorMessage, string(invoked.Payload)))), "run vq logs")
	}
	var answer probe.Answer
	if json.Unmarshal(invoked.Payload, &answer) != nil || answer.Version == 0 {
		return s.found(Unknown, "the consumer starts, but it is of an older release, which took the probe for an empty batch", "deploy it with this release")
	}
	var findings []Finding
	for _, route := range answer.Routes {
		finding := judgeRoute(s, queue, route)[0]
		finding.Milliseconds = &route.Milliseconds
		findings = append(findings, finding)
	}
	return findings
}

// cannotStart knows Invoke's errors about the function's own network and key.
func cannotStart(code string) bool {
	return slices.ContainsFunc([]string{"KMS", "EC2", "ENI", "Subnet", "InvalidSubnetID", "InvalidSecurityGroupID"}, func(prefix string) bool {
		return strings.HasPrefix(code, prefix)
	})
}

func judgeRoute(s subject, queue Queue, route probe.Route) []Finding {
	call := route.Action + " on " + route.Resource
	service, _, _ := strings.Cut(route.Action, ":")
	switch route.Outcome {
	case probe.OK:
		return s.found(OK, call, "")
	case probe.Denied:
		if service == "s3" && slices.Contains(queue.ForeignBuckets, route.Resource) {
			return s.found(Unknown, call+" has a route, but S3 denies a missing object to a role that may not list the bucket", "")
		}
		return s.found(Problem, fmt.Sprintf("%s was denied (%s)", call, route.Error),
			"allow it in the consumer's role, and look for a Deny in a permissions boundary or in the policy of the resource, its key or a VPC endpoint")
	case probe.Unreachable:
		return s.found(Problem, fmt.Sprintf("%s has no route (%s)", call, route.Error),
			fmt.Sprintf("give the consumer's subnets a NAT gateway or a VPC endpoint for %s, and let its security group reach port 443", service))
	case probe.Missing:
		return s.found(Problem, fmt.Sprintf("%s found no such resource (%s)", call, route.Error), "create it again, or correct its name; SQS also says this of a queue that the role may not see")
	case probe.Failed:
		return s.found(Problem, fmt.Sprintf("%s failed (%s)", call, route.Error), "probe again, in case it was an outage")
	}
	return s.found(Unknown, fmt.Sprintf("%s was not tried (%s)", call, route.Error), "") // as is an outcome of a later release
}
