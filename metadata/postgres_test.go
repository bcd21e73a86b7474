package metadata

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// relay stands between a catalog and PostgreSQL, and breaks the connection at a commit when told to.
type relay struct {
	loseReply, loseRequest, down atomic.Bool
}

func (f *fixture) connectThrough(r *relay) *Catalog {
	location, err := url.Parse(f.url)
	f.want(err, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.want(err, nil)
	f.Cleanup(func() { listener.Close() })
	go func(target string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(client, target)
		}
	}(location.Host)
	location.Host, location.RawQuery = listener.Addr().String(), location.RawQuery+"&sslmode=disable"
	catalog, err := OpenPostgres(f.Context(), location.String(), Options{Now: f.Now})
	f.want(err, nil)
	f.Cleanup(func() { catalog.Close() })
	return catalog
}

func (r *relay) carry(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server); client.Close() }()
	for buffer := make([]byte, 1<<16); ; {
		n, err := client.Read(buffer)
		commit := bytes.Contains(buffer[:n], []byte("commit\x00"))
		if err != nil || r.down.Load() || commit && r.loseRequest.Swap(false) {
			return
		}
		if commit && r.loseReply.Swap(false) {
			client.Close()
		}
		_, _ = server.Write(buffer[:n])
	}
}

func newSharedFixture(t *testing.T) *fixture {
	postgrestest.New(t) // skips without a server
	return newFixture(t)
}

func TestALostCommitIsReadBack(t *testing.T) {
	f, r := newSharedFixture(t), new(relay)
	other := f.connectThrough(r)
	commit := func() error {
		_, err := other.Commit(t.Context(), Commit{Table: f.id, Add: []File{f.file(0, 1)}, Began: f.clock})
		return err
	}
	r.loseReply.Store(true)
	f.want([]any{commit(), r.loseReply.Load()}, []any{nil, false})
	r.loseRequest.Store(true)
	f.want(errs.KindOf(commit()), errs.Unavailable)
	f.want(len(f.Current(t.Context()).TableByID(f.id).Segments), 1)
}

func TestCurrentSeesEveryWriteOrElseTheLastOneSeen(t *testing.T) {
	f, r := newSharedFixture(t), new(relay)
	other := f.connectThrough(r)
	seen := func() int { return len(other.Current(t.Context()).TableByID(f.id).Segments) }
	for n := 1; n <= 5; n++ {
		f.add(f.file(0, 1))
		f.want(seen(), n)
	}
	r.down.Store(true)
	f.add(f.file(0, 1))
	f.want(seen(), 5)
	r.down.Store(false)
	f.want(seen(), 6)
}
