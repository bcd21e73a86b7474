package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

func TestPushWaitsForABusyServer(t *testing.T) {
	bodies := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bodies <- string(body); len(bodies) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(w, `{"accepted":1}`)
	}))
	defer server.Close()
	client, _ := New(server.URL, "")
	pushed, err := client.Push(t.Context(), "t", "", []byte("{}"))
	if err != nil || pushed.Accepted != 1 || len(bodies) != 2 || !slices.Equal([]string{<-bodies, <-bodies}, []string{"{}", "{}"}) {
		t.Errorf("got %v, %v", pushed, err)
	}
}
