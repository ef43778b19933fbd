package constructs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"

	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// checkPattern refuses a rule that EventBridge would, and questions one that it might.
func (q *VentureQueue) checkPattern(id string, rule awsevents.Rule, bus awsevents.IEventBus) error {
	p := readPattern(q.spec.stack, cfnOf[awsevents.CfnRule](rule).EventPattern())
	const fix = "match with a prefix or fewer values, or split it over several sources"
	if p.bytes > quota.MaxPatternBytes {
		p.mistakes = append(p.mistakes, fmt.Errorf("its pattern has %d characters, allowed %d, or %d with a raised quota; %s",
			p.bytes, quota.PatternBytes, quota.MaxPatternBytes, fix))
	}
	if err := p.err(); err != nil {
		return err
	}
	if p.bytes > quota.PatternBytes {
		q.warnOfSource(id, "long-pattern", fmt.Sprintf("its pattern has %d characters, so the deploy fails unless the account's quota of %d is raised; %s",
			p.bytes, quota.PatternBytes, fix))
	}
	q.warnOfStars(id, p, `use {"prefix": …} or {"wildcard": …}, which awsevents.Match makes`)
	if p.hasWildcards && !q.spec.preview {
		surveyOf(q).add(func(s *survey) []string { return q.checkWildcardRules(s, id, bus) })
	}
	return nil
}

// checkWildcardRules counts the app's rules with wildcards on a bus, of which nil is the default one.
func (q *VentureQueue) checkWildcardRules(s *survey, id string, bus awsevents.IEventBus) []string {
	stack := q.spec.stack
	isDefault := bus == nil || *bus.EventBusName() == "default"
	onBus := func(r resource) bool {
		if isDefault {
			return cmp.Or(r.EventBusName, `"default"`) == `"default"`
		}
		return s.is(r, r.EventBusName, attribute{bus, *bus.EventBusName()}) || s.is(r, r.EventBusName, attribute{bus, *bus.EventBusArn()})
	}
	var all, inStack int
	environment, stackPath := *stack.Environment(), pathOf(stack)
	for _, r := range s.all("AWS::Events::Rule") {
		if r.EventPattern.hasWildcards && onBus(r) && *r.stack.Environment() == environment {
			all++
			if pathOf(r.stack) == stackPath {
				inStack++
			}
		}
	}
	if all <= quota.WildcardRules {
		return nil
	}
	problem := fmt.Sprintf("the app gives its bus %d rules with wildcards, allowed at most %d, and Prefix with Suffix makes one; "+
		"keep only the prefix or the suffix in some, and have the handler skip the rest", all, quota.WildcardRules)
	// Stacks that name no account or Region may be deployed to different ones.
	if inStack <= quota.WildcardRules && envvar.HasToken(*stack.Account()+*stack.Region()) {
		q.warnOfSource(id, "wildcard-rules", problem)
		return nil
	}
	return []string{q.sourceError(id, errors.New(problem)).Error()}
}

// checkFilter refuses what CDK lets pass, but SNS refuses or no message can match.
func (q *VentureQueue) checkFilter(id string, subscription awssns.CfnSubscription, onBody bool) error {
	p := readPattern(q.spec.stack, subscription.FilterPolicy())
	if len(p.fields) > quota.FilterKeys {
		p.mistakes = append(p.mistakes, fmt.Errorf("its filter has %d fields, nested ones included, allowed at most %d; leave some to the handler", len(p.fields), quota.FilterKeys))
	}
	if p.bytes > quota.FilterBytes {
		p.mistakes = append(p.mistakes, fmt.Errorf("its filter has %d bytes, allowed at most %d; shorten its values", p.bytes, quota.FilterBytes))
	}
	for _, name := range p.fields {
		if onBody || strings.HasPrefix(name, "AWS.") { // SNS has attributes of its own
			continue
		}
		if err := wire.CheckAttributeName(name); err != nil {
			p.mistakes = append(p.mistakes, fmt.Errorf("its Filter can match no message: %w; rename the attribute, or use BodyFilter", err))
		}
	}
	if err := p.err(); err != nil {
		return err
	}
	q.warnOfStars(id, p, "use MatchPrefixes or MatchSuffixes")
	return nil
}

func (q *VentureQueue) warnOfStars(id string, p pattern, fix string) {
	if len(p.stars) > 0 {
		q.warnOfSource(id, "never-matches", fmt.Sprintf("the * in %.80q matches only a *; %s", slices.Min(p.stars), fix))
	}
}

func (q *VentureQueue) warnOfSource(id, warning, message string) {
	warn(q, warning, q.sourceError(id, errors.New(message)).Error())
}
