package body

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// checker reads a body beside its type, and finds what encoding/json would drop, round or make up
// without a word. Bad syntax and values of the wrong kind are left for encoding/json to report.
type checker struct {
	decoder *jx.Decoder
	// badText says that something in the body is not Unicode, so each string needs a look.
	badText bool
	// tryLeaves decodes each string and number alone, to find the one that encoding/json refused.
	tryLeaves bool
	// longNumbers says that an interface is to get a number which a float64 would change.
	longNumbers bool
	// unknownKeys says that some struct has no field for a key.
	unknownKeys bool
}

// findings are what check has to say of a body.
type findings struct {
	// envelope refuses one that the type would misread. flaw is the first of any other kind.
	envelope, flaw error
	longNumbers    bool
}

// check reads data once beside the type. tryLeaves is for a body that encoding/json has refused.
func (s Shape) check(data []byte, tryLeaves bool) (found findings) {
	c := checker{decoder: jx.DecodeBytes(data), badText: !isUnicode(data), tryLeaves: tryLeaves}
	found.flaw = c.required(s.root, true)
	found.longNumbers = c.longNumbers
	readsAll := s.root.form == structForm && found.flaw == nil && !c.unknownKeys
	if !readsAll {
		found.envelope = s.root.refuseEnvelopes(data)
	}
	return found
}

// content is how much a JSON value tells its Go value.
type content uint8

const (
	absent content = iota
	null           // where the type has no null
	hollow         // an object that fills no field
	filled
)

var anyNode = func() *node {
	n := &node{typ: reflect.TypeFor[any](), form: anyForm, nullable: true}
	n.element = n
	return n
}()

// required checks a value that stands alone: the body, or an element of a list or a map.
// A field that tells nothing is as good as missing, but here a zero value would be made up.
func (c *checker) required(n *node, isBody bool) error {
	switch found, err := c.value(n); {
	case err != nil:
		return err
	case found == null:
		return flawf("is null, not a %s", n.typ)
	case found == hollow && (isBody || !n.mayBeEmpty): // an element's keys may all be new, in a rolling deploy
		return noFields(n)
	}
	return nil
}

func noFields(n *node) error {
	if len(n.members) == 0 {
		return flawf("has keys, but %s has no exported field; give it fields that begin with capitals, or take a json.RawMessage to accept any JSON", n.typ)
	}
	return flawf("has none of the fields of %s (%s); check the sender's type, or tag the optional fields omitzero", n.typ, n.keys())
}

func (c *checker) value(n *node) (content, error) {
	switch kind := c.decoder.Next(); {
	case kind == jx.Null && !n.nullable:
		return null, c.decoder.Null()
	case n.form == scalarForm && !c.badText && !c.tryLeaves: // most values, and nothing to check
		return filled, c.decoder.Skip()
	case kind == jx.Object && n.form == structForm:
		return c.structure(n)
	case kind == jx.Object && n.form == mapForm:
		return filled, c.entries(n)
	case kind == jx.Object && n.form == anyForm:
		return filled, c.entries(anyNode)
	case kind == jx.Array && n.form == listForm:
		return filled, c.elements(n)
	case kind == jx.Array && n.form == anyForm:
		return filled, c.elements(anyNode)
	}
	return filled, c.leaf(n)
}

// leaf checks a value that is decoded in one piece.
func (c *checker) leaf(n *node) error {
	raw, err := c.decoder.Raw()
	if err != nil || n.form == verbatimForm {
		return err
	}
	return c.checkLeaf(n, raw)
}

// quoted checks a value that is JSON within a string.
func (c *checker) quoted(n *node) (content, error) {
	raw, err := c.decoder.Raw()
	if err != nil {
		return absent, err
	}
	if c.badText && !isUnicode(raw) {
		return absent, notUnicode()
	}
	inner, err := jx.DecodeBytes(raw).StrBytes()
	switch {
	case err != nil && c.tryLeaves:
		return absent, refusal()
	case string(inner) == Null && !n.nullable:
		return null, nil
	}
	return filled, c.checkLeaf(n, inner)
}

func (c *checker) checkLeaf(n *node, raw jx.Raw) error {
	if c.badText && !isUnicode(raw) {
		return notUnicode()
	}
	if c.tryLeaves && json.Unmarshal(raw, reflect.New(n.typ).Interface()) != nil {
		return refusal()
	}
	if n.form == anyForm && raw.Type() == jx.Number && !fitsFloat(raw, 64) {
		c.longNumbers = true
	}
	if n.form == floatForm && raw.Type() == jx.Number && losesWholeDigits(raw, n.typ.Bits()) {
		return flawf("has more digits than a %s keeps; use an integer type or json.Number", n.typ.Kind())
	}
	return nil
}

