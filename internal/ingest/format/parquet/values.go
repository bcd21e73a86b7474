package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// column is a leaf of the file's schema, and how to read its values.
type column struct {
	*parquet.Column
	name    string
	of      types.Type // whole numbers that outgrow a long come boxed instead
	logical format.LogicalTypeValue

	isText, isPlainBinary bool
}

var physicalTypes = map[parquet.Kind]types.Type{
	parquet.Boolean: types.Boolean, parquet.Int32: types.Long, parquet.Int64: types.Long, parquet.Int96: types.Timestamp,
	parquet.Float: types.Float, parquet.Double: types.Double, parquet.ByteArray: types.String, parquet.FixedLenByteArray: types.String,
}

func newColumn(leaf *parquet.Column, name string) *column {
	c := &column{Column: leaf, name: name, of: physicalTypes[leaf.Type().Kind()], logical: logicalTypeOf(leaf)}
	switch logical := c.logical.(type) {
	case nil:
		c.isPlainBinary = c.of == types.String
	case *format.StringType, *format.EnumType, *format.JsonType:
		c.isText = true
	case *format.DateType, *format.TimestampType:
		c.of = types.Timestamp
	case *format.Float16Type:
		c.of = types.Float
	case *format.NullType:
		c.of = types.Null
	case *format.DecimalType:
		if c.of = types.Long; logical.Scale != 0 {
			c.of = types.Double
		}
	}
	return c
}

// convert reads some of a page's or a dictionary's values. Text points into their bytes.
func (c *column) convert(a *vector.Arena, data encoding.Values, from, to int) (*vector.Vector, error) {
	if kind := data.Kind(); kind == encoding.ByteArray || kind == encoding.FixedLenByteArray {
		return c.fromBytes(a, byteStrings(a, data, from, to))
	}
	values := a.Blank(c.of, to-from)
	integer, _ := c.logical.(*format.IntType)
	unsigned := integer != nil && !integer.IsSigned
	switch data.Kind() {
	case encoding.Float:
		values.Doubles = widen(a.Doubles(to-from), data.Float()[from:to])
	case encoding.Double:
		values.Doubles = data.Double()[from:to]
	case encoding.Boolean:
		values.Longs = a.Longs(to - from)
		for i, bits := from, data.Boolean(); i < to; i++ {
			values.Longs[i-from] = int64(bits[i/8] >> (i % 8) & 1)
		}
	case encoding.Int96:
		const julianEpochDay = 2440588
		values.Longs = a.Longs(to - from)
		for i, t := range data.Int96()[from:to] {
			values.Longs[i] = (int64(int32(t[2]))-julianEpochDay)*chrono.Day + floorDivide(int64(t[1])<<32|int64(t[0]), 1e6)
		}
	case encoding.Int32:
		if unsigned {
			values.Longs = widen(a.Longs(to-from), data.Uint32()[from:to])
		} else {
			values.Longs = widen(a.Longs(to-from), data.Int32()[from:to])
		}
		c.applyUnit(a, values)
	default:
		values.Longs = data.Int64()[from:to]
		if unsigned && slices.Min(values.Longs) < 0 {
			return wholeNumbers(a, to-from, func(i int, n *big.Int) { n.SetUint64(uint64(values.Longs[i])) }), nil
		}
		c.applyUnit(a, values)
	}
	return values, nil
}

func widen[To int64 | float64, From int32 | uint32 | float32](dst []To, values []From) []To {
	for i, value := range values {
		dst[i] = To(value)
	}
	return dst
}

func floorDivide(value, divisor int64) int64 { return value/divisor + (value%divisor)>>63 }

// applyUnit turns stored integers into milliseconds or decimals. It leaves the integers' memory alone.
func (c *column) applyUnit(a *vector.Arena, values *vector.Vector) {
	stored := values.Longs
	switch logical := c.logical.(type) {
	case *format.DateType:
		values.Longs = a.Longs(len(stored))
		for i, days := range stored {
			values.Longs[i] = days * chrono.Day
		}
	case *format.TimestampType:
		perMilli := int64(time.Millisecond / logical.Unit.Value.Duration())
		values.Longs = a.Longs(len(stored))
		for i, ticks := range stored {
			values.Longs[i] = floorDivide(ticks, perMilli)
		}
	case *format.DecimalType:
		if logical.Scale != 0 {
			values.Longs, values.Doubles = nil, a.Doubles(len(stored))
			for i, unscaled := range stored {
				values.Doubles[i] = decimal(unscaled, int(logical.Scale))
			}
		}
	}
}

