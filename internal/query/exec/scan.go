package exec

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/rowset"
)

const (
	// pieceBlocks is how many blocks a worker takes at a time.
	pieceBlocks = 32
	// blocksBetweenChecks keeps a costly expression from holding a core for a whole piece.
	blocksBetweenChecks = 4
	// blocksWorthAWorker is the least work for which waking another core pays.
	blocksWorthAWorker = 16
	// locatedPerBlock is how many blocks that an index named, and so have few rows to give, are as much work as one other.
	locatedPerBlock = 8
	// positionBits is the room for a block's number in a batch's position.
	positionBits = 24
)

// scan reads a table's parts, filters them, and computes the outputs for the rows that pass.
type scan struct {
	*execution
	node     *plan.Scan
	fields   []plan.Field // the node's, and the time if it lacks that
	columns  []*expr.Column
	time     int // position among the fields
	filter   *eval.Condition
	filtered []int // the positions of its columns
	outputs  []*expr.Expr
	program  *eval.Program
	hints    []*scanHint

	parts    []Part // those that projections do not stand in for
	hasParts bool

	conversions            conversions
	totalRows              int
	rowsTested, rowsPassed atomic.Int64
}

// scanHint is a hint compiled for the scan's columns.
type scanHint struct {
	*hint
	field    *expr.Column
	compiled atomic.Pointer[compiledHint]
}

type compiledHint struct {
	from      *expr.Expr
	condition *eval.Condition
}

func (r *execution) newScan(node *plan.Scan, outputs []*expr.Expr) *scan {
	s := &scan{execution: r, node: node, fields: node.Fields, columns: node.Columns(), outputs: outputs}
	if s.time = slices.IndexFunc(s.fields, isTime); s.time < 0 {
		time := expr.NewColumn(types.TimeColumn, types.Timestamp)
		s.time, s.columns = len(s.fields), append(s.columns, time)
		s.fields = append(slices.Clip(s.fields), plan.Field{Column: time, Path: []string{types.TimeColumn}})
	}
	if node.Filter != nil {
		s.filter = eval.CompileCondition(s.columns, node.Filter)
		for _, column := range expr.Columns(node.Filter) {
			s.filtered = append(s.filtered, slices.Index(s.columns, column))
		}
	}
	s.program = eval.Compile(s.columns, outputs...)
	return s
}

func isTime(f plan.Field) bool {
	return len(f.Path) == 1 && f.Path[0] == types.TimeColumn && f.Column.Type.Layout() == types.Longs
}

func (s *scan) takeHint(position int, h *hint) {
	if field := s.outputs[position].Untyped(); field.Op == expr.OpColumn {
		s.hints = append(s.hints, &scanHint{hint: h, field: field})
	}
}

// isTested reports whether any condition may be on a field.
func (s *scan) isTested(position int) bool {
	return position == s.time || slices.Contains(s.filtered, position) ||
		slices.ContainsFunc(s.hints, func(h *scanHint) bool { return h.field == s.columns[position] })
}

func (s *scan) expectedRows() int {
	return int(float64(s.totalRows) * float64(s.rowsPassed.Load()) / float64(max(s.rowsTested.Load(), 1)))
}

// scanPiece is a run of one part's blocks.
type scanPiece struct {
	part     *scannedPart
	from, to int
}

