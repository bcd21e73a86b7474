package standing

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// maxStateBytes is the most that one view may keep.
const maxStateBytes = 512 << 20

// state is a view from one snapshot until the next.
type state struct {
	view    *view
	columns types.Schema
	shape   [sha256.Size]byte
	clock   clock
	timer   *time.Timer // of the clock's next step
	parts   []*part

	members []*member  // one for each table
	reached []position // in each
	footing uint64     // a hash of its tables' footings
	origin  uint64     // as in an eventID
	goesOn  bool       // it took no snapshot, but goes on from an event

	answer   answer
	kept     *keptAnswer // the same, or else nil
	streamed *streamedAnswer
}

// answer makes a result of the parts' output.
type answer interface {
	// add takes in an encoded batch.
	add(from *part, encoded []byte) error
	// replan takes the plan of a later moment, for which the parts' windows have been moved.
	replan(*upkeep.Split) error
	// changes returns what has become of the result since the last call.
	changes(context.Context) (change, error)
	sizeBytes() int64
}

// part is an upkeep.Part as it is being followed.
type part struct {
	number int
	output []types.Type
	window
}

func (p *part) decode(encoded []byte) (vector.Batch, error) {
	return vector.DecodeBatch(nil, encoded, p.output)
}

// planned is a plan at one moment.
type planned struct {
	*upkeep.Split
	root  plan.Node
	whole exec.Fingerprint
}

func planAt(snapshot Snapshot, nowMillis int64) (p planned, err error) {
	if p.root, err = snapshot.Plan(nowMillis); err != nil {
		return p, err
	}
	if p.Split, err = upkeep.Cut(p.root); err == nil {
		p.whole = exec.FingerprintOf(p.root)
	}
	return p, err
}

func (p planned) columns() types.Schema {
	columns := p.root.Columns()
	schema := make(types.Schema, len(columns))
	for i, column := range columns {
		schema[i] = types.Field{Name: column.Name, Type: column.Type}
	}
	return schema
}

// shape is equal for plans that keep the same things and give the same columns, wherever their windows are.
func (p planned) shape(snapshot Snapshot) (sum [sha256.Size]byte) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %v", snapshot.Scope(p.whole.UsesLookups), p.columns())
	for _, part := range p.Parts {
		reading := upkeep.Reading{From: chrono.Eternity.Start, To: chrono.Eternity.End, Leading: true}
		fmt.Fprint(hash, part.Kept, exec.FingerprintOf(part.Plan(reading)).Sum)
	}
	hash.Sum(sum[:0])
	return sum
}

// begin plans, joins the feeds, and reads what came before.
func (s *state) begin(snapshot Snapshot, resumed *eventID) error {
	p, windows, err := s.clock.set(snapshot, time.Now().UnixMilli())
	if err != nil {
		return err
	}
	s.columns, s.shape = s.view.hub.columns.share(p.columns()), p.shape(snapshot)
	s.view.reads.Store(snapshot.Reads())
	taps := make([]tappedPart, len(p.Parts))
	for i, from := range p.Parts {
		node := from.Plan(windows[i].tapped())
		fingerprint := exec.FingerprintOf(node)
		taps[i] = tappedPart{i, s.view.hub.newTap(sha256.Sum256(append(fingerprint.Sum[:], snapshot.Scope(fingerprint.UsesLookups)...)), node)}
		output := (&exec.Fragment{Root: node, Columns: positionsOf(node)}).Output()
		s.parts = append(s.parts, &part{number: i, output: s.view.hub.outputs.share(output), window: windows[i]})
	}
	if p.Kept == nil {
		s.streamed = newStreamedAnswer(s)
		s.answer = s.streamed
	} else {
		s.kept = newKeptAnswer(s, p.Split)
		s.answer = s.kept
	}
	if s.view.request.NoHistory && !s.resumable() {
		return errs.Invalid("the context key [liveHistory] can be false only for a filter without ORDER BY that does not read the clock")
	}
	if err := s.join(snapshot, p, taps, resumed); err != nil {
		return err
	}
	s.awaitStep()
	if s.goesOn || s.view.request.NoHistory {
		return nil
	}
	return s.readHistory(snapshot, p)
}

