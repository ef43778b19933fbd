package constructs

import (
	"errors"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// VentureRemote is another app's queue. It has no resource.
type VentureRemote struct {
	venture *Venture
	remote  intents.Remote
}

// Remote returns the remote with this id. It panics if there is none, naming the nearest.
func (v *Venture) Remote(id string) *VentureRemote {
	remote, found := v.plan.Remote(id)
	if !found {
		var ids []string
		for _, remote := range v.plan.Remotes {
			ids = append(ids, remote.ID)
		}
		panic(unknownID("remote", id, ids))
	}
	return &VentureRemote{v, remote}
}

// GrantSend allows sending to the queue, its KMS key included. A Lambda function, or an alias or
// version of one, also gets the SenderEnvironment. In another account, the owner must allow it too.
func (r *VentureRemote) GrantSend(to awsiam.IGrantable) awsiam.Grant {
	return r.destination().grant(to)
}

// SenderEnvironment returns the variables with which runtime/queue finds the queue, for a
// sender that GrantSend cannot give them to, such as a container.
func (r *VentureRemote) SenderEnvironment() map[string]*string {
	return pointers(r.destination().target.Variables())
}

func (r *VentureRemote) destination() destination {
	arn := naming.SplitARN(r.remote.ARN)
	url := fmt.Sprintf("https://sqs.%s.%s/%s/%s", arn.Region, *awscdk.Aws_URL_SUFFIX(), arn.Account, arn.Resource)
	return destination{path: pathOf(r.venture) + "/" + r.remote.ID, target: envvar.Target{ID: r.remote.ID, QueueURL: url}, allow: r.allow}
}

func (r *VentureRemote) allow(to awsiam.IGrantable) (made []awsiam.Grant) {
	for _, grant := range wiring.RemoteGrants() {
		if grant.On != wiring.OnKey {
			made = append(made, allow(r.remote.ARN, to, grant))
		} else if r.remote.KeyARN != "" {
			made = append(made, allowOnKeyARN(r.remote.KeyARN, to, grant.Actions))
		}
	}
	return made
}

func checkRemotes(plan intents.Plan) error {
	var problems []error
	for _, remote := range plan.Remotes {
		if remote.ARN == "" {
			problems = append(problems, fmt.Errorf("remote %q has no ARN in env %q; give it one in Env.Remotes", remote.ID, plan.Env))
		}
	}
	return errors.Join(problems...)
}

// warnOfRemoteOwners says what this app cannot grant itself.
func warnOfRemoteOwners(v *Venture, home awscdk.Stack) {
	for _, remote := range v.plan.Remotes {
		if owner := naming.SplitARN(remote.ARN).Account; differ(owner, *home.Account()) {
			warn(v, "remote-owner", fmt.Sprintf("remote %q is in account %s, whose owner must allow account %s sqs:SendMessage in the queue's policy, "+
				"and kms:GenerateDataKey and kms:Decrypt in that of any customer's key", remote.ID, owner, *home.Account()))
		}
	}
}
