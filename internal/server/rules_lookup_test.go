package server

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// polledLookup makes the lookup l, and returns the way to give its one key, a, another value.
func (h harness) polledLookup(first string) (set func(value string)) {
	folder := h.TempDir()
	write := func(value string) {
		h.want(os.WriteFile(filepath.Join(folder, "next"), []byte(`{"a":"`+value+`"}`), 0o600), nil)
		h.want(os.Rename(filepath.Join(folder, "next"), filepath.Join(folder, "l")), nil)
	}
	write(first)
	h.want(h.putLookup("l", cached(`"type":"uri","uri":"file://%s/l","namespaceParseSpec":{"format":"simpleJson"}`, folder)).status, 202)
	h.awaitLookup("l", "a:"+first)
	return func(value string) {
		write(value)
		h.awaitLookup("l", "a:"+value)
	}
}

func TestRulesFollowARefreshedLookup(t *testing.T) {
	h := start(t, Config{})
	set, topic := h.polledLookup("allowed"), h.startKafka()
	h.rows("CREATE RULE r ON t MASK 'a' IN k WITH 'x' WHERE LOOKUP(k, 'l') = 'hide'")
	h.rows("CREATE RULE s ON t SET looked = LOOKUP('a', 'l')")
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	topic.produce("0", events("1:a"))
	h.ok("POST /api/v1/tables/t/events", events("1:p"))
	h.awaitValues("a p")

	set("hide")
	h.ok("POST /api/v1/tables/t/events", events("1:q"))
	h.want(h.rows("SELECT k, looked FROM t WHERE k IN ('p', 'q') ORDER BY k"), "[[p allowed] [q hide]]")
	topic.produce("0", events("1:a"))
	h.awaitValues("a p q x")
	h.want(len(h.table("t").Segments), 0) // a lookup may change too often for each change to end a segment
}

func TestPipelinesHideByARefreshedLookup(t *testing.T) {
	h := start(t, quickSteps)
	set, topic := h.polledLookup("allowed"), h.startKafka()
	h.rows("CREATE RULE r ON t MASK 'a' IN k WITH 'x' WHERE LOOKUP('a', 'l') = 'allowed'")
	h.rows("CREATE STREAM s (k VARCHAR) USING kafka(servers => '" + topic.address + "', topic => 'events')")
	h.rows("CREATE PIPELINE p INTO t AS SELECT * FROM s")
	topic.produce("0", events("1:a"))
	h.awaitValues("x")

	set("no")
	h.eventually(func() any {
		topic.produce("0", events("1:a"))
		return slices.Contains(h.values("t", "k"), "a")
	}, "true")
}
