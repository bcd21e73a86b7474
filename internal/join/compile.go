package join

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const maxInputs = 16

var errEndless = cannotStream("a stream has no end, so it cannot have ORDER BY, LIMIT or OFFSET")

// compiled is a pipeline's SELECT, bound and found fit to run in steps.
type compiled struct {
	create *sql.CreatePipeline
	// insert lacks only its Run and Snapshot.
	insert statement.Planned
	root   plan.Node
	// joins is the part of root that has all of the joins of streams, and nothing above them.
	joins   plan.Node
	inputs  []*input
	lookups []*metadata.Lookup
}

// parseDefinition returns the statement that made a pipeline.
func parseDefinition(d *definition) (*sql.CreatePipeline, error) {
	parsed, err := sql.Parse(d.SQL)
	if err != nil {
		return nil, err
	}
	create, is := parsed.Command.(*sql.CreatePipeline)
	if !is {
		return nil, errs.New(errs.Corrupt, "the definition of the pipeline [%s] is damaged", d.Name)
	}
	return create, nil
}

func compile(snapshot *metadata.Snapshot, tenant metadata.Tenant, create *sql.CreatePipeline) (*compiled, error) {
	tables := catalog{snapshot, tenant}
	query, joined, err := withinWindow(create.Query, create.Within, tables.hasStream)
	if err != nil {
		return nil, err
	}
	c := &compiled{create: create, lookups: snapshot.Lookups(tenant)}
	options := binder.Options{Catalog: tables, Env: &expr.Env{Lookups: metadata.EntriesByName(c.lookups)}, KeepSketches: true}
	insert := create.Into
	insert.PartitionedBy = partitioningOf(create)
	whole := &sql.Statement{Change: &insert, Query: query}
	if c.root, err = binder.Bind(whole, options); err != nil {
		return nil, err
	}
	if c.insert.Change, err = binder.BindChange(whole, c.root, options); err != nil {
		return nil, err
	}
	c.insert.SortByTimeFirst = true
	for _, column := range c.root.Columns() {
		c.insert.Columns = append(c.insert.Columns, types.Field{Name: column.Name, Type: column.Type})
	}
	if err := c.findInputs(tables); err != nil {
		return nil, err
	}
	switch count := len(c.inputs); {
	case count > 1 && count != joined:
		return nil, cannotStream("streams that are joined must be named directly in the outermost FROM; put their conditions in ON or WHERE")
	case count > maxInputs:
		return nil, errs.New(errs.ResourceLimit, "a pipeline can join at most %d streams", maxInputs)
	}
	return c, nil
}

func partitioningOf(create *sql.CreatePipeline) sql.Expr {
	return cmp.Or[sql.Expr](create.Into.PartitionedBy, &sql.Literal{At: create.At, Kind: sql.String, Text: "HOUR"})
}

// checkTimeless refuses a SELECT whose plan depends on when it is made.
func checkTimeless(snapshot *metadata.Snapshot, tenant metadata.Tenant, create *sql.CreatePipeline) error {
	var plans []string
	for _, nowMillis := range []int64{0, 1_000_000_007_001} {
		env := &expr.Env{NowMillis: nowMillis, Lookups: metadata.EntriesByName(snapshot.Lookups(tenant))}
		root, err := binder.Bind(&sql.Statement{Query: create.Query}, binder.Options{Catalog: catalog{snapshot, tenant}, Env: env})
		if err != nil {
			return err
		}
		plans = append(plans, plan.Format(root))
	}
	if plans[0] != plans[1] {
		return cannotStream("it reads the clock, so its rows would depend on when it ran; use an event's __time")
	}
	return nil
}

func readsStream(node plan.Node) bool {
	_, is := node.(*plan.External)
	return is || slices.ContainsFunc(plan.Inputs(node), readsStream)
}

