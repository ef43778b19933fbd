package constructs

import (
	"fmt"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cdkconstructs "github.com/aws/constructs-go/constructs/v10"

	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/base/suggest"
	"github.com/venturequeue/venturequeue/internal/plan/verify"
)

// warn adds a warning that a user can acknowledge as "venturequeue:" followed by id.
func warn(at cdkconstructs.IConstruct, id, message string) {
	awscdk.Annotations_Of(at).AddWarningV2(new("venturequeue:"+id), &message, nil)
}

func warnOfStrays(v *Venture, appDir string, ids []string) {
	for _, dir := range build.Strays(appDir, v.plan.Queues) {
		fix := "declare the queue, or remove the folder"
		if nearest, ok := suggest.Nearest(filepath.Base(dir), ids); ok {
			fix = fmt.Sprintf("did you mean %q? Otherwise %s", nearest, fix)
		}
		warn(v, "stray-consumer", fmt.Sprintf("%s holds a consumer that is not deployed, since no queue has the ID %q; %s", dir, filepath.Base(dir), fix))
	}
}

// annotatePlan shows what vq verify would, each finding on the construct that it is about.
func annotatePlan(v *Venture, appDir string) {
	report := verify.Plan(v.plan, build.Foreign(appDir, v.plan.Queues)...)
	var outboxUsers []string
	for _, q := range v.queues {
		if q.spec.program.imports.LinksOutbox() {
			outboxUsers = append(outboxUsers, q.spec.ID)
		}
	}
	report.AddOutboxUsers(v.plan, outboxUsers)
	annotate(v, "", report.Open())
	for i, q := range v.queues {
		annotateQueue(q, report.Queues[i])
	}
}

func annotateQueue(q *VentureQueue, report verify.QueueReport) {
	annotate(q, fmt.Sprintf("queue %q: ", q.spec.ID), report.Open())
}

func annotate(at cdkconstructs.IConstruct, subject string, findings []verify.Finding) {
	for _, finding := range findings {
		if finding.Level == verify.Error {
			awscdk.Annotations_Of(at).AddError(new(subject + finding.String()))
		} else {
			warn(at, finding.Rule, subject+finding.String())
		}
	}
}
