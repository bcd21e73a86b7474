package native

import (
	"math"
	"strconv"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// An extraction turns a single value into text.
var extractions = family[func(spec, *expr.Expr) *expr.Expr]{what: "extraction"}

func init() {
	for name, extract := range map[string]func(spec, *expr.Expr) *expr.Expr{
		"regex": regexExtraction, "time": timeExtraction, "stringFormat": formatExtraction,
		"upper": caseExtraction, "lower": caseExtraction,
		"identity":    func(_ spec, text *expr.Expr) *expr.Expr { return text },
		"strlen":      func(s spec, text *expr.Expr) *expr.Expr { return s.call("strlen", text) },
		"partial":     func(s spec, text *expr.Expr) *expr.Expr { return keptIf(s.get("expr").findsIn(text), text) },
		"searchQuery": func(s spec, text *expr.Expr) *expr.Expr { return keptIf(s.get("query").searchMatches(text), text) },
		"substring": func(s spec, text *expr.Expr) *expr.Expr {
			return s.call("substring", text, expr.Long(s.get("index").count(0, 0)), expr.Long(s.get("length").count(1, -1)))
		},
		"lookup":           func(s spec, text *expr.Expr) *expr.Expr { return s.lookUp(s.get("lookup"), text) },
		"registeredLookup": func(s spec, text *expr.Expr) *expr.Expr { return s.lookUp(s.get("lookup"), text) },
	} {
		extractions.add(name, func(s spec, value *expr.Expr) *expr.Expr { return extract(s, s.asText(value)) })
	}
	extractions.add("timeFormat", timeFormatExtraction)
	extractions.add("bucket", bucketExtraction)
	extractions.add("cascade", func(s spec, value *expr.Expr) *expr.Expr {
		for _, step := range s.get("extractionFns").some() {
			value = s.bounded(step.extract(value))
		}
		return value
	})
}

func (s spec) extract(value *expr.Expr) *expr.Expr {
	if extract, found := extractions.of(s); found {
		value = extract(s, value)
	}
	return s.asText(value)
}

func keptIf(condition, value *expr.Expr) *expr.Expr {
	return expr.Case(condition, value, expr.Null(value.Type))
}

// optionalText returns a spec's text as a constant, which is null if it is absent.
func (s spec) optionalText() *expr.Expr {
	if !s.present() {
		return expr.Null(types.String)
	}
	return expr.Text(s.text())
}

func regexExtraction(s spec, text *expr.Expr) *expr.Expr {
	missing := text
	if s.get("replaceMissingValue").flagOr(false) {
		missing = s.get("replaceMissingValueWith").optionalText()
	}
	group := s.call("regexp_extract", text, expr.Text(s.get("expr").text()), expr.Long(s.get("index").count(0, 1)))
	return expr.Case(s.get("expr").findsIn(text), s.asText(group), missing)
}

func caseExtraction(s spec, text *expr.Expr) *expr.Expr {
	if locale := s.get("locale").textOr(""); len(locale) >= 2 && (locale[:2] == "tr" || locale[:2] == "az" || locale[:2] == "lt") {
		s.get("locale").refuse("the letter cases of [%s] are not supported; leave the locale out for Unicode's", locale)
	}
	return s.call(s.get("type").text(), text)
}

func formatExtraction(s spec, text *expr.Expr) *expr.Expr {
	format := expr.Text(s.get("format").text())
	switch s.get("nullHandling").choice("nullString", "emptyString", "returnNull") {
	case "emptyString":
		return s.call("format", format, s.coalesce(text, expr.Text("")))
	case "returnNull":
		return keptIf(expr.Not(expr.IsNull(text)), s.call("format", format, text))
	}
	return s.call("format", format, s.coalesce(text, expr.Text("null")))
}

// lookUp maps text through a lookup, which is the name of a registered one or a map, as the spec's options say.
func (s spec) lookUp(lookup spec, text *expr.Expr) *expr.Expr {
	var name string
	binding := s
	if lookup.isObject() {
		lookup.get("type").choice("map")
		entries := map[string]string{}
		for key, value := range lookup.get("map").required().fields() {
			if mapped, isText := types.ToString(value); isText {
				entries[key] = mapped
			}
		}
		name = lookup.callName("map")
		binding.reading = &reading{env: &expr.Env{Lookups: map[string]map[string]string{name: entries}}}
	} else {
		name = lookup.text()
	}
	found := binding.call("lookup", text, expr.Text(name))
	s.check(binding.err)
	replacement := s.get("replaceMissingValueWith")
	if !s.get("retainMissingValue").flagOr(false) {
		return s.coalesce(found, replacement.optionalText())
	}
	if replacement.textOr("") != "" {
		s.fail("cannot have both retainMissingValue and replaceMissingValueWith")
	}
	return s.coalesce(found, text)
}

func bucketExtraction(s spec, value *expr.Expr) *expr.Expr {
	size, offset := s.get("size").doubleOr(1), s.get("offset").doubleOr(0)
	return expr.Call(s.callName("BUCKET"), types.String, textKernel(func(dst []byte, arg *vector.Vector, row int) []byte {
		start := math.Floor((arg.Doubles[row]-offset)/size)*size + offset
		if whole := types.Truncate(start); float64(whole) == start {
			return strconv.AppendInt(dst, whole, 10)
		}
		return types.AppendDouble(dst, start, 64)
	}), s.cast(value, types.Double))
}

func (s spec) granularity() (granularity chrono.Granularity) {
	s.check(granularity.UnmarshalJSON(types.AppendJSON(nil, s.value)))
	return granularity
}

// floored returns the start of the bucket that holds a time.
func floored(time *expr.Expr, granularity chrono.Granularity) *expr.Expr {
	if granularity.IsNone() {
		return time
	}
	return expr.Call("BUCKET_START", time.Type, &expr.Kernel{Monotonic: true, Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		granularity.FloorAll(out.Longs, args[0].Longs)
		return nil
	}}, time, expr.Text(granularity.String()))
}

