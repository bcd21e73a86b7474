package parquet

import (
	"bytes"
	"testing"

	"github.com/ogham-db/ogham/internal/memory"
)

func TestAPageIsHeldToOneStepWhateverItDeclares(t *testing.T) {
	memory.SetStepLimit(0)
	small, large := bytes.Repeat([]byte("page"), 1000), make([]byte, memory.StepLimit()+1)
	for _, codec := range boundedCodecs {
		packed, err := codec.Encode(nil, small)
		for _, declared := range []int{len(small), 1} {
			if page, decodeErr := codec.Decode(make([]byte, declared), packed); err != nil || decodeErr != nil || !bytes.Equal(page, small) {
				t.Errorf("%s: a page that declares %d bytes has %d: %v, %v", codec, declared, len(page), err, decodeErr)
			}
		}
		packed, err = codec.Encode(nil, large)
		if _, decodeErr := codec.Decode(make([]byte, 1), packed); err != nil || decodeErr == nil {
			t.Errorf("%s: a page that hides its size was read: %v", codec, err)
		}
	}
}
