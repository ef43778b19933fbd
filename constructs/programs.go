package constructs

import (
	"errors"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
)

// compileQueues builds the Lambda consumers and the archiver. Of a worker that is among the app's programs
// it lists only the imports, since NewVentureWorker or the user builds that.
func compileQueues(stack awscdk.Stack, specs []*queueSpec, archive *archive) error {
	var programs []*program
	if archive.isNew() {
		programs = append(programs, &archive.archiver)
	}
	for _, spec := range specs {
		spec.declaredWith = specs
		spec.program.target = spec.function.buildTarget(spec.flags)
		if !spec.ExternalConsumer {
			spec.program.need = need{imports: true, binary: true, zip: true}.in(spec.stack)
		} else if worker, err := build.Of(spec.appDir, spec.Queue); err == nil {
			spec.program.source, spec.program.need = worker, need{imports: true}.in(spec.stack)
		}
		programs = append(programs, &spec.program)
	}
	return compile(stack, programs...)
}

// checkHandlers refuses a compiled main package whose runtime.Handlers do not match the queues.
func checkHandlers(specs []*queueSpec, plan intents.Plan) error {
	served := map[string][]string{} // by folder
	for _, spec := range specs {
		if !spec.ExternalConsumer {
			served[spec.program.source.Dir] = append(served[spec.program.source.Dir], spec.ID)
		}
	}
	var problems []error
	for _, spec := range specs {
		if ids := served[spec.program.source.Dir]; ids != nil && spec.program.binary.Path != "" {
			problems = append(problems, build.CheckHandlers(spec.program.imports.HandlerIDs(), ids, plan.Queues))
			delete(served, spec.program.source.Dir)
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

// code is our own zip, since CDK's would lose the execute bit on Windows. With the hash, CDK neither
// reads nor copies one that it has staged before. If the build was skipped, nothing of its folder stands in.
func (p *program) code() awslambda.Code {
	if p.binary.Zip == "" {
		return awslambda.Code_FromAsset(&p.source.Dir, &awss3assets.AssetOptions{
			AssetHashType: awscdk.AssetHashType_CUSTOM, AssetHash: new("not built"), Exclude: jsii.Strings("*", ".*"),
		})
	}
	return awslambda.Code_FromAsset(&p.binary.Zip, &awss3assets.AssetOptions{AssetHashType: awscdk.AssetHashType_CUSTOM, AssetHash: &p.binary.Hash})
}
