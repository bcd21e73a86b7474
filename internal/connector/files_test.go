package connector

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	ingestsource "github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

func (f *fixture) columns(table string) any {
	return metadata.ExternalTables.Get(f.catalog.Snapshot(), admin.Tenant, table).Columns
}

func TestTextFilesAreReadAnewWithTheirTypes(t *testing.T) {
	f, folder := newFixture(t), t.TempDir()
	write := func(name, text string) { f.must(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)) }
	write("1.csv", "\uFEFFid;zip;price;at\r\n1;007;1,5;2024-01-02T03:00:00+01:00\r\n")
	f.must(f.do("CREATE EXTERNAL TABLE found USING localfiles(baseDir => '%s', filter => '*.csv')", folder))
	f.want(f.columns("found"), "[{id long} {zip string} {price double} {at string}]")
	f.must(f.do(`CREATE EXTERNAL TABLE declared ("at" TIMESTAMP, id VARCHAR) USING localfiles(baseDir => '%s', filter => '*.csv', format => 'csv')`, folder))
	write("2.csv", "price,id,zip,at\n2.25,2,,\n")
	f.want(f.rows("SELECT id, zip, price FROM found"), "[[1 007 1.5] [2 <nil> 2.25]]")
	f.want(f.rows("SELECT * FROM declared"), "[[1704160800000 1] [<nil> 2]]")
	f.want(f.rows("SELECT COUNT(*) FROM found"), "[[2]]")

	write("3.csv", "id,at\n3.5,soon\n")
	_, err := f.try("SELECT id FROM found")
	f.wantText(err, "3.csv")
	f.wantText(err, "column [id]: 3.5 does not fit")
	_, err = f.try("SELECT * FROM declared")
	f.wantText(err, `column [at]: "soon" does not fit`)

	write("a.json", `{"__time": "2024-01-01", "tags": ["a", "b"], "user": {"id": 7}, "ok": true, "none": 5}`)
	f.must(f.do("CREATE EXTERNAL TABLE events USING localfiles(files => '%s/a.json')", folder))
	f.want(f.rows(`SELECT __time, tags, JSON_VALUE("user", '$.id'), ok, "none" FROM events`), "[[1704067200000 [a b] 7 1 5]]")
	f.must(f.do("CREATE EXTERNAL TABLE sparse (ok BOOLEAN, rare BIGINT) USING localfiles(files => '%s/a.json', format => 'json')", folder))
	f.want(f.rows("SELECT * FROM sparse WHERE ok"), "[[1 <nil>]]")
}

func TestParquetSkipsRowGroups(t *testing.T) {
	type row struct {
		ID    int64     `parquet:"id"`
		Name  string    `parquet:"name"`
		Score float64   `parquet:"score"`
		Down  *int32    `parquet:"down,optional"`
		At    time.Time `parquet:"seen,timestamp(microsecond)"`
		Big   uint32    `parquet:"big"`
	}
	const groups, groupRows = 20, 100
	var file bytes.Buffer
	f, writer := newFixture(t), parquet.NewGenericWriter[row](&file, parquet.MaxRowsPerRowGroup(groupRows))
	for i := range groups * groupRows {
		r := row{ID: int64(i), Name: fmt.Sprintf("n%04d", i), Score: float64(i), At: time.UnixMicro(int64(i)*1000 - 500), Big: uint32(i) << 21}
		if i == 150 {
			r.Score = math.NaN()
		} else if i >= groupRows {
			r.Down = new(int32(-i))
		}
		_, err := writer.Write([]row{r})
		f.must(err)
	}
	f.must(writer.Close())
	bucket := memblob.OpenBucket(nil)
	f.must(bucket.WriteAll(t.Context(), "sales/1.parquet", file.Bytes(), nil))
	ingestsource.Stores["s3"] = ingestsource.Store{Scheme: "s3", Open: func(context.Context, spec.Location, spec.Connection) (*blob.Bucket, error) {
		return bucket, nil
	}}
	for _, format := range []string{"", ", format => 'parquet'"} {
		f.must(f.do("CREATE OR REPLACE EXTERNAL TABLE sales USING s3(prefixes => 's3://shop/sales/'%s)", format))
		f.want(f.columns("sales"), "[{id long} {name string} {score double} {down long} {seen timestamp} {big long}]")
		for condition, groupsRead := range map[string]int{
			"id = 100": 1, "id IN (5, 1999, 4000)": 2, "id < 0": 0, "name >= 'n1899'": 2, "id < 100 OR name = 'n0500'": 2,
			"score < 100": 1, "score > 1e9": groups, "down = -250": 2, "down IS NULL": groups, "id <> 7": groups,
			"seen >= MILLIS_TO_TIMESTAMP(99) AND seen < MILLIS_TO_TIMESTAMP(100)": 1, "big > 4000000000": groups, "id + 1 = 5": groups,
		} {
			f.compare("SELECT id, seen FROM sales WHERE " + condition)
			f.want([]any{condition, f.fetched.Load()}, []any{condition, groupsRead * groupRows})
		}
		f.want(f.compare("SELECT COUNT(*) FROM sales"), "[[2000]]")
		f.want(f.compare("SELECT name FROM sales WHERE id IN (SELECT k FROM (VALUES (3), (1234)) v(k))"), "[[n0003] [n1234]]")
		f.want(f.fetched.Load(), 2*groupRows)
	}
	f.wantText(f.explain("SELECT name FROM sales WHERE id = 3 LIMIT 1"), "External sales (files): id, name skipping by statistics where (id = 3)\n")
	f.must(f.do("CREATE EXTERNAL TABLE texts (id VARCHAR) USING s3(prefixes => 's3://shop/sales/')"))
	f.want(f.compare("SELECT * FROM texts WHERE id > '998'"), "[[999]]")
}
