package exec_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/query/rewrite"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

type onePart struct{ exec.Part }

func (p onePart) Parts(context.Context, string, chrono.Interval) ([]exec.Part, error) {
	return []exec.Part{p.Part}, nil
}

func TestSegmentCacheAnswersOnlyTheSameQuestion(t *testing.T) {
	const start, rows = 1700000000000, 40000
	var lines bytes.Buffer
	for i := range rows {
		fmt.Fprintf(&lines, `{"t":%d,"n":%d,"k":"k%d"}`+"\n", start+i, i, i%2)
	}
	db := querytest.New(t)
	db.Load(querytest.Schema("t"), lines.Bytes())
	session := db.In(querytest.Mode{Layout: querytest.Sealed})
	parts, _ := session.Parts(t.Context(), "t", chrono.Eternity)
	engine := &exec.Engine{Budget: memory.NewBudget(1 << 30)}
	both, half := exec.Caching{Use: true, Populate: true}, []chrono.Interval{{Start: start, End: start + rows/2}}
	since := func(millis int64) string {
		return fmt.Sprintf(`SELECT k, COUNT(*) FROM t WHERE __time >= MILLIS_TO_TIMESTAMP(%d) GROUP BY 1 ORDER BY 1`, millis)
	}
	const wide = `SELECT COUNT(*) FROM (SELECT n FROM t GROUP BY 1)`
	for i, c := range []struct {
		sql     string
		caching exec.Caching
		visible []chrono.Interval
		want    string
		cached  bool
	}{
		{since(0), both, nil, "k0 20000 k1 20000", false},
		{since(1), exec.Caching{Use: true}, nil, "k0 20000 k1 20000", false},
		{since(2), both, nil, "k0 20000 k1 20000", false},
		{since(start), both, nil, "k0 20000 k1 20000", true},
		{since(start + 1), both, nil, "k0 19999 k1 20000", false},
		{since(0), exec.Caching{Populate: true}, nil, "k0 20000 k1 20000", false},
		{since(0), both, half, "k0 10000 k1 10000", false},
		{since(0), both, half, "k0 10000 k1 10000", true},
		{strings.Replace(since(0), "WHERE", "WHERE n > 1 AND", 1), both, nil, "k0 19999 k1 19999", false},
		{wide, both, nil, "40000", false},
		{wide, both, nil, "40000", false},
		{wide, both, nil, "40000", false},
	} {
		statement, _ := sql.Parse(c.sql)
		node, err := binder.Bind(statement, binder.Options{Catalog: session})
		if err == nil {
			node, err = rewrite.Apply(t.Context(), node)
		}
		if err != nil {
			t.Fatal(err)
		}
		var cells []string
		storage := onePart{exec.Part{Reader: parts[0].Reader, Name: "one", Visible: c.visible}}
		query := exec.Query{Plan: node, Storage: storage, Profile: exec.Profile{}, Caching: c.caching}
		err = engine.Run(t.Context(), query, func(_ *vector.Arena, batch vector.Batch) error {
			for row := range batch.Len {
				for _, column := range batch.Columns {
					cells = append(cells, fmt.Sprint(column.Value(row)))
				}
			}
			return nil
		})
		profile := plan.Format(node, query.Profile.Describe)
		if got := strings.Join(cells, " "); err != nil || got != c.want || strings.Contains(profile, "segmentsCached=1") != c.cached {
			t.Errorf("query %d gave %q and %v; want %q, cached: %v\n%s", i, got, err, c.want, c.cached, profile)
		}
	}
}
