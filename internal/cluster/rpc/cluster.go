package rpc

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
)

// protocolVersion changes when frames or headers do. A call whose messages change incompatibly takes a new name.
const protocolVersion = "1"

// PathPrefix is where a Server expects to be mounted.
const PathPrefix = "/internal/"

const (
	versionHeader = "Ogham-Protocol"
	proofHeader   = "Ogham-Proof"
	timeoutHeader = "Ogham-Timeout" // a duration, as clocks may differ
	seenHeader    = "Ogham-Seen"
)

// Cluster is what both ends of a call have in common.
type Cluster struct {
	Secret  string      // without one, a server refuses every call
	TLS     *tls.Config // how to verify servers; nil for plain HTTP
	Catalog Progress    // optional
}

// Progress is how far a process has followed the catalog.
type Progress interface {
	Seen() int64
	// CatchUp waits until Seen has reached seen, unless the catalog is down.
	CatchUp(ctx context.Context, seen int64)
}

// Scheme returns http or https.
func (c Cluster) Scheme() string {
	if c.TLS != nil {
		return "https"
	}
	return "http"
}

const (
	byCaller = "caller"
	byServer = "server"
)

// proof shows that one side knows the secret. It is good for a single server's address, so a stranger who
// listens where a server used to be learns nothing that opens another.
func (c Cluster) proof(side, address string) string {
	mac := hmac.New(sha256.New, []byte(c.Secret))
	mac.Write([]byte(side + " " + address))
	return hex.EncodeToString(mac.Sum(nil))
}

func (c Cluster) seen() int64 {
	if c.Catalog == nil {
		return 0
	}
	return c.Catalog.Seen()
}

func (c Cluster) catchUp(ctx context.Context, seen int64) {
	if c.Catalog != nil {
		c.Catalog.CatchUp(ctx, seen)
	}
}
