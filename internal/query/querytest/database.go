// Package querytest loads JSON rows through the real pipeline, and runs queries on them in several modes.
// Layout, workers, assembly and memory must never change an answer, so a test states one for all modes.
package querytest

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/naive"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Layout is how a table's rows are stored.
type Layout int

// The layouts.
const (
	Live   Layout = iota // in one builder
	Sealed               // in one file
	Pieces               // in many small files and builders, enough of them for a scan to use several workers
	Hidden               // as Pieces, among other rows that are hidden
	layouts
)

const (
	mostPieces = 50
	livePiece  = 5 // every piece with this period stays unsealed
)

// Database is some tables, each in every layout. One goroutine uses it at a time.
type Database struct {
	Env expr.Env

	t       testing.TB
	tables  map[string][layouts][]exec.Part
	rows    naive.Tables
	engines map[Mode]*engines
}

// New returns a database without tables.
func New(t testing.TB) *Database {
	return &Database{t: t, tables: map[string][layouts][]exec.Part{}, rows: naive.Tables{}, engines: map[Mode]*engines{}}
}

// Schema returns the schema of a table whose columns are discovered, with its time in "t" or else at the epoch.
func Schema(table string) spec.Schema {
	schema := spec.PushSchema(table)
	schema.Timestamp = spec.Timestamp{Columns: []string{"t"}, Format: "auto", MissingMillis: new(int64)}
	schema.Exclusions = []string{"t"}
	schema.SegmentGranularity = chrono.All
	return schema
}

// Load makes a table of JSON lines. A rejected row fails the test.
func (d *Database) Load(schema spec.Schema, lines []byte) {
	d.t.Helper()
	p, err := pipeline.New(pipeline.Config{Schema: schema, Format: spec.Format{Type: "json"}})
	d.must(err)
	var stored [layouts][]exec.Part
	stored[Live], stored[Sealed] = d.store(p, lines, false), d.store(p, lines, true)
	rows, number := slices.Collect(bytes.Lines(lines)), 0
	for piece := range slices.Chunk(rows, max(1, (len(rows)+mostPieces-1)/mostPieces)) {
		number++
		stored[Pieces] = append(stored[Pieces], d.store(p, bytes.Join(piece, nil), number%livePiece != 0)...)
	}
	for _, part := range stored[Pieces] {
		stored[Hidden] = append(stored[Hidden], d.amongDecoys(part.Reader))
	}
	d.tables[schema.Table], d.rows[schema.Table] = stored, nil
	for _, part := range stored[Live] {
		d.rows[schema.Table] = append(d.rows[schema.Table], d.boxed(part.Reader)...)
	}
}

func (d *Database) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *Database) store(p *pipeline.Pipeline, lines []byte, seal bool) (parts []exec.Part) {
	d.t.Helper()
	live := p.NewLive()
	defer live.Release()
	parser := p.NewParser(live.Append, func(r pipeline.Reject) error { return errs.Invalid("%s: %s", r.Bytes, r.Reason) })
	d.must(parser.Add(pipeline.Record{Data: lines}))
	d.must(parser.Flush())
	if !seal {
		for _, part := range live.Snapshot().Parts() {
			parts = append(parts, exec.Part{Reader: part.Reader})
		}
		return parts
	}
	d.must(live.Seal(d.t.Context(), func(_ context.Context, _ chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
		var data bytes.Buffer
		if _, err := write(&data); err != nil {
			return err
		}
		file, err := segment.OpenBytes(data.Bytes())
		parts = append(parts, exec.Part{Reader: file})
		return err
	}))
	return parts
}

// boxed reads all rows back for the naive evaluator.
func (d *Database) boxed(reader segment.Reader) []map[string]any {
	rows := make([]map[string]any, reader.Rows())
	for i := range rows {
		rows[i] = map[string]any{}
	}
	for _, name := range reader.Schema().Names() {
		column, err := segment.AsSent(reader, name)
		d.must(err)
		for from := 0; column != nil && from < len(rows); from += vector.BatchRows {
			values := column.Read(nil, from/vector.BatchRows, nil).Flatten(nil)
			for i := range values.Len {
				rows[from+i][name] = values.Value(i)
			}
		}
	}
	return rows
}
