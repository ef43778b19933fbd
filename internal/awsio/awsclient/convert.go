package awsclient

import (
	"cmp"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// ToAttributes puts attributes in the SDK's form.
func ToAttributes(attributes wire.Attributes) map[string]types.MessageAttributeValue {
	if len(attributes) == 0 {
		return nil
	}
	converted := make(map[string]types.MessageAttributeValue, len(attributes))
	for _, a := range attributes {
		value := types.MessageAttributeValue{DataType: &a.Type}
		if a.IsBinary() {
			value.BinaryValue = []byte(a.Value)
		} else {
			value.StringValue = &a.Value
		}
		converted[a.Name] = value
	}
	return converted
}

// ToSystemAttributes carries an AWSTraceHeader, if there is one.
func ToSystemAttributes(traceHeader string) map[string]types.MessageSystemAttributeValue {
	if traceHeader == "" {
		return nil
	}
	return map[string]types.MessageSystemAttributeValue{
		string(types.MessageSystemAttributeNameForSendsAWSTraceHeader): {
			DataType:    aws.String(wire.StringType),
			StringValue: &traceHeader,
		},
	}
}

// Optional is nil for "", which SQS would refuse as a group or deduplication id.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// FromMessage returns what the sender of a received message sent, attributes sorted by name.
func FromMessage(received types.Message) wire.Message {
	message := wire.Message{
		Body:            aws.ToString(received.Body),
		GroupID:         received.Attributes[string(types.MessageSystemAttributeNameMessageGroupId)],
		DeduplicationID: received.Attributes[string(types.MessageSystemAttributeNameMessageDeduplicationId)],
		TraceHeader:     received.Attributes[string(types.MessageSystemAttributeNameAWSTraceHeader)],
	}
	for name, value := range received.MessageAttributes {
		a := wire.Attribute{Name: name, Type: aws.ToString(value.DataType), Value: aws.ToString(value.StringValue)}
		if a.IsBinary() {
			a.Value = string(value.BinaryValue)
		}
		message.Attributes = append(message.Attributes, a)
	}
	slices.SortFunc(message.Attributes, func(a, b wire.Attribute) int { return cmp.Compare(a.Name, b.Name) })
	return message
}

// ErrorCode is "" unless AWS answered with an error.
func ErrorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}
