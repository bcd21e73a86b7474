package standing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/standing/arrival"
	"github.com/ogham-db/ogham/internal/vector"
)

// tapKey is equal for plans that make the same of the same rows.
type tapKey [sha256.Size]byte

// tap turns a table's new rows into a part's output, once for all the views that have that part.
type tap struct {
	key      tapKey // zero for one that gives nothing
	interest *arrival.Interest
	// run passes on the output for at most vector.BatchRows rows of the interest's fields or, if whole is set, any number.
	run   func(context.Context, *vector.Arena, vector.Batch, emit) error
	whole bool

	// The feed owns the rest.
	uses  []use
	found []found // in the delta at hand
}

type emit = func(*vector.Arena, vector.Batch) error

// use is a part of a member's plan.
type use struct {
	member *member
	part   int
}

// found is the rows of a chunk that may match.
type found struct {
	place int
	chunk *chunk
	rows  []uint32 // nil for all
}

// chunk is an arrival.Chunk that can be read by field.
type chunk struct {
	offsets   []int64
	columns   map[arrival.Field]*vector.Vector
	sizeBytes int64
}

func newChunk(from *arrival.Chunk) *chunk {
	c := &chunk{offsets: from.Offsets, columns: make(map[arrival.Field]*vector.Vector, len(from.Fields))}
	for i, field := range from.Fields {
		c.columns[field] = from.Rows.Columns[i]
		c.sizeBytes += int64(from.Rows.Columns[i].SizeBytes())
	}
	return c
}

// newTap spares a plain filter the executor, since thousands of them may each get a row or two at a time.
func (h *Hub) newTap(key tapKey, part plan.Node) *tap {
	scan := upkeep.ScanOf(part)
	t := &tap{key: key, interest: arrival.InterestOf(scan)}
	t.interest.Fields = h.fields.share(t.interest.Fields)
	outputs, node := part.Columns(), part
	if project, is := node.(*plan.Project); is {
		outputs, node = make([]*expr.Expr, len(project.Output)), project.Input
		for i, assignment := range project.Output {
			outputs[i] = assignment.Value
		}
	}
	if node != scan {
		t.whole, t.run = true, func(ctx context.Context, _ *vector.Arena, rows vector.Batch, emit emit) error {
			return h.config.Engine.Run(ctx, exec.Query{Plan: upkeep.OnRows(part, rows), Unfinished: true}, emit)
		}
		return t
	}
	t.run = newPlainFilter(scan, outputs).run
	return t
}

// plainFilter is a scan's condition and outputs, in as little memory as may be. It is compiled for each use,
// which costs less than keeping the code of thousands.
type plainFilter struct {
	columns   []*expr.Column // nil where no expression uses one
	condition *expr.Expr
	// The outputs are either expressions, or simply columns at some positions.
	outputs   []*expr.Expr
	positions []int
}

func newPlainFilter(scan *plan.Scan, outputs []*expr.Expr) *plainFilter {
	f, columns := &plainFilter{columns: make([]*expr.Column, len(scan.Fields))}, scan.Columns()
	// Columns of its own let go of the plan, in which all of a table's are one allocation.
	detach := func(e *expr.Expr) *expr.Expr {
		return expr.Rewrite(e, func(part *expr.Expr) *expr.Expr {
			at := slices.Index(columns, part)
			if at < 0 {
				return nil
			}
			f.columns[at] = cmp.Or(f.columns[at], expr.NewColumn("", part.Type))
			return f.columns[at]
		})
	}
	f.condition, f.positions = detach(expr.And(scan.Filter)), make([]int, len(outputs))
	for i, output := range outputs {
		f.positions[i] = slices.Index(columns, output)
	}
	if slices.Contains(f.positions, -1) {
		for _, output := range outputs {
			f.outputs = append(f.outputs, detach(output))
		}
	}
	return f
}

func (f *plainFilter) run(_ context.Context, a *vector.Arena, rows vector.Batch, emit emit) error {
	passed, err := eval.CompileCondition(f.columns, f.condition).Match(a, rows)
	if err != nil || !passed.Any() {
		return err
	}
	if rows = rows.Filter(a, new(vector.Select(passed))); f.outputs == nil {
		return emit(a, columnsAt(a, rows, f.positions))
	}
	if rows, err = eval.Compile(f.columns, f.outputs...).Run(a, rows); err != nil {
		return err
	}
	return emit(a, rows)
}

func columnsAt(a *vector.Arena, batch vector.Batch, positions []int) vector.Batch {
	picked := vector.Batch{Len: batch.Len, Columns: a.Vectors(len(positions))}
	for i, position := range positions {
		picked.Columns[i] = batch.Columns[position]
	}
	return picked
}

// output returns, as encoded batches, what the tap makes of the found rows that are not before a position.
func (t *tap) output(ctx context.Context, all []found, from position) (output [][]byte, err error) {
	defer bug.Catch(&err, "the standing query")
	a := vector.NewArena()
	defer a.Release()
	rows := t.gather(a, all, from)
	keep := func(a *vector.Arena, batch vector.Batch) error {
		encoded, err := batch.AppendBinary(a, nil)
		output = append(output, encoded)
		return err
	}
	step := vector.BatchRows
	if t.whole {
		step = rows.Len
	}
	for at := 0; at < rows.Len && err == nil; at += step {
		err = t.run(ctx, a, rows.Slice(a, at, min(at+step, rows.Len)), keep)
	}
	return output, err
}

func (t *tap) gather(a *vector.Arena, all []found, from position) vector.Batch {
	fields := t.interest.Fields
	batch, pieces := vector.Batch{Columns: a.Vectors(len(fields))}, a.Vectors(len(fields)*len(all))
	for i, f := range all {
		first, _ := slices.BinarySearchFunc(f.chunk.offsets, from[f.place], func(offset int64, from stream.Offset) int { return int(offset - int64(from)) })
		skipped, _ := slices.BinarySearch(f.rows, uint32(first))
		for column, field := range fields {
			if v := f.chunk.columns[field]; f.rows == nil {
				pieces[column*len(all)+i] = v.Slice(a, first, v.Len)
			} else {
				pieces[column*len(all)+i] = v.Take(a, f.rows[skipped:])
			}
		}
		if batch.Len += len(f.rows) - skipped; f.rows == nil {
			batch.Len += len(f.chunk.offsets) - first
		}
	}
	for column, field := range fields {
		if batch.Columns[column] = pieces[column*len(all)]; len(all) > 1 {
			batch.Columns[column] = vector.Concat(a, field.Type, pieces[column*len(all):][:len(all)])
		}
	}
	return batch
}
