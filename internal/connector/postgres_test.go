package connector

import (
	"crypto/rand"
	"fmt"
	random "math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// shop is a schema of the test's own on a real PostgreSQL.
type shop struct {
	*fixture
	conn    *pgx.Conn
	address *url.URL
}

func newShop(t *testing.T) shop { return openShop(newFixture(t), postgrestest.New(t)) }

func openShop(f *fixture, address string) (s shop) {
	var err error
	s.fixture = f
	s.address, err = url.Parse(address)
	f.must(err)
	s.conn, err = pgx.Connect(f.Context(), address)
	f.must(err)
	f.Cleanup(func() { s.conn.Close(f.Context()) })
	return s
}

func (s shop) exec(statements string) {
	s.Helper()
	_, err := s.conn.Exec(s.Context(), statements)
	s.must(err)
}

func (s shop) define(nameAndColumns, table string) error {
	password, _ := s.address.User.Password()
	return s.do("CREATE OR REPLACE EXTERNAL TABLE %s USING postgres(uri => 'postgres://%s%s', schema => '%s', table => '%s', user => '%s', password => '%s')",
		nameAndColumns, s.address.Host, s.address.Path, s.address.Query().Get("search_path"), table, s.address.User.Username(), password)
}

func TestPostgresTypes(t *testing.T) {
	s := newShop(t)
	s.exec(`CREATE TABLE "it's ""odd"".x" ("a""; --" int2, whole numeric(18), id numeric(20), price numeric(6,2), f float4, ok bool, padded char(4),
			day date, wall timestamp, instant timestamptz, doc jsonb, list int4[], tags text[], u uuid, span interval, bytes bytea);
		INSERT INTO "it's ""odd"".x" VALUES (1, 999999999999999999, 18446744073709551615, 1.25, 0.5, true, 'ab', '2024-01-02', '1969-12-31 23:59:59.9995',
			'2024-01-02 01:00+01', '{"a": [1]}', '{1,NULL}', '{x}', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '90 minutes', 'hi');
		INSERT INTO "it's ""odd"".x" DEFAULT VALUES`)
	s.must(s.define("t", `it''s "odd".x`))
	s.want(s.rows("SELECT * FROM t"), "[[1 999999999999999999 18446744073709551615 1.25 0.5 1 ab 1704153600000 -1 1704153600000 map[a:[1]] [1 <nil>] [x] "+
		`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 PT1H30M \x6869] [`+strings.Repeat("<nil> ", 15)+"<nil>]]")
	s.want(s.compare(`SELECT COUNT(*) FROM t WHERE "a""; --" = 1 OR padded = '''; DROP TABLE t; --'`), "[[1]]")
	s.want(s.rows("SELECT COUNT(*) FROM t"), "[[2]]")

	s.wantText(s.define("u (prise DOUBLE)", `it''s "odd".x`), "no column [prise]")
	s.wantText(s.define("u", "absent"), "does not exist")
	s.exec(`ALTER TABLE "it's ""odd"".x" ALTER whole TYPE numeric USING 1.5, DROP f`)
	_, err := s.try("SELECT whole FROM t")
	s.wantText(err, `the table [t]: PostgreSQL says: invalid input syntax for type bigint: "1.5"`)
	_, err = s.try("SELECT f FROM t")
	s.wantText(err, "no column [f]")
	s.want(s.rows("SELECT price FROM t"), "[[1.25] [<nil>]]")
}

func TestPostgresSessionsCannotWrite(t *testing.T) {
	s := newShop(t)
	s.exec("CREATE SEQUENCE counter; CREATE VIEW counting AS SELECT nextval('counter') AS n")
	s.must(s.define("t", "counting"))
	_, err := s.try("SELECT n FROM t")
	s.wantText(err, "read-only transaction")
}

func TestALostPostgresConnectionIsReplaced(t *testing.T) {
	s := newShop(t)
	s.exec("CREATE VIEW own AS SELECT pg_backend_pid() AS pid")
	s.must(s.define("t", "own"))
	first := s.rows("SELECT pid FROM t")[0]
	s.exec("SELECT pg_terminate_backend(" + strings.Trim(first, "[]") + ", 10000)")
	s.want(s.rows("SELECT pid FROM t")[0] != first, true)
}

// awkward gives, for each type, values to store there and constants to compare with here.
var awkward = []struct{ sqlType, stored, constants string }{
	{"int2", "0|1|-32768|32767", "0|1|-32768|32768|70000|0.5|1.0|'1'"},
	{"int8", "9007199254740993|9007199254740992|-1|0", "9007199254740993|9007199254740992|9007199254740992.0|-1|9223372036854775807"},
	{"numeric(18)", "999999999999999999|5|-5", "999999999999999999|999999999999999998|5|4.5"},
	{"numeric", "0.1|0.10000000000000000001|1e30|'NaN'|-2", "0.1|1e30|-2|CAST('NaN' AS DOUBLE)"},
	{"numeric(20)", "18446744073709551615|9|10", "'18446744073709551615'|'9'|'10'|10"},
	{"float4", "0.1|'NaN'|'-0'|'Infinity'|16777216", "0.1|0|16777217|CAST('NaN' AS DOUBLE)|CAST('Infinity' AS DOUBLE)"},
	{"float8", "0.1|'NaN'|'-0'|0|'-Infinity'", "0.1|0|-0.0|CAST('NaN' AS DOUBLE)|CAST('-Infinity' AS DOUBLE)"},
	{"bool", "true|false", "TRUE|FALSE|1|2"},
	{"text", "''|'a'|'A'|'a '|'é'|'€'|'ÿ'|'B'", `''|'a'|'A'|'a '|'é'|'€'|'😀'|U&'a\0000'|'%'`},
	{"varchar(9) COLLATE caseless", "'a'|'A'|'b'|'B'|'é'|'e'", "'a'|'A'|'B'|'e'|'c'"},
	{"char(3)", "'a'|'a b'|''|'B'", "'a'|'a  '|''|' '|'B'"},
	{"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'|'00000000-0000-0000-0000-000000000000'",
		"'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'|'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'|'x'|'00000000000000000000000000000000'"},
	{"mood", "'sad'|'happy'", "'sad'|'happy'|'other'"},
	{"timestamptz", "'2024-01-02 00:00:00.0005Z'|'2024-01-02 00:00:00.001Z'|'2024-01-01 23:59:59.9999Z'|'1969-12-31 23:59:59.9995Z'|'infinity'|'-infinity'", times},
	{"timestamp", "'2024-01-02 00:00:00.0005'|'2024-01-02'|'2024-01-01 23:59:59.9999'|'infinity'", times},
	{"date", "'2024-01-02'|'2024-01-01'|'0044-03-15 BC'|'-infinity'", times},
}

const times = "TIMESTAMP '2024-01-02 00:00:00'|TIMESTAMP '2024-01-02 00:00:00.001'|TIMESTAMP '2024-01-01 23:59:59.999'|DATE '2024-01-01'|" +
	"MILLIS_TO_TIMESTAMP(-1)|MILLIS_TO_TIMESTAMP(999999999999999999)"

func pick(r *random.Rand, choices string) string {
	list := strings.Split(choices, "|")
	return list[r.IntN(len(list))]
}

func randomCondition(r *random.Rand, depth int) string {
	at := r.IntN(len(awkward))
	column, constants := fmt.Sprint("c", at), awkward[at].constants
	switch shape := r.IntN(6 + 3*depth); {
	case shape == 0:
		return column + pick(r, " IS NULL| IS NOT NULL")
	case shape <= 2:
		return fmt.Sprintf("%s %s (%s, %s%s)", column, pick(r, "IN|NOT IN"), pick(r, constants), pick(r, constants), pick(r, "|||, NULL"))
	case shape <= 5:
		return fmt.Sprintf("%s %s %s", column, pick(r, "=|=|<>|<|<=|>|>=|IS DISTINCT FROM"), pick(r, constants))
	}
	return fmt.Sprintf("%s(%s %s %s)", pick(r, "|NOT "), randomCondition(r, depth-1), pick(r, "AND|OR"), pick(r, "c7|NOT c7|"+randomCondition(r, 0)+"|"+randomCondition(r, depth-1)))
}

func TestPushingToPostgresChangesNoAnswer(t *testing.T) {
	t.Run("UTF8", func(t *testing.T) { comparePushed(newShop(t), 250) })
	t.Run("WIN1252, far from UTC", func(t *testing.T) {
		first, name := newShop(t), "test_"+strings.ToLower(rand.Text())
		first.exec("CREATE DATABASE " + name + " ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0")
		defer first.exec("DROP DATABASE " + name + " WITH (FORCE)")
		first.exec("ALTER DATABASE " + name + " SET TimeZone = 'Asia/Kathmandu'")
		first.address.Path, first.address.RawQuery = "/"+name, "search_path=public&client_encoding=UTF8"
		comparePushed(openShop(first.fixture, first.address.String()), 80)
	})
}

func comparePushed(s shop, conditions int) {
	r := random.New(random.NewPCG(1, uint64(conditions)))
	statements := `CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
		CREATE TYPE mood AS ENUM ('sad', 'happy'); CREATE TABLE t (id serial`
	for i, column := range awkward {
		statements += fmt.Sprintf(", c%d %s", i, column.sqlType)
	}
	for range 60 {
		statements += "); INSERT INTO t VALUES (DEFAULT"
		for _, column := range awkward {
			statements += ", " + pick(r, column.stored+"|NULL")
		}
	}
	s.exec(statements + ")")
	s.must(s.define("t", "t"))
	exact := 0
	for i := range conditions {
		query := "SELECT id FROM t WHERE " + randomCondition(r, i%3) + pick(r, "| LIMIT 1000| LIMIT 1000")
		if rows := s.compare(query); strings.Contains(s.explain(query), " limit 1000") {
			exact++
			s.want([]any{query, s.fetched.Load()}, []any{query, len(rows)})
		}
	}
	if exact < conditions/4 {
		s.Errorf("only %d of %d conditions were pushed down whole", exact, conditions)
	}
}

func TestJoinsAskPostgresForTheirKeys(t *testing.T) {
	s := newShop(t)
	s.exec("CREATE TABLE t AS SELECT i AS id, 'n' || i AS name, i % 3 AS tier FROM generate_series(1, 30000) i UNION ALL SELECT NULL, NULL, 0; ANALYZE t")
	s.must(s.define("users", "t"))
	var lines []byte
	for i := range 45_000 { // the last key lies past the sample
		lines = fmt.Appendf(lines, `{"few": "n%d", "many": %d, "late": %d}`+"\n", i%7, i, i/44_999+1)
	}
	s.stored.Load(querytest.Schema("events"), append(lines, `{"other": 1}`...))
	const all = 30_001
	for query, fetched := range map[string]int{
		"SELECT tier, COUNT(*) FROM events JOIN users ON few = name GROUP BY 1":                     6,
		"SELECT tier, COUNT(*) FROM users JOIN events ON few = name WHERE tier > 0 GROUP BY 1":      4,
		"SELECT tier, COUNT(*) FROM events LEFT JOIN users ON late = id GROUP BY 1":                 2,
		"SELECT COUNT(*) FROM events WHERE NOT EXISTS (SELECT 1 FROM users WHERE name = few)":       6,
		"SELECT tier, COUNT(*) FROM events JOIN users ON many = id WHERE many = 5 GROUP BY 1":       1,
		"SELECT tier, COUNT(*) FROM events LEFT JOIN users ON many = id WHERE other = 1 GROUP BY 1": 0,
		"SELECT name FROM users WHERE id IN (SELECT DISTINCT MOD(many, 500) FROM events)":           499,
		"SELECT tier, COUNT(*) FROM events JOIN users ON many = id GROUP BY 1":                      all,
		"SELECT COUNT(*) FROM events FULL JOIN users ON few = name":                                 all,
		"SELECT COUNT(*) FROM events WHERE few NOT IN (SELECT name FROM users)":                     all,
		"SELECT COUNT(*) FROM events JOIN users ON few IS NOT DISTINCT FROM name":                   all,
		"SELECT name FROM users WHERE tier = 1 LIMIT 5 OFFSET 2":                                    7,
	} {
		s.compare(query)
		s.want([]any{query, s.fetched.Load()}, []any{query, fetched})
	}
	s.wantText(s.explain("SELECT name FROM users WHERE tier = 1 LIMIT 5"), "External users (postgres): name, tier where (tier = 1) limit 5\n")
	s.wantText(s.explain("SELECT name FROM users WHERE tier = 1 AND STRLEN(name) = 2 LIMIT 5"), "External users (postgres): name, tier where (tier = 1)\n")
	s.want(len(s.rows("SELECT name FROM users WHERE STRLEN(name) > 2 LIMIT 5")), 5)
}
