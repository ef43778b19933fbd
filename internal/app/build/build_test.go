package build_test

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
)

// printing is a main package that imports nothing, so that it links quickly.
func printing(text string) string {
	return fmt.Sprintf("package main\nfunc main() { print(%q) }\n", text)
}

const usesShared = "package main\nimport \"app/shared\"\nfunc main() { print(shared.Text) }\n"

func sharedText(text string) string { return fmt.Sprintf("package shared\nvar Text = %q\n", text) }

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func newApp(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my app & $more")
	write(t, dir, map[string]string{"go.mod": "module app\ngo 1.26\n"})
	write(t, dir, files)
	return dir
}

func consumersIn(app string, ids ...string) []build.Consumer {
	var consumers []build.Consumer
	for _, id := range ids {
		consumers = append(consumers, build.Consumer{ID: id, Dir: filepath.Join(app, "queues", id)})
	}
	return consumers
}

func mustBuild(t *testing.T, consumers []build.Consumer, options build.Options) map[string]build.Binary {
	t.Helper()
	binaries, err := build.Build(t.Context(), consumers, options)
	if err != nil {
		t.Fatal(err)
	}
	return binaries
}

// wantPrints has the binary write to a file: print drops the rest of its text if a signal comes while a pipe is full.
func wantPrints(t *testing.T, binary build.Binary, want string) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(binary.Path)
	command.Stdout, command.Stderr = output, output
	runErr := errors.Join(command.Run(), output.Close())
	got, readErr := os.ReadFile(output.Name())
	if err := errors.Join(runErr, readErr); err != nil || string(got) != want {
		t.Errorf("%s printed %q, %v; want %q", binary.Path, got, err, want)
	}
}

func TestEachQueueGetsItsOwnBinary(t *testing.T) {
	t.Parallel()
	folders := map[string]string{"a": "one/cmd", "b": "two/cmd", "c": "queues/c", "v2": "queues/v2", "root": ".", "own": "own/cmd"}
	files := map[string]string{"own/go.mod": "module own\ngo 1.26\n"}
	for id, folder := range folders {
		files[folder+"/main.go"] = printing(id)
	}
	app := newApp(t, files)
	var consumers []build.Consumer
	for id, folder := range folders {
		consumers = append(consumers, build.Consumer{ID: id, Dir: filepath.Join(app, folder)})
	}
	binaries := mustBuild(t, consumers, build.Options{Dir: t.TempDir()})
	for id := range folders {
		wantPrints(t, binaries[id], id)
		if entries, _ := os.ReadDir(filepath.Dir(binaries[id].Path)); len(entries) != 1 || !strings.HasPrefix(entries[0].Name(), "bootstrap") {
			t.Errorf("%s: its folder holds %v, want only bootstrap", id, entries)
		}
	}
}

func TestHashFollowsImportsAndNotTheFolder(t *testing.T) {
	t.Parallel()
	// The change lies far into the file, and leaves the size as it was.
	padding := strings.Repeat("x", 50_000)
	files := map[string]string{"queues/a/main.go": usesShared, "queues/b/main.go": printing("b"), "shared/s.go": sharedText(padding + "1")}
	app, options := newApp(t, files), build.Options{Dir: t.TempDir()}
	before := mustBuild(t, consumersIn(app, "a", "b"), options)

	other := newApp(t, files)
	write(t, other, map[string]string{".git/HEAD": "not a repository"})
	if elsewhere := mustBuild(t, consumersIn(other, "a"), build.Options{Dir: t.TempDir()}); elsewhere["a"].Hash != before["a"].Hash {
		t.Error("the hash changed with the folder")
	}

	write(t, app, map[string]string{"shared/s.go": sharedText(padding + "2")})
	after := mustBuild(t, consumersIn(app, "a", "b"), options)
	if after["a"].Hash == before["a"].Hash || after["b"] != before["b"] {
		t.Errorf("want a new binary for a alone; before %v, after %v", before, after)
	}
	wantPrints(t, before["a"], padding+"1")
	wantPrints(t, after["a"], padding+"2")
}