// decimal returns the nearest double.
func decimal(unscaled int64, scale int) float64 {
	const exactInteger, exactPower = 1 << 53, 22
	if unscaled >= -exactInteger && unscaled <= exactInteger && scale >= 0 && scale <= exactPower {
		return float64(unscaled) / math.Pow10(scale)
	}
	return largeDecimal(big.NewInt(unscaled), scale)
}

func largeDecimal(unscaled *big.Int, scale int) float64 {
	double, _ := strconv.ParseFloat(unscaled.String()+"e"+strconv.Itoa(-scale), 64) // out of range gives an infinity
	return double
}

// wholeNumbers gives longs if all fit. Otherwise they are boxed, and those that do not fit keep their digits as text.
func wholeNumbers(a *vector.Arena, count int, get func(i int, into *big.Int)) *vector.Vector {
	longs := a.Flat(types.Long, count)
	var n big.Int
	var large map[int]string
	for i := range count {
		if get(i, &n); !n.IsInt64() {
			if large == nil {
				large = map[int]string{}
			}
			large[i] = n.String()
		}
		longs.Longs[i] = n.Int64()
	}
	if large == nil {
		return longs
	}
	boxed := a.Flat(types.JSON, count)
	for i, long := range longs.Longs {
		if boxed.Objects[i] = long; large[i] != "" {
			boxed.Objects[i] = large[i]
		}
	}
	return boxed
}

// byteRun is values that lie side by side.
type byteRun struct {
	all    string
	values []string
}

func byteStrings(a *vector.Arena, data encoding.Values, from, to int) byteRun {
	values := a.Strings(to - from)
	if data.Kind() == encoding.FixedLenByteArray {
		bytes, size := data.FixedLenByteArray()
		all := unsafe.String(unsafe.SliceData(bytes), len(bytes))[from*size : to*size]
		for i := range values {
			values[i] = all[i*size : (i+1)*size]
		}
		return byteRun{all, values}
	}
	bytes, offsets := data.ByteArray()
	all, offsets := unsafe.String(unsafe.SliceData(bytes), len(bytes)), offsets[from:to+1]
	for i := range values {
		values[i] = all[offsets[i]:offsets[i+1]]
	}
	return byteRun{all[offsets[0]:offsets[len(values)]], values}
}

func (r byteRun) isUTF8() bool {
	return utf8.ValidString(r.all) && !slices.ContainsFunc(r.values, func(value string) bool { return value != "" && !utf8.RuneStart(value[0]) })
}

var errNotText = errors.New("it has bytes that are not UTF-8 text; as inputFormat parquet without binaryAsString, a binary column is read as Base64")

func (c *column) fromBytes(a *vector.Arena, run byteRun) (*vector.Vector, error) {
	values := a.Blank(c.of, len(run.values))
	switch logical := c.logical.(type) {
	case *format.DecimalType:
		return decimalsOf(a, run.values, int(logical.Scale)), nil
	case *format.Float16Type:
		values.Doubles = a.Doubles(values.Len)
		for i, half := range run.values {
			values.Doubles[i] = halfFloat(binary.LittleEndian.Uint16([]byte(half)))
		}
		return values, nil
	case *format.UUIDType:
		for i, id := range run.values {
			run.values[i] = uuid.UUID([]byte(id)).String()
		}
	default:
		if c.isText && !run.isUTF8() {
			return nil, errNotText
		}
		for i := 0; !c.isText && i < len(run.values); i++ {
			run.values[i] = base64.StdEncoding.EncodeToString([]byte(run.values[i]))
		}
	}
	values.Strings = run.values
	return values, nil
}

// decimalsOf reads integers in big-endian two's complement.
func decimalsOf(a *vector.Arena, stored []string, scale int) *vector.Vector {
	get := func(i int, n *big.Int) {
		if n.SetBytes([]byte(stored[i])); stored[i] != "" && stored[i][0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored[i]))))
		}
	}
	if scale == 0 {
		return wholeNumbers(a, len(stored), get)
	}
	values := a.Flat(types.Double, len(stored))
	var n big.Int
	for i := range stored {
		if get(i, &n); n.IsInt64() {
			values.Doubles[i] = decimal(n.Int64(), scale)
		} else {
			values.Doubles[i] = largeDecimal(&n, scale)
		}
	}
	return values
}

func halfFloat(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
