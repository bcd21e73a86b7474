package standing

import (
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/vector"
)

// stepsInWindow is about how many steps a window is cut into, unless they would be shorter than a second.
const stepsInWindow = 120

const second, minute, hour = 1000, 60 * 1000, 60 * 60 * 1000

// steps each divide a day, so that they meet the edges of buckets.
var steps = []int64{
	second, 2 * second, 5 * second, 10 * second, 15 * second, 30 * second,
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour, 24 * hour,
}

// ClockProbes are times that lie far apart, and differ in every part of the date. Planning folds the clock into
// constants, so whether a query reads it shows only in its plans for other times.
var ClockProbes = []int64{
	time.Date(1990, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli(),
	time.Date(2197, time.December, 31, 23, 59, 59, 999e6, time.UTC).UnixMilli(),
}

// clock is the time that a view's query is told. It moves in steps.
type clock struct {
	step      int64 // zero if the query does not read it
	lead      int64 // how far it is set ahead of the start of the present step
	nowMillis int64
}

func (c *clock) advance(wallMillis int64) {
	if c.step > 0 {
		c.nowMillis = max(c.nowMillis, wallMillis-wallMillis%c.step+c.lead)
	}
}

func (c *clock) nextStep() time.Time { return time.UnixMilli(c.nowMillis - c.lead + c.step) }

// set finds how a query depends on the clock. It returns the snapshot's latest plan, and a window for each part of that.
func (c *clock) set(snapshot Snapshot, wallMillis int64) (planned, []window, error) {
	var others []planned // without a split where planning failed
	for _, nowMillis := range ClockProbes {
		other, _ := planAt(snapshot, nowMillis) // if it fails for now as well, that is reported
		others = append(others, other)
	}
	p, err := planAt(snapshot, wallMillis)
	if err != nil {
		return p, nil, err
	}
	c.nowMillis = wallMillis
	windows := make([]window, len(p.Parts))
	for _, other := range others {
		if other.whole != p.whole {
			c.step = steps[0]
			noteMoves(windows, p, other)
		}
	}
	if c.step > 0 {
		if p, err = c.fit(snapshot, p, windows); err != nil {
			return p, nil, err
		}
	}
	for i, part := range p.Parts {
		if windows[i].startMoves && part.Limit != plan.NoLimit && !part.NewestFirst() {
			return p, nil, upkeep.Refuse("rows that leave its window would have to be replaced from history; use ORDER BY __time DESC, or a fixed start")
		}
		windows[i].open(part.Within, *c)
	}
	return p, windows, nil
}

func noteMoves(windows []window, p, other planned) {
	for i, part := range p.Parts {
		within := chrono.Eternity
		if other.Split != nil && len(other.Parts) == len(p.Parts) {
			within = other.Parts[i].Within
		}
		w := &windows[i]
		w.startMoves = w.startMoves || within.Start != part.Within.Start && part.Within.Start > chrono.Eternity.Start
		w.endMoves = w.endMoves || within.End != part.Within.End && part.Within.End < chrono.Eternity.End
	}
}

// fit chooses the step and the lead, and plans for the time that they give.
func (c *clock) fit(snapshot Snapshot, p planned, windows []window) (planned, error) {
	wallMillis := c.nowMillis
	for i, part := range p.Parts {
		if windows[i].startMoves {
			at, _ := slices.BinarySearch(steps, (lengthOf(part.Within, wallMillis)-second)/stepsInWindow)
			c.step = max(c.step, steps[min(at, len(steps)-1)])
		}
	}
	// A condition on the day, say, changes the plan now and then, but not at two steps running.
	shape, steady, even := p.shape(snapshot), false, true
	for _, shift := range []int64{-c.step, c.step} {
		if other, err := planAt(snapshot, wallMillis+shift); err == nil && other.shape(snapshot) == shape {
			steady = true
			for i, part := range other.Parts {
				even = even && !slices.ContainsFunc(windows[i].jumps(p.Parts[i], part), func(jump int64) bool { return jump != shift })
			}
		}
	}
	if !steady {
		return p, upkeep.Refuse("it reads the clock for each row; compare __time itself with it, as in __time >= CURRENT_TIMESTAMP - INTERVAL '5' MINUTE")
	}
	if !even {
		c.step = stepInPhase(snapshot, p, windows, *c)
	}
	// A window that ends now runs to the end of the step, so that new rows show at once. If a bound is rounded,
	// as to midnight, it must not get there early.
	if slices.ContainsFunc(windows, func(w window) bool { return w.endMoves }) {
		if c.lead = c.step; !even {
			c.lead--
		}
	}
	c.nowMillis = 0
	c.advance(wallMillis)
	fitted, err := planAt(snapshot, c.nowMillis)
	if err == nil && len(fitted.Parts) != len(windows) {
		err = errStartAgain
	}
	return fitted, err
}

// stepInPhase returns a step near the clock's that divides the jumps of bounds which are rounded, as to a bucket.
func stepInPhase(snapshot Snapshot, p planned, windows []window, c clock) int64 {
	outOfPhase := func(step int64) bool {
		return slices.ContainsFunc([]int64{1, 7, 61, 1009}, func(count int64) bool {
			later, err := planAt(snapshot, c.nowMillis+count*step)
			for i := 0; err == nil && i < min(len(windows), len(later.Parts)); i++ {
				if slices.ContainsFunc(windows[i].jumps(p.Parts[i], later.Parts[i]), func(jump int64) bool { return jump%step != 0 }) {
					return true
				}
			}
			return false
		})
	}
	for _, away := range []int{0, -1, 1, 2} {
		if at := slices.Index(steps, c.step) + away; at >= 0 && at < len(steps) && !outOfPhase(steps[at]) {
			return steps[at]
		}
	}
	return c.step // with a new snapshot at each jump
}

func lengthOf(within chrono.Interval, nowMillis int64) int64 {
	return min(within.End, nowMillis) - within.Start
}

// window is the times of a part's rows.
type window struct {
	startMoves, endMoves bool
	within               chrono.Interval
	// horizon ends the times that are kept for when the window gets there.
	horizon int64
	panes   upkeep.Panes // zero unless it moves
}

func (w *window) moves() bool { return w.startMoves || w.endMoves }

// jumps returns how far each moving bound has gone between two plans.
func (w *window) jumps(from, to *upkeep.Part) (jumps []int64) {
	if w.startMoves {
		jumps = append(jumps, to.Within.Start-from.Within.Start)
	}
	if w.endMoves {
		jumps = append(jumps, to.Within.End-from.Within.End)
	}
	return jumps
}

func (w *window) open(within chrono.Interval, c clock) {
	if w.within, w.horizon = within, within.End; !w.moves() {
		return
	}
	phase := func(bound int64, bounded bool, other int64) int64 {
		if !bounded {
			bound = other
		}
		return (bound%c.step + c.step) % c.step
	}
	w.panes = upkeep.Panes{Step: c.step, Floor: chrono.Eternity.Start, Phases: [2]int64{
		phase(within.Start, within.Start > chrono.Eternity.Start, within.End), phase(within.End, within.End < chrono.Eternity.End, within.Start),
	}}
	if w.endMoves {
		// One that is far in the past, as last week's is, cannot keep all that lies ahead of it.
		if w.horizon += 2 * stepsInWindow * c.step; w.horizon >= c.nowMillis {
			w.horizon = chrono.Eternity.End
		}
	}
}

// canMoveTo reports whether what is kept serves for other bounds.
func (w *window) canMoveTo(next chrono.Interval, c clock) bool {
	const mostSteps = 4 * stepsInWindow // a window that starts at midnight grows
	follows := func(moves bool, from, to int64) bool {
		return to == from || moves && to > from && w.panes.Start(to) == to
	}
	return follows(w.startMoves, w.within.Start, next.Start) && follows(w.endMoves, w.within.End, next.End) && next.End <= w.horizon &&
		(!w.startMoves || lengthOf(next, c.nowMillis) <= mostSteps*c.step || c.step == steps[len(steps)-1])
}

// settled returns the start of the last pane that will never leave the window, with which all earlier ones can be merged.
func (w *window) settled() int64 {
	if w.startMoves || w.within.Empty() {
		return chrono.Eternity.Start
	}
	return w.panes.Start(w.within.End - 1)
}

// tapped is what to read of new rows. It is the same wherever a moving window is, so that views can share it.
func (w *window) tapped() upkeep.Reading {
	if w.moves() {
		return upkeep.Reading{From: chrono.Eternity.Start, To: chrono.Eternity.End, Panes: w.panes}
	}
	return upkeep.Reading{From: w.within.Start, To: w.within.End}
}

// history is what to read of a snapshot.
func (w *window) history(number int, part *upkeep.Part) []upkeep.Reading {
	inside := upkeep.Reading{Part: number, From: w.within.Start, To: w.horizon, Panes: w.panes, Leading: true}
	if w.moves() {
		inside.Panes.Floor = w.settled()
	}
	if part.Limit == plan.NoLimit || w.horizon == w.within.End {
		return []upkeep.Reading{inside}
	}
	ahead := inside
	inside.To, ahead.From, ahead.Leading = w.within.End, max(w.within.Start, w.within.End), false
	return []upkeep.Reading{inside, ahead}
}

// sift divides a batch by one of its columns, which has times or panes, and drops what is of no more use.
func (w *window) sift(batch vector.Batch, column int) (inside, ahead vector.Batch) {
	if !w.moves() {
		return batch, ahead
	}
	var now, later []uint32
	for row, millis := range batch.Columns[column].Longs {
		switch {
		case millis < w.within.Start || millis >= w.horizon:
		case millis < w.within.End:
			now = append(now, uint32(row))
		default:
			later = append(later, uint32(row))
		}
	}
	if len(now) == batch.Len {
		return batch, ahead
	}
	return batch.Take(nil, now), batch.Take(nil, later)
}
