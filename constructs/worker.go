package constructs

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsecrassets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsecs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// VentureWorkerProps configures NewVentureWorker.
type VentureWorkerProps struct {
	// Queue is the queue to consume, whose intent sets ExternalConsumer. Required.
	Queue *VentureQueue

	// Entry is the folder of the worker's main package, or a file in it. A relative path starts
	// at the nearest folder with cdk.json, else go.mod. Empty means where a Lambda consumer's would be.
	Entry string

	// BaseImage is what the binary is copied onto, such as an image that has ffmpeg. It needs
	// CA certificates. Empty means gcr.io/distroless/static-debian13:nonroot.
	BaseImage string

	// Architecture is what the worker is compiled for and runs on. Nil means arm64.
	Architecture awslambda.Architecture

	// CPU is in Fargate's units, 1,024 to a core, and MemorySize is in MB. They must be a pair
	// that Fargate offers. Zero means the least that fits the other; both, 256 and 512.
	CPU, MemorySize int

	// EphemeralStorageGB is each task's disk. Zero means 20. Allowed: 20 to 200.
	EphemeralStorageGB int

	// MinTasks run even while the queue is empty. With zero, a first message waits minutes for a task.
	MinTasks int

	// MaxTasks bounds the scaling. Zero means the Workload's Workers, else 10, or MinTasks if that
	// is more. Allowed: MinTasks to 5,000.
	MaxTasks int

	// BacklogPerTask is how many messages, waiting or in flight, call for one task.
	// Zero means the intent's BatchSize, which is how many a task holds, or else 10.
	BacklogPerTask int

	// Cluster is where the service runs. Nil means a new one in Vpc.
	Cluster awsecs.ICluster

	// CapacityProviders shares the tasks out between FARGATE and FARGATE_SPOT. Empty means the
	// default strategy of a Cluster that this app defines, else Fargate on demand.
	CapacityProviders []*awsecs.CapacityProviderStrategy

	// Vpc is the network of a new cluster. Nil means one that the stack's workers share, which has
	// only public subnets and so costs nothing while they are idle.
	Vpc awsec2.IVpc

	// VpcSubnets chooses among the subnets. Nil means the private ones, if there are any.
	// In a public one a task gets a public address.
	VpcSubnets *awsec2.SubnetSelection

	// SecurityGroups apply to the tasks. Empty means a new group that lets nothing in.
	SecurityGroups []awsec2.ISecurityGroup
}

// VentureWorker is a Fargate service that consumes one queue.
type VentureWorker struct {
	cdkconstructs.Construct

	// Service runs the tasks. Its Connections reach a database.
	Service awsecs.FargateService
	// Container takes more variables, with AddEnvironment.
	Container awsecs.ContainerDefinition
	// Role is the handler's own, and takes more grants.
	Role awsiam.IRole
}

// ToString is here because jsii refuses a subclass with no exported method.
func (w *VentureWorker) ToString() *string { return w.Node().Path() }

const (
	defaultBaseImage = "gcr.io/distroless/static-debian13:nonroot"
	defaultMaxTasks  = 10
	// longestGrace leaves the end of the stop timeout for handing messages back.
	longestGrace = quota.TaskStopTimeout - 10*time.Second
)

// NewVentureWorker runs a queue's external consumer on Fargate. The service grows with the
// backlog and shrinks to MinTasks, and a busy task is protected from scale-in and deploys.
// Synth needs no Docker; cdk deploy does, to build the image.
//
// It reports every mistake in props, a missing consumer or a compile error before it adds anything to scope.
func NewVentureWorker(scope cdkconstructs.Construct, id string, props *VentureWorkerProps) (*VentureWorker, error) {
	if props == nil || props.Queue == nil {
		return nil, errors.New("NewVentureWorker: Queue is nil; give a queue whose intent sets ExternalConsumer")
	}
	stack, err := stackOf(scope, id)
	if err != nil {
		return nil, err
	}
	q, p := props.Queue, props.withDefaults()
	if err := p.check(stack); err != nil {
		return nil, fmt.Errorf("worker %q of queue %q: %w", id, q.spec.ID, err)
	}
	built, err := p.compile(stack)
	if err != nil {
		return nil, err
	}
	// CDK stages a copy, and tells images apart by their content.
	image := filepath.Join(*awscdk.Stage_Of(stack).Outdir(), fmt.Sprintf("worker-%.8x", sha256.Sum256([]byte(pathOf(scope)+"/"+id))))
	if err := build.WriteImageContext(image, p.BaseImage, built.binary); err != nil {
		return nil, fmt.Errorf("worker %q of queue %q: cannot write its image's files: %w", id, q.spec.ID, err)
	}

	w := &VentureWorker{}
	cdkconstructs.NewConstruct_Override(w, scope, &id)
	w.addTask(p, image)
	w.addService(p, stack)
	if p.MinTasks < p.MaxTasks {
		w.addScaling(p)
	}
	q.spec.program = *built
	q.warnOfMissingSecrets()
	checkLimitsOf(stack)
	return w, nil
}

