package exec

import (
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// scannedPart is one part as one scan reads it. The scan's workers share it.
type scannedPart struct {
	Part
	scan        *scan
	number      int
	blocks      int
	rowsInRange int
	visible     *eval.Condition // nil if all rows are
	wasRead     atomic.Bool

	// The columns that conditions test are opened first, since they may rule the part out.
	openTested, openOthers func() error
	columns                []storedColumn
	located                vector.Mask        // the only blocks worth a visit, if that was known before the scan began
	prefetcher             segment.Prefetcher // of the other columns of such a part

	// nextToLoad is, for the tested columns and for the others, the first that no worker has begun to load.
	nextToLoad [2]atomic.Int32

	asked sync.Map // of codeRange to func() (vector.Mask, error)
}

// storedColumn is how a part holds one of the scan's fields.
type storedColumn struct {
	segment.Column // nil if the part has no such values
	// convert gives the values the field's type; it is nil if they have it. Only then can the rest be set.
	convert  *eval.Program
	coded    segment.Coded
	ranged   segment.Ranged
	index    segment.Indexed
	locating segment.Locating

	wasLocated atomic.Bool
}

type codeRange struct {
	column    int
	low, high uint32
}

func (s *scan) newPart(part Part, number int) *scannedPart {
	p := &scannedPart{Part: part, scan: s, number: number, blocks: (part.Reader.Rows() + vector.BatchRows - 1) / vector.BatchRows}
	p.openTested = sync.OnceValue(func() error { return p.openColumns(true) })
	p.openOthers = sync.OnceValue(func() error { return p.openColumns(false) })
	times := part.Reader.Times()
	if part.Visible == nil || len(part.Visible) == 1 && part.Visible[0].Covers(times) {
		return p
	}
	time := s.columns[s.time]
	intervals := make([]*expr.Expr, len(part.Visible))
	for i, interval := range part.Visible {
		intervals[i] = expr.And(
			expr.Compare(expr.OpGreaterOrEqual, time, expr.Literal(time.Type, interval.Start)),
			expr.Compare(expr.OpLess, time, expr.Literal(time.Type, interval.End)))
	}
	p.visible = eval.CompileCondition(s.columns, expr.Or(intervals...))
	return p
}

// loadAhead has the workers share the checking of large columns that were never read before, rather than
// wait for the one that opens them.
func (p *scannedPart) loadAhead(tested bool) {
	if p.located != nil || p.blocks < 2*pieceBlocks {
		return
	}
	fields, next := p.scan.fields, &p.nextToLoad[types.FromBool(tested)]
	for int(next.Load()) < len(fields) {
		if i := int(next.Add(1)) - 1; i < len(fields) && p.scan.isTested(i) == tested {
			_, _ = p.Reader.Column(fields[i].Path...) // opening it reports any failure
		}
	}
}

// openColumns opens the columns that conditions test, or else the others.
func (p *scannedPart) openColumns(tested bool) error {
	if tested {
		p.columns = make([]storedColumn, len(p.scan.fields))
	}
	for i, field := range p.scan.fields {
		if p.scan.isTested(i) == tested {
			if err := p.openColumn(&p.columns[i], field); err != nil {
				return err
			}
			if !tested && p.located != nil {
				p.prefetcher.Add(p.columns[i].Column)
			}
		}
	}
	return nil
}

func (p *scannedPart) openColumn(c *storedColumn, field plan.Field) (err error) {
	if c.Column = p.place(field); c.Column != nil {
		return nil
	}
	switch wanted := field.Column.Type; {
	case len(field.Path) == 1 && field.Path[0] == types.OverflowColumn:
		c.Column, err = segment.Unlisted(p.Reader, field.Listed)
	case wanted == types.JSON && (field.AsSent || len(field.Path) == 1):
		c.Column, err = segment.AsSent(p.Reader, field.Path...)
	case wanted.IsNumeric():
		c.Column, err = p.Reader.Column(field.Path...)
	default:
		c.Column, err = segment.Unwidened(p.Reader, field.Path...)
	}
	if err != nil || c.Column == nil {
		return err
	}
	if c.convert, err = p.scan.conversions.of(field, c.Type()); err != nil || c.convert != nil {
		return err
	}
	c.coded, _ = c.Column.(segment.Coded)
	c.ranged, _ = c.Column.(segment.Ranged)
	c.index, _ = c.Column.(segment.Indexed)
	c.locating, _ = c.Column.(segment.Locating)
	if c.coded != nil && field.Column.Type == types.Long {
		if _, isDictionary := c.coded.Domain().(vector.Lasting); isDictionary {
			p.scan.engine.hasDictionaries(storedPathOf(p.scan.node, field)).Store(true)
		}
	}
	return nil
}

// indexedRows returns the part's rows with some codes, if its index has them.
func (p *scannedPart) indexedRows(key codeRange) (vector.Mask, error) {
	lookUp, ok := p.asked.Load(key)
	if !ok {
		lookUp, _ = p.asked.LoadOrStore(key, sync.OnceValues(func() (vector.Mask, error) {
			return p.columns[key.column].index.RowsWith(key.low, key.high)
		}))
	}
	return lookUp.(func() (vector.Mask, error))()
}

// conversions holds, for each field and stored type, the program that makes one of the other.
type conversions struct {
	programs sync.Map // of conversion to *eval.Program
}

type conversion struct {
	field  *expr.Column
	stored types.Type
}

func (c *conversions) of(field plan.Field, stored types.Type) (_ *eval.Program, err error) {
	wanted := field.Column.Type
	if stored == wanted && (len(field.Path) == 1 || field.AsSent) {
		return nil, nil
	}
	key := conversion{field.Column, stored}
	if program, ok := c.programs.Load(key); ok {
		return program.(*eval.Program), nil
	}
	input := expr.NewColumn(field.Column.Name, stored)
	var converted *expr.Expr
	if len(field.Path) > 1 {
		converted = function.LeafValue(input, wanted)
	} else {
		converted, err = function.CastExactly(nil, input, wanted)
	}
	if err != nil || converted.Untyped() == input {
		return nil, err
	}
	program, _ := c.programs.LoadOrStore(key, eval.Compile([]*expr.Column{input}, converted))
	return program.(*eval.Program), nil
}

// wholePart stands for all blocks, when only bounds are asked for.
const wholePart = -1

// blockSource is one block of a part, as an eval.Source.
type blockSource struct {
	part   *scannedPart
	block  int
	missed []int // for each column, the rows tested in vain

	prefetched bool
	touched    byte
}

func (b *blockSource) Read(a *vector.Arena, column int, selected *vector.Selection) (*vector.Vector, error) {
	c := &b.part.columns[column]
	blockRows := min(vector.BatchRows, b.part.Reader.Rows()-b.block*vector.BatchRows)
	rows := blockRows
	if selected != nil {
		rows = selected.Count
	}
	if c.Column == nil {
		return vector.Constant(b.part.scan.columns[column].Type, nil, rows), nil
	}
	if rows == 1 && selected != nil && b.part.located != nil && !b.prefetched {
		b.prefetched, b.touched = true, b.part.prefetcher.Prefetch(b.block, int(selected.Rows(a)[0]))
	}
	v := c.Read(a, b.block, selected)
	if v.Domain != nil {
		v.Expected = b.part.rowsInRange * rows / blockRows
	} else if v.Elements != nil && v.Elements.Domain != nil {
		v.Elements.Expected = b.part.rowsInRange * v.Elements.Len / blockRows
	}
	if c.convert == nil {
		return v, nil
	}
	converted, err := c.convert.Run(a, vector.Batch{Len: rows, Columns: []*vector.Vector{v}})
	if err != nil {
		return nil, err
	}
	return converted.Columns[0], nil
}

func (b *blockSource) Bounds(column int) eval.Bounds {
	switch c := &b.part.columns[column]; {
	case c.Column == nil:
		return eval.Bounds{Ranged: true, HasNulls: true, Low: 1, High: 0}
	case b.block == wholePart && column == b.part.scan.time:
		times := b.part.Reader.Times()
		return eval.Bounds{Ranged: true, Low: times.Start, High: times.End - 1}
	case c.coded != nil:
		domain := c.coded.Domain()
		low, high := uint32(0), uint32(domain.Size()-1)
		if b.block != wholePart {
			low, high = c.coded.CodeRange(b.block)
		}
		return eval.Bounds{Domain: domain, Expected: b.part.rowsInRange, Low: int64(low), High: int64(high)}
	case c.ranged != nil && b.block != wholePart:
		low, high, hasNulls := c.ranged.Range(b.block)
		return eval.Bounds{Ranged: true, HasNulls: hasNulls, Low: low, High: high}
	}
	return eval.Bounds{}
}

func (b *blockSource) Match(a *vector.Arena, dst vector.Mask, column int, low, high uint32) error {
	c := &b.part.columns[column]
	if c.index != nil && b.part.located == nil {
		// The codes have a checksum of their own, so a damaged index only makes the query scan them.
		if rows, err := b.part.indexedRows(codeRange{column, low, high}); err == nil && rows != nil {
			dst.Or(rows[b.block*vector.MaskWords(vector.BatchRows):][:len(dst)])
			return nil
		}
	}
	matched := a.Mask(64 * len(dst))
	c.coded.Match(a, matched, b.block, low, high)
	dst.Or(matched)
	return nil
}

func (b *blockSource) Missed(column, rows int) { b.missed[column] += rows }
