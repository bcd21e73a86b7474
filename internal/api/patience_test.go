package api

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// outcomeWith returns what a handler reports of a client that sends some text, and then neither sends nor reads.
func outcomeWith(t *testing.T, sent string, handle func(http.ResponseWriter, *http.Request) error) error {
	const brief = 20 * time.Millisecond
	outcome := make(chan error, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Patience{Body: brief, Write: brief}.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { outcome <- handle(w, r) }), w, r)
	}))
	defer server.Close()
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	fmt.Fprint(connection, "POST / HTTP/1.1\r\nHost: a\r\n"+sent)
	return <-outcome
}

func TestAClientThatStopsSendingIsRefused(t *testing.T) {
	err := outcomeWith(t, "Content-Length: 9\r\n\r\nSELECT", func(_ http.ResponseWriter, r *http.Request) error {
		_, err := WholeBody(io.ReadAll(r.Body))
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "did not arrive in time") {
		t.Errorf("got %v", err)
	}
}

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	err := outcomeWith(t, "\r\n", func(w http.ResponseWriter, _ *http.Request) (err error) {
		for piece := make([]byte, 1<<20); err == nil; {
			_, err = w.Write(piece)
		}
		return err
	})
	if !strings.Contains(err.Error(), "timeout") {
		t.Errorf("got %v", err)
	}
}

func TestASlowHandlerIsNotCutOff(t *testing.T) {
	err := outcomeWith(t, "Content-Length: 1\r\n\r\n1", func(w http.ResponseWriter, r *http.Request) error {
		if _, err := WholeBody(io.ReadAll(r.Body)); err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
		return r.Context().Err()
	})
	if err != nil {
		t.Error(err)
	}
}
