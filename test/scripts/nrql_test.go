package scripts

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/querytest"
)

// answerNRQL shows the names of the columns, and then the rows in their order.
func answerNRQL(t *testing.T, session *querytest.Session, d *datadriven.TestData) ([]string, error) {
	now := "2024-01-10T12:00:00Z"
	d.MaybeScanArgs(t, "now", &now)
	millis, err := chrono.ParseISO(now, nil)
	if err != nil {
		d.Fatalf(t, "%v", err)
	}
	session.Env().NowMillis = millis
	text, equivalent, compares := strings.Cut(d.Input, "\n=\n")
	result, err := session.Dialect(t.Context(), fragment.NRQL, text)
	var names []string
	for _, column := range result.Columns {
		names = append(names, column.Name)
	}
	if compares {
		want, sqlErr := session.SQL(t.Context(), equivalent)
		if err != nil || sqlErr != nil || !slices.Equal(showRows(result), showRows(want)) {
			t.Errorf("%s:\nNRQL gives %q, %v\nSQL gives  %q, %v", d.Pos, showRows(result), err, showRows(want), sqlErr)
		}
	}
	return append([]string{strings.Join(names, " | ")}, showRows(result)...), err
}
