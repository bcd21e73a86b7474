package scatter

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/metadata"
)

// How much of a reply is held back, if the memory budget allows. Rows are passed on sooner than groups,
// of which nothing can be made before the last has come anyway.
const (
	leastHeldBytes = 256 << 10
	heldRowBytes   = 8 << 20
	heldGroupBytes = 256 << 20
)

// Client is a broker's way to rows, wherever they are. It is safe for concurrent use.
type Client struct {
	// Self is this process's address, whose tasks Own does with no message.
	Self string
	Own  *Server
	Dial func(address string) rpc.Conn
	// Patience is how long a server may be silent before others are asked too. Zero means the default.
	Patience time.Duration
	Log      *slog.Logger // optional

	suspects sync.Map // of address to the time.Time of its failure
	mirrors  memory.Shelf
}

// Query is one plan, and what it was made from.
type Query struct {
	Tenant   metadata.Tenant
	Priority int64
	Root     plan.Node
	Recipe   *fragment.Recipe
	Lookups  fragment.Lookups
}

// reply is a share's output, not yet taken in.
type reply struct {
	deliver func(context.Context, *exec.Gather) error
	release func()
}

// scattering is one fragment on its way.
type scattering struct {
	*Client
	query    Query
	fragment *exec.Fragment
	request  func() (fragment.Request, error)

	servers, mismatches, sizeBytes atomic.Int64
}

// Scatter gives g a fragment's output for each task, exactly once. Errors include ErrUnserved and serving.ErrStale.
func (c *Client) Scatter(ctx context.Context, q Query, f *exec.Fragment, tasks []Task, g *exec.Gather) error {
	s := &scattering{Client: c, query: q, fragment: f}
	s.request = sync.OnceValues(func() (fragment.Request, error) { return fragment.NewRequest(q.Recipe, q.Lookups, q.Root, f) })
	r := &race[reply]{client: c, attempt: s.attempt, discard: func(r reply) { r.release() }}
	err := r.run(ctx, tasks, func(ctx context.Context, r reply) error {
		s.servers.Add(1)
		return r.deliver(ctx, g)
	})
	g.Note("shares=%d receivedBytes=%d retries=%d hedges=%d mismatches=%d",
		s.servers.Load(), s.sizeBytes.Load(), r.retries.Load(), r.hedges.Load(), s.mismatches.Load())
	return err
}

func (s *scattering) attempt(ctx context.Context, server string, tasks []Task, heard func()) (reply, error) {
	items := make([]*Item, len(tasks))
	for i, task := range tasks {
		items[i] = task.Item
	}
	if server == s.Self {
		share, release, err := s.Own.Open(ctx, items)
		return reply{func(ctx context.Context, g *exec.Gather) error { return g.Scan(ctx, share) }, release}, err
	}
	request, err := s.request()
	if err != nil {
		return reply{}, err
	}
	answer, err := s.ask(ctx, server, scanRequest{request, s.query.Tenant, items, s.query.Priority}, heard)
	if !errors.Is(err, errMismatch) {
		return answer, err
	}
	s.mismatches.Add(1)
	if s.Log != nil {
		s.Log.Info("asking for plain columns, which is slower, as the server plans a query differently", "server", server)
	}
	return s.ask(ctx, server, scanRequest{fragment.NewColumnsRequest(s.fragment), s.query.Tenant, items, s.query.Priority}, heard)
}

// ask returns once it has the whole reply, or as much of it as may be held.
func (s *scattering) ask(ctx context.Context, server string, request scanRequest, heard func()) (reply, error) {
	decoder := request.Expect(s.fragment, &s.mirrors, server)
	frames, err := scanCall.Open(ctx, s.Dial(server), request)
	if err != nil {
		return reply{}, err
	}
	budget := s.Own.Engine.AllowanceOf(ctx).Budget
	in := &inbox{frames: frames, heard: heard, hold: budget.Hold(), total: &s.sizeBytes}
	mostBytes := int64(heldRowBytes)
	if _, groups := s.fragment.Root.(*plan.Aggregate); groups && !request.Plain() {
		mostBytes = heldGroupBytes
	}
	if err := in.fill(min(mostBytes, budget.LimitBytes()/8)); err != nil {
		in.close()
		return reply{}, err
	}
	return reply{release: in.close, deliver: func(ctx context.Context, g *exec.Gather) error {
		if request.Plain() {
			return g.TakeColumns(ctx, decoder.Stream(in.next))
		}
		return g.Take(decoder.Stream(in.next))
	}}, nil
}

// inbox is the frames of one reply.
type inbox struct {
	frames *rpc.Frames
	heard  func()
	total  *atomic.Int64

	held      [][]byte
	heldBytes int64
	hold      *memory.Hold
}

func (in *inbox) fill(mostBytes int64) error {
	for in.heldBytes < leastHeldBytes || in.heldBytes < mostBytes && in.hold.TryResize(in.heldBytes) {
		frame, err := in.read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		in.held, in.heldBytes = append(in.held, frame), in.heldBytes+int64(len(frame))
	}
	return nil
}

func (in *inbox) read() ([]byte, error) {
	for {
		frame, err := in.frames.Next()
		if in.heard(); err != nil || len(frame) > 0 {
			in.total.Add(int64(len(frame)))
			return frame, err
		}
	}
}

func (in *inbox) next() ([]byte, error) {
	if len(in.held) == 0 {
		frame, err := in.read()
		if err != nil && othersMayDoBetter(err) && !errors.Is(err, io.EOF) {
			err = errors.Join(ErrUnserved, err) // too late for another share, but perhaps not for another start
		}
		return frame, err
	}
	frame := in.held[0]
	in.held[0], in.held, in.heldBytes = nil, in.held[1:], in.heldBytes-int64(len(frame))
	in.hold.TryResize(min(in.heldBytes, in.hold.SizeBytes()))
	return frame, nil
}

func (in *inbox) close() {
	in.frames.Close()
	in.hold.Release()
}

// one has a single task done, by a call or in this process.
func one[Request, Reply any](ctx context.Context, c *Client, task Task, call rpc.Unary[Request, Reply],
	own func(context.Context, Request) (Reply, error), request Request,
) (answer Reply, err error) {
	r := &race[Reply]{client: c, discard: func(Reply) {}, attempt: func(ctx context.Context, server string, _ []Task, _ func()) (Reply, error) {
		if server == c.Self {
			return own(ctx, request)
		}
		return call.Call(ctx, c.Dial(server), request)
	}}
	err = r.run(ctx, []Task{task}, func(_ context.Context, reply Reply) error {
		answer = reply
		return nil
	})
	return answer, err
}

// Live has one of a cut's holders fix and describe it.
func (c *Client) Live(ctx context.Context, cut serving.Cut, holders []string) (Live, error) {
	return one(ctx, c, Task{Servers: holders, Warm: len(holders)}, liveCall, c.Own.live, cut)
}

// Summarise answers a question about one of a task's parts.
func (c *Client) Summarise(ctx context.Context, task Task, part int, question native.TextQuestion) (map[string]native.TextSummary, error) {
	return one(ctx, c, task, summariseCall, c.Own.summarise, summariseRequest{question, task.Item, part})
}
