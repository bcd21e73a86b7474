package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const pushPath, loadPath = "/api/v1/tables/u/events", "/api/v1/tables/u/load"

func TestCompressionBombs(t *testing.T) {
	const record = `record.*(limit|larger|longer)`
	try(t, []excess{
		{"push", pushPath, bomb(`{"a":"`, "x", 1000), `^413 `},
		{"push by type", "/api/v1/events", bomb(`{"a":"`, "x", 1000), `^413 `},
		{"push of tiny events", pushPath, bomb("", "{}\n", 3), tooLarge + `|^200 `},
		{"push of one long array", pushPath, bomb(`{"a":[`, "[],", 30), "values"},
		{"OTLP", "/v1/logs", bomb(`{"resourceLogs":[`, " ", 1000), `^413 `},
		{"OTLP of empty records", "/v1/logs", nested(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[@]}]}]}`, 2*million-10, "{},", "{}", ""), tooLarge},
		{"upload of one string", loadPath, bomb(`{"a":"`, "x", 1000), record},
		{"upload of one cell", loadPath, bomb("a,b\n1,\"", "x", 1000), record},
		{"upload of commas", loadPath, bomb("a,b\n1,2\n", ",", 20), "values|cells"},
		{"upload of one array", loadPath, nested(`{"a":[@]}`, 5*million, "{},", "{}", ""), "values"},
	})
}

func TestCompressionBombInAFile(t *testing.T) {
	s := serve(t)
	path := filepath.Join(s.folder, "bomb.json.gz")
	check(t, os.WriteFile(path, []byte(bomb(`{"a":"`, "x", 1000)()), 0o600))
	s.wants(sqlPath, fmt.Sprintf(`SELECT COUNT(*) FROM TABLE(LOCALFILES(files => ARRAY['%s'], format => 'json')) EXTEND (a VARCHAR)`, path), tooLarge)
	s.carriesOn()
}

func TestDeepAndWideEvents(t *testing.T) {
	keys := func() string { return series(400_000, "\n", `{"timestamp":1700000000000,"id%d":1}`) }
	try(t, []excess{
		{"deep push", pushPath, nested("@", million, `{"a":`, "1", "}"), "deep"},
		{"deep upload", loadPath, nested(`{"a":@}`, million, "[", "", "]"), "deep"},
		{"deep OTLP", "/v1/logs", nested(`{"resourceLogs":[{"resource":{"attributes":[{"key":"a","value":@}]}}]}`,
			500_000, `{"arrayValue":{"values":[`, "{}", "]}}"), `^400 `},
		{"deep spec", "/druid/indexer/v1/task", nested(`{"type":"index","spec":@}`, million, "[", "", "]"), `^400 `},
		{"wide event", pushPath, listed("{@}", million, `"k%d":1`), "fields"},
		{"ids as keys", loadPath, keys, `^200 .*400000`},
	})
}
