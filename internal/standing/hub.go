// Package standing keeps the answers of open queries up to date, on a broker.
//
// A view is one query's answer. It starts from a snapshot, whose live rows end at known offsets, and goes on with
// exactly the rows after those, which its tables' feeds pull from the middle managers. Whenever that is not
// enough, because rows were changed or missed or the plan is no longer the same, it starts again. So after each
// event a subscriber has what the query would give, run afresh, at some offsets and some moment.
//
// Equal requests share a view, and equal scans a tap. A view that has nothing to do has no goroutine.
package standing

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/standing/arrival"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// Limits on the standing queries of one broker.
const (
	MaxTenantQueries = 20_000
	maxQueries       = 100_000
)

// Config holds a hub's dependencies.
type Config struct {
	Self    string // this process's address
	Catalog *metadata.Catalog
	Holders *peers.Set[arrival.Holder]
	Shown   *serving.Shown // is told how far feeds have come, so that no later snapshot is behind
	Engine  *exec.Engine
	Quotas  *quota.Service // optional
	Log     *slog.Logger
}

// Request is a query to keep answering.
type Request struct {
	Listing
	// Key is equal for requests that may share an answer: the same query by the same caller, printed alike.
	Key   [sha256.Size]byte
	Query Query
	// NoHistory leaves out of a filter's answer the rows that came before it.
	NoHistory bool
	// Print returns rows as JSON, each on a line.
	Print func(columns types.Schema, a *vector.Arena, rows vector.Batch) []byte
}

// Listing is what others may know of a standing query.
type Listing struct {
	access.Owner
	ID, SQL string
	Started time.Time
}

// Query plans and reads as the broker does for the same caller's other queries.
type Query interface {
	// Read calls use with a new snapshot, and again with a newer one for as long as that may help.
	Read(ctx context.Context, use func(Snapshot) error) error
	// Look is Read for planning alone, which waits for no turn.
	Look(ctx context.Context, use func(Snapshot) error) error
}

// Snapshot is one state of the catalog and of the live rows.
type Snapshot interface {
	Commit() *metadata.Snapshot
	// Reads is the documents that planning has looked at.
	Reads() *metadata.Reads
	// Plan returns the query's plan, rewritten, as of a time.
	Plan(nowMillis int64) (plan.Node, error)
	// Scope is what a plan may depend on without showing it.
	Scope(withLookups bool) string
	// Table describes one that a plan scans.
	Table(name string) Table
	// Run runs what a reading makes of the latest plan.
	Run(reading upkeep.Reading, part plan.Node, emit func(*vector.Arena, vector.Batch) error) error
}

// Table is a table in a snapshot.
type Table struct {
	*metadata.Table
	Cuts []serving.Cut // fixed; the partitions that they lack have no live rows
	// Columns is its schema, widened by that of the live rows.
	Columns types.Schema
	// Forms has those of the nested paths that planning asked about.
	Forms map[string]types.Forms
}

// Hub is a broker's standing queries. It is safe for concurrent use.
type Hub struct {
	config  Config
	open    context.Context
	stop    context.CancelFunc
	feeding sync.WaitGroup
	// Views work in one of three pools, so that neither snapshots nor servers that are away hold updates up.
	reading, planning, updating pool

	columns recentLists[types.Field]
	outputs recentLists[types.Type]
	fields  recentLists[arrival.Field]

	mu            sync.Mutex // taken before a view's or a feed's
	views         map[[sha256.Size]byte]*view
	feeds         map[footing]*feed
	subscriptions map[*subscription]struct{}
	counts        map[metadata.Tenant]int
}

// NewHub returns a hub, which takes queries at once and must be closed.
func NewHub(config Config) *Hub {
	const snapshots, plans, updates = 16, 16, 32
	h := &Hub{
		config: config, views: map[[sha256.Size]byte]*view{}, feeds: map[footing]*feed{},
		subscriptions: map[*subscription]struct{}{}, counts: map[metadata.Tenant]int{},
	}
	h.reading.most, h.planning.most, h.updating.most = snapshots, plans, updates
	h.open, h.stop = context.WithCancel(context.Background())
	return h
}

