package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"math"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
)

const (
	// Rows are passed on once they have partBytes, which is also the most that one may have.
	partBytes = 16 << 20
	// maxRowsBytes limits all of a request's rows, each of which repeats its resource.
	maxRowsBytes = 1 << 30
)

// roundingNanos is more than one reading of a clock changes by on its way through a double, as in Python's logging.
const roundingNanos = 500

// writer writes rows as JSON lines.
type writer struct {
	out  []byte
	emit func(Part) error
	err  error // from emit

	writtenBytes int
	oversized    int64

	fineTime    pcommon.Timestamp // one that is not a whole millisecond
	distinctive bool
}

// row writes one row: its time, some fields that were written ahead, and what own adds.
// Without a time, it gets that of its arrival.
func (w *writer) row(at pcommon.Timestamp, shared []byte, own func()) {
	if w.err != nil || w.writtenBytes > maxRowsBytes {
		w.oversized++
		return
	}
	if len(w.out) >= partBytes {
		w.flush(false)
	}
	start := len(w.out)
	if w.out = append(w.out, '{'); at != 0 {
		w.key(types.TimeColumn)
		w.out = append(chrono.AppendISO(append(w.out, '"'), int64(at/1e6), nil), '"', ',')
	}
	w.out = append(w.out, shared...)
	own()
	w.out = append(w.out, '}', '\n')
	if w.writtenBytes += len(w.out) - start; len(w.out)-start > partBytes {
		w.out = w.out[:start]
		w.oversized++
	}
}

func (w *writer) flush(last bool) {
	if len(w.out) > 0 && w.err == nil {
		w.err = w.emit(Part{w.out, last, w.distinctive})
	}
	w.out = nil
}

// origin is what describes the source of several rows.
type origin struct {
	resource                    pcommon.Resource
	scope                       pcommon.InstrumentationScope
	resourceSchema, scopeSchema string
}

// describe writes an origin's fields ahead. They count towards the limit, since many scopes can share a large resource.
func (w *writer) describe(o origin) []byte {
	var ahead writer
	if w.writtenBytes <= maxRowsBytes {
		ahead.origin(o)
	}
	w.writtenBytes += len(ahead.out)
	return ahead.out
}

func (w *writer) origin(o origin) {
	var service string
	if name, found := o.resource.Attributes().Get("service.name"); found {
		service = name.AsString()
	}
	w.textOrNull("service", service)
	w.objectOrNull("resource", o.resource.Attributes())
	w.countIfAny("resource_dropped_attributes", o.resource.DroppedAttributesCount())
	w.textIfAny("resource_schema_url", o.resourceSchema)
	w.textOrNull("scope", o.scope.Name())
	w.textOrNull("scope_version", o.scope.Version())
	w.objectIfAny("scope_attributes", o.scope.Attributes())
	w.countIfAny("scope_dropped_attributes", o.scope.DroppedAttributesCount())
	w.textIfAny("scope_schema_url", o.scopeSchema)
}

// key starts a field whose name needs no escapes.
func (w *writer) key(name string) {
	w.separate()
	w.out = append(append(append(w.out, '"'), name...), '"', ':')
}

func (w *writer) separate() {
	if n := len(w.out); n > 0 && w.out[n-1] != '{' && w.out[n-1] != '[' {
		w.out = append(w.out, ',')
	}
}

func (w *writer) null(name string) {
	w.key(name)
	w.out = append(w.out, "null"...)
}

func (w *writer) text(name, value string) {
	w.key(name)
	w.out = types.AppendJSONString(w.out, value)
}

func (w *writer) textOrNull(name, value string) {
	if value == "" {
		w.null(name)
	} else {
		w.text(name, value)
	}
}

func (w *writer) textIfAny(name, value string) {
	if value != "" {
		w.text(name, value)
	}
}

// enum writes the word for a number, or the digits of one that a later OpenTelemetry added.
func (w *writer) enum(name string, number int32, words ...string) {
	if uint32(number) < uint32(len(words)) {
		w.text(name, words[number])
	} else {
		w.text(name, strconv.Itoa(int(number)))
	}
}

func (w *writer) long(name string, value int64) {
	w.key(name)
	w.out = types.AppendLong(w.out, value)
}

