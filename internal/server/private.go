package server

import (
	"net/url"

	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/statement/export"
)

// protectSecrets keeps specs from the server's own data and credentials.
func (s *Server) protectSecrets() {
	c := &s.config
	private := external.Private{
		Places:  append(export.Places{Folder: c.ExportDir, Buckets: c.ExportBuckets}.OfTenants(), c.DataDir, c.DeepStorage, c.TLSKey, c.ConfigFile, s.pushKafka.keyFile),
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
