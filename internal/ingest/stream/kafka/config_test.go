package kafka

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream/streamtest"
)

type props = map[string]any

const loginModule = "org.apache.kafka.common.security.plain.PlainLoginModule required "

func with(base, changes props) props {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func TestConfigIsRefusedByName(t *testing.T) {
	base := props{
		"bootstrap.servers": "PLAINTEXT://a.example:9092, [::1]:9092", "security.protocol": "sasl_ssl", "sasl.mechanism": "SCRAM-SHA-256",
		"sasl.jaas.config": loginModule + `username=u password="hunter2";`, "max.poll.records": 500.0, "enable.auto.commit": false,
	}
	_, err := ParseConfig(base)
	check(t, err)
	for _, test := range []struct {
		name  string
		value any
	}{
		{"bootstrap.servers", ""}, {"bootstrap.servers", "no-port"}, {"isolation.level", "dirty"}, {"security.protocol", "TLS"},
		{"security.providers", "x"}, {"max.partition.fetch.bytes", -1}, {"value.deserializer", "com.example.Decrypt"},
		{"sasl.mechanism", ""}, {"sasl.mechanism", "OAUTHBEARER"}, {"sasl.login.callback.handler.class", "x"},
		{"sasl.jaas.config", loginModule + `username="u" password="hunter2`},
		{"sasl.jaas.config", loginModule + `password="hunter2";`},
		{"sasl.jaas.config", loginModule + `username="u" password="hunter2" tokenauth=true;`},
		{"sasl.jaas.config", loginModule + "username='u' password='hunter2\a';"},
		{"sasl.jaas.config", `com.sun.security.auth.module.Krb5LoginModule required username="u" password="hunter2";`},
		{"ssl.truststore.type", "JKS"}, {"ssl.truststore.location", filepath.Join(t.TempDir(), "absent")}, {"ssl.key.password", "hunter2"},
		{"ssl.cipher.suites", "x"}, {"ssl.enabled.protocols", "TLSv1"}, {"druid.dynamic.config.provider", props{"type": "environment"}},
	} {
		_, err := ParseConfig(with(base, props{test.name: test.value}))
		if errs.KindOf(err) == errs.Internal || !strings.Contains(err.Error(), test.name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s = %v gave %v", test.name, test.value, err)
		}
	}
}

func TestSASL(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		cluster := fakeCluster(t, kfake.SeedTopics(1, "events"), kfake.EnableSASL(), kfake.Superuser(mechanism, "user", `a "b"; c=\`))
		topic := testTopic{cluster.ListenAddrs()[0], "events"}
		good := props{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism,
			"sasl.jaas.config": loginModule + "\n username='user'\n" + `password = "a \"b\"; c=\\";`}
		streamtest.WantBounds(t, topic.open(t, good), 0, 0)

		log := topic.open(t, with(good, props{"sasl.jaas.config": loginModule + "username=user password=wrong;"}))
		log.retryFor = 0
		if _, err := log.Partitions(t.Context()); err == nil || !strings.Contains(err.Error(), "SASL") {
			t.Errorf("%s with a wrong password gave %v", mechanism, err)
		}
	}
}

func selfSigned(t *testing.T, addresses ...net.IP) (certificatePEM, keyPEM string) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: addresses}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestTLS(t *testing.T) {
	clientCertificate, clientKey := selfSigned(t)
	keystore := filepath.Join(t.TempDir(), "client.pem")
	check(t, os.WriteFile(keystore, []byte(clientKey+clientCertificate), 0o600))
	serve := func(addresses ...net.IP) (testTopic, props) {
		certificate, key := selfSigned(t, addresses...)
		identity, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		check(t, err)
		cluster := fakeCluster(t, kfake.SeedTopics(1, "events"),
			kfake.TLS(&tls.Config{Certificates: []tls.Certificate{identity}, ClientAuth: tls.RequireAnyClientCert}))
		return testTopic{cluster.ListenAddrs()[0], "events"}, props{"security.protocol": "SSL", "ssl.keystore.location": keystore,
			"ssl.truststore.certificates": strings.ReplaceAll(certificate, "\n", " ")}
	}
	named, trustNamed := serve(net.IPv4(127, 0, 0, 1))
	nameless, trustNameless := serve()
	anyName := props{"ssl.endpoint.identification.algorithm": ""}

	streamtest.WantBounds(t, named.open(t, trustNamed), 0, 0)
	streamtest.WantBounds(t, nameless.open(t, with(trustNameless, anyName)), 0, 0)
	for _, log := range []*Log{named.open(t, trustNameless), nameless.open(t, trustNameless), nameless.open(t, with(trustNamed, anyName))} {
		if _, err := log.Partitions(t.Context()); errs.KindOf(err) != errs.BadRequest || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("a wrong certificate gave %v", err)
		}
	}
}
