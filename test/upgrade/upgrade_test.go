// Package upgrade opens data folders that were written earlier, each by a server that was then killed.
//
// testdata/latest.zip uses all that this version can store, and "go test ./test/upgrade -write latest" writes it anew.
// At a release, keep a copy under the release's number. Those copies never change.
package upgrade

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	database "database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/server"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
)

const (
	adminToken   = "token-of-the-test-operator"
	manifestFile = "answers.json"
	latest       = "testdata/latest.zip"
)

// manifest is what the writer of a folder left beside it.
type manifest struct {
	Addresses []string // of the test's own servers, which the catalog names
	Answers   []answer
}

type answer struct {
	request
	Reply any
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustGet[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func decode(r io.Reader, into any) error {
	decoder := json.NewDecoder(r)
	decoder.UseNumber()
	return decoder.Decode(into)
}

type session struct {
	*testing.T
	url string
}

func (s session) call(r request) (reply any, err error) {
	method, path, _ := strings.Cut(r.Line, " ")
	sent := mustGet(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(r.Body)))(s.T)
	sent.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Content-Type": {"application/json"}}
	if strings.HasSuffix(path, "/events") {
		sent.Header.Set("Idempotency-Key", metadata.NewID())
	}
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %.100s: %s", r.Line, r.Body, text)
	}
	_ = decode(strings.NewReader(string(text)), &reply) // not every reply is JSON
	return reply, err
}

func unpack(t *testing.T, path string) (dir string, written manifest) {
	archive, dir := mustGet(zip.OpenReader(path))(t), t.TempDir()
	defer archive.Close()
	must(t, os.CopyFS(dir, archive))
	must(t, decode(mustGet(archive.Open(manifestFile))(t), &written))
	return dir, written
}

func openCatalog(t *testing.T, dir string) *database.DB {
	return mustGet(database.Open("sqlite", filepath.Join(dir, "catalog.db")+"?_pragma=busy_timeout(10000)"))(t)
}

func alterCatalog(t *testing.T, dir, statement string, args ...any) {
	db := openCatalog(t, dir)
	defer db.Close()
	mustGet(db.ExecContext(t.Context(), statement, args...))(t)
}

// start serves a folder, with a stub wherever the catalog has an address that may be somebody else's by now.
func start(t *testing.T, dir string, written manifest, options metadata.Options) (session, *server.Server, error) {
	stub := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(stub.Close)
	for _, address := range written.Addresses {
		alterCatalog(t, dir, `UPDATE documents SET body = replace(body, $1, $2)`, address, stub.Listener.Addr().String())
	}
	s, err := server.Start(t.Context(), server.Config{
		DataDir: dir, Listen: "127.0.0.1:0", AdminToken: adminToken, Log: slog.New(slog.DiscardHandler), Catalog: options,
	})
	if err != nil {
		return session{}, nil, err
	}
	t.Cleanup(func() { _ = s.Close() }) // a test that cares has closed it
	return session{t, s.URL()}, s, nil
}

// covers reports whether a reply has all that an earlier one had. It may have more fields.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, field := range want {
			ok = ok && covers(object[key], field)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, covers)
	case string:
		text, ok := got.(string)
		return ok && loopback.ReplaceAllString(text, "") == loopback.ReplaceAllString(want, "")
	}
	return got == want
}

var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func (s session) check(written manifest) {
	for _, a := range written.Answers {
		if got, err := s.call(a.request); err != nil || !covers(got, a.Reply) {
			s.Errorf("%s %s gives\n%v (%v)\nand gave\n%v", a.Line, a.Body, got, err, a.Reply)
		}
	}
}

func problemsIn(t *testing.T, dir string) (problems []string) {
	must(t, storage.VerifyFolder(t.Context(), dir, "", func(update verify.Update) error {
		for _, finding := range update.Findings {
			problems = append(problems, finding.Problem)
		}
		return nil
	}))
	return problems
}

func TestEveryFolderOpensWhole(t *testing.T) {
	for _, path := range mustGet(filepath.Glob("testdata/*.zip"))(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir, written := unpack(t, path)
			// The first transaction brings the catalog's format up to date. It fails, and then only seems to.
			for _, commits := range []bool{false, true} {
				_, _, err := start(t, dir, written, metadata.Options{Committing: func(commit func() error) error {
					if commits {
						must(t, commit())
					}
					return syscall.EIO
				}})
				if !errors.Is(err, syscall.EIO) {
					t.Fatalf("a start whose catalog fails gave %v", err)
				}
				if problems := problemsIn(t, dir); problems != nil {
					t.Fatal(problems)
				}
			}
			for range 2 {
				s, running, err := start(t, dir, written, metadata.Options{})
				must(t, err)
				s.check(written)
				mustGet(s.call(sql("INSERT INTO more SELECT * FROM history PARTITIONED BY DAY")))(t)
				mustGet(s.call(push("more", numbered(0, 1))))(t)
				must(t, running.Close())
				if problems := problemsIn(t, dir); problems != nil {
					t.Fatal(problems)
				}
			}
		})
	}
}

