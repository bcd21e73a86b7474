// Package sketch reads the approximate summaries that Druid stores as complex values.
//
// Each format has a subpackage, and hashes and serialises as Apache DataSketches or Druid does, so
// sketches made elsewhere merge with ours. The formats rest on three structures: registers (hll,
// hyperunique), kmv (theta, tuple) and ranks (quantiles, kll).
//
// A sketch that has been handed on as a value is only read, and may be read concurrently.
// Decoding copies what it keeps, and allocates in proportion to its input.
package sketch

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/hyperunique"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/pair"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/sketch/variance"
	"github.com/ogham-db/ogham/internal/types"
)

var decoders = map[string]func([]byte) (types.Sketch, error){
	hll.Name:         decoder(hll.Decode),
	hyperunique.Name: decoder(hyperunique.Decode),
	theta.Name:       decoder(theta.Decode),
	tuple.Name:       decoder(tuple.Decode),
	quantiles.Name:   decoder(quantiles.Decode),
	kll.DoublesName:  decoder(kll.DecodeDoubles),
	kll.FloatsName:   decoder(kll.DecodeFloats),
	variance.Name:    decoder(variance.Decode),
	pair.LongName:    pair.Decoder(types.Long),
	pair.FloatName:   pair.Decoder(types.Float),
	pair.DoubleName:  pair.Decoder(types.Double),
	pair.StringName:  pair.Decoder(types.String),
}

func decoder[S types.Sketch](decode func([]byte) (S, error)) func([]byte) (types.Sketch, error) {
	return func(data []byte) (types.Sketch, error) {
		s, err := decode(data)
		if err != nil {
			return nil, err
		}
		return s, nil
	}
}

// CanonicalName returns the name that sketches of the given complex type report. Druid also knows
// most types by a name ending in Build or Merge.
func CanonicalName(name string) (string, error) {
	canonical := strings.TrimSuffix(strings.TrimSuffix(name, "Build"), "Merge")
	if name == "preComputedHyperUnique" {
		canonical = hyperunique.Name
	}
	if decoders[canonical] == nil {
		return "", errs.New(errs.Unsupported, "complex type [%s] is not supported; the sketch types are %s",
			name, strings.Join(slices.Sorted(maps.Keys(decoders)), ", "))
	}
	return canonical, nil
}

// Decode reads a sketch of the named complex type.
func Decode(name string, data []byte) (types.Sketch, error) {
	name, err := CanonicalName(name)
	if err != nil {
		return nil, err
	}
	return decoders[name](data)
}

// DecodeBase64 reads a sketch from the text that Druid's results and inputs carry.
func DecodeBase64(name, text string) (types.Sketch, error) {
	// Druid's SQL results wrap the text in a second pair of quotes, which exports keep.
	data, err := base64.RawStdEncoding.DecodeString(strings.Trim(text, "\"= \r\n"))
	if err != nil {
		return nil, errs.Invalid("cannot read a %s from text that is not base64: %w", name, err)
	}
	return Decode(name, data)
}
