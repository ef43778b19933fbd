package constructs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/intents"
)

var managedAlias = regexp.MustCompile(`alias/aws/[\w-]+`)

// awsManagedAlias returns the alias of a key that AWS manages, or "". Only its own service
// can use such a key, and only on behalf of the account's own principals.
func awsManagedAlias(key awskms.IKey) string { return managedAlias.FindString(*key.KeyArn()) }

const howToReplaceKey = "use a key of your own, or omit EncryptionKey: the queues are encrypted without it"

func checkKey(key awskms.IKey, stack awscdk.Stack, queues []intents.Queue, topics []intents.Topic) error {
	if key == nil {
		return nil
	}
	alias, cannot := awsManagedAlias(key), ""
	switch {
	case alias == "":
	case alias != "alias/aws/sqs":
		cannot = "SQS cannot use"
	case len(topics) > 0:
		cannot = fmt.Sprintf("SNS cannot use, so topic %q would deliver nothing", topics[0].ID)
	case slices.ContainsFunc(queues, func(q intents.Queue) bool { return q.LargePayloads }):
		cannot = "the bucket of LargePayloads cannot use"
	}
	if cannot != "" {
		return fmt.Errorf("props: EncryptionKey is %s, which %s; %s", alias, cannot, howToReplaceKey)
	}
	return errors.Join(checkRegion("EncryptionKey", *key.Env().Region, stack), checkKeyOfSchedules(key, queues))
}

func allowOnKey(key awskms.IKey, to awsiam.IGrantable, actions []string) awsiam.Grant {
	// Across accounts or Regions, CDK's own grant makes the grantee a principal of the key before it exists.
	if _, ours := key.(awskms.Key); ours {
		if role, ok := roleInAnotherAccount(key, to); ok {
			key.AddToResourcePolicy(admitting(role, key, "*", always(actions)), nil)
			return allow(*key.KeyArn(), to, always(actions))
		}
		if isCreatedInAnotherRegion(key, to) {
			if grant := allow(*key.KeyArn(), to, always(actions)); *grant.Success() { // else it was given by its ARN, and takes no statement
				return grant
			}
		}
	}
	grant := key.Grant(to, *jsii.Strings(actions...)...)
	if *grant.Success() || !strings.HasPrefix(*key.KeyId(), "alias/") || awsManagedAlias(key) != "" {
		return grant
	}
	// Without a feature flag, CDK drops a grant on a key that is imported by its alias.
	return allowByAlias(arnByName(key.Stack(), "kms", "key/*"), *key.KeyId(), to, actions)
}

// isCreatedInAnotherRegion reports whether the app creates the grantee in the key's account, but in a stack of another Region.
func isCreatedInAnotherRegion(key awskms.IKey, to awsiam.IGrantable) bool {
	switch holder := holderOf(to); holder.(type) {
	case awsiam.Role, awsiam.User, awsiam.Group:
		theirs, ours := envOf(homeOf(holder.(awscdk.IResource))), envOf(homeOf(key))
		return differ(theirs.region, ours.region) && !differ(theirs.account, ours.account)
	}
	return false
}

// allowByAlias is for whichever of the keys has the alias, which IAM does not take as a resource.
func allowByAlias(keys, alias string, to awsiam.IGrantable, actions []string) awsiam.Grant {
	return awsiam.Grant_AddToPrincipal(&awsiam.GrantOnPrincipalOptions{
		Grantee: to, Actions: jsii.Strings(actions...), ResourceArns: jsii.Strings(keys),
		Conditions: &map[string]*map[string]any{"ForAnyValue:StringEquals": {"kms:ResourceAliases": alias}},
	})
}

func allowServiceOnKey(at cdkconstructs.IConstruct, key awskms.IKey, service string, when conditions) {
	statement := serviceStatement(service, "*", when, "kms:Decrypt", "kms:GenerateDataKey*")
	if !*key.AddToResourcePolicy(statement, new(true)).StatementAdded {
		warnOfImportedKey(at, key, service)
	}
}

func warnOfImportedKey(at cdkconstructs.IConstruct, key awskms.IKey, service string) {
	warn(at, "imported-key", fmt.Sprintf("%s is an imported KMS key, whose policy this app cannot change. Unless it is a customer "+
		"key that allows %s kms:Decrypt and kms:GenerateDataKey*, that service's messages are lost", pathOf(key), service))
}
