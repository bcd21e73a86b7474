// Package scatter runs the fragments of a broker's queries on the servers that hold the rows.
//
// Each segment, and each cut of live rows, is a task that several servers can do alike. A server's tasks are its
// share. The broker holds a share's reply back until it is complete, so it may ask others after a failure, or
// beside a slow server, and still count every row once. Only a reply too long to hold is passed on as it comes;
// if that one breaks, the query fails.
package scatter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// heartbeat is how often a server says, with an empty frame, that it is still at work.
const heartbeat = 200 * time.Millisecond

const (
	scanCall      = rpc.Stream[scanRequest]("query.scan")
	liveCall      = rpc.Unary[serving.Cut, Live]("query.live")
	summariseCall = rpc.Unary[summariseRequest, map[string]native.TextSummary]("query.summarise")
)

var errMismatch = rpc.Sentinel("mismatch", fragment.ErrMismatch)

type scanRequest struct {
	fragment.Request
	Tenant   metadata.Tenant `json:"tenant"`
	Items    []*Item         `json:"items"`
	Priority int64           `json:"priority,omitempty"`
}

type summariseRequest struct {
	native.TextQuestion
	Item *Item `json:"item"`
	Part int   `json:"part"`
}

// Item is a segment, or the live rows of a fixed cut.
type Item struct {
	Segment *serving.Stored     `json:"segment,omitempty"`
	Visible []chrono.Interval   `json:"visible,omitempty"` // nil if all of it is
	Deleted *metadata.Deletions `json:"deleted,omitempty"`
	// Replaced lists its rows that live ones replace.
	Replaced []*rowset.Set `json:"replaced,omitempty"`

	Cut     *serving.Cut `json:"cut,omitempty"`
	Rejects bool         `json:"rejects,omitempty"` // in place of the cut's rows
	// Held is those rows, if this process has them already.
	Held *serving.Live `json:"-"`

	// Numbers gives each of its parts a place among the table's. If a server has more parts, they share the last.
	Numbers []int `json:"numbers"`
}

// Live describes the rows of a cut.
type Live struct {
	Cut       serving.Cut                        `json:"cut"` // fixed
	Rows      []serving.LivePart                 `json:"rows,omitempty"`
	Rejects   []serving.LivePart                 `json:"rejects,omitempty"`
	Ingestion *metadata.Ingestion                `json:"ingestion,omitempty"`
	Replaced  map[metadata.SegmentID]*rowset.Set `json:"replaced,omitempty"`
	// Held is the rows themselves, if they are in this process.
	Held *serving.Live `json:"-"`
}

// Server is the rows that one process can read.
type Server struct {
	Engine   *exec.Engine
	Commit   func() *metadata.Snapshot
	Segments serving.Historical
	Live     serving.LiveHolder
	Quotas   *quota.Service // optional

	digests sync.Map // of metadata.Tenant to *digest
}

// Serve offers the rows to brokers in other processes.
func (s *Server) Serve(calls *rpc.Server) {
	scanCall.Handle(calls, s.scan)
	liveCall.Handle(calls, s.live)
	summariseCall.Handle(calls, s.summarise)
}

func (s *Server) scan(ctx context.Context, request scanRequest, send rpc.Send) error {
	defer beat(send)()
	f, err := request.Fragment(ctx, s.Lookups(s.Commit(), request.Tenant))
	if err != nil {
		return err
	}
	share, release, err := s.Open(ctx, request.Items)
	if err != nil {
		return err
	}
	defer release()
	ctx, end := s.Quotas.For(request.Tenant).Allow(ctx, request.Priority)
	defer end()
	return request.Answer(ctx, s.Engine, f, share, send)
}

// beat sends heartbeats until stop is called.
func beat(send rpc.Send) (stop func()) {
	return every(heartbeat, func() bool { return send(nil) == nil })
}

// every calls tick at intervals for as long as it returns true. Stop waits for a call that is under way.
func every(interval time.Duration, tick func() bool) (stop func()) {
	var mutex sync.Mutex
	var timer *time.Timer
	mutex.Lock()
	defer mutex.Unlock()
	timer = time.AfterFunc(interval, func() {
		mutex.Lock()
		defer mutex.Unlock()
		if timer != nil && tick() {
			timer.Reset(interval)
		}
	})
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		timer.Stop()
		timer = nil
	}
}

