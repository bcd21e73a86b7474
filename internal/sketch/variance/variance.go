// Package variance holds the three numbers from which a variance follows, in the form that Druid stores them.
package variance

import (
	"encoding/binary"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Name is Druid's name for the type.
const Name = "variance"

// Moments summarises some numbers. The zero value summarises none.
type Moments struct {
	Count int64
	Sum   float64
	// Spread is the sum of the squared distances from the mean.
	Spread float64
}

// Variance returns the variance of a population or of a sample. As in Druid, that of a single number is zero.
func (m *Moments) Variance(population bool) float64 {
	if population || m.Count == 1 {
		return m.Spread / float64(m.Count)
	}
	return m.Spread / float64(m.Count-1)
}

// Name implements types.Sketch.
func (*Moments) Name() string { return Name }

// SizeBytes implements types.Sketch.
func (*Moments) SizeBytes() int { return 24 }

// AppendBinary implements types.Sketch.
func (m *Moments) AppendBinary(dst []byte) ([]byte, error) {
	return binary.Append(dst, binary.BigEndian, m)
}

// AppendJSON prints the moments as Druid does.
func (m *Moments) AppendJSON(dst []byte) []byte {
	return types.AppendJSON(dst, map[string]any{"count": m.Count, "sum": m.Sum, "nvariance": m.Spread})
}

// Decode reads what AppendBinary wrote.
func Decode(data []byte) (*Moments, error) {
	m := new(Moments)
	if read, err := binary.Decode(data, binary.BigEndian, m); err != nil || read != len(data) || m.Count < 0 {
		return nil, errs.Invalid("cannot read a variance from these %d bytes", len(data))
	}
	return m, nil
}
