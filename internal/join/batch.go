package join

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// AsReplace returns the REPLACE that a statement of RUN PIPELINE stands for. It is text, since that is what the
// servers that share in a query plan from.
func AsReplace(snapshot *metadata.Snapshot, who access.Principal, given *sql.Statement, nowMillis int64) (string, error) {
	run := given.Command.(*sql.RunPipeline)
	if err := who.CheckAccess(access.Admin); err != nil {
		return "", err
	}
	d, checkpoint, err := find(snapshot, who.Tenant, run.Name)
	if err != nil {
		return "", err
	}
	create, err := parseDefinition(d)
	if err != nil {
		return "", err
	}
	c, err := compile(snapshot, who.Tenant, create)
	if err != nil {
		return "", err
	}
	replace := &sql.Insert{At: run.At, Table: cmp.Or(run.Table, create.Into.Table), Replace: true, Where: run.Where, PartitionedBy: partitioningOf(create)}
	for _, name := range c.insert.ClusteredBy {
		replace.ClusteredBy = append(replace.ClusteredBy, &sql.Column{Path: []string{name}})
	}
	whole := &sql.Statement{Change: replace, Query: create.Query}
	change, err := binder.BindChange(whole, c.root, binder.Options{Env: &expr.Env{NowMillis: nowMillis}})
	if err == nil && change.Table == d.Table {
		err = checkPast(d, checkpoint, change.Overwrite)
	}
	if err != nil {
		return "", err
	}
	if whole.Query, err = c.overSources(run); err != nil {
		return "", err
	}
	whole.Settings = append(slices.Clip(given.Settings), // as the stream has them
		sql.Setting{Key: "finalizeAggregations", Value: false}, sql.Setting{Key: "sqlTimeZone", Value: "UTC"},
		sql.Setting{Key: "useApproximateCountDistinct", Value: false})
	return sql.Format(whole), nil
}

// checkPast refuses to overwrite a time that the stream may still write rows in, which would then count twice.
func checkPast(d *definition, c *metadata.Checkpoint, overwritten []chrono.Interval) error {
	p, err := progressOf(c, len(d.Streams))
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(p.Inputs, func(in inputProgress) bool {
		status := in.status(new(declaredStream), nil)
		return status.Read > 0 || !status.Idle
	}) {
		return nil // the topics have been found empty
	}
	switch done := p.Joined - d.WindowMillis; {
	case p.Joined <= never:
		return errs.New(errs.Conflict, "the pipeline [%s] has not closed a window yet, so it may still write rows of any time; wait, or run it INTO another table", d.Name)
	case slices.ContainsFunc(overwritten, func(i chrono.Interval) bool { return i.End > done }):
		return errs.New(errs.Conflict, "the pipeline [%s] may still write rows from %s on, which would then count twice; overwrite an earlier time, or run it INTO another table",
			d.Name, chrono.FormatISO(done))
	}
	return nil
}

// overSources returns the pipeline's query with each stream defined by WITH, and only the rows that are overwritten.
func (c *compiled) overSources(run *sql.RunPipeline) (*sql.Query, error) {
	var names []string
	var with []sql.CTE
	for _, in := range c.inputs {
		if !slices.Contains(names, in.stream.Name) {
			source, err := standIn(in.stream, run.Sources)
			if err != nil {
				return nil, err
			}
			names, with = append(names, in.stream.Name), append(with, sql.CTE{Name: in.stream.Name, Query: source})
		}
	}
	for i, source := range run.Sources {
		if !slices.Contains(names, source.Name) || slices.ContainsFunc(run.Sources[:i], func(other sql.CTE) bool { return other.Name == source.Name }) {
			return nil, errs.At(source.Pos(), errs.Invalid("WITH takes each of the pipeline's streams at most once, and nothing else; they are %s", strings.Join(names, ", ")))
		}
	}
	query, _, err := withinWindow(c.create.Query, cmp.Or(run.Within, c.create.Within), func(name string) bool { return slices.Contains(names, name) })
	if err != nil {
		return nil, err
	}
	text := "SELECT * FROM (" + sql.Format(query) + ") AS joined"
	if run.Where != nil {
		text += " WHERE " + sql.Format(run.Where)
	}
	parsed, err := sql.Parse(text)
	if err != nil {
		return nil, err
	}
	parsed.Query.With = with
	return parsed.Query, nil
}

// standIn returns a query with a stream's columns and types, over the source given for it or else the table of its name.
func standIn(s *declaredStream, sources []sql.CTE) (*sql.Query, error) {
	from, alias := sql.Source(&sql.Table{Path: []string{"druid", s.Name}}), sql.Alias{Name: s.Name}
	if at := slices.IndexFunc(sources, func(source sql.CTE) bool { return source.Name == s.Name }); at >= 0 {
		alias.Columns = sources[at].Columns
		from = &sql.Derived{Query: sources[at].Query, Alias: alias}
	}
	var items []string
	for _, field := range s.schema() {
		value := sql.QuoteName(field.Name)
		if field.Type != types.JSON {
			value = fmt.Sprintf("CAST(%s AS %s)", value, castName(field.Type))
		}
		items = append(items, value+" AS "+sql.QuoteName(field.Name))
	}
	parsed, err := sql.Parse("SELECT " + strings.Join(items, ", ") + " FROM " + sql.Format(from))
	if err != nil {
		return nil, err
	}
	return parsed.Query, nil
}

func castName(t types.Type) string {
	if t.Kind() == types.KindArray {
		return castName(t.Element()) + " ARRAY"
	}
	return t.SQL()
}
