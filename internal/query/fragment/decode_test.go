package fragment

import (
	"bytes"
	"io"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// someFrame returns a batch with a column of each form, and its frame.
func someFrame(t testing.TB) (vector.Batch, []byte) {
	dictionary := &words{owner: newMirror(0), text: "onetwo", ends: []int{0, 3, 6}}
	sent := vector.Batch{Len: 3, Columns: []*vector.Vector{
		(*vector.Arena)(nil).Coded(dictionary, []uint32{2, 0, 1}),
		vector.Of(types.Long, int64(-5), int64(90), int64(7)),
		vector.Of(types.Long, int64(-1<<63), int64(1<<63-1), int64(0)),
		vector.Of(types.Long, int64(1), nil, int64(2)),
		vector.Constant(types.String, "same", 3),
		vector.Of(types.ArrayOf(types.Double), []any{1.5, nil}, nil, []any{}),
	}}
	var frame []byte
	e := &encoder{frame: []byte{Version}, mirrors: map[int]*sentMirror{0: {}}, send: func(sent []byte) error {
		frame = bytes.Clone(sent)
		return nil
	}}
	if e.batch(nil, sent, 42) != nil || e.flush() != nil {
		t.Fatal("cannot encode")
	}
	return sent, frame
}

func decodeAs(sent vector.Batch, frame []byte) (same bool, err error) {
	d := &Decoder{mirrors: map[int]*heldMirror{0: holdMirror(new(memory.Shelf), mirrorKey{})}}
	for _, column := range sent.Columns {
		d.types = append(d.types, column.Type)
	}
	next := error(nil)
	_, err = d.Stream(func() (_ []byte, err error) {
		err, next = next, io.EOF
		return frame, err
	})(func(_ *vector.Arena, got vector.Batch, position uint64) error {
		same = position == 42 && got.Len == sent.Len && got.Columns[0].Domain != nil
		for i, column := range got.Columns {
			for row := range min(got.Len, sent.Len) {
				same = types.Compare(column.Value(row), sent.Columns[i].Value(row)) == 0 && same
			}
		}
		return nil
	})
	return same, err
}

func TestEachFormSurvivesAndDamageNeverPanics(t *testing.T) {
	sent, frame := someFrame(t)
	decode := func(frame []byte) (bool, error) { return decodeAs(sent, frame) }
	if same, err := decode(frame); !same || err != nil {
		t.Fatalf("the same: %v, with the error %v", same, err)
	}
	for at := range frame {
		if _, err := decode(frame[:at]); err == nil {
			t.Errorf("the first %d bytes were taken for a frame", at)
		}
		for bit := range 8 {
			changed := bytes.Clone(frame)
			if changed[at] ^= 1 << bit; at == 0 {
				if _, err := decode(changed); err == nil {
					t.Errorf("version %d was read", changed[0])
				}
			}
			_, _ = decode(changed) // checksums are the transport's job
		}
	}
}

func FuzzFrame(f *testing.F) {
	sent, frame := someFrame(f)
	f.Add(frame)
	f.Fuzz(func(t *testing.T, frame []byte) {
		if _, err := decodeAs(sent, frame); err != nil && errs.KindOf(err) == errs.Internal {
			t.Error(err)
		}
	})
}