func notUnicode() error {
	return flawf("holds invalid UTF-8 or half a surrogate pair; send text, or base64 for bytes")
}

func (c *checker) structure(n *node) (content, error) {
	found := make([]content, len(n.members))
	var unknown [][]byte
	keys, err := c.decoder.ObjIter()
	if err != nil {
		return absent, err
	}
	for keys.Next() {
		i := n.memberFor(keys.Key())
		if i < 0 {
			unknown = append(unknown, keys.Key())
			c.unknownKeys = true
			if err := c.decoder.Skip(); err != nil {
				return absent, err
			}
			continue
		}
		m := &n.members[i]
		switch {
		case found[i] != absent:
			err = flawf("is there more than once, perhaps in another case; have the sender write it once")
		case m.quoted && c.decoder.Next() != jx.Null:
			found[i], err = c.quoted(m.node)
		default:
			found[i], err = c.value(m.node)
		}
		if err == nil && found[i] == null && m.needsNumber {
			err = flawf("is null, not a number; make the field a pointer, or tag it omitzero if null means 0")
		}
		if err != nil {
			return absent, under(m.key, err)
		}
	}
	if err := keys.Err(); err != nil {
		return absent, err
	}
	if err := n.checkSpelling(unknown, found); err != nil {
		return absent, err
	}
	if err := n.checkOneofs(unknown); err != nil {
		return absent, err
	}
	if slices.Contains(found, filled) || n.mayBeEmpty && len(unknown) == 0 {
		return filled, nil
	}
	return hollow, nil
}

// checkSpelling refuses an unknown key that is an unfilled field in another spelling.
func (n *node) checkSpelling(unknown [][]byte, found []content) error {
	for _, key := range unknown {
		spelling := spellingOf(string(key))
		for i := range n.members {
			if m := &n.members[i]; found[i] != filled && m.spelling == spelling {
				return under(m.key, flawf("is spelt %.80q by the sender; make the field's json tag and the sender agree", key))
			}
		}
	}
	return nil
}

// checkOneofs refuses any unknown key beside a oneof: protobuf's own JSON writes the chosen alternative under such a key.
func (n *node) checkOneofs(unknown [][]byte) error {
	for _, m := range n.members {
		if m.oneof && len(unknown) > 0 {
			return under(m.key, flawf("is a protobuf oneof, to which the key %.80q may belong; "+
				"give the type an UnmarshalJSON that calls protojson", unknown[0]))
		}
	}
	return nil
}

func (c *checker) entries(n *node) error {
	keys, err := c.decoder.ObjIter()
	if err != nil {
		return err
	}
	var seen [][]byte
	for keys.Next() {
		// The key is unescaped by now, so half a pair shows only as its replacement.
		if c.badText && bytes.ContainsRune(keys.Key(), utf8.RuneError) {
			return notUnicode()
		}
		seen = append(seen, keys.Key())
		if err := c.required(n.element, false); err != nil {
			return under("*", err) // a map's keys are data, and stay out of logs
		}
	}
	distinct, err := n.countDistinct(seen)
	switch {
	case err != nil:
		return refusal()
	case distinct < len(seen):
		return flawf("has a key more than once; have the sender write each once")
	}
	return keys.Err()
}

// countDistinct counts keys as the map will: a map[int]T takes "1" and "01" for one.
func (n *node) countDistinct(keys [][]byte) (int, error) {
	if n.form == anyForm || n.typ.Key().Kind() == reflect.String && !n.textKeys {
		slices.SortFunc(keys, bytes.Compare)
		return len(slices.CompactFunc(keys, bytes.Equal)), nil
	}
	parsed := make(map[any]bool, len(keys))
	for _, text := range keys {
		key, err := n.parseKey(text)
		if err != nil {
			return 0, err
		}
		parsed[key] = true
	}
	return len(parsed), nil
}

func (n *node) parseKey(text []byte) (any, error) {
	key := reflect.New(n.typ.Key())
	if decoder, ok := key.Interface().(encoding.TextUnmarshaler); ok {
		err := decoder.UnmarshalText(text)
		return key.Elem().Interface(), err
	}
	if key.Elem().CanUint() {
		return strconv.ParseUint(string(text), 10, 64)
	}
	return strconv.ParseInt(string(text), 10, 64)
}

func (c *checker) elements(n *node) error {
	elements, err := c.decoder.ArrIter()
	if err != nil {
		return err
	}
	count := 0
	for ; elements.Next(); count++ {
		if err := c.required(n.element, false); err != nil {
			return under(strconv.Itoa(count), err)
		}
	}
	if n.typ.Kind() == reflect.Array && count != n.typ.Len() {
		return flawf("has %d elements, but a %s has %d; use a slice", count, n.typ, n.typ.Len())
	}
	return elements.Err()
}
