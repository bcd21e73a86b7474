package random

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	fewRows   = 500
	mostPairs = 200_000 // that a join may have to look at
)

// generator writes one query, whose answer is the same in any right engine.
type generator struct {
	*rand.Rand
	tableRows map[string]int
	aliases   int
	// work estimates the rows and pairs of rows that the naive evaluator will handle.
	work int
	// ownSyntax is set by what standard SQL lacks.
	ownSyntax bool
}

// relation is an item of a FROM clause, or a query.
type relation struct {
	sql      string
	columns  []column
	identity []column // rows that agree on these agree on all
	rows     int      // at most
	ordered  bool
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("r", g.aliases)
}

func (g *generator) table(name string) relation {
	alias := g.alias()
	r := relation{sql: name + " " + alias, rows: g.tableRows[name], identity: []column{{alias + ".id", long}}}
	r.columns = []column{r.identity[0], {alias + ".__time", instant}}
	for _, c := range storedColumns {
		if c.kind != kinds {
			r.columns = append(r.columns, column{alias + "." + c.name, c.kind})
		}
	}
	if g.work += r.rows; g.chance(12) {
		g.ownSyntax = true
		for _, c := range []column{
			{"JSON_VALUE(@doc, '$.n' RETURNING BIGINT)", long}, {"JSON_VALUE(@doc, '$.in.s')", text},
			{"JSON_VALUE(@doc, '$.mixed')", text}, {"JSON_VALUE(@doc, '$.mixed' RETURNING DOUBLE)", double},
			{"ARRAY_LENGTH(@list)", long}, {"ARRAY_CONTAINS(@list, 1)", boolean}, {"ARRAY_OFFSET(@list, 1)", long},
			{"MV_TO_STRING(@tags, '+')", text}, {"MV_CONTAINS(@tags, 'a')", boolean}, {"MV_LENGTH(@tags)", long},
		} {
			r.columns = append(r.columns, column{strings.ReplaceAll(c.sql, "@", alias+"."), c.kind})
		}
	}
	return r
}

func (g *generator) smallTable() string { return g.pick("u", "v") }

func (g *generator) source(table string, depth int) relation {
	switch n := g.IntN(20); {
	case depth == 0 || n < 8:
		return g.table(table)
	case n < 13:
		return g.derived(g.query(table, depth-1))
	case n < 14:
		r, alias := g.table(table), g.alias()
		list := oneOf(g.Rand, column{"@list", long}, column{"MV_TO_ARRAY(@tags)", text})
		r.sql += fmt.Sprintf(" CROSS JOIN UNNEST(%s) AS %s(e)", strings.ReplaceAll(list.sql, "@", strings.TrimSuffix(r.identity[0].sql, "id")), alias)
		element := column{alias + ".e", list.kind}
		r.columns, r.identity, r.rows, g.ownSyntax = append(r.columns, element, element, element), append(r.identity, element), 4*r.rows, true
		return r
	case n < 15:
		left, right := g.table(table), g.table(table)
		on := fmt.Sprintf("%s = %s + %d", left.identity[0].sql, right.identity[0].sql, g.IntN(3))
		joined := g.join(left, right, on+g.pick("", " AND "+g.link(left.columns, right.columns)))
		joined.rows = 2 * left.rows
		return joined
	}
	left, right := g.source(table, depth-1), g.table(g.smallTable())
	if g.chance(30) {
		right = g.derived(g.query(g.smallTable(), 0))
	}
	if left.rows*right.rows > mostPairs {
		return left
	}
	if g.chance(30) && !strings.Contains(left.sql, " JOIN ") {
		left, right = right, left
	}
	on := g.link(left.columns, right.columns)
	for g.chance(45) {
		on += g.pick(" AND ", " AND ", " AND ", " OR ") + g.pick(g.link(left.columns, right.columns), g.condition(oneOf(g.Rand, left.columns, right.columns), 1))
	}
	return g.join(left, right, on)
}

// link compares a value from each side.
func (g *generator) link(left, right []column) string {
	v := g.anyValue(left, g.IntN(2))
	return "(" + v.sql + g.pick(" = ", " = ", " = ", " IS NOT DISTINCT FROM ", g.comparison()) + g.value(right, v.kind, g.IntN(2)) + ")"
}

