package constructs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/app/build"
)

// program is a main package, and what the go command has found of it.
type program struct {
	source build.Consumer
	target build.Target
	need   need

	binary  build.Binary
	imports build.Dependencies
}

// need is what is wanted of a program.
type need struct{ imports, binary, zip bool }

// in is nothing where CDK skips the stack's assets: under cdk list or cdk destroy, or in a snapshot test.
func (n need) in(stack awscdk.Stack) need {
	if !*bundlingRequired(stack) {
		return need{}
	}
	return n
}

// compiler spares an app's other envs and stacks a run of the go command that would change nothing.
type compiler struct {
	binaries map[programKey]build.Binary
	imports  map[programKey]build.Dependencies
}

type programKey struct {
	source build.Consumer
	target string
}

func (p *program) key() programKey { return programKey{p.source, fmt.Sprintf("%q", p.target)} }

var compilerOf = remembered(func(cdkconstructs.IConstruct) *compiler {
	return &compiler{binaries: map[programKey]build.Binary{}, imports: map[programKey]build.Dependencies{}}
})

// compile fills the programs in. Those of one target share each run of the go command, whose cost is mostly its start.
func compile(stack awscdk.Stack, programs ...*program) error {
	byTarget := map[string][]*program{}
	for _, p := range programs {
		if p.need != (need{}) {
			byTarget[p.key().target] = append(byTarget[p.key().target], p)
		}
	}
	var problems []error
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		problems = append(problems, compilerOf(appOf(stack)).run(byTarget[target]))
	}
	return errors.Join(problems...)
}

func (c *compiler) run(programs []*program) error {
	var listing sync.WaitGroup
	var listErr error
	listing.Go(func() { listErr = c.list(programs) })
	buildErr := c.build(programs)
	listing.Wait()
	if buildErr != nil {
		return buildErr
	}
	for _, p := range programs {
		p.binary, p.imports = c.binaries[p.key()], c.imports[p.key()]
		// A worker that is only listed may be built elsewhere, so a failure to list it stops nothing.
		if p.need.binary && c.mustList(p) {
			return listErr
		}
	}
	return nil
}

func (c *compiler) mustList(p *program) bool {
	_, listed := c.imports[p.key()]
	return p.need.imports && !listed
}

// mustBuild looks for the file, since builds for other envs may have pushed it out of the store.
func (c *compiler) mustBuild(p *program) bool {
	file := c.binaries[p.key()].Path
	if p.need.zip {
		file = c.binaries[p.key()].Zip
	}
	_, err := os.Stat(file)
	return p.need.binary && err != nil
}

func (c *compiler) list(programs []*program) error {
	found, err := build.Imports(context.Background(), sourcesOf(programs, c.mustList), programs[0].target)
	keepResults(c.imports, programs, found)
	return err
}

func (c *compiler) build(programs []*program) error {
	sources := sourcesOf(programs, c.mustBuild)
	if len(sources) == 0 {
		return nil
	}
	zip := slices.ContainsFunc(programs, func(p *program) bool { return p.need.zip })
	built, err := build.Build(context.Background(), sources, build.Options{Target: programs[0].target, Zip: zip})
	keepResults(c.binaries, programs, built)
	return err
}

func sourcesOf(programs []*program, wanted func(*program) bool) (sources []build.Consumer) {
	for _, p := range programs {
		if wanted(p) {
			sources = append(sources, p.source)
		}
	}
	return sources
}

// keepResults files what package build returns by queue ID under each program's key.
func keepResults[Result any](kept map[programKey]Result, programs []*program, byID map[string]Result) {
	for _, p := range programs {
		if result, found := byID[p.source.ID]; found {
			kept[p.key()] = result
		}
	}
}
