package segment

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// isInside reports whether a piece's rows are objects, of which it has a part.
func (d *documents) isInside(p *piece) bool { return len(p.path) > d.depth || p.role == roleSpill }

func (d *documents) EachValue(a *vector.Arena, visit func(scratch *vector.Arena, codes []uint32, values *vector.Vector)) (hasObjects bool) {
	own := 0
	for own < len(d.pieces) && len(d.pieces[own].path) == d.depth {
		own++
	}
	top := documents{assembledColumn: assembledColumn{d.rows, d.depth, d.pieces[:own]}, block: d.block, size: d.size, within: d.within}
	top.eachPiece(a, func(scratch *vector.Arena, _ []string, places []uint32, values *vector.Vector) bool {
		if values.Type != types.Null {
			visit(scratch, places, values)
		}
		return true
	})
	for i := range d.pieces {
		if p := &d.pieces[i]; d.isInside(p) && p.rowStream().Find(d.block) != nil {
			return true
		}
	}
	return false
}

func (d *documents) Forms(a *vector.Arena) []uint32 {
	forms := a.Codes(selectedRows(d.rows, d.block, nil))
	clear(forms)
	scratch := vector.NewArena()
	defer scratch.Release()
	for i := range d.pieces {
		scratch.Reset()
		switch p := &d.pieces[i]; {
		case p.without != nil || p.typ == types.JSON && !d.isInside(p):
			rows, values := p.read(scratch, d.block, d.within)
			for i, row := range rows {
				forms[row] = uint32(types.FormOf(values.Objects[i]))
			}
		case d.isInside(p):
			mark(scratch, forms, p.rowsIn(scratch, d.block, d.within), types.FormObject)
		case p.role == roleValues:
			mark(scratch, forms, p.rowsIn(scratch, d.block, d.within), p.as.Form())
		case p.role == roleBoxed:
			mark(scratch, forms, p.rowsIn(scratch, d.block, d.within), types.FormArray)
		}
	}
	if d.within != nil {
		forms = forms[:kernel.Compress32(forms, forms, d.within)]
	}
	return forms
}

func mark(a *vector.Arena, forms []uint32, rows vector.Mask, form types.Form) {
	if count := rows.Count(); count == len(forms) {
		kernel.Fill32(forms, uint32(form))
	} else if count > 0 {
		for _, row := range rows.Rows(a) {
			forms[row] = uint32(form)
		}
	}
}

func (d *documents) Count(a *vector.Arena, census *types.Census, millis []int64) {
	times := timesOf(millis)
	blockRows := selectedRows(d.rows, d.block, nil)
	if d.within != nil {
		times.millis = a.Longs(blockRows)
		for place, row := range d.within.Rows(a) {
			times.millis[row] = millis[place]
		}
	}
	scratch := vector.NewArena()
	defer scratch.Release()
	tally := func(rows vector.Mask) types.Tally {
		count := rows.Count()
		if count == d.size {
			return times.all
		}
		return times.tally(rows.Rows(scratch), count)
	}
	// The pieces of an object are next to each other, so its rows are known once the paths have left it.
	type object struct {
		place *types.Place
		rows  vector.Mask
	}
	var open []object
	leave := func(depth int) {
		for ; len(open) > depth; open = open[:len(open)-1] {
			last := open[len(open)-1]
			if last.place.Add(types.FormObject, tally(last.rows)); len(open) > 1 {
				open[len(open)-2].rows.Or(last.rows)
			}
		}
	}
	var places []*types.Place
	for i := range d.pieces {
		p := &d.pieces[i]
		if p.rowStream().Find(d.block) == nil {
			continue
		}
		scratch.Reset()
		present := p.rowsIn(scratch, d.block, d.within)
		if !present.Any() {
			continue
		}
		places = placesAlong(census, places[:0], p.path[d.depth:])
		around := places[1:max(1, len(places)-int(types.FromBool(p.role != roleSpill)))]
		for depth, place := range around {
			if depth == len(open) || open[depth].place != place {
				leave(depth)
				open = append(open, object{place, a.Mask(blockRows)})
			}
		}
		if len(around) > 0 {
			open[len(around)-1].rows.Or(present)
		}
		k, rows, values := p.kind, []uint32(nil), (*vector.Vector)(nil)
		if p.role == roleValues {
			k.typ = p.as
		}
		if k.hasInsides() {
			if rows, values = p.read(scratch, d.block, d.within); values == nil {
				continue
			}
		}
		countValues(scratch, census, places[len(places)-1], k, rows, values, times, tally(present))
	}
	leave(0)
}
