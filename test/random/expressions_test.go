package random

import (
	"fmt"
	"strings"
	"time"
)

// column is a name that is in scope, or any expression.
type column struct {
	sql  string
	kind kind
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) pick(choices ...string) string { return oneOf(g.Rand, choices...) }

func (g *generator) some(most int, item func() string) string {
	items := make([]string, 1+g.IntN(most))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

func (g *generator) literal(of kind) string {
	n := g.IntN(oneOf(g.Rand, 4, 4, 14, 14, 300, 20_000))
	switch of {
	case long:
		return fmt.Sprintf("(%d)", n-1)
	case double:
		return fmt.Sprintf("(%.2fe0)", float64(n-2)/4)
	case text:
		return "'" + word(n) + "'"
	case wideLong:
		return fmt.Sprintf("CAST(%d AS BIGINT)", oneOf(g.Rand, wideLongs...))
	case wideDouble:
		return fmt.Sprintf("CAST('%s' AS DOUBLE)", g.pick(g.pick(wideDoubles...), fmt.Sprint(float64(n)/100)))
	case instant:
		return "TIMESTAMP '" + start.Add(time.Duration(n)*oneOf(g.Rand, time.Second, time.Hour)).Format(time.DateTime) + "'"
	}
	return g.pick("TRUE", "FALSE")
}

// leaf returns a column of the kind, or a literal if there is none.
func (g *generator) leaf(scope []column, of kind) string {
	for _, i := range g.Perm(len(scope)) {
		if scope[i].kind == of {
			return scope[i].sql
		}
	}
	return g.literal(of)
}

func (g *generator) anyValue(scope []column, depth int) column {
	of := oneOf(g.Rand, scope...).kind
	return column{g.value(scope, of, depth), of}
}

func (g *generator) value(scope []column, of kind, depth int) string {
	if depth == 0 || g.chance(45) {
		return g.leaf(scope, of)
	}
	sub := func(of kind) string { return g.value(scope, of, depth-1) }
	operand := func() string { return g.pick(sub(of), g.literal(of)) }
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("CASE WHEN %s THEN %s END", g.condition(scope, depth-1), operand())
	case 1:
		return fmt.Sprintf("CASE WHEN %s THEN %s WHEN %s THEN %s ELSE %s END",
			g.condition(scope, depth-1), operand(), g.condition(scope, depth-1), operand(), operand())
	case 2:
		return fmt.Sprintf("%s(%s, %s)", g.pick("COALESCE", "NULLIF"), sub(of), operand())
	}
	switch of {
	case long:
		return g.pick(
			"("+sub(long)+g.pick(" + ", " - ")+operand()+")",
			"("+sub(long)+g.pick(" * 3", " / 2", " / 100", " * -1")+")",
			g.pick("MOD("+sub(long)+", 5)", "ABS("+sub(long)+")"),
			g.pick("LENGTH("+sub(text)+")", "EXTRACT(HOUR FROM "+sub(instant)+")"))
	case double:
		return g.pick("("+sub(double)+g.pick(" + ", " - ")+g.pick(operand(), sub(long))+")",
			g.pick("FLOOR(", "CEIL(", "ABS(", "(2 * ")+sub(double)+")", "CAST("+sub(long)+" AS DOUBLE)")
	case text:
		return g.pick(g.pick("UPPER(", "LOWER(")+sub(text)+")", "("+sub(text)+" || "+operand()+")",
			g.pick("LEFT(", "RIGHT(")+sub(text)+", 2)", "CAST("+sub(long)+" AS VARCHAR)")
	case instant:
		return g.pick("CAST(DATE_TRUNC('"+g.pick("minute", "hour", "day", "month")+"', "+sub(instant)+") AS TIMESTAMP)",
			"("+sub(instant)+" + INTERVAL '1' HOUR)")
	case boolean:
		return g.condition(scope, depth-1)
	}
	return sub(of)
}

func (g *generator) comparison() string {
	return g.pick(" = ", " = ", " <> ", " < ", " <= ", " > ", " >= ")
}

func (g *generator) condition(scope []column, depth int) string {
	if depth > 0 && g.chance(45) {
		return g.pick("(", "(", "(NOT ") + g.condition(scope, depth-1) + g.pick(" AND ", " OR ") + g.condition(scope, depth-1) + ")"
	}
	v, not := g.anyValue(scope, depth), g.pick(" ", " NOT ")
	literal := func() string { return g.literal(v.kind) }
	var test string
	switch n := g.IntN(12); {
	case n == 0:
		test = " IS" + not + "NULL"
	case n == 1:
		test = not + "IN (" + g.some(oneOf(g.Rand, 3, 3, 12), literal) + g.pick("", "", "", ", NULL") + ")"
	case n == 2:
		test = not + "BETWEEN " + literal() + " AND " + literal()
	case n == 3:
		test = " IS" + not + "DISTINCT FROM " + g.pick(literal(), g.leaf(scope, v.kind))
	case n < 6:
		test = g.comparison() + g.value(scope, v.kind, depth)
	case n < 9 && v.kind == text:
		test = not + "LIKE " + g.pick("'a%'", "'%b%'", "'%1'", "'_'", "'a_%2%'", "'%'", "'%prefix%'")
	case n < 9 && v.kind == boolean:
		test = g.pick("", " IS"+not+"TRUE", " IS"+not+"FALSE")
	case n < 7 && v.kind == long:
		test = g.comparison() + g.literal(double)
	default:
		test = g.comparison() + literal()
	}
	return "(" + v.sql + test + ")"
}