func TestHashIsThatOfTheBinaryWhetherItIsNewKeptOrBack(t *testing.T) {
	t.Parallel()
	app, options := newApp(t, nil), build.Options{Dir: t.TempDir()}
	for _, text := range []string{"one", "one", "two", "one"} {
		write(t, app, map[string]string{"queues/a/main.go": printing(text)})
		binary := mustBuild(t, consumersIn(app, "a"), options)["a"]
		wantPrints(t, binary, text)
		if content, err := os.ReadFile(binary.Path); err != nil || binary.Hash != fmt.Sprintf("%x", sha256.Sum256(content)) {
			t.Errorf("with %q the hash %s is not the binary's (%v)", text, binary.Hash, err)
		}
	}
}

func TestUnchangedConsumersAreNotLinkedAgain(t *testing.T) {
	app := newApp(t, map[string]string{"queues/a/main.go": printing("a"), "queues/b/main.go": printing("b")})
	options := build.Options{Dir: t.TempDir()}
	linked := func(flags string) bool {
		options.Target.Build.LDFlags = flags
		trace := filepath.Join(t.TempDir(), "actions.json")
		t.Setenv("GOFLAGS", "'-debug-actiongraph="+trace+"'")
		mustBuild(t, consumersIn(app, "a", "b"), options)
		actions, err := os.ReadFile(trace)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(actions), "importcfg.link")
	}
	const prod = "-X main.env=prod"
	if got := []bool{linked(""), linked(""), linked(prod), linked(""), linked(prod)}; !slices.Equal(got, []bool{true, false, true, false, false}) {
		t.Errorf("the linker ran %v; want only the first time for each env's flags", got)
	}
}

func TestStaticForLambdaWhateverTheHost(t *testing.T) {
	for name, value := range map[string]string{"CGO_ENABLED": "1", "GOOS": "windows", "GOARCH": "386", "GOFLAGS": "-buildmode=pie -race"} {
		t.Setenv(name, value)
	}
	app := newApp(t, map[string]string{"queues/a/main.go": "//go:build lambda.norpc && !cgo\n\n" + printing("a")})
	binary := mustBuild(t, consumersIn(app, "a"), build.Options{Dir: t.TempDir(), Target: build.Target{OS: "linux", Arch: "arm64"}})["a"]
	file, err := elf.Open(binary.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Machine != elf.EM_AARCH64 || file.Section(".interp") != nil {
		t.Errorf("machine %v, interpreter %v; want static arm64", file.Machine, file.Section(".interp"))
	}
}

func TestFailuresNameTheirQueues(t *testing.T) {
	t.Parallel()
	app := newApp(t, map[string]string{
		"queues/a/main.go": usesShared, "queues/b/main.go": usesShared, "shared/s.go": "package shared\nvar Text = oops\n",
		"queues/good/main.go": printing("good"), "queues/lib/main.go": printing("was main"),
		"queues/nomain/main.go": "package main\n",
	})
	options := build.Options{Dir: t.TempDir()}
	mustBuild(t, consumersIn(app, "lib"), options)
	write(t, app, map[string]string{"queues/lib/main.go": "package lib\n"})

	binaries, err := build.Build(t.Context(), consumersIn(app, "a", "good", "lib", "b", "nomain"), options)
	if failed := new(build.CompileError); !errors.As(err, &failed) || len(failed.Failures) != 3 || len(binaries) != 1 {
		t.Fatalf("Build() = %v, %v; want one binary and three failures", binaries, err)
	}
	for _, want := range []string{`queues "a", "b": their`, "s.go:2:12: undefined: oops", `queue "lib"`, "holds package lib", `queue "nomain"`, "main is undeclared"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q:\n%v", want, err)
		}
	}
	wantPrints(t, binaries["good"], "good")
}

func TestBuildsShareTheKeptFolder(t *testing.T) {
	t.Parallel()
	apps := []string{newApp(t, map[string]string{"queues/a/main.go": printing("0")}), newApp(t, map[string]string{"queues/a/main.go": printing("1")})}
	options := build.Options{Dir: t.TempDir()}
	built := make([]map[string]build.Binary, 4)
	failures := make([]error, len(built))
	var builds sync.WaitGroup
	for i := range built {
		builds.Go(func() { built[i], failures[i] = build.Build(t.Context(), consumersIn(apps[i%2], "a"), options) })
	}
	builds.Wait()
	if err := errors.Join(failures...); err != nil {
		t.Fatal(err)
	}
	for i, binaries := range built {
		wantPrints(t, binaries["a"], fmt.Sprint(i%2))
	}
}

