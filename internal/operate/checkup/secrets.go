package checkup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
)

// secrets reads no secret's value.
func (c *checkup) secrets(ctx context.Context) []Finding {
	return forEach(c.Queues, func(queue Queue) (findings []Finding) {
		for _, location := range distinct(queue.Secrets) {
			findings = append(findings, c.secret(ctx, subject{Secret, queue.ID}, location)...)
		}
		return findings
	})
}

func (c *checkup) secret(ctx context.Context, s subject, location string) []Finding {
	config := c.config
	config.Region = cmp.Or(naming.SplitARN(location).Region, config.Region)
	secret, err := secretsmanager.NewFromConfig(config).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &location})
	missing := awsclient.ErrorCode(err) == "ResourceNotFoundException"
	inApp := slices.ContainsFunc(c.stacks, func(stack Stack) bool { return stack.createsSecret(location) })
	switch {
	case missing && inApp && c.BeforeDeploy:
		return s.ok("the deploy creates %s", location)
	case missing:
		return s.found(Problem, fmt.Sprintf("%s does not exist in %s", location, config.Region),
			"create it with aws secretsmanager create-secret, or correct its entry in Secrets")
	case err != nil:
		return c.unread(s, err)
	case secret.DeletedDate != nil:
		return s.found(Problem, location+" is marked for deletion", "run aws secretsmanager restore-secret")
	case !hasCurrentVersion(secret):
		return s.found(Problem, location+" has no value", "give it one with aws secretsmanager put-secret-value")
	}
	return s.ok("%s has a value", location)
}

func hasCurrentVersion(secret *secretsmanager.DescribeSecretOutput) bool {
	for _, stages := range secret.VersionIdsToStages {
		if slices.Contains(stages, "AWSCURRENT") {
			return true
		}
	}
	return false
}
