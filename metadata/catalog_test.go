package metadata

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// fixture is a catalog with one table and a clock that the test moves.
type fixture struct {
	*testing.T
	*Catalog
	path  string
	url   string // of PostgreSQL, which stands in for the file when the tests are given one
	clock time.Time
	id    TableID
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, path: filepath.Join(t.TempDir(), "a ?#% catalog.db"), clock: time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)}
	if os.Getenv(postgrestest.Variable) != "" {
		f.url = postgrestest.New(t)
	}
	f.Catalog = f.connect()
	table, err := f.EnsureTable(t.Context(), DefaultTenant, "events")
	f.want(err, nil)
	f.id = table.ID
	return f
}

func (f *fixture) open() (*Catalog, error) {
	options := Options{Now: func() time.Time { return f.clock }}
	if f.url != "" {
		return OpenPostgres(f.Context(), f.url, options)
	}
	return OpenSQLite(f.Context(), f.path, options)
}

func (f *fixture) connect() *Catalog {
	catalog, err := f.open()
	f.want(err, nil)
	f.Cleanup(func() { catalog.Close() })
	return catalog
}

func (f *fixture) want(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got %+v, want %+v", got, want)
	}
}

func (f *fixture) table() *Table { return f.Snapshot().TableByID(f.id) }

// file describes a segment with one row in each millisecond from start to end.
func (f *fixture) file(start, end int64, columns ...types.Field) File {
	file := NewFile(f.table())
	file.Chunk = chrono.Interval{Start: start, End: end}
	file.Summary.Rows, file.Summary.Times = int(end-start), file.Chunk
	file.Summary.Schema = append(types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}, columns...)
	return file
}

func (f *fixture) commit(c Commit) (int64, error) {
	c.Table, c.Began = f.id, f.clock
	return f.Commit(f.Context(), c)
}

func (f *fixture) add(files ...File) {
	f.Helper()
	_, err := f.commit(Commit{Add: files})
	f.want(err, nil)
}

func (f *fixture) overwrite(base *Snapshot, start, end int64) (int64, error) {
	count := func(_ context.Context, _ *Segment, intervals []chrono.Interval) (rows int64, _ error) {
		for _, interval := range intervals {
			rows += interval.End - interval.Start
		}
		return rows, nil
	}
	file := f.file(start, end)
	return f.commit(Commit{Add: []File{file}, Overwrite: &Overwrite{Base: base, Intervals: []chrono.Interval{file.Chunk}, CountRows: count}})
}

func (f *fixture) lead() Epoch {
	epoch, err := f.Lead(f.Context(), "overlord")
	f.want(err, nil)
	return epoch
}

// The model keeps, for each millisecond, the commits whose rows are visible there.
func TestHistoriesMatchAModelInEveryFollower(t *testing.T) {
	const span = 24
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	follower := f.connect()
	type overwritten struct {
		at Sequence
		chrono.Interval
	}
	var (
		model      [span][]Sequence
		overwrites []overwritten
		bases      = []*Snapshot{f.Snapshot()}
	)
	for range 150 {
		start := random.Int64N(span)
		interval := chrono.Interval{Start: start, End: start + 1 + random.Int64N(span-start)}
		base := bases[max(0, len(bases)-1-random.IntN(4))]
		switch choice := random.IntN(20); {
		case choice == 0:
			_, err := f.Drop(t.Context(), f.id)
			f.want(err, nil)
			model, interval = [span][]Sequence{}, chrono.Interval{}
		case choice < 10:
			f.add(f.file(interval.Start, interval.End))
		default:
			removed, err := f.overwrite(base, interval.Start, interval.End)
			if slices.ContainsFunc(overwrites, func(o overwritten) bool { return o.at > base.Sequence && o.Overlaps(interval) }) {
				f.want(errs.KindOf(err), errs.Conflict)
				continue
			}
			f.want(err, nil)
			overwrites = append(overwrites, overwritten{f.Snapshot().Sequence, interval})
			for at := interval.Start; at < interval.End; at++ {
				removed -= int64(len(model[at]))
				model[at] = slices.DeleteFunc(model[at], func(added Sequence) bool { return added <= base.Sequence })
				removed += int64(len(model[at]))
			}
			f.want(removed, int64(0))
		}
		for at := interval.Start; at < interval.End; at++ {
			model[at] = append(model[at], f.Snapshot().Sequence)
		}
		bases = append(bases, f.Snapshot())

		var got [span][]Sequence
		for _, s := range slices.SortedFunc(slices.Values(f.table().Segments), compareAge) {
			rows := s.Rows
			for _, visible := range s.Visible {
				for at := visible.Start; at < visible.End; at++ {
					got[at], rows = append(got[at], s.Added), rows-1
				}
			}
			f.want(rows, int64(0))
		}
		f.want(got, model)
		if random.IntN(5) == 0 {
			f.want(follower.Refresh(t.Context()), nil)
			f.want(follower.Snapshot().TableByID(f.id), f.table())
		}
	}
	f.want(f.connect().Snapshot().TableByID(f.id), f.table())
}

