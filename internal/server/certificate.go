package server

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"
)

// certificatePeriod is how often, at most, the certificate's files are read again.
const certificatePeriod = time.Second

// certificate follows its files, so that one which is renewed is used without a restart.
type certificate struct {
	certificateFile, keyFile string
	log                      *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
	failing bool
}

// get keeps the last good pair while the files are unreadable, or only one of them has been replaced.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < certificatePeriod {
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