// clusterOnly names the tables and kinds that a data folder's own catalog never fills.
var clusterOnly = []string{"identity", "recent_writes", "placement"}

// checkComplete fails unless a folder uses every kind of file and document, and every table of this version's catalog.
func checkComplete(t *testing.T, dir string) error {
	fresh := t.TempDir()
	must(t, mustGet(metadata.OpenSQLite(t.Context(), filepath.Join(fresh, "catalog.db"), metadata.Options{}))(t).Close())
	today, db := openCatalog(t, fresh), openCatalog(t, dir)
	defer today.Close()
	defer db.Close()
	var tables string
	must(t, today.QueryRowContext(t.Context(), `SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`).Scan(&tables))
	var missing []string
	require := func(name, query string) {
		if !slices.Contains(clusterOnly, name) && db.QueryRowContext(t.Context(), query).Scan(new(int)) != nil {
			missing = append(missing, name)
		}
	}
	for table := range strings.FieldsSeq(tables) {
		require(table, `SELECT 1 FROM "`+table+`"`)
	}
	for _, kind := range metadata.Kinds() {
		require(kind, `SELECT 1 FROM documents WHERE body <> 'null' AND kind = '`+kind+`'`)
	}
	require("modification files", `SELECT 1 FROM segments WHERE deletions_key <> '' AND state = 'used'`)
	require("state files", `SELECT 1 FROM documents WHERE body LIKE '%`+metadata.StateFileSuffix+`"%'`)
	if missing != nil {
		return fmt.Errorf("the folder has none of %q", missing)
	}
	return nil
}

func TestTheLatestFolderHasEverything(t *testing.T) {
	dir, _ := unpack(t, latest)
	if err := checkComplete(t, dir); err != nil {
		t.Errorf(`%v: add to the script, and run "go test ./test/upgrade -write latest"`, err)
	}
}

func TestNewerFormatsAreRefused(t *testing.T) {
	const versionAt = 8
	raise := func(data []byte) { data[versionAt]++ }
	for _, c := range []struct {
		files, query string
		raise        func(data []byte)
	}{
		{"segments/*/*/*.segment", "SELECT * FROM typed", raise},
		{"logs/*/*/*.log", "SELECT * FROM documents", raise},
		{"segments/*/*/*.deletions", "SELECT * FROM history", func(data []byte) {
			for entry := range strings.SplitSeq(string(data), "OGHAMDEL") {
				if end := len(entry) + versionAt - 4; entry != "" {
					raise(data)
					binary.LittleEndian.PutUint32(data[end:], crc32.Checksum(data[:end], crc32.MakeTable(crc32.Castagnoli)))
					data = data[end+4:]
				}
			}
		}},
	} {
		dir, written := unpack(t, latest)
		for _, path := range mustGet(filepath.Glob(filepath.Join(dir, c.files)))(t) {
			data := mustGet(os.ReadFile(path))(t)
			c.raise(data)
			must(t, os.WriteFile(path, data, 0o600))
		}
		wantRefusal(t, c.files, problemsIn(t, dir))
		s, running, err := start(t, dir, written, metadata.Options{})
		must(t, err)
		_, err = s.call(sql(c.query))
		wantRefusal(t, c.files, err)
		_ = running.Close() // it may not be able to publish
	}

	var archive bytes.Buffer
	entries, newer := tar.NewWriter(&archive), `{"version":1000}`
	must(t, entries.AddFS(fstest.MapFS{"catalog.db": {}, "ogham-backup.json": {Data: []byte(newer)}}))
	_, err := backup.Restore(t.Context(), &archive, t.TempDir())
	wantRefusal(t, "a backup", err)

	dir, written := unpack(t, latest)
	alterCatalog(t, dir, `INSERT INTO format VALUES (1000)`)
	_, _, err = start(t, dir, written, metadata.Options{})
	wantRefusal(t, "the catalog", err)
	wantRefusal(t, "the catalog", storage.VerifyFolder(t.Context(), dir, "", nil))
}

var refusal = regexp.MustCompile(`version \d+, and this release reads .*version \d+.*(newer|upgrade)`)

func wantRefusal(t *testing.T, what string, got any) {
	t.Helper()
	if !refusal.MatchString(fmt.Sprint(got)) {
		t.Errorf("a newer format of %s gave: %v", what, got)
	}
}

func TestDamagedStateFilesAreFound(t *testing.T) {
	dir, _ := unpack(t, latest)
	for _, path := range mustGet(filepath.Glob(filepath.Join(dir, "segments/*/*/*/*"+metadata.StateFileSuffix)))(t) {
		data := mustGet(os.ReadFile(path))(t)
		data[0] ^= 1
		must(t, os.WriteFile(path, data, 0o600))
	}
	if problems := problemsIn(t, dir); len(problems) == 0 {
		t.Error("nothing was found")
	}
}
