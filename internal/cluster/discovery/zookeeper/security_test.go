package zookeeper

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

// behindTLS returns the settings for reaching ZooKeeper through a relay that speaks only TLS.
func behindTLS(t *testing.T, config Config) Config {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certified.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func(target string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", target); err == nil {
				go func() { _, _ = io.Copy(server, client); server.Close() }()
				go func() { _, _ = io.Copy(client, server); client.Close() }()
			}
		}
	}(config.Address)
	config.Address, config.TLS = listener.Addr().String(), &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AddCert(certified.Certificate())
	return config
}

func TestALoginKeepsOthersOut(t *testing.T) {
	earlier, _ := pair(t)
	config := behindTLS(t, earlier.config)
	config.Login = "ogham:secret"
	client, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	deposed, old := lead(t, client, 1), client.current().conn
	if err := client.connect(); err != nil {
		t.Fatal(err)
	}
	old.Close()
	<-deposed
	if _, err := client.Campaign(t.Context(), discovery.Server{ID: "a", Role: discovery.Overlord, StartedMillis: 1}); err != nil {
		t.Errorf("in a new session: %v", err)
	}
	for _, config.Login = range []string{"", "ogham:guess"} {
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "refuses access") {
			t.Errorf("the login %q gave %v", config.Login, err)
		}
	}
}
