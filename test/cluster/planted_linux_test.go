package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

// A plant is a bug that is put into a copy of one source file, before a line of it. The product has no trace of it.
type plant struct {
	name, file string
	before     string
	statement  string
	verdict    string // what the ledger must come to
}

var plants = []plant{
	{"a repeated push is stored again", "internal/role/middlemanager/streaming/push_record.go",
		"return time.Duration(e.arrivalMillis-earlier.ArrivalMillis)", "return false", doubled},
	{"a query does not wait for acknowledged pushes", "internal/role/middlemanager/streaming/live.go",
		"return c.awaitPushes(ctx)", "return nil", lost},
	{"live rows that nobody serves are left out", "internal/role/broker/live.go",
		"return err\n\t\t}\n\t\tif len(groups) > 1", "return nil", wentBack},
	{"an upsert leaves the published row in sight", "internal/role/middlemanager/streaming/keyed_live.go",
		"live.Replaced = keys.RowsOf(", "return live, nil", doubled},
	{"the loser of a race to publish commits too", "metadata/stream.go",
		"if at, known := offsets[partition]; !known || at != from", "delete(offsets, partition); continue", doubled},
	{"a broker forgets what it has shown", "internal/cluster/serving/shown.go",
		"with := make([]Cut", "return open", wentBack},
	{"a standing query misses some rows", "internal/standing/feed.go",
		"f.dispatch(ctx, delta.Legs, to)", "if to[0]%7 == 0 { f.at = to; return true, more, nil }", neverWas},
	{"a replacement lacks a segment", "metadata/commit.go",
		"if rowsRemoved, err = w.overwrite(", "if len(commit.Add) > 1 { commit.Add = commit.Add[1:] }", neverWas},
}

// planted returns the files with their bugs, each of which is awake only if PLANTED_BUG names it.
func planted(t *testing.T, plants []plant) map[string]string {
	files := map[string]string{}
	for _, p := range plants {
		if files[p.file] == "" {
			source, err := os.ReadFile(filepath.Join(repository, p.file))
			if err != nil {
				t.Fatal(err)
			}
			files[p.file] = strings.Replace(string(source), "import (", `import (planted "os";`, 1)
		}
		if count := strings.Count(files[p.file], p.before); count != 1 {
			t.Fatalf("%s has %q %d times, so this needs a new place: %s", p.file, p.before, count, p.name)
		}
		bug := fmt.Sprintf("if planted.Getenv(\"PLANTED_BUG\") == %q { %s }\n", p.name, p.statement)
		files[p.file] = strings.Replace(files[p.file], p.before, bug+p.before, 1)
	}
	return files
}

// build makes the ogham program, with a clock that can be moved, and with bugs.
func build(t *testing.T, plants []plant) {
	overlay := map[string]string{}
	for _, name := range []string{"clock_linux_amd64.go", "clock_linux_amd64.s"} {
		overlay[filepath.Join(repository, "cmd/ogham", name)] = filepath.Join("testdata/clock", name)
	}
	write := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for file, source := range planted(t, plants) {
		overlay[filepath.Join(repository, file)] = write("planted.go", []byte(source))
	}
	list, _ := json.Marshal(map[string]any{"Replace": overlay}) // text cannot fail
	if err := execute("go", "build", "-overlay", write("overlay.json", list), "-ldflags=-s -w -checklinkname=0", "-o", program("ogham"), repository+"/cmd/ogham"); err != nil {
		t.Fatal(err)
	}
}

func TestEveryBugHasItsPlace(t *testing.T) { planted(t, plants) }

func TestPlantedBugsAreCaught(t *testing.T) {
	const maxRounds = 3
	n := startNetwork(t)
	build(t, plants)
	for _, bug := range plants {
		t.Run(bug.name, func(t *testing.T) {
			f, caught := startFire(t, n, bug.name, fireQueryTimeout), ""
			var wrong []string
			hidden := func() bool {
				wrong = append(wrong, f.takeFindings().wrong...)
				if at := slices.IndexFunc(wrong, func(finding string) bool { return strings.HasPrefix(finding, bug.verdict) }); at >= 0 {
					caught = wrong[at]
				}
				return caught == ""
			}
			f.lagReplicas()
			for round := 0; hidden(); round++ {
				if round == maxRounds {
					t.Fatalf("no answer was found to be %s; %d were wrong otherwise: %q", bug.verdict, len(wrong), wrong[:min(len(wrong), maxShown)])
				}
				f.strike(f.drawRound(), hidden)
			}
			t.Logf("caught: %s", caught)
		})
	}
}