func (w *writer) countIfAny(name string, count uint32) {
	if count != 0 {
		w.long(name, int64(count))
	}
}

func (w *writer) nanos(name string, at pcommon.Timestamp) {
	if at == 0 {
		w.null(name)
	} else {
		w.long(name, int64(at))
	}
	if !w.distinctive && at%1e6 != 0 {
		w.distinctive, w.fineTime = w.fineTime != 0 && max(w.fineTime, at)-min(w.fineTime, at) > roundingNanos, at
	}
}

// double writes NaN as a flag of its own, since JSON could only spell it as text, which would make the column text.
func (w *writer) double(name string, value float64) {
	if math.IsNaN(value) {
		w.null(name)
		w.boolean(name+"_nan", true)
		return
	}
	w.key(name)
	w.number(value)
}

func (w *writer) number(value float64) {
	switch { // a reader of JSON takes these for the infinities
	case math.IsInf(value, 1):
		w.out = append(w.out, "1e999"...)
	case math.IsInf(value, -1):
		w.out = append(w.out, "-1e999"...)
	default:
		w.out = types.AppendJSONDouble(w.out, value, 64)
	}
}

func (w *writer) boolean(name string, value bool) {
	w.key(name)
	w.out = strconv.AppendBool(w.out, value)
}

// ids writes a trace's id and a span's.
func (w *writer) ids(trace pcommon.TraceID, span pcommon.SpanID) {
	w.id("trace_id", trace[:])
	w.id("span_id", span[:])
}

func (w *writer) id(name string, id []byte) {
	if !slices.ContainsFunc(id, func(b byte) bool { return b != 0 }) {
		w.null(name)
		return
	}
	w.key(name)
	w.out = append(hex.AppendEncode(append(w.out, '"'), id), '"')
}

func (w *writer) attributes(attributes pcommon.Map, dropped uint32) {
	w.objectOrNull("attributes", attributes)
	w.countIfAny("dropped_attributes", dropped)
}

func (w *writer) objectOrNull(name string, members pcommon.Map) {
	if members.Len() == 0 {
		w.null(name)
	}
	w.objectIfAny(name, members)
}

func (w *writer) objectIfAny(name string, members pcommon.Map) {
	if members.Len() > 0 {
		w.key(name)
		w.object(members)
	}
}

func (w *writer) object(members pcommon.Map) {
	w.out = append(w.out, '{')
	for key, member := range members.All() {
		w.separate()
		w.out = append(types.AppendJSONString(w.out, key), ':')
		w.value(member)
	}
	w.out = append(w.out, '}')
}

func (w *writer) value(value pcommon.Value) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		w.out = types.AppendJSONString(w.out, value.Str())
	case pcommon.ValueTypeInt:
		w.out = types.AppendLong(w.out, value.Int())
	case pcommon.ValueTypeDouble:
		w.number(value.Double())
	case pcommon.ValueTypeBool:
		w.out = strconv.AppendBool(w.out, value.Bool())
	case pcommon.ValueTypeBytes:
		w.out = append(base64.StdEncoding.AppendEncode(append(w.out, '"'), value.Bytes().AsRaw()), '"')
	case pcommon.ValueTypeMap:
		w.object(value.Map())
	case pcommon.ValueTypeSlice:
		array(w, value.Slice(), w.value)
	default:
		w.out = append(w.out, "null"...)
	}
}

// sequence is any of pdata's slices.
type sequence[T any] interface {
	Len() int
	All() iter.Seq2[int, T]
}

func array[T any](w *writer, items sequence[T], write func(T)) {
	w.out = append(w.out, '[')
	for _, item := range items.All() {
		w.separate()
		write(item)
	}
	w.out = append(w.out, ']')
}

// list writes a field that is an array, or null for an empty one.
func list[T any](w *writer, name string, items sequence[T], write func(T)) {
	if items.Len() == 0 {
		w.null(name)
		return
	}
	w.key(name)
	array(w, items, write)
}

// objects is list for items that each have fields.
func objects[T any](w *writer, name string, items sequence[T], fields func(T)) {
	list(w, name, items, func(item T) {
		w.out = append(w.out, '{')
		fields(item)
		w.out = append(w.out, '}')
	})
}
