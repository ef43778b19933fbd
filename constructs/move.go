package constructs

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// GrantMove allows vq move to empty this queue: to receive and delete its messages.
// That command also needs GrantOperate on this queue and on the one that it fills.
func (q *VentureQueue) GrantMove(to awsiam.IGrantable) awsiam.Grant {
	return combine(q.allow(wiring.MoverGrants(), q.arnOf(q.Queue), to))
}
