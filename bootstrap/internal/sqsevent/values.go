package sqsevent

import (
	"bytes"
	"fmt"

	"github.com/go-faster/jx"
)

// object calls field for each key of an object. Null is an empty object; anything else
// is a fault of the record.
func (r *reader) object(name string, field func(key []byte) error) error {
	switch r.Next() {
	case jx.Object:
		return r.ObjBytes(func(_ *jx.Decoder, key []byte) error { return field(key) })
	case jx.Null:
	default:
		r.fault(fmt.Errorf("the record's %s is not a JSON object", name))
	}
	return r.Skip()
}

// bytes reads a string, valid until the next read. Null is empty. Any other value is its
// own JSON, since hand-made events write a count as a number and a body as an object.
func (r *reader) bytes() (value []byte, err error) {
	switch r.Next() {
	case jx.String:
		r.scratch, err = r.StrAppend(r.scratch[:0])
		return r.scratch, err
	case jx.Null:
		return nil, r.Null()
	}
	value, err = r.Raw()
	return bytes.TrimSpace(value), err
}

func (r *reader) text() (string, error) {
	value, err := r.bytes()
	return string(value), err
}

// commonText is text for what most records of a batch repeat, such as their queue's ARN.
func (r *reader) commonText() (string, error) {
	value, err := r.bytes()
	return r.shared(value), err
}

// shared copies each of a batch's first few common texts only once.
func (r *reader) shared(text []byte) string {
	const most = 16
	for _, known := range r.common {
		if known == string(text) {
			return known
		}
	}
	copied := string(text)
	if len(r.common) < most {
		r.common = append(r.common, copied)
	}
	return copied
}
