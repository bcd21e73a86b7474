package random

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/types"
)

func TestDuckDBAgrees(t *testing.T) {
	duck := startDuckDB(t)
	compared, refused := 0, 0
	eachTrial(t, func(t *testing.T, c trial) {
		for name, lines := range c.lines {
			duck.load(t, name, lines)
		}
		for _, q := range c.queries {
			if !q.standard {
				continue
			}
			want, refusal := duck.ask(t, q.sql)
			if refusal != "" {
				t.Logf("%s\nDuckDB refuses: %s", q.sql, refusal)
				refused++
				continue
			}
			compared++
			if result, err := c.db.In(querytest.Modes[1]).SQL(t.Context(), q.sql); err != nil {
				t.Errorf("%s\nfails: %v", q.sql, err)
			} else {
				q.check(t, "Ogham", q.printed(result.Rows), "DuckDB", q.printed(want))
			}
		}
	})
	if t.Logf("compared %d queries; DuckDB refused %d", compared, refused); refused > 1+compared/10 {
		t.Error("DuckDB refuses too many queries for the comparison to mean much")
	}
}

type duckDB struct {
	requests io.Writer
	replies  *bufio.Reader
}

func startDuckDB(t *testing.T) duckDB {
	python := os.Getenv("OGHAM_TEST_DUCKDB_PYTHON")
	if python == "" {
		t.Skip("set OGHAM_TEST_DUCKDB_PYTHON to a Python that has duckdb")
	}
	command := exec.CommandContext(t.Context(), python, "answer.py")
	command.Stderr = os.Stderr
	requests, err := command.StdinPipe()
	must(t, err)
	replies, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the context has killed it
	return duckDB{requests, bufio.NewReader(replies)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d duckDB) load(t *testing.T, name string, lines []byte) {
	path, columns := filepath.Join(t.TempDir(), name+".json"), "t: 'BIGINT', id: 'BIGINT'"
	must(t, os.WriteFile(path, lines, 0o600))
	for _, c := range storedColumns {
		if c.kind != kinds {
			columns += ", " + c.name + ": '" + c.of.SQL() + "'"
		}
	}
	if _, refusal := d.ask(t, "CREATE OR REPLACE TABLE "+name+" AS SELECT epoch_ms(t) AS __time, * EXCLUDE (t) FROM read_json('"+path+"', columns = {"+columns+"})"); refusal != "" {
		t.Fatal(refusal)
	}
}

func (d duckDB) ask(t *testing.T, sql string) (rows [][]any, refusal string) {
	must(t, json.NewEncoder(d.requests).Encode(sql))
	line, err := d.replies.ReadString('\n')
	must(t, err)
	reply, err := types.ParseJSON(line)
	must(t, err)
	if refusal, refused := reply.(string); refused {
		return nil, refusal
	}
	for _, item := range reply.([]any) {
		row := item.([]any)
		for i, value := range row {
			if wrapped, isDouble := value.([]any); isDouble {
				row[i], _ = types.ToDouble(wrapped[0])
			}
		}
		rows = append(rows, row)
	}
	return rows, ""
}
