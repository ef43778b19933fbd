package constructs

import (
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"
)

// remembered asks once about each object, for a fact that never changes. Each question to CDK
// is a round trip to Node, and a Venture's grants would repeat thousands.
func remembered[Object comparable, Fact any](ask func(Object) Fact) func(Object) Fact {
	var facts sync.Map
	return func(of Object) Fact {
		if fact, found := facts.Load(of); found {
			return fact.(Fact)
		}
		fact := ask(of)
		facts.Store(of, fact)
		return fact
	}
}

var (
	nodeOf           = remembered(cdkconstructs.IConstruct.Node)
	pathOf           = remembered(func(of cdkconstructs.IConstruct) string { return *nodeOf(of).Path() })
	defaultChild     = remembered(func(of cdkconstructs.IConstruct) cdkconstructs.IConstruct { return nodeOf(of).DefaultChild() })
	isImported       = remembered(func(resource cdkconstructs.IConstruct) bool { return !*awscdk.Resource_IsOwnedResource(resource) })
	appOf            = remembered(func(stack awscdk.Stack) cdkconstructs.IConstruct { return nodeOf(stack).Root() })
	bundlingRequired = remembered(awscdk.Stack.BundlingRequired)
	homeOf           = remembered(awscdk.IResource.Stack)
	principalOf      = remembered(awsiam.IGrantable.GrantPrincipal)
	// ownARN is that of a resource that this package made, as its own stack refers to it.
	ownARN = remembered(func(of cdkconstructs.IConstruct) string { return *cfnOf[withARN](of).AttrArn() })
	ownRef = remembered(func(of cdkconstructs.IConstruct) string { return *cfnOf[cfnResource](of).Ref() })

	queueARN   = remembered(awssqs.IQueue.QueueArn)
	mappingARN = remembered(awslambda.EventSourceMapping.EventSourceMappingArn)
	mappingID  = remembered(awslambda.EventSourceMapping.EventSourceMappingId)
)

// stackEnv is what a stack's template knows of where it is deployed. Any part may be a token, and stackName always is.
type stackEnv struct{ partition, region, account, stackName string }

var envOf = remembered(func(stack awscdk.Stack) stackEnv {
	return stackEnv{*stack.Partition(), *stack.Region(), *stack.Account(), *awscdk.Aws_STACK_NAME()}
})

type withARN interface {
	cdkconstructs.IConstruct
	AttrArn() *string
}

// cfnOf returns the CloudFormation resource behind a construct that this package made.
func cfnOf[T cdkconstructs.IConstruct](construct cdkconstructs.IConstruct) T {
	return defaultChild(construct).(T)
}
