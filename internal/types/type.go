// Package types names the types of values, and says how single values compare, convert and print.
//
// A single ("boxed") value is nil, an int64 (longs, booleans as 0 or 1, times as UTC milliseconds),
// a float64, a string, a []any or a Sketch. Inside JSON it may also be a bool or a map[string]any.
// Boxed values are never changed once made. Bulk work uses package vector instead.
package types

import (
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Kind is the outermost shape of a type.
type Kind uint8

// The kinds.
const (
	KindNull Kind = iota
	KindBoolean
	KindLong
	KindFloat
	KindDouble
	KindString
	KindTimestamp
	KindDate
	KindJSON
	KindSketch
	KindArray
	KindMultiString
)

// Type is the type of a column or expression. Types compare with ==.
type Type struct {
	sketch string
	leaf   Kind
	depth  uint8 // how many arrays wrap the leaf
}

// The types that take no parameter.
var (
	Null      = Type{leaf: KindNull} // the type of a bare NULL
	Boolean   = Type{leaf: KindBoolean}
	Long      = Type{leaf: KindLong}
	Float     = Type{leaf: KindFloat} // held as a double that a float32 can represent
	Double    = Type{leaf: KindDouble}
	String    = Type{leaf: KindString}
	Timestamp = Type{leaf: KindTimestamp}
	Date      = Type{leaf: KindDate}
	JSON      = Type{leaf: KindJSON} // any value at all
	// MultiString is Druid's multi-value string: text to users, a list of strings inside.
	// A row that holds no value is null.
	MultiString = Type{leaf: KindMultiString}
)

// ArrayOf returns the type of arrays of element.
func ArrayOf(element Type) Type {
	if element == MultiString {
		element = String
	}
	element.depth++
	return element
}

// SketchOf returns the type of the sketches that Druid calls name.
func SketchOf(name string) Type { return Type{leaf: KindSketch, sketch: name} }

// Kind returns the type's outermost shape.
func (t Type) Kind() Kind {
	if t.depth > 0 {
		return KindArray
	}
	return t.leaf
}

// Element returns the type of a list's elements, and any other type unchanged.
func (t Type) Element() Type {
	switch {
	case t.depth > 0:
		t.depth--
	case t == MultiString:
		return String
	}
	return t
}

// SketchName returns Druid's name for a sketch type.
func (t Type) SketchName() string { return t.sketch }

// IsNumeric reports whether t is Long, Float or Double.
func (t Type) IsNumeric() bool { return t == Long || t == Float || t == Double }

// IsTime reports whether t is Timestamp or Date.
func (t Type) IsTime() bool { return t == Timestamp || t == Date }

// IsList reports whether t is an array or a multi-value string.
func (t Type) IsList() bool { return t.Layout() == Lists }

// Layout says which Go type holds the values.
type Layout uint8

// The layouts.
const (
	Longs Layout = iota
	Doubles
	Strings
	Lists
	Objects
)

var layouts = [...]Layout{
	KindFloat: Doubles, KindDouble: Doubles, KindString: Strings,
	KindJSON: Objects, KindSketch: Objects, KindArray: Lists, KindMultiString: Lists,
}

// Layout returns how values of t are held.
func (t Type) Layout() Layout { return layouts[t.Kind()] }

var names = [...]struct{ own, native, sql string }{
	KindNull:        {"null", "STRING", "NULL"},
	KindBoolean:     {"boolean", "LONG", "BOOLEAN"},
	KindLong:        {"long", "LONG", "BIGINT"},
	KindFloat:       {"float", "FLOAT", "FLOAT"},
	KindDouble:      {"double", "DOUBLE", "DOUBLE"},
	KindString:      {"string", "STRING", "VARCHAR"},
	KindTimestamp:   {"timestamp", "LONG", "TIMESTAMP"},
	KindDate:        {"date", "LONG", "DATE"},
	KindJSON:        {"json", "COMPLEX<json>", "COMPLEX<json>"},
	KindMultiString: {"multistring", "STRING", "VARCHAR"},
}

// String returns the name under which the type is stored. Unlike Druid's names, it tells all types apart.
func (t Type) String() string {
	switch t.Kind() {
	case KindArray:
		return "array<" + t.Element().String() + ">"
	case KindSketch:
		return "sketch<" + t.sketch + ">"
	}
	return names[t.leaf].own
}

// Native returns the name that Druid's native queries use, such as ARRAY<LONG>.
func (t Type) Native() string {
	switch t.Kind() {
	case KindArray:
		return "ARRAY<" + t.Element().Native() + ">"
	case KindSketch:
		return "COMPLEX<" + t.sketch + ">"
	}
	return names[t.leaf].native
}

// SQL returns the name that Druid SQL uses, such as BIGINT.
func (t Type) SQL() string {
	switch t.Kind() {
	case KindArray:
		return "ARRAY"
	case KindSketch:
		return t.Native()
	}
	return names[t.leaf].sql
}

const maxNameLength = 256

// Parse reads a name written by String or Native, in any letter case.
func Parse(name string) (Type, error) {
	outer, inner, wrapped := strings.Cut(name, "<")
	inner, closed := strings.CutSuffix(inner, ">")
	outer = strings.ToLower(outer)
	switch {
	case wrapped != closed || len(name) > maxNameLength:
	case wrapped && outer == "array":
		element, err := Parse(inner)
		return ArrayOf(element), err
	case wrapped && outer == "complex" && strings.EqualFold(inner, "json"):
		return JSON, nil
	case wrapped && (outer == "complex" || outer == "sketch"):
		return SketchOf(inner), nil
	case !wrapped:
		for kind, known := range names {
			if known.own == outer && outer != "" {
				return Type{leaf: Kind(kind)}, nil
			}
		}
	}
	return Null, errs.Invalid("unknown type [%s]", name)
}

// MarshalText writes the type as String does.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads the type as Parse does.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = Parse(string(text))
	return err
}

// Widen returns the narrowest type that can show values of both a and b, by Druid's rules:
// numbers widen to doubles, numbers mixed with text to text, scalars mixed with arrays to arrays,
// and whatever else is mixed to JSON.
func Widen(a, b Type) Type {
	either := func(t Type) bool { return a == t || b == t }
	switch {
	case a == b || b == Null:
		return a
	case a == Null:
		return b
	case a.Layout() == Objects || b.Layout() == Objects:
		return JSON
	case a.depth > 0 || b.depth > 0:
		return ArrayOf(Widen(a.Element(), b.Element()))
	case either(MultiString):
		return MultiString
	case either(String):
		return String
	case either(Double) || either(Float):
		return Double
	case a.IsTime() && b.IsTime():
		return Timestamp
	}
	return Long
}

// Sketch is a mergeable summary of many values, in the binary form that Druid uses for it.
type Sketch interface {
	// Name returns Druid's name for the sketch's type.
	Name() string
	AppendBinary(dst []byte) ([]byte, error)
	// SizeBytes estimates the memory that the sketch holds.
	SizeBytes() int
}
