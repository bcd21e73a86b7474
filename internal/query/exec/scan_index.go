package exec

import (
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/index"
)

// A scan tells each stored column how many of its rows were tested in vain, which in time earns it an index of its
// blocks. A table's column is marked once it has one. Scans that test a marked column ask the indexes before they
// share out the work, so that a look-up visits only the blocks named and wakes no second worker.

type indexSeen storedPath

func (s *scan) hasIndexes(position int) *atomic.Bool {
	return s.engine.flag(indexSeen(storedPathOf(s.node, s.fields[position])))
}

// testsIndexed reports whether the filter is on a marked column.
func (s *scan) testsIndexed() bool {
	return slices.ContainsFunc(s.filtered, func(position int) bool { return s.hasIndexes(position).Load() })
}

// locateAhead finds which of a part's blocks are worth a visit, if that takes no reading. It returns false if none is.
func (s *scan) locateAhead(p *scannedPart) (worthAVisit bool, err error) {
	if p.blocks < segment.LeastLocatedBlocks {
		return true, nil
	}
	if err := p.openTested(); err != nil {
		return false, err
	}
	if (&scanWorker{scan: s}).ruledOut(nil, p) {
		return false, nil
	}
	p.located = s.filter.Locate(p)
	return p.located == nil || p.located.Any(), nil
}

// blocksOf returns the blocks of a part that may have rows, or nil for all. A condition that has to be worked out
// for each value of a dictionary can only be located once a piece has been read.
func (w *scanWorker) blocksOf(p *scannedPart) vector.Mask {
	switch {
	case p.located != nil || w.filter == nil:
		return p.located
	case w.part != p:
		w.part, w.piecesOfPart, w.located = p, 0, nil
	}
	if w.piecesOfPart++; w.piecesOfPart <= 2 {
		w.located = w.filter.Locate(p)
	}
	return w.located
}

// reportMisses passes on what the worker has counted in a piece.
func (w *scanWorker) reportMisses(p *scannedPart) {
	for _, position := range w.filtered {
		if c := p.columns[position].locating; c != nil && w.source.missed[position] > 0 {
			c.Missed(w.source.missed[position])
		}
	}
	clear(w.source.missed)
}

// Blocks implements eval.Indexes.
func (p *scannedPart) Blocks(column int) *index.Blocks {
	if c := p.columns[column].locating; c != nil {
		return c.Blocks()
	}
	return nil
}

// Used implements eval.Indexes.
func (p *scannedPart) Used(column int) {
	if !p.columns[column].wasLocated.Swap(true) {
		p.scan.hasIndexes(column).Store(true)
	}
}

// indexesUsed names the indexes that answered for the part.
func (p *scannedPart) indexesUsed() (names []string) {
	for key := range p.asked.Range {
		if rows, _ := p.indexedRows(key.(codeRange)); rows != nil {
			names = append(names, "bitmaps:"+p.scan.columns[key.(codeRange).column].Name)
		}
	}
	for i := range p.columns {
		if p.columns[i].wasLocated.Load() {
			names = append(names, "blocks:"+p.scan.columns[i].Name)
		}
	}
	return names
}
