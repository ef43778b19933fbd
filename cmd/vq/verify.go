package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/base/termtext"
	"github.com/venturequeue/venturequeue/internal/plan/verify"
	"github.com/venturequeue/venturequeue/internal/sim/simulate"
	"github.com/venturequeue/venturequeue/internal/sim/verifyview"
)

type verifyCommand struct {
	*cli
	all, strict, simulate bool
	workload              string
	duration              time.Duration
	scenario              simulate.Scenario
}

func newVerifyCommand(c *cli) *cobra.Command {
	v := &verifyCommand{cli: c}
	command := &cobra.Command{
		Use:   "verify [queue]",
		Short: "Judge each queue's settings against its workload",
		Long: `Judge the settings of every queue in one environment, or of one queue, and print each finding
with the numbers behind it and the change to make. It does not call AWS.

--all also prints the verdicts that are ok or acknowledged, as --workload does.

--workload alone prints the intent that suits a ready workload, and needs no app.
With a queue, it judges that queue's settings against the ready workload instead of its own.

It exits with 4 on an error, or with --strict on a warning.`,
		Example: `  vq verify --env prod --strict
  vq verify order-events --all
  vq verify --workload welcome-email
  vq verify notifications --workload video-transcode
  vq verify order-events --simulate --duration 1h --burst 5000`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeQueue,
		RunE:              v.run,
	}
	var names []string
	for _, ready := range verify.ReadyWorkloads() {
		names = append(names, ready.Name)
	}
	flags := command.Flags()
	flags.BoolVar(&v.all, "all", false, "print every verdict, not only the findings")
	flags.BoolVar(&v.strict, "strict", false, "fail on a warning too")
	flags.StringVar(&v.workload, "workload", "", "the `name` of a ready workload: "+strings.Join(names, ", "))
	flags.BoolVar(&v.simulate, "simulate", false, "also run each workload in virtual time")
	flags.DurationVar(&v.duration, "duration", 0, "how long the simulation sends (default 10m, or 20 × p99 if that is more)")
	flags.Float64Var(&v.scenario.FailureRate, "failure-rate", 0.01, "the `chance` that one simulated attempt fails")
	flags.Float64Var(&v.scenario.PoisonRate, "poison-rate", 0.001, "the `share` of simulated messages that always fail")
	flags.IntVar(&v.scenario.Burst, "burst", 0, "extra simulated `messages`, sent at once a quarter of the way in")
	flags.Uint64Var(&v.scenario.Seed, "seed", 1, "the `number` that decides the simulation's random choices")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("workload", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (v *verifyCommand) run(command *cobra.Command, ids []string) error {
	ready, err := v.checkFlags(command, ids)
	if err != nil {
		return withExit(exitUsage, err)
	}
	report, queues, err := v.judge(command.Context(), ids, ready)
	if err != nil {
		return err
	}
	view := verifyview.Of(report)
	if ready != nil {
		view.Workload = &verifyview.Workload{Name: ready.Name, About: ready.About, Source: verify.Source(ready.Intent)}
	}
	if v.simulate {
		if err := v.simulateEach(command.Context(), queues, view.Queues); err != nil {
			return err
		}
	}
	if v.json {
		err = printJSON(v.stdout, view)
	} else {
		err = view.Print(v.stdout, termtext.Painter(v.color()), v.all || ready != nil)
	}
	if err == nil && (view.Errors > 0 || v.strict && view.Warnings > 0) {
		return withExit(exitFindings, fmt.Errorf("not verified: %s", view.Tally()))
	}
	return err
}

// checkFlags returns the ready workload that was asked for, or nil.
func (v *verifyCommand) checkFlags(command *cobra.Command, ids []string) (*verify.Ready, error) {
	for _, knob := range []string{"duration", "failure-rate", "poison-rate", "burst", "seed"} {
		if command.Flags().Changed(knob) && !v.simulate {
			return nil, fmt.Errorf("--%s sets up a simulation; add --simulate", knob)
		}
	}
	v.scenario.Seconds = v.duration.Seconds()
	if err := v.scenario.Check(); err != nil || !command.Flags().Changed("workload") {
		return nil, err
	}
	if len(ids) == 0 && command.Flags().Changed("env") { // it would pass without a look at the env
		return nil, errors.New("--workload alone reads no env; name the queue to judge against it, or leave out --env")
	}
	ready, err := verify.ReadyWorkload(v.workload)
	return &ready, err
}

// judge returns the report, and the queues that it is about.
func (v *verifyCommand) judge(ctx context.Context, ids []string, ready *verify.Ready) (verify.Report, []intents.Queue, error) {
	if ready != nil && len(ids) == 0 {
		queue, err := ready.Intent.Resolve()
		if err != nil {
			return verify.Report{}, nil, err
		}
		return verify.Report{Queues: []verify.QueueReport{verify.Queue(queue)}}, []intents.Queue{queue}, nil
	}
	plan, err := v.plan(ctx)
	if err != nil {
		return verify.Report{}, nil, err
	}
	foreign := build.Foreign(v.appDir(), plan.Queues)
	var known []string
	for _, queue := range plan.Queues {
		known = append(known, queue.ID)
	}
	outboxUsers, err := build.OutboxUsers(ctx, v.appDir(), plan.Queues, plan.Build)
	if err != nil {
		return verify.Report{}, nil, err
	}
	if len(ids) == 0 {
		report := verify.Plan(plan, foreign...)
		report.AddOutboxUsers(plan, outboxUsers)
		return report, plan.Queues, nil
	}
	queue, found := plan.Queue(ids[0])
	if !found {
		if _, err := verify.ReadyWorkload(ids[0]); err == nil {
			return verify.Report{}, nil, usageErrorf("%q is a ready workload, not one of the app's queues; pass it as --workload %s", ids[0], ids[0])
		}
		return verify.Report{}, nil, unknownQueue(ids[0], known)
	}
	if ready != nil {
		queue.Workload = ready.Intent.Workload
	}
	report := verify.Report{Env: plan.Env, Queues: []verify.QueueReport{verify.InPlan(plan, queue, foreign...)}}
	report.AddOutboxUsers(plan, outboxUsers)
	return report, []intents.Queue{queue}, nil
}

func (v *verifyCommand) simulateEach(ctx context.Context, queues []intents.Queue, into []verifyview.Queue) error {
	simulated := false
	for i, queue := range queues {
		report, err := simulate.Run(ctx, queue, v.scenario)
		switch {
		case errors.Is(err, simulate.ErrNoWork):
			into[i].NotSimulated = "needs a Workload with P99 and PeakPerSecond"
		case err != nil:
			return err
		default:
			into[i].Simulation, simulated = &report, true
		}
	}
	if !simulated {
		return withExit(exitConfig, fmt.Errorf("%w; give a queue a Workload with P99 and PeakPerSecond, or try a ready one with --workload", simulate.ErrNoWork))
	}
	return nil
}
