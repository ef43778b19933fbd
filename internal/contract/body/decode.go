// Package body turns a user's type into a message body, and a body, out of its envelopes, back into it.
package body

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Decode reads data as a T, which shape must describe. It is json.Unmarshal, but fails where
// that would lose part of a known field or make up a value. Its errors never quote a value.
func Decode[T any](shape Shape, data []byte) (T, error) {
	value, err := decodeNew[T](shape, data)
	return *value, err
}

func decodeNew[T any](shape Shape, data []byte) (value *T, err error) {
	value = new(T)
	switch target := any(value).(type) {
	case *string:
		*target = string(data)
	case *[]byte:
		*target = data
	default:
		err = shape.DecodeInto(data, value)
	}
	return value, err
}

// DecodeInto is Decode for a JSON body, with a pointer to a zero value of the shape's type.
func (s Shape) DecodeInto(data []byte, target any) error {
	data = trimMark(data)
	if string(bytes.TrimSpace(data)) == Null {
		return flawf("is null, not a %s", s.name)
	}
	found := s.check(data, false)
	if found.envelope != nil {
		return found.envelope
	}

	var err error
	if found.longNumbers && json.Valid(data) {
		err = unmarshalKeepingDigits(data, target, s.root)
	} else {
		err = json.Unmarshal(data, target)
	}
	if err != nil {
		return s.explain(err, data)
	}
	if found.flaw == nil && s.root.form == customForm {
		return s.root.checkOwnDecoding(reflect.ValueOf(target), data)
	}
	return found.flaw
}

// checkOwnDecoding holds a struct that decodes itself to the rule that a body fills some field.
// Its decoder may read keys that no field has, so only an empty result is doubted.
func (n *node) checkOwnDecoding(value reflect.Value, data []byte) error {
	value = innermost(value)
	if len(n.members) == 0 || value.IsValid() && !value.IsZero() {
		return nil
	}
	keys := parseObject(data)
	if n.readsAny(keys) || keys == nil || len(keys) == 0 && (n.mayBeEmpty || has[json.Marshaler](n.typ)) {
		return nil
	}
	return noFields(n)
}
