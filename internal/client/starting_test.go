package client

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync"
	"testing"
	"time"
)

func TestAwaitsAServerThatIsStarting(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		_, _ = reply.Write([]byte(`{"accepted": 1}`))
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	if err := server.Listener.Close(); err != nil {
		t.Fatal(err)
	}
	client, err := New(address, "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.AwaitingStart(redialPause).Push(t.Context(), "t", "", nil); !errors.Is(err, ErrNobodyListens) {
		t.Fatalf("with no server: %v", err)
	}

	// The server starts only once a connection has been refused.
	start := sync.OnceFunc(func() {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Error(err)
			return
		}
		server.Listener = listener
		server.Start()
	})
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectDone: func(string, string, error) { start() }})
	if pushed, err := client.AwaitingStart(time.Minute).Push(ctx, "t", "", nil); err != nil || pushed.Accepted != 1 {
		t.Fatalf("got %+v, %v", pushed, err)
	}
}
