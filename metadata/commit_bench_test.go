package metadata

import (
	"fmt"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// BenchmarkCommit times the commit of one segment to PostgreSQL, for a table that has many. A cluster's writes take turns.
func BenchmarkCommit(b *testing.B) {
	for _, segments := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(segments), func(b *testing.B) {
			catalog, err := OpenPostgres(b.Context(), postgrestest.New(b), Options{})
			if err != nil {
				b.Fatal(err)
			}
			defer catalog.Close()
			table, err := catalog.EnsureTable(b.Context(), DefaultTenant, "events")
			if err != nil {
				b.Fatal(err)
			}
			var at int64
			add := func(count int) {
				files := make([]File, count)
				for i := range files {
					files[i], at = NewFile(table), at+1
					files[i].Chunk = chrono.Interval{Start: at, End: at + 1}
					files[i].Summary.Rows, files[i].Summary.Times = 1, files[i].Chunk
					files[i].Summary.Schema = types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}
				}
				if _, err := catalog.Commit(b.Context(), Commit{Table: table.ID, Add: files, Began: time.Now()}); err != nil {
					b.Fatal(err)
				}
			}
			for range segments / 1000 {
				add(1000)
			}
			for b.Loop() {
				add(1)
			}
		})
	}
}
