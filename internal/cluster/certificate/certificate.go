// Package certificate gives a server its TLS settings, for taking calls and for calling its peers.
package certificate

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// period is how often, at most, the certificate's files are read again.
const period = time.Second

// Load reads PEM files, and returns nil settings if none is named. The client trusts the server's own certificate, and those
// that the authority has signed or, without one, the system's.
func Load(certificateFile, keyFile, authorityFile string, log *slog.Logger) (server, client *tls.Config, err error) {
	if certificateFile+keyFile+authorityFile == "" {
		return nil, nil, nil
	}
	own, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return nil, nil, errs.Invalid("TLS needs a certificate in --tls-cert and its key in --tls-key: %v", err)
	}
	trusted, err := authorities(authorityFile)
	if err != nil {
		return nil, nil, err
	}
	trusted.AddCert(own.Leaf)
	followed := &renewable{certificateFile: certificateFile, keyFile: keyFile, log: log, current: &own}
	return &tls.Config{GetCertificate: followed.get}, &tls.Config{RootCAs: trusted}, nil
}

func authorities(file string) (*x509.CertPool, error) {
	if file == "" {
		return x509.SystemCertPool()
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, errs.Invalid("cannot read --tls-ca: %v", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, errs.Invalid("%s holds no certificate in PEM form", file)
	}
	return pool, nil
}

// renewable follows its files, so that a certificate which is renewed is used without a restart.
type renewable struct {
	certificateFile, keyFile string
	log                      *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
	failing bool
}

// get keeps the last good pair while the files are unreadable, or only one of them has been replaced.
func (c *renewable) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < period {
		return c.current, nil
	}
	loaded, err := tls.LoadX509KeyPair(c.certificateFile, c.keyFile)
	if err == nil {
		c.current = &loaded
	} else if !c.failing {
		c.log.Warn("cannot load the TLS certificate again, so the old one stays in use", "error", err)
	}
	c.read, c.failing = time.Now(), err != nil
	return c.current, nil
}