// findInputs follows the plan down to the leading stream, through only those operations whose result for all
// leading events is that for some of them together with that for the rest.
func (c *compiled) findInputs(tables catalog) error {
	if !readsStream(c.root) {
		return cannotStream("it reads no stream; CREATE STREAM declares one")
	}
	if c.create.Query.OrderBy != nil {
		return errEndless
	}
	grouped := false
	for node := c.root; len(c.inputs) == 0 || c.inputs[0].join != nil; {
		below := plan.Inputs(node)
		switch n := node.(type) {
		case *plan.External:
			c.inputs, c.joins = slices.Insert(c.inputs, 0, &input{node: n}), cmp.Or(c.joins, node)
			continue
		case *plan.Project, *plan.Unnest, *plan.Sort:
		case *plan.Filter:
			if !grouped && c.insert.Rollup != nil {
				return cannotStream("HAVING would judge a group before all of its events have come; filter the table's rows when querying")
			}
		case *plan.Aggregate:
			if grouped || c.joins != nil || !c.insert.RollsUp() {
				return cannotStream("its groups could not be merged with those of later events; select every key of one GROUP BY, " +
					"and only plain COUNT, SUM, MIN, MAX, EARLIEST, LATEST and sketches")
			}
			grouped = true
		case *plan.Join:
			if err := c.noteJoin(n); err != nil {
				return err
			}
		case *plan.Limit:
			return errEndless
		case *plan.Window:
			return cannotStream("window functions would need all of a stream's events at once")
		default:
			return cannotStream("UNION, INTERSECT and EXCEPT are not offered; several pipelines can feed one table")
		}
		node = below[0]
	}
	for i, in := range c.inputs {
		if in.stream = streams.Get(tables.snapshot, tables.tenant, in.node.Table); in.stream == nil {
			return cannotStream("it reads files; RUN PIPELINE puts those in place of its streams")
		}
		if i > 0 && !in.findKeys(c.inputs[:i]) {
			return cannotStream("the ON of [" + in.stream.Name + "] needs an equality between its columns and those of one stream before it, without LOOKUP or a subquery")
		}
	}
	return nil
}

func (c *compiled) noteJoin(n *plan.Join) error {
	right, direct := n.Right.(*plan.External)
	switch {
	case n.Kind == plan.RightJoin || n.Kind == plan.FullJoin:
		return cannotStream("joins must be INNER or LEFT, with the stream whose events are all kept first")
	case !readsStream(n.Right):
		return nil
	case !direct || !readsStream(n.Left) || n.Kind > plan.LeftJoin:
		return cannotStream("a stream can only be first in FROM, or be joined directly, as in JOIN clicks c ON c.auction = a.id")
	}
	c.inputs, c.joins = slices.Insert(c.inputs, 0, &input{node: right, join: n}), cmp.Or[plan.Node](c.joins, n)
	return nil
}

// catalog implements plan.Catalog with a tenant's streams and lookups.
type catalog struct {
	snapshot *metadata.Snapshot
	tenant   metadata.Tenant
}

func (c catalog) hasStream(name string) bool { return streams.Get(c.snapshot, c.tenant, name) != nil }

func (c catalog) Table(schema, name string) (*plan.Table, error) {
	if lookup := c.snapshot.Lookup(c.tenant, name); schema == plan.LookupSchema && lookup != nil {
		rows := vector.NewBatchBuilder([]types.Type{types.String, types.String})
		for key, value := range lookup.Entries {
			rows.AppendRow(key, value)
		}
		columns := types.Schema{{Name: "k", Type: types.String}, {Name: "v", Type: types.String}}
		return &plan.Table{Schema: columns, Name: name, RowCount: int64(rows.Len()), Rows: new(rows.Batch())}, nil
	}
	if s := streams.Get(c.snapshot, c.tenant, name); schema == plan.DataSchema && s != nil {
		return &plan.Table{Schema: s.schema(), Name: name, External: &plan.External{Name: name}}, nil
	}
	if schema == plan.LookupSchema {
		return nil, nil
	}
	return nil, errs.Invalid("there is no stream [%s]%s; a pipeline reads only streams and lookups", name, errs.Suggest(name, c.TableNames(plan.DataSchema)))
}

func (c catalog) TableNames(schema string) (names []string) {
	if schema == plan.DataSchema {
		return streams.Names(c.snapshot, c.tenant)
	}
	for _, lookup := range c.snapshot.Lookups(c.tenant) {
		names = append(names, lookup.Name)
	}
	return names
}
