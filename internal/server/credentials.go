package server

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/certificate"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/statement/export"
)

type credentials struct {
	adminToken, tokenFile string
	beginsOpen            bool // requests need no credentials until there are users
	gate                  *identity.Gate
	serverTLS, clientTLS  *tls.Config // nil without a certificate
	kafkaKeyFile          string
}

// TokenFile returns where the generated admin token is, or "" if one was given or none is needed yet.
func (s *Server) TokenFile() string {
	if s.beginsOpen && s.gate.IsOpen() {
		return ""
	}
	return s.tokenFile
}

// AdminToken returns the operator's token, which works whether or not the server asks for credentials.
func (s *Server) AdminToken() string { return s.adminToken }

func (s *Server) loadCredentials() (err error) {
	s.serverTLS, s.clientTLS, err = certificate.Load(s.config.TLSCertificate, s.config.TLSKey, s.config.TLSAuthority, s.config.Log)
	if err != nil {
		return err
	}
	if s.adminToken = s.config.AdminToken; s.adminToken != "" {
		return nil
	}
	host, _, _ := net.SplitHostPort(s.config.Listen)
	s.beginsOpen, s.tokenFile = api.IsLoopback(host), filepath.Join(s.config.DataDir, "admin-token")
	s.adminToken, err = s.config.generateToken(s.tokenFile)
	return err
}

// generateToken returns the same token at every start. A cluster's follows from its secret, so that all its
// servers agree on it without asking anyone.
func (c *Config) generateToken(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(saved), "\uFEFF"))
	switch {
	case c.clustered():
		mac := hmac.New(sha256.New, []byte(c.ClusterSecret))
		mac.Write([]byte("admin token"))
		token = hex.EncodeToString(mac.Sum(nil))
	case token == "":
		token = rand.Text()
	}
	if string(saved) == token+"\n" {
		return token, nil
	}
	return token, os.WriteFile(path, []byte(token+"\n"), 0o600)
}

// zooKeeperTLS trusts whom the server trusts, and shows its certificate, for which ZooKeeper asks by default.
func (s *Server) zooKeeperTLS() *tls.Config {
	if !s.config.ZooKeeperTLS {
		return nil
	}
	if s.clientTLS == nil {
		return new(tls.Config)
	}
	own := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return s.serverTLS.GetCertificate(nil) }
	return &tls.Config{RootCAs: s.clientTLS.RootCAs, GetClientCertificate: own}
}

// protectSecrets keeps specs from the server's own data and credentials.
func (s *Server) protectSecrets() {
	c := &s.config
	private := external.Private{
		Places:  append(export.Places{Folder: c.ExportDir, Buckets: c.ExportBuckets}.OfTenants(), c.DataDir, c.DeepStorage, c.TLSKey, c.ConfigFile, s.kafkaKeyFile),
		Secrets: []string{s.adminToken, c.OIDC.ClientSecret, c.ClusterSecret, c.CatalogURL, c.ZooKeeperLogin, c.KafkaProperties},
	}
	if catalog, err := url.Parse(c.CatalogURL); err == nil {
		password, _ := catalog.User.Password()
		private.Secrets = append(private.Secrets, password)
	}
	release := external.Protect(private)
	s.onClose(func() error {
		release()
		return nil
	})
}
