package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

var errNotAQuery = errs.New(errs.Unsupported, "a statement that writes cannot run here; send it to /druid/v2/sql or /druid/v2/sql/task")

// writingOptions reads the part of a context that is about external input, tasks and changes.
func (c *contextReader) writingOptions(o *Options) {
	o.keepSketches = !c.flag("finalizeAggregations", true)
	o.writing = statement.Settings{
		RowsPerSegment: c.count("rowsPerSegment", 0), RowsPerPage: c.count("rowsPerPage", 0),
		MaxRejects: read(c, "maxParseExceptions", 0, "a whole number", func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }),
		SortOrder:  c.names("segmentSortOrder"), SortByTimeFirst: c.flag("forceSegmentSortByTime", true),
		ArraysAsMultiValues:  strings.EqualFold(c.choice("arrayIngestMode", "array", "mvd"), "mvd"),
		SkipTypeVerification: c.names("skipTypeVerification"),
		FailOnEmpty:          c.flag("failOnEmptyInsert", true), EscapeFormulas: c.flag("escapeFormulas", true),
		Zone: o.Zone, StringifyArrays: o.StringifyArrays,
	}
	c.choice("includeSegmentSource", "realtime")
	c.refuseFlag("storeEmptyColumns", false, "leave those columns out of the statement")
	if !c.task {
		c.choice("engine", "native", "msq-dart")
		c.choice("executionMode", "sync")
		c.choice("selectDestination", "taskReport")
		return
	}
	c.choice("engine", "native", "msq-dart", "msq-task")
	c.choice("executionMode", "async", "sync")
	c.choice("selectDestination", "taskReport", "durableStorage")
	c.refuseFlag("removeNullBytes", true, "use REPLACE on the column")
	if c.values["timeout"] == nil {
		o.timeout = 0
	}
	o.useResultCache, o.populateResultCache = false, false
}

// names reads a list of columns: an array, the same as JSON text, or text with commas.
func (c *contextReader) names(key string) (names []string) {
	list, isList := c.values[key].([]any)
	if !isList {
		text := strings.TrimSpace(c.text(key))
		if text == "" || json.Unmarshal([]byte(text), &names) == nil {
			return names
		}
		for name := range strings.SplitSeq(text, ",") {
			list = append(list, strings.TrimSpace(name))
		}
	}
	for _, item := range list {
		name, _ := types.ToString(item)
		names = append(names, name)
	}
	return names
}

func (b *Broker) newIntake(request Request, o Options) *statement.Intake {
	return &statement.Intake{
		MaxRejects: o.writing.MaxRejects, ScratchDir: b.config.Engine.SpillDir, MultiValued: request.MultiValued, MayReach: request.CheckReach,
	}
}

// bindChange completes bind.
func (s *Statement) bindChange(binding binder.Options) (err error) {
	if s.parsed.Change != nil && s.Options.outerLimit != plan.NoLimit {
		return errs.Invalid("the context key [sqlOuterLimit] cannot be used with a statement that writes")
	}
	s.Change, err = binder.BindChange(s.parsed, s.plan, binding)
	_, s.runner.concurrent = s.parsed.Change.(*sql.Insert)
	return cmp.Or(err, s.checkChange())
}

// checkChange leaves to administrators every change but adding rows.
func (s *Statement) checkChange() error {
	switch s.Change.Verb {
	case binder.Select:
		return nil
	case binder.Insert:
		return s.caller.CheckWrite(s.Change.Table)
	default:
		return s.caller.CheckAccess(access.Admin)
	}
}

// hideLiveRows keeps from a REPLACE, DELETE or UPDATE the rows that have reached its table since those were last published.
// They outlast it, so a statement that copied them would double them.
func (s *Statement) hideLiveRows(from *snapshot) {
	var table *sql.Table
	switch change := s.parsed.Change.(type) {
	case *sql.Insert:
		if change.Replace {
			table = change.Table
		}
	case *sql.Modify:
		table = change.Table
	}
	if table != nil && s.running {
		from.publishedOnly = table.Path[len(table.Path)-1]
	}
}

// Writes reports whether the statement must run as a task.
func (s *Statement) Writes() bool { return s.parsed.Change != nil && s.explain == sql.NoExplain }

// Explains reports whether the statement gives a plan rather than rows.
func (s *Statement) Explains() bool { return s.explain != sql.NoExplain }

// Planned returns the statement as a task sees it.
func (s *Statement) Planned() *statement.Planned {
	return &statement.Planned{
		Change: s.Change, Settings: s.Options.writing, Columns: s.Columns, Intake: s.intake,
		Run: s.run, Snapshot: func() *metadata.Snapshot { return s.runner.commit }, Close: s.Close,
	}
}

// TaskSpec returns the payload of a task that does a request.
func TaskSpec(request Request, change binder.Change) statement.Spec {
	spec := statement.Spec{
		SQL: request.SQL, Context: types.AppendJSON(nil, request.Context),
		Verb: change.Verb, Table: cmp.Or(change.Table, work.NoTable), Owner: request.Name, Principal: request.Owner(),
		ReadsExternal: request.CheckReadsNetwork() == nil,
	}
	for _, parameter := range request.Parameters {
		spec.Parameters = append(spec.Parameters, statement.Parameter{Type: parameter.Type, Value: types.AppendJSON(nil, parameter.Value)})
	}
	return spec
}

// PlanTask implements statement.Planner.
func (b *Broker) PlanTask(ctx context.Context, tenant metadata.Tenant, spec statement.Spec, multiValued []string) (*statement.Planned, error) {
	owner, err := identity.Rights(b.config.Catalog.Snapshot(), spec.OwnerIn(tenant))
	if err != nil {
		return nil, err
	}
	request := Request{Caller: owner, SQL: spec.SQL, AsTask: true, running: true, MultiValued: multiValued}
	values, err := types.ParseJSON(string(spec.Context))
	request.Context, _ = values.(map[string]any)
	for _, parameter := range spec.Parameters {
		value, notJSON := types.ParseJSON(string(parameter.Value))
		request.Parameters, err = append(request.Parameters, Parameter{Type: parameter.Type, Value: value}), cmp.Or(err, notJSON)
	}
	if err != nil {
		return nil, err
	}
	prepared, err := b.Prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	return prepared.Planned(), nil
}

// attributes is what EXPLAIN PLAN FOR says of a statement's kind.
func (s *Statement) attributes() map[string]any {
	change := s.Change
	attributes := map[string]any{"statementType": string(change.Verb)}
	if change.Table != "" {
		attributes["targetDataSource"] = change.Table
	}
	if change.Verb != binder.Insert && change.Verb != binder.Replace {
		return attributes
	}
	attributes["partitionedBy"] = strings.ToUpper(change.PartitionedBy.String())
	var clusteredBy []any
	var chunks []string
	for _, name := range change.ClusteredBy {
		clusteredBy = append(clusteredBy, name)
	}
	for _, interval := range change.Overwrite {
		chunks = append(chunks, interval.String())
	}
	if clusteredBy != nil {
		attributes["clusteredBy"] = clusteredBy
	}
	if attributes["replaceTimeChunks"] = strings.Join(chunks, ","); chunks == nil {
		delete(attributes, "replaceTimeChunks")
	} else if s.parsed.Change.(*sql.Insert).Where == nil {
		attributes["replaceTimeChunks"] = "all"
	}
	return attributes
}

func readsExternal(root plan.Node) (found bool) {
	plan.Walk(root, func(node plan.Node) bool {
		_, is := node.(*plan.External)
		found = found || is
		return !found
	})
	return found
}