func (p *VentureWorkerProps) withDefaults() *VentureWorkerProps {
	filled := *p
	filled.BaseImage = cmp.Or(p.BaseImage, defaultBaseImage)
	filled.Architecture = FunctionSettings{Architecture: p.Architecture}.architecture()
	filled.MaxTasks = cmp.Or(p.MaxTasks, max(cmp.Or(p.declaredWorkers(), defaultMaxTasks), p.MinTasks))
	filled.BacklogPerTask = cmp.Or(p.BacklogPerTask, p.Queue.spec.BatchSize, policy.DefaultConcurrency)
	for _, size := range quota.TaskSizes() {
		if memory := cmp.Or(p.MemorySize, size.Memory[0]); cmp.Or(p.CPU, size.CPU) == size.CPU && slices.Contains(size.Memory, memory) {
			filled.CPU, filled.MemorySize = size.CPU, memory
			break
		}
	}
	return &filled
}

func (p *VentureWorkerProps) declaredWorkers() int {
	if workload := p.Queue.spec.Workload; workload != nil {
		return workload.Workers
	}
	return 0
}

var imageName = regexp.MustCompile(`^\w[\w./:@-]*$`)

func (p *VentureWorkerProps) check(stack awscdk.Stack) error {
	spec := p.Queue.spec
	problems := []error{p.checkSize(), p.checkNetwork(stack), p.checkCapacity(), checkArchitecture("Architecture", p.Architecture)}
	refuse := func(when bool, format string, args ...any) {
		if when {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	refuse(!spec.ExternalConsumer, "the queue has a Lambda consumer; set ExternalConsumer in its intent")
	refuse(differ(*stack.Account(), *spec.stack.Account()) || differ(*stack.Region(), *spec.stack.Region()),
		"stack %s is not in the account and Region of the queue's stack %s, where the logs and metrics are; give both the same Env", pathOf(stack), pathOf(spec.stack))
	refuse(!imageName.MatchString(p.BaseImage), "BaseImage is %q, allowed an image's name written out, such as %s", p.BaseImage, defaultBaseImage)
	refuse(p.EphemeralStorageGB != 0 && (p.EphemeralStorageGB < quota.MinTaskStorageGB || p.EphemeralStorageGB > quota.MaxTaskStorageGB),
		"EphemeralStorageGB is %d, allowed %d to %d; omit it for %[2]d", p.EphemeralStorageGB, quota.MinTaskStorageGB, quota.MaxTaskStorageGB)
	refuse(p.MinTasks < 0 || p.MaxTasks < p.MinTasks || p.MaxTasks > quota.ServiceTasks,
		"MinTasks is %d and MaxTasks is %d, allowed from 0 to %d in that order; change one", p.MinTasks, p.MaxTasks, quota.ServiceTasks)
	refuse(p.MaxTasks > 0 && p.MaxTasks < p.declaredWorkers(),
		"MaxTasks is %d, but vq verify counts on the Workload's %d Workers; lower Workers, or omit MaxTasks", p.MaxTasks, p.declaredWorkers())
	refuse(p.BacklogPerTask < 0, "BacklogPerTask is %d, allowed 1 or more; omit it for the BatchSize, or 10", p.BacklogPerTask)
	refuse(spec.isInAnotherAccount() && p.MinTasks < p.MaxTasks,
		"the queue is in another account, whose metrics cannot scale a service here; set MinTasks and MaxTasks to one number")
	grace, err := envvar.ReadShutdownGrace(func(name string) string { return spec.Environment[name] })
	refuse(grace > longestGrace, "%s is %s, allowed on Fargate at most %s; omit it for that", envvar.ShutdownGrace, grace, longestGrace)
	return errors.Join(append(problems, err)...)
}

func (p *VentureWorkerProps) checkSize() error {
	var cpus []int
	for _, size := range quota.TaskSizes() {
		cpus = append(cpus, size.CPU)
		switch {
		case size.CPU != p.CPU:
		case slices.Contains(size.Memory, p.MemorySize):
			return nil
		default:
			return fmt.Errorf("MemorySize is %d, allowed with CPU %d one of %v; choose one, or omit CPU for the least that fits", p.MemorySize, p.CPU, size.Memory)
		}
	}
	if p.CPU == 0 {
		return fmt.Errorf("MemorySize is %d, which Fargate offers with no CPU; use 512, or whole GB such as 2048, 8192 or 32768", p.MemorySize)
	}
	return fmt.Errorf("CPU is %d, allowed one of %v, where 1024 is a core; choose one, or omit it", p.CPU, cpus)
}

func (p *VentureWorkerProps) compile(stack awscdk.Stack) (*program, error) {
	spec := p.Queue.spec
	worker := &program{target: FunctionSettings{Architecture: p.Architecture}.buildTarget(spec.flags), need: need{imports: true, binary: true}.in(stack)}
	entry, err := build.Abs(p.Entry)
	if err != nil {
		return nil, err
	}
	if p.Entry == "" {
		worker.source, err = build.Of(spec.appDir, spec.Queue)
	} else {
		worker.source, err = build.At(entry, spec.ID)
	}
	if missing, ok := errors.AsType[*build.NotFoundError](err); ok {
		return nil, fmt.Errorf("queue %q: no worker found, tried %q; put its main package there, or set Entry", spec.ID, missing.Tried)
	} else if err != nil {
		return nil, err
	}
	return worker, compile(stack, worker)
}

func (w *VentureWorker) addTask(p *VentureWorkerProps, image string) {
	q, cpu, platform := p.Queue, awsecs.CpuArchitecture_ARM64(), awsecrassets.Platform_LINUX_ARM64()
	if goArch[*p.Architecture.Name()] == "amd64" {
		cpu, platform = awsecs.CpuArchitecture_X86_64(), awsecrassets.Platform_LINUX_AMD64()
	}
	props := &awsecs.FargateTaskDefinitionProps{
		Cpu: number(p.CPU), MemoryLimitMiB: number(p.MemorySize),
		RuntimePlatform: &awsecs.RuntimePlatform{CpuArchitecture: cpu, OperatingSystemFamily: awsecs.OperatingSystemFamily_LINUX()},
	}
	if p.EphemeralStorageGB > quota.MinTaskStorageGB { // ECS refuses its own default
		props.EphemeralStorageGiB = number(p.EphemeralStorageGB)
	}
	task := awsecs.NewFargateTaskDefinition(w, new("Task"), props)
	awscdk.Validations_Of(task).Acknowledge(&awscdk.Acknowledgment{Id: new("CloudFormation-Validate::E1029"), Reason: new("a variable may hold ${...} as plain text")})

	variables := q.consumerVariables()
	variables[envvar.TaskProtection] = "true"
	variables[envvar.ShutdownGrace] = cmp.Or(variables[envvar.ShutdownGrace], longestGrace.String())
	if q.spec.readsPayloads() {
		variables[envvar.MemorySize] = cmp.Or(variables[envvar.MemorySize], strconv.Itoa(p.MemorySize))
	}
	w.Container = task.AddContainer(new("worker"), &awsecs.ContainerDefinitionOptions{
		Image:       awsecs.ContainerImage_FromAsset(&image, &awsecs.AssetImageProps{Platform: platform}),
		Environment: new(pointers(variables)),
		Logging:     awsecs.LogDrivers_AwsLogs(&awsecs.AwsLogDriverProps{LogGroup: q.LogGroup, StreamPrefix: new("worker")}),
		StopTimeout: duration(q.spec.stack, quota.TaskStopTimeout),
		// Nothing else reaps what a handler's own programs leave behind.
		LinuxParameters: awsecs.NewLinuxParameters(w, new("Linux"), &awsecs.LinuxParametersProps{InitProcessEnabled: new(true)}),
	})
	w.Role = task.TaskRole()
	q.allowConsuming(w.Role)
}

func (w *VentureWorker) addService(p *VentureWorkerProps, stack awscdk.Stack) {
	cluster := p.Cluster
	if cluster == nil {
		vpc := p.Vpc
		if vpc == nil {
			vpc = workersVpc(stack)
		}
		cluster = awsecs.NewCluster(w, new("Cluster"), &awsecs.ClusterProps{Vpc: vpc, EnableFargateCapacityProviders: unlessZero(len(p.CapacityProviders) > 0)})
	}
	vpc := cluster.Vpc()
	selected := vpc.SelectSubnets(p.VpcSubnets)
	props := &awsecs.FargateServiceProps{
		Cluster: cluster, TaskDefinition: w.Container.TaskDefinition(),
		VpcSubnets:        &awsec2.SubnetSelection{Subnets: selected.Subnets},
		AssignPublicIp:    new(anyOf(selected, vpc.PublicSubnets())),
		MinHealthyPercent: number(100), MaxHealthyPercent: number(200),
		CircuitBreaker:             &awsecs.DeploymentCircuitBreaker{Rollback: new(true)},
		CapacityProviderStrategies: p.capacity(),
		// Rebalancing waits for protected tasks, which ECS reports as a blocked deployment.
		AvailabilityZoneRebalancing: awsecs.AvailabilityZoneRebalancing_DISABLED,
	}
	if len(p.SecurityGroups) > 0 {
		props.SecurityGroups = &p.SecurityGroups
	}
	if p.MinTasks == p.MaxTasks { // else left out, or each deploy would undo the scaling
		props.DesiredCount = number(p.MinTasks)
	}
	w.Service = awsecs.NewFargateService(w, new("Service"), props)
	w.watchCapacity(p, props.CapacityProviderStrategies)
	allow(arnByName(stack, "ecs", "task/"+*cluster.ClusterName()+"/*"), w.Role, always(wiring.TaskActions))

	// A task that cannot pull its image fails the deploy.
	cfnOf[awsecs.CfnService](w.Service).Node().AddDependency(selected.InternetConnectivityEstablished)
	surveyOf(w).addWarnings(func(s *survey) { w.warnOfMissingRoutes(s, p, vpc) })
}
