package crew

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ogham-db/ogham/metadata"
)

type job struct{ Name, Version string }

var jobs = metadata.NewKind[job]("job", 0)

func TestWorkersFollowTheirDocuments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog"), metadata.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer catalog.Close()
		events := make(chan string, 10)
		c := &Crew[string, *job]{
			Wanted: func(s *metadata.Snapshot) map[string]*job {
				wanted := map[string]*job{}
				for _, j := range jobs.All(s) {
					wanted[j.Name] = j
				}
				return wanted
			},
			Replaces: func(wanted, running *job) bool { return wanted.Version != running.Version },
			Work: func(ctx context.Context, name string, j *job) {
				events <- "+" + name + j.Version
				<-ctx.Done()
				events <- "-" + name + j.Version
			},
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go c.Run(ctx, catalog)
		put := func(name string, j *job) error {
			return catalog.Edit(ctx, func(e metadata.Edit) error { return jobs.Put(e, metadata.DefaultTenant, name, j) })
		}
		check := func(err error, want string) {
			t.Helper()
			var got []string
			for synctest.Wait(); len(events) > 0; {
				got = append(got, <-events)
			}
			if slices.Sort(got); err != nil || strings.Join(got, " ") != want {
				t.Errorf("got %v and %v, want %s", got, err, want)
			}
		}
		check(put("a", &job{"a", "1"}), "+a1")
		check(put("b", &job{"b", "1"}), "+b1")
		check(put("a", &job{"a", "1"}), "")
		check(put("a", &job{"a", "2"}), "+a2 -a1")
		check(put("b", nil), "-b1")
		if a, b := c.Worker("a"), c.Worker("b"); a.Version != "2" || b != nil {
			t.Errorf("the workers are %v and %v", a, b)
		}
		stop()
		check(nil, "-a2")
	})
}
