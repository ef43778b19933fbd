package constructs

import (
	"fmt"
	"os"
	"reflect"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

const (
	archiveID        = "VentureQueueArchive"
	archiverMemoryMB = 512
)

// archive is a stack's child that holds its one bucket of archived letters, and the function that fills it.
// A Venture's queues in other stacks use that of its own stack, where their payloads and failed fires are.
type archive struct {
	cdkconstructs.Construct

	stack        awscdk.Stack
	days         *int
	preset       intents.Preset
	architecture awslambda.Architecture
	archiver     program

	// These are made for the first queue that it serves.
	bucket awss3.Bucket
	role   awsiam.Role
	logs   awslogs.LogGroup

	alarms   sharedAlarms
	listings map[awsiam.IGrantable]*listing
}

// ToString is here because jsii refuses a subclass with no exported method.
func (a *archive) ToString() *string { return a.Node().Path() }

func findArchive(stack awscdk.Stack) *archive {
	found, _ := nodeOf(stack).TryFindChild(new(archiveID)).(*archive)
	return found
}

// planArchive returns the stack's archive, or nil if days asks for none. A new one is not in the stack until attach.
func planArchive(stack awscdk.Stack, days *int, preset intents.Preset, function FunctionSettings) (*archive, error) {
	if !wiring.Archives(days) {
		return nil, nil
	}
	if existing := findArchive(stack); existing != nil {
		if !reflect.DeepEqual(existing.days, days) {
			return nil, fmt.Errorf("ArchiveDays is %s, but stack %s has one archive, and for its other queues it is %s; give them all the same, or use another stack",
				showDays(days), pathOf(stack), showDays(existing.days))
		}
		return existing, nil
	}
	dir, err := os.Getwd()
	archiver := program{source: build.Archiver(dir), target: function.buildTarget(intents.Build{}), need: need{binary: true, zip: true}.in(stack)}
	return &archive{stack: stack, days: days, preset: preset, architecture: function.architecture(), archiver: archiver}, err
}

// isNew reports whether there is an archive, and it has yet to be built and attached.
func (a *archive) isNew() bool { return a != nil && a.Construct == nil }

func (a *archive) attach() {
	if a.isNew() {
		cdkconstructs.NewConstruct_Override(a, a.stack, new(archiveID))
	}
}

func showDays(days *int) string {
	if days == nil {
		return "unset"
	}
	return fmt.Sprint(*days)
}

// open creates the archive's resources, unless it has them.
func (a *archive) open() {
	if a.bucket != nil {
		return
	}
	a.listings = map[awsiam.IGrantable]*listing{}
	a.addBucket()
	a.addRole()
	a.runHourly(a.addFunction())
}

// addBucket names no key: the archiver encrypts each object with that of its queue.
func (a *archive) addBucket() {
	props := &awss3.BucketProps{
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        new(true),
		RemovalPolicy:     awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE,
	}
	if a.days != nil {
		props.LifecycleRules = &[]*awss3.LifecycleRule{{Expiration: awscdk.Duration_Days(number(*a.days))}}
	}
	a.bucket = awss3.NewBucket(a, new("Bucket"), props)
	if a.days != nil {
		// The note of a rescued group is empty, and must outlast its dead letters. CDK would write a number, where CloudFormation takes text.
		cfnOf[awss3.CfnBucket](a.bucket).AddPropertyOverride(new("LifecycleConfiguration.Rules.0.ObjectSizeGreaterThan"), "1")
	}
	surveyOf(a).ignore(defaultChild(a.bucket))
}

// Unlike the bucket's own attributes, these can be used in another account or Region.

func (a *archive) bucketName() string { return ownRef(a.bucket) }

func (a *archive) bucketARN() string { return ownARN(a.bucket) }

// nameIn is the value of naming.ArchiverTag, as a stack's template has it. The archive's own asks
// CloudFormation, since one template may be deployed under two names.
func (a *archive) nameIn(stack awscdk.Stack) string {
	if pathOf(stack) == pathOf(a.stack) {
		return envOf(stack).stackName
	}
	return *a.stack.StackName()
}

// addRole names no queue, so that it still covers one that has left the template.
func (a *archive) addRole() {
	a.role = awsiam.NewRole(a, new("Role"), &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil)})
	actions := wiring.ArchiverActions()
	allow("*", a.role, always(actions.Account))
	tagged := wiring.Condition{Operator: "StringEquals", Key: "aws:ResourceTag/" + naming.ArchiverTag, Values: []string{a.nameIn(a.stack)}}
	allow(arnByName(a.stack, "sqs", "*"), a.role, always(actions.Queues).OnlyWhen(tagged))
	allow(a.bucketARN(), a.role, always(actions.Bucket))
	allow(a.bucketARN()+"/*", a.role, always(actions.Objects))
}

func (a *archive) addFunction() awslambda.Function {
	a.logs = awslogs.NewLogGroup(a, new("Logs"), &awslogs.LogGroupProps{
		Retention: logRetention[a.preset], RemovalPolicy: awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE,
	})
	a.logs.GrantWrite(a.role)
	function := awslambda.NewFunction(a, new("Function"), &awslambda.FunctionProps{
		Description:   new("Moves dead letters to the archive before SQS deletes them"),
		Runtime:       awslambda.Runtime_PROVIDED_AL2023(),
		Handler:       new("bootstrap"),
		Code:          a.archiver.code(),
		Architecture:  a.architecture,
		MemorySize:    number(archiverMemoryMB),
		Timeout:       duration(a.stack, quota.MaxLambdaTimeout),
		Environment:   new(pointers(map[string]string{envvar.ArchiveBucket: a.bucketName(), envvar.ArchiveStack: a.nameIn(a.stack)})),
		Role:          a.role,
		LogGroup:      a.logs,
		LoggingFormat: awslambda.LoggingFormat_JSON,
	})
	surveyOf(a).ignore(defaultChild(function))
	return function
}

func (a *archive) runHourly(function awslambda.Function) {
	rule := awsevents.NewCfnRule(a, new("Hourly"), &awsevents.CfnRuleProps{
		ScheduleExpression: new("rate(1 hour)"),
		State:              new("ENABLED"),
		Targets:            list(&awsevents.CfnRule_TargetProperty{Id: new("Archiver"), Arn: function.FunctionArn()}),
	})
	surveyOf(a).ignore(rule)
	awslambda.NewCfnPermission(a, new("HourlyPermission"), &awslambda.CfnPermissionProps{
		Action: new("lambda:InvokeFunction"), FunctionName: function.FunctionArn(), Principal: new(eventsService), SourceArn: rule.AttrArn(),
	})
}
