package server

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

const testSecret = "sixteen letters or more"

// newCluster returns the settings that the servers of an empty cluster share.
func newCluster(t *testing.T) Config {
	zooKeeper := os.Getenv("OGHAM_TEST_ZOOKEEPER")
	if zooKeeper == "" {
		t.Skip("OGHAM_TEST_ZOOKEEPER names no ZooKeeper")
	}
	return Config{CatalogURL: postgrestest.New(t), ZooKeeper: zooKeeper, DeepStorage: t.TempDir(), ClusterSecret: testSecret}
}

func startRoles(t *testing.T, cluster Config, roles ...discovery.Role) harness {
	cluster.Roles = roles
	return start(t, cluster)
}

func TestSettingsThatWouldSplitTheDataAreRefused(t *testing.T) {
	const catalog = "postgres://db.example/ogham"
	for want, config := range map[string]Config{
		"needs --zookeeper":    {CatalogURL: catalog},
		"needs --catalog":      {ZooKeeper: "zk.example"},
		"part of a cluster":    {Roles: []discovery.Role{discovery.Broker}},
		"needs --deep-storage": {CatalogURL: catalog, ZooKeeper: "zk.example"},
		"--cluster-secret":     {CatalogURL: catalog, ZooKeeper: "zk.example", DeepStorage: "shared", ClusterSecret: "short"},
		"must be a URL":        {CatalogURL: "catalog.db", ZooKeeper: "zk.example"},
	} {
		harness{T: t}.wantText(config.resolve(), want)
	}
}

// No port is opened, so that a fault here cannot let other machines in.
func TestATokenIsNeededForAnAddressBeyondLoopback(t *testing.T) {
	h := harness{T: t}
	token := func(config Config) string {
		config.DataDir = cmp.Or(config.DataDir, t.TempDir())
		s := &Server{config: config}
		h.want(s.loadCredentials(), nil)
		info, err := os.Stat(s.tokenFile)
		h.want([]any{err, info.Mode().Perm()}, []any{nil, os.FileMode(0o600)})
		if s.beginsOpen {
			return ""
		}
		return s.adminToken
	}
	h.want(token(Config{Listen: "127.0.0.1:8888"}), "")
	for _, address := range []string{":8888", "0.0.0.0:8888", "[::]:8888", "db.example:8888"} {
		alone, member := Config{Listen: address, DataDir: t.TempDir()}, Config{Listen: address, ZooKeeper: "zk.example", ClusterSecret: testSecret}
		first, shared := token(alone), token(member)
		h.want([]bool{len(first) > 20, len(shared) > 20, first == token(Config{Listen: address})}, []bool{true, true, false})
		h.want([]string{token(alone), token(member)}, []string{first, shared})
	}
}

func TestAnyServerServesTheWholeAPI(t *testing.T) {
	cluster := newCluster(t)
	data := startRoles(t, cluster, discovery.Historical, discovery.MiddleManager)
	first := startRoles(t, cluster, discovery.Overlord, discovery.Coordinator)
	front := startRoles(t, cluster, discovery.Broker)
	front.finish(front.submit(task(events("1:a"), "", "")), "SUCCESS")
	second := startRoles(t, cluster, discovery.Overlord, discovery.Coordinator)
	for _, h := range []harness{data, first, second, front} {
		h.wantText(h.ok("POST /druid/v2/sql", `{"query": "SELECT k FROM t"}`).body, "[map[k:a]]")
		h.wantText(h.ok("GET /druid/indexer/v1/tasks", "").body, "SUCCESS")
		h.wantText(h.call("GET /druid/indexer/v1/leader", "").body, first.URL())
	}
	second.want(second.call("GET /druid/indexer/v1/isLeader", "").status, 404)

	first.want(first.Close(), nil)
	front.finish(front.submit(task(events("2:b"), "", "")), "SUCCESS")
	second.ok("GET /druid/indexer/v1/isLeader", "")

	cluster.DataDir, cluster.Listen, cluster.DeepStorage = t.TempDir(), "127.0.0.1:0", t.TempDir()
	_, err := Start(t.Context(), cluster)
	front.wantText(err, "the same --deep-storage")
}

func TestServersCallEachOtherOverTLS(t *testing.T) {
	cluster, h := newCluster(t), harness{T: t}
	web := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	h.want(err, nil)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	cluster.TLSCertificate = filepath.Join(t.TempDir(), "server.pem")
	cluster.TLSKey = cluster.TLSCertificate
	h.want(os.WriteFile(cluster.TLSKey, both, 0o600), nil)
	startRoles(t, cluster, discovery.Overlord)
	reply, err := web.Client().Get(startRoles(t, cluster, discovery.Broker).URL() + "/druid/indexer/v1/tasks")
	h.want(err, nil)
	defer reply.Body.Close()
	h.want(reply.StatusCode, 200)
}

func TestMigrationBringsSegmentsAndUnpublishedPushes(t *testing.T) {
	cluster, h := newCluster(t), start(t, Config{})
	h.finish(h.submit(task(events("1:a"), "", "")), "SUCCESS")
	h.ok("POST /api/v1/tables/t/events", `{"k": "pushed"}`)
	migration := storage.Migration{DataDir: h.config.DataDir, CatalogURL: cluster.CatalogURL, DeepStorage: cluster.DeepStorage, Log: slog.New(slog.DiscardHandler)}
	refused := func() {
		_, err := migration.Run(t.Context(), PublishPushes)
		h.want(errs.KindOf(err), errs.Conflict)
	}
	refused() // the server is running

	migration.DataDir = t.TempDir() // as a crash would leave it
	h.want(os.CopyFS(migration.DataDir, os.DirFS(h.config.DataDir)), nil)
	copied, err := migration.Run(t.Context(), PublishPushes)
	h.want([]any{copied.Files, err}, []any{2, nil})
	refused() // the catalog is in use

	moved := startRoles(t, cluster)
	moved.wantText(moved.ok("POST /druid/v2/sql", `{"query": "SELECT k FROM t ORDER BY k"}`).body, "[map[k:a] map[k:pushed]]")
	moved.wantText(moved.ok("GET /druid/indexer/v1/tasks", "").body, "SUCCESS")
}
