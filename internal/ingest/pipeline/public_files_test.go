package pipeline_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const publicFiles = "../../../../shared/public/"

// loadPublic gives every row the same time, so that its own times show as columns, and leaves that time out.
func loadPublic(t *testing.T, name, format string) []string {
	t.Helper()
	if _, err := os.Stat(publicFiles); err != nil {
		t.Skip("the public test files are not here")
	}
	inputs, err := source.List(t.Context(), spec.Source{Type: "local", Files: []string{publicFiles + name}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	const schema = `"timestampSpec":{"column":"none","missingValue":0},"dimensionsSpec":{"useSchemaDiscovery":true}`
	result, err := run(configOf(t, schema, cmp.Or(format, `"type":"auto"`), `"maxParseExceptions":0`), 2, inputs...)
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
	rows := rowsOf(t, result.parts)
	for i, row := range rows {
		rows[i] = cmp.Or(strings.TrimSpace(strings.TrimPrefix(row, "1970-01-01")), "nulls")
	}
	return rows
}

func TestEveryPublicFileLoads(t *testing.T) {
	loadPublic(t, "avro-weather/weather.json", "")
	for _, pattern := range []string{"*/*.avro", "*/*/*/*.avro", "*/*.parquet", "*/*/*.parquet", "*/*/*/*.parquet"} {
		paths, _ := filepath.Glob(publicFiles + pattern)
		for _, path := range paths {
			if rows := loadPublic(t, strings.TrimPrefix(path, publicFiles), ""); len(rows) == 0 {
				t.Errorf("%s gave no rows", path)
			}
		}
	}
}

func TestPublicFilesAgreeWithTheirTwins(t *testing.T) {
	const (
		avro  = `"type":"avro_ocf","binaryAsString":true`
		csv   = `"type":"csv","findColumnsFromHeader":true`
		boxed = `"type":"parquet","binaryAsString":true,"flattenSpec":{"fields":[{"type":"root","name":"absent"}]}`
	)
	// The expected files spell names and numbers in their own ways, so only the values' text is compared with them.
	bare := func(rows []string) string {
		for i, row := range rows {
			rows[i] = strings.Join(strings.Fields(regexp.MustCompile(`\S+=|"`).ReplaceAllString(row, "")), " ")
		}
		slices.Sort(rows)
		return strings.Join(rows, "\n")
	}
	for _, name := range strings.Fields("delta_binary_packed delta_byte_array delta_encoding_optional_column delta_encoding_required_column") {
		if name = "parquet-testing/" + name; bare(loadPublic(t, name+".parquet", "")) != bare(loadPublic(t, name+"_expect.csv", csv)) {
			t.Errorf("%s differs from its CSV", name)
		}
	}
	for name := range strings.FieldsSeq(`alltypes_dictionary alltypes_plain binary datapage_v2.snappy fixed_length_decimal int32_decimal
		int64_decimal list_columns nested_lists.snappy nonnullable.impala nullable.impala nulls.snappy repeated_no_annotation`) {
		want := strings.Join(loadPublic(t, "avro-arrow/"+name+".avro", avro), "\n")
		expectLines(t, name, loadPublic(t, "parquet-testing/"+name+".parquet", ""), want)
		expectLines(t, name+", flattened", loadPublic(t, "parquet-testing/"+name+".parquet", boxed), want)
	}
	for name, twins := range map[string]string{
		"avro-weather/weather.json":      "weather weather-deflate weather-snappy weather-sorted weather-zstd",
		"avro-arrow/alltypes_plain.avro": "alltypes_plain.bzip2 alltypes_plain.snappy alltypes_plain.xz alltypes_plain.zstandard",
		"avro-arrow/int32_decimal.avro":  "fixed256_decimal fixed_length_decimal_legacy fixed_length_decimal_legacy_32 int128_decimal int256_decimal",
	} {
		for twin := range strings.FieldsSeq(twins) {
			expectLines(t, twin, loadPublic(t, filepath.Dir(name)+"/"+twin+".avro", ""), strings.Join(loadPublic(t, name, ""), "\n"))
		}
	}
}

func TestPublicFilesHoldKnownRows(t *testing.T) {
	for name, want := range map[string]string{
		"druid-formats/parquet/compat/nested-array-struct.parquet": `primitive=8 myComplex=[{"id":7,"repeatedMessage":[{"someId":9}]}]`,
		"druid-formats/parquet/compat/old-repeated-int.parquet":    `repeatedInt=[1,2,3]`,
		"druid-formats/parquet/datatypes/uint32_test.parquet":      `time=1678853101621 foo="baz" bar=2147483649`,
		"druid-formats/parquet/decimals/dec-in-fixed-len.parquet":  `fixed_len_dec=9.0`,
		"druid-formats/parquet/timestamps/int96_timestamp.parquet": `ts=978310861000`,
		"parquet-testing/int96_from_spark.parquet":                 `a=253402225200000`,
		"parquet-testing/lz4_raw_compressed.parquet":               `c0=1593604801 c1="def" v11=7.7`,
		"parquet-testing/nested_maps.snappy.parquet":               `a={"f":{"3":true,"4":false,"5":true}} b=1 c=1.0`,
		"avro-arrow/simple_enum.avro":                              `f1="d" f2="f" f3="i"`,
		"avro-arrow/zero_byte.avro":                                `data="c29tZSBieXRlcw=="`,
		"avro-arrow/timestamp_logical_types.avro": `id=2 ts_millis=1000 ts_micros=1000 ts_nanos=1000 ` +
			`local_ts_millis=1000 local_ts_micros=1000 local_ts_nanos=1000`,
	} {
		if rows := loadPublic(t, name, ""); !slices.Contains(rows, want) {
			t.Errorf("%s lacks %s: it has %q", name, want, rows)
		}
	}
}
