package pipeline

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/sql"
)

// refusalField is the only field of an event that stands for one which was rejected before it was logged, and holds
// the reason. Logs outlive releases, so it must not change.
const refusalField = "__ogham_rejected"

// AppendRefusal writes what stands in a push for an event of which nothing may be kept.
func AppendRefusal(dst []byte, reason string) []byte {
	return append(types.AppendJSONString(append(dst, `{"`+refusalField+`":`...), discreetReason(reason)), '}')
}

// takeRefusals rejects the rows that AppendRefusal wrote.
func (s *shaper) takeRefusals() {
	for _, leaf := range s.leavesOf(refusalField) {
		for i, row := range rowsOf(s.arena, leaf) {
			reason, _ := valueAt(leaf.Values, i).(string)
			s.refuse(int(row), discreetReason(cmp.Or(reason, "unknown")))
		}
	}
}

// Screened is a push after the rules that hide.
type Screened struct {
	// Events has each event that is left on the line where it was. Nothing stays in it that the rules did not
	// see, such as the first value of a repeated key.
	Events  []byte
	Dropped int64

	tallies []*Tally
	counts  [][2]int64 // matched and failed
}

// Count adds the push to the rules' tallies.
func (s *Screened) Count() {
	for i, tally := range s.tallies {
		if tally != nil {
			tally.Matched.Add(s.counts[i][0])
			tally.Failed.Add(s.counts[i][1])
		}
	}
}

// Screen applies the rules that hide to pushed events, and fails if they then have more than maxBytes.
// A pipeline that is Screened, with the rules from AfterScreen, reads the result.
func (r *Rules) Screen(ctx context.Context, events []byte, maxBytes int) (*Screened, error) {
	return r.screen(fair.From(ctx), &r.screens, sql.RuleAction.Hides, events, maxBytes)
}

// Try applies all the rules to an event. It returns what is left of it, and whether any rule matched or failed.
func (r *Rules) Try(event []byte) (after []byte, matched, failed bool, err error) {
	screened, err := r.screen(nil, &r.trials, func(sql.RuleAction) bool { return true }, event, math.MaxInt)
	if err != nil {
		return nil, false, false, err
	}
	for _, counts := range screened.counts {
		matched, failed = matched || counts[0] > 0, failed || counts[1] > 0
	}
	return screened.Events, matched, failed, nil
}

func (r *Rules) screen(turns *fair.Job, idle *sync.Pool, applies func(sql.RuleAction) bool, events []byte, maxBytes int) (_ *Screened, err error) {
	sc, _ := idle.Get().(*screen)
	if sc == nil {
		if sc, err = newScreen(r.only(func(rule *compiledRule) bool { return applies(rule.action) })); err != nil {
			return nil, err
		}
	}
	sc.turns = turns
	screened, err := sc.run(events, maxBytes)
	if err == nil {
		idle.Put(sc)
	}
	return screened, err
}

// screen is a reader whose shaper writes JSON.
type screen struct {
	*recordReader
	out      *Screened
	turns    *fair.Job
	maxBytes int
	written  int // the offset in the input whose line the output has reached
	writer   eventWriter
}

func newScreen(rules *Rules) (*screen, error) {
	p, err := New(Config{Schema: spec.PushSchema("screened"), Format: spec.Format{Type: "json"}, Rules: rules, keepsAllFields: true, keepsNulls: true})
	if err != nil {
		return nil, err
	}
	sc := &screen{recordReader: &recordReader{parser: p.format.NewParser(), shaper: p.newShaper(nil, nil)}}
	sc.shaper.tabulate, sc.shaper.splicer = sc.write, new(splicer)
	return sc, nil
}

func (sc *screen) run(events []byte, maxBytes int) (*Screened, error) {
	out := &Screened{Events: make([]byte, 0, len(events)+len(events)/8+1), counts: make([][2]int64, len(sc.shaper.Rules.all))}
	for _, rule := range sc.shaper.Rules.all {
		out.tallies = append(out.tallies, rule.Tally)
	}
	sc.out, sc.maxBytes, sc.written, sc.records = out, maxBytes, 0, append(sc.records[:0], Record{Data: events})
	sc.turns.Pace()
	err := sc.read(sc.parser.Begin(0, events), events)
	if err == nil {
		err = sc.flush(0)
	}
	out.Events, sc.out, sc.turns, sc.shaper.splicer.data = append(out.Events, '\n'), nil, nil, nil
	return out, err
}

