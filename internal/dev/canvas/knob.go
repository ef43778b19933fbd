package canvas

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is the control that a knob needs.
type Kind string

// The kinds of knob.
const (
	Toggle Kind = "toggle" // "true" or empty
	Choice Kind = "choice" // one of Stops
	Range  Kind = "range"  // a slider over Stops, or any typed value
)

// Knob is a control as the page shows it. An empty value leaves its field unset.
type Knob struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Group string `json:"group"`
	Kind  Kind   `json:"kind"`
	Value string `json:"value"`
	// Base is the starting design's value.
	Base string `json:"base"`
	// Stops are in order, and include Value, Base and a default.
	Stops []string `json:"stops,omitempty"`
	// Unset says what an empty value means: the default, or a word such as "none".
	Unset string `json:"unset,omitempty"`
}

type knob struct {
	group, name, label string
	control
	// applies is nil for a knob that always does.
	applies func(*design) bool
}

type control struct {
	kind  Kind
	unset string
	get   func(*design) string
	set   func(*design, string) error
	stops func(including ...*design) []string
}

func (k knob) appliesTo(d *design) bool { return k.applies == nil || k.applies(d) }

// turn leaves alone a field that has the value already, however the config spells it.
func (k knob) turn(d *design, text string) error {
	turned := *d
	err := k.set(&turned, text)
	if k.get(&turned) != k.get(d) {
		*d = turned
	}
	return err
}

func (k knob) show(d, base *design) Knob {
	shown := Knob{Name: k.name, Label: k.label, Group: k.group, Kind: k.kind, Value: k.get(d), Base: k.get(base), Unset: k.unset}
	if k.stops == nil {
		return shown
	}
	shown.Stops = k.stops(d, base)
	if k.unset != unsetDefault {
		return shown
	}
	// The slider rests at the default, and needs no stop of its own for it.
	without := *d
	_ = k.set(&without, "") // every knob can be unset
	if filled := without.withDefaults(); k.get(&filled) != "" {
		shown.Unset, shown.Stops = k.get(&filled), k.stops(d, base, &filled)[1:]
	}
	return shown
}

// field reads and writes one value of a design. Zero is unset.
type field[T comparable] struct {
	read  func(*design) T
	write func(*design, T)
}

func plain[T comparable](at func(*design) *T) field[T] {
	return field[T]{func(d *design) T { return *at(d) }, func(d *design, value T) { *at(d) = value }}
}

func optional[T comparable](at func(*design) **T) field[T] {
	var zero T
	return field[T]{
		read: func(d *design) T { return *cmp.Or(*at(d), &zero) },
		write: func(d *design, value T) {
			*at(d) = &value
			if value == zero {
				*at(d) = nil
			}
		},
	}
}

func onByDefault(at func(*design) **bool) field[bool] {
	return field[bool]{
		read: func(d *design) bool { return *at(d) == nil || **at(d) },
		write: func(d *design, on bool) {
			*at(d) = &on
			if on {
				*at(d) = nil
			}
		},
	}
}

func controlOf[T comparable](kind Kind, f field[T], s scale[T]) control {
	var zero T
	return control{
		kind: kind,
		get: func(d *design) string {
			if f.read(d) == zero && kind != Choice {
				return ""
			}
			return s.format(f.read(d))
		},
		set: func(d *design, text string) error {
			value, err := s.parse(text)
			if text == "" {
				value, err = zero, nil
			}
			if err != nil {
				return errors.New(s.advice)
			}
			f.write(d, value)
			return nil
		},
	}
}

func toggle(f field[bool]) control {
	return controlOf(Toggle, f, scale[bool]{strconv.FormatBool, strconv.ParseBool, "give true or false"})
}

// choice takes the names of the values, the first of which is what zero means.
func choice[T comparable](f field[T], names []string, values ...T) control {
	c := controlOf(Choice, f, scale[T]{
		format: func(value T) string { return names[max(slices.Index(values, value), 0)] },
		parse: func(name string) (value T, err error) {
			if i := slices.Index(names, name); i >= 0 {
				return values[i], nil
			}
			return value, strconv.ErrSyntax
		},
		advice: "choose one of " + strings.Join(names, ", "),
	})
	c.stops = func(...*design) []string { return names }
	return c
}

// slider takes its stops as one text, with spaces between them. Before them comes unset.
func slider[T cmp.Ordered](f field[T], s scale[T], unset, stops string) control {
	var values []T
	for stop := range strings.FieldsSeq(stops) {
		value, err := s.parse(stop)
		if err != nil {
			panic("canvas: malformed stop " + stop)
		}
		values = append(values, value)
	}
	c := controlOf(Range, f, s)
	c.unset = unset
	set := c.set
	c.set = func(d *design, text string) error {
		var zero T
		if value, err := s.parse(text); err == nil && value == zero && unset != unsetNone && unset != unsetNoCap { // it would be judged as unset
			return fmt.Errorf("give more than 0, or leave it empty for %q", unset)
		}
		return set(d, text)
	}
	c.stops = func(including ...*design) []string {
		all := slices.Clone(values)
		for _, d := range including {
			all = append(all, f.read(d))
		}
		slices.Sort(all)
		var zero T
		texts := []string{""}
		for _, value := range slices.Compact(all) {
			if value != zero {
				texts = append(texts, s.format(value))
			}
		}
		return texts
	}
	return c
}
