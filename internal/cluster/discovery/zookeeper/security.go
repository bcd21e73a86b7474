package zookeeper

import (
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
)

// handshakeTimeout is on top of the second that the library allows for connecting.
const handshakeTimeout = 2 * time.Second

func (c *Client) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	if c.config.TLS == nil {
		return net.DialTimeout(network, address, timeout)
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout + handshakeTimeout}, Config: c.config.TLS}
	conn, err := dialer.Dial(network, address)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		c.config.Log.Warn("cannot trust ZooKeeper", "address", address, "error", err)
	}
	return conn, err
}

// logIn calls done, under the client's lock, if it succeeds. It fails only with the connection.
func (c *Client) logIn(conn *zk.Conn, done func()) {
	if conn.AddAuth("digest", []byte(c.config.Login)) == nil {
		c.update(func(s *state) {
			done()
			c.noteSession(s, conn, conn.State() == zk.StateHasSession)
		})
	}
}

// rights returns who may use a new node. Folders above the cluster's are shared with other clusters.
func (c *Client) rights(node string) []zk.ACL {
	if c.config.Login == "" || len(node) < len(c.root) {
		return zk.WorldACL(zk.PermAll)
	}
	return zk.AuthACL(zk.PermAll)
}

// restrict closes the folders that the cluster made before it had a login.
func (c *Client) restrict() error {
	s := c.current()
	if s.refused {
		return errs.Invalid("ZooKeeper refuses access to %s: give every server of the cluster the same --zookeeper-login", c.root)
	}
	if c.config.Login == "" {
		return nil
	}
	folders := []string{c.root}
	for _, role := range discovery.Roles {
		folders = append(folders, c.folder(role))
	}
	for _, folder := range folders {
		if _, err := s.conn.SetACL(folder, c.rights(folder), -1); err != nil {
			return errs.New(errs.Unavailable, "cannot restrict %s in ZooKeeper to the login: %w", folder, err)
		}
	}
	return nil
}
