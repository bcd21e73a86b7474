// Package serve holds the commands that run servers: serve, cluster, migrate and the one-role programs.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/server"
	"github.com/ogham-db/ogham/metadata"
)

// Command is "ogham serve".
type Command struct {
	Roles []role `help:"The roles to run, of broker, coordinator, historical, middlemanager and overlord. The default is all." group:"Cluster" placeholder:"ROLE"`
	Flags `embed:""`
}

// Flags is the settings of every server.
type Flags struct {
	Config       kong.ConfigFlag `help:"A JSON file of settings, named as these flags are. Flags and variables win over it." placeholder:"FILE"`
	Data         string          `help:"The folder that holds all data or, in a cluster, caches." default:"${data}"`
	Listen       string          `help:"The address to listen on. Beyond this machine, requests need the admin token." default:"${listen}"`
	AdminToken   string          `help:"The operator's secret, sent as a Bearer token or a Basic password. Setting it ends access without credentials." placeholder:"TOKEN"`
	Memory       byteSize        `help:"The memory to use, such as 4GiB. The default is 70% of the machine's or container's." placeholder:"SIZE"`
	QueryTimeout time.Duration   `help:"How long a query may take unless it says otherwise." default:"5m"`
	MaxQueries   int             `help:"How many queries run at once; more wait their turn." default:"128"`
	PublishSize  byteSize        `help:"Seal a stream's live rows into segments when they reach this size." default:"128MiB"`
	PublishAge   time.Duration   `help:"Seal a stream's live rows into segments when they reach this age." default:"15m"`
	ExportDir    string          `help:"The folder inside which SQL may export files." placeholder:"FOLDER"`
	ExportBucket []string        `help:"An s3://bucket/prefix under which SQL may export files." placeholder:"URL"`
	LogLevel     slog.Level      `help:"The least level to log: debug, info, warn or error." default:"info"`
	LogFormat    string          `help:"How to write logs: text or json." enum:"text,json" default:"text"`
	Monitoring   bool            `help:"Record queries and ingestion in the tables ogham_queries and ogham_ingestion." default:"true" negatable:""`
	Pprof        bool            `help:"Serve Go's profiles at /debug/pprof/."`

	Services      `embed:"" group:"Cluster"`
	ClusterSecret string   `help:"A secret that all servers of the cluster share." group:"Cluster" placeholder:"SECRET"`
	Advertise     string   `help:"The host or host:port at which other servers reach this one." group:"Cluster" placeholder:"HOST"`
	Cell          cell     `help:"The cell of this broker, historical or middle manager, which serves only the tenants placed there." group:"Cluster" placeholder:"NAME"`
	Tier          string   `help:"The tier of this historical, for load rules." group:"Cluster" placeholder:"NAME"`
	Priority      int      `help:"The priority of this historical: brokers prefer the highest." group:"Cluster" placeholder:"N"`
	Rack          string   `help:"The rack or zone of this server. Replicas go to different ones." group:"Cluster" placeholder:"NAME"`
	CacheSize     byteSize `help:"The disk space for cached segments." group:"Cluster" placeholder:"SIZE"`

	ZookeeperLogin  string `help:"A user and password for ZooKeeper, which then keeps all others out of the cluster's folder." group:"Cluster" placeholder:"USER:PASSWORD"`
	ZookeeperTLS    bool   `name:"zookeeper-tls" help:"Reach ZooKeeper by TLS, with --tls-ca and --tls-cert if they are given." group:"Cluster"`
	KafkaProperties string `help:"TLS and SASL for --kafka: a JSON object like a supervisor's consumerProperties." group:"Cluster" placeholder:"JSON"`

	OIDCIssuer       string `name:"oidc-issuer" help:"The URL of an OpenID Connect provider whose tokens are accepted." group:"OpenID Connect" placeholder:"URL"`
	OIDCClientID     string `name:"oidc-client-id" help:"The audience that its tokens must have." group:"OpenID Connect" placeholder:"ID"`
	OIDCClientSecret string `name:"oidc-client-secret" help:"The client's secret, if signing in to the console needs one." group:"OpenID Connect" placeholder:"SECRET"`
	OIDCTenantClaim  string `name:"oidc-tenant-claim" help:"The claim that names the tenant. Without it, all are of the default tenant." group:"OpenID Connect" placeholder:"CLAIM"`
	OIDCRolesClaim   string `name:"oidc-roles-claim" help:"The claim that lists roles. The default is ogham_roles." group:"OpenID Connect" placeholder:"CLAIM"`

	TLSCert string `name:"tls-cert" help:"A PEM certificate, with which the server speaks only HTTPS." group:"TLS" placeholder:"FILE"`
	TLSKey  string `name:"tls-key" help:"The certificate's key." group:"TLS" placeholder:"FILE"`
	TLSCA   string `name:"tls-ca" help:"The authority that signed the other servers' certificates." group:"TLS" placeholder:"FILE"`
}

