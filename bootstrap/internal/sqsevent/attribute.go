package sqsevent

import (
	"encoding/base64"
	"fmt"

	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

func (r *reader) messageAttribute(name []byte) error {
	attribute := wire.Attribute{Name: r.shared(name)}
	var encoded string
	err := r.object("messageAttributes", func(key []byte) (err error) {
		switch string(key) {
		case "dataType":
			attribute.Type, err = r.commonText()
		case "stringValue":
			attribute.Value, err = r.text()
		case "binaryValue":
			encoded, err = r.text()
		default:
			err = r.Skip()
		}
		return err
	})
	if attribute.IsBinary() {
		decoded, invalid := base64.StdEncoding.DecodeString(encoded)
		if invalid != nil {
			r.fault(fmt.Errorf("the record's binary attribute %q is not base64", attribute.Name))
		}
		attribute.Value = string(decoded)
	}
	if attribute.Value == "" {
		return err // SQS has no empty attributes: this one is all nulls
	}
	if attribute.Type == "" {
		attribute.Type = wire.StringType
	}
	if r.record.Attributes == nil {
		r.record.Attributes = make(wire.Attributes, 0, 2) // room for the usual two, a stamp and a trace
	}
	r.record.Attributes = append(r.record.Attributes, attribute)
	return err
}
