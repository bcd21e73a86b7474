package server

import (
	"crypto/tls"
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

// pushKafka is how to reach the brokers that hold pushed events.
type pushKafka struct {
	connection kafka.Config
	keyFile    string
}

func (c *Config) loadPushKafka() (loaded pushKafka, err error) {
	if len(c.Kafka) == 0 {
		return loaded, nil
	}
	properties := map[string]any{}
	if c.KafkaProperties != "" && (json.Unmarshal([]byte(c.KafkaProperties), &properties) != nil || properties == nil) {
		return loaded, errs.Invalid(`--kafka-properties must be a JSON object, such as {"security.protocol": "SSL"}`)
	}
	properties["bootstrap.servers"] = strings.Join(c.Kafka, ",")
	loaded.keyFile, _ = properties["ssl.keystore.location"].(string)
	if loaded.connection, err = kafka.ParseConfig(properties); err != nil {
		return loaded, errs.Invalid("--kafka or --kafka-properties: %w", err)
	}
	return loaded, nil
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
