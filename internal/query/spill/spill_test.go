package spill

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func TestDamageNeverPassesForTheEnd(t *testing.T) {
	columns := []types.Type{types.Long, types.String}
	rows, f := vector.NewBatchBuilder(columns), NewFile(t.TempDir(), columns)
	defer f.Close()
	rows.AppendRow(int64(1), "one")
	a, batch := vector.NewArena(), rows.Batch()
	sound := make([]byte, 1<<10)
	if err := errors.Join(f.Append(a, batch), f.Append(a, batch)); err != nil {
		t.Fatal(err)
	}
	size, _ := f.file.ReadAt(sound, 0)
	sound = sound[:size]
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 0x80
		for _, damaged := range [][]byte{flipped, sound[:at], append(slices.Clone(sound[:at]), make([]byte, size-at)...)} {
			if slices.Equal(damaged, sound) {
				continue
			}
			err := f.file.Truncate(0)
			if err == nil {
				_, err = f.file.WriteAt(damaged, 0)
			}
			for reader := f.Read(); err == nil; {
				_, err = reader.Next(a)
			}
			if errs.KindOf(err) != errs.Corrupt || errors.Is(err, io.EOF) {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
}
