package rule

import (
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
)

func TestPatternsOfTables(t *testing.T) {
	names := []string{"logs_a", "logsba", "a.b", "axb", "entities", "ogham_queries"}
	for pattern, want := range map[string]string{`%`: "logs_a logsba a.b axb", `logs_a`: "logs_a logsba", `logs\_%`: "logs_a", `a.b`: "a.b", `logs`: ""} {
		r := &Rule{Table: pattern, Like: true}
		if got := strings.Join(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.appliesTo(name) }), " "); got != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
}

func TestWithheldPayloads(t *testing.T) {
	for payload, want := range map[string]string{
		`{"inputSource":{"type":"local"}}`:                         ``,
		`{"delegates":[{"type":"inline","Data":"x"}]}`:             `{"delegates":[{"Data":"…","type":"inline"}],"withheld":true}`,
		`{"sqlQuery":"INSERT INTO t SELECT 7","sqlParameters":[]}`: `{"sqlQuery":"INSERT INTO t …","withheld":true}`,
	} {
		if got := WithholdTask([]byte(payload)); string(got) != want || IsWithheld(got) != (want != "") || IsWithheld([]byte(payload)) {
			t.Errorf("%s became %s", payload, got)
		}
	}
	if Writes("SELECT REPLACE(a, 'b', 'c') FROM t WHERE op = 'UPDATE'") || !Writes("SET a = 1; insert ito t VALUES (1)") {
		t.Error("statements that write are not told from queries")
	}
}

func TestOnlyChangedMinutesAreRead(t *testing.T) {
	const m = chrono.Minute
	before := census{0: {1, 0}, 2 * m: {1, 2 * m}, 3 * m: {1, 3 * m}}
	now := census{0: {2, 0}, m: {1, m}, 2 * m: {1, 2 * m}, 3 * m: {maxSpanRows, 3 * m}, 9 * m: {1, 9 * m}}
	var rows int64
	if got, want := changedSpans(before, now, &rows), []span{{0, 2 * m}, {3 * m, 4 * m}, {9 * m, 10 * m}}; !slices.Equal(got, want) || rows != maxSpanRows+4 {
		t.Errorf("got %v, of %d rows", got, rows)
	}
}
