package endtoend

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/sql"
)

// A page's examples run in order, in one shell, against a new server. What they take for granted is made by the page's
// script in testdata/manual. The words after a block's fence say what is done with it:
//
//	sh, sql [dialect]   it runs, and must succeed
//	json reply          it is what the block before it printed last
//	sql elsewhere       it needs another system, so it is only parsed; sh elsewhere is skipped
//	json                it is valid, unless it has an ellipsis
var fenced = regexp.MustCompile("(?ms)^```([a-z ]*)\n(.*?)^```$")

// prelude fails on HTTP errors, and gives what would run for ever a second. The server is running already, so
// commands that build one are skipped, and those that start one only have their flags checked.
const prelude = `set -euo pipefail; shopt -s expand_aliases
briefly() { "$@" & sleep 1; kill $!; wait $! || true; }
curl() { if [ "$1" = -N ]; then briefly "$(type -P curl)" -fsS "$@"; else command curl --fail-with-body -sS "$@"; fi; }
ogham() { case $1 in tail) briefly "$(type -P ogham)" "$@" ;; serve | demo) command ogham "$@" --help ;; *) command ogham "$@" ;; esac; }
go() { :; }
push() { curl "$OGHAM_URL/api/v1/tables/$1/events" -d "$2"; }
`

func TestTheManualsExamples(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	check(t, err)
	for _, page := range append(pages, "../../README.md") {
		if text, _ := os.ReadFile(page); fenced.Match(text) {
			t.Run(filepath.Base(page), func(t *testing.T) { newUser(t).serve().follow(strings.TrimPrefix(page, "../../")) })
		}
	}
}

func (s *server) follow(page string) {
	if _, err := exec.LookPath("curl"); err != nil {
		s.Skip(err)
	}
	text, err := os.ReadFile("../../" + page)
	check(s.T, err)
	given, _ := os.ReadFile("testdata/manual/" + strings.TrimSuffix(strings.TrimPrefix(page, "docs/"), ".md") + ".sh") // most pages need none
	script, replies := prelude+string(given), map[string]string{}
	for i, block := range fenced.FindAllStringSubmatch(string(text), -1) {
		output := fmt.Sprintf("block-%d", i)
		switch kind, body := block[1], block[2]; kind {
		case "sh":
			script += fmt.Sprintf("{\n%s} > %s\n", body, output)
		case "sql", "sql nrql", "sql mysql":
			script += fmt.Sprintf("ogham %s > %s <<'END'\n%sEND\n", strings.Replace(kind, " ", " --dialect ", 1), output, body)
		case "sql elsewhere":
			for statement := range strings.SplitSeq(body, ";\n") {
				if _, err := sql.Parse(statement); err != nil && statement != "" {
					s.Errorf("%s: %v", statement, err)
				}
			}
		case "json reply":
			replies[fmt.Sprintf("block-%d", i-1)] = body
		case "json":
			if !strings.Contains(body, "…") && lastJSON(body) == nil && lastJSON("{"+body+"}") == nil {
				s.Errorf("this is not JSON: %s", body)
			}
		}
	}
	s.runScript(s.standIns().Replace(script))
	for output, reply := range replies {
		printed, err := os.ReadFile(filepath.Join(s.folder, output))
		check(s.T, err)
		want(s.T, lastJSON(string(printed)), lastJSON(reply))
	}
}

// standIns replaces the addresses and folders that the manual names with the test's own.
func (s *server) standIns() *strings.Replacer {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(s.T, err)
	s.Cleanup(kafka.Close)
	web := httptest.NewServer(http.FileServer(http.Dir(s.folder)))
	s.Cleanup(web.Close)
	address := strings.TrimPrefix(s.url, "http://")
	return strings.NewReplacer(
		"localhost:8888", address, "127.0.0.1:8888", address, "localhost:9092", kafka.ListenAddrs()[0], "127.0.0.1:9092", kafka.ListenAddrs()[0],
		"http://localhost:9000", web.URL, "https://example.com", web.URL, "'/data/", "'"+s.folder+"/", "'/srv/", "'"+s.folder+"/")
}

func (s *server) runScript(script string) {
	for _, address := range regexp.MustCompile(`(--oidc-issuer )?\b\w+://[^\s'"]*|ogham import \S+`).FindAllStringSubmatch(script, -1) {
		if !strings.HasPrefix(address[0], "http://127.0.0.1:") && address[1] == "" { // serve, with its issuer, does not run
			s.Fatalf("an example that runs would call on another system (%s); mark it as elsewhere", address[0])
		}
	}
	s.write("page.sh", script)
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-x", "page.sh")
	shell.Dir, shell.Env = s.folder, append(s.command(ctx).Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	shell.Stdin = strings.NewReader("her password\n")
	if trace, err := shell.CombinedOutput(); err != nil {
		s.Fatalf("%v, after:\n%s", err, trace[max(0, len(trace)-1200):])
	}
}

// lastJSON returns the last of a text's JSON values, or nil if it holds anything else.
func lastJSON(text string) (last any) {
	for values := json.NewDecoder(strings.NewReader(text)); values.More(); {
		if last = nil; values.Decode(&last) != nil {
			return nil
		}
	}
	return last
}
