package queryapi

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/api/queryapi/results"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// A round of printing ends at whichever of these it reaches first.
const roundBytes, roundBatches = 2 << 20, 32

// press prints a result's batches in order. Once the result has proved large, it gathers them into rounds, and
// prints each round on every core while the one before is sent.
type press struct {
	printer *results.Printer
	out     *reply
	serial  bool

	gathered     []vector.Batch
	gatheredRows int
	printed      []*[]byte // and not yet sent
	rowBytes     int       // of the latest rows printed; zero until there are any
}

func newPress(printer *results.Printer, out *reply, columns types.Schema) *press {
	// Rows may share a sketch, which printing can change.
	hasSketches := slices.ContainsFunc(columns, func(f types.Field) bool { return f.Type.Kind() == types.KindSketch })
	return &press{printer: printer, out: out, serial: hasSketches || runtime.GOMAXPROCS(0) == 1}
}

func (p *press) add(a *vector.Arena, batch vector.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	if p.serial || p.out.stopWatching == nil {
		before := len(*p.out.pending)
		*p.out.pending = p.printer.Rows(*p.out.pending, a, batch)
		p.rowBytes = (len(*p.out.pending) - before) / batch.Len
		return p.out.sendIfFull()
	}
	kept := vector.Batch{Len: batch.Len, Columns: make([]*vector.Vector, len(batch.Columns))}
	for i, column := range batch.Columns {
		kept.Columns[i] = column.CloneCoded()
	}
	p.gathered, p.gatheredRows = append(p.gathered, kept), p.gatheredRows+batch.Len
	if len(p.gathered) < roundBatches && p.gatheredRows*p.rowBytes < roundBytes {
		return nil
	}
	return p.round()
}

func (p *press) round() error {
	texts := make([]*[]byte, len(p.gathered))
	failures := make([]error, min(runtime.GOMAXPROCS(0), len(texts)))
	var next atomic.Int64
	fair.From(p.out.query.Context()).Together(len(failures), func(worker int) {
		defer exec.RecoverInto(&failures[worker])
		if worker == 0 {
			if failures[worker] = p.send(); failures[worker] != nil {
				return
			}
		}
		a := vector.NewArena()
		defer a.Release()
		for i := next.Add(1) - 1; int(i) < len(texts); i = next.Add(1) - 1 {
			a.Reset()
			texts[i] = spareBuffers.Get().(*[]byte)
			*texts[i] = p.printer.Rows(*texts[i], a, p.gathered[i])
		}
	})
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	sizeBytes := 0
	for _, text := range texts {
		sizeBytes += len(*text)
	}
	p.printed, p.rowBytes, p.gathered, p.gatheredRows = texts, sizeBytes/p.gatheredRows, nil, 0
	return nil
}

func (p *press) send() error {
	for _, text := range p.printed {
		if err := p.out.sendFrom(text); err != nil {
			return err
		}
		recycle(text)
	}
	p.printed = nil
	return nil
}

// finish prints and sends what is left.
func (p *press) finish() error {
	if len(p.gathered) > 0 {
		if err := p.round(); err != nil {
			return err
		}
	}
	return p.send()
}
