package scatter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/rpc/rpctest"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

const tableRows = 20000

// fault stands between a request and a server's answer to it.
type fault func(ctx context.Context, request scanRequest, send rpc.Send, answer func(context.Context, scanRequest, rpc.Send) error) error

// cluster is a broker and the data servers a, b and c, each of which has every part of the table t.
type cluster struct {
	*testing.T
	direct *querytest.Session
	parts  []exec.Part
	client *Client
	faults map[string]*atomic.Pointer[fault]
	loans  atomic.Int64
}

func newCluster(t *testing.T) *cluster {
	var lines bytes.Buffer
	for i := range tableRows {
		fmt.Fprintf(&lines, `{"t":%d,"n":%d,"tie":%d,"user":"user %d","wide":"%0200d"}`+"\n", 1700000000000+i, i, i%3, i%5000, i)
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines.Bytes())
	c := &cluster{T: t, direct: db.In(querytest.Mode{Layout: querytest.Pieces, Workers: 2}), faults: map[string]*atomic.Pointer[fault]{}}
	c.parts, _ = c.direct.Parts(t.Context(), "t", chrono.Eternity)
	conns := map[string]rpc.Conn{}
	for _, name := range []string{"a", "b", "c"} {
		calls, conn := rpctest.Pair(t)
		server, broken := c.newServer(), new(atomic.Pointer[fault])
		conns[name], c.faults[name] = conn, broken
		scanCall.Handle(calls, func(ctx context.Context, request scanRequest, send rpc.Send) error {
			if f := broken.Load(); f != nil {
				return (*f)(ctx, request, send, server.scan)
			}
			return server.scan(ctx, request, send)
		})
	}
	c.client = &Client{Self: "broker", Own: c.newServer(), Dial: func(name string) rpc.Conn { return conns[name] }, Patience: time.Hour}
	return c
}

func (c *cluster) newServer() *Server {
	return &Server{Engine: &exec.Engine{Budget: memory.NewBudget(1 << 30), Workers: 2}, Segments: c, Commit: func() *metadata.Snapshot { return new(metadata.Snapshot) }}
}

func (c *cluster) Lend(_ context.Context, segments []*metadata.Segment) (serving.Loan, error) {
	c.loans.Add(1)
	loan := serving.Loan{Release: func() { c.loans.Add(-1) }}
	for _, s := range segments {
		number, _ := strconv.Atoi(string(s.ID))
		loan.Readers, loan.Deleted = append(loan.Readers, c.parts[number].Reader), append(loan.Deleted, nil)
	}
	return loan, nil
}

// breaks gives the named servers a fault, and mends the others.
func (c *cluster) breaks(names string, f fault) {
	c.client.suspects.Clear()
	for name, broken := range c.faults {
		if broken.Store(nil); strings.Contains(names, name) {
			broken.Store(&f)
		}
	}
}

type remote func(context.Context, *exec.Fragment, *exec.Gather) error

func (r remote) Scatter(ctx context.Context, f *exec.Fragment, g *exec.Gather) error {
	return r(ctx, f, g)
}

