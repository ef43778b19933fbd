package body

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

// sentType is what CheckReadable remembers of a type.
type sentType struct {
	shape Shape
	plain bool
}

var sentTypes sync.Map // a *sentType for each reflect.Type

// CheckReadable refuses a value whose own type cannot decode data, the JSON that Encode made of it.
// Otherwise the sender would succeed, and every consumer fail.
func CheckReadable[T any](value *T, data []byte) error {
	t := innermost(reflect.ValueOf(value)).Type()
	known, found := sentTypes.Load(t)
	if !found {
		shape := ShapeFor(t)
		known, _ = sentTypes.LoadOrStore(t, &sentType{shape, shape.root.isPlain(map[*node]bool{})})
	}
	sent, _ := known.(*sentType)
	if sent.plain && sent.shape.hasNoFlaw(data) {
		return nil
	}
	if err := sent.shape.readBack(data, t); err != nil {
		return fmt.Errorf("a %s cannot be read back: %w; give the type a MarshalJSON and an UnmarshalJSON that agree, or send a json.RawMessage", t, err)
	}
	return nil
}

func (s Shape) readBack(data []byte, t reflect.Type) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // as encoding/json does at a hidden pointer
			err = fmt.Errorf("decoding panics with %q", cause)
		}
	}()
	return s.DecodeInto(data, reflect.New(t).Interface())
}

// hasNoFlaw makes the checks that DecodeInto adds to those of encoding/json.
func (s Shape) hasNoFlaw(data []byte) bool {
	found := s.check(data, false)
	return found.flaw == nil && found.envelope == nil && string(data) != Null
}

// isPlain reports whether encoding/json surely reads whatever it writes of the type.
func (n *node) isPlain(seen map[*node]bool) bool {
	if seen[n] || n.form == verbatimForm || n.typ == reflect.TypeFor[time.Time]() {
		return true
	}
	seen[n] = true
	switch {
	case n.form == anyForm:
		return n.typ.NumMethod() == 0
	case hasOwnCoding(n.typ), n.form == mapForm && hasOwnCoding(n.typ.Key()):
		return false
	case n.element != nil:
		return n.element.isPlain(seen)
	}
	return !slices.ContainsFunc(n.members, func(m member) bool { return m.behindPointer || m.hidden || m.quoted || !m.isPlain(seen) })
}

func hasOwnCoding(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[json.Unmarshaler](t) || has[encoding.TextMarshaler](t) || has[encoding.TextUnmarshaler](t)
}
