package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/fragment"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
	"github.com/ogham-db/ogham/sql/nrql"
)

const (
	sqlDialect, mysqlDialect, nrqlDialect = "druid", "mysql", "nrql"

	maxFacetColumns = 10
)

var languages = map[string]fragment.Language{sqlDialect: fragment.SQL, mysqlDialect: fragment.MySQL, nrqlDialect: fragment.NRQL}

// Check is a query that gives one value for each facet, and the condition under which that is in breach.
type Check struct {
	Query     string    `json:"query"`
	Condition Condition `json:"condition"`
	// Value and Facets name columns, where the query leaves room for doubt.
	Value  string   `json:"value,omitempty"`
	Facets []string `json:"facets,omitzero"`
}

// Condition compares a value with a threshold.
type Condition struct {
	Op        string   `json:"op"`
	Threshold *float64 `json:"threshold"`
}

// holdsAt has, for each operator, the results of cmp.Compare at which it holds.
var holdsAt = map[string][]int{">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "=": {0}, "!=": {-1, 1}}

// Facets tells one of an alert's groups from the others. Its values are text, or nil.
type Facets map[string]*string

func (f Facets) key() string { return digest(f) }

// digest names values by their JSON.
func digest(values ...any) string {
	sum := sha256.Sum256([]byte(asJSON(values)))
	return hex.EncodeToString(sum[:12])
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // ours hold only text and finite numbers
	return string(text)
}

// Shorten cuts a long text, in a way that keeps it unlike others. An event must not be able to break an alert.
func Shorten(text string) string {
	if len(text) > maxLabelBytes {
		text = strings.ToValidUTF8(text[:maxLabelBytes], "") + "…" + digest([]byte(text))
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}

// sample is what one evaluation found for a facet.
type sample struct {
	facets    Facets
	value     *float64 // nil if it has none
	condition Condition
}

func (s sample) breached() bool {
	return s.value != nil && slices.Contains(holdsAt[s.condition.Op], cmp.Compare(*s.value, *s.condition.Threshold))
}

func (s sample) String() string {
	return fmt.Sprintf("%.6g %s %g", *s.value, s.condition.Op, *s.condition.Threshold)
}

func (c *Check) validate(dialect string) error {
	if c == nil || c.Condition.Threshold == nil {
		return errs.Invalid(`an alert needs a query, and a condition such as {"op": ">", "threshold": 5}`)
	}
	err := cmp.Or(checkChoice("the condition's op", c.Condition.Op, slices.Sorted(maps.Keys(holdsAt))...),
		checkChoice("dialect", dialect, sqlDialect, mysqlDialect, nrqlDialect))
	if err != nil {
		return err
	}
	parsed, err := languages[dialect].Parse(c.Query)
	if err != nil {
		return err
	}
	if parsed.Change != nil || parsed.Command != nil || parsed.Explain != sql.NoExplain {
		return errs.Invalid("an alert's query must be a plain SELECT")
	}
	return nil
}

// samples runs an alert's query.
func (d *Definition) samples(ctx context.Context, broker Broker) ([]sample, error) {
	check := *d.Check
	if d.Dialect == nrqlDialect {
		if err := check.followNRQL(); err != nil {
			return nil, err
		}
	}
	answer, err := broker(ctx, Question{d.Owner, d.Dialect, check.Query})
	if err != nil {
		return nil, err
	}
	return check.read(answer)
}

// followNRQL takes the columns from the query's clauses, and lifts its default limit, which would hide facets.
func (c *Check) followNRQL() error {
	shape, err := nrql.Describe(c.Query)
	if err != nil {
		return err
	}
	if shape.Time != "" || len(shape.Values) == 0 {
		return errs.Invalid("an alert needs one value for each facet: select an aggregate, with SINCE and without TIMESERIES")
	}
	c.Value = cmp.Or(c.Value, shape.Values[0])
	if c.Facets == nil {
		c.Facets = append([]string{}, shape.Facets...)
	}
	const unlimited = "LIMIT MAX "
	if _, err := nrql.Parse(unlimited + c.Query); err == nil { // else it has a LIMIT of its own
		c.Query = unlimited + c.Query
	}
	return nil
}

func (c *Check) read(answer Answer) ([]sample, error) {
	value, facets, err := c.columns(answer.Columns)
	if err != nil {
		return nil, err
	}
	samples, seen := make([]sample, len(answer.Rows)), map[string]bool{}
	for i, row := range answer.Rows {
		s := sample{facets: Facets{}, condition: c.Condition}
		for _, column := range facets {
			s.facets[answer.Columns[column].Name] = row[column]
		}
		key := s.facets.key()
		if seen[key] {
			return nil, errs.Invalid("the query gives more than one row for the facets %s; an alert needs one value for each", asJSON(s.facets))
		}
		if text := row[value]; text != nil {
			number, isNumber := types.ParseDouble(*text)
			if !isNumber {
				return nil, errs.Invalid("the column [%s] holds %.80q, which is not a number", answer.Columns[value].Name, *text)
			}
			if !math.IsNaN(number) {
				s.value = new(min(max(number, -math.MaxFloat64), math.MaxFloat64))
			}
		}
		samples[i], seen[key] = s, true
	}
	return samples, nil
}

// columns finds the value and the facets among a result's columns.
func (c *Check) columns(schema types.Schema) (value int, facets []int, err error) {
	names := make([]string, len(schema))
	for i, field := range schema {
		if slices.Contains(names[:i], field.Name) {
			return 0, nil, errs.Invalid("the query has two columns named [%s]", field.Name)
		}
		names[i] = field.Name
	}
	find := func(name string) int {
		if !slices.Contains(names, name) {
			err = errs.Invalid("the query has no column [%.80s]; it has %q", name, names)
		}
		return slices.Index(names, name)
	}
	if value = len(names) - 1; c.Value != "" {
		value = find(c.Value)
	} else if last := schema[value]; !last.Type.IsNumeric() {
		return 0, nil, errs.Invalid(`the last column, [%s], is not a number; name the one to compare in "value"`, last.Name)
	}
	for _, name := range c.Facets {
		facets = append(facets, find(name))
	}
	for i, field := range schema {
		switch {
		case c.Facets != nil || i == value || err != nil:
		case field.Type.IsNumeric() || field.Type.IsTime(): // were it a measure, each evaluation would find new facets
			err = errs.Invalid(`the column [%s] could be a facet or another value; list the facets in "facets", which may be []`, field.Name)
		default:
			facets = append(facets, i)
		}
	}
	return value, facets, cmp.Or(err, checkRange("the number of facet columns", len(facets), 0, maxFacetColumns))
}
