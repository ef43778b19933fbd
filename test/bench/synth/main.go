// Command synth is a CDK app with many queues, made by VentureQueue or by hand.
// It runs in an app's folder, whose consumers are queues/q0, queues/q1 and so on.
// Given the files of finished templates, it only includes those.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambdaeventsources"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/cloudformationinclude"
	"github.com/aws/jsii-runtime-go"

	"github.com/venturequeue/venturequeue/constructs"
	"github.com/venturequeue/venturequeue/intents"
)

const queuesPerStack = 25

func main() {
	count := flag.Int("queues", 20, "how many queues")
	byHand := flag.Bool("by-hand", false, "use plain CDK, with one go build for each consumer")
	flag.Parse()
	ids := make([]string, *count)
	for i := range ids {
		ids[i] = fmt.Sprint("q", i)
	}
	define := withVentureQueue
	if *byHand {
		define = withPlainCDK
	}
	if *count == 0 {
		define = oneEmptyStack
	}
	if flag.NArg() > 0 {
		define = includeTemplates
	}

	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new("cdk.out")})
	if err := define(app, ids); err != nil {
		log.Fatal(err)
	}
	app.Synth(nil)
	jsii.Close()
}

// oneEmptyStack has the one resource that CDK's validation asks for.
func oneEmptyStack(app awscdk.App, _ []string) error {
	awscdk.NewCfnWaitConditionHandle(awscdk.NewStack(app, new("empty"), nil), new("Nothing"), nil)
	return nil
}

// includeTemplates leaves CDK nothing to do but to read, write and validate them.
func includeTemplates(app awscdk.App, _ []string) error {
	for i, template := range flag.Args() {
		synthesizer := awscdk.NewDefaultStackSynthesizer(&awscdk.DefaultStackSynthesizerProps{GenerateBootstrapVersionRule: new(false)}) // each has one
		stack := awscdk.NewStack(app, new(fmt.Sprint("stack", i)), &awscdk.StackProps{Synthesizer: synthesizer})
		cloudformationinclude.NewCfnInclude(stack, new("Template"), &cloudformationinclude.CfnIncludeProps{TemplateFile: &template})
	}
	return nil
}

func withVentureQueue(app awscdk.App, ids []string) error {
	// Small has no alarms, as the side by hand has none.
	venture := intents.Venture{Name: "bench", Envs: map[string]intents.Env{"dev": {Preset: intents.Small}}}
	var stacks []awscdk.Stack
	for i, id := range ids {
		venture.Queues = append(venture.Queues, intents.QueueIntent{ID: id})
		if i%queuesPerStack == 0 {
			stacks = append(stacks, awscdk.NewStack(app, new("From-"+id), nil))
		}
	}
	_, err := constructs.NewVenture(stacks[0], "Queues", &constructs.VentureProps{
		Venture: venture, Env: "dev",
		StackFor: func(id string) awscdk.Stack { return stacks[slices.Index(ids, id)/queuesPerStack] },
	})
	return err
}

// withPlainCDK builds each consumer into a fresh folder, as CDK's asset bundling does.
func withPlainCDK(app awscdk.App, ids []string) error {
	builds, err := os.MkdirTemp("", "bundling")
	if err != nil {
		return err
	}
	defer os.RemoveAll(builds)
	stack := awscdk.NewStack(app, new("ByHand"), nil)
	for _, id := range ids {
		dir := filepath.Join(builds, id)
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-tags=lambda.norpc", "-ldflags=-s -w",
			"-o", filepath.Join(dir, "bootstrap"), "./queues/"+id)
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		deadLetters := awssqs.NewQueue(stack, new(id+"Dead"), &awssqs.QueueProps{EnforceSSL: new(true)})
		queue := awssqs.NewQueue(stack, new(id+"Queue"), &awssqs.QueueProps{
			EnforceSSL: new(true), DeadLetterQueue: &awssqs.DeadLetterQueue{Queue: deadLetters, MaxReceiveCount: new(5.0)},
		})
		awslambda.NewFunction(stack, new(id+"Consumer"), &awslambda.FunctionProps{
			Runtime: awslambda.Runtime_PROVIDED_AL2023(), Architecture: awslambda.Architecture_ARM_64(),
			Handler: new("bootstrap"), Code: awslambda.Code_FromAsset(&dir, nil), LogGroup: awslogs.NewLogGroup(stack, new(id+"Logs"), nil),
		}).AddEventSource(awslambdaeventsources.NewSqsEventSource(queue, &awslambdaeventsources.SqsEventSourceProps{ReportBatchItemFailures: new(true)}))
	}
	return nil
}
