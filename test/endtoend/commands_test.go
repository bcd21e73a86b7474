package endtoend

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestLoad(t *testing.T) {
	s := newUser(t).serve()
	s.write("q1 sales.csv", "time,city,n\n2024-01-01,Cork,1\n2024-01-02,Oslo,2\n")
	s.write("bad.csv", "time,city,n\n2024-01-03,Bern,4\nsoon,Rome,8\n")
	s.write("dates.csv", "time;zip\n01/02/2024;12345\n")
	sum := func() any { return s.rows(`SELECT SUM(n) FROM "q1 sales"`) }

	loaded := s.run("load", "q1 sales.csv")
	loaded.says(0, `Loaded 2 rows into "q1 sales"`, "n long")
	want(t, loaded.err, "") // no progress in a pipe

	s.run("load", "-t", "q1 sales", "q1 sales.csv", "bad.csv").says(1, "bad.csv, line 3", "soon", "--skip-bad-rows")
	s.run("load", "-t", "q1 sales", "q1 sales.csv", "absent.csv").says(1, "absent.csv")
	s.run("load", "-t", "q1 sales", ".").says(1, "is a folder")
	s.run("load", "q1 sales.csv", "bad.csv").says(2, "--table")
	s.pipe(`{"n":1}`, "load").says(2, "--table")
	s.run("load", "-t", "../x", "q1 sales.csv").says(1, "table name")
	want(t, sum(), "[[3]]")

	s.run("load", "-t", "q1 sales", "--skip-bad-rows", "bad.csv").says(0, "Loaded 1 row ", "Skipped 1 bad row")
	s.pipe(`{"n":16}`, "load", "-t", "q1 sales").says(0, "Loaded 1 row ")
	want(t, sum(), "[[23]]")
	s.run("status").says(0, "q1 sales", "1 bad row in the last day")

	s.write("a.csv", "day,City,n\n2024-01-05,Cork,many\n")
	s.run("load", "-t", "q1 sales", "a.csv", "a.csv").
		says(0, "Note: a.csv and 1 more: column [day] gives the rows' times", "new to the table: [City]", "are now text: [n]")

	for _, name := range []string{"other.parquet", "other.AVRO", "other.jsonl.gz"} {
		s.write(name, `{"n":1}`) // the format goes by content
		s.run("load", name).says(0, "into other in")
	}

	s.run("load", "dates.csv").says(1, "--date-order")
	s.run("load", "dates.csv", "--date-order", "dmy", "--text-columns", "zip").says(0, "zip string")
	want(t, s.rows("SELECT __time FROM dates"), "[[2024-02-01T00:00:00.000Z]]")
}

func TestSQL(t *testing.T) {
	s := newUser(t).serve()
	s.post("/api/v1/tables/t/events", `{"time":1,"=n":9223372036854775807,"text":"=1+1","nested":{"a":1}}
		{"time":2,"=n":-1,"text":"日本\u001b[2J\u009b\n"} {"time":3,"text":""}`)
	const query = `SELECT "=n", "text", nested FROM t ORDER BY __time`
	s.run("sql", query).prints(`                 =n  text                 nested
───────────────────  ───────────────────  ───────
9223372036854775807  =1+1                 {"a":1}
                 -1  日本\x1b[2J\u009b\n  NULL
               NULL                       NULL
`)
	s.run("sql", "--format", "csv", query).prints(`'=n,text,nested
9223372036854775807,'=1+1,"{""a"":1}"
-1,"日本\x1b[2J\u009b
",
,"",
`)
	want(t, strings.ToLower(s.run("sql", "--format", "json", query).out), `[
{"=n":9223372036854775807,"text":"=1+1","nested":{"a":1}},
{"=n":-1,"text":"日本\u001b[2j\u009b\n","nested":null},
{"=n":null,"text":"","nested":null}
]
`)
	s.run("sql", "-f", "json", "SELECT * FROM t WHERE FALSE").prints("[]\n")
	s.pipe("\uFEFFSET sqlTimeZone = 'Asia/Tokyo';\r\nSELECT ';' AS a; -- ;\r\nSELECT MILLIS_TO_TIMESTAMP(0) AS b;\r\n", "sql", "-f", "csv").
		prints("a\n\";\"\nb\n1970-01-01T09:00:00.000+09:00\n")
	s.pipe("SELECT 1;\nSELECT '日'; SELECT nestde FROM t", "sql").says(1, "\n  SELECT '日'; SELECT nestde FROM t\n                      ^\n")
	s.run("sql", "SET timezone = 'Asia/Tokyo'; SELECT 1").says(1, "sqlTimeZone")
	const doubles = "SELECT 12345678.9 a, -1e8 b, 0.00025 c, 1e21 d, '1E5' e"
	s.run("sql", "-f", "csv", doubles).prints("a,b,c,d,e\n12345678.9,-100000000.0,0.00025,1.0E21,1E5\n")
	s.run("sql", doubles).says(0, "12345678.9  -100000000.0  0.00025  1.0E21  1E5")
	s.run("sql", "-- two queries\nSELECT 1 a; // it's a comment; really\nSELECT 2 b", "-f", "csv").prints("a\n1\nb\n2\n")
	s.run("sql", " ").says(2, "empty")
	s.run("sql", "--format", "xml", "SELECT 1").says(2, "xml")
}

func TestInterruptCancelsTheQuery(t *testing.T) {
	s := newUser(t).serve()
	s.post("/api/v1/tables/t/events", strings.Repeat(`{"n":1}{"n":2}`, 5000))
	query := s.command(t.Context(), "sql", "SELECT SUM(a.n * b.n * c.n) FROM t a, t b, t c")
	check(t, query.Start())
	others := func() any { return s.rows("SELECT COUNT(*) - 1 FROM sys.queries") }
	eventually(t, others, "[[1]]")
	check(t, query.Process.Signal(syscall.SIGINT))
	_ = query.Wait()
	want(t, query.ProcessState.ExitCode(), 130)
	eventually(t, others, "[[0]]")
}

func TestInspect(t *testing.T) {
	s := newUser(t).serve()
	s.pipe("time,city\n2024-01-01,Cork\n2024-01-01,Oslo\n", "load", "-t", "t").says(0)
	var path string
	check(t, filepath.WalkDir(filepath.Join(s.folder, "ogham-data", "segments"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			path = name
		}
		return err
	}))
	s.run("inspect", path).says(0, "2 rows", "city", "Every checksum is right")
	whole, err := os.ReadFile(path)
	check(t, err)
	s.write("cut", string(whole[:len(whole)/2]))
	s.run("inspect", "cut").says(1, "cut")
}

func TestCompletion(t *testing.T) {
	u := newUser(t)
	u.run("completion", "bash").says(0, "-C ogham ogham")
	u.with("COMP_LINE=ogham load --skip-b").run().prints("--skip-bad-rows\n")
}

func TestHelpIsACommandToo(t *testing.T) {
	u := newUser(t)
	u.run("help").prints(u.run("--help").out)
	u.run("help", "load").says(0, "--skip-bad-rows")
}

func TestPrintsItsVersion(t *testing.T) {
	u := newUser(t)
	u.run("version").says(0, "ogham ", "(go1.")
	u.run("--version").prints(u.run("version").out)
}
