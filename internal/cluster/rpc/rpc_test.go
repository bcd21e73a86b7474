package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

type progress struct{ atomic.Int64 }

func (p *progress) Seen() int64                           { return p.Load() }
func (p *progress) CatchUp(_ context.Context, seen int64) { p.Store(max(p.Load(), seen)) }

func connect(t *testing.T, caller, callee Cluster) (*Server, Conn, *httptest.Server) {
	web := httptest.NewUnstartedServer(nil)
	server, client := NewServer(callee, web.Listener.Addr().String()), NewClient(caller)
	web.Config.Handler = server
	Configure(web.Config)
	web.Start()
	t.Cleanup(func() { client.Close(); web.CloseClientConnections(); web.Close() })
	return server, client.To(server.address), web
}

var (
	member  = Cluster{Secret: "shared"}
	errMark = Sentinel("mark", errs.New(errs.Conflict, "marked"))
)

const echo = Unary[string, string]("echo")

func TestCallsCarryDeadlinesAndTheCatalogsProgress(t *testing.T) {
	var caller, callee progress
	caller.Store(5)
	server, conn, _ := connect(t, Cluster{Secret: "s", Catalog: &caller}, Cluster{Secret: "s", Catalog: &callee})
	echo.Handle(server, func(ctx context.Context, text string) (string, error) {
		_, limited := ctx.Deadline()
		return fmt.Sprint(text, callee.Add(1), limited), nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if reply, err := echo.Call(ctx, conn, "é"); reply != "é6 true" || err != nil || caller.Load() != 6 {
		t.Errorf("got %q, %v, and the caller is at %d", reply, err, caller.Load())
	}
}

func TestEveryKindOfErrorSurvives(t *testing.T) {
	for kind := range errs.Forbidden + 1 {
		if got := errs.KindOf(failureOf(errs.New(kind, "no")).rebuild()); got != kind {
			t.Errorf("kind %d arrived as %d", kind, got)
		}
	}
}

func TestErrorsSurvive(t *testing.T) {
	server, conn, _ := connect(t, member, member)
	sent := errs.At(errs.Position{Line: 2, Column: 3}, fmt.Errorf("while reading: %w", errMark))
	echo.Handle(server, func(context.Context, string) (string, error) { return "", sent })
	err := echo.Do(t.Context(), conn, "")
	if !errors.Is(err, errMark) || err.Error() != sent.Error() || errs.KindOf(err) != errs.Conflict || errs.PositionOf(err) != errs.PositionOf(sent) {
		t.Errorf("%v arrived as %v", sent, err)
	}
}

func TestOnlyMembersAreServed(t *testing.T) {
	for _, secrets := range [][2]string{{"one", "other"}, {"", "other"}, {"", ""}} {
		server, conn, _ := connect(t, Cluster{Secret: secrets[0]}, Cluster{Secret: secrets[1]})
		echo.Handle(server, func(context.Context, string) (string, error) { t.Error("the handler ran"); return "", nil })
		if err := echo.Do(t.Context(), conn, ""); err == nil || !strings.Contains(err.Error(), "cluster secret") {
			t.Errorf("%q: got %v", secrets, err)
		}
	}
}

func TestAStoppedServerIsUnavailable(t *testing.T) {
	_, conn, web := connect(t, member, member)
	web.Close()
	if err := echo.Do(t.Context(), conn, ""); !errors.Is(err, ErrNotSent) || errs.KindOf(err) != errs.Unavailable {
		t.Errorf("got %v", err)
	}
}

func TestClosingAStreamCancelsItsHandler(t *testing.T) {
	const endless = Stream[None]("endless")
	server, conn, _ := connect(t, member, member)
	ended := make(chan error)
	endless.Handle(server, func(ctx context.Context, _ None, send Send) error {
		err := send([]byte("first"))
		<-ctx.Done()
		ended <- err
		return nil
	})
	frames, err := endless.Open(t.Context(), conn, None{})
	if err != nil {
		t.Fatal(err)
	}
	frame, err := frames.Next()
	frames.Close()
	if err = errors.Join(err, <-ended); string(frame) != "first" || err != nil {
		t.Errorf("got %q, %v", frame, err)
	}
}

func TestEitherEndCanFailAnUpload(t *testing.T) {
	const count = Upload[int, int]("count")
	server, conn, _ := connect(t, member, member)
	count.Handle(server, func(_ context.Context, limit int, frames *Frames) (n int, err error) {
		for ; n < limit; n++ {
			if _, err := frames.Next(); errors.Is(err, io.EOF) {
				return n, nil
			} else if err != nil {
				return 0, err
			}
		}
		return 0, errMark
	})
	for _, c := range []struct {
		limit          int
		produced, want error
	}{{1000, nil, nil}, {1000, errMark, errMark}, {1, nil, errMark}} {
		n, err := count.Call(t.Context(), conn, c.limit, func(send Send) error {
			for range 100 {
				if err := send(make([]byte, 100_000)); err != nil {
					return err
				}
			}
			return c.produced
		})
		if !errors.Is(err, c.want) || err == nil && n != 100 {
			t.Errorf("%+v: got %d, %v", c, n, err)
		}
	}
}

func TestCutOrDamagedFramesNeverEndCleanly(t *testing.T) {
	var wire bytes.Buffer
	out := &frameWriter{to: &wire}
	if err := errors.Join(out.sendNow([]byte("rows")), out.sendNow(nil), out.end(nil, 1)); err != nil {
		t.Fatal(err)
	}
	outcome := func(data []byte) (err error) {
		for frames := (&Frames{ctx: t.Context(), body: bytes.NewReader(data)}); err == nil; {
			_, err = frames.Next()
		}
		return err
	}
	if err := outcome(wire.Bytes()); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	for i := range wire.Len() {
		flipped := bytes.Clone(wire.Bytes())
		flipped[i] ^= 1
		for _, err := range []error{outcome(wire.Bytes()[:i]), outcome(flipped)} {
			if errors.Is(err, io.EOF) || errs.KindOf(err) != errs.Unavailable {
				t.Errorf("at byte %d: %v", i, err)
			}
		}
	}
}
