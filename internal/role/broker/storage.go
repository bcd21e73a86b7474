package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/metadata"
)

// storage is how one run of a plan reaches its rows: as exec.Storage if all are in this process, or as exec.Remote.
type storage struct {
	*snapshot
	query scatter.Query // without a recipe if all rows are in this process

	mu       sync.Mutex
	releases []func()
}

// Parts implements exec.Storage.
func (s *storage) Parts(ctx context.Context, name string, within chrono.Interval) ([]exec.Part, error) {
	table, err := s.stored(name)
	if err != nil {
		return nil, err
	}
	tasks := table.tasks(table.segmentsFor(within, valueTest(s.query.Root, name)), within)
	items := make([]*scatter.Item, len(tasks))
	for i, task := range tasks {
		items[i] = task.Item
	}
	share, release, err := s.broker.config.Scatter.Own.Open(ctx, items)
	if err != nil {
		return nil, s.orStale(ctx, name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releases = append(s.releases, release)
	return share.Parts, nil
}

func (s *storage) release() {
	for _, release := range s.releases {
		release()
	}
}

// Scatter implements exec.Remote.
func (s *storage) Scatter(ctx context.Context, f *exec.Fragment, g *exec.Gather) error {
	tasks, err := s.tasksOf(ctx, f)
	if err != nil {
		return err
	}
	return s.scatter(ctx, f, tasks, g)
}

func (s *storage) tasksOf(ctx context.Context, f *exec.Fragment) ([]scatter.Task, error) {
	scan, within := f.Scan(), f.Within()
	table, err := s.stored(scan.Table)
	if err != nil {
		return nil, err
	}
	return table.tasks(s.broker.withValues(ctx, scan, table.segmentsFor(within, valueTest(scan, scan.Table))), within), nil
}

func (s *storage) scatter(ctx context.Context, f *exec.Fragment, tasks []scatter.Task, g *exec.Gather) error {
	s.route(tasks)
	return s.orStale(ctx, f.Scan().Table, s.broker.config.Scatter.Scatter(ctx, s.query, f, tasks, g))
}

// orStale has the query start again if a file that is missing may have been purged or killed since its snapshot.
func (s *storage) orStale(ctx context.Context, table string, err error) error {
	if errors.Is(err, serving.ErrMissing) && (table == rejectsScan || s.broker.config.Catalog.Current(ctx).Table(s.tenant, table) != s.commit.Table(s.tenant, table)) {
		return errs.New(errs.Unavailable, "%w: %w", serving.ErrStale, err)
	}
	return err
}

// isLocal reports whether this process has all rows of a plan's tables.
func (s *snapshot) isLocal(root plan.Node) bool {
	historicals, _ := s.broker.config.Historicals.In(s.commit.CellOf(s.tenant))
	alone, local := len(historicals) == 1 && historicals[0].Address == s.broker.config.Scatter.Self, true
	for _, table := range s.scanned(root) {
		local = local && (alone || len(table.segments) == 0) && !slices.ContainsFunc(table.live, func(l liveRows) bool { return l.item.Held == nil })
	}
	return local
}

// scanned lists the tables that a plan reads.
func (s *snapshot) scanned(root plan.Node) (tables []*storedTable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan.Walk(root, func(node plan.Node) bool {
		if scan, is := node.(*plan.Scan); is && !slices.Contains(tables, s.tables[scan.Table]) {
			tables = append(tables, s.tables[scan.Table])
		}
		return true
	})
	return tables
}

// segmentsFor returns the segments that may have rows within an interval, and that pass a test.
func (t *storedTable) segmentsFor(within chrono.Interval, mayMatch segmentTest) (wanted []*metadata.Segment) {
	for _, stored := range t.segments {
		if stored.Summary.Times.Overlaps(within) && (!stored.Partial() || stored.Shows(within)) && mayMatch(stored) {
			wanted = append(wanted, stored)
		}
	}
	return wanted
}

// tasks returns one for each segment, still without servers, and then those for the live rows within an interval.
func (t *storedTable) tasks(segments []*metadata.Segment, within chrono.Interval) []scatter.Task {
	type part struct {
		start  int64
		number *int
	}
	tasks, parts := make([]scatter.Task, len(segments), len(segments)+len(t.live)), make([]part, len(segments))
	items, stored, numbers := make([]scatter.Item, len(segments)), make([]serving.Stored, len(segments)), make([]int, len(segments))
	for i, s := range segments {
		stored[i] = serving.StoredOf(s)
		items[i] = scatter.Item{Segment: &stored[i], Deleted: s.Deleted, Replaced: t.replacedIn(s), Numbers: numbers[i : i+1]}
		if s.Partial() {
			items[i].Visible = s.Visible
		}
		tasks[i], parts[i] = scatter.Task{Item: &items[i], Rows: s.Rows}, part{s.Summary.Times.Start, &numbers[i]}
	}
	for _, live := range t.live {
		if !slices.ContainsFunc(live.parts, func(p serving.LivePart) bool { return p.Times.Overlaps(within) }) {
			continue
		}
		task := live.task()
		for i, p := range live.parts {
			parts = append(parts, part{p.Times.Start, &task.Numbers[i]})
		}
		tasks = append(tasks, task)
	}
	if len(parts) > len(segments) {
		slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.start, b.start) })
	}
	for number, p := range parts {
		*p.number = number
	}
	return tasks
}
