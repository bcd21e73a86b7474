package nrql

import (
	"reflect"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

func TestSpellingsOfTime(t *testing.T) {
	now, _ := chrono.ParseISO("2023-12-18T12:34:56.789Z", nil) // a Monday
	for written, want := range map[string]string{
		"NOW": "2023-12-18T12:34:56.789", "2 milliseconds ago": "2023-12-18T12:34:56.787", "1.5 hours AGO": "2023-12-18T11:04:56.789",
		"2 months ago": "2023-10-19T12:34:56.789", "2 quarter ago": "2023-06-19T12:34:56.789", "1702899296789": "2023-12-18T11:34:56.789",
		"today": "2023-12-18", "yesterday at '1:23:45'": "2023-12-17T01:23:45", "today at '23:45'": "2023-12-17T23:45",
		"monday": "2023-12-18", "tuesday": "2023-12-12", "sunday": "2023-12-17",
		"this hour": "2023-12-18T12", "last week": "2023-12-11", "last month": "2023-11-01", "last quarter": "2023-07-01", "this year": "2023-01-01",
		"'2023-12-01 06:34:56.789-0600'": "2023-12-01T12:34:56.789", "'2023-12-01T06:34 [America/Chicago]'": "2023-12-01T12:34",
		"'20231201T123456.789'": "2023-12-01T12:34:56.789", "'2023-12'": "2023-12-01", "'2023-12-01-06:00'": "2023-12-01T06",
		"'2023-12-01 01:23 PM'": "2023-12-01T13:23", "'06:34-0100 AM'": "2023-12-18T07:34", "'13:00'": "2023-12-17T13", "'12:10 AM'": "2023-12-18T00:10",
	} {
		wanted, _ := chrono.ParseISO(want, nil)
		if got := newParser(written).moment().resolveStart(now, chrono.UTC); got != wanted {
			t.Errorf("SINCE %s is %s, want %s", written, chrono.FormatISO(got), want)
		}
	}
}

func TestDescribe(t *testing.T) {
	got, err := Describe("FROM t SELECT count(*), percentile(ms, 50, 99), max(ms) AS host FACET host TIMESERIES COMPARE WITH 1 day ago")
	want := Shape{
		Time: "timestamp", Facets: []string{"host"}, Values: []string{"count", "percentile.ms.50", "percentile.ms.99", "host.2"},
		Previous: []string{"previous.count", "previous.percentile.ms.50", "previous.percentile.ms.99", "previous.host.2"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParseExpr(t *testing.T) {
	const text = `WHERE a.b > 1 AND level = 'it\'s'`
	for want, schema := range map[string]types.Schema{
		`"a.b" > 1 AND level = 'it''s'`: nil,
		`a.b > 1 AND NULL = 'it''s'`:    {{Name: "a", Type: types.JSON}},
	} {
		got, err := ParseExpr(text, schema)
		if wanted, _ := sql.ParseExpr(want); err != nil || strings.ReplaceAll(sql.Format(got), `"`, "") != strings.ReplaceAll(sql.Format(wanted), `"`, "") {
			t.Errorf("got %s, %v; want %s", sql.Format(got), err, want)
		}
	}
	for _, refused := range []string{"count(*) > 1", "a IN (FROM t SELECT a)", "a b", ""} {
		if _, err := ParseExpr(refused, nil); err == nil {
			t.Errorf("%q was taken", refused)
		}
	}
}

func TestSizesAreBounded(t *testing.T) {
	for _, item := range []string{
		strings.Repeat("(", 5000) + "1", "1" + strings.Repeat("+1", 5000), strings.Repeat("sqrt(", 100) + "x" + strings.Repeat(")", 100),
		"x WITH x OR x AS x" + strings.Repeat(", x OR x AS x", 100),
	} {
		if _, err := Describe("FROM t SELECT " + item); err == nil || errs.KindOf(err) == errs.Internal {
			t.Errorf("%.30s: %v", item, err)
		}
	}
}

func TestNoPartOfAQueryPanics(t *testing.T) {
	tokens := strings.Fields(`WITH capture( m , r'(?P<a>.)' ) AS ( a ) FROM t , u SELECT funnel( s , WHERE a IS NOT NULL AS 'x' ) , filter( percentile( x , 1 , 2 ) , WHERE a
		IN ( SELECT uniques( a ) FROM t ) ) , concat( max( - x ) , precision: 2 ) FACET CASES ( WHERE a LIKE 'b' ) ORDER BY rate( count( * ) , 1 hour ) LIMIT 1
		SINCE monday AT '1:00' COMPARE WITH 1 day ago TIMESERIES 2 days SLIDE BY 1 day WITH TIMEZONE 'UTC'`)
	if _, err := Describe(strings.Join(tokens, " ")); err != nil {
		t.Fatal(err)
	}
	for from := range tokens {
		for to := from + 1; to <= len(tokens); to++ {
			text := strings.Join(tokens[:from], " ") + " " + strings.Join(tokens[to:], " ")
			if _, err := Describe(text); err != nil && errs.KindOf(err) == errs.Internal {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}
