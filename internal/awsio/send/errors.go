package send

import (
	"errors"
	"slices"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/awsio/sqsbatch"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
)

// The kinds of failure that a caller can ask for with errors.Is.
var (
	ErrInvalid   = delivery.ErrInvalidSend
	ErrHeldBack  = delivery.ErrSendHeldBack
	ErrTooLarge  = errors.New("the message is too large")
	ErrUnmatched = errors.New("no subscription would get the message")
	ErrNotStored = errors.New("the large payload was not stored")
)

// kindError keeps the text of the error that it wraps, and also matches its kind.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

func markTooLarge(err error) error { return delivery.InvalidSend(kindError{err, ErrTooLarge}) }

// markSizeRefusal recognises the refusal of a queue whose own limit is below SQS's, for which SQS has no code.
func markSizeRefusal(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && strings.Contains(refusal.ErrorMessage(), "must be shorter than") {
		return markTooLarge(err)
	}
	return err
}

// contentCodes are the codes with which SQS and SNS refuse what a message holds.
var contentCodes = []string{
	"InvalidParameterValue", "InvalidMessageContents", "MissingParameter", "InvalidAttributeName", "InvalidAttributeValue", "BatchRequestTooLong",
	"InvalidParameter", "ParameterValueInvalid", "ValidationError", "ValidationException",
}

// IsAboutMessage reports whether a send failed because of what that one message holds, or an earlier
// one of its group, so that others may still be sent. Any other failure may meet every message.
func IsAboutMessage(err error) bool {
	return errors.Is(err, ErrInvalid) || errors.Is(err, ErrHeldBack) || errors.Is(err, ErrUnmatched) ||
		slices.Contains(contentCodes, strings.TrimPrefix(awsclient.ErrorCode(err), "AWS.SimpleQueueService."))
}

// IsDenial reports whether AWS refused a call because the process lacks a grant.
func IsDenial(err error) bool {
	code := awsclient.ErrorCode(err)
	return strings.HasPrefix(code, "AccessDenied") || code == "AuthorizationError"
}

// isPassing reports whether a message was turned away for a reason that may soon be gone.
// Throttling counts even after the SDK's retries: a large batch can outrun a FIFO queue's
// quota, and then uses up the SDK's allowance of retries too.
func isPassing(err error) bool {
	if entry, ok := errors.AsType[sqsbatch.EntryError](err); ok && entry.Fault == smithy.FaultServer {
		return true
	}
	return strings.Contains(awsclient.ErrorCode(err), "Throttl")
}
