package standing

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/standing/arrival"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// callTimeout is how long a holder has to answer before another is tried.
const callTimeout = 10 * time.Second

// follower is a feed's session with one holder of a group of partitions.
type follower struct {
	group   serving.LiveGroup
	places  []int // among the feed's
	session string

	holder   peers.Peer[arrival.Holder] // the last that was asked
	informed bool                       // it has all interests but the feed's latest changes
	failures int                        // so that others get their turn
}

// regroup brings the followers into line with the table's groups. One whose partitions are the same carries on.
func (f *feed) regroup(table *metadata.Table) {
	followers := []*follower{}
	for _, group := range serving.LiveGroups(f.commit, table) {
		l := &follower{session: metadata.NewID()}
		for i, p := range f.places {
			if _, has := group.Cut.From[p.partition]; has && p.stream == group.Cut.Stream {
				l.places = append(l.places, i)
			}
		}
		if at := slices.IndexFunc(f.followers, func(old *follower) bool { return slices.Equal(old.places, l.places) }); at >= 0 {
			l = f.followers[at]
		}
		if l.group = group; l.places != nil {
			followers = append(followers, l)
		}
	}
	f.followers = followers
}

func (f *feed) mark(l *follower, at position) arrival.Mark {
	mark := arrival.Mark{Table: f.footing.table, Stream: l.group.Cut.Stream, Sequence: f.commit.Sequence, Offsets: make([]arrival.Offset, len(l.places))}
	for i, place := range l.places {
		mark.Offsets[i] = arrival.Offset{Partition: f.places[place].partition, Offset: at[place]}
	}
	return mark
}

func (f *feed) noteShown(at position) {
	for _, l := range f.followers {
		cut := l.group.Cut
		cut.To = make(metadata.Offsets, len(l.places))
		for _, place := range l.places {
			cut.To[f.places[place].partition] = stream.Position{Offset: at[place]}
		}
		f.hub.config.Shown.Note(f.commit.TableByID(cut.Table), cut)
	}
}

// choose keeps to a holder for as long as it serves, and otherwise prefers this process.
func (f *feed) choose(l *follower) error {
	running, _ := f.hub.config.Holders.All() // with none, there is no holder
	holders := serving.Holders(l.group, running)
	if len(holders) == 0 {
		return errs.New(errs.Unavailable, "no middle manager holds the live rows of [%s]", l.group.Cut.Stream)
	}
	if l.informed && slices.ContainsFunc(holders, func(p peers.Peer[arrival.Holder]) bool { return p.Server == l.holder.Server }) {
		return nil
	}
	own := slices.IndexFunc(holders, func(p peers.Peer[arrival.Holder]) bool { return p.Address == f.hub.config.Self })
	l.holder, l.informed = holders[(max(own, 0)+l.failures)%len(holders)], false
	return nil
}

// read returns what all holders have, as one delta with a leg for each place.
func (f *feed) read(ctx context.Context, from position) (all arrival.Delta, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	changes, deltas := f.tapChanges, make([]arrival.Delta, len(f.followers))
	f.tapChanges = arrival.Request{}
	var reading errgroup.Group
	for i, l := range f.followers {
		reading.Go(func() (err error) {
			defer bug.Catch(&err, "the standing query")
			deltas[i], err = f.readGroup(ctx, l, from, changes)
			return err
		})
	}
	if err := reading.Wait(); errors.Is(err, context.DeadlineExceeded) {
		return all, errs.New(errs.Unavailable, "a middle manager did not answer in time")
	} else if err != nil {
		return all, err
	}
	all.Legs, all.Forms = make([]arrival.Leg, len(f.places)), make([]types.Forms, len(f.paths))
	for i, l := range f.followers {
		for at, place := range l.places {
			all.Legs[place] = deltas[i].Legs[at]
		}
		for at, forms := range deltas[i].Forms {
			all.Forms[at] |= forms
		}
		all.Schema = all.Schema.Widen(deltas[i].Schema)
	}
	return all, nil
}

func (f *feed) readGroup(ctx context.Context, l *follower, from position, request arrival.Request) (delta arrival.Delta, err error) {
	if err := f.choose(l); err != nil {
		l.informed = false
		return delta, err
	}
	if !l.informed {
		request = arrival.Request{Begin: true}
		for _, t := range f.taps {
			request.Add = append(request.Add, t.interest)
		}
	}
	request.Mark, request.Session, request.Paths = f.mark(l, from), l.session, f.paths
	delta, err = l.holder.Client.Read(ctx, request)
	if l.informed = err == nil || errors.Is(err, arrival.ErrLost); !l.informed && !errors.Is(err, arrival.ErrForgotten) {
		l.failures++
	}
	return delta, err
}

// await returns when there may be something to do.
func (f *feed) await(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, arrival.KeepAlive)
	var waiting sync.WaitGroup
	from := f.earliest()
	for _, l := range f.followers {
		if l.informed {
			waiting.Go(func() {
				if l.holder.Client.Await(ctx, f.mark(l, from)) != nil {
					wait.For(ctx, retryPause) // the next read finds out why
				}
				cancel()
			})
		} else {
			cancel()
		}
	}
	select {
	case <-f.wake:
	case <-f.commit.Replaced():
	case <-f.hub.config.Holders.Changed():
	case <-ctx.Done():
	}
	cancel()
	waiting.Wait()
}

// end lets the holder forget the session. Failing that, it soon expires.
func (l *follower) end(ctx context.Context) {
	if l.informed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = l.holder.Client.Read(ctx, arrival.Request{Session: l.session, Begin: true})
	}
}
