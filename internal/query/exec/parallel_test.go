package exec_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/query/querytest"
)

// BenchmarkLoneQuery shows what taking turns at the cores costs a query that never has to wait.
func BenchmarkLoneQuery(b *testing.B) {
	var lines []byte
	for id := range 4 * rows {
		lines = fmt.Appendf(lines, `{"t":%d,"id":%d,"few":%d}`+"\n", 1700000000000+id, id, id%100)
	}
	db := querytest.New(b)
	db.Load(querytest.Schema("t"), lines)
	session, cores := db.In(querytest.Mode{Layout: querytest.Sealed, Workers: 2}), fair.NewScheduler()
	cores.SetShared(true)
	account := cores.NewAccount()
	for name, begin := range map[string]func() (context.Context, *fair.Job){
		"freely":   func() (context.Context, *fair.Job) { return b.Context(), nil },
		"in turns": func() (context.Context, *fair.Job) { return account.BeginQuery(b.Context(), 0) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ctx, job := begin()
				_, err := session.SQL(ctx, "SELECT few, SUM(id) FROM t GROUP BY few")
				if job.End(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
