//go:build unix

package constructs_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/intents"
)

// watchGo returns a function that says which go build and go list commands have run since it last did.
func watchGo(t *testing.T) func() []string {
	t.Helper()
	installed, err := exec.LookPath("go")
	must(t, err)
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	must(t, os.WriteFile(filepath.Join(dir, "go"), fmt.Appendf(nil, "#!/bin/sh\necho $1 >>'%s'\nexec '%s' \"$@\"\n", log, installed), 0o755))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return func() []string {
		ran, _ := os.ReadFile(log) // missing if none has
		_ = os.Remove(log)
		return slices.Sorted(slices.Values(slices.DeleteFunc(strings.Fields(string(ran)), func(command string) bool { return command == "env" })))
	}
}

func printing(text string) string {
	return fmt.Sprintf("package main\nfunc main() { print(%q) }\n", text)
}

// standInForTheLibrary makes the app a module with a small archiver and runtime/secret, and runs the test in it.
func standInForTheLibrary(t *testing.T, appDir string) {
	t.Helper()
	writeFiles(t, appDir, map[string]string{
		"go.mod": "module github.com/venturequeue/venturequeue\ngo 1.26\n",
		"internal/operate/archiver/lambda/main.go": printing("from the archiver"),
		"runtime/secret/secret.go":                 "package secret\n",
	})
	t.Chdir(appDir)
}

func TestAnAppRunsTheGoCommandOnceForAllItsEnvs(t *testing.T) {
	props := shop(t, intents.Medium, queues{{ID: "a"}, {ID: "b"}, video})
	props.Venture.Envs["other"] = intents.Env{}
	props.Venture.Envs["tagged"] = intents.Env{Build: intents.Build{Tags: []string{"prod"}}}
	standInForTheLibrary(t, props.AppDir)
	ran, first := watchGo(t), buildingStack(t)
	add := func(stack awscdk.Stack, env string) {
		props.Env = env
		mustWorker(t, stack, "W", constructs.VentureWorkerProps{Queue: mustVenture(t, stack, props).Queue("video")})
	}

	add(first, "test")
	wantEqual(t, "for the consumers and the archiver, then the worker", ran(), []string{"build", "build", "list"})
	add(sibling(first, "Other"), "other")
	wantEqual(t, "for a second env", len(ran()), 0)
	add(sibling(first, "Tagged"), "tagged")
	wantEqual(t, "for an env with other tags", ran(), []string{"build", "build", "list"})
	add(buildingStack(t), "test")
	wantEqual(t, "for another app", ran(), []string{"build", "build", "list"})
}

func TestAnEnvIsBuiltAgainIfOthersHavePushedItsBinaryOut(t *testing.T) {
	props, first := shop(t, intents.Small, queues{{ID: "q"}}), buildingStack(t)
	const distinct = 6
	for i := range distinct + 1 {
		props.Env = fmt.Sprint("env", i)
		props.Venture.Envs[props.Env] = intents.Env{Preset: intents.Small, Build: intents.Build{LDFlags: fmt.Sprint("-X main.env=", i%distinct)}}
		if problem := panicOf(func() { mustVenture(t, sibling(first, props.Env), props) }); problem != "" {
			t.Errorf("%s: %s", props.Env, problem)
		}
	}
}

func TestTheArchiverIsNotTakenForAConsumerThatSharesItsNameOrFolder(t *testing.T) {
	props := shop(t, intents.Medium, queues{{ID: "lambda"}, {ID: "top", Entry: "."}})
	standInForTheLibrary(t, props.AppDir)
	writeFiles(t, props.AppDir, map[string]string{"queues/lambda/main.go": printing("from lambda"), "main.go": printing("from the top")})
	stack := buildingStack(t)
	mustVenture(t, stack, props)
	tpl := synth(t, stack)
	for id, text := range map[string]string{"VlambdaConsumer": "from lambda", "VtopConsumer": "from the top", "VentureQueueArchiveFunction": "from the archiver"} {
		wantEqual(t, id+" has its own code", bytes.Contains(staged(t, stack, tpl.at(id, "Code.S3Key").(string)), []byte(text)), true)
	}
}

func TestAWorkerThatIsBuiltElsewhereNeedNotBuildHere(t *testing.T) {
	props := shop(t, intents.Small, queues{{ID: "function"}, {ID: "cgo", ExternalConsumer: true}, {ID: "module", ExternalConsumer: true}})
	writeFiles(t, props.AppDir, map[string]string{"queues/cgo/main.go": "package main\nfunc main() { oops() }\n", "queues/module/go.mod": "nonsense"})
	stack := buildingStack(t)
	v := mustVenture(t, stack, props)
	_, err := constructs.NewVentureWorker(stack, "W", &constructs.VentureWorkerProps{Queue: v.Queue("module")})
	wantParts(t, fmt.Sprint(err), `queue "module"`, "go.mod")
}

func TestOnlyAConsumerThatReadsSecretsAndHasNoneIsWarned(t *testing.T) {
	secrets := map[string]string{"TOKEN": "shop/token"}
	all := queues{
		{ID: "has", Secrets: secrets}, {ID: "lacks"}, {ID: "shares", Entry: "queues/has"},
		{ID: "worker-has", ExternalConsumer: true, Secrets: secrets}, {ID: "worker-lacks", ExternalConsumer: true},
		{ID: "first", ExternalConsumer: true}, {ID: "second", ExternalConsumer: true, Secrets: secrets},
	}
	props, stack := shop(t, intents.Small, all), buildingStack(t)
	standInForTheLibrary(t, props.AppDir)
	for _, queue := range all {
		writeFiles(t, props.AppDir, map[string]string{
			"queues/" + queue.ID + "/main.go": "package main\nimport _ \"github.com/venturequeue/venturequeue/runtime/secret\"\nfunc main() {}\n",
		})
	}
	v := mustVenture(t, stack, props)
	entries := map[string]string{"second": filepath.Join(props.AppDir, "queues/first")}
	for _, queue := range all {
		if queue.ExternalConsumer {
			mustWorker(t, stack, queue.ID, constructs.VentureWorkerProps{Queue: v.Queue(queue.ID), Entry: entries[queue.ID]})
		}
	}
	writeFiles(t, props.AppDir, map[string]string{"plain/main.go": printing("no secret")})
	mustWorker(t, stack, "Another", constructs.VentureWorkerProps{Queue: v.Queue("worker-lacks"), Entry: filepath.Join(props.AppDir, "plain")})
	synth(t, stack)
	for _, queue := range all {
		warned := strings.Contains(annotations(v.Queue(queue.ID), "warning"), "has no Secrets")
		wantEqual(t, queue.ID+" is warned", warned, strings.HasSuffix(queue.ID, "lacks"))
	}
}
