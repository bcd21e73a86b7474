// Package pair holds a value together with its time: what a rollup table stores for a First or Last aggregator.
//
// The binary form is a version byte, the time as eight big-endian bytes, and the value as JSON.
package pair

import (
	"encoding/binary"
	"strconv"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Druid's names for the types of pairs.
const (
	LongName   = "serializablePairLongLong"
	FloatName  = "serializablePairLongFloat"
	DoubleName = "serializablePairLongDouble"
	StringName = "serializablePairLongString"
)

const (
	version     = 1
	headerBytes = 9
)

var names = map[types.Type]string{types.Long: LongName, types.Float: FloatName, types.Double: DoubleName, types.String: StringName}

// TypeOf returns the type of pairs whose values are Long, Float, Double or String.
func TypeOf(value types.Type) types.Type { return types.SketchOf(names[value]) }

// ValueType returns the type of the values in t, if it is a type of pairs.
func ValueType(t types.Type) (types.Type, bool) {
	for value, name := range names {
		if t == types.SketchOf(name) {
			return value, true
		}
	}
	return t, false
}

// Pair is a boxed value, which may be null, and its time.
type Pair struct {
	Of     types.Type
	Millis int64
	Value  any
}

// Name implements types.Sketch.
func (p *Pair) Name() string { return names[p.Of] }

// SizeBytes implements types.Sketch.
func (p *Pair) SizeBytes() int { return 48 + types.SizeBytes(p.Value) }

// AppendBinary implements types.Sketch.
func (p *Pair) AppendBinary(dst []byte) ([]byte, error) {
	return types.AppendJSON(binary.BigEndian.AppendUint64(append(dst, version), uint64(p.Millis)), p.Value), nil
}

// AppendJSON prints the pair as Druid does.
func (p *Pair) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"lhs":`...), p.Millis, 10)
	return append(types.AppendJSON(append(dst, `,"rhs":`...), p.Value), '}')
}

// Decoder returns the reader of pairs with values of a type.
func Decoder(of types.Type) func([]byte) (types.Sketch, error) {
	return func(data []byte) (types.Sketch, error) {
		if len(data) <= headerBytes || data[0] != version {
			return nil, errs.Invalid("cannot read a %s: it is cut short, or from a newer release", names[of])
		}
		value, err := types.ParseJSON(string(data[headerBytes:]))
		if err != nil {
			return nil, errs.Invalid("cannot read a %s: %w", names[of], err)
		}
		return &Pair{Of: of, Millis: int64(binary.BigEndian.Uint64(data[1:])), Value: types.Convert(value, of)}, nil
	}
}