func (g *generator) join(left, right relation, on string) relation {
	g.work += left.rows * right.rows
	return relation{
		sql:     left.sql + g.pick(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ") + right.sql + " ON " + on,
		columns: slices.Concat(left.columns, right.columns), identity: slices.Concat(left.identity, right.identity),
		rows: left.rows*right.rows + 1,
	}
}

func (g *generator) derived(query relation) relation {
	alias := g.alias()
	r := relation{sql: "(" + query.sql + ") " + alias, rows: query.rows}
	for _, c := range query.columns {
		r.columns = append(r.columns, column{alias + "." + c.sql, c.kind})
	}
	r.identity = r.columns
	return r
}

// firstRanks keeps the best few rows of each partition.
func (g *generator) firstRanks(from relation) relation {
	over := g.pick("", "PARTITION BY "+g.some(2, func() string { return g.anyValue(from.columns, 1).sql })) +
		" ORDER BY " + g.anyValue(from.columns, 1).sql + g.direction()
	call := g.pick("RANK()", "DENSE_RANK()", "ROW_NUMBER()")
	if call == "ROW_NUMBER()" {
		over += ", " + g.totalOrder(from.identity)
	}
	list, named := selectList(append([]column{{call + " OVER (" + over + ")", long}}, from.columns...))
	ranked := g.derived(relation{sql: "SELECT " + list + " FROM " + from.sql, columns: named, rows: from.rows})
	g.work += from.rows * from.rows
	list, named = selectList(ranked.columns)
	first := ranked.columns[0].sql + g.pick(" = 1", " = 2", " <= 3", " < 3", " IN (1, 4)", " BETWEEN 2 AND 7")
	return g.derived(relation{sql: "SELECT " + list + " FROM " + ranked.sql + " WHERE " + first, columns: named, rows: from.rows})
}

// subquery returns a value or a condition that is computed by a query, which may refer to the outer row.
func (g *generator) subquery(outer relation) column {
	inner := g.table(g.smallTable())
	if g.chance(20) {
		inner = g.derived(g.query(g.smallTable(), 0))
	} else if g.chance(20) && outer.rows <= fewRows {
		inner = g.source(g.smallTable(), 1)
	}
	where := g.condition(inner.columns, 1)
	if g.chance(65) && outer.rows*inner.rows <= mostPairs {
		where = g.link(inner.columns, outer.columns) + g.pick("", "", " AND "+where, " OR "+where, " AND "+g.link(inner.columns, outer.columns))
	}
	g.work += outer.rows * inner.rows
	if both := (relation{columns: slices.Concat(inner.columns, outer.columns), rows: outer.rows * inner.rows}); g.chance(20) && both.rows <= fewRows {
		where += g.pick(" AND ", " OR ") + g.subqueryCondition(both)
	}
	rest, v := " FROM "+inner.sql+" WHERE "+where, g.anyValue(inner.columns, 1)
	switch g.IntN(10) {
	case 7:
		call, key := g.aggregate(inner.columns), g.anyValue(inner.columns, 0)
		return column{"(" + g.leaf(outer.columns, call.kind) + g.pick(" IN", " NOT IN") + " (SELECT " + call.sql + rest +
			g.pick("", " GROUP BY "+key.sql) + g.pick("", " HAVING COUNT(*) < 2") + "))", boolean}
	case 8:
		return column{"(" + g.leaf(outer.columns, v.kind) + g.comparison() + g.pick("ANY", "ALL") + " (SELECT " + v.sql + rest + "))", boolean}
	case 0, 1:
		return column{"(" + g.pick("", "NOT ") + "EXISTS (SELECT 1" + rest + "))", boolean}
	case 2, 3:
		return column{"(" + g.value(outer.columns, v.kind, 1) + g.pick(" IN", " NOT IN") + " (SELECT " + v.sql + rest + "))", boolean}
	case 4:
		return column{"(SELECT " + v.sql + " AS o" + rest + " ORDER BY o" + g.direction() + " LIMIT 1" + g.pick("", " OFFSET 1") + ")", v.kind}
	}
	v = g.aggregate(inner.columns)
	return column{"(SELECT " + v.sql + rest + ")", v.kind}
}

func (g *generator) subqueryCondition(outer relation) string {
	v := g.subquery(outer)
	if v.kind == boolean {
		return v.sql
	}
	return "(" + g.leaf(outer.columns, v.kind) + g.comparison() + v.sql + ")"
}

func (g *generator) where(from relation) string {
	var conditions []string
	if g.chance(55) {
		conditions = append(conditions, g.condition(from.columns, g.IntN(3)))
	}
	if g.chance(15) {
		conditions = append(conditions, g.subqueryCondition(from))
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, g.pick(" AND ", " AND ", " OR "))
}

// grouping returns the outputs and the clauses of a query that aggregates.
func (g *generator) grouping(from relation) (outputs []column, clauses string) {
	var keys []string
	for range oneOf(g.Rand, 0, 1, 1, 1, 2, 2, 3, 5) {
		key := g.anyValue(from.columns, oneOf(g.Rand, 0, 0, 1))
		if strings.Contains(key.sql, "r") && strings.Contains(key.sql, ".") && !slices.Contains(keys, key.sql) {
			keys, outputs = append(keys, key.sql), append(outputs, key)
		}
	}
	if alias, isTable := strings.CutSuffix(from.identity[0].sql, ".id"); isTable && g.chance(8) {
		// A multi-value string is text once it is grouped, and so is the JSON of the others.
		key := alias + g.pick(".tags", ".list", ".doc")
		shown := map[string]string{".tags": key, ".list": "ARRAY_TO_STRING(" + key + ", '+')", ".doc": "TO_JSON_STRING(" + key + ")"}
		keys, outputs, g.ownSyntax = append(keys, key), append(outputs, column{shown[key[len(alias):]], text}), true
	}
	for range 1 + g.IntN(3) {
		call := g.aggregate(from.columns)
		if outputs = append(outputs, call); strings.Contains(call.sql, "(DISTINCT ") {
			g.work += from.rows * from.rows / 100
		}
	}
	list := strings.Join(keys, ", ")
	switch {
	case len(keys) == 0:
	case len(keys) <= 3 && g.chance(25):
		clauses = " GROUP BY " + g.pick("ROLLUP ("+list+")", "CUBE ("+list+")", "GROUPING SETS (("+list+"), ("+g.pick(keys...)+"), ())")
		if g.work += 4 * from.rows; g.chance(50) {
			outputs = append(outputs, column{"GROUPING(" + list + ")", long})
		}
	default:
		clauses = " GROUP BY " + list
	}
	if g.chance(20) {
		v := oneOf(g.Rand, outputs...)
		clauses += " HAVING " + v.sql + g.comparison() + g.literal(v.kind)
	}
	return outputs, clauses
}

func selectList(outputs []column) (list string, named []column) {
	items := make([]string, len(outputs))
	for i, output := range outputs {
		named = append(named, column{fmt.Sprint("c", i), output.kind})
		items[i] = output.sql + " AS " + named[i].sql
	}
	return strings.Join(items, ", "), named
}

func (g *generator) query(table string, depth int) relation {
	from := g.source(table, depth)
	if g.chance(8) {
		from = g.firstRanks(from)
	}
	var outputs []column
	var clauses string
	if g.chance(50) {
		outputs, clauses = g.grouping(from)
	} else {
		for range 1 + g.IntN(3) {
			outputs = append(outputs, g.anyValue(from.columns, 2))
		}
		if g.chance(30) {
			outputs = append(outputs, g.windowCalls(from)...)
		} else if g.chance(20) {
			outputs = append(outputs, g.subquery(from))
		}
	}
	list, named := selectList(outputs)
	q := relation{sql: "SELECT " + g.pick("", "", "", "", "", "DISTINCT ") + list + " FROM " + from.sql + g.where(from) + clauses, columns: named, rows: from.rows}
	if g.chance(12) {
		other := g.table(g.pick(table, g.smallTable()))
		for i, output := range outputs {
			outputs[i].sql = g.value(other.columns, output.kind, 1)
		}
		list, _ = selectList(outputs)
		q.sql += g.pick(" UNION ALL", " UNION ALL", " UNION", " INTERSECT", " EXCEPT", " INTERSECT ALL", " EXCEPT ALL") + " SELECT " + list + " FROM " + other.sql + g.where(other)
		q.rows, g.work = q.rows+other.rows, g.work+q.rows*other.rows
	}
	if q.ordered = g.chance(40); q.ordered {
		q.sql += " ORDER BY " + g.totalOrder(named)
		if count := oneOf(g.Rand, 0, 1, 3, 3, 10, 10, 100, 3000); g.chance(75) {
			q.sql, q.rows = q.sql+fmt.Sprint(" LIMIT ", count), min(q.rows, count)
		}
		q.sql += g.pick("", "", "", " OFFSET 1", " OFFSET 7")
	}
	return q
}