func positionsOf(node plan.Node) []int {
	positions := make([]int, len(node.Columns()))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// resumable reports whether the answer only ever gains rows, so that a position is all that it takes to go on.
func (s *state) resumable() bool { return s.streamed != nil && s.clock.step == 0 }

func (s *state) join(snapshot Snapshot, p planned, taps []tappedPart, resumed *eventID) error {
	var (
		names    []string
		joiners  []joiner
		footings []footing
		places   [][]place
		now      position
	)
	for i, part := range p.Parts {
		at, table := slices.Index(names, part.Table), snapshot.Table(part.Table)
		if at < 0 {
			own := placesOf(snapshot.Commit(), table.Table)
			m := &member{view: s.view, start: s.view.starts, table: len(names), floor: positionOf(table, own), forms: table.Forms}
			at, names, places, now = len(names), append(names, part.Table), append(places, own), append(now, m.floor...)
			joiners, footings = append(joiners, joiner{member: m, commit: snapshot.Commit(), schema: table.Columns}), append(footings, footingOf(table.Table, own))
		}
		if !table.Keyed() {
			joiners[at].parts = append(joiners[at].parts, taps[i])
		} else if resumed = nil; s.view.request.NoHistory {
			return errs.Invalid("the context key [liveHistory] cannot be false for [%s], whose rows replace others by their key", part.Table)
		}
	}
	s.footing = xxhash.Sum64(fmt.Append(nil, footings))
	s.origin = xxhash.Sum64(fmt.Append(nil, s.shape, p.whole.Sum, s.footing))
	if resumed != nil && s.resumable() && len(resumed.offsets) == len(now) && now.covers(resumed.offsets) &&
		(resumed.origin == s.origin || resumed.origin == s.footing && s.view.request.NoHistory) {
		s.goesOn = resumed.origin == s.origin
		rest := resumed.offsets
		for _, j := range joiners {
			j.floor, rest = rest[:len(j.floor)], rest[len(j.floor):]
		}
		s.streamed.lastKey = resumed.lastKey
	}
	for i, j := range joiners {
		s.reached = append(s.reached, j.floor)
		if err := s.view.hub.join(footings[i], places[i], j); err != nil {
			return err
		}
		s.members = append(s.members, j.member)
	}
	return nil
}

func (s *state) readHistory(snapshot Snapshot, p planned) error {
	for i, from := range p.Parts {
		for _, reading := range s.parts[i].history(i, from) {
			err := snapshot.Run(reading, from.Plan(reading), func(a *vector.Arena, batch vector.Batch) error {
				encoded, err := batch.AppendBinary(a, nil)
				if err == nil {
					err = s.answer.add(s.parts[i], encoded)
				}
				if err != nil {
					return err
				}
				if s.streamed != nil && len(s.streamed.pending.keys) > MaxRows {
					return errTooManyRows
				}
				return s.account()
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// replan checks that the query may still be run, and as before, and moves its clock.
func (s *state) replan(snapshot Snapshot) error {
	moved := s.clock
	moved.advance(time.Now().UnixMilli())
	p, err := planAt(snapshot, moved.nowMillis)
	if kind := errs.KindOf(err); err != nil && kind != errs.Unavailable {
		return errors.Join(errStartAgain, err) // which fails as a fresh query would
	} else if err != nil {
		return err
	}
	if p.shape(snapshot) != s.shape {
		return errStartAgain
	}
	for i, part := range s.parts {
		if !part.canMoveTo(p.Parts[i].Within, moved) {
			return errStartAgain
		}
	}
	for i, part := range s.parts {
		part.within = p.Parts[i].Within
	}
	s.clock = moved
	s.view.reads.Store(snapshot.Reads())
	s.awaitStep()
	return s.answer.replan(p.Split)
}

func (s *state) awaitStep() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if m := s.members[0]; s.clock.step > 0 {
		s.timer = time.AfterFunc(time.Until(s.clock.nextStep()), func() { m.post(func(w *work) { w.tick = true }) })
	}
}

func (s *state) take(d delivery) error {
	for _, output := range d.outputs {
		batches, err := output.get()
		if err != nil && s.parts[output.part].moves() { // the row at fault may lie outside the window
			return errStartAgain
		} else if err != nil {
			return err
		}
		for _, encoded := range batches {
			if err := s.answer.add(s.parts[output.part], encoded); err != nil {
				return err
			}
		}
	}
	s.reached[d.table] = d.reached
	return nil
}

func (s *state) account() error {
	const ownBytes = 4 << 10
	size := ownBytes + s.answer.sizeBytes()
	if size > maxStateBytes {
		return errs.New(errs.ResourceLimit, "a standing query may keep at most %d MiB; use fewer groups, a shorter window, or APPROX_COUNT_DISTINCT", maxStateBytes>>20)
	}
	if err := s.view.hold.Resize(size, "keep a standing query's answer"); err != nil {
		return errs.New(errs.Overloaded, "%w", err) // other work may soon give some back
	}
	return nil
}

func (s *state) eventID() eventID {
	id := eventID{origin: s.origin, offsets: slices.Concat(s.reached...)}
	if s.streamed != nil {
		id.lastKey = s.streamed.lastKey
	}
	return id
}

// handOver returns where a view without history, whose plan has changed, goes on with the new one.
func (s *state) handOver(untaken []delivery) *eventID {
	for ; len(untaken) > 0 && untaken[0].outputs == nil; untaken = untaken[1:] {
		s.reached[untaken[0].table] = untaken[0].reached
	}
	id := s.eventID()
	id.origin = s.footing
	return &id
}

func (s *state) close() {
	if s.timer != nil {
		s.timer.Stop()
	}
	for _, m := range s.members {
		m.feed.ask(func(a *asked) { a.leaving = append(a.leaving, m) })
	}
}
