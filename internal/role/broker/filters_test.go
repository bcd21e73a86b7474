package broker

import (
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

func TestBloomFiltersPruneColdSegments(t *testing.T) {
	store, err := deepstore.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var segments []*metadata.Segment
	for _, name := range []string{"a", "b", "c"} {
		values, builder := make([]any, vector.BatchRows), segment.NewBuilder(segment.BuilderOptions{})
		for i := range values {
			values[i] = fmt.Sprint(i%20, name)
		}
		builder.Append(segment.Batch{Times: make([]int64, len(values)), Leaves: []segment.Leaf{{Path: []string{"k"}, Values: vector.Of(types.String, values...)}}})
		s := &metadata.Segment{File: metadata.File{ID: metadata.SegmentID(name), Key: name}}
		if _, err := store.Put(t.Context(), name, func(w io.Writer) (err error) {
			s.Summary, err = segment.Seal(w, []*segment.Builder{builder}, segment.SealOptions{})
			return err
		}); err != nil {
			t.Fatal(err)
		}
		segments = append(segments, s)
	}
	segments[2].Key = "lost" // so nothing is known of it
	b := New(Config{Store: store, Cluster: systables.Cluster{Inventory: new(inventory.View)}})
	scan := (&plan.Table{Name: "t", Schema: types.Schema{{Name: "k", Type: types.String}}}).Read().(*plan.Scan)
	k := scan.Fields[0].Column
	is := func(value string) *expr.Expr { return expr.Compare(expr.OpEqual, k, expr.Text(value)) }
	for filter, want := range map[*expr.Expr]string{
		is("7b"):                          "bc",
		expr.In(k, []any{"7a", "7z"}):     "ac",
		expr.Or(is("1a"), is("1b")):       "abc",
		expr.And(is("1a"), is("1b")):      "c",
		expr.Not(is("7b")):                "abc",
		expr.Or(is("7b"), expr.IsNull(k)): "abc",
	} {
		got := ""
		scan.Filter = filter
		for _, s := range b.withValues(t.Context(), scan, slices.Clone(segments)) {
			got += string(s.ID)
		}
		if got != want {
			t.Errorf("%v keeps %s, want %s", filter, got, want)
		}
	}
}
