package broker

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/types"
)

const maxIDBytes = 1024

// Options is what a query's context asks for. Keys that it does not read tune Druid's engines, and change no result.
type Options struct {
	Zone            *chrono.Zone
	StringifyArrays bool

	language                 fragment.Language
	queryID, sqlQueryID      string
	timeout                  time.Duration // zero means none
	nowMillis                int64
	outerLimit               int64
	approximateCountDistinct bool
	unnestMultiValues        bool
	projections              plan.ProjectionChoice
	keepSketches             bool
	limits                   exec.Limits
	admission                quota.Query
	writing                  statement.Settings
	progressInterval         time.Duration
	watcher                  *exec.Watcher // of a progressive query

	caching                             exec.Caching
	useResultCache, populateResultCache bool
}

// contextReader reads boxed values as leniently as Druid does, and keeps the first fault.
type contextReader struct {
	values map[string]any
	task   bool // the query is to run as a task
	err    error
}

func (b *Broker) commonOptions(c *contextReader) Options {
	c.refuseFlag("bySegment", true, "use a segmentMetadata query, or sys.segments")
	c.refuseFlag("realtimeSegmentsOnly", true, "filter on __time instead")
	const longestMillis = math.MaxInt64 / int64(time.Millisecond)
	projections := plan.ProjectionChoice{None: c.flag("noProjections", false), Forced: c.flag("forceProjections", false), Only: c.text("useProjection")}
	cached := projections == plan.ProjectionChoice{} // whoever chooses wants to see the effect
	useSegments, useResults := c.flag("useCache", true) && cached, c.flag("useResultLevelCache", true) && cached
	return Options{
		projections:       projections,
		Zone:              chrono.UTC,
		queryID:           c.id("queryId"),
		timeout:           time.Duration(min(c.count("timeout", b.config.Timeout.Milliseconds()), longestMillis)) * time.Millisecond,
		nowMillis:         time.Now().UnixMilli(),
		unnestMultiValues: c.flag("groupByEnableMultiValueUnnesting", true),
		limits:            c.limits(),
		admission:         c.admission(),

		caching:             exec.Caching{Use: useSegments, Populate: c.flag("populateCache", useSegments)},
		useResultCache:      useResults,
		populateResultCache: c.flag("populateResultLevelCache", useResults),
	}
}

func (b *Broker) nativeOptions(values map[string]any) (Options, error) {
	c := &contextReader{values: values}
	o := b.commonOptions(c)
	return o, c.err
}

func (b *Broker) sqlOptions(values map[string]any, task bool) (Options, error) {
	c := &contextReader{values: values, task: task}
	o := b.commonOptions(c)
	o.sqlQueryID = c.id("sqlQueryId")
	o.StringifyArrays = c.flag("sqlStringifyArrays", true)
	o.approximateCountDistinct = c.flag("useApproximateCountDistinct", false)
	o.outerLimit = c.count("sqlOuterLimit", plan.NoLimit)
	o.progressInterval = time.Duration(min(c.count("progressInterval", defaultProgressInterval.Milliseconds()), chrono.Day)) * time.Millisecond
	o.Zone = read(c, "sqlTimeZone", chrono.UTC, "a time zone such as America/Los_Angeles or -08:00", chrono.LoadZone)
	o.nowMillis = read(c, "sqlCurrentTimestamp", o.nowMillis, "an ISO 8601 time", func(text string) (int64, error) {
		return chrono.ParseISO(text, o.Zone)
	})
	for key := range values { // other databases' names for it would be ignored, and every day begin at the wrong hour
		if name := strings.ToLower(strings.ReplaceAll(key, "_", "")); key != "sqlTimeZone" && (name == "timezone" || name == "sqltimezone") {
			c.err = cmp.Or(c.err, errs.Invalid("there is no context key [%s]; the time zone's is sqlTimeZone", key))
		}
	}
	c.refuseFlag("grandTotal", true, "in SQL, use GROUP BY ROLLUP")
	c.refuseFlag("finalize", false, "in SQL, DS_HLL and the like return sketches")
	c.refuseFlag("skipEmptyBuckets", false, "SQL gives no row for an empty group; use a timeseries query")
	c.writingOptions(&o)
	return o, c.err
}

