package connector

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

var admin = access.Principal{Tenant: metadata.DefaultTenant, Name: "admin", Access: access.Admin, ReadsExternal: true}

// fixture is a catalog of external tables, beside some stored ones.
type fixture struct {
	*testing.T
	*querytest.Session
	stored   *querytest.Database
	catalog  *metadata.Catalog
	commands command.Set

	pushesNothing bool
	fetched       atomic.Int64 // the rows that sources gave the last query
}

func newFixture(t *testing.T) *fixture {
	catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{})
	f := &fixture{T: t, catalog: catalog, stored: querytest.New(t)}
	f.must(err)
	t.Cleanup(func() { catalog.Close() })
	f.Session = f.stored.In(querytest.Mode{Layout: querytest.Pieces, Workers: 2})
	Definer{Catalog: catalog, ScratchDir: t.TempDir()}.Offer(&f.commands)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) want(got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("got  %v\nwant %v", got, want)
	}
}

func (f *fixture) wantText(got any, part string) {
	f.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		f.Errorf("got %v\nwhich lacks %s", got, part)
	}
}

func (f *fixture) doAs(who access.Principal, statement string) error {
	parsed, err := sql.Parse(statement)
	if err != nil {
		return err
	}
	again, err := sql.Parse(sql.Format(parsed))
	f.must(err)
	planned, err := f.commands.Plan(who, again.Command)
	if err == nil {
		_, err = planned.Run(f.Context())
	}
	return err
}

func (f *fixture) do(format string, args ...any) error {
	return f.doAs(admin, fmt.Sprintf(format, args...))
}

func (f *fixture) Table(schema, name string) (*plan.Table, error) {
	defined := metadata.ExternalTables.Get(f.catalog.Snapshot(), admin.Tenant, name)
	if defined == nil {
		return f.Session.Table(schema, name)
	}
	table, err := Table(defined, f.TempDir(), true)
	f.must(err)
	if f.pushesNothing {
		table.External.Selective, table.External.Uses = false, nil
	}
	read := table.External.Read
	table.External.Read = func(ctx context.Context, reading plan.Reading) error {
		open := reading.Open
		reading.Open = func() func(*vector.Arena, vector.Batch) error {
			push := open()
			return func(a *vector.Arena, batch vector.Batch) error {
				f.fetched.Add(int64(batch.Len))
				return push(a, batch)
			}
		}
		return read(ctx, reading)
	}
	return table, nil
}

func (f *fixture) bind(query string) plan.Node {
	f.Helper()
	parsed, err := sql.Parse(query)
	f.must(err)
	node, err := binder.Bind(parsed, binder.Options{Catalog: f})
	f.must(err)
	return node
}

func (f *fixture) explain(query string) string {
	f.Helper()
	node, err := rewrite.Apply(f.Context(), f.bind(query))
	f.must(err)
	return plan.Format(node)
}

// try returns a query's rows as sorted text.
func (f *fixture) try(query string) (rows []string, err error) {
	f.Helper()
	f.fetched.Store(0)
	err = f.Session.Run(f.Context(), f.bind(query), func(a *vector.Arena, batch vector.Batch) error {
		batch = batch.Flatten(a)
		for row := range batch.Len {
			var values []any
			for _, column := range batch.Columns {
				values = append(values, column.Value(row))
			}
			rows = append(rows, fmt.Sprint(values))
		}
		return nil
	})
	slices.Sort(rows)
	return rows, err
}

func (f *fixture) rows(query string) []string {
	f.Helper()
	rows, err := f.try(query)
	if err != nil {
		f.Fatalf("%s: %v", query, err)
	}
	return rows
}

// compare checks that pushing down changes no answer, and returns that.
func (f *fixture) compare(query string) []string {
	f.Helper()
	f.pushesNothing = true
	want := f.rows(query)
	f.pushesNothing = false
	if got := f.rows(query); !slices.Equal(got, want) {
		f.Fatalf("%s\npushed:   %.500v\nunpushed: %.500v", query, fmt.Sprint(got), fmt.Sprint(want))
	}
	return want
}

const inline = `USING inline(data => ARRAY['a,b', '1,x'])`

