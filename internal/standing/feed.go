package standing

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/standing/arrival"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// roundPause is the least time between reads of a busy table, so that each is worth its fixed costs.
	roundPause = 10 * time.Millisecond
	retryPause = 100 * time.Millisecond
	// holderPatience is how long a feed tries to reach live rows before its views find out for themselves.
	holderPatience = 20 * time.Second
)

var errMoved = errors.New("offsets no longer tell how the table has changed")

// feed follows one table for as long as its footing holds, and hands each member the rows after its own position.
type feed struct {
	hub     *Hub
	footing footing
	places  []place
	wake    chan struct{}

	mu    sync.Mutex
	asked asked

	// The feed's goroutine owns the rest.
	commit    *metadata.Snapshot
	schema    types.Schema  // covers all rows so far
	paths     []string      // the nested ones whose forms some member was planned by
	forms     []types.Forms // of those, in all rows so far
	at        position      // how far it has read
	recipes   [][]uint64    // by place, as last reported
	followers []*follower

	members map[*member]struct{}
	// behind has the members that have yet to reach at; the others are always there, or ahead.
	behind     map[*member]struct{}
	replacing  map[*member]struct{} // those for which any new row means a new snapshot
	taps       map[tapKey]*tap
	byID       map[uint64]*tap
	unguarded  map[*tap]struct{}
	lastID     uint64
	tapChanges arrival.Request // what the holders have not been told
}

// asked is what views want of a feed.
type asked struct {
	joining           []joiner
	leaving, locating []*member
}

// member is one start of a view, in one feed.
type member struct {
	view  *view
	start int // which of the view's starts
	table int // which of its tables
	feed  *feed
	forms map[string]types.Forms // as in a Table

	// The feed owns the rest.
	floor   position // the rows before it are in the view's snapshot, or have been handed over
	taps    []*tap
	outputs []partOutput // of the delta at hand
}

// joiner is a member, and what it was planned from.
type joiner struct {
	*member
	commit *metadata.Snapshot
	schema types.Schema
	parts  []tappedPart // none if rows replace others
}

type tappedPart struct {
	number int
	tap    *tap
}

// join adds a member to the feed of a footing, which it starts if need be.
func (h *Hub) join(on footing, places []place, j joiner) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open.Err() != nil {
		return errs.New(errs.Unavailable, "the server is stopping")
	}
	f := h.feeds[on]
	if f == nil {
		f = &feed{
			hub: h, footing: on, places: places, wake: make(chan struct{}, 1),
			commit: j.commit, schema: j.schema, at: j.floor, recipes: make([][]uint64, len(places)),
			members: map[*member]struct{}{}, behind: map[*member]struct{}{}, replacing: map[*member]struct{}{},
			taps: map[tapKey]*tap{}, byID: map[uint64]*tap{}, unguarded: map[*tap]struct{}{},
		}
		h.feeds[on] = f
		h.feeding.Go(func() { f.run(h.open) })
	}
	j.feed = f
	f.ask(func(a *asked) { a.joining = append(a.joining, j) })
	return nil
}

func (f *feed) ask(add func(*asked)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	add(&f.asked)
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *feed) takeAsked() (taken asked) {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken, f.asked = f.asked, asked{}
	return taken
}

func (f *feed) run(ctx context.Context) {
	err := f.follow(ctx)
	if err != nil && !errors.Is(err, errMoved) && ctx.Err() == nil {
		f.hub.config.Log.Info("standing queries are starting again", "table", f.footing.table, "cause", err)
	}
	f.hub.mu.Lock()
	if f.hub.feeds[f.footing] == f {
		delete(f.hub.feeds, f.footing)
	}
	f.hub.mu.Unlock()
	for _, j := range f.takeAsked().joining {
		j.restart()
	}
	for m := range f.members {
		m.restart()
	}
	for _, l := range f.followers {
		l.end(ctx)
	}
}

// follow returns once the feed has no members, or cannot go on.
func (f *feed) follow(ctx context.Context) (err error) {
	defer bug.Catch(&err, "the standing query")
	for working := time.Now(); ctx.Err() == nil; {
		began := time.Now()
		if err := f.serveAsked(); err != nil || f.closeIfEmpty() {
			return err
		} else if len(f.members) == 0 { // one is joining
			continue
		}
		moved, more, err := f.round(ctx)
		switch {
		case errs.KindOf(err) == errs.Unavailable && !errors.Is(err, arrival.ErrLost) && time.Since(working) < holderPatience:
			wait.For(ctx, retryPause)
			continue
		case err != nil:
			return err
		case more:
		case moved:
			wait.For(ctx, roundPause-time.Since(began))
		default:
			f.await(ctx)
		}
		working = time.Now()
	}
	return nil
}

