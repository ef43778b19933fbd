package constructs_test

import (
	"testing"

	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/intents"
)

// Users' tests often end with jsii.Close, after which CDK knows none of its earlier objects.
func TestNothingThatIsRememberedOutlastsCDK(t *testing.T) {
	for range 2 {
		stack := newStack(t)
		v := mustVenture(t, stack, shop(t, intents.Medium, queues{{ID: "q"}}))
		v.GrantOperate(newRole(stack, "Operator"))
		synth(t, stack).has("VqQueue", `{"ReceiveMessageWaitTimeSeconds": 20}`)
		jsii.Close()
	}
}
