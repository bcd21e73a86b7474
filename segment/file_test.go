package segment

import (
	"encoding/binary"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

var writeFixture = flag.Bool("write-fixture", false, "create the fixture of the current format version, if it is missing")

// fixtureRows must never change, since checked-in files hold them. They are worked out, not drawn at random,
// and between them use every role, section and encoding.
func fixtureRows() []row {
	rows := make([]row, 2100)
	for i := range rows {
		n := int64(i)
		values := map[string]any{
			"packed": n * 7919 % 13, "runs": n / 100 * 7919 % 1009, "patched": n * 7919 % 4, "flag": i%3 == 0,
			"price": float64(n*31%64) / 100, "odd": float64(n%4) / 10, "kind": []string{"a", "ab", ""}[i%3],
		}
		if i%400 == 7 {
			values["patched"], values["odd"], values["kind"] = n<<16, 1/float64(n), "rare"
			values["wide"], values["raw"], values["sketch"] = n<<50, 1/float64(n), someSketch(i%3)
			values["list"], values["numbers"] = []any{"x", nil, "y"}[:i%4], []any{int64(1), 2.5}[i%3%2]
			values["object"] = map[string]any{"null": nil, "empty": map[string]any{}, "mixed": []any{n, "a", true, 0.5}, "longs": []any{n}}
		}
		if i < 300 {
			values["visitor"] = n%3<<60 + n%2
		}
		if i < 1100 {
			values["text"] = "entry " + strings.Repeat("x", i%5) + string(rune('a'+i/5))
		}
		rows[i] = row{1700000000000 + n*1000 + n%7, values}
	}
	rows[1].values["deep"] = withValue(nil, slices.Repeat([]string{"d"}, 32), "spilled")
	return rows
}

func fixtureBytes(t testing.TB) []byte {
	b := NewBuilder(BuilderOptions{BitmapIndexes: []string{"kind"}})
	appendObjects(b, fixtureRows()...)
	data, _ := sealBytes(t, SealOptions{}, b)
	return data
}

func TestVersion1AlwaysOpens(t *testing.T) {
	path := filepath.Join("testdata", "version1.seg")
	if _, err := os.Stat(path); *writeFixture && errors.Is(err, os.ErrNotExist) {
		if err := os.WriteFile(path, fixtureBytes(t), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.Verify(); err != nil || len(f.Schema()) != 17 {
		t.Fatalf("schema %v, error %v", f.Schema(), err)
	}
	for _, name := range f.Schema().Names() {
		checkPath(t, seeded(0), f, fixtureRows(), name)
	}
	if rows, err := mustColumn(t, f, "kind").(Indexed).RowsWith(3, 4); err != nil || rows.Count() != 704 {
		t.Errorf("the index has %d rows, error %v", rows.Count(), err)
	}
}

func TestWhatWasTakenOutlivesClose(t *testing.T) {
	f, err := Open(filepath.Join("testdata", "version1.seg"))
	if err != nil {
		t.Fatal(err)
	}
	domain, column := mustColumn(t, f, "kind").(Coded).Domain(), mustColumn(t, f, "packed")
	f.Close()
	runtime.GC()
	runtime.GC()
	if text, number := domain.Decode(nil, []uint32{4}).Value(0), column.Read(nil, 0, nil).Value(1); text != "rare" || number != int64(2) {
		t.Errorf("read %v and %v", text, number)
	}
	if _, err := f.Column("kind"); errs.KindOf(err) != errs.Unavailable {
		t.Errorf("a closed file gave %v", err)
	}
}

func TestNewerVersionIsRefused(t *testing.T) {
	data := fixtureBytes(t)
	data[len(magic)]++
	if _, err := OpenBytes(data); errs.KindOf(err) != errs.Unsupported || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

func verify(data []byte) error {
	f, err := OpenBytes(data)
	if err != nil {
		return err
	}
	return f.Verify()
}

// footerStart returns where the footer of a sound file begins.
func footerStart(data []byte) int {
	end := len(data) - trailerBytes
	return end - int(binary.LittleEndian.Uint32(data[end:]))
}

func TestDamageIsFound(t *testing.T) {
	data, r := fixtureBytes(t), seeded(6)
	padding := footerStart(data) - 64
	for at := headerBytes; at < len(data); at += 1 + r.IntN(20) {
		changed := slices.Clone(data)
		changed[at] ^= 1 << r.IntN(8)
		if err := verify(changed); errs.KindOf(err) != errs.Corrupt && (at < padding || at >= padding+64) {
			t.Fatalf("a changed bit in byte %d gave %v", at, err)
		}
		if err := verify(data[:at-headerBytes]); errs.KindOf(err) != errs.Corrupt {
			t.Fatalf("the first %d bytes gave %v", at-headerBytes, err)
		}
	}
}

func TestDamageSparesOtherColumns(t *testing.T) {
	data := fixtureBytes(t)
	data[headerBytes]++
	f, err := OpenBytes(data)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Column(types.TimeColumn); err == nil || !strings.Contains(err.Error(), "column [__time] fails its checksum") {
		t.Errorf("got %v", err)
	}
	checkPath(t, seeded(0), f, fixtureRows(), "text")
}

func TestUnknownSectionsAreSkipped(t *testing.T) {
	data := fixtureBytes(t)
	directory, _ := readFooter("", data)
	for _, p := range directory.parts {
		p.sections = slices.Insert(p.sections, 0, section{kind: 99, sizeBytes: 5})
	}
	if err := verify(append(data[:footerStart(data)], directory.bytes()...)); err != nil {
		t.Error(err)
	}
}

// exercise makes every kind of read of a path, for files whose contents are arbitrary.
func exercise(a *vector.Arena, f *File, path []string) {
	column, err := f.Column(path...)
	if err != nil || column == nil {
		return
	}
	for block := 0; block*vector.BatchRows < min(f.Rows(), 3*vector.BatchRows); block++ {
		a.Reset()
		first := a.Mask(selectedRows(f.Rows(), block, nil))
		first.Set(0)
		selected := vector.Select(first)
		flattenAll(a, column.Read(a, block, nil))
		column.Read(a, block, &selected).Value(0)
		if coded, ok := column.(Coded); ok {
			coded.Match(a, first, block, 1, 2)
		}
	}
	if indexed, ok := column.(Indexed); ok {
		for code := range uint32(5) {
			_, _ = indexed.RowsWith(code, code)
		}
	}
	if coded, ok := column.(Coded); ok && column.Type() == types.String {
		size := coded.Domain().Size()
		coded.Domain().(vector.Sorted).Search("entry x")
		coded.Domain().(vector.Searchable).Containing(a.Mask(size), 0, size, "x")
	}
}

// A file whose checksums were made to fit may be refused or may read as anything, but must not panic.
func TestCraftedFilesDoNotPanic(t *testing.T) {
	sound, r, a := fixtureBytes(t), seeded(7), new(vector.Arena)
	scramble := func(data []byte) {
		for range 1 + r.IntN(2) {
			at := r.IntN(min(len(data), pickOne(r, 16, 64, len(data))))
			data[at] = pickOne(r, 0, 1, 0xFF, data[at]+1, data[at]-1, byte(r.Uint32()))
		}
	}
	refused := 0
	for round := range 6000 {
		data := slices.Clone(sound)
		directory, _ := readFooter("", data)
		p := pickOne(r, directory.parts...)
		if end := len(data) - trailerBytes; round%4 == 0 {
			scramble(data[footerStart(data):end])
			binary.LittleEndian.PutUint32(data[end+4:], checksum(data[footerStart(data):end+4]))
		} else {
			s := &p.sections[r.IntN(len(p.sections))]
			scramble(data[s.offset : s.offset+s.sizeBytes])
			s.checksum = checksum(data[s.offset : s.offset+s.sizeBytes])
			data = append(data[:footerStart(data)], directory.bytes()...)
		}
		f, err := OpenBytes(data)
		if err == nil {
			exercise(a, f, p.path[:1])
			exercise(a, f, p.path)
			_, err = f.Column(p.path[0])
		}
		if err != nil {
			if refused++; errs.KindOf(err) != errs.Corrupt {
				t.Fatalf("round %d gave %v", round, err)
			}
		}
	}
	if refused < 1000 {
		t.Errorf("only %d files were refused", refused)
	}
}

// FuzzFile replaces one section of a sound file, or its footer, and mends the checksums.
func FuzzFile(f *testing.F) {
	sound := fixtureBytes(f)
	start := footerStart(sound)
	sectionsOf := func() (directory *footer, sections []*section, owners []*part) {
		directory, _ = readFooter("", sound)
		for _, p := range directory.parts {
			for i := range p.sections {
				sections, owners = append(sections, &p.sections[i]), append(owners, p)
			}
		}
		return directory, sections, owners
	}
	_, sections, _ := sectionsOf()
	for i, s := range sections {
		f.Add(uint8(i), sound[s.offset:s.offset+s.sizeBytes])
	}
	f.Add(uint8(len(sections)), sound[start:len(sound)-trailerBytes])
	f.Fuzz(func(t *testing.T, place uint8, content []byte) {
		directory, sections, owners := sectionsOf()
		data := slices.Concat(sound[:start], content)
		if int(place) < len(sections) {
			*sections[place] = section{sections[place].kind, start, len(content), checksum(content)}
			data, owners = slices.Concat(data, make([]byte, 64), directory.bytes()), owners[place:place+1]
		} else {
			data = binary.LittleEndian.AppendUint32(data, uint32(len(content)))
			data = append(binary.LittleEndian.AppendUint32(data, checksum(data[start:])), magic...)
		}
		file, err := OpenBytes(data)
		if err != nil {
			if errs.KindOf(err) != errs.Corrupt {
				t.Error(err)
			}
			return
		}
		a := vector.NewArena()
		defer a.Release()
		for _, p := range owners {
			exercise(a, file, p.path[:1])
			exercise(a, file, p.path)
		}
	})
}
