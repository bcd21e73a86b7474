// Package native reads Druid's native JSON queries and its expression language, and lowers them to plans.
// Ingestion uses the same readers for its transforms, filters and metrics.
//
// JSON is read as leniently as Druid reads it: a null is an absent field, scalars are coerced, and unknown fields
// are ignored. Readers do not return errors. They note the first fault, with its place in the JSON, and go on with
// a harmless value; whoever started the reading checks for a fault before using anything that was built.
package native

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/types"
)

// maxNesting is how deep JSON objects, or the parts of an expression, may lie inside each other.
const maxNesting = 256

// spec is a JSON value, which may be absent, and its place.
type spec struct {
	*reading
	value any
	place string
	depth int
}

// reading is what all the specs of one document share.
type reading struct {
	env  *expr.Env
	wide *wide.Values
	err  error
}

func readSpec(env *expr.Env, place string, text []byte) spec {
	s := spec{reading: &reading{env: env}, place: place}
	if len(text) > 0 {
		value, err := types.ParseJSON(string(text))
		s.value = value
		s.check(err)
	}
	return s
}

// check notes a fault at this place, and reports whether there is none.
func (s spec) check(err error) bool {
	switch {
	case err == nil:
		return true
	case s.err != nil:
	case s.place == "":
		s.err = err
	default:
		s.err = errs.New(errs.KindOf(err), "%s: %w", s.place, err)
	}
	return false
}

func (s spec) fail(format string, args ...any) { s.check(errs.Invalid(format, args...)) }

func (s spec) refuse(format string, args ...any) {
	s.check(errs.New(errs.Unsupported, format, args...))
}

func (s spec) mustBe(what string) {
	const longestShown = 80
	shown := types.AppendJSON(nil, s.value)
	s.fail("must be %s, but is %.*s", what, longestShown, shown)
}

func (s spec) present() bool { return s.value != nil }

func (s spec) isObject() bool {
	_, is := s.value.(map[string]any)
	return is
}

func (s spec) required() spec {
	if !s.present() {
		s.fail("is missing")
	}
	return s
}

func (s spec) child(place string, value any) spec {
	if s.depth >= maxNesting {
		s.check(errs.New(errs.ResourceLimit, "nested more than %d deep", maxNesting))
		value = nil
	}
	return spec{reading: s.reading, value: value, place: place, depth: s.depth + 1}
}

func (s spec) fields() map[string]any {
	fields, isObject := s.value.(map[string]any)
	if !isObject && s.present() {
		s.mustBe("an object")
	}
	return fields
}

// get returns a field of an object. Further keys are other names for it.
func (s spec) get(key string, aliases ...string) spec {
	fields := s.fields()
	for _, alias := range aliases {
		if fields[key] == nil && fields[alias] != nil {
			key = alias
		}
	}
	return s.child(strings.TrimPrefix(s.place+"."+key, "."), fields[key])
}

// values returns the items of an array, which the caller must not change. Any other value stands for an array of itself.
func (s spec) values() []any {
	values, isList := s.value.([]any)
	if !isList && s.present() {
		return []any{s.value}
	}
	return values
}

// list is values with their places.
func (s spec) list() []spec {
	values := s.values()
	items := make([]spec, len(values))
	for i, value := range values {
		items[i] = s.child(fmt.Sprintf("%s[%d]", s.place, i), value)
	}
	return items
}

// some is list for an array that must not be empty.
func (s spec) some() []spec {
	items := s.list()
	if len(items) == 0 {
		s.fail("must list at least one item")
		return []spec{s.child(s.place, nil)}
	}
	return items
}

// each reads every one of some items.
func each[T any](items []spec, read func(spec) T) []T {
	results := make([]T, len(items))
	for i, item := range items {
		results[i] = read(item)
	}
	return results
}

func scalar[T any](s spec, fallback T, what string, convert func(any) (T, bool)) T {
	value, ok := convert(s.value)
	if ok {
		return value
	}
	if s.present() {
		s.mustBe(what)
	}
	return fallback
}

func (s spec) textOr(fallback string) string { return scalar(s, fallback, "text", types.ToString) }
func (s spec) longOr(fallback int64) int64 {
	return scalar(s, fallback, "a whole number", types.ToLong)
}
func (s spec) doubleOr(fallback float64) float64 {
	return scalar(s, fallback, "a number", types.ToDouble)
}

func (s spec) flagOr(fallback bool) bool {
	return scalar(s, fallback, "true or false", func(value any) (bool, bool) {
		text, _ := types.ToString(value)
		flag, err := strconv.ParseBool(text)
		return flag, err == nil
	})
}

// text and double read values that must be there.
func (s spec) text() string    { return s.required().textOr("") }
func (s spec) double() float64 { return s.required().doubleOr(0) }

// count reads a whole number that has a least value.
func (s spec) count(least, fallback int64) int64 {
	n := s.longOr(fallback)
	if s.present() && n < least {
		s.mustBe(fmt.Sprintf("at least %d", least))
		return fallback
	}
	return n
}

// choice reads one of some words, in any letter case. The first is the default.
func (s spec) choice(words ...string) string {
	written := s.textOr(words[0])
	i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, written) })
	if i < 0 {
		s.mustBe("one of " + strings.Join(words, ", "))
	}
	return words[max(i, 0)]
}

func (s spec) typeOr(fallback types.Type) types.Type {
	if !s.present() {
		return fallback
	}
	t, err := types.Parse(s.text())
	if !s.check(err) {
		return fallback
	}
	return t
}

// family is the types that one sort of spec can have, and how to read each.
type family[Reader any] struct {
	what    string
	readers map[string]Reader
	// instead gives, for types that Druid has and we do not, the nearest thing that we have.
	instead map[string]string
}

func (f *family[Reader]) add(name string, reader Reader) {
	if f.readers == nil {
		f.readers = map[string]Reader{}
	}
	f.readers[name] = reader
}

// find returns the reader for the type that a spec names.
func (f *family[Reader]) find(s spec, name string) (reader Reader, found bool) {
	if reader, found = f.readers[name]; found {
		return reader, true
	}
	switch instead, isDruids := f.instead[name]; {
	case name == "javascript":
		s.refuse("%s type [javascript] is not supported, since Ogham runs no JavaScript; use an expression", f.what)
	case isDruids:
		s.refuse("%s type [%s] is not supported; the nearest is %s", f.what, name, instead)
	default:
		nearest, _ := errs.Nearest(name, slices.Collect(maps.Keys(f.readers)))
		s.fail("unknown %s type [%s]; the nearest is %s", f.what, name, nearest)
	}
	return reader, false
}

// of returns the reader for a spec that must have a type.
func (f *family[Reader]) of(s spec) (Reader, bool) { return f.find(s, s.required().get("type").text()) }
