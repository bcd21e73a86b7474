package encoding

import (
	"testing"

	"github.com/ogham-db/ogham/internal/types"
)

func TestFalseBoundsAreFound(t *testing.T) {
	for lie := range int64(2) {
		values := []int64{5, 1 << 40, 7}
		stream, block := Stream{Rows: len(values)}, NumberCodec{Type: types.Long}.Encode(new(Scratch), 0, len(values), nil, values)
		block.Low += lie
		stream.Add(block)
		if opened, ok := OpenNumbers(stream.Bytes(), len(values), types.Long); !ok || opened.HasTrueBounds() != (lie == 0) {
			t.Errorf("with its bound off by %d: opened %v, true bounds %v", lie, ok, opened.HasTrueBounds())
		}
	}
}
