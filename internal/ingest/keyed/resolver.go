package keyed

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Source is a run of one partition's events, and the rows that came with them.
type Source struct {
	// ID tells the run from others. A run only grows.
	ID any
	// Lane numbers the partition among all that feed the table. Its runs are given in order.
	Lane  int
	Log   Log
	Parts []segment.Reader
}

// View is the rows that count, after some events. It never changes.
type View struct {
	// Hidden has, for each source and each of its parts, the rows that do not count.
	Hidden [][]*rowset.Set
	// Patched holds the rows that patches made of others, of which those in Superseded do not count.
	Patched    segment.Reader
	Superseded *rowset.Set
	// Replaced has, for each published segment, the rows that count no longer.
	Replaced []*rowset.Set
}

// Resolver folds events over a table's published rows, and carries on from there when more have come.
// Within a partition events apply in their order, and between partitions in that of their arrival times.
// One goroutine uses it at a time, and not again after an error.
type Resolver struct {
	published Published
	runs      []*run
	readers   []*reader // the published segments, the patched rows, and then the runs' parts
	patched   *segment.Builder
	clocks    map[int]int64 // by lane, the latest arrival

	links     []link
	histories []history
	slots     []slot
	patches   map[int32][]int32 // by history, the links that are still to be applied to its row
}

// run is a source, and how much of it has been taken in.
type run struct {
	Source
	taken   int
	readers []int32 // for each part
}

// reader is rows of which some are hidden.
type reader struct {
	segment.Reader // nil for a published segment
	hidden         *rowset.Set
	hide, show     []uint32 // changes that are still to be made
}

// place is a row of one of a list of readers.
type place struct {
	reader int32
	row    uint32
}

var nowhere = place{reader: -1}

func placeAt(reader int, row uint32) place { return place{int32(reader), row} }

// link is an event in the history of its key.
type link struct {
	// stampMillis is the latest arrival in its lane so far, so that it never falls.
	stampMillis       int64
	run, event        int32
	history, previous int32 // previous is -1 for the first to be taken in
}

// state is what a key has come to.
type state struct {
	row     place // nowhere if it has none
	version int64
}

// history is a key that has events.
type history struct {
	published, now state
	shown          place // as of the last view
	buried         int64 // the version of its last delete
	last, latest   int32 // the links that were taken in last, and that come last
	deleted        bool  // at some point
	touched        bool  // since the last view
	disordered     bool  // an event came after one that it precedes
}

// slot is a place in a hash table of histories.
type slot struct {
	hash    uint32
	history int32 // from one
}

// NewResolver returns a resolver that has had no events.
func NewResolver(published Published) *Resolver {
	r := &Resolver{published: published, patched: segment.NewBuilder(segment.BuilderOptions{}), clocks: map[int]int64{}}
	for range len(published.Segments) + 1 {
		r.readers = append(r.readers, new(reader))
	}
	return r
}

// CanReach reports whether some sources have all that the resolver has taken in, followed in each lane by any more.
func (r *Resolver) CanReach(sources []Source) bool {
	known := 0
	for i, source := range sources {
		run := r.runOf(source)
		if run < 0 {
			continue
		}
		if known++; len(source.Log.Events) < r.runs[run].taken || source.Lane != r.runs[run].Lane {
			return false
		}
		if i > 0 && sources[i-1].Lane == source.Lane {
			if before := r.runOf(sources[i-1]); before < 0 || r.runs[before].taken != len(sources[i-1].Log.Events) {
				return false
			}
		}
	}
	return known == len(r.runs)
}

func (r *Resolver) runOf(source Source) int {
	return slices.IndexFunc(r.runs, func(known *run) bool { return known.ID == source.ID })
}

// Resolve takes in what is new in some sources, for which CanReach must hold.
func (r *Resolver) Resolve(ctx context.Context, sources []Source) (*View, error) {
	firstLink, firstHistory := len(r.links), len(r.histories)
	for _, source := range sources {
		r.take(source)
	}
	fresh := r.links[firstLink:]
	if !slices.IsSortedFunc(fresh, r.compare) {
		slices.SortStableFunc(fresh, r.compare)
	}
	r.findPublished(r.findHistories(firstLink), firstHistory)
	touched := r.fold(firstLink)
	if err := r.applyPatches(ctx, touched); err != nil {
		return nil, err
	}
	r.noteChanges(touched, fresh)
	return r.view(sources), nil
}

