package streaming

import (
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

func TestReplicasThatUsedTwoCopiesOfALookupServeNoCutInCommon(t *testing.T) {
	c := newCluster(t, 1)
	lookup := metadata.Lookup{Name: "names", Version: "1", Factory: []byte(`{}`), Entries: map[string]string{"a": "old"}, LoadedMillis: 1}
	must(0, c.catalog.PutLookups(t.Context(), metadata.DefaultTenant, new(lookup)))
	c.supervise(`,"transformSpec":{"transforms":[{"type":"expression","name":"k","expression":"lookup(k, 'names')"}]}`, `,"useEarliestOffset":true`, "")
	c.assign(on("a", "b"))
	c.produce(0, "a")
	a := c.start("a")
	c.eventually(c.counts(a), "1 rows, 0 rejects")

	lookup.Entries, lookup.LoadedMillis = map[string]string{"a": "new"}, 2
	must(0, c.catalog.RefreshLookup(t.Context(), c.epoch, metadata.DefaultTenant, &lookup))
	b := c.start("b")
	c.eventually(c.counts(b), "1 rows, 0 rejects")
	first, second := must(a.ReadLive(t.Context(), c.openCut())), must(b.ReadLive(t.Context(), c.openCut()))
	c.want(append(valuesOf(first.Rows, "k"), valuesOf(second.Rows, "k")...), "[old new]")
	_, err := b.ReadLive(t.Context(), first.Cut)
	c.wantError(err, serving.ErrNotHeld)
}
