package build

import (
	"context"
	"errors"
	"fmt"
	gobuild "go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Options says what to build for, and where to keep the results.
type Options struct {
	Target Target
	// Dir keeps binaries between runs, and any number of processes may share it.
	// Empty means a folder in the user's cache.
	Dir string
	// Zip asks for each Binary's Zip.
	Zip bool
}

// Binary is a built consumer.
type Binary struct {
	// Path names a file "bootstrap" (".exe" on Windows). Its content never changes,
	// so it can run while another build goes on.
	Path string
	// Zip, if asked for, names the binary packed as Lambda takes it: the same bytes on any system.
	Zip string
	// Hash is 64 hex digits that change when, and only when, the binary does.
	Hash string
}

// CompileError lists the consumers that did not build.
type CompileError struct {
	Failures []Failure
}

// Failure is one complaint of the compiler, and the queues whose consumers it stops.
type Failure struct {
	IDs    []string
	Output string
}

func (e *CompileError) Error() string {
	parts := make([]string, len(e.Failures))
	for i, failure := range e.Failures {
		quoted := make([]string, len(failure.IDs))
		for j, id := range failure.IDs {
			quoted[j] = strconv.Quote(id)
		}
		format := "queue %s: its consumer does not compile:\n%s"
		if len(quoted) > 1 {
			format = "queues %s: their consumers do not compile:\n%s"
		}
		parts[i] = fmt.Sprintf(format, strings.Join(quoted, ", "), failure.Output)
	}
	return strings.Join(parts, "\n")
}

func (e *CompileError) add(id, output string) {
	if i := slices.IndexFunc(e.Failures, func(f Failure) bool { return f.Output == output }); i >= 0 {
		e.Failures[i].IDs = append(e.Failures[i].IDs, id)
		return
	}
	e.Failures = append(e.Failures, Failure{IDs: []string{id}, Output: output})
}

// Build compiles the consumers, with one go build where their modules and folder names
// allow it, and returns their binaries by queue id. Those of one folder share a binary.
// If some do not compile, the error has a *CompileError and the others' binaries are still returned.
func Build(ctx context.Context, consumers []Consumer, options Options) (map[string]Binary, error) {
	b := builder{store: openStore(options), binaries: map[string]Binary{}}
	defer b.store.trim()
	distinct, sharers := oncePerFolder(consumers)
	for _, m := range byModule(distinct) {
		if err := b.buildModule(ctx, m); err != nil {
			return nil, err
		}
	}
	if options.Zip {
		if err := zipAll(b.binaries); err != nil {
			return nil, err
		}
	}
	sharers.share(b.binaries, b.failed.Failures)
	if len(b.failed.Failures) > 0 {
		return b.binaries, errors.Join(&b.failed, b.archiverErr)
	}
	return b.binaries, b.archiverErr
}

type builder struct {
	store    store
	settings goSettings // of the module being built
	binaries map[string]Binary
	failed   CompileError

	archiverErr error
}

func (b *builder) fail(consumer Consumer, output string) {
	if consumer.importPath == archiverPackage {
		b.archiverErr = archiverError(consumer.Dir, output)
		return
	}
	b.failed.add(consumer.ID, output)
}

func (b *builder) buildModule(ctx context.Context, m module) (err error) {
	b.settings, err = readGoSettings(ctx, m.dir, b.store.target)
	if output, refused := errors.AsType[refusal](err); refused {
		for _, consumer := range m.consumers {
			b.fail(consumer, string(output))
		}
		return nil
	} else if err != nil {
		return err
	}
	for _, batch := range batches(module{m.dir, b.mainPackages(m.consumers)}) {
		if err := b.build(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// mainPackages fails the consumers that are libraries, which go build would pass over in silence.
func (b *builder) mainPackages(consumers []Consumer) []Consumer {
	platform := gobuild.Default
	platform.GOOS, platform.GOARCH = b.store.target.OS, b.store.target.Arch
	platform.CgoEnabled, platform.BuildTags = false, b.settings.tags(b.store.target)
	return slices.DeleteFunc(slices.Clone(consumers), func(consumer Consumer) bool {
		found, _ := platform.ImportDir(consumer.Dir, 0) // the compiler words any fault better
		isLibrary := consumer.importPath == "" && found.Name != "" && found.Name != "main"
		if isLibrary {
			b.fail(consumer, describeNotMain(consumer.Dir, found.Name))
		}
		return isLibrary
	})
}

var majorVersion = regexp.MustCompile(`^v[0-9]+$`)

// batches splits consumers so that, in each batch of several, go build names every
// binary after its folder and no two names clash.
func batches(m module) []module {
	var alone, rounds []module
	uses := map[string]int{}
	for _, consumer := range m.consumers {
		name := strings.ToLower(consumer.name())
		if consumer.Dir == m.dir && consumer.importPath == "" || majorVersion.MatchString(name) {
			alone = append(alone, module{m.dir, []Consumer{consumer}})
			continue
		}
		round := uses[name]
		uses[name]++
		if round == len(rounds) {
			rounds = append(rounds, module{dir: m.dir})
		}
		rounds[round].consumers = append(rounds[round].consumers, consumer)
	}
	return append(alone, rounds...)
}

func (b *builder) build(ctx context.Context, batch module) error {
	err := b.compile(ctx, batch)
	var output refusal
	if !errors.As(err, &output) {
		return err
	}
	if len(batch.consumers) == 1 {
		b.fail(batch.consumers[0], string(output)+cgoHint(ctx, batch, b.settings, b.store.target, string(output)))
		return nil
	}
	// The compiler names packages. Halving finds the queues, and builds the sound ones.
	for half := range slices.Chunk(batch.consumers, (len(batch.consumers)+1)/2) {
		if err := b.build(ctx, module{batch.dir, half}); err != nil {
			return err
		}
	}
	return nil
}

// compile builds into a private folder, so that it needs no lock. The folder starts with
// links to the last binaries, and go build skips the linker for those that are current.
func (b *builder) compile(ctx context.Context, batch module) error {
	scratch, err := b.store.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	outputOf := func(consumer Consumer) string {
		return filepath.Join(scratch, b.store.target.executable(consumer.name()))
	}
	for _, consumer := range batch.consumers {
		b.store.restore(consumer, outputOf(consumer))
	}
	destination := scratch + string(filepath.Separator)
	if len(batch.consumers) == 1 {
		destination = outputOf(batch.consumers[0])
	}
	target := b.store.target
	args := slices.Concat(b.settings.commonFlags(target), b.settings.linkerFlags(target), []string{"-o", destination}, batch.patterns())
	if _, err := runGo(ctx, batch.dir, target.variables(), "build", args...); err != nil {
		return err
	}
	for _, consumer := range batch.consumers {
		b.binaries[consumer.ID], err = b.store.keep(consumer, outputOf(consumer))
		if err != nil {
			return fmt.Errorf("queue %q: cannot keep its built consumer: %w", consumer.ID, err)
		}
	}
	return nil
}
