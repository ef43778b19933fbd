package constructs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
)

var goArch = map[string]string{"arm64": "arm64", "x86_64": "amd64"}

// compile builds the consumers, once for each architecture. It skips
// those in stacks whose assets CDK does not need: under cdk list or cdk destroy, or in a snapshot test.
func compile(specs []*queueSpec) error {
	byArch := map[string][]*queueSpec{}
	for _, spec := range specs {
		if spec.source.Dir != "" && *spec.stack.BundlingRequired() {
			arch := spec.function.goArch()
			byArch[arch] = append(byArch[arch], spec)
		}
	}
	var problems []error
	for _, arch := range slices.Sorted(maps.Keys(byArch)) {
		problems = append(problems, compileFor(build.Target{OS: "linux", Arch: arch, Build: byArch[arch][0].flags}, byArch[arch]))
	}
	return errors.Join(problems...)
}

func compileFor(target build.Target, built []*queueSpec) error {
	var sources []build.Consumer
	for _, spec := range built {
		sources = append(sources, spec.source)
	}
	options := build.Options{Target: target, Zip: !built[0].ExternalConsumer}
	got, err := oncePerApp(built[0].stack, fmt.Sprintf("consumers %#v %#v", sources, options), func() (compiled, error) {
		return compileSources(sources, options)
	})
	if err != nil {
		return err
	}
	for _, spec := range built {
		spec.binary, spec.imports = got.binaries[spec.ID], got.imports[spec.ID]
		spec.entryHasSecrets = slices.ContainsFunc(built, func(other *queueSpec) bool {
			return other.source.Dir == spec.source.Dir && len(other.Secrets) > 0
		})
	}
	return nil
}

// compiled is by queue ID.
type compiled struct {
	binaries map[string]build.Binary
	imports  map[string]build.Dependencies
}

func compileSources(sources []build.Consumer, options build.Options) (compiled, error) {
	var imports map[string]build.Dependencies
	listed := make(chan error, 1)
	go func() {
		var err error
		imports, err = build.Imports(context.Background(), sources, options.Target)
		listed <- err
	}()
	binaries, err := build.Build(context.Background(), sources, options)
	err = cmp.Or(err, <-listed)
	return compiled{binaries, imports}, err
}

type goRun struct {
	app  cdkconstructs.IConstruct
	what string
}

var goRuns sync.Map // the result of each goRun that succeeded

// oncePerApp spares an app's other envs a run of the go command that would change nothing.
// what must name all that the run depends on.
func oncePerApp[T any](scope cdkconstructs.Construct, what string, run func() (T, error)) (T, error) {
	key := goRun{scope.Node().Root(), what}
	if kept, found := goRuns.Load(key); found {
		return kept.(T), nil
	}
	result, err := run()
	if err == nil {
		goRuns.Store(key, result)
	}
	return result, err
}

// checkHandlers refuses a compiled main package whose runtime.Handlers do not match the queues.
func checkHandlers(specs []*queueSpec, plan intents.Plan) error {
	served := map[string][]string{} // by folder
	for _, spec := range specs {
		served[spec.source.Dir] = append(served[spec.source.Dir], spec.ID)
	}
	var problems []error
	for _, spec := range specs {
		if ids := served[spec.source.Dir]; ids != nil && spec.binary.Path != "" {
			problems = append(problems, build.CheckHandlers(spec.imports.HandlerIDs(), ids, plan.Queues))
			delete(served, spec.source.Dir)
		}
	}
	return errors.Join(problems...)
}

// appDirOr makes a given path absolute. With none, it finds the app's folder.
func appDirOr(given string) (string, error) {
	if project, found := build.Project(); found && given == "" {
		return project, nil
	}
	return build.Abs(given)
}

func (s *queueSpec) code() awslambda.Code { return codeOf(s.binary, s.source.Dir) }

// codeOf is our own zip, since CDK's would lose the execute bit on Windows. With the hash, CDK neither
// reads nor copies one that it has staged before. If the build was skipped, nothing of dir stands in.
func codeOf(binary build.Binary, dir string) awslambda.Code {
	if binary.Zip == "" {
		return awslambda.Code_FromAsset(&dir, &awss3assets.AssetOptions{
			AssetHashType: awscdk.AssetHashType_CUSTOM, AssetHash: new("not built"), Exclude: jsii.Strings("*", ".*"),
		})
	}
	return awslambda.Code_FromAsset(&binary.Zip, &awss3assets.AssetOptions{AssetHashType: awscdk.AssetHashType_CUSTOM, AssetHash: &binary.Hash})
}