// Close stops all work. Streams are their readers' to close.
func (h *Hub) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.feeding.Wait()
	h.reading.wait() // a snapshot must let go of its segments
}

// subscription is one of a stream's queries.
type subscription struct {
	Listing
	stream *Stream
	number int
	view   *view // nil once it has ended; the hub's mu guards it
}

// Open starts some queries of one tenant. A lone one goes on after an event of an earlier stream, if its id is given.
func (h *Hub) Open(requests []*Request, lastEventID string) (*Stream, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	tenant := requests[0].Tenant
	if h.counts[tenant]+len(requests) > MaxTenantQueries || len(h.subscriptions)+len(requests) > maxQueries {
		return nil, errs.New(errs.Overloaded, "a broker keeps at most %d standing queries for a tenant, and %d in all", MaxTenantQueries, maxQueries)
	}
	if err := h.config.Quotas.For(tenant).AddStanding(len(requests)); err != nil {
		return nil, err
	}
	h.counts[tenant] += len(requests)
	stream := newStream(h, len(requests))
	for i, request := range requests {
		s := &subscription{Listing: request.Listing, stream: stream, number: i}
		stream.subscriptions[i], h.subscriptions[s] = s, struct{}{}
		v := h.views[request.Key]
		if resumed := parseEventID(lastEventID); resumed != nil && len(requests) == 1 {
			v = h.newView(request)
			v.resumed = resumed
		} else if v == nil {
			v = h.newView(request)
			h.views[request.Key] = v
		}
		h.attach(s, v)
	}
	return stream, nil
}

// attach gives a subscription a view. The caller holds mu.
func (h *Hub) attach(s *subscription, v *view) {
	s.view = v
	v.subscribers++
	v.post(func(w *work) { w.joining = append(w.joining, s) })
}

// detach takes a subscription from its view, which goes with its last. The caller holds mu.
func (h *Hub) detach(s *subscription) {
	v := s.view
	s.view = nil
	if v.subscribers--; v.subscribers == 0 {
		h.withdraw(v)
		v.abandon()
	}
	v.post(func(w *work) { w.leaving = true })
}

// withdraw keeps a view from gaining subscribers. The caller holds mu.
func (h *Hub) withdraw(v *view) {
	if h.views[v.request.Key] == v {
		delete(h.views, v.request.Key)
	}
}

// moveOn gives the subscribers who came too late for a view a new one.
func (h *Hub) moveOn(from *view, late []*subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.withdraw(from)
	var to *view
	for _, s := range late {
		if s.view != from {
			continue
		}
		if h.detach(s); to == nil {
			to = h.newView(from.request)
		}
		h.attach(s, to)
	}
}

// end removes a subscription and, given a cause, tells its reader. The caller holds mu.
func (h *Hub) end(s *subscription, cause error) {
	if s.view == nil {
		return
	}
	h.detach(s)
	delete(h.subscriptions, s)
	_ = h.config.Quotas.For(s.Tenant).AddStanding(-1) // only more can be refused
	if h.counts[s.Tenant]--; h.counts[s.Tenant] == 0 {
		delete(h.counts, s.Tenant)
	}
	if cause != nil {
		s.stream.send(Event{Kind: EndEvent, Query: s.number, Err: cause})
	}
}

// List returns a tenant's standing queries, oldest first.
func (h *Hub) List(tenant metadata.Tenant) (listings []Listing) {
	h.mu.Lock()
	for s := range h.subscriptions {
		if s.Tenant == tenant {
			listings = append(listings, s.Listing)
		}
	}
	h.mu.Unlock()
	slices.SortFunc(listings, func(a, b Listing) int { return a.Started.Compare(b.Started) })
	return listings
}

// Cancel ends the standing queries that are picked, and reports whether there were any.
func (h *Hub) Cancel(picks func(Listing) bool, cause error) (found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for s := range h.subscriptions {
		if picks(s.Listing) {
			h.end(s, cause)
			found = true
		}
	}
	return found
}