func TestKeptFolderStaysSmall(t *testing.T) {
	t.Parallel()
	app, options := newApp(t, nil), build.Options{Dir: t.TempDir()}
	kept := func() int {
		binaries, _ := filepath.Glob(filepath.Join(options.Dir, "*", "*", "bootstrap*"))
		return len(binaries)
	}
	for i := range 6 {
		write(t, app, map[string]string{"queues/a/main.go": printing(fmt.Sprint(i))})
		mustBuild(t, consumersIn(app, "a"), options)
	}
	if kept() != 4 {
		t.Errorf("%d versions kept, want 4", kept())
	}
	if err := os.RemoveAll(app); err != nil {
		t.Fatal(err)
	}
	if mustBuild(t, nil, options); kept() != 0 {
		t.Errorf("%d versions kept of a consumer that is gone", kept())
	}
}

func TestImports(t *testing.T) {
	t.Parallel()
	app := newApp(t, map[string]string{
		"queues/a/main.go": usesShared, "queues/broken/main.go": "packag main",
		"shared/s.go":       "package shared\nimport (_ \"embed\"; _ \"app/deep\")\n//go:embed t/text.txt\nvar Text string\n",
		"shared/t/text.txt": "hello", "deep/d.go": "package deep\n", "unused/u.go": "package unused\n",
	})
	got, err := build.Imports(t.Context(), consumersIn(app, "a", "broken"), build.Target{})
	if err != nil {
		t.Fatal(err)
	}
	in := func(names ...string) []string {
		for i := range names {
			names[i] = filepath.Join(app, names[i])
		}
		return names
	}
	if a := got["a"]; !slices.Equal(a.Packages, []string{"app/deep", "app/queues/a", "app/shared"}) ||
		!slices.Equal(a.Dirs, in("deep", "queues/a", "shared")) || !slices.Equal(a.Files, in("go.mod", "shared/t/text.txt")) {
		t.Errorf("a depends on %+v", a)
	}
	if !slices.Equal(got["broken"].Dirs, in("queues/broken")) {
		t.Errorf("broken depends on %+v, want its own folder", got["broken"])
	}
}

func TestFind(t *testing.T) {
	app := newApp(t, map[string]string{
		"queues/a/main.go": printing(""), "src/queues/b/main.go": printing(""), "queues/b/README.md": "",
		"queues/lib/lib.go": "package lib", "queues/tests/main_test.go": "package main", "queues/typo/main.go": "packag main",
		"src/queues/stray/main.go": printing(""), "queues/_old/main.go": printing(""), "queues/notes.txt": "",
	})
	for id, want := range map[string]string{"a": "queues/a", "b": "src/queues/b", "typo": "queues/typo"} {
		if got, err := build.Of(app, intents.Queue{ID: id}); err != nil || got != (build.Consumer{ID: id, Dir: filepath.Join(app, want)}) {
			t.Errorf("Of(%q) = %v, %v", id, got, err)
		}
	}
	_, err := build.Of(app, intents.Queue{ID: "tests"})
	tried := filepath.Join(app, "queues", "tests") + " and " + filepath.Join(app, "src", "queues", "tests")
	if missing := new(build.NotFoundError); !errors.As(err, &missing) || !strings.Contains(err.Error(), tried) {
		t.Errorf("Of(tests) = %v, want both paths", err)
	}
	if _, err := build.Of(app, intents.Queue{ID: "lib"}); !strings.Contains(fmt.Sprint(err), "must be package main") {
		t.Errorf("Of(lib) = %v", err)
	}
	if got, err := build.At(filepath.Join(app, "queues/a/main.go"), "x"); err != nil || got.Dir != filepath.Join(app, "queues/a") {
		t.Errorf("At(a file) = %v, %v", got, err)
	}
	if got := build.Strays(app, []intents.Queue{{ID: "a"}, {ID: "b"}}); !slices.Equal(got, []string{filepath.Join(app, "src/queues/stray")}) {
		t.Errorf("Strays() = %v", got)
	}
}

func TestRelativePathsStartAtTheRoot(t *testing.T) {
	app := newApp(t, map[string]string{"infra/inner/go.mod": "module inner", "infra/inner/test/x": ""})
	t.Chdir(filepath.Join(app, "infra/inner/test"))
	check := func(root string) {
		t.Helper()
		if got, err := build.Abs("app"); err != nil || got != filepath.Join(app, root, "app") {
			t.Errorf("Abs() = %q, %v; want it in %s", got, err, root)
		}
	}
	check("infra/inner")
	write(t, app, map[string]string{"infra/cdk.json": "{}"})
	check("infra")
}
