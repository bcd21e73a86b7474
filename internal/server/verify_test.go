package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
)

func init() {
	featureChecks = append(featureChecks, func(d described) { d.check(200, "POST /api/v1/verify", "", "") })
}

func TestVerifyReachesEveryServer(t *testing.T) {
	cluster := newCluster(t)
	if cluster.Kafka = strings.Fields(os.Getenv("OGHAM_TEST_KAFKA")); len(cluster.Kafka) == 0 || os.Getenv("OGHAM_TEST_S3") == "" {
		t.Skip("OGHAM_TEST_KAFKA or OGHAM_TEST_S3 is not set")
	}
	cluster.DeepStorage = os.Getenv("OGHAM_TEST_S3") + "&prefix=verify-" + metadata.NewID() + "/"
	historical := startRoles(t, cluster, discovery.Historical)
	startRoles(t, cluster, discovery.MiddleManager, discovery.Overlord)
	h := startRoles(t, cluster, discovery.Broker, discovery.Coordinator)
	h.change("INSERT INTO t " + inlineRows("1,a,1") + " PARTITIONED BY DAY")
	h.ok("POST /api/v1/tables/t/events", events("1:b"))
	const all = "SELECT k FROM t ORDER BY k"
	h.want(h.rows(all), "[[a] [b]]")
	verified := func() string { return fmt.Sprint(h.ok("POST /api/v1/verify", "").body) }
	h.want(strings.Contains(verified(), "findings"), false)

	copies, _ := filepath.Glob(filepath.Join(historical.config.DataDir, storage.CacheFolder, "*"))
	h.want([]any{len(copies), os.Remove(copies[0])}, []any{1, nil})
	h.wantText(verified(), `"server":"`+historical.address+`","table":"t"`)
	h.want(strings.Contains(verified(), "findings"), false)

	h.want(h.store.Delete(t.Context(), h.table("t").Segments[0].Key), nil)
	h.wantText(verified(), "it is missing")
	h.want(h.rows(all), "[[a] [b]]")
}