// aggregate returns a call that may also be followed by OVER.
func (g *generator) aggregate(scope []column) column {
	arg, distinct, filter := g.anyValue(scope, 2), g.pick("", "", "", "DISTINCT "), ""
	if g.chance(25) {
		filter = " FILTER (WHERE " + g.condition(scope, 1) + ")"
	}
	call := func(name string, of kind) column { return column{name + "(" + distinct + arg.sql + ")" + filter, of} }
	adds := arg.kind == long || arg.kind == double
	switch n := g.IntN(10); {
	case n < 2:
		return column{"COUNT(*)" + filter, long}
	case n < 5 && adds:
		return call("SUM", arg.kind)
	case n < 6 && adds:
		return call("AVG", wideDouble)
	case n < 7 && arg.kind != boolean:
		return call(g.pick("MIN", "MAX"), arg.kind)
	case n < 8:
		return column{fmt.Sprintf("SUM(CASE WHEN %s THEN %s %s END)", g.condition(scope, 1),
			g.pick("1", g.leaf(scope, long)), g.pick("", "ELSE 0", "ELSE 1")) + filter, long}
	}
	distinct = g.pick("", "DISTINCT ")
	return call("COUNT", long)
}

func (g *generator) direction() string {
	return g.pick("", " DESC") + g.pick(" NULLS FIRST", " NULLS LAST")
}

// totalOrder orders by all of some columns, so that only equal rows tie.
func (g *generator) totalOrder(columns []column) string {
	var keys []string
	for _, i := range g.Perm(len(columns)) {
		keys = append(keys, columns[i].sql+g.direction())
	}
	return strings.Join(keys, ", ")
}

func (g *generator) frame(unit string) string {
	bounds := []string{"UNBOUNDED PRECEDING", "5 PRECEDING", "1 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"}
	from := g.IntN(len(bounds) - 1)
	to := max(1, from+g.IntN(len(bounds)-from))
	return fmt.Sprintf(" %s BETWEEN %s AND %s", unit, bounds[from], bounds[to])
}

// windowCalls returns calls whose results do not depend on the order of ties.
func (g *generator) windowCalls(from relation) (calls []column) {
	scope, partition := from.columns, ""
	if g.chance(70) {
		partition = "PARTITION BY " + g.some(2, func() string { return g.anyValue(scope, 1).sql })
	}
	total := partition + " ORDER BY " + g.anyValue(scope, 0).sql + g.direction() + ", " + g.totalOrder(from.identity)
	for range 1 + g.IntN(3) {
		v, call := g.anyValue(scope, 1), g.aggregate(scope)
		peers := partition + " ORDER BY " + g.anyValue(scope, 0).sql + g.direction()
		over := total
		switch g.IntN(10) {
		case 0:
			call = column{g.pick("ROW_NUMBER()", "NTILE(3)"), long}
		case 1:
			call, over = oneOf(g.Rand, column{"RANK()", long}, column{"DENSE_RANK()", long},
				column{"PERCENT_RANK()", wideDouble}, column{"CUME_DIST()", wideDouble}), peers
		case 2:
			call = column{g.pick("LAG(", "LEAD(") + v.sql + g.pick("", ", 2", ", 1, "+g.literal(v.kind)) + ")", v.kind}
		case 3:
			call = column{g.pick("FIRST_VALUE("+v.sql+")", "LAST_VALUE("+v.sql+")", "NTH_VALUE("+v.sql+", 2)"), v.kind}
			over += g.frame("ROWS")
		case 4:
			over = g.pick(partition, peers)
		case 5:
			over = peers + g.frame("GROUPS")
		case 6:
			over = partition + " ORDER BY " + g.leaf(scope, oneOf(g.Rand, long, double)) + g.direction() + g.frame("RANGE")
		default:
			over += g.frame("ROWS")
		}
		if strings.Contains(call.sql, "(DISTINCT ") && from.rows > fewRows {
			call, over = column{"COUNT(*)", long}, peers // a sliding set of values takes quadratic time
		}
		calls = append(calls, column{call.sql + " OVER (" + over + ")", call.kind})
	}
	g.work += from.rows * from.rows
	return calls
}
