package pipeline_test

import (
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
)

func TestJSONFeatures(t *testing.T) {
	const format = `"type":"json","featureSpec":{"ALLOW_COMMENTS":true,"ALLOW_SINGLE_QUOTES":true,"ALLOW_UNQUOTED_FIELD_NAMES":true,"ALLOW_TRAILING_COMMA":true}`
	const records = `// a note with {
		{t:"2024-01-01", /* }
		{ */ k:'it\'s "}" // text', n:[1,-2.5e0,], é:null,}
		{t:"2024-01-01", n:1 2}
		{t:"2024-01-01", k:"open"
	`
	const last, copies = `{t:"2024-01-02"}`, 5000 // which fill more than a block
	result, err := run(configOf(t, `"dimensionsSpec":{"useSchemaDiscovery":true}`, format, ""), 1, text(strings.Repeat(records+last, copies)))
	rows := rowsOf(t, result.parts)
	if err != nil || len(rows) != 2*copies || len(result.rejects) != 2*copies {
		t.Fatalf("got %d rows and %d rejects: %v", len(rows), len(result.rejects), err)
	}
	expectLines(t, "rows", rows[copies-1:copies+1], `2024-01-01 k="it's \"}\" // text" n=[1,-2.5]
		2024-01-02`)

	_, err = pipeline.New(configOf(t, "", `"type":"json","featureSpec":{"ALLOW_MISSING_VALUES":true}`, ""))
	expectError(t, err, "[ALLOW_MISSING_VALUES] is not supported")
}
