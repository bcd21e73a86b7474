package keyed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/mapped"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// fewestMappedKeys spares a small index a file and a mapping, of which a process can have only so many.
const fewestMappedKeys = 1024

// BuildIndex indexes all of a segment's rows, deleted or not, in a file in a folder. The file has no name, so it
// goes when the index is collected or the process ends, and no later release ever reads it.
func BuildIndex(ctx context.Context, reader segment.Reader, definition *spec.Definition, dir string) (*Index, error) {
	list, err := readKeys(ctx, reader, definition)
	if err != nil {
		return nil, err
	}
	x := list.index()
	if len(x.rows) < fewestMappedKeys {
		return x, nil
	}
	if err := x.moveToDisk(dir); err != nil {
		return nil, errs.New(errs.Unavailable, "cannot write an index of keys: %w", err)
	}
	return x, nil
}

func readKeys(ctx context.Context, reader segment.Reader, definition *spec.Definition) (*keyList, error) {
	names := append([]string{definition.Version, segment.OrderColumn}, definition.Key...)
	columns, err := openColumns(reader, names, definition)
	if err != nil {
		return nil, err
	}
	a := vector.NewArena()
	defer a.Release()
	list := &keyList{hashes: make([]uint32, 0, reader.Rows()), rows: make([]uint32, 0, reader.Rows())}
	values, key := make([]*vector.Vector, len(columns)), []byte(nil)
	for first := 0; first < reader.Rows() && ctx.Err() == nil; first += vector.BatchRows {
		a.Reset()
		for i, column := range columns {
			if column != nil {
				values[i] = column.Read(a, first/vector.BatchRows, nil).Flatten(a)
			}
			if i >= 2 && (column == nil || values[i].Nulls.Any()) {
				return nil, errs.New(errs.Conflict, "some rows lack [%s]: they were written before the table got its key", names[i])
			}
		}
		versions, arrivals, keys := values[0], values[1], values[2:]
		for row := range keys[0].Len {
			key = AppendKey(key[:0], keys, row)
			if list.add(key, hashOf(key), uint32(first+row)); definition.Version != "" {
				list.versions = append(list.versions, VersionAt(versions, row))
			}
		}
		if arrivals != nil {
			list.arrivals = append(list.arrivals, arrivals.Longs[:arrivals.Len]...)
		}
	}
	return list, context.Cause(ctx)
}

func openColumns(reader segment.Reader, names []string, definition *spec.Definition) (columns []segment.Column, err error) {
	columns = make([]segment.Column, len(names))
	for i, name := range names {
		wanted := definition.TypeOf(name)
		if name == segment.OrderColumn {
			wanted = types.Long
		}
		if wanted == types.Null {
			continue
		}
		if columns[i], err = reader.Column(name); err != nil {
			return nil, err
		}
		switch listed := reader.Schema().Index(name); {
		case columns[i] == nil || columns[i].Type().Layout() == wanted.Layout():
		case columns[i].Type() == types.JSON && (listed < 0 || reader.Schema()[listed].Type == wanted):
			columns[i] = nil // it has no values, so it was looked for among the paths beyond a segment's limit
		default:
			return nil, errs.New(errs.Conflict, "some rows have [%s] as %s: they were written before the table got its key", name, columns[i].Type().SQL())
		}
	}
	return columns, nil
}

// moveToDisk puts the index's slices in a mapped file, the widest elements first so that all are aligned.
func (x *Index) moveToDisk(dir string) error {
	file, err := os.CreateTemp(dir, "keys")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	sections := []section{
		sectionOf((*[]uint64)(&x.filter)), sectionOf(&x.ends), sectionOf(&x.versions), sectionOf(&x.arrivals),
		sectionOf(&x.starts), sectionOf(&x.hashes), sectionOf(&x.rows), sectionOf(&x.keys),
	}
	sizeBytes, sum := 0, xxh3.New()
	for _, s := range sections {
		if _, err := io.MultiWriter(file, sum).Write(s.data); err != nil {
			return err
		}
		sizeBytes += len(s.data)
	}
	m := &mapping{sum: sum.Sum64()}
	if m.data, err = mapped.Bytes(file, sizeBytes, m); err != nil {
		return fmt.Errorf("map %s: %w", file.Name(), err)
	}
	if x.mapping = m; x.Damaged() {
		return errors.New("it came back from the disk damaged")
	}
	data := x.mapping.data
	for _, s := range sections {
		if len(s.data) > 0 {
			s.moveTo(data)
		}
		data = data[len(s.data):]
	}
	return nil
}

// mapping is a file's bytes. They stay valid for as long as it is reachable.
type mapping struct {
	data []byte
	sum  uint64
}

// Damaged reads all of the index's file, if it has one, and reports whether that has changed or cannot be read.
func (x *Index) Damaged() (damaged bool) {
	defer func() { damaged = recover() != nil || damaged }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer runtime.KeepAlive(x)
	return x.mapping != nil && xxh3.Hash(x.mapping.data) != x.mapping.sum
}

// section is a slice of numbers as bytes.
type section struct {
	data   []byte
	moveTo func(copied []byte)
}

func sectionOf[T uint8 | uint32 | uint64 | int64](numbers *[]T) section {
	return section{
		data: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*numbers))), len(*numbers)*int(unsafe.Sizeof(T(0)))),
		moveTo: func(copied []byte) {
			*numbers = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(copied))), len(*numbers))
		},
	}
}
