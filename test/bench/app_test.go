//go:build oracle

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/venturequeue/venturequeue/internal/dev/devevent"
	"github.com/venturequeue/venturequeue/internal/testenv"
)

const module = "github.com/venturequeue/venturequeue"

// The whole app is timed, with CDK's own start, which both sides pay.
func BenchmarkSynth(b *testing.B) {
	synth, app := testenv.Build(b, "./test/bench/synth"), newApp(b, 20, consumerSource)
	running := func(args ...string) func() elapsed {
		return func() elapsed { return timed(func() { run(b, app, synth, args...) }) }
	}
	times := inTurn(3, running(), running("-by-hand"))
	atMost("synth of 20 unchanged consumers, against plain CDK", times[0], times[1], 0.35)
}

// Both sides have the context of cdk.json, and so CDK's validation. Their children's time counts too.
func BenchmarkExampleSynth(b *testing.B) {
	var settings struct{ Context json.RawMessage }
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(testenv.Root(), "cdk.json"))), &settings))
	out, synth := b.TempDir(), testenv.Build(b, "./test/bench/synth")
	running := func(dir, program string, args ...string) func() elapsed {
		return func() elapsed {
			command := exec.Command(program, args...)
			command.Dir, command.Env = dir, append(os.Environ(), "CDK_CONTEXT_JSON="+string(settings.Context), "CDK_OUTDIR="+out)
			if output, err := command.CombinedOutput(); err != nil {
				b.Fatalf("%s: %v\n%s", command, err, output)
			}
			return elapsed(command.ProcessState.UserTime() + command.ProcessState.SystemTime())
		}
	}
	// CfnInclude cannot read the two workers' stacks, which have Fn::GetStackOutput.
	finished := []string{filepath.Join(out, "shop-dev.template.json"), filepath.Join(out, "shop-prod.template.json")}
	times := inTurn(3, running(testenv.Root(), testenv.Build(b, "./examples/app")),
		running(b.TempDir(), synth, "-queues=0"), running(b.TempDir(), synth, finished...))
	atMost("processor time of the example's synth, against an empty CDK app", times[0], times[1], 2.4)
	compare("the same for an app that only includes its two queue stacks' templates", times[2], times[1])
}

// The cost of an app with one queue is taken off, or CDK's start would hide any growth.
// The consumers are empty programs, since 200 real ones take gigabytes.
func BenchmarkSynthGrowth(b *testing.B) {
	synth := testenv.Build(b, "./test/bench/synth")
	memory := map[int][]size{}
	running := func(queues int) func() elapsed {
		app := newApp(b, queues, func(n int) string { return fmt.Sprintf("package main\nfunc main() { print(%d) }\n", n) })
		return func() elapsed {
			return timed(func() { memory[queues] = append(memory[queues], run(b, app, synth, fmt.Sprint("-queues=", queues))) })
		}
	}
	times := inTurn(5, running(1), running(20), running(200))
	atMost("synth time a queue, 200 in eight stacks against 20", (times[2]-times[0])/199, (times[1]-times[0])/19, 1.5)
	atMost("synth memory a queue, 200 in eight stacks against 20", median(memory[200])/200, median(memory[20])/20, 1.5)
}

// Both sides compile a change that the build cache has not seen, with the same flags. vq dev is timed until
// it reports that the new binary takes the queue's messages.
func BenchmarkReload(b *testing.B) {
	app := newApp(b, 1, consumerSource)
	write(filepath.Join(app, "config", "config.go"), `package config
import "`+module+`/intents"
var Venture = intents.Venture{Name: "bench", Queues: []intents.QueueIntent{{ID: "q0"}}, Envs: map[string]intents.Env{"dev": {}}}
`)
	dev, unwatched := testenv.Dev(b, app), newApp(b, 1, consumerSource)
	dev.Await(b, devevent.Running, "q0")
	edits := os.Getpid() * 1000
	edit := func(app string) {
		edits++
		write(filepath.Join(app, "queues", "q0", "main.go"), consumerSource(edits))
	}
	times := inTurn(11,
		func() elapsed {
			return timed(func() {
				edit(app)
				dev.AwaitFunc(b, func(e devevent.Event) bool { return e.Kind == devevent.Running && !e.Unchanged })
			})
		},
		func() elapsed {
			return timed(func() {
				edit(unwatched)
				run(b, unwatched, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-tags=lambda.norpc",
					"-ldflags=-s -w", "-o", "bootstrap", "./queues/q0")
			})
		})
	extra := (times[0] - times[1]) / 1e6
	addRow("vq dev from save to running, against go build", times[0].String(), times[1].String(),
		fmt.Sprintf("%+d ms", int64(extra)), "≤ +300 ms", extra <= 300)
}

func consumerSource(n int) string {
	return fmt.Sprintf(`package main
import ("context"; %q; %q)
func main() { bootstrap.Start(runtime.TaskHandler(func(context.Context, string) (int, error) { return %d, nil }, runtime.Options{})) }
`, module+"/bootstrap", module+"/runtime", n)
}

// newApp makes a module that depends on this checkout, with consumers in queues/q0 and on.
func newApp(b *testing.B, consumers int, source func(n int) string) string {
	dir, root := b.TempDir(), testenv.Root()
	ours := string(must(os.ReadFile(filepath.Join(root, "go.mod"))))
	write(filepath.Join(dir, "go.mod"), strings.Replace(ours, module, "bench", 1)+
		fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, root))
	write(filepath.Join(dir, "go.sum"), string(must(os.ReadFile(filepath.Join(root, "go.sum")))))
	for n := range consumers {
		write(filepath.Join(dir, "queues", fmt.Sprint("q", n), "main.go"), source(n))
	}
	return dir
}

func write(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), 0o644))
}

// run returns the peak memory of the program or of its largest child.
func run(b *testing.B, dir, program string, args ...string) size {
	command := exec.Command(program, args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, output)
	}
	return size(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
