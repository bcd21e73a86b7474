package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// tutorial runs one of the specs of Druid's tutorials.
func (h harness) tutorial(name string) {
	h.Helper()
	dir, _ := filepath.Abs("../../../shared/public/druid-tutorial")
	spec, err := os.ReadFile(filepath.Join(dir, name+".json"))
	if err != nil {
		h.Skip("Druid's tutorials are not at hand:", err)
	}
	h.do(strings.ReplaceAll(string(spec), "quickstart/tutorial", dir))
}

func (h harness) wantSegmentsAndRows(table string, segments int, rows string) {
	h.Helper()
	h.want(len(h.table(table).Segments), segments)
	h.want(h.rows(fmt.Sprintf("SELECT COUNT(*) FROM %q", table)), rows)
}

func TestRollupTutorial(t *testing.T) {
	h := start(t, Config{})
	h.tutorial("rollup-index")
	h.want(h.rows(`SELECT TIME_FORMAT(__time, 'd HH:mm'), srcIP, "count", packets, bytes FROM "rollup-tutorial" ORDER BY __time`),
		"[[1 01:01 1.1.1.1 3 286 35937] [1 01:02 1.1.1.1 2 415 366260] [1 01:03 1.1.1.1 1 49 10204] [2 21:33 7.7.7.7 2 161 100288] [2 21:35 7.7.7.7 1 12 2818]]")
}

func TestUpdatesTutorial(t *testing.T) {
	h := start(t, Config{})
	const query = `SELECT animal, "count", number FROM "updates-tutorial" ORDER BY __time, animal, number`
	for _, step := range [][2]string{
		{"updates-init-index", "[[tiger 1 100] [aardvark 1 42] [giraffe 1 14124]]"},
		{"updates-overwrite-index", "[[lion 1 100] [aardvark 1 9999] [bear 1 111]]"},
		{"updates-append-index", "[[lion 2 400] [aardvark 1 9999] [bear 1 111] [mongoose 1 737] [snake 1 1234] [octopus 1 115]]"},
		{"updates-append-index2", "[[lion 2 400] [aardvark 1 9999] [bear 1 111] [bear 1 222] [mongoose 1 737] [snake 1 1234] [octopus 1 115] [falcon 1 1241]]"},
	} {
		h.tutorial(step[0])
		h.want(h.rows(query), step[1])
	}
}

func TestCompactionTutorial(t *testing.T) {
	h := start(t, Config{})
	const table, totals = "compaction-tutorial", `SELECT SUM(added), COUNT(DISTINCT page), COUNT(cityName), MAX(__time) FROM "compaction-tutorial"`
	h.tutorial("compaction-init-index")
	h.wantSegmentsAndRows(table, 51, "[[39244]]")
	before := h.rows(totals)
	h.tutorial("compaction-keep-granularity")
	h.wantSegmentsAndRows(table, 24, "[[39244]]")
	h.tutorial("compaction-day-granularity")
	h.wantSegmentsAndRows(table, 1, "[[39244]]")
	h.want(h.rows(totals), before)
}

func TestRetentionTutorial(t *testing.T) {
	h := start(t, Config{})
	h.tutorial("retention-index")
	h.wantSegmentsAndRows("retention-tutorial", 24, "[[39244]]")
	h.ok("POST /druid/coordinator/v1/rules/retention-tutorial",
		`[{"type":"loadByInterval","interval":"2015-09-12T12:00:00.000Z/2015-09-13T00:00:00.000Z","tieredReplicants":{"_default_tier":2}},{"type":"dropForever"}]`)
	h.eventually(func() any { return len(h.table("retention-tutorial").Segments) }, "12")
	h.want(h.rows(`SELECT TIME_FLOOR(MIN(__time), 'PT1H') FROM "retention-tutorial"`), "[[2015-09-12T12:00:00.000Z]]")
}

func TestDeletionTutorial(t *testing.T) {
	h := start(t, Config{})
	const table, markUnused = "deletion-tutorial", "POST /druid/coordinator/v1/datasources/deletion-tutorial/markUnused"
	h.tutorial("deletion-index")
	h.ok(markUnused, `{"interval":"2015-09-12T18:00:00.000Z/2015-09-12T20:00:00.000Z"}`)
	segments := h.table(table).Segments
	h.ok(markUnused, fmt.Sprintf(`{"segmentIds":[%q,%q]}`, segments[13].DruidID(table), segments[14].DruidID(table)))
	h.want(len(h.table(table).Segments), 20)
	h.want(h.segmentFiles(), 24)
	h.tutorial("deletion-kill")
	h.want(h.segmentFiles(), 20)
	h.want(h.rows(`SELECT COUNT(DISTINCT TIME_FLOOR(__time, 'PT1H')) FROM "deletion-tutorial"`), "[[20]]")
}
