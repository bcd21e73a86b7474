// Package kll is the Apache DataSketches KLL quantiles sketch, of doubles or of floats. Package ranks
// does the arithmetic; this is its format.
package kll

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch/ranks"
)

// Druid's names for the complex types.
const (
	DoublesName = "KllDoublesSketch"
	FloatsName  = "KllFloatsSketch"
)

// The range and default of k, the number of items in the top level.
const (
	MinK     = 8
	MaxK     = 65535
	DefaultK = 200
)

// Sketch is a summary that is stored in the KLL format. Rounding keeps order, so a sketch of floats
// rounds its values only as they leave it.
type Sketch[T float32 | float64] struct{ ranks.Summary }

// New returns an empty sketch.
func New[T float32 | float64](k int) (*Sketch[T], error) {
	if k < MinK || k > MaxK {
		return nil, errs.Invalid("k must be from %d to %d, not [%d]", MinK, MaxK, k)
	}
	return &Sketch[T]{ranks.New(k)}, nil
}

// Name returns the complex type's name.
func (s *Sketch[T]) Name() string {
	if _, floats := any(T(0)).(float32); floats {
		return FloatsName
	}
	return DoublesName
}

// View sorts the sketch's items.
func (s *Sketch[T]) View() *ranks.View {
	if s.Name() == FloatsName {
		return s.Summary.View().RoundToFloats()
	}
	return s.Summary.View()
}

// String summarises the sketch for a person.
func (s *Sketch[T]) String() string {
	k, _ := s.Resolution()
	return s.View().Summary(s.Name(), k)
}
