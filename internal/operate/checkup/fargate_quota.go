package checkup

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/base/redact"
	"github.com/venturequeue/venturequeue/internal/base/units"
)

const cpuUnitsPerCore = 1024

// capacity is a kind of Fargate, each of which has its own quota.
type capacity struct{ provider, quotaName, quotaCode string }

var (
	onDemand = capacity{"FARGATE", "Fargate On-Demand vCPU resource count", "L-3032A538"}
	spot     = capacity{"FARGATE_SPOT", "Fargate Spot vCPU resource count", "L-36FBB829"}
)

// polled returns the ids of the queues that may have a worker.
func (c *checkup) polled() (ids []string) {
	for _, queue := range c.Queues {
		if !queue.OnLambda {
			ids = append(ids, queue.ID)
		}
	}
	return ids
}

func (c *checkup) fargateQuota(ctx context.Context) (findings []Finding) {
	const synthesize = "run cdk synth, or pass --cdk-out"
	s, polled := subject{check: FargateQuota}, c.polled()
	switch {
	case len(polled) == 0:
		return nil
	case c.synthErr != nil:
		return s.found(Unknown, "the synth that would tell how large the workers are failed: "+redact.Text(c.synthErr.Error()), synthesize)
	case len(c.stacks) == 0:
		return s.found(Unknown, "only a synth of this env tells how large its workers are", synthesize)
	}
	for _, kind := range []capacity{onDemand, spot} {
		wanted := 0.0
		for _, stack := range c.stacks {
			wanted += stack.coresOfWorkers(polled, kind)
		}
		if wanted > 0 {
			findings = append(findings, c.cores(ctx, s, kind, wanted)...)
		}
	}
	return findings
}

func (c *checkup) cores(ctx context.Context, s subject, kind capacity, wanted float64) []Finding {
	allowed, err := c.serviceQuota(ctx, kind.quotaCode)
	if err != nil {
		return c.unread(s, err)
	}
	message := fmt.Sprintf("the workers scale to %s vCPUs of %s, and the account allows %s", units.Number(wanted), kind.provider, units.Number(allowed))
	fix := fmt.Sprintf("raise the quota %q (%s) to %s, or lower MaxTasks or CPU", kind.quotaName, kind.quotaCode, units.Number(2*wanted))
	switch {
	case wanted > allowed:
		return s.found(Problem, message, fix)
	case 2*wanted > allowed:
		return s.found(Warning, message+", but a deploy at the peak runs every task twice", fix)
	}
	return s.found(OK, message, "")
}

func (c *checkup) serviceQuota(ctx context.Context, code string) (float64, error) {
	client, service := servicequotas.NewFromConfig(c.config), new("fargate")
	applied, err := client.GetServiceQuota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: service, QuotaCode: &code})
	if err == nil {
		return aws.ToFloat64(applied.Quota.Value), nil
	}
	if awsclient.ErrorCode(err) != "NoSuchResourceException" { // which says that the account has no value of its own
		return 0, err
	}
	byDefault, err := client.GetAWSDefaultServiceQuota(ctx, &servicequotas.GetAWSDefaultServiceQuotaInput{ServiceCode: service, QuotaCode: &code})
	if err != nil {
		return 0, err
	}
	return aws.ToFloat64(byDefault.Quota.Value), nil
}

// coresOfWorkers is the most vCPUs of one kind that the workers of these queues run on.
func (s Stack) coresOfWorkers(queueIDs []string, kind capacity) (cores float64) {
	for id, service := range s.ofType("AWS::ECS::Service") {
		for taskID, task := range s.ofType("AWS::ECS::TaskDefinition") {
			if service.Properties.TaskDefinition.refersTo(taskID) && slices.Contains(queueIDs, task.consumes()) {
				cores += float64(s.mostTasks(id)*task.Properties.Cpu.number()) / cpuUnitsPerCore * service.shareOf(kind)
			}
		}
	}
	return cores
}

func (s Stack) mostTasks(serviceID string) int {
	for _, target := range s.ofType("AWS::ApplicationAutoScaling::ScalableTarget") {
		if target.Properties.ResourceID.refersTo(serviceID) {
			return target.Properties.MaxCapacity.number()
		}
	}
	return s.resources[serviceID].Properties.DesiredCount.number()
}

// shareOf is the part of a service's tasks that run on this kind of capacity.
func (r resource) shareOf(kind capacity) float64 {
	weights, total := map[string]int{}, 0
	for _, entry := range r.Properties.CapacityProviderStrategy {
		weights[string(entry.CapacityProvider)] += entry.Weight.number()
		total += entry.Weight.number()
	}
	if total == 0 {
		weights[onDemand.provider], total = 1, 1
	}
	return float64(weights[kind.provider]) / float64(total)
}
