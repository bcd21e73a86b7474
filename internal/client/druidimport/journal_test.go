package druidimport

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
)

func between(start, end int64) chrono.Interval { return chrono.Interval{Start: start, End: end} }

func TestTimeline(t *testing.T) {
	segments := []segment{
		{Identifier: "old", Version: "1", Interval: between(0, 30)},
		{Identifier: "appended", Version: "1", Interval: between(0, 30)},
		{Identifier: "hidden", Version: "0", Interval: between(0, 10)},
		{Identifier: "new", Version: "2", Interval: between(10, 20)},
		{Identifier: "tombstone", Version: "3", Interval: between(25, 40)},
	}
	segments[1].ShardSpec.PartitionNum, segments[4].LoadSpec.Type = 1, "tombstone"
	chunks, err := timeline(segments)
	got := ""
	for _, c := range chunks {
		got += fmt.Sprintf(" %d-%d", c.Start, c.End)
		for _, s := range c.segments {
			got += ":" + s.Identifier
		}
	}
	if want := " 0-10:old:appended 10-20:new 20-25:old:appended 25-40"; got != want || err != nil {
		t.Errorf("got%s and %v, want%s", got, err, want)
	}
}

func TestJournal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	for _, r := range []record{{Chunk: between(0, 30), Digest: "a"}, {Chunk: between(30, 40), Digest: "b"}, {Chunk: between(10, 20), Digest: "c"}} {
		j, err := openJournal(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := openJournal(path); !strings.Contains(fmt.Sprint(err), "another import") {
			t.Errorf("opening it twice gives %v", err)
		}
		err = j.put("t", r)
		_, tearing := j.file.WriteString(`{"table": "t", "rec`)
		if j.close(); err != nil || tearing != nil {
			t.Fatal(err, tearing)
		}
	}
	j, err := openJournal(path)
	if err != nil {
		t.Fatal(err)
	}
	j.close()
	got := ""
	for _, r := range j.recordsOf("t") {
		got += fmt.Sprintf(" %d-%d%s", r.Chunk.Start, r.Chunk.End, r.Digest)
	}
	if want := " 0-10 10-20c 20-30 30-40b"; got != want {
		t.Errorf("got%s, want%s", got, want)
	}

	for text, want := range map[string]string{
		"notes": "not from an import", "{}\n": "not from an import", `{"format": "ogham import druid", "version": 2}` + "\n": "newer release",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := openJournal(path)
		if left, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), want) || string(left) != text {
			t.Errorf("%q gives %v, and is left as %q", text, err, left)
		}
	}
}
