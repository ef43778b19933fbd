package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/base/units"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/checkup"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
	"github.com/venturequeue/venturequeue/internal/plan/wiring"
)

// checkReport is what vq check --json prints.
type checkReport struct {
	Queues   []checked         `json:"queues"`
	Findings []checkup.Finding `json:"findings"`
}

func newCheckCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "check [ID]",
		Short: "Look in your AWS account for what would fail a deploy, or has gone wrong since",
		Long: `Compare each live queue with its intent, and check CDK's bootstrap, secrets, queue names, quotas, alarms'
subscribers, event source mappings, and queues left behind. It changes nothing, and exits 1 on a
difference or a problem. What your role may not read is "unknown", which is no failure.`,
		Example: `  vq check --env prod --before-deploy
  vq check --env prod --probe`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeQueue,
	}
	t := newAccountTarget(c, command)
	var request checkup.Request
	flags := command.Flags()
	flags.BoolVar(&request.BeforeDeploy, "before-deploy", false, "leave out what a deploy is about to create or change")
	flags.BoolVar(&request.Probe, "probe", false, "have each Lambda consumer try its routes and grants; no handler runs")
	cdkOut := flags.String("cdk-out", "", "the `folder` that cdk synth wrote (default: cdk.out here or beside the app's cdk.json)")
	cobra.CheckErr(command.MarkFlagDirname("cdk-out"))
	command.MarkFlagsMutuallyExclusive("before-deploy", "probe")

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if !c.onAWS() {
			return usageErrorf("vq dev makes its queues from the config, so there is nothing to check; unset %s to check AWS", envvar.Local)
		}
		request.Synthesized, err = c.synthesized(*cdkOut)
		if err != nil {
			return err
		}
		ctx, id := command.Context(), cmp.Or(args...)
		session, refs, plan, err := t.connectToPlan(command, id)
		if err != nil {
			return err
		}
		report, err := compareQueues(ctx, session, plan, refs, request.BeforeDeploy)
		if err != nil {
			return err
		}
		request.Name, request.Queues, request.Whole = plan.Name+"-"+plan.Env, queuesToCheck(plan, refs), id == ""
		request.Synthesize = c.synthesizer(plan.Env, *cdkOut)
		findings, err := checkup.Run(ctx, session, request)
		if err != nil {
			return session.Explain(err)
		}
		report.Findings = append(report.Findings, findings...)
		if c.json {
			err = printJSON(c.stdout, report)
		} else {
			err = report.print(c.stdout, request.BeforeDeploy)
		}
		return errors.Join(err, howToMatch(report.Queues), report.problems())
	}
	return command
}

func queuesToCheck(plan intents.Plan, refs []ops.Ref) (queues []checkup.Queue) {
	for _, ref := range refs {
		queue, _ := plan.Queue(ref.ID)
		queues = append(queues, checkup.Queue{
			Ref: ref, Creates: createdNames(queue), Secrets: slices.Collect(maps.Values(queue.Secrets)), ForeignBuckets: queue.PayloadBuckets,
			MaxConcurrency: queue.MaxConcurrency, MemorySize: queue.MemorySize, HasAlarms: queue.Alarms && wiring.Monitored(plan.Preset),
		})
	}
	return queues
}

func createdNames(queue intents.Queue) []string {
	names := []string{queue.QueueName}
	if queue.Existing != nil {
		names[0] = naming.TagHolder(queue.Existing.ARN)
	}
	if wiring.OwnsDeadLetterQueue(queue) {
		names = append(names, queue.DeadLetterQueueName)
	}
	return names
}

func (r checkReport) count(result checkup.Result) (n int) {
	for _, finding := range r.Findings {
		if finding.Result == result {
			n++
		}
	}
	return n
}

func (r checkReport) problems() error {
	if n := r.count(checkup.Problem); n > 0 {
		return fmt.Errorf("the checks found %s", units.Count(n, "problem"))
	}
	return nil
}
