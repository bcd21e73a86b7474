// Package database runs queries on the PostgreSQL and MySQL servers that specs name.
//
// A connection uses only what its spec gives: none of the server's own passwords, files or sockets.
package database

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// Database is a server to query. It connects anew for each Query.
type Database struct {
	Name  string // without credentials
	open  func() *sql.DB
	quote string // around identifiers

	postgres *pgx.ConnConfig // nil for MySQL
}

// login is a JDBC URL, taken apart.
type login struct {
	*url.URL
	user, password string
	options        url.Values
}

// harmlessOptions change nothing in what a query returns here.
var harmlessOptions = []string{"user", "password", "ApplicationName", "connectTimeout", "socketTimeout", "useUnicode", "characterEncoding",
	"allowPublicKeyRetrieval", "autoReconnect", "useCursorFetch", "defaultFetchSize", "defaultRowFetchSize"}

// New checks a connectorConfig.
func New(given spec.Database) (*Database, error) {
	address, err := url.Parse(strings.TrimPrefix(given.ConnectURI, "jdbc:"))
	if err != nil || address.Hostname() == "" || address.User != nil {
		return nil, errs.Invalid("connectURI must look like jdbc:postgresql://host:5432/database or jdbc:mysql://host:3306/database, with user and password beside it")
	}
	l := login{URL: address, options: address.Query()}
	if l.password, err = given.Password.Reveal(); err != nil {
		return nil, err
	}
	l.user, l.password = cmp.Or(given.User, l.options.Get("user")), cmp.Or(l.password, l.options.Get("password"))
	if l.user == "" {
		return nil, errs.Invalid("connectorConfig needs a user")
	}
	d := &Database{Name: external.ShownURL(address)}
	switch address.Scheme {
	case "postgresql":
		d.quote = `"`
		d.postgres, err = l.postgres()
		d.open = func() *sql.DB { return stdlib.OpenDB(*d.postgres) }
	case "mysql", "mariadb":
		d.quote = "`"
		d.open, err = l.mysql()
	default:
		err = errs.New(errs.Unsupported, "a connectURI for [%s] is not supported: use postgresql or mysql", address.Scheme)
	}
	return d, err
}

func (l login) allow(options ...string) error {
	for name := range l.options {
		if !slices.Contains(options, name) && !slices.Contains(harmlessOptions, name) {
			return errs.New(errs.Unsupported, "the option [%s] of connectURI is not supported; %s takes %s", name, l.Scheme, strings.Join(options, ", "))
		}
	}
	return nil
}

func (l login) address(defaultPort string) string {
	return net.JoinHostPort(l.Hostname(), cmp.Or(l.Port(), defaultPort))
}

func (l login) postgres() (*pgx.ConnConfig, error) {
	if err := l.allow("ssl", "sslmode", "currentSchema"); err != nil {
		return nil, err
	}
	mode := "prefer"
	if l.options.Has("ssl") && l.options.Get("ssl") != "false" {
		mode = "verify-full"
	}
	options := url.Values{"sslmode": {cmp.Or(l.options.Get("sslmode"), mode)}}
	config, err := pgx.ParseConfig((&url.URL{Scheme: "postgres", Host: l.address("5432"), RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, errs.Invalid("connectURI: %w", err)
	}
	// The driver has filled in what the environment says, which is meant for the catalog.
	config.User, config.Password, config.Database = l.user, l.password, strings.TrimPrefix(l.Path, "/")
	config.RuntimeParams = map[string]string{"application_name": "ogham"}
	secured := []*tls.Config{config.TLSConfig}
	for _, fallback := range config.Fallbacks {
		secured = append(secured, fallback.TLSConfig)
	}
	for _, c := range secured {
		if c != nil {
			c.Certificates = nil
		}
	}
	if schema := l.options.Get("currentSchema"); schema != "" {
		config.RuntimeParams["search_path"] = schema
	}
	config.DialFunc = external.Dial
	return config, nil
}

var mysqlTLSModes = map[string]string{"": "preferred", "PREFERRED": "preferred", "DISABLED": "false", "REQUIRED": "skip-verify", "VERIFY_CA": "true", "VERIFY_IDENTITY": "true"}

func (l login) mysql() (func() *sql.DB, error) {
	if err := l.allow("sslMode", "useSSL"); err != nil {
		return nil, err
	}
	mode := cmp.Or(l.options.Get("sslMode"), map[string]string{"true": "REQUIRED", "false": "DISABLED"}[l.options.Get("useSSL")])
	config := mysql.NewConfig()
	if config.TLSConfig = mysqlTLSModes[strings.ToUpper(mode)]; config.TLSConfig == "" {
		return nil, errs.Invalid("connectURI has an unknown sslMode, [%s]", mode)
	}
	config.User, config.Passwd, config.DBName = l.user, l.password, strings.TrimPrefix(l.Path, "/")
	config.Net, config.Addr, config.DialFunc = "tcp", l.address("3306"), external.Dial
	config.ParseTime, config.Params, config.Logger = true, map[string]string{"time_zone": "'+00:00'"}, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errs.Invalid("connectURI: %w", err)
	}
	return func() *sql.DB { return sql.OpenDB(connector) }, nil
}

// Quote writes a name, whose parts may be joined by dots, as an identifier.
func (d *Database) Quote(name string) string {
	return d.quote + strings.NewReplacer(d.quote, d.quote+d.quote, ".", d.quote+"."+d.quote).Replace(name) + d.quote
}

// Query starts a query, in a transaction that cannot write.
func (d *Database) Query(ctx context.Context, query string) (*Rows, error) {
	ctx, cancel := context.WithCancel(ctx)
	r := &Rows{db: d.open(), cancel: cancel}
	tx, err := r.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		r.Close()
		return nil, errs.Invalid("cannot connect to the database: %w", err)
	}
	if r.rows, err = tx.QueryContext(ctx, query); err == nil { //nolint:rowserrcheck // Next does
		err = r.describe()
	}
	if err != nil {
		r.Close()
		return nil, errs.Invalid("the query failed: %w", err)
	}
	return r, nil
}
