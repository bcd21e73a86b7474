package inventory

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const pauseAfterFailure = 500 * time.Millisecond

// Follow keeps a view up to date until ctx ends. The view knows the present servers at once, and what they
// hold a moment later. A server that cannot be reached keeps what it last reported, until it leaves.
func Follow(ctx context.Context, historicals *peers.Set[serving.Keeper]) *View {
	f := &follower{
		View:      &View{warm: map[metadata.SegmentID][]*member{}, changed: make(chan struct{})},
		following: map[discovery.Server]following{},
	}
	changed := f.meet(ctx, historicals)
	go func() {
		for {
			select {
			case <-changed:
				changed = f.meet(ctx, historicals)
			case <-ctx.Done():
				return
			}
		}
	}()
	return f.View
}

type follower struct {
	*View
	following map[discovery.Server]following
}

type following struct {
	*member
	stop context.CancelFunc
}

// meet follows the present servers and forgets the others. It returns a channel that closes when they change.
func (f *follower) meet(ctx context.Context, historicals *peers.Set[serving.Keeper]) <-chan struct{} {
	changed := historicals.Changed()
	servers, _ := historicals.All() // it fails only if there is none
	f.update(func() {
		gone := f.following
		f.following, f.members = map[discovery.Server]following{}, nil
		for _, server := range servers {
			known, found := gone[server.Server]
			if !found {
				known = f.start(ctx, server)
			}
			delete(gone, server.Server)
			f.following[server.Server], f.members = known, append(f.members, known.member)
		}
		for _, left := range gone {
			left.stop()
			f.apply(left.member, serving.Report{Whole: true})
		}
	})
	return changed
}

func (f *follower) start(ctx context.Context, server peers.Peer[serving.Keeper]) following {
	ctx, stop := context.WithCancel(ctx)
	m := &member{
		Inventory: Inventory{Server: server.Server, Client: server.Client, Holdings: map[metadata.SegmentID]serving.Holding{}},
		hash:      xxhash.Sum64String(server.ID),
	}
	go f.listen(ctx, m)
	return following{m, stop}
}

func (v *View) listen(ctx context.Context, m *member) {
	var cursor serving.Cursor
	for ctx.Err() == nil {
		report, err := m.Client.Inventory(ctx, cursor)
		if err != nil {
			wait.For(ctx, pauseAfterFailure)
		} else if report.Cursor != cursor {
			cursor = report.Cursor
			v.update(func() {
				if ctx.Err() == nil { // else the server has been forgotten
					v.apply(m, report)
				}
			})
		}
	}
}
