// Package tuple is the Apache DataSketches array-of-doubles sketch: a theta sketch whose hashes each
// carry a row of sums. Package kmv does the set arithmetic.
package tuple

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
)

// Name is Druid's name for the complex type.
const Name = "arrayOfDoublesSketch"

// MaxWidth is the most numbers that the format lets a hash carry.
const MaxWidth = 127

// Sketch is a sample whose hashes carry numbers.
type Sketch struct{ kmv.Sample }

// Name returns the complex type's name.
func (s *Sketch) Name() string { return Name }

// String summarises the sketch for a person.
func (s *Sketch) String() string { return s.Summary("Array of doubles sketch") }

// Column returns one number of each row.
func (s *Sketch) Column(column int) []float64 {
	values := make([]float64, len(s.Hashes))
	for i := range values {
		values[i] = s.Row(i)[column]
	}
	return values
}

func (s *Sketch) sumsOver(divisor float64) []float64 {
	sums := make([]float64, s.Width)
	for i, v := range s.Values {
		sums[i%s.Width] += v
	}
	for i := range sums {
		sums[i] /= divisor
	}
	return sums
}

// SumEstimates returns each column's estimated sum over the whole set.
func (s *Sketch) SumEstimates() []float64 { return s.sumsOver(s.Fraction()) }

// Means returns each column's mean, or NaN if there are no rows.
func (s *Sketch) Means() []float64 { return s.sumsOver(float64(len(s.Hashes))) }

// Variances returns each column's sample variance: NaN for no rows and, as in Druid, 0 for one.
func (s *Sketch) Variances() []float64 {
	means := s.Means()
	if len(s.Hashes) == 0 {
		return means
	}
	variances := make([]float64, s.Width)
	for i, v := range s.Values {
		distance := v - means[i%s.Width]
		variances[i%s.Width] += distance * distance
	}
	for i := range variances {
		variances[i] /= float64(max(1, len(s.Hashes)-1))
	}
	return variances
}

// TTest returns, for each column, the two-sided p-value of Welch's test that the means are equal.
func TTest(a, b *Sketch) ([]float64, error) {
	sizeA, sizeB := float64(len(a.Hashes)), float64(len(b.Hashes))
	if sizeA < 2 || sizeB < 2 {
		return nil, errs.Invalid("a t-test needs two entries in each sketch, and these have %v and %v", sizeA, sizeB)
	}
	if err := b.CheckWidth(a.Width); err != nil {
		return nil, err
	}
	meansA, meansB, variancesA, variancesB := a.Means(), b.Means(), a.Variances(), b.Variances()
	pValues := make([]float64, a.Width)
	for i := range pValues {
		errorA, errorB, gap := variancesA[i]/sizeA, variancesB[i]/sizeB, meansA[i]-meansB[i]
		freedom := (errorA + errorB) * (errorA + errorB) / (errorA*errorA/(sizeA-1) + errorB*errorB/(sizeB-1))
		pValues[i] = math.NaN()
		if x := freedom / (freedom + gap*gap/(errorA+errorB)); freedom > 0 && !math.IsNaN(x) {
			pValues[i] = mathext.RegIncBeta(freedom/2, 0.5, x)
		}
	}
	return pValues, nil
}
