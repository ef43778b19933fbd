package constructs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// FunctionSettings are the settings of a Lambda consumer that only CDK can express.
// Memory, timeout and variables belong to the intent.
type FunctionSettings struct {
	// Architecture is what the consumer is compiled for and runs on. Nil means arm64.
	Architecture awslambda.Architecture

	// Vpc is the network to run in. Nil means none. It must have a route to SQS and DynamoDB,
	// and to SNS, S3 and Secrets Manager where the consumer uses them. Public subnets have none.
	Vpc awsec2.IVpc

	// VpcSubnets chooses among Vpc's subnets. Nil means its private ones.
	VpcSubnets *awsec2.SubnetSelection

	// SecurityGroups apply within Vpc. Empty means a new group for each consumer.
	SecurityGroups []awsec2.ISecurityGroup

	// Layers are added to the function, in order, and must fit its Architecture. Allowed: at most 5.
	Layers []awslambda.ILayerVersion

	// Role is the function's, made or imported in the queue's stack. It is given the consumer's
	// grants, unless it is immutable. Nil means a new role for each consumer.
	Role awsiam.IRole

	// EphemeralStorageMB is the size of /tmp. Zero means 512. Allowed: 512 to 10,240.
	EphemeralStorageMB int
}

func (s FunctionSettings) architecture() awslambda.Architecture {
	if s.Architecture == nil {
		return awslambda.Architecture_ARM_64()
	}
	return s.Architecture
}

var goArch = map[string]string{"arm64": "arm64", "x86_64": "amd64"}

func (s FunctionSettings) buildTarget(flags intents.Build) build.Target {
	return build.Target{OS: "linux", Arch: goArch[*s.architecture().Name()], Build: flags}
}

func (s FunctionSettings) check(stack awscdk.Stack) error {
	problems := []error{s.checkNetwork(stack), checkArchitecture("props: Function.Architecture", s.architecture())}
	if size := s.EphemeralStorageMB; size != 0 && (size < quota.MinFunctionStorageMB || size > quota.MaxFunctionStorageMB) {
		problems = append(problems, fmt.Errorf("props: Function.EphemeralStorageMB is %d, allowed %d to %d; omit it for %[2]d",
			size, quota.MinFunctionStorageMB, quota.MaxFunctionStorageMB))
	}
	if len(s.Layers) > quota.FunctionLayers {
		return errors.Join(append(problems, fmt.Errorf("props: Function.Layers has %d layers, allowed at most %d; merge or remove some",
			len(s.Layers), quota.FunctionLayers))...)
	}
	for _, layer := range s.Layers {
		problems = append(problems, checkLayer(layer, s.architecture(), stack))
	}
	return errors.Join(problems...)
}

func checkArchitecture(field string, architecture awslambda.Architecture) error {
	if goArch[*architecture.Name()] != "" {
		return nil
	}
	return fmt.Errorf("%s is %q, allowed arm64 or x86_64; use awslambda.Architecture_ARM_64() or awslambda.Architecture_X86_64()", field, *architecture.Name())
}

// chooseFunctions gives each Lambda consumer its settings, and checks them. A mistake that
// several share is reported once.
func chooseFunctions(specs []*queueSpec, props *VentureProps, home awscdk.Stack) error {
	if props.FunctionFor == nil {
		return errors.Join(props.Function.check(home), props.Function.checkRole(specs...))
	}
	var mistakes []string
	queues := map[string][]string{}
	for _, spec := range specs {
		if spec.ExternalConsumer {
			continue
		}
		spec.function = props.FunctionFor(spec.ID, props.Function.clone())
		if err := errors.Join(spec.function.check(spec.stack), spec.function.checkRole(spec)); err != nil {
			if queues[err.Error()] == nil {
				mistakes = append(mistakes, err.Error())
			}
			queues[err.Error()] = append(queues[err.Error()], strconv.Quote(spec.ID))
		}
	}
	var problems []error
	for _, mistake := range mistakes {
		problems = append(problems, fmt.Errorf("FunctionFor %s: %s", strings.Join(queues[mistake], ", "), mistake))
	}
	return errors.Join(problems...)
}

// clone keeps what FunctionFor does to one queue's settings from reaching another's.
func (s FunctionSettings) clone() FunctionSettings {
	s.SecurityGroups, s.Layers = slices.Clone(s.SecurityGroups), slices.Clone(s.Layers)
	if s.VpcSubnets != nil {
		s.VpcSubnets = new(*s.VpcSubnets)
	}
	return s
}

func (s FunctionSettings) checkRole(users ...*queueSpec) error {
	for _, spec := range users {
		switch {
		case s.Role == nil, spec.ExternalConsumer:
		case differ(*s.Role.Env().Account, *spec.stack.Account()):
			return fmt.Errorf("props: Function.Role is in account %s, but stack %s is in %s; use a role of that account", *s.Role.Env().Account, pathOf(spec.stack), *spec.stack.Account())
		case pathOf(s.Role.Stack()) != pathOf(spec.stack):
			return fmt.Errorf("props: Function.Role is in stack %s, which its grants would make depend on %s, and that on it; "+
				"create the role in %[2]s, or import it there with awsiam.Role_FromRoleArn", pathOf(s.Role.Stack()), pathOf(spec.stack))
		}
	}
	return nil
}
