package dictionary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/vector"
)

// randomText has few letters and lengths around the limits of keys, so that prefixes and repeats abound.
func randomText(r *rand.Rand, prefix int) string {
	text := []byte(strings.Repeat("p", r.IntN(prefix+1)))
	for range r.IntN(9) {
		text = append(text, "\x00a\xef\xf0\xff"[r.IntN(5)])
	}
	return string(text)
}

func decodeAll(d vector.Domain) []string {
	return d.Decode(nil, (*vector.Arena)(nil).Sequence(0, d.Size())).Strings
}

func checkContaining(t *testing.T, r *rand.Rand, d vector.Searchable) {
	t.Helper()
	entries := decodeAll(d)
	for _, needle := range []string{"", "a", "pa", "\xffp", "a\x00a", "absent"} {
		from := r.IntN(len(entries)) / vector.BatchRows * vector.BatchRows
		to := from + 1 + r.IntN(len(entries)-from)
		found := make(vector.Mask, vector.MaskWords(len(entries)))
		d.Containing(found, from, to, needle)
		for code := from; code < len(entries); code++ {
			if want := code > 0 && code < to && strings.Contains(entries[code], needle); found.Has(code-from) != want {
				t.Fatalf("%q in entry %d, %q: want %v", needle, code, entries[code], want)
			}
		}
	}
}

func checkFind(t *testing.T, r *rand.Rand, g *Growing, prefix int) {
	t.Helper()
	want, size := map[string]uint32{}, g.Size()
	for code, entry := range decodeAll(g.Snapshot(size))[1:] {
		want[entry] = uint32(code + 1)
	}
	values, codes := make([]string, 2000), make([]uint32, 2000)
	for i := range values {
		values[i] = randomText(r, prefix+i%2*20)
	}
	g.Find(new(Interner), codes, values)
	for i, value := range values {
		if codes[i] != want[value] || g.Size() != size {
			t.Fatalf("%q was found as %d, want %d", value, codes[i], want[value])
		}
	}
}

func TestDictionaries(t *testing.T) {
	for seed, c := range []struct{ values, prefix int }{{1, 0}, {40, 3}, {3000, 0}, {15000, 14}, {3000, 300}, {50, 40000}} {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		var snapshots []*Snapshot
		var all []string
		for range 2 {
			g, values, codes := NewGrowing(), make([]string, c.values), make([]uint32, c.values)
			for i := range values {
				values[i] = randomText(r, c.prefix)
			}
			g.Intern(new(Interner), codes, values)
			s := g.Snapshot(int(slices.Max(codes)) + 1)
			g.Intern(new(Interner), []uint32{0}, []string{"later"})
			if !slices.Equal(s.Decode(nil, codes).Strings, values) || s.Size() != 1+len(slices.Compact(slices.Sorted(slices.Values(values)))) {
				t.Fatalf("seed %d: codes and values do not correspond", seed)
			}
			checkContaining(t, r, s)
			checkFind(t, r, g, c.prefix)
			snapshots, all = append(snapshots, s), append(all, values...)
		}
		merged, want := Merge(snapshots, true), slices.Compact(slices.Sorted(slices.Values(all)))
		data, err := merged.Bytes()
		sealed, ok := Open(data, nil)
		if err != nil || !ok || !slices.Equal(decodeAll(sealed)[1:], want) {
			t.Fatalf("seed %d: wrong entries; error %v", seed, err)
		}
		for i, s := range snapshots {
			if !slices.Equal(sealed.Decode(nil, merged.Codes[i]).Strings, decodeAll(s)) {
				t.Fatalf("seed %d: wrong new codes", seed)
			}
		}
		checkContaining(t, r, sealed)
		for _, entry := range want {
			for _, text := range []string{entry, entry + "\x00", entry[:len(entry)/2], ""} {
				at, present := slices.BinarySearch(want, text)
				if code, found := sealed.Search(text); int(code) != at+1 || found != present {
					t.Fatalf("seed %d: searching for %q gave %d, %v", seed, text, code, found)
				}
			}
		}
	}
}

// A large dictionary is sorted and written by several goroutines.
func TestLargeDictionary(t *testing.T) {
	r, g := rand.New(rand.NewPCG(1, 0)), NewGrowing()
	values, codes := make([]string, 400_000), make([]uint32, 400_000)
	for i := range values {
		values[i] = fmt.Sprintf("kind %d, part %d, number %d", r.IntN(5), r.IntN(9), r.IntN(50_000))
	}
	g.Intern(new(Interner), codes, values)
	data, err := Merge([]*Snapshot{g.Snapshot(int(slices.Max(codes)) + 1)}, true).Bytes()
	sealed, ok := Open(data, nil)
	want := slices.Compact(slices.Sorted(slices.Values(values)))
	if err != nil || !ok {
		t.Fatalf("cannot open it; error %v", err)
	}
	for from := 0; from < sealed.Size(); from += vector.BatchRows {
		sealed.Skim(nil, from, min(from+vector.BatchRows, sealed.Size()), func(v *vector.Vector) {
			for i, text := range v.Strings {
				if v.IsNull(i) != (from+i == 0) || from+i > 0 && text != want[from+i-1] {
					t.Fatalf("skimming gave %q for entry %d", text, from+i)
				}
			}
		})
	}
	if kept := sealed.cache().sizeBytes(); kept > 0 || !slices.Equal(decodeAll(sealed)[1:], want) {
		t.Fatalf("wrong entries, or skimming kept %d bytes", kept)
	}
	for at := 0; at < len(want); at += 61 {
		if code, found := sealed.Search(want[at]); int(code) != at+1 || !found {
			t.Fatalf("searching for %q gave %d, %v", want[at], code, found)
		}
	}
}

// The pages of a dictionary of several megabytes are cut from slabs.
func TestDecodedTextIsWholeAndKnownToBeASCII(t *testing.T) {
	values, codes := make([]string, 60_000), make([]uint32, 60_000)
	for i := range values {
		values[i] = fmt.Sprintf("%0*d", 90+i%7, i)
	}
	values[0] = "é"
	g := NewGrowing()
	g.Intern(new(Interner), codes, values)
	data, err := Merge([]*Snapshot{g.Snapshot(len(values) + 1)}, true).Bytes()
	sealed, ok := Open(data, nil)
	if err != nil || !ok {
		t.Fatalf("cannot open it; error %v", err)
	}
	if !sealed.Decode(nil, []uint32{1}).ASCII || sealed.Decode(nil, []uint32{1, uint32(len(values))}).ASCII {
		t.Error("only the last entry is not ASCII")
	}
	if slices.Sort(values); !slices.Equal(decodeAll(sealed)[1:], values) || sealed.cache().slabs.left == nil {
		t.Error("wrong entries, or no slab")
	}
}
