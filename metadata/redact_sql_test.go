package metadata

import "testing"

func TestPublicSQL(t *testing.T) {
	const whole = ""
	for given, want := range map[string]string{
		`SELECT token FROM t WHERE url = 'https://a.example/?q=1'`:                          whole,
		`SELECT "external_id" FROM t`:                                                       whole,
		`SELECT * FROM TABLE(EXTERN('{"type":"local","files":["/a"]}', '{"type":"json"}'))`: whole,
		`CREATE EXTERNAL TABLE t USING s3(prefixes => 's3://b/', format => 'parquet')`:      whole,
		`SELECT 'a' FROM TABLE(EXTERN('{"requestHeaders":{"A":"it''s SECRET"}}', '{}'))`:    `SELECT 'a' FROM TABLE(…`,
		`SELECT * FROM TABLE(EXTERN('{"pass' || 'word":"x"}', '{}'))`:                       `SELECT * FROM TABLE(EXTERN(…`,
		`SELECT * FROM TABLE(http(uris => 'https://a.example/?sig=x'))`:                     `SELECT * FROM TABLE(http(uris …`,
		`CREATE EXTERNAL TABLE t USING postgres(password => 'x')`:                           `CREATE EXTERNAL TABLE t USING postgres(password …`,
		`CREATE EXTERNAL TABLE t USING postgres(uri => 'postgres://u:x@h/d')`:               `CREATE EXTERNAL TABLE t USING postgres(uri …`,
		`CREATE EXTERNAL TABLE t USING postgres(pw => 'x')`:                                 `CREATE EXTERNAL TABLE t USING postgres(pw …`,
		`CREATE EXTERNAL TABLE t USING postgres('postgres://h/d', 'u', 'x')`:                `CREATE EXTERNAL TABLE t USING postgres(…`,
		`CREATE EXTRNAL TABLE t USING postgres(pw => ‘x`:                                    `CREATE EXTRNAL TABLE t USING postgres(pw …`,
		`CREATE EXTERNAL TABLE t USING postgres(password x)`:                                `CREATE EXTERNAL TABLE t USING postgres(…`,
		"-- x is the password\nSELECT 1":                                                    `…`,
		`{"dataSource":{"inputSource":{"key":"x"},"type":"external"}}`:                      `{…`,
	} {
		if want == whole {
			want = given
		}
		if got := PublicSQL(given); got != want {
			t.Errorf("%s is shown as %s", given, got)
		}
	}
}