func read[T any](c *contextReader, key string, fallback T, what string, parse func(string) (T, error)) T {
	boxed := c.values[key]
	if boxed == nil {
		return fallback
	}
	text, isScalar := types.ToString(boxed)
	value, err := parse(text)
	if err != nil || !isScalar {
		c.err = cmp.Or(c.err, errs.Invalid("the context key [%s] must be %s, but is %.80s", key, what, types.AppendJSON(nil, boxed)))
		return fallback
	}
	return value
}

func (c *contextReader) flag(key string, fallback bool) bool {
	return read(c, key, fallback, "true or false", strconv.ParseBool)
}

func (c *contextReader) count(key string, fallback int64) int64 {
	return read(c, key, fallback, "a whole number that is not negative", func(text string) (int64, error) {
		if n, ok := types.ParseLong(text); ok && n >= 0 {
			return n, nil
		}
		return 0, strconv.ErrRange
	})
}

func (c *contextReader) limits() exec.Limits {
	// Druid's words for no limit in particular are taken wherever it takes them.
	limit := func(key string, none ...string) *int64 {
		return read(c, key, nil, "a whole number", func(text string) (*int64, error) {
			n, isNumber := types.ParseLong(text)
			if slices.Contains(none, text) || n < 0 {
				return nil, nil
			}
			if !isNumber {
				return nil, strconv.ErrSyntax
			}
			return &n, nil
		})
	}
	return exec.Limits{
		SubqueryRows: limit("maxSubqueryRows", "0"), SubqueryBytes: limit("maxSubqueryBytes", "0", "auto", "disabled", "unlimited"),
		GatherBytes: limit("maxScatterGatherBytes"), SpillBytes: limit("maxOnDiskStorage"),
	}
}

// admission puts a query of negative priority in the lane low, as Druid's strategy hilo does.
func (c *contextReader) admission() quota.Query {
	q := quota.Query{Lane: c.id("lane"), Priority: read(c, "priority", 0, "a whole number", func(text string) (int64, error) {
		if n, ok := types.ParseLong(text); ok {
			return n, nil
		}
		return 0, strconv.ErrSyntax
	})}
	if q.Lane == "" && q.Priority < 0 {
		q.Lane = "low"
	}
	return q
}

func (c *contextReader) text(key string) string {
	return read(c, key, "", "text", func(text string) (string, error) { return text, nil })
}

func (c *contextReader) id(key string) string {
	id := c.text(key)
	if len(id) > maxIDBytes {
		c.err = cmp.Or(c.err, errs.Invalid("the context key [%s] is longer than %d bytes", key, maxIDBytes))
	}
	return id
}

func (c *contextReader) dialect() fragment.Language {
	if chosen := fragment.Language(strings.ToLower(c.choice("dialect", "druid", "mysql", "nrql"))); chosen == fragment.MySQL || chosen == fragment.NRQL {
		return chosen
	}
	return fragment.SQL
}

func (c *contextReader) choice(key string, offered ...string) string {
	chosen := c.text(key)
	if chosen != "" && !slices.ContainsFunc(offered, func(word string) bool { return strings.EqualFold(word, chosen) }) {
		c.err = cmp.Or(c.err, errs.New(errs.Unsupported,
			"[%.80s] is not supported for the context key [%s]; use %s", chosen, key, strings.Join(offered, " or ")))
	}
	return chosen
}

func (c *contextReader) refuseFlag(key string, refused bool, instead string) {
	if c.flag(key, !refused) == refused {
		c.err = cmp.Or(c.err, errs.New(errs.Unsupported, "the context key [%s] cannot be %v: %s", key, refused, instead))
	}
}
