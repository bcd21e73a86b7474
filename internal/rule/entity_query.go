package rule

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
	"github.com/ogham-db/ogham/sql/nrql"
)

const (
	pageRows = 10_000
	// Longer types and names, in characters, are cut so that a key fits; longer attributes so that a page does.
	maxNameLength, maxAttributeLength = 200, 256
	// maxParentLeadMillis is how long before its child a parent span may have started.
	maxParentLeadMillis = 2 * chrono.Minute
)

// span is the times from one up to another.
type span struct{ from, to int64 }

func (s span) condition() string {
	return fmt.Sprintf("__time >= MILLIS_TO_TIMESTAMP(%d) AND __time < MILLIS_TO_TIMESTAMP(%d)", s.from, s.to)
}

func isoTime(millis int64) string { return chrono.FormatISO(millis) }

func textLiteral(text string) string { return sql.Format(&sql.Literal{Kind: sql.String, Text: text}) }

// source is a table whose events mention entities.
type source struct {
	queries Queries
	who     access.Principal
	table   string
}

// eachPage visits what a rule sees in the events of some time. Rows that arrive meanwhile can only repeat a sighting.
func (s source) eachPage(ctx context.Context, r *Rule, during span, visit func([]*sighting) error) error {
	create, err := pipeline.ParseRule(r.Statement)
	if err != nil {
		return err
	}
	columns, _, err := s.queries.Ask(ctx, s.who, "SELECT * FROM "+sql.QuoteName(s.table)+" WHERE FALSE")
	if err != nil {
		return err
	}
	w := &queryWriter{table: sql.QuoteName(s.table), columns: columns}
	query, into := w.sightings(create, during), tableFor(r)
	for offset := 0; w.err == nil; offset += pageRows {
		_, rows, err := s.queries.Ask(ctx, s.who, fmt.Sprintf("%s LIMIT %d OFFSET %d", query, pageRows, offset))
		if err != nil || len(rows) == 0 {
			return err
		}
		page := make([]*sighting, len(rows))
		for i, row := range rows {
			seen, attributes := into.sightingIn(row)
			page[i], seen.attributes, seen.described = seen, map[string]any{}, seen.last
			for at, value := range attributes {
				if value != nil {
					seen.attributes[create.Sets[at].Name] = value
				}
			}
		}
		if err := visit(page); err != nil || len(rows) < pageRows {
			return err
		}
	}
	return w.err
}

// queryWriter writes a rule's expressions as SQL for one table.
type queryWriter struct {
	table   string
	columns types.Schema
	err     error
}

// sightings returns a query for each key, its first and last time, and its latest attributes.
func (w *queryWriter) sightings(r *sql.CreateRule, during span) string {
	keys := []string{w.name(r.Entity.Type), w.name(r.Entity.Name)}
	if r.Action == sql.KeepRelations {
		keys = append(keys, textLiteral(r.Relationship), w.name(r.Target.Type), w.name(r.Target.Name))
	}
	var selected, names, conditions, latest []string
	for i, key := range keys {
		name := fmt.Sprint("k", i)
		selected, names, conditions = append(selected, key+" AS "+name), append(names, name), append(conditions, name+" <> ''")
	}
	for i, set := range r.Sets {
		selected = append(selected, fmt.Sprintf("%s AS a%d", w.text(set.Value, maxAttributeLength), i))
		latest = append(latest, fmt.Sprintf(", LATEST_BY(a%d, __time) FILTER (WHERE a%[1]d IS NOT NULL)", i))
	}
	condition := "TRUE"
	if r.Where != nil {
		condition = w.expr(r.Where)
	}
	events := func(selected []string, during span, condition string) string {
		return fmt.Sprintf("(SELECT %s FROM %s WHERE %s AND (%s))", strings.Join(selected, ", "), w.table, during.condition(), condition)
	}
	from := events(append(selected, "__time"), during, condition)
	if r.FromParent {
		// Either span may be the one that is new, and a parent ends, and so is sent, after its child.
		trace := w.column("trace_id") + " AS trace"
		parents := events(append(selected[:2:2], trace, w.column("span_id")+" AS id"), span{during.from - maxParentLeadMillis, during.to + maxParentLeadMillis}, "TRUE")
		children := events(append(selected[2:], trace, w.column("parent_span_id")+" AS id", "__time"), span{during.from - chrono.Minute, during.to + maxParentLeadMillis}, condition)
		from = children + " AS children JOIN " + parents + " AS parents ON children.trace = parents.trace AND children.id = parents.id"
	}
	if r.Action == sql.KeepRelations {
		conditions = append(conditions, "(k0 <> k3 OR k1 <> k4)")
	}
	return fmt.Sprintf("SELECT %s, MIN(__time), MAX(__time)%s FROM %s WHERE %s GROUP BY %[1]s ORDER BY %[1]s",
		strings.Join(names, ", "), strings.Join(latest, ""), from, strings.Join(conditions, " AND "))
}

func (w *queryWriter) name(e *sql.RuleExpr) string { return w.text(e, maxNameLength) }

func (w *queryWriter) text(e *sql.RuleExpr, length int) string {
	return fmt.Sprintf("SUBSTRING(CAST(%s AS VARCHAR), 1, %d)", w.expr(e), length)
}

func (w *queryWriter) column(name string) string {
	return sql.Format(w.present(&sql.Column{Path: []string{name}}))
}

func (w *queryWriter) expr(written *sql.RuleExpr) string {
	if written.SQL != nil {
		return sql.Format(w.present(written.SQL))
	}
	e, err := nrql.ParseExpr(written.NRQL, w.columns)
	if err != nil {
		w.err = err
		return ""
	}
	return sql.Format(e)
}

// present changes an expression to have NULL for each field that the table lacks.
func (w *queryWriter) present(e sql.Expr) sql.Expr {
	switch e := e.(type) {
	case *sql.Column:
		name := sql.DottedName(e.Path)
		if !slices.ContainsFunc(w.columns, func(c types.Field) bool {
			return c.Name == name || c.Type == types.JSON && strings.HasPrefix(name, c.Name+".")
		}) {
			return &sql.Literal{Kind: sql.Null}
		}
	case *sql.Call:
		for i := range e.Args {
			e.Args[i] = w.present(e.Args[i])
		}
		if e.Name != sql.OpItem && e.Name != sql.OpField {
			break
		}
		if absent, isLiteral := e.Args[0].(*sql.Literal); isLiteral && absent.Kind == sql.Null {
			return absent
		}
	case *sql.Case:
		for i, when := range e.Whens {
			e.Whens[i] = sql.When{If: w.present(when.If), Then: w.present(when.Then)}
		}
		e.Operand, e.Else = w.present(e.Operand), w.present(e.Else)
	case *sql.Cast:
		e.Expr = w.present(e.Expr)
	}
	return e
}