func (s *scan) run(open func() sink) error {
	within := eval.TimeBounds(s.node.Filter, s.columns[s.time])
	if err := s.findParts(); err != nil {
		return err
	}
	parts := s.parts
	var pieces []scanPiece
	var scanned []*scannedPart
	blocks, indexed := 0, s.testsIndexed()
	for i, part := range parts {
		times := part.Reader.Times()
		if part.Reader.Rows() == 0 || !times.Overlaps(within) {
			continue
		}
		if s.node.Projections.Forced {
			return errNoProjection
		}
		p := s.newPart(part, i)
		p.rowsInRange, scanned = rowsWithin(part.Reader.Rows(), times, within), append(scanned, p)
		if indexed {
			if worthAVisit, err := s.locateAhead(p); err != nil {
				return err
			} else if !worthAVisit {
				continue
			}
		}
		visited, work := p.blocks, p.blocks
		if p.located != nil {
			visited = p.located.Count()
			work, p.rowsInRange = visited/locatedPerBlock, p.rowsInRange*visited/p.blocks
		}
		for from, step := 0, pieceBlocks*p.blocks/visited; from < p.blocks; from += step {
			pieces = append(pieces, scanPiece{p, from, min(from+step, p.blocks)})
		}
		blocks, s.totalRows = blocks+work, s.totalRows+p.rowsInRange
	}
	backwards := slices.ContainsFunc(s.hints, func(h *scanHint) bool { return h.highFirst && h.field == s.columns[s.time] })
	if backwards {
		slices.Reverse(pieces)
	}
	defer s.report(len(parts), scanned)
	return s.share(min(s.workers, blocks/blocksWorthAWorker), len(pieces), func() pieceWork {
		w := &scanWorker{scan: s, push: open(), backwards: backwards, source: blockSource{missed: make([]int, len(s.fields))}}
		return func(a *vector.Arena, piece int) error {
			w.rowsOfPiece = 0
			err := w.read(a, pieces[piece])
			if err == nil {
				err = w.flush(a)
			}
			w.reportRows()
			return cmp.Or(s.allowance.scanned(w.rowsOfPiece*max(len(s.node.Fields), 1)), err)
		}
	})
}

// rowsWithin guesses how many of the rows spread over some times fall within an interval.
func rowsWithin(rows int, times, within chrono.Interval) int {
	shared := times.Intersect(within)
	return int(float64(rows) * float64(shared.End-shared.Start) / float64(times.End-times.Start))
}

func (s *scan) report(offered int, parts []*scannedPart) {
	if s.query.Profile == nil {
		return
	}
	read := 0
	var indexed []string
	for _, p := range parts {
		if p.wasRead.Load() {
			read++
		}
		indexed = append(indexed, p.indexesUsed()...)
	}
	if s.filter != nil {
		for _, position := range s.filter.SearchedByIndex() {
			indexed = append(indexed, "text:"+s.columns[position].Name)
		}
	}
	s.record(s.node, Step{Segments: max(offered, s.node.TableParts), SegmentsRead: read, RowsTested: s.rowsTested.Load(), Indexes: indexed})
}

// scanWorker is one worker's view of one block at a time.
type scanWorker struct {
	*scan
	push        sink
	backwards   bool
	frame       eval.Frame
	source      blockSource
	rowsOfPiece int // tested so far
	// The scan's counts are shared between cores, so a worker adds its own only now and then.
	tested, passed int
	batches        int

	small         vector.Coalescer
	smallPosition uint64 // of its first rows

	// What blocksOf knows of the part that the worker read last.
	part         *scannedPart
	piecesOfPart int
	located      vector.Mask
}

// maxBatchCells bounds a batch's memory: the blocks of thousands of columns are read a few rows at a time.
const maxBatchCells = 1 << 21

