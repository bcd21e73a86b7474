package alert

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/sql"
	"github.com/ogham-db/ogham/sql/nrql"
)

const (
	defaultPeriodDays = 30
	maxPeriodDays     = 92
	maxBurnRates      = 8
)

// Objective is the share of a table's valid events that should be good.
type Objective struct {
	Table string `json:"table"`
	// Valid and Good are conditions. An event for which Good is null is not good.
	Valid      string     `json:"valid,omitempty"`
	Good       string     `json:"good"`
	Target     float64    `json:"target"` // in percent
	PeriodDays int64      `json:"periodDays"`
	BurnRates  []BurnRate `json:"burnRates"`
}

// BurnRate is in breach while both of its windows spend the error budget more than Threshold times as fast as the
// target allows. The long one says that it matters, and the short one that it is still going on.
type BurnRate struct {
	Severity     string  `json:"severity"`
	LongSeconds  int64   `json:"longSeconds"`
	ShortSeconds int64   `json:"shortSeconds"`
	Threshold    float64 `json:"threshold"`
}

// workbookRates, from Google's Site Reliability Workbook, notice 2%, 5% and 10% of a budget for 30 days.
var workbookRates = []BurnRate{{"page", hour, 5 * minute, 14.4}, {"page", 6 * hour, 30 * minute, 6}, {"ticket", 3 * day, 6 * hour, 1}}

var leadingWhere = regexp.MustCompile(`(?i)^\s*WHERE\b`)

func (o *Objective) validate(dialect string) error {
	if o.PeriodDays = cmp.Or(o.PeriodDays, defaultPeriodDays); o.BurnRates == nil {
		o.BurnRates = workbookRates
	}
	o.Valid, o.Good = strings.TrimSpace(leadingWhere.ReplaceAllString(o.Valid, "")), strings.TrimSpace(leadingWhere.ReplaceAllString(o.Good, ""))
	if o.Good == "" || o.Target <= 0 || o.Target >= 100 {
		return errs.Invalid(`a service level needs a table, a condition in "good", and a target above 0 and below 100 percent`)
	}
	err := cmp.Or(spec.CheckName("table's name", o.Table), checkChoice("dialect", dialect, sqlDialect, nrqlDialect),
		checkRange("periodDays", o.PeriodDays, 1, maxPeriodDays), checkRange("the number of burn rates", len(o.BurnRates), 1, maxBurnRates),
		checkCondition("good", o.Good, dialect), checkCondition("valid", cmp.Or(o.Valid, "1 = 1"), dialect))
	for i, rate := range o.BurnRates {
		err = cmp.Or(err, checkRange("longSeconds", rate.LongSeconds, 1, maxSeconds), checkRange("shortSeconds", rate.ShortSeconds, 1, rate.LongSeconds),
			checkRange("the length of a severity", len(rate.Severity), 1, maxLabelBytes))
		if rate.Threshold <= 0 || slices.ContainsFunc(o.BurnRates[:i], func(r BurnRate) bool { return r.facets().key() == rate.facets().key() }) {
			err = cmp.Or(err, errs.Invalid("each burn rate needs a threshold above 0, and a severity or a long window of its own"))
		}
	}
	return err
}

// checkCondition makes sure that a text is one expression, so that it can stand in a query.
func checkCondition(field, text, dialect string) (err error) {
	if dialect == nrqlDialect {
		_, err = nrql.ParseExpr(text, nil)
	} else {
		_, err = sql.ParseExpr(text)
	}
	if err != nil {
		return errs.Invalid("%q is not a condition: %w", field, err)
	}
	return nil
}

func (r BurnRate) facets() Facets {
	window := strconv.FormatInt(r.LongSeconds, 10) + "s"
	for _, unit := range []struct {
		seconds int64
		name    string
	}{{minute, "m"}, {hour, "h"}, {day, "d"}} {
		if r.LongSeconds%unit.seconds == 0 {
			window = strconv.FormatInt(r.LongSeconds/unit.seconds, 10) + unit.name
		}
	}
	return Facets{"window": &window, "severity": &r.Severity}
}

// Tally counts events.
type Tally struct {
	Good  int64 `json:"good"`
	Valid int64 `json:"valid"`
}

func (t *Tally) add(more Tally) { t.Good, t.Valid = t.Good+more.Good, t.Valid+more.Valid }

func (t Tally) bad() float64 { return float64(t.Valid - t.Good) }

// budget is how many of some valid events may be bad. It counts in billionths, since in floats 100 - 99.9 is less than
// 0.1, and a service that just meets its target would seem to miss it.
func (o *Objective) budget(valid int64) float64 {
	return float64(valid) * max(1, math.Round((100-o.Target)*1e7)) / 1e9
}

// grid is a span of time that ends with the clock, in buckets that stay put so that the counts of segments are cached.
type grid struct {
	from, until       int64 // both included
	first, stepMillis int64
	buckets           int64
}

func gridOf(seconds, nowMillis int64) grid {
	g := grid{from: nowMillis - seconds*chrono.Second, until: nowMillis, stepMillis: hour * chrono.Second}
	if seconds > 7*day {
		g.stepMillis *= 6
	}
	g.first = g.from - g.from%g.stepMillis
	g.buckets = (g.until-g.first)/g.stepMillis + 1
	return g
}

