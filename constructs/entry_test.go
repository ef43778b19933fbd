package constructs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/testenv"
)

func TestSynthRefusesHandlersThatDoNotMatchTheQueues(t *testing.T) {
	props := shop(t, intents.Small, queues{{ID: "kept"}, {ID: "renamed"}})
	props.Venture.Entry = "cmd/worker"
	props.AppDir = testenv.NewApp(t, map[string]string{"cmd/worker/main.go": `package main
import ("github.com/venturequeue/venturequeue/bootstrap"; "github.com/venturequeue/venturequeue/runtime")
func main() { bootstrap.StartAll(runtime.Handlers{"kept": nil, "old": nil}) }`}).Dir
	_, err := constructs.NewVenture(buildingStack(t), "V", props)
	wantParts(t, fmt.Sprint(err), `queue "renamed" has no handler`, `handler "old" has no queue`)
}

func TestAQueueNeedsNoSecretsForTheOthersOfItsEntry(t *testing.T) {
	props := shop(t, intents.Small, queues{{ID: "plain"}, {ID: "paying", Secrets: map[string]string{"KEY": "shop/key"}}})
	props.Venture.Entry = "cmd/worker"
	props.AppDir = testenv.NewApp(t, map[string]string{"cmd/worker/main.go": `package main
import _ "github.com/venturequeue/venturequeue/runtime/secret"
func main() {}`}).Dir
	warningsAtSynth := func() string {
		stack := buildingStack(t)
		v := mustVenture(t, stack, props)
		synth(t, stack)
		return annotations(v.Queue("plain"), "warning")
	}
	if warnings := warningsAtSynth(); strings.Contains(warnings, "has no Secrets") {
		t.Error(warnings)
	}

	props.Venture.Queues[1].Secrets = nil
	wantParts(t, warningsAtSynth(), "has no Secrets")
}
