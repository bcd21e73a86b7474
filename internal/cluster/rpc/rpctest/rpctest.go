// Package rpctest connects a client to a server on loopback, for tests of calls.
package rpctest

import (
	"net/http/httptest"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
)

// Pair returns a server with no calls yet, and the way to it. Both last as long as the test.
func Pair(t testing.TB) (*rpc.Server, rpc.Conn) {
	cluster, web := rpc.Cluster{Secret: "a secret for tests"}, httptest.NewUnstartedServer(nil)
	address := web.Listener.Addr().String()
	server, client := rpc.NewServer(cluster, address), rpc.NewClient(cluster)
	web.Config.Handler = server
	rpc.Configure(web.Config)
	web.Start()
	t.Cleanup(func() {
		client.Close()
		web.CloseClientConnections()
		web.Close()
	})
	return server, client.To(address)
}