// countingQuery gives a bucket's start, its good events and its valid ones. A condition may end in a comment.
func (d *Definition) countingQuery(g grid) string {
	good, valid := "("+d.Good+"\n)", "("+cmp.Or(d.Valid, "1 = 1")+"\n)"
	if d.Dialect == nrqlDialect {
		return fmt.Sprintf("FROM `%s` SELECT filter(count(*), WHERE %s) AS 'good', count(*) AS 'valid' WHERE %s AND timestamp >= %d AND timestamp <= %d "+
			"SINCE %d UNTIL %d TIMESERIES %d seconds", strings.ReplaceAll(d.Table, "`", "``"), good, valid, g.from, g.until,
			g.first, g.first+g.buckets*g.stepMillis, g.stepMillis/chrono.Second)
	}
	return fmt.Sprintf("SELECT TIME_FLOOR(__time, 'PT%dH'), COUNT(*) FILTER (WHERE %s), COUNT(*) FROM druid.%s "+
		"WHERE %s AND __time BETWEEN MILLIS_TO_TIMESTAMP(%d) AND MILLIS_TO_TIMESTAMP(%d) GROUP BY 1",
		g.stepMillis/chrono.Second/hour, good, sql.QuoteName(d.Table), valid, g.from, g.until)
}

// count returns a tally for each bucket, and their sum.
func (d *Definition) count(ctx context.Context, broker Broker, g grid) (buckets []Tally, total Tally, err error) {
	answer, err := broker(ctx, Question{d.Owner, d.Dialect, d.countingQuery(g)})
	if err != nil {
		return nil, total, err
	}
	buckets = make([]Tally, g.buckets)
	for _, row := range answer.Rows {
		var t Tally
		start, isTime := chrono.TryParseISO(*row[0], chrono.UTC)
		_, err := fmt.Sscan(*row[1]+" "+*row[2], &t.Good, &t.Valid)
		bucket := (start - g.first) / g.stepMillis
		if !isTime || err != nil || bucket < 0 || bucket >= g.buckets {
			return nil, total, errs.New(errs.Internal, "the events were counted as %s", asJSON(row))
		}
		buckets[bucket] = t
		total.add(t)
	}
	return buckets, total, nil
}

// burnRates gives a sample for each, whose value is the lower of its windows' rates.
func (d *Definition) burnRates(ctx context.Context, broker Broker, nowMillis int64) (samples []sample, err error) {
	windows := map[int64]Tally{}
	for _, rate := range d.BurnRates {
		for _, seconds := range []int64{rate.LongSeconds, rate.ShortSeconds} {
			if _, counted := windows[seconds]; counted {
				continue
			}
			if _, windows[seconds], err = d.count(ctx, broker, gridOf(seconds, nowMillis)); err != nil {
				return nil, err
			}
		}
		s := sample{facets: rate.facets(), condition: Condition{">", &rate.Threshold}}
		if long, short := windows[rate.LongSeconds], windows[rate.ShortSeconds]; long.Valid > 0 && short.Valid > 0 {
			s.value = new(min(long.bad()/d.budget(long.Valid), short.bad()/d.budget(short.Valid)))
		}
		samples = append(samples, s)
	}
	return samples, nil
}

// Standing is how some events compare with a target. Its percentages are nil where there is no valid event.
type Standing struct {
	Tally
	Attainment *float64 `json:"attainment"`
	// BudgetLeft is of the whole period's budget. It is negative once that is overspent.
	BudgetLeft *float64 `json:"budgetLeft"`
}

// Point is one bucket of a report.
type Point struct {
	Time time.Time `json:"time"`
	Standing
}

// Report is a service level over the period that ends now.
type Report struct {
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Target float64   `json:"target"`
	Standing
	StepSeconds int64   `json:"stepSeconds"`
	Series      []Point `json:"series"`
}

// Report measures a service level, with its owner's rights.
func (d *Definition) Report(ctx context.Context, broker Broker, now time.Time) (Report, error) {
	g := gridOf(d.PeriodDays*day, now.UnixMilli())
	buckets, total, err := d.count(ctx, broker, g)
	standing := func(t, soFar Tally) Standing {
		s := Standing{Tally: t}
		if t.Valid > 0 {
			s.Attainment = new(100 * float64(t.Good) / float64(t.Valid))
		}
		if total.Valid > 0 {
			s.BudgetLeft = new(100 - 100*soFar.bad()/d.budget(total.Valid))
		}
		return s
	}
	report := Report{From: timeOf(g.from), Until: timeOf(g.until), Target: d.Target, Standing: standing(total, total), StepSeconds: g.stepMillis / chrono.Second}
	var soFar Tally
	for i, t := range buckets {
		soFar.add(t)
		report.Series = append(report.Series, Point{timeOf(g.first + int64(i)*g.stepMillis), standing(t, soFar)})
	}
	return report, err
}

func timeOf(millis int64) time.Time { return time.UnixMilli(millis).UTC() }
