package server

import (
	"log/slog"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

// Config says how to run. Only DataDir and Listen are needed.
type Config struct {
	DataDir string
	Listen  string // host:port; port 0 picks a free one
	// AdminToken is the operator's. Without it one is made, which a server on loopback asks for only once it has users.
	AdminToken string
	OIDC       identity.OIDC // optional
	// MemoryBytes is what the process may use, not counting mapped files. The default is a share of the
	// container's limit or the machine's memory.
	MemoryBytes int64
	// Live rows are published once a stream's have reached this size or age. Zero means the default.
	PublishBytes int64
	PublishAge   time.Duration
	// QueryTimeout applies to queries that set none, and MaxQueries run at once. Zero means the default.
	QueryTimeout time.Duration
	MaxQueries   int
	// MonitorInterval is how often records go to the monitoring tables. Zero means that none are made.
	MonitorInterval time.Duration

	// Exports may go only into this folder, and under these s3:// URLs.
	ExportDir     string
	ExportBuckets []string

	Roles []discovery.Role // default all
	// A cluster shares these. Without them the process stands alone, on its data folder.
	CatalogURL    string   // of PostgreSQL
	ZooKeeper     string   // host:port,host:port/chroot
	DeepStorage   string   // a URL or a folder
	Kafka         []string // the brokers that hold pushed events
	ClusterSecret string

	ZooKeeperLogin  string // user:password
	ZooKeeperTLS    bool
	KafkaProperties string // a JSON object, as in a supervisor's consumerProperties

	// With a certificate and its key, the server speaks only TLS. It trusts other servers whose certificates
	// are signed by the authority, or else by the system's, or are the same as its own. All are PEM files.
	TLSCertificate, TLSKey, TLSAuthority string

	Advertise  string        // the host or host:port at which other servers reach this one; default Listen
	Cell       metadata.Cell // of this broker, historical or middle manager
	Tier, Rack string
	Priority   int   // of this historical: brokers prefer the highest
	CacheBytes int64 // limits the disk cache of segments; zero means the default

	ConfigFile string // where these settings were read, which specs may not

	Pprof bool         // serve Go's profiles at /debug/pprof
	Log   *slog.Logger // default slog.Default()

	// Tests replace these, to fail the disk and the catalog.
	FS      durable.FS // default durable.OS
	Catalog metadata.Options
}

const (
	minMemoryBytes = 256e6
	// defaultMemoryPercent leaves room for the page cache, from which segments are read.
	defaultMemoryPercent = 70
)

// The shares of memory. The rest is for garbage, and for what nobody counts.
const (
	workPercent       = 50
	cachePercent      = 20
	pushBufferPercent = 10
)

// clustered reports whether other processes share the catalog.
func (c *Config) clustered() bool { return c.ZooKeeper != "" }

func (c *Config) resolve() error {
	if c.Log == nil {
		c.Log = slog.Default()
	}
	if c.FS == nil {
		c.FS = durable.OS
	}
	if len(c.Roles) == 0 {
		c.Roles = discovery.Roles
	}
	if err := c.checkCluster(); err != nil {
		return err
	}
	_, _, err := net.SplitHostPort(c.Listen)
	switch {
	case err != nil:
		return errs.Invalid("the address to listen on must look like 127.0.0.1:8888: %v", err)
	case (c.OIDC.URL == "") != (c.OIDC.ClientID == ""):
		return errs.Invalid("OpenID Connect needs both --oidc-issuer and --oidc-client-id")
	case c.DataDir == "":
		return errs.Invalid("no data folder is given")
	case c.MemoryBytes == 0:
		c.MemoryBytes, err = defaultMemoryBytes()
	case c.MemoryBytes < minMemoryBytes:
		return errs.Invalid("the server needs at least %d MB of memory", int(minMemoryBytes/1e6))
	}
	return err
}

// minSecretLength keeps a cluster secret from being guessed.
const minSecretLength = 16

// checkCluster refuses settings under which processes would not see each other's data or work.
func (c *Config) checkCluster() error {
	shared := c.CatalogURL != ""
	missing := slices.IndexFunc(discovery.Roles, func(role discovery.Role) bool { return !slices.Contains(c.Roles, role) })
	switch {
	case shared && !strings.HasPrefix(c.CatalogURL, "postgres://") && !strings.HasPrefix(c.CatalogURL, "postgresql://"):
		return errs.Invalid("--catalog must be a URL such as postgres://user:password@host:5432/database")
	case shared && !c.clustered():
		return errs.Invalid("--catalog needs --zookeeper: without it, each process on the catalog would take itself for the leader")
	case !shared && c.clustered():
		return errs.Invalid("--zookeeper needs --catalog: processes cannot share the embedded catalog, so each would see only its own data")
	case !shared && missing >= 0:
		return errs.Invalid("a process without the role %s is part of a cluster, and needs --catalog, --zookeeper, --deep-storage and --cluster-secret",
			discovery.Roles[missing])
	case !shared && len(c.Kafka) > 0:
		return errs.Invalid("--kafka holds a cluster's pushed events, and needs --catalog; to read a topic, submit a supervisor")
	case !shared && (c.ZooKeeperLogin != "" || c.ZooKeeperTLS), len(c.Kafka) == 0 && c.KafkaProperties != "":
		return errs.Invalid("--zookeeper-login and --zookeeper-tls need --zookeeper, and --kafka-properties needs --kafka")
	case !shared && c.Cell != metadata.DefaultCell:
		return errs.Invalid("--cell names a part of a cluster, and needs --catalog")
	case shared && c.DeepStorage == "":
		return errs.Invalid("a cluster needs --deep-storage: a bucket, or a folder that all its servers share")
	case shared && len(c.ClusterSecret) < minSecretLength:
		return errs.Invalid("a cluster needs a --cluster-secret of at least %d characters, the same on every server", minSecretLength)
	}
	return nil
}

func defaultMemoryBytes() (int64, error) {
	available, err := memlimit.FromSystem()
	if err != nil {
		return 0, errs.Invalid("cannot tell how much memory the machine has, so give a size: %v", err)
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return int64(available / 100 * defaultMemoryPercent), nil
}

// shareMemory sets the limits that apply to the whole process, and returns the budget for work in progress.
func shareMemory(totalBytes int64) *memory.Budget {
	const programBytes = 64 << 20 // the executable's pages and SQLite's, which the collector does not count
	debug.SetMemoryLimit(totalBytes - min(programBytes, totalBytes/5))
	memory.PaceCollector(min(totalBytes/16, 64<<20))
	memory.SetStepLimit(totalBytes)
	work := memory.NewBudget(totalBytes / 100 * workPercent)
	memory.SetCacheShare(totalBytes/100*cachePercent, work)
	return work
}