func timeFormatExtraction(s spec, value *expr.Expr) *expr.Expr {
	if value.Type.Layout() == types.Strings && !s.get("asMillis").flagOr(false) {
		value = s.call("timestamp_parse", value)
	}
	if value.Type.Layout() != types.Longs || value.Type == types.Null {
		value = s.cast(value, types.Long)
	}
	if granularity := s.get("granularity"); granularity.present() {
		value = floored(value, granularity.granularity())
	}
	zone, err := chrono.LoadZone(s.get("timeZone").textOr("UTC"))
	s.get("timeZone").check(err)
	write := chrono.AppendISO
	if format := s.get("format"); format.present() {
		pattern, err := chrono.CompilePatternIn(format.text(), s.get("locale").textOr("en"))
		if !format.check(err) {
			return unknown
		}
		write = pattern.Append
	}
	return expr.Call(s.callName("TIME_FORMAT"), types.String, textKernel(func(dst []byte, arg *vector.Vector, row int) []byte {
		return write(dst, arg.Longs[row], zone)
	}), value)
}

// timeExtraction rewrites a time from one pattern to another, and keeps text that it cannot read.
func timeExtraction(s spec, text *expr.Expr) *expr.Expr {
	time := s.call("timestamp_parse", text, expr.Text(s.get("timeFormat").text()))
	return s.coalesce(s.call("timestamp_format", time, expr.Text(s.get("resultFormat").text())), text)
}

// keepingValues returns those of a string's values, of which it may have many, that pass a test.
func (s spec) keepingValues(text *expr.Expr, test func(value *expr.Expr) *expr.Expr) *expr.Expr {
	if text = s.asText(text); text.Type != types.MultiString {
		return keptIf(test(text), text)
	}
	element := expr.NewColumn("value", types.String)
	return function.FilterList(text, element, test(element))
}