func (r *Resolver) take(source Source) {
	at := r.runOf(source)
	if at < 0 {
		at, r.runs = len(r.runs), append(r.runs, new(run))
	}
	run := r.runs[at]
	run.Source = source
	for part, rows := range source.Parts {
		if part == len(run.readers) {
			run.readers, r.readers = append(run.readers, int32(len(r.readers))), append(r.readers, new(reader))
		}
		r.readers[run.readers[part]].Reader = rows
	}
	clock := r.clocks[source.Lane]
	r.links = slices.Grow(r.links, len(source.Log.Events)-run.taken)
	for ; run.taken < len(source.Log.Events); run.taken++ {
		clock = max(clock, source.Log.Events[run.taken].ArrivalMillis)
		r.links = append(r.links, link{stampMillis: clock, run: int32(at), event: int32(run.taken)})
	}
	r.clocks[source.Lane] = clock
}

// compare orders events. Those of a lane that it finds equal are in the order of their links.
func (r *Resolver) compare(a, b link) int {
	if a.stampMillis != b.stampMillis || a.run == b.run {
		return cmp.Compare(a.stampMillis, b.stampMillis)
	}
	return cmp.Compare(r.runs[a.run].Lane, r.runs[b.run].Lane)
}

func (r *Resolver) keyOf(l link) []byte { return r.runs[l.run].Log.key(int(l.event)) }

func (r *Resolver) eventOf(l link) (*Event, place) {
	run := r.runs[l.run]
	event := &run.Log.Events[l.event]
	return event, place{run.readers[event.Part], event.Row}
}

// findHistories adds the links from one on to those of their keys. It returns the new keys, with their histories as rows.
func (r *Resolver) findHistories(first int) *keyList {
	r.reserveSlots(len(r.histories) + len(r.links) - first)
	r.histories = slices.Grow(r.histories, len(r.links)-first)
	added := new(keyList)
	for number := int32(first); int(number) < len(r.links); number++ {
		l := &r.links[number]
		key := r.keyOf(*l)
		s := r.slotOf(key, hashOf(key))
		if s.history == 0 {
			added.add(key, s.hash, uint32(len(r.histories)))
			r.histories = append(r.histories, history{published: state{nowhere, NoVersion}, last: -1, latest: number})
			s.history = int32(len(r.histories))
		}
		h := &r.histories[s.history-1]
		l.history, l.previous, h.last = s.history-1, h.last, number
	}
	return added
}

// slotOf returns the slot that has a key, or else a free one that it gives the hash.
func (r *Resolver) slotOf(key []byte, hash uint32) *slot {
	for at := scale(hash, len(r.slots)); ; at++ {
		s := &r.slots[at&(len(r.slots)-1)]
		if s.history == 0 || s.hash == hash && bytes.Equal(key, r.keyOf(r.links[r.histories[s.history-1].last])) {
			s.hash = hash
			return s
		}
	}
}

func (r *Resolver) reserveSlots(keys int) {
	size := max(len(r.slots), 16)
	for size < keys+keys/2 {
		size *= 2
	}
	if size == len(r.slots) {
		return
	}
	old := r.slots
	r.slots = make([]slot, size)
	for _, s := range old {
		at := scale(s.hash, size)
		for s.history != 0 && r.slots[at].history != 0 {
			at = (at + 1) & (size - 1)
		}
		if s.history != 0 {
			r.slots[at] = s
		}
	}
}

// findPublished starts the histories of new keys from their published rows or, failing that, their tombstones.
func (r *Resolver) findPublished(added *keyList, firstHistory int) {
	keys := added.index()
	for _, tombstones := range r.published.Tombstones {
		match(keys, tombstones, func(i, j int) {
			found := &r.histories[keys.rows[i]].published
			found.version = max(found.version, tombstones.version(j))
		})
	}
	for at, s := range r.published.Segments {
		match(keys, s.Index, func(i, j int) {
			if row := s.Index.rows[j]; !s.Deleted.Has(row) {
				r.histories[keys.rows[i]].published = state{placeAt(at, row), s.Index.version(j)}
			}
		})
	}
	for i := firstHistory; i < len(r.histories); i++ {
		h := &r.histories[i]
		h.now, h.shown = h.published, h.published.row
	}
}