func TestSchemaWidensAndNarrows(t *testing.T) {
	f := newFixture(t)
	f.add(f.file(10, 20, types.Field{Name: "b", Type: types.Long}))
	before := f.Snapshot()
	f.add(f.file(0, 10, types.Field{Name: "a", Type: types.String}, types.Field{Name: "b", Type: types.Double}))
	f.want(f.table().Schema[1:], types.Schema{{Name: "b", Type: types.Double}, {Name: "a", Type: types.String}})
	f.want(len(before.TableByID(f.id).Segments), 1)
	<-before.Replaced()

	_, err := f.overwrite(f.Snapshot(), 0, 10)
	f.want(err, nil)
	f.want(f.table().Schema[1:], types.Schema{{Name: "b", Type: types.Long}})
}

func TestOffsetsReceiptsAndSegmentsCommitTogether(t *testing.T) {
	f := newFixture(t)
	publish := func(catalog *Catalog, id string) error {
		advance := &Advance{Stream: PushStream, To: Offsets{"0": {Offset: 5}}, Receipts: map[string]Receipt{id: {Digest: -7, Accepted: 3}}}
		_, err := catalog.Commit(t.Context(), Commit{Table: f.id, Began: f.clock, Add: []File{f.file(0, 3)}, Rejects: []File{f.file(0, 1)}, Advance: advance})
		return err
	}
	rival := f.connect()
	f.want(publish(f.Catalog, "winner"), nil)
	f.want(errs.KindOf(publish(rival, "loser")), errs.Conflict)

	table := rival.Snapshot().TableByID(f.id)
	f.want([]int{len(table.Segments), len(table.Rejects)}, []int{1, 1})
	f.want(table.Streams[PushStream], Offsets{"0": {Offset: 5}})
	receipt, _, _ := f.Receipt(t.Context(), table, "winner")
	f.want(receipt, Receipt{Digest: -7, Accepted: 3})
	_, found, err := f.Receipt(t.Context(), table, "loser")
	f.want([]any{found, err}, []any{false, nil})
}

func TestDeposedLeadersAndFailedTasksCommitNothing(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	old := f.lead()
	task := Task{Tenant: DefaultTenant, ID: "load", Type: "index", Table: "events"}
	f.want(f.AddTask(ctx, old, task, []byte("{}")), nil)
	f.want(errs.KindOf(f.AddTask(ctx, old, task, []byte("{}"))), errs.BadRequest)
	f.want(f.StartTask(ctx, old, DefaultTenant, "load", "worker"), nil)

	current := f.lead()
	f.want(errs.KindOf(f.FailTask(ctx, old, DefaultTenant, "load", "by the old")), errs.Conflict)
	f.want(f.FailTask(ctx, current, DefaultTenant, "load", "by the new"), nil)
	_, err := f.commit(Commit{Add: []File{f.file(0, 1)}, Task: &TaskOutcome{ID: "load"}})
	f.want(errs.KindOf(err), errs.Conflict)
	f.want(len(f.connect().Snapshot().TableByID(f.id).Segments), 0)
	task, _ = f.Task(ctx, DefaultTenant, "load")
	f.want(task.Failure, "by the new")
	_, err = f.Task(ctx, "another tenant", "load")
	f.want(errs.KindOf(err), errs.NotFound)
}

func TestExpiry(t *testing.T) {
	f, began := newFixture(t), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	whole, part := f.file(0, 5), f.file(5, 20)
	f.add(whole, part)
	lagging := f.connect()
	_, err := f.overwrite(f.Snapshot(), 0, 10)
	f.want(err, nil)

	for _, step := range []struct {
		after time.Duration
		kept  bool
	}{{GracePeriod - time.Hour, true}, {GracePeriod + time.Hour, false}} {
		f.clock = began.Add(step.after)
		_, err := f.Expire(t.Context(), f.lead())
		f.want(err, nil)
		keys, _ := f.FileKeys(t.Context(), f.table())
		f.want([]bool{keys[whole.Key], keys[part.Key]}, []bool{step.kept, true})
	}
	f.want(lagging.Refresh(t.Context()), nil)
	f.want(lagging.Snapshot().TableByID(f.id).Segments, f.table().Segments)

	_, err = f.Commit(t.Context(), Commit{Table: f.id, Add: []File{f.file(0, 1)}, Began: began})
	f.want(errs.KindOf(err), errs.Conflict)
}

func TestNewerFormatIsRefused(t *testing.T) {
	f := newFixture(t)
	f.want(f.read(t.Context()).exec(`INSERT INTO format VALUES ($1)`, len(migrations)+1), int64(1))
	_, err := f.open()
	f.want(errs.KindOf(err), errs.Unsupported)
}

func TestPublicSpecHidesPasswords(t *testing.T) {
	s := Supervisor{ID: "s", Spec: json.RawMessage(
		`{"spec":{"ioConfig":{"consumerProperties":{"bootstrap.servers":"kafka:9092","sasl.jaas.config":"hunter2","ssl.key.password":"hunter2"}}}}`)}
	if shown := string(s.PublicSpec()); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "kafka:9092") {
		t.Fatal(shown)
	}
}