func (w *scanWorker) read(a *vector.Arena, piece scanPiece) error {
	p := piece.part
	p.loadAhead(true)
	if err := p.openTested(); err != nil {
		return err
	}
	if w.ruledOut(a, p) {
		return nil
	}
	p.loadAhead(false)
	if err := p.openOthers(); err != nil {
		return err
	}
	p.wasRead.Store(true)
	defer w.reportMisses(p)
	located := w.blocksOf(p)
	for i := range piece.to - piece.from {
		block := piece.from + i
		if w.backwards {
			block = piece.to - 1 - i
		}
		if located != nil && !located.Has(block) {
			continue
		}
		rows := min(vector.BatchRows, p.Reader.Rows()-block*vector.BatchRows)
		for from, step := 0, max(1, maxBatchCells/max(1, len(w.columns))); from < rows; from += step {
			a.Reset()
			if err := w.readBlock(a, p, block, rows, from, min(from+step, rows)); err != nil {
				return err
			}
			if step < rows || i%blocksBetweenChecks == blocksBetweenChecks-1 {
				if err := w.interrupted(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *scanWorker) reportRows() {
	w.rowsTested.Add(int64(w.tested))
	w.rowsPassed.Add(int64(w.passed))
	w.tested, w.passed = 0, 0
}

// conditions yields all that a part's rows must meet.
func (w *scanWorker) conditions(p *scannedPart) func(func(*eval.Condition) bool) {
	return func(yield func(*eval.Condition) bool) {
		for _, h := range w.hints {
			if condition := h.current(w.columns); condition != nil && !yield(condition) {
				return
			}
		}
		_ = (p.visible == nil || yield(p.visible)) && (w.filter == nil || yield(w.filter))
	}
}

func (w *scanWorker) ruledOut(a *vector.Arena, p *scannedPart) bool {
	w.source.part, w.source.block = p, wholePart
	w.frame.Reset(a, &w.source, p.Reader.Rows(), len(w.columns))
	return w.impossible(p)
}

func (w *scanWorker) impossible(p *scannedPart) bool {
	for condition := range w.conditions(p) {
		if condition.Impossible(&w.frame) {
			return true
		}
	}
	return false
}

func (w *scanWorker) readBlock(a *vector.Arena, p *scannedPart, block, rows, from, to int) (err error) {
	w.source.part, w.source.block, w.source.prefetched = p, block, false
	w.frame.Reset(a, &w.source, rows, len(w.columns))
	if w.impossible(p) {
		return nil
	}
	frame, wanted := &w.frame, rowset.Shown(a, block, rows, p.Hidden...)
	if to-from < rows {
		run := a.Mask(rows)
		run.SetRange(from, to)
		run.And(wanted)
		wanted = run
	}
	if wanted != nil && !wanted.Any() {
		return nil
	}
	w.rowsOfPiece, w.tested = w.rowsOfPiece+to-from, w.tested+to-from
	for condition := range w.conditions(p) {
		if frame, wanted, err = condition.Apply(frame, wanted); frame == nil {
			return err
		}
	}
	batch, err := w.program.RunOn(frame.Only(wanted))
	if err != nil {
		return err
	}
	w.passed, w.batches = w.passed+batch.Len, w.batches+1
	if w.batches <= pieceBlocks { // tables are sized early, by the share of rows that pass
		w.reportRows()
	}
	return w.give(a, batch, uint64(p.number)<<positionBits|uint64(block))
}

// give passes a batch on. Those that a filter has left small go together, since each costs the operators above
// as much as some hundred rows do.
func (w *scanWorker) give(a *vector.Arena, batch vector.Batch, position uint64) error {
	const mostSmallRows, batchesToBegin = 256, 2
	isSmall := batch.Len <= mostSmallRows && w.batches > batchesToBegin && !w.backwards && len(w.columns) <= maxBatchCells/vector.BatchRows
	if !isSmall || !w.small.Accepts(batch) {
		if err := w.flush(a); err != nil {
			return err
		}
		if !isSmall || !w.small.Accepts(batch) {
			return w.push(a, batch, position)
		}
	}
	if w.small.Len() == 0 {
		w.smallPosition = position
	}
	w.small.Add(a, batch)
	return nil
}

func (w *scanWorker) flush(a *vector.Arena) error {
	if w.small.Len() == 0 {
		return nil
	}
	return w.push(a, w.small.Drain(a), w.smallPosition)
}

// current returns the hint's condition as it stands, or nil if it has none yet.
func (h *scanHint) current(columns []*expr.Column) *eval.Condition {
	condition := h.condition.Load()
	if condition == nil {
		return nil
	}
	compiled := h.compiled.Load()
	if compiled == nil || compiled.from != condition {
		onField := expr.Substitute(condition, map[*expr.Column]*expr.Expr{h.column: expr.Retype(h.field, h.column.Type)})
		compiled = &compiledHint{from: condition, condition: eval.CompileCondition(columns, onField)}
		h.compiled.Store(compiled)
	}
	return compiled.condition
}
