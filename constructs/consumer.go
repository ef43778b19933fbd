package constructs

import (
	"cmp"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

func (q *VentureQueue) addConsumer() {
	spec, settings := q.spec, q.spec.function
	props := &awslambda.FunctionProps{
		Description:           new(shorten("Consumes the queue "+spec.ID, quota.FunctionDescriptionLength)),
		Runtime:               awslambda.Runtime_PROVIDED_AL2023(),
		Handler:               new("bootstrap"),
		Code:                  spec.program.code(),
		Architecture:          settings.architecture(),
		MemorySize:            number(spec.MemorySize),
		Timeout:               duration(spec.stack, spec.Timeout),
		Environment:           new(q.ConsumerEnvironment()),
		Role:                  q.consumerRole(),
		LogGroup:              q.LogGroup,
		LoggingFormat:         awslambda.LoggingFormat_JSON,
		ApplicationLogLevelV2: awslambda.ApplicationLogLevel(cmp.Or(wiring.ApplicationLogLevel(spec.Queue, spec.preset), envvar.DefaultLogLevel)),
		RecursiveLoop:         awslambda.RecursiveLoop_TERMINATE,
		Vpc:                   settings.Vpc,
		VpcSubnets:            settings.VpcSubnets,
	}
	if len(settings.SecurityGroups) > 0 {
		props.SecurityGroups = &settings.SecurityGroups
	}
	if settings.EphemeralStorageMB > 0 {
		props.EphemeralStorageSize = awscdk.Size_Mebibytes(number(settings.EphemeralStorageMB))
	}
	if len(settings.Layers) > 0 {
		props.Layers = &settings.Layers
	}
	if wiring.Monitored(spec.preset) {
		props.Tracing = awslambda.Tracing_ACTIVE
	}
	if spec.AllowRecursion {
		props.RecursiveLoop = awslambda.RecursiveLoop_ALLOW
	}
	q.Consumer = awslambda.NewFunction(q, new("Consumer"), props)
	function := cfnOf[awslambda.CfnFunction](q.Consumer)
	if props.Tracing == "" { // CDK's Tracing_PASS_THROUGH would also grant X-Ray
		function.SetTracingConfig(&awslambda.CfnFunction_TracingConfigProperty{Mode: new("PassThrough")})
	}
	surveyOf(q).ignore(function)
	q.warnOfMissingSecrets()
	q.warnOfLayers()
	q.allowConsuming(q.Consumer)
	q.LogGroup.GrantWrite(q.Consumer)
	newLedger(q.Consumer, q.consumerVariables(), q.sendsTo).onSend = q.watchRecursion
	output(q, "ConsumerName", "Name of the function that consumes "+spec.ID, *q.Consumer.FunctionName())
	if settings.Vpc != nil {
		surveyOf(q).addWarnings(q.checkRoutes)
	}
}

// addEventSource does without CDK's SqsEventSource, which would put the stack's name into the logical id.
func (q *VentureQueue) addEventSource() {
	props := &awslambda.EventSourceMappingProps{
		Target:                  q.Consumer,
		EventSourceArn:          queueARN(q.Queue),
		BatchSize:               number(q.spec.BatchSize),
		MaxConcurrency:          unlessZero(float64(q.spec.MaxConcurrency)),
		ReportBatchItemFailures: new(true),
	}
	if q.spec.Type != intents.FIFO { // which may have no window, not even 0
		props.MaxBatchingWindow = duration(q.spec.stack, q.spec.BatchWindow)
	}
	if q.spec.Paused != nil { // if it were always written, a deploy that changes the mapping would undo vq pause
		props.Enabled = new(!*q.spec.Paused)
	}
	q.EventSource = awslambda.NewEventSourceMapping(q, new("EventSource"), props)
	surveyOf(q).ignore(defaultChild(q.EventSource))
	if q.spec.MaxConcurrency != 0 {
		atSynth(q, q.refusePollers)
	}
	if q.spec.Existing != nil { // vq pause and vq resume must leave the queue's other consumers alone
		q.tag(naming.MappingTag, *mappingID(q.EventSource))
	}
}

func (q *VentureQueue) refusePollers() []string {
	if cfnOf[awslambda.CfnEventSourceMapping](q.EventSource).ProvisionedPollerConfig() == nil {
		return nil
	}
	return []string{fmt.Sprintf("queue %q: its EventSource has provisioned pollers, which Lambda refuses beside MaxConcurrency; "+
		"remove MaxConcurrency, and let MaximumPollers set the cap", q.spec.ID)}
}

// consumerRole is never CDK's default one, which may write to every log group in the account.
func (q *VentureQueue) consumerRole() awsiam.IRole {
	if given := q.spec.function.Role; given != nil {
		if q.spec.function.Vpc != nil {
			given.AddToPrincipalPolicy(networkStatement())
		}
		return given
	}
	props := &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil)}
	if q.spec.function.Vpc != nil {
		// As part of the role, it is still there when Lambda removes the function's network interfaces.
		props.InlinePolicies = &map[string]awsiam.PolicyDocument{
			"Network": awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{Statements: &[]awsiam.PolicyStatement{networkStatement()}}),
		}
	}
	return awsiam.NewRole(q, new("Role"), props)
}

func shorten(ascii string, length int) string { return ascii[:min(len(ascii), length)] }