// write applies the rules to the loaded batch, and writes what is left of it.
func (sc *screen) write(provenance) error {
	s, out, faults := sc.shaper, sc.out, sc.parser.Faults()
	refusals := map[int]string{}
	sc.turns.Pace()
	if s.rows > 0 {
		s.splicer.start(s, sc.parser, sc.records[0].Data)
		s.applyRules()
		s.splicer.finish(s)
		sc.writer.start(s, s.splicer.anew)
		for i, r := range s.states {
			out.counts[i][0] += int64(r.matched.Count())
			out.counts[i][1] += int64(r.failed.Count())
		}
		for _, p := range s.problems {
			refusals[p.row] = p.reason
		}
	}
	writeFaults := func(end int) {
		for ; len(faults) > 0 && faults[0].From < end; faults = faults[1:] {
			out.Events = AppendRefusal(sc.reach(faults[0].Span), faults[0].Reason)
		}
	}
	for row, span := range sc.parser.Spans() {
		switch writeFaults(span.From); {
		case len(refusals) > 0 && refusals[row] != "":
			out.Events = AppendRefusal(sc.reach(span), refusals[row])
		case s.dropped.Has(row):
			out.Dropped++
		case s.splicer.anew.Has(row):
			out.Events = sc.writer.appendRow(sc.reach(span), row)
		default:
			out.Events, sc.written = s.splicer.appendRow(sc.reach(span), row), span.To
		}
	}
	if writeFaults(math.MaxInt); len(out.Events) >= sc.maxBytes {
		return errs.New(errs.ResourceLimit, "the events take more than %d MB once the table's rules are applied, so none was stored; send fewer at a time", sc.maxBytes>>20)
	}
	return nil
}

// reach returns the output, taken on to the line on which a record starts.
func (sc *screen) reach(span format.Span) []byte {
	out := sc.out.Events
	for range format.CountLines(sc.records[0].Data[sc.written:span.From]) {
		out = append(out, '\n')
	}
	sc.written = span.From
	return out
}

// eventWriter writes the rows of a shaper's columns as JSON that reads back as the same leaves.
type eventWriter struct {
	leaves []writtenLeaf
	// The cells of a row run from the end of the one before to its own, in the order of the leaves.
	cells []writtenCell
	ends  []uint32
	keys  []byte
}

type writtenLeaf struct {
	segment.Leaf          // with only the rows to write
	places       []uint32 // of those rows' values
	keys         []byte   // as in "a":{"b":{"c":
	starts       []int    // of each key
}

type writtenCell struct{ leaf, at uint32 }

// start prepares to write some rows.
func (w *eventWriter) start(s *shaper, rows vector.Mask) {
	w.leaves, w.keys, w.ends = w.leaves[:0], w.keys[:0], s.arena.Codes(s.rows+1)
	clear(w.ends)
	total, some := 0, rows.Rows(s.arena)
	for _, c := range s.columns {
		for _, leaf := range c.leaves {
			places := some
			if leaf.Rows == nil && leaf.Values.Len == s.rows {
				leaf.Rows = some
			} else {
				places, leaf.Rows = among(s.arena, rowsOf(s.arena, leaf), rows)
			}
			if len(places) == 0 {
				continue
			}
			written, from := writtenLeaf{Leaf: leaf, places: places}, len(w.keys)
			for _, key := range leaf.Path {
				written.starts = append(written.starts, len(w.keys)-from)
				w.keys = append(types.AppendJSONString(w.keys, key), ':', '{')
			}
			written.keys = w.keys[from : len(w.keys)-1]
			for _, row := range leaf.Rows {
				w.ends[row+1]++
			}
			w.leaves, total = append(w.leaves, written), total+len(leaf.Rows)
		}
	}
	for row := range s.rows {
		w.ends[row+1] += w.ends[row]
	}
	w.cells = slices.Grow(w.cells[:0], total)[:total]
	for i := range w.leaves {
		for at, row := range w.leaves[i].Rows {
			w.cells[w.ends[row]] = writtenCell{uint32(i), w.leaves[i].places[at]}
			w.ends[row]++
		}
	}
}

// among returns those of some rows that are in a set, and their places.
func among(a *vector.Arena, rows []uint32, set vector.Mask) (places, kept []uint32) {
	places, kept = a.Codes(len(rows)), a.Codes(len(rows))
	count := 0
	for i, row := range rows {
		places[count], kept[count] = uint32(i), row
		count += int(set[row>>6] >> (row & 63) & 1)
	}
	return places[:count], kept[:count]
}

func (w *eventWriter) appendRow(dst []byte, row int) []byte {
	var from uint32
	if row > 0 {
		from = w.ends[row-1]
	}
	dst = append(dst, '{')
	var last *writtenLeaf
	for _, cell := range w.cells[from:w.ends[row]] {
		leaf, shared := &w.leaves[cell.leaf], 0
		if last != nil {
			for shared+1 < min(len(last.Path), len(leaf.Path)) && last.Path[shared] == leaf.Path[shared] {
				shared++
			}
			dst = append(appendBraces(dst, len(last.Path)-1-shared), ',')
		}
		dst, last = appendCell(append(dst, leaf.keys[leaf.starts[shared]:]...), leaf.Values, int(cell.at)), leaf
	}
	if last == nil {
		return append(dst, '}')
	}
	return appendBraces(dst, len(last.Path))
}

func appendBraces(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '}')
	}
	return dst
}

func appendCell(dst []byte, values *vector.Vector, i int) []byte {
	switch t := values.Type; {
	case t == types.String:
		return types.AppendJSONString(dst, values.Strings[i])
	case t == types.Long:
		return types.AppendLong(dst, values.Longs[i])
	case t != types.Double:
		return types.AppendJSON(dst, valueAt(values, i))
	case math.IsInf(values.Doubles[i], 0): // as OTLP writes it, and as it reads back
		return append(dst, "-1e999"[types.FromBool(values.Doubles[i] > 0):]...)
	}
	return types.AppendDouble(dst, values.Doubles[i], 64)
}