// Services is what a cluster stands on.
type Services struct {
	Catalog     string   `help:"PostgreSQL, as postgres://user:password@host:5432/database." placeholder:"URL"`
	Zookeeper   string   `help:"ZooKeeper, as host:2181,host:2181/chroot." placeholder:"ADDRESS"`
	DeepStorage string   `help:"Where segments are kept: a folder, or an s3://, gs:// or azblob:// URL." placeholder:"URL"`
	Kafka       []string `help:"The Kafka brokers that hold pushed events until they are published." placeholder:"HOST:PORT"`
}

// Validate is called by kong once all settings are read.
func (f *Flags) Validate(*kong.Context) error {
	if f.QueryTimeout < time.Millisecond || f.PublishAge <= 0 || f.MaxQueries <= 0 {
		return errors.New("--query-timeout, --publish-age and --max-queries must be above zero")
	}
	return nil
}

func (c *Command) serverConfig() server.Config {
	config := server.Config{
		ConfigFile: string(c.Config), DataDir: c.Data, Listen: c.Listen, AdminToken: strings.TrimSpace(c.AdminToken), MemoryBytes: int64(c.Memory),
		QueryTimeout: c.QueryTimeout, MaxQueries: c.MaxQueries, PublishBytes: int64(c.PublishSize), PublishAge: c.PublishAge,
		ExportDir: c.ExportDir, ExportBuckets: c.ExportBucket,
		CatalogURL: strings.TrimSpace(c.Catalog), ZooKeeper: c.Zookeeper, DeepStorage: c.DeepStorage, Kafka: c.Kafka,
		ZooKeeperLogin: strings.TrimSpace(c.ZookeeperLogin), ZooKeeperTLS: c.ZookeeperTLS, KafkaProperties: c.KafkaProperties,
		ClusterSecret: strings.TrimSpace(c.ClusterSecret), TLSCertificate: c.TLSCert, TLSKey: c.TLSKey, TLSAuthority: c.TLSCA,
		Advertise: c.Advertise, Cell: metadata.Cell(c.Cell), Tier: c.Tier, Priority: c.Priority, Rack: c.Rack, CacheBytes: int64(c.CacheSize), Pprof: c.Pprof, Log: c.newLog(),
	}
	config.OIDC = identity.OIDC{
		URL: c.OIDCIssuer, ClientID: c.OIDCClientID, ClientSecret: c.OIDCClientSecret, TenantClaim: c.OIDCTenantClaim, RolesClaim: c.OIDCRolesClaim,
	}
	if c.Monitoring {
		config.MonitorInterval = 5 * time.Second
	}
	for _, role := range c.Roles {
		config.Roles = append(config.Roles, discovery.Role(role))
	}
	return config
}

func (f *Flags) newLog() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// Run serves until ctx ends.
func (c *Command) Run(ctx context.Context) error {
	config := c.serverConfig()
	slog.SetDefault(config.Log)
	running, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	fmt.Printf("Ogham is ready at %s, with its data in %s\n", running.URL(), c.Data)
	if path := running.TokenFile(); path != "" {
		fmt.Printf("Requests need credentials; the admin token is in %s\n", path)
	}
	<-ctx.Done()
	config.Log.Info("finishing requests and publishing live rows")
	return running.Close()
}

// role is a role's name in any case, with or without a mark between its words.
type role discovery.Role

func (r *role) UnmarshalText(text []byte) error {
	var names []string
	for _, known := range discovery.Roles {
		names = append(names, strings.ToLower(string(known)))
	}
	name := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(string(text)))
	i := slices.Index(names, name)
	if i < 0 {
		return fmt.Errorf("there is no role %q%s", text, errs.Suggest(name, names))
	}
	*r = role(discovery.Roles[i])
	return nil
}

// cell is a cell's name. Like none, an empty one means the default.
type cell metadata.Cell

func (c *cell) UnmarshalText(text []byte) error {
	parsed, err := metadata.ParseCell(cmp.Or(strings.TrimSpace(string(text)), metadata.DefaultCell.String()))
	*c = cell(parsed)
	return err
}

// byteSize is a size written as 512MB or 4GiB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 512MB or 4GiB", text)
	}
	*s = byteSize(size)
	return nil
}
