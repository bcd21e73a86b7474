package endtoend

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// example runs a program of examples/ against the server until it has printed a text, does then, and interrupts it.
func (s *server) example(name, printed string, then func()) {
	program := filepath.Join(s.folder, name)
	if output, err := exec.Command("go", "build", "-C", "../../examples", "-buildvcs=false", "-o", program, "./"+name).CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
	process := s.command(s.Context())
	process.Path, process.Stderr = program, s.Output()
	out, err := process.StdoutPipe()
	check(s.T, err)
	check(s.T, process.Start())
	for lines := bufio.NewScanner(out); !strings.Contains(lines.Text(), printed); {
		if !lines.Scan() {
			s.Fatalf("it ended without printing %q: %v", printed, process.Wait())
		}
	}
	then()
	check(s.T, process.Process.Signal(os.Interrupt))
	check(s.T, process.Wait())
}

// awaitAnswer waits for a query's rows, on a table that may not exist yet.
func (s *server) awaitAnswer(query, rows string) {
	s.Helper()
	eventually(s.T, func() any {
		got, _ := s.client.Select(s.Context(), query)
		return got
	}, rows)
}

func TestTheAdvertisingExample(t *testing.T) {
	s := newUser(t).serve()
	for _, hours := range []string{"60000", "120000"} { // a second run adds to the first
		s.example("advertising", "/#/dashboards/advertising", func() {
			s.awaitAnswer("SELECT COUNT(*) > "+hours+", COUNT(DISTINCT campaign) FROM impressions", "[[true 4]]")
			s.follow("examples/advertising/README.md")
		})
	}
}

func TestTheServiceExample(t *testing.T) {
	s := newUser(t).serve()
	s.example("service", "Alert firing for payments", func() {
		s.awaitAnswer(`SELECT DISTINCT l.service, l.body, caller.service FROM otel_logs l JOIN otel_spans s ON l.span_id = s.span_id
			JOIN otel_spans caller ON s.parent_span_id = caller.span_id`, "[[payments the bank timed out shop]]")
		s.follow("examples/service/README.md")
	})
}