// fold applies the links from one on, and returns the histories that they belong to.
func (r *Resolver) fold(first int) (touched []int32) {
	r.patches = map[int32][]int32{}
	for number := int32(first); int(number) < len(r.links); number++ {
		l := r.links[number]
		h := &r.histories[l.history]
		if !h.touched {
			h.touched, touched = true, append(touched, l.history)
		}
		if r.compare(l, r.links[h.latest]) < 0 {
			h.disordered = true
		} else {
			h.latest = number
			r.apply(number)
		}
	}
	for _, number := range touched {
		if r.histories[number].disordered {
			r.foldAgain(number)
		}
	}
	return touched
}

// foldAgain works a key out from the start, after a partition that lagged has delivered an earlier event.
func (r *Resolver) foldAgain(number int32) {
	h := &r.histories[number]
	var all []int32
	for at := h.last; at >= 0; at = r.links[at].previous {
		all = append(all, at)
	}
	slices.SortFunc(all, func(a, b int32) int { return cmp.Or(r.compare(r.links[a], r.links[b]), cmp.Compare(a, b)) })
	h.now, h.deleted, h.disordered = h.published, false, false
	delete(r.patches, number)
	for _, at := range all {
		r.apply(at)
	}
}

func (r *Resolver) apply(number int32) {
	l := r.links[number]
	h := &r.histories[l.history]
	now := &h.now
	event, row := r.eventOf(l)
	if event.Version != NoVersion && event.Version < now.version {
		return
	}
	switch now.version = max(now.version, event.Version); {
	case event.Op == Patch && now.row != nowhere:
		r.patches[l.history] = append(r.patches[l.history], number)
		return
	case event.Op == Delete:
		now.row, h.deleted, h.buried = nowhere, true, now.version
	default:
		now.row = row
	}
	delete(r.patches, l.history)
}

// noteChanges hides the rows that have lost, and shows those that have won after all.
func (r *Resolver) noteChanges(touched []int32, fresh []link) {
	for _, l := range fresh {
		if _, row := r.eventOf(l); row != r.histories[l.history].now.row {
			r.readers[row.reader].hide = append(r.readers[row.reader].hide, row.row)
		}
	}
	for _, number := range touched {
		h := &r.histories[number]
		if was, is := h.shown, h.now.row; was != is {
			if was != nowhere {
				r.readers[was.reader].hide = append(r.readers[was.reader].hide, was.row)
			}
			if is != nowhere && r.readers[is.reader].hidden.Has(is.row) {
				r.readers[is.reader].show = append(r.readers[is.reader].show, is.row)
			}
		}
		h.shown, h.touched = h.now.row, false
	}
}

func (r *Resolver) view(sources []Source) *View {
	sets := make([]*rowset.Set, len(r.readers))
	for i, rows := range r.readers {
		if len(rows.hide) > 0 {
			slices.Sort(rows.hide)
			rows.hidden = rows.hidden.With(rows.hide...)
		}
		if len(rows.show) > 0 {
			rows.hidden = rows.hidden.Without(rowset.Of(rows.show...))
		}
		sets[i], rows.hide, rows.show = rows.hidden, nil, nil
	}
	count := len(r.published.Segments)
	v := &View{Replaced: sets[:count], Patched: r.patched.Snapshot(r.patched.Rows()), Superseded: sets[count]}
	for _, source := range sources {
		hidden := make([]*rowset.Set, len(source.Parts))
		for part := range hidden {
			hidden[part] = sets[r.runs[r.runOf(source)].readers[part]]
		}
		v.Hidden = append(v.Hidden, hidden)
	}
	return v
}

// Tombstones returns the keys that the events so far have deleted, though some may have a row again.
func (r *Resolver) Tombstones() (t Tombstones) {
	for i := range r.histories {
		if h := &r.histories[i]; h.deleted {
			t.keys, t.versions = append(t.keys, string(r.keyOf(r.links[h.last]))), append(t.versions, h.buried)
		}
	}
	return t
}