func (f *feed) closeIfEmpty() bool {
	if len(f.members) > 0 {
		return false
	}
	f.hub.mu.Lock()
	defer f.hub.mu.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.asked.joining) > 0 {
		return false
	}
	delete(f.hub.feeds, f.footing)
	return true
}

func (f *feed) serveAsked() error {
	asked := f.takeAsked()
	if err := f.followCatalog(); err != nil { // which is then at least as new as any joiner's
		for _, j := range asked.joining {
			j.restart()
		}
		return err
	}
	for _, j := range asked.joining {
		f.add(j)
	}
	for _, m := range asked.leaving {
		f.remove(m)
	}
	for _, m := range asked.locating {
		if _, isMember := f.members[m]; isMember {
			m.deliver(delivery{reached: f.positionOf(m), heartbeat: true})
		}
	}
	return nil
}

func (f *feed) add(j joiner) {
	f.widen(j.schema)
	m, id := j.member, f.footing.table
	current := f.watchPaths(m.forms) && m.view.reads.Load().HoldIn(f.commit) && slices.Equal(j.schema, f.schema) &&
		isAsPlanned(f.commit.TableByID(id), j.commit.TableByID(id))
	if f.members[m] = struct{}{}; !m.floor.covers(f.at) {
		f.behind[m] = struct{}{}
	}
	if !current {
		f.replan(m)
	}
	if j.parts == nil {
		f.replacing[m] = struct{}{}
		j.parts = []tappedPart{{tap: f.hub.newTap(tapKey{}, new(plan.Scan))}} // a session needs some interest
	}
	for _, part := range j.parts {
		t := f.adopt(part.tap)
		m.taps, t.uses = append(m.taps, t), append(t.uses, use{m, part.number})
	}
}

// adopt returns the feed's tap that is equal to one, which is that one if it is the first.
func (f *feed) adopt(t *tap) *tap {
	if known := f.taps[t.key]; known != nil {
		return known
	}
	f.lastID++
	t.interest.ID, f.taps[t.key], f.byID[f.lastID] = f.lastID, t, t
	if len(t.interest.Guards) == 0 && t.key != (tapKey{}) {
		f.unguarded[t] = struct{}{}
	}
	f.tapChanges.Add = append(f.tapChanges.Add, t.interest)
	return t
}

func (f *feed) remove(m *member) {
	delete(f.members, m)
	delete(f.behind, m)
	delete(f.replacing, m)
	for _, t := range m.taps {
		if t.uses = slices.DeleteFunc(t.uses, func(u use) bool { return u.member == m }); len(t.uses) == 0 && f.taps[t.key] == t {
			delete(f.taps, t.key)
			delete(f.byID, t.interest.ID)
			delete(f.unguarded, t)
			f.tapChanges.Remove = append(f.tapChanges.Remove, t.interest.ID)
		}
	}
	m.taps = nil
}

// positionOf returns where a member's next rows begin.
func (f *feed) positionOf(m *member) position {
	if _, isBehind := f.behind[m]; isBehind {
		return m.floor
	}
	return m.floor.latest(f.at)
}

// earliest returns as far back as any member needs rows.
func (f *feed) earliest() position {
	from := slices.Clone(f.at)
	for m := range f.behind {
		for i, offset := range m.floor {
			from[i] = min(from[i], offset)
		}
	}
	return from
}

// round reads once. It reports whether there were records, and whether there are more.
func (f *feed) round(ctx context.Context) (moved, more bool, err error) {
	from := f.earliest()
	delta, err := f.read(ctx, from)
	if errors.Is(err, arrival.ErrLost) && len(f.behind) > 0 {
		for m := range f.behind {
			f.remove(m)
			m.restart()
		}
		return true, true, nil
	} else if err != nil {
		return false, false, err
	}
	// What the catalog said before these rows came must reach the views before they do.
	if err := f.followCatalog(); err != nil {
		return false, false, err
	}
	to := make(position, len(f.places))
	for i, leg := range delta.Legs {
		if known := f.recipes[i]; len(leg.Recipes) < len(known) || !slices.Equal(leg.Recipes[:len(known)], known) {
			return false, false, errMoved
		}
		f.recipes[i], to[i], more = leg.Recipes, leg.To, more || leg.More
	}
	if slices.Equal(from, to) {
		return false, false, nil
	}
	f.widen(delta.Schema)
	for at, forms := range delta.Forms {
		f.widenPath(at, forms)
	}
	f.noteShown(to)
	f.dispatch(ctx, delta.Legs, to)
	return true, more, nil
}