// Open returns the parts of some items, oldest first. They are readable until release is called.
func (s *Server) Open(ctx context.Context, items []*Item) (share exec.Share, release func(), err error) {
	type numbered struct {
		exec.Part
		number int
	}
	parts, segments := make([]numbered, 0, len(items)), make([]*metadata.Segment, 0, len(items))
	for _, item := range items {
		if stored := item.Segment; stored != nil {
			segments = append(segments, &metadata.Segment{File: metadata.File{ID: stored.ID, Key: stored.Key, SizeBytes: stored.SizeBytes, Deleted: item.Deleted}})
			parts = append(parts, numbered{exec.Part{Visible: item.Visible, Name: string(stored.ID)}, item.Numbers[0]})
			parts[len(parts)-1].Hide(item.Replaced...)
			continue
		}
		live, err := s.readLive(ctx, item)
		if err != nil {
			return exec.Share{}, nil, err
		}
		for i, part := range live {
			parts = append(parts, numbered{part, item.Numbers[min(i, len(item.Numbers)-1)]})
		}
	}
	loan := serving.Loan{Release: func() {}}
	if len(segments) > 0 {
		if loan, err = s.Segments.Lend(ctx, segments); err != nil {
			return exec.Share{}, nil, err
		}
	}
	lent := 0
	for i := range parts {
		if parts[i].Reader == nil {
			parts[i].Reader = loan.Readers[lent]
			parts[i].Hide(loan.Deleted[lent])
			lent++
		}
	}
	slices.SortStableFunc(parts, func(a, b numbered) int { return cmp.Compare(a.number, b.number) })
	share = exec.Share{Parts: make([]exec.Part, len(parts)), Numbers: make([]int, len(parts))}
	for i, part := range parts {
		share.Parts[i], share.Numbers[i] = part.Part, part.number
	}
	return share, loan.Release, nil
}

func (s *Server) readLive(ctx context.Context, item *Item) (parts []exec.Part, err error) {
	var live serving.Live
	if item.Held != nil {
		live = *item.Held
	} else if live, err = s.Live.ReadLive(ctx, *item.Cut); err != nil {
		return nil, err
	}
	if item.Rejects {
		live.Rows, live.Hidden = live.Rejects, nil
	}
	for _, reader := range live.Rows {
		parts = append(parts, exec.Part{Reader: reader})
	}
	for i, rows := range live.Hidden {
		parts[i].Hide(rows)
	}
	return parts, nil
}

func (s *Server) live(ctx context.Context, cut serving.Cut) (Live, error) {
	held, err := s.Live.ReadLive(ctx, cut)
	return Live{
		Cut: held.Cut, Rows: serving.DescribeLive(held.Rows, held.Hidden), Rejects: serving.DescribeLive(held.Rejects, nil),
		Ingestion: held.Ingestion, Replaced: held.Replaced, Held: &held,
	}, err
}

func (s *Server) summarise(ctx context.Context, request summariseRequest) (map[string]native.TextSummary, error) {
	share, release, err := s.Open(ctx, []*Item{request.Item})
	if err != nil {
		return nil, err
	}
	defer release()
	if len(share.Parts) != len(request.Item.Numbers) {
		return nil, errs.New(errs.Unavailable, "the server divides those live rows differently")
	}
	part := share.Parts[slices.Index(share.Numbers, request.Item.Numbers[request.Part])]
	return request.Answer(ctx, part.Reader, part.Hidden...)
}

// digest is a hash of a tenant's lookups.
type digest struct {
	of  []*metadata.Lookup
	sum func() string
}

// Lookups returns a tenant's lookups as of a commit.
func (s *Server) Lookups(commit *metadata.Snapshot, tenant metadata.Tenant) fragment.Lookups {
	lookups := commit.Lookups(tenant)
	entries := metadata.EntriesByName(lookups)
	return fragment.Lookups{Entries: entries, Digest: func() string {
		if known, ok := s.digests.Load(tenant); ok && slices.Equal(known.(*digest).of, lookups) {
			return known.(*digest).sum()
		}
		fresh := &digest{of: lookups, sum: sync.OnceValue(func() string {
			hash := sha256.New()
			_ = json.NewEncoder(hash).Encode(entries) // text always encodes, and a hash takes anything
			return hex.EncodeToString(hash.Sum(nil))
		})}
		s.digests.Store(tenant, fresh)
		return fresh.sum()
	}}
}
