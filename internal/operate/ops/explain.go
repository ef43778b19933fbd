package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

const signInFix = "sign in (aws sso login, or aws configure), or pass another --profile"

// explained is an error with a better text than its cause's.
type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }

// Explain rewrites the failed AWS call in err, if there is one, as its cause and the fix.
func (s *Session) Explain(err error) error {
	call, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	return explained{strings.Replace(err.Error(), call.Error(), oneLine(s.explainCall(call)), 1), err}
}

func (s *Session) explainCall(call *smithy.OperationError) string {
	refusal, refused := errors.AsType[smithy.APIError](call)
	request, unanswered := errors.AsType[*url.Error](call)
	silence, silent := errors.AsType[silentError](call)
	switch {
	case silent && s.isLocal():
		return fmt.Sprintf("vq dev at %s does not answer; restart it, or check %s", s.options.LocalEndpoint, envvar.LocalURL)
	case silent:
		return silence.Error() + "; check your network, VPN or proxy, and --region"
	case errors.Is(call, context.Canceled):
		return context.Canceled.Error()
	case strings.Contains(call.Error(), "get identity"): // the SDK has no type for it
		return credentialsError(call.Err).Error()
	case refused:
		return explainRefusal(action(call), refusal)
	case unanswered && s.isLocal():
		return s.notRunning()
	case unanswered:
		cause := request.Err
		if dial, ok := errors.AsType[*net.OpError](cause); ok {
			cause = dial.Err
		}
		return fmt.Sprintf("cannot reach %s (%v); check your network and --region", request.URL, cause)
	}
	return fmt.Sprintf("%s failed: %v", action(call), call.Err)
}

func explainRefusal(action string, refusal smithy.APIError) string {
	code, message := refusal.ErrorCode(), strings.TrimSuffix(refusal.ErrorMessage(), ".")
	switch {
	case strings.HasPrefix(code, "ExpiredToken"):
		return "your AWS credentials have expired; " + signInFix
	case code == "InvalidClientTokenId", code == "UnrecognizedClientException", code == "InvalidAccessKeyId",
		code == "InvalidSecurity", code == "SignatureDoesNotMatch", code == "InvalidSignatureException":
		return fmt.Sprintf("AWS does not accept your credentials (%s); %s", cmp.Or(message, code), signInFix)
	case strings.Contains(code, "AccessDenied") && strings.HasPrefix(strings.ToUpper(code), "KMS"):
		return fmt.Sprintf("%s was denied the queue's KMS key; use a role that has the queue's GrantOperate, or allow kms:Decrypt and kms:GenerateDataKey", action)
	case strings.Contains(code, "AccessDenied"):
		return fmt.Sprintf("%s was denied (%s); use a role that has the queue's GrantOperate, or allow that action", action, cmp.Or(message, code))
	case IsMissingQueue(refusal):
		return "the queue does not exist, or you may not see it; check its URL, --profile and --region"
	case code == "ResourceNotFoundException" && strings.HasPrefix(action, "logs:"):
		return "the log group does not exist; check --log-group, or deploy the consumer"
	}
	return fmt.Sprintf("%s failed: %s: %s", action, code, message)
}

// action is the IAM action that a call needs.
func action(call *smithy.OperationError) string {
	if call.Operation() == "CopyObject" {
		return "a copy, which needs s3:GetObject and s3:PutObject,"
	}
	if call.Operation() == "ListObjectsV2" {
		return "s3:ListBucket"
	}
	service := strings.ToLower(strings.TrimPrefix(call.Service(), "CloudWatch "))
	return service + ":" + strings.TrimSuffix(call.Operation(), "Batch")
}

// IsMissingQueue reports whether SQS answered that a queue does not exist.
func IsMissingQueue(err error) bool {
	code := awsclient.ErrorCode(err)
	return code == "QueueDoesNotExist" || strings.HasSuffix(code, "NonExistentQueue")
}

func credentialsError(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "IMDS"): // the last place that the SDK looks
		return fmt.Errorf("no AWS credentials were found; %s; for vq dev, set %s=true", signInFix, envvar.Local)
	case strings.Contains(text, "SSO"):
		return errors.New("your AWS SSO session has expired or was never started; run aws sso login for this profile")
	default:
		return fmt.Errorf("cannot get AWS credentials (%s); %s", oneLine(text), signInFix)
	}
}

func (s *Session) notRunning() string {
	return fmt.Sprintf("vq dev is not running at %s; start it, set %s to its address, or unset %s to use AWS",
		s.options.LocalEndpoint, envvar.LocalURL, envvar.Local)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
