package vector

import (
	"errors"
	"iter"

	"github.com/ogham-db/ogham/internal/memory"
)

const computing = "compute values this many or this large for a batch of rows"

// Charge counts bytes that are made outside the arena for its batch. It fails once those and the arena's own are
// more than one step may take.
func (a *Arena) Charge(sizeBytes int) error {
	if a != nil {
		a.chargedBytes += sizeBytes
		sizeBytes = a.chargedBytes + 4*a.codes.used + 8*(a.words.used+a.longs.used+a.doubles.used) + 16*(a.strings.used+a.objects.used)
	}
	return memory.CheckStep(sizeBytes, computing)
}

// excess is the panic of a method that has no error to return, and was asked to repeat more than memory holds.
type excess struct{ error }

func (e excess) Unwrap() error { return e.error }

// checkRepeats panics if taking rows of a list would multiply its elements past what one step may take.
func (v *Vector) checkRepeats(elements int) {
	if elements <= v.Elements.Len {
		return
	}
	const elementBytes = 12
	if err := memory.CheckStep(elements*elementBytes, "repeat an array this long for a batch of rows"); err != nil {
		panic(excess{err})
	}
}

// RecoverExcess, when deferred, makes an error of the panic with which Take and Flatten refuse to repeat long lists.
func RecoverExcess(err *error) {
	cause := recover()
	if failure, _ := cause.(error); errors.As(failure, new(excess)) {
		*err = failure
	} else if cause != nil {
		panic(cause)
	}
}

// Pieces cuts a batch whose rows repeat long text or lists, so that a piece written out takes about sizeBytes.
// Coded values and objects are not measured.
func (b Batch) Pieces(a *Arena, sizeBytes int) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		total := 0
		for _, column := range b.Columns {
			total += column.spelledBytes()
		}
		if total <= sizeBytes {
			yield(b)
			return
		}
		rows := max(1, b.Len*sizeBytes/total)
		for from := 0; from < b.Len && yield(b.Slice(a, from, min(from+rows, b.Len))); from += rows {
		}
	}
}

func (v *Vector) spelledBytes() (size int) {
	for _, text := range v.Strings {
		size += len(text)
	}
	if v.Elements != nil {
		size += 8*v.Elements.Len + v.Elements.spelledBytes()
	}
	if v.Constant {
		size *= v.Len
	}
	return size
}
