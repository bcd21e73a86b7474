package limits

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// mostRequests is the limit for memoryMB.
const mostRequests = 2 * memoryMB

// open starts a connection that sends some text, and then neither sends nor reads.
func (s *server) open(sent string) net.Conn {
	connection, err := net.Dial("tcp", s.address)
	check(s.T, err)
	s.Cleanup(func() { connection.Close() })
	check(s.T, connection.SetDeadline(time.Now().Add(patience)))
	_, _ = io.WriteString(connection, sent) // the server may have refused it already
	return connection
}

func request(path string, length int, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", path, length, body)
}

func (s *server) comesTo(path, body, start string) {
	s.Helper()
	for deadline := time.Now().Add(patience); !strings.HasPrefix(s.post(path, body), start); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("want %q, got %s", start, s.post(path, body))
		}
	}
}

func TestIdleConnectionsKeepNobodyOut(t *testing.T) {
	s := serve(t)
	oldest := s.open("")
	for range 2 * mostRequests {
		s.open("POST " + sqlPath + " HTTP/1.1\r\nHost: local")
	}
	if _, err := oldest.Read(make([]byte, 1)); err != io.EOF { //nolint:errorlint // never wrapped
		t.Errorf("the oldest connection gives %v", err)
	}
	s.carriesOn()
}

func TestTooManyUnfinishedRequests(t *testing.T) {
	s := serve(t)
	var unfinished []net.Conn
	for range mostRequests + 20 {
		unfinished = append(unfinished, s.open(request(sqlPath, 100, "SELECT")))
	}
	s.comesTo(sqlPath, "SELECT 1", "429 ")
	for _, connection := range unfinished[:100] {
		connection.Close()
	}
	s.comesTo(sqlPath, "SELECT 1", "200 ")
	s.carriesOn()
}

func TestLargeUnfinishedRequests(t *testing.T) {
	s, most := serve(t), request(sqlPath, 16<<20, strings.Repeat(" ", 15<<20))
	for range 30 {
		s.open(most)
	}
	s.carriesOn()
}

func TestLargeRequestsAtOnce(t *testing.T) {
	s, query := serve(t), listed("SELECT COUNT(*) FROM t WHERE n IN (@)", 100_000, "%d")()
	var all sync.WaitGroup
	for range 30 {
		all.Go(func() { s.wants(sqlPath, query, `^200 .*4096|^429 `) })
	}
	all.Wait()
	s.comesTo(sqlPath, query, "200 ")
	s.carriesOn()
}

func TestRepliesThatAreNeverRead(t *testing.T) {
	const endless = `{"query":"SELECT a.s, b.s, c.s FROM t a, t b, t c"}`
	const live = `{"query":"SELECT REPEAT(s, 500) FROM t"}`
	for path, body := range map[string]string{sqlPath: endless, "/api/v1/progressive": endless, "/api/v1/live": live} {
		t.Run(path, func(t *testing.T) {
			s := serve(t)
			for range 8 {
				status := make([]byte, len("HTTP/1.1 200"))
				if _, err := io.ReadFull(s.open(request(path, len(body), body)), status); err != nil || string(status) != "HTTP/1.1 200" {
					t.Fatalf("%s: %v", status, err)
				}
			}
			s.carriesOn()
		})
	}
}
