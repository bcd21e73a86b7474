package server

import (
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
)

// Config says how to run. Only DataDir and Listen are needed.
type Config struct {
	DataDir string
	Listen  string // host:port; port 0 picks a free one
	// AdminToken, if set, must come with every request. An address beyond loopback needs one.
	AdminToken string
	// MemoryBytes is what the process may use, not counting mapped files. The default is a share of the
	// container's limit or the machine's memory.
	MemoryBytes int64
	// Live rows are published once a stream's have reached this size or age. Zero means the default.
	PublishBytes int64
	PublishAge   time.Duration
	// QueryTimeout applies to queries that set none, and MaxQueries run at once. Zero means the default.
	QueryTimeout time.Duration
	MaxQueries   int

	Roles []discovery.Role // default all
	// A cluster shares these. Without them the process stands alone, on its data folder.
	CatalogURL    string   // of PostgreSQL
	ZooKeeper     string   // host:port,host:port/chroot
	DeepStorage   string   // a URL or a folder
	Kafka         []string // the brokers that hold pushed events
	ClusterSecret string

	Advertise  string // the host:port at which other servers reach this one; default Listen
	Tier, Rack string
	CacheBytes int64 // limits the disk cache of segments; zero means the default

	Pprof bool         // serve Go's profiles at /debug/pprof
	Log   *slog.Logger // default slog.Default()
}

const (
	minMemoryBytes = 256 << 20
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
	if len(c.Roles) == 0 {
		c.Roles = discovery.Roles
	}
	host, _, err := net.SplitHostPort(c.Listen)
	switch {
	case err != nil:
		return errs.Invalid("the address to listen on must look like 127.0.0.1:8888: %v", err)
	case c.AdminToken == "" && !api.IsLoopback(host):
		return errs.Invalid("listening on [%s] would let other machines in: configure an admin token, or listen on 127.0.0.1", c.Listen)
	case c.DataDir == "":
		return errs.Invalid("no data folder is given")
	case c.MemoryBytes == 0:
		c.MemoryBytes, err = defaultMemoryBytes()
	case c.MemoryBytes < minMemoryBytes:
		return errs.Invalid("the server needs at least %d MB of memory", minMemoryBytes>>20)
	}
	return err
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
	debug.SetMemoryLimit(totalBytes)
	memory.SetCacheLimit(totalBytes / 100 * cachePercent)
	return memory.NewBudget(totalBytes / 100 * workPercent)
}
