package arrival

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	// KeepAlive is how often a session must be read. One that is not, as when its broker has died, soon goes.
	KeepAlive   = 5 * time.Second
	sessionLife = 3 * KeepAlive
	// mostRows bounds a delta, so that a reader that is far behind catches up in pieces.
	mostRows = 16 * vector.BatchRows
)

// Server is the Holder of this process's rows. It is safe for concurrent use.
type Server struct {
	Lanes  Lanes
	Engine *exec.Engine

	sessions sync.Map // of id to *session
}

// session is the interests of one broker in some partitions.
type session struct {
	mu     sync.Mutex
	index  *guardIndex // nil once it has ended
	trail  Trail
	hold   *memory.Hold
	expiry *time.Timer
}

// Await implements Holder.
func (s *Server) Await(ctx context.Context, after Mark) error { return s.Lanes.AwaitRows(ctx, after) }

// Read implements Holder.
func (s *Server) Read(ctx context.Context, request Request) (delta Delta, err error) {
	if request.Begin {
		if s.end(request.Session); len(request.Add) == 0 {
			return delta, nil
		}
		s.sessions.Store(request.Session, &session{
			index: newGuardIndex(), trail: s.Lanes.NewTrail(), hold: s.Engine.Budget.Hold(), expiry: s.expire(request.Session),
		})
	}
	found, known := s.sessions.Load(request.Session)
	if !known {
		return delta, ErrForgotten
	}
	n := found.(*session)
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.update(request); err != nil {
		return delta, err
	}
	if delta.Legs, err = n.trail.Next(request.Mark, max(mostRows/max(len(request.Offsets), 1), vector.BatchRows)); err != nil {
		return delta, err
	}
	delta.Forms = make([]types.Forms, len(request.Paths))
	for i := range delta.Legs {
		leg := &delta.Legs[i]
		for _, span := range leg.Spans {
			chunks, err := s.sift(ctx, n.index, span)
			if err != nil {
				return delta, err
			}
			leg.Chunks, delta.Schema = append(leg.Chunks, chunks...), delta.Schema.Widen(span.Reader.Schema())
			for at, path := range request.Paths {
				delta.Forms[at] |= span.Reader.Contents().Forms(path)
			}
		}
		leg.Spans = nil
	}
	return delta, nil
}

func (s *Server) expire(id string) *time.Timer {
	return time.AfterFunc(sessionLife, func() { s.end(id) })
}

func (s *Server) end(id string) {
	if found, known := s.sessions.LoadAndDelete(id); known {
		n := found.(*session)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.expiry.Stop()
		n.hold.Release()
		n.index = nil
	}
}

// update takes in a request's changes. Repeating them does no harm. The caller holds mu.
func (n *session) update(request Request) error {
	if n.index == nil {
		return ErrForgotten
	}
	n.expiry.Reset(sessionLife)
	for _, interest := range request.Add {
		n.index.add(interest)
	}
	for _, id := range request.Remove {
		n.index.remove(id)
	}
	n.hold.TryResize(n.index.sizeBytes()) // brokers bound the queries, and those that they took must go on
	return nil
}

// sift returns what the interests may want of a span.
func (s *Server) sift(ctx context.Context, x *guardIndex, span pipeline.Span) (chunks []*Chunk, err error) {
	a := vector.NewArena()
	defer a.Release()
	r := &spanReader{ctx: ctx, engine: s.Engine, Span: span, all: a.Sequence(span.First, len(span.Offsets)), whole: map[Field]*vector.Vector{}}
	if x.open > 0 {
		chunk := &Chunk{Offsets: span.Offsets, Fields: slices.Collect(maps.Keys(x.unguarded))}
		if err := chunk.fill(r.column); err != nil {
			return nil, err
		}
		chunks = append(chunks, chunk)
	}
	passed, err := x.find(a, r.column)
	if len(passed) == 0 {
		return chunks, err
	}
	chunk, rows := x.pick(a, span, passed)
	return append(chunks, chunk), chunk.fill(func(field Field) (*vector.Vector, error) { return r.picked(a, field, rows) })
}

// pick returns a chunk, still to be filled, of the rows that passed some guard, and their places in the span.
func (x *guardIndex) pick(a *vector.Arena, span pipeline.Span, passed candidates) (*Chunk, []uint32) {
	wanted, fields := a.Mask(len(span.Offsets)), map[Field]bool{}
	var last []Field
	for id, rows := range passed {
		for _, row := range rows {
			wanted.Set(int(row))
		}
		if own := x.interests[id].Fields; !slices.Equal(own, last) {
			for _, field := range own {
				fields[field] = true
			}
			last = own
		}
	}
	chunk, rows, places := &Chunk{Fields: slices.Collect(maps.Keys(fields)), Passed: passed}, wanted.Rows(a), a.Codes(len(span.Offsets))
	for place, row := range rows {
		places[row], chunk.Offsets = uint32(place), append(chunk.Offsets, span.Offsets[row])
	}
	for _, own := range passed {
		for i, row := range own {
			own[i] = places[row]
		}
	}
	return chunk, rows
}

func (c *Chunk) fill(column func(Field) (*vector.Vector, error)) (err error) {
	c.Rows = vector.Batch{Len: len(c.Offsets), Columns: make([]*vector.Vector, len(c.Fields))}
	for i := 0; i < len(c.Fields) && err == nil; i++ {
		c.Rows.Columns[i], err = column(c.Fields[i])
	}
	return err
}

// spanReader reads each field of a span at most once. Its vectors are on the heap.
type spanReader struct {
	pipeline.Span
	ctx    context.Context
	engine *exec.Engine
	all    []uint32 // its rows in the reader
	whole  map[Field]*vector.Vector
}

func (r *spanReader) read(field Field, rows []uint32) (*vector.Vector, error) {
	planned, err := field.planned()
	if err != nil {
		return nil, err
	}
	return r.engine.ReadField(r.ctx, r.Reader, planned, rows)
}

func (r *spanReader) column(field Field) (v *vector.Vector, err error) {
	if v = r.whole[field]; v == nil {
		v, err = r.read(field, r.all)
		r.whole[field] = v
	}
	return v, err
}

func (r *spanReader) picked(a *vector.Arena, field Field, places []uint32) (*vector.Vector, error) {
	if v := r.whole[field]; v != nil {
		return v.Take(nil, places), nil
	}
	rows := a.Codes(len(places))
	for i, place := range places {
		rows[i] = r.all[place]
	}
	return r.read(field, rows)
}