// run returns a query's rows and its profile.
func (c *cluster) run(ctx context.Context, text string) (rows [][]any, profile string, _ error) {
	table, _ := c.direct.Table(plan.DataSchema, "t")
	q := Query{Recipe: &fragment.Recipe{Language: fragment.SQL, Text: []byte(text)}}
	q.Recipe.Saw(plan.DataSchema, "t", table)
	statement, err := fragment.SQL.Parse(text)
	if err == nil {
		q.Root, err = binder.Bind(statement, binder.Options{Catalog: c.direct})
	}
	if err == nil {
		q.Root, err = rewrite.Apply(ctx, q.Root)
	}
	if err != nil {
		c.Fatal(err)
	}
	var tasks []Task
	for number, part := range c.parts {
		item := &Item{Segment: &serving.Stored{ID: metadata.SegmentID(strconv.Itoa(number))}, Numbers: []int{number}}
		servers := [][]string{{"a", "b"}, {"b", "c"}, {"a", "c"}, {"broker"}}[number%4]
		tasks = append(tasks, Task{Item: item, Servers: servers, Warm: len(servers), Rows: int64(part.Reader.Rows())})
	}
	query := exec.Query{Plan: q.Root, Profile: exec.Profile{}, Remote: remote(func(ctx context.Context, f *exec.Fragment, g *exec.Gather) error {
		return c.client.Scatter(ctx, q, f, tasks, g)
	})}
	err = c.client.Own.Engine.Run(ctx, query, func(_ *vector.Arena, batch vector.Batch) error {
		for i := range batch.Len {
			var row []any
			for _, column := range batch.Columns {
				row = append(row, column.Value(i))
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, plan.Format(q.Root, query.Profile.Describe), err
}

// agrees checks a query against one process, and its profile against a pattern.
func (c *cluster) agrees(text, pattern string) (profile string) {
	c.Helper()
	want, err := c.direct.SQL(c.Context(), text)
	if err != nil {
		c.Fatal(err)
	}
	got, profile, err := c.run(c.Context(), text)
	if err != nil || !slices.EqualFunc(got, want.Rows, slices.Equal) {
		c.Errorf("%s\ngave %d rows, %.200s, and the error %v\nwant %d rows, %.200s", text, len(got), fmt.Sprint(got), err, len(want.Rows), fmt.Sprint(want.Rows))
	}
	if !regexp.MustCompile(pattern).MatchString(profile) {
		c.Errorf("the profile lacks %s:\n%s", pattern, profile)
	}
	return profile
}

var queries = []string{
	`SELECT COUNT(*), SUM(n) FROM t`,
	`SELECT "user", COUNT(*), MAX(wide) FROM t GROUP BY 1 ORDER BY 1`,
	`SELECT n, wide FROM t ORDER BY tie`,
	`SELECT n FROM t ORDER BY tie DESC LIMIT 900 OFFSET 5`,
	`SELECT n FROM t WHERE tie = 1 LIMIT 700`,
	`SELECT t.n, u.n FROM t JOIN (SELECT n, tie FROM t WHERE n < 5) u ON t.tie = u.tie LIMIT 1500`,
	`SELECT t.n, u.n FROM t FULL JOIN (SELECT n, tie FROM t WHERE n < 5) u ON t.tie = u.tie LIMIT 1500`,
}

func TestFaultsChangeNoAnswer(t *testing.T) {
	c := newCluster(t)
	gone := errs.New(errs.Unavailable, "gone")
	type answer = func(context.Context, scanRequest, rpc.Send) error
	for _, test := range []struct {
		name, pattern string
		patience      time.Duration
		fault         fault
	}{
		{"sound", "shares=3 .* retries=0 hedges=0 mismatches=0", time.Hour, func(ctx context.Context, r scanRequest, send rpc.Send, answer answer) error {
			return answer(ctx, r, send)
		}},
		{"down", "retries=1", time.Hour, func(context.Context, scanRequest, rpc.Send, answer) error { return gone }},
		{"cut", "retries=1", time.Hour, func(ctx context.Context, r scanRequest, send rpc.Send, answer answer) error {
			return answer(ctx, r, func(frame []byte) error { return errors.Join(gone, send(frame)) })
		}},
		{"silent", "hedges=[1-9]", 15 * time.Millisecond, func(ctx context.Context, _ scanRequest, _ rpc.Send, _ answer) error {
			<-ctx.Done()
			return ctx.Err()
		}},
		{"slow", "hedges=[1-9]", 15 * time.Millisecond, func(ctx context.Context, _ scanRequest, send rpc.Send, _ answer) error {
			defer every(time.Millisecond, func() bool { return send(nil) == nil })()
			<-ctx.Done()
			return ctx.Err()
		}},
		{"racing", "", 3 * time.Microsecond, func(ctx context.Context, r scanRequest, send rpc.Send, answer answer) error {
			return answer(ctx, r, send)
		}},
		{"another release", "mismatches=1", time.Hour, func(ctx context.Context, r scanRequest, send rpc.Send, answer answer) error {
			r.Fingerprint = nil
			return answer(ctx, r, send)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			c.T, c.client = t, &Client{Self: c.client.Self, Own: c.client.Own, Dial: c.client.Dial, Patience: test.patience}
			for _, query := range queries {
				c.breaks("a", test.fault)
				c.agrees(query, test.pattern)
			}
		})
	}
	for deadline := time.Now().Add(time.Minute); c.loans.Load() != 0 || c.client.Own.Engine.Budget.UsedBytes() != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d loans and %d bytes were never given back", c.loans.Load(), c.client.Own.Engine.Budget.UsedBytes())
		}
	}
}

func TestAQueryIsCompleteOrFails(t *testing.T) {
	c := newCluster(t)
	type answer = func(context.Context, scanRequest, rpc.Send) error
	fails := func(err error) fault {
		return func(context.Context, scanRequest, rpc.Send, answer) error { return err }
	}
	c.breaks("ab", fails(errs.New(errs.Unavailable, "gone")))
	if rows, _, err := c.run(t.Context(), queries[0]); !errors.Is(err, ErrUnserved) || rows != nil {
		t.Errorf("without either replica: %v, %v", rows, err)
	}
	c.breaks("a", fails(serving.ErrStale))
	if _, _, err := c.run(t.Context(), queries[0]); !errors.Is(err, serving.ErrStale) {
		t.Errorf("on an old snapshot: %v", err)
	}

	c.client.Own.Engine.Budget = memory.NewBudget(1 << 20) // so that the reply is too long to hold
	c.breaks("a", func(ctx context.Context, r scanRequest, send rpc.Send, answer answer) error {
		return errors.Join(errs.New(errs.Unavailable, "gone"), answer(ctx, r, send))
	})
	if rows, _, err := c.run(t.Context(), `SELECT wide FROM t`); !errors.Is(err, ErrUnserved) || len(rows) > tableRows {
		t.Errorf("after a break in mid-reply: %d rows, %v", len(rows), err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	c.breaks("a", func(ctx context.Context, _ scanRequest, _ rpc.Send, _ answer) error {
		defer close(stopped)
		cancel()
		<-ctx.Done()
		return ctx.Err()
	})
	if _, _, err := c.run(ctx, queries[0]); errs.KindOf(err) != errs.Canceled {
		t.Errorf("when cancelled: %v", err)
	}
	<-stopped
}

func TestProfilesAndTraffic(t *testing.T) {
	c := newCluster(t)
	c.agrees(`SELECT COUNT(*) FROM t WHERE tie = 0`, `Scan .*rows=6667 .*segmentsRead=50 segmentsPruned=0 rowsTested=20000`)
	// The keys of a join that stays at the broker reach the scans.
	c.agrees(`SELECT t.n, u.tie FROM t RIGHT JOIN (VALUES (7, 1), (19999, 2)) u(n, tie) ON t.n = u.n ORDER BY 1`, `Scan t.*rows=2 `)

	received := func() int {
		profile := c.agrees(`SELECT "user", COUNT(*) FROM t GROUP BY 1 ORDER BY 1`, "")
		sizeBytes, _ := strconv.Atoi(regexp.MustCompile(`receivedBytes=(\d+)`).FindStringSubmatch(profile)[1])
		return sizeBytes
	}
	if cold, warm := received(), received(); warm > cold/4 {
		t.Errorf("a grouping moved %d bytes at first, and %d with the dictionaries mirrored", cold, warm)
	}
}
