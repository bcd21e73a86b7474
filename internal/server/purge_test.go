package server

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "gocloud.dev/blob/s3blob" // for deep storage that servers copy from

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// secret sorts last, so that it is also a bound in the catalog and in each footer.
const secret = "zz-forget-me"

// holdsSecret searches a file's bytes and, if it is a segment, every value of its rows and dictionaries.
func (h harness) holdsSecret(data []byte) bool {
	file, err := segment.OpenBytes(data)
	if err != nil || bytes.Contains(data, []byte(secret)) {
		return bytes.Contains(data, []byte(secret))
	}
	var text []byte
	for batch, err := range segment.Batches(file) {
		h.want(err, nil)
		for _, leaf := range batch.Leaves {
			text = fmt.Append(text, leaf.Path)
			for _, values := range []*vector.Vector{leaf.Values, leaf.Values.Elements} {
				if values == nil {
					continue
				} else if d := values.Domain; d != nil && d.Type() == types.String {
					values = d.Decode(nil, (*vector.Arena)(nil).Sequence(0, d.Size()))
				}
				for row := range values.Len {
					text = types.AppendJSON(text, values.Flatten(nil).Value(row))
				}
			}
		}
	}
	return bytes.Contains(text, []byte(secret))
}

// filesWithSecret searches the data folders of some servers, and deep storage.
func (h harness) filesWithSecret(servers ...harness) (names []string) {
	for object, err := range h.store.List(h.Context(), "") {
		var data bytes.Buffer
		h.want([]error{err, h.store.Read(h.Context(), object.Key, &data)}, []error{nil, nil})
		if h.holdsSecret(data.Bytes()) {
			names = append(names, object.Key)
		}
	}
	for _, server := range servers {
		h.want(filepath.WalkDir(server.config.DataDir, func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); h.holdsSecret(data) {
				names = append(names, path)
			}
			return err
		}), nil)
	}
	return names
}

func visits(users ...string) string {
	var lines strings.Builder
	for _, user := range users {
		for i := range 300 { // enough to be compressed
			fmt.Fprintf(&lines, `{"timestamp":"2024-01-01T00:00:00Z","who":%q,"note":"%s was here %d","nested":{"tags":["%[2]s"]}}`+"\n", user, user, i)
		}
	}
	return lines.String()
}

func TestPurgeLeavesNoTrace(t *testing.T) {
	h := start(t, Config{})
	h.publish("t", visits("ann", secret))
	h.do(appendTask(visits(secret, "bob"), `"dimensionsSpec":{"useSchemaDiscovery":true}`))
	h.ok("POST /api/v1/tables/t/events", visits("cy", secret)+`{"broken":`+secret)
	orphan := metadata.NewFile(h.table("t"))
	path, _ := h.store.LocalPath(orphan.Key)
	h.want(os.WriteFile(path, []byte(secret), 0o600), nil)
	before := h.moment()
	h.change("CREATE TABLE copy CLONE t")
	h.want(h.change("DELETE FROM t WHERE who = '"+secret+"'"), "[900]")
	h.want(len(h.filesWithSecret(h)) > 5, true)

	h.refused("PURGE TABLE t", "has 1 rows in sys.rejects")
	h.want(h.change("PURGE TABLE t KEEP REJECTS"), "[3 2 0 copy]")
	h.want(h.rows("SELECT COUNT(*) FROM sys.rejects WHERE bytes LIKE '%broken%'"), "[[1]]")
	h.want(h.change("PURGE TABLE t DROP REJECTS"), "[0 1 1 ]")
	h.want(h.rows("SELECT COUNT(*) FROM copy"), "[[1800]]")
	h.ok("DELETE /druid/coordinator/v1/datasources/copy", "")
	h.want(h.change("PURGE TABLE copy"), "[0 3 0 ]")
	h.want(h.filesWithSecret(h), []string(nil))

	h.want(h.rows("SELECT who, COUNT(*), COUNT(nested) FROM t GROUP BY 1"), "[[ann 300 300] [bob 300 300] [cy 300 300]]")
	h.want(h.rows("SELECT COUNT(*) FROM sys.rejects"), "[[0]]")
	h.wantText(h.call("POST /api/v1/tables/t/restore", before).body, "at the earliest")
	_, err := h.catalog.Commit(t.Context(), metadata.Commit{Table: h.table("t").ID, Add: []metadata.File{orphan}, Began: h.catalog.Now()})
	h.wantText(err, "purged")
	_, err = h.catalog.Commit(t.Context(), metadata.Commit{Table: h.table("t").ID, Rejects: []metadata.File{orphan}, Began: h.catalog.Now()})
	h.wantText(err, "purged")
	h.refused("PURGE TABLE nowhere", "no table")
	h.want(h.restart().rows("SELECT COUNT(*) FROM t"), "[[900]]")
}

func TestPurgeForgetsDeletedKeys(t *testing.T) {
	h := start(t, Config{})
	h.rows("CREATE TABLE t (id VARCHAR PRIMARY KEY, v BIGINT) VERSION BY v")
	h.ok("POST /api/v1/tables/t/events", fmt.Sprintf(`{"id":"ann","v":1} {"id":%q,"v":1} {"id":%[1]q,"v":2,"__op":"delete"}`, secret))
	h = h.restart()
	h.want(len(h.table("t").Tombstones), 1)
	h.change("PURGE TABLE t")
	h.want(h.filesWithSecret(h), []string(nil))
}

func TestPurgeEmptiesTheCachesOfOtherServers(t *testing.T) {
	cluster := newCluster(t)
	if os.Getenv("OGHAM_TEST_S3") == "" {
		t.Skip("OGHAM_TEST_S3 names no bucket")
	}
	cluster.DeepStorage = os.Getenv("OGHAM_TEST_S3") + "&prefix=purge-" + metadata.NewID() + "/"
	historical, manager := startRoles(t, cluster, discovery.Historical), startRoles(t, cluster, discovery.MiddleManager, discovery.Overlord)
	h := startRoles(t, cluster, discovery.Broker, discovery.Coordinator)
	h.do(appendTask(visits(secret, "bob"), `"dimensionsSpec":{"useSchemaDiscovery":true}`))
	h.want(h.change("UPDATE t SET who = 'nobody', note = NULL, nested = NULL WHERE who = '"+secret+"'"), "[300]")
	h.want(len(h.filesWithSecret(historical, manager)), 3)
	h.want(h.change("PURGE TABLE t"), "[1 2 0 ]")
	h.want(h.filesWithSecret(h, historical, manager), []string(nil))
	h.want(h.rows("SELECT who, COUNT(*) FROM t GROUP BY 1"), "[[bob 300] [nobody 300]]")
}
