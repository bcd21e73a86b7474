package keyed

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestDamageToAnIndexIsFound(t *testing.T) {
	var list keyList
	for row := range uint32(fewestMappedKeys) {
		key := binary.LittleEndian.AppendUint32(nil, row)
		list.add(key, hashOf(key), row)
	}
	x := list.index()
	if err := x.moveToDisk(t.TempDir()); err != nil || x.Damaged() {
		t.Fatalf("a new index is damaged: %v", err)
	}
	for at := 0; at < len(x.mapping.data); at += 997 {
		changed := &Index{mapping: &mapping{slices.Clone(x.mapping.data), x.mapping.sum}}
		if changed.mapping.data[at] ^= 1; !changed.Damaged() {
			t.Errorf("a change to byte %d went unnoticed", at)
		}
	}
}
