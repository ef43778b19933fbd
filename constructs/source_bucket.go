package constructs

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/venturequeue/venturequeue/internal/contract/quota"
)

// checkKeys refuses a Prefix and Suffix that no key has.
func (p *BucketSourceProps) checkKeys() error {
	switch {
	case strings.Contains(p.Prefix+p.Suffix, "*"):
		return fmt.Errorf(`its Prefix is %q and its Suffix is %q, but they are plain text, such as "incoming/" and ".csv"; remove the *`, p.Prefix, p.Suffix)
	case strings.HasPrefix(p.Prefix, "s3://"):
		return fmt.Errorf(`its Prefix is %q, but a key holds neither "s3://" nor the bucket's name; give only what follows them`, p.Prefix)
	case len(p.Prefix+p.Suffix) > quota.ObjectKeyBytes:
		return fmt.Errorf("its Prefix and Suffix have %d bytes, but a key has at most %d; shorten them", len(p.Prefix+p.Suffix), quota.ObjectKeyBytes)
	}
	return nil
}

var percentEncoded = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// doubt says why Prefix and Suffix are unlikely to match any key, or is empty.
func (p *BucketSourceProps) doubt() string {
	switch {
	case strings.HasPrefix(p.Prefix, "/"), strings.HasPrefix(p.Prefix, "./"):
		return fmt.Sprintf(`its Prefix is %q, but keys seldom begin with "/" or "./"; remove that`, p.Prefix)
	case strings.TrimSpace(p.Prefix+"x"+p.Suffix) != p.Prefix+"x"+p.Suffix:
		return fmt.Sprintf("its Prefix is %q and its Suffix is %q, but keys seldom begin or end with a space; remove it", p.Prefix, p.Suffix)
	case percentEncoded.MatchString(p.Prefix + p.Suffix):
		return fmt.Sprintf("its Prefix is %q and its Suffix is %q, but they are matched as written; write each character without its %% escape", p.Prefix, p.Suffix)
	}
	return ""
}

// policyStatement is one of an IAM policy's, as a template has it.
type policyStatement struct {
	Effect           string
	Action, Resource values
}

// values is a property that may be one value or a list.
type values []value

func (v *values) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		*v = values{value(text)}
		return nil
	}
	return json.Unmarshal(text, (*[]value)(v))
}

// allowedOn returns the resources on which a policy allows the action.
func allowedOn(policy resource, action string) (resources []value) {
	covers := func(allowed value) bool {
		matched, _ := path.Match(strings.ToLower(allowed.text()), strings.ToLower(action))
		return matched
	}
	for _, statement := range policy.PolicyDocument.Statement {
		if statement.Effect == "Allow" && slices.ContainsFunc(statement.Action, covers) {
			resources = append(resources, statement.Resource...)
		}
	}
	return resources
}

// text is a literal's own text, and that of a join. Any other function stays as its JSON.
func (v value) text() string {
	var literal string
	if json.Unmarshal([]byte(v), &literal) == nil {
		return literal
	}
	var function struct {
		Join [2]values `json:"Fn::Join"`
	}
	if json.Unmarshal([]byte(v), &function) != nil || len(function.Join[0]) == 0 {
		return string(v)
	}
	var parts []string
	for _, part := range function.Join[1] {
		parts = append(parts, part.text())
	}
	return strings.Join(parts, function.Join[0][0].text())
}

// warnOfLoop looks for a policy that may both consume the queue and write where the source listens.
func (q *VentureQueue) warnOfLoop(s *survey, id string, source BucketSourceProps) {
	for _, policy := range s.all("AWS::IAM::Policy") {
		isQueue := func(arn value) bool { return s.is(policy, arn, attribute{q, q.arnOf(q.Queue)}) }
		if !slices.ContainsFunc(allowedOn(policy, "sqs:ReceiveMessage"), isQueue) {
			continue
		}
		written := allowedOn(policy, "s3:PutObject")
		if source.Deletions {
			written = append(written, allowedOn(policy, "s3:DeleteObject")...)
		}
		if slices.ContainsFunc(written, func(arn value) bool { return source.hears(policy, arn.text()) }) {
			q.warnOfSource(id, "feeds-itself", fmt.Sprintf("%s lets the consumer write where the source listens, so each result would be a new message, without end; "+
				`grant writing only elsewhere, as with GrantWrite(consumer, "results/*") beside the Prefix "incoming/"`, policy.path()))
			return
		}
	}
}

// hears reports whether a resource of the policy covers some key for which the source sends an event.
func (p *BucketSourceProps) hears(policy resource, arn string) bool {
	if arn == "*" || strings.HasSuffix(arn, ":s3:::*") {
		return true
	}
	afterService := func(arn string) string {
		if _, name, found := strings.Cut(arn, ":s3:::"); found {
			return name
		}
		return arn
	}
	for _, bucket := range []*string{p.Bucket.BucketArn(), nameOf(p.Bucket)} {
		name := afterService(spell(policy.stack, attribute{p.Bucket, *bucket}).text())
		if keys, inBucket := strings.CutPrefix(afterService(arn), name+"/"); inBucket {
			return p.overlaps(keys)
		}
	}
	return false
}

// overlaps reports whether some key fits both the source and an IAM pattern.
func (p *BucketSourceProps) overlaps(keys string) bool {
	const wildcards = "*?"
	if !strings.ContainsAny(keys, wildcards) {
		return strings.HasPrefix(keys, p.Prefix) && strings.HasSuffix(keys, p.Suffix)
	}
	head, tail := keys[:strings.IndexAny(keys, wildcards)], keys[strings.LastIndexAny(keys, wildcards)+1:]
	return (strings.HasPrefix(head, p.Prefix) || strings.HasPrefix(p.Prefix, head)) && (strings.HasSuffix(tail, p.Suffix) || strings.HasSuffix(p.Suffix, tail))
}
