package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/operate/ops"
	"github.com/venturequeue/venturequeue/internal/plan/drift"
	"github.com/venturequeue/venturequeue/internal/plan/verify"
)

// adopted is what vq adopt --json prints. Base, Override and Policy are Go.
type adopted struct {
	Base     string   `json:"base"`
	Override string   `json:"override"`
	Policy   string   `json:"policy,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

func (a adopted) source() string {
	source := fmt.Sprintf("// In Venture.Queues:\n%s,\n\n// In the Queues of the env that has this queue:\n%s,\n", a.Base, a.Override)
	if a.Policy != "" {
		source += "\n// In the CDK app, for that env alone, where venture is what NewVenture returns:\n" + a.Policy
	}
	return source
}

func newAdoptCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt URL",
		Short: "Print the intent that matches a live queue",
		Long: `Print the declarations that attach a consumer to a live queue, and leave the queue to its owner.
The queue is named by its URL or its ARN. It changes nothing, and needs no app.`,
		Example:           "  vq adopt https://sqs.eu-west-1.amazonaws.com/111122223333/orders",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	t := newAccountTarget(c, command)
	own := command.Flags().Bool("own", false, "print the declarations that take the queue over with cdk import, and its policy as Go")
	command.RunE = func(command *cobra.Command, args []string) error {
		address, err := addressOf(args[0])
		if err != nil {
			return withExit(exitUsage, err)
		}
		session, err := t.open(command.Context(), address.Region, "")
		if err != nil {
			return err
		}
		adoption, err := adopt(command.Context(), session, address.Ref, *own)
		if err != nil {
			return session.Explain(err)
		}
		report := adopted{verify.Source(adoption.Base), verify.Source(adoption.Override), adoption.Policy, adoption.Notes}
		if c.json {
			return printJSON(c.stdout, report)
		}
		_, err = fmt.Fprint(c.stdout, report.source())
		for _, note := range report.Notes {
			c.note("%s", note)
		}
		return err
	}
	return command
}

func addressOf(text string) (ops.Address, error) {
	if arn := naming.SplitARN(strings.TrimSpace(text)); arn.Service == "sqs" {
		return ops.Address{Ref: ops.Ref{Name: arn.Resource, Owner: arn.Account}, Region: arn.Region}, nil
	}
	return ops.ParseURL(text)
}

func adopt(ctx context.Context, session *ops.Session, ref ops.Ref, own bool) (drift.Adoption, error) {
	live, _, err := findLive(ctx, session, ref)
	switch {
	case err != nil:
		return drift.Adoption{}, err
	case live == nil:
		return drift.Adoption{}, fmt.Errorf("there is no queue %s that you may see; check its address, --profile and --region", ref.Name)
	}
	var dead *drift.Live
	if live.DeadLetterARN != "" {
		target := naming.SplitARN(live.DeadLetterARN)
		dead, _, _ = findLive(ctx, session, ops.Ref{Name: target.Resource, Owner: target.Account}) // a note says that it could not be read
	}
	if ctx.Err() != nil {
		return drift.Adoption{}, ctx.Err()
	}
	if own {
		return drift.Own(live, dead)
	}
	return drift.Attach(live, dead), nil
}