func TestDefiningNeedsRightsAndAFreeName(t *testing.T) {
	f := newFixture(t)
	writer, walled, outsider := admin, admin, admin
	writer.Access, walled.ReadsExternal, outsider.ReadsExternal, outsider.ReadsNetwork = access.Write, false, false, true
	f.must(f.do("CREATE EXTERNAL TABLE t " + inline))
	for _, who := range []access.Principal{writer, walled} {
		f.want(errs.KindOf(f.doAs(who, "CREATE EXTERNAL TABLE u "+inline)), errs.Forbidden)
		f.want(errs.KindOf(f.doAs(who, "DROP EXTERNAL TABLE t")), errs.Forbidden)
	}
	for _, source := range []string{"localfiles(files => 'a.csv')", "postgres(uri => 'postgres://127.0.0.1:1/d', table => 't', user => 'u', passwordEnvVar => 'V')"} {
		f.want(errs.KindOf(f.doAs(outsider, "CREATE EXTERNAL TABLE u USING "+source)), errs.Forbidden)
	}
	f.wantText(f.do("CREATE EXTERNAL TABLE t "+inline), "exists already")
	f.must(f.do("CREATE OR REPLACE EXTERNAL TABLE t (b VARCHAR) " + inline))
	f.want(f.rows("SELECT * FROM t"), "[[x]]")
	_, err := f.catalog.EnsureTable(t.Context(), admin.Tenant, "t")
	f.wantText(err, "is an external table")
	f.must(f.do("DROP EXTERNAL TABLE t"))
	f.wantText(f.do("DROP EXTERNAL TABLE t"), "there is no external table [t]")
	f.must(f.do("DROP EXTERNAL TABLE IF EXISTS t"))
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	f := newFixture(t)
	const login = "uri => 'postgres://127.0.0.1:1/d', table => 't', user => 'u'"
	for rest, want := range map[string]string{
		`USING postgres(` + login + `, password 'hunter2')`:                          "syntax error",
		`USING postgres(` + login + `, password => "hunter2")`:                       "syntax error",
		`USING postgres(` + login + `, password => hunter2)`:                         "syntax error",
		`USING postgres(` + login + `) 'hunter2'`:                                    "syntax error",
		`USING postgres(` + login + `, pasword => 'hunter2')`:                        "no parameter 'pasword'",
		`USING postgres(` + login + `, passwordEnvVar => 'OGHAM_TOKEN')`:             "the server's own",
		`USING postgres(` + login + `, password => 'hunter2', timeoutSeconds => 0)`:  "must be above 0",
		`USING postgres(uri => 'postgres://u:hunter2@127.0.0.1/d', table => 't')`:    "arguments of their own",
		`USING s3(uris => 's3://key:hunter2@bucket/a')`:                              "does not have the form",
		`USING oracle(password => 'hunter2')`:                                        "there are extern, http, localfiles, postgres, s3",
		`(a DATE) USING postgres(` + login + `, password => 'hunter2')`:              "declare it TIMESTAMP",
		`(a BIGINT, a VARCHAR) USING postgres(` + login + `, password => 'hunter2')`: "a name of its own",
		`(c BIGINT) USING inline(data => ARRAY['a,b', '1,x'], timeoutSeconds => 5)`:  "no column [c]",
	} {
		statement := "CREATE EXTERNAL TABLE t " + rest
		err := f.doAs(admin, statement)
		f.wantText(err, want)
		f.want(strings.Contains(fmt.Sprint(err, metadata.PublicSQL(statement)), "hunter2"), false)
	}
}

func TestASilentSourceTimesOutByName(t *testing.T) {
	f := newFixture(t)
	var silent atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if silent.Load() {
			<-r.Context().Done()
		}
		fmt.Fprint(w, "a\n1\n")
	}))
	defer web.Close()
	f.must(f.do("CREATE EXTERNAL TABLE rates USING http(uris => '%s/a.csv?sig=hunter2')", web.URL))
	defined := *metadata.ExternalTables.Get(f.catalog.Snapshot(), admin.Tenant, "rates")
	f.want(defined.Location, web.URL+"/a.csv")
	defined.TimeoutSeconds = 0.01
	f.must(f.catalog.Edit(t.Context(), func(e metadata.Edit) error { return metadata.ExternalTables.Put(e, admin.Tenant, "rates", &defined) }))
	silent.Store(true)
	_, err := f.try("SELECT * FROM rates")
	f.want(errs.KindOf(err), errs.Timeout)
	f.wantText(err, "the table [rates]: it gave nothing for 10ms")

	mute, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	f.must(err)
	defer mute.Close()
	err = f.do("CREATE EXTERNAL TABLE shop USING postgres(uri => 'postgres://%s/d', table => 't', user => 'u', timeoutSeconds => 0.01)", mute.Addr())
	f.wantText(err, "the table [shop]: it gave nothing")
}

func TestASlowQueryIsNotTheSourcesFault(t *testing.T) {
	err := watch(t.Context(), &metadata.ExternalTable{TimeoutSeconds: time.Hour.Seconds()}, func(_ context.Context, w *watchdog) error {
		return w.around(plan.Reading{Open: func() func(*vector.Arena, vector.Batch) error {
			return func(*vector.Arena, vector.Batch) error {
				if w.timer.Stop() {
					t.Error("the clock runs while the query has the rows")
				}
				return net.ErrClosed
			}
		}}).Open()(nil, vector.Batch{})
	})
	if err != net.ErrClosed { //nolint:errorlint // the engine needs its own errors back as they are
		t.Errorf("got %v", err)
	}
}
