package broker

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

func explainColumns(explain sql.Explain) types.Schema {
	columns := types.Schema{{Name: "PLAN", Type: types.String}, {Name: "RESOURCES", Type: types.String}, {Name: "ATTRIBUTES", Type: types.String}}
	if explain == sql.ExplainPlanFor {
		return columns
	}
	return columns[:1]
}

// runExplain gives Druid's one row for EXPLAIN PLAN FOR, and otherwise a row for each step of the plan.
func (s *Statement) runExplain(r *runner, emit Emit) error {
	node, err := r.optimize(s.ctx, s.plan)
	if err != nil {
		return err
	}
	profile := exec.Profile{}
	if s.explain == sql.ExplainAnalyze {
		if r.rowFilters() != "" {
			return errProfileOfHiddenRows
		}
		if err := r.execute(s.ctx, node, profile, func(*vector.Arena, vector.Batch) error { return nil }); err != nil {
			return err
		}
	}
	var steps []any
	for line := range strings.Lines(plan.Format(node, profile.Describe)) {
		steps = append(steps, strings.TrimSuffix(line, "\n"))
	}
	rows := vector.Batch{Len: len(steps), Columns: []*vector.Vector{vector.Of(types.String, steps...)}}
	if s.explain == sql.ExplainPlanFor {
		rows = vector.Batch{Len: 1}
		for _, document := range []any{s.druidPlan(steps), s.resources(), s.attributes()} {
			rows.Columns = append(rows.Columns, vector.Of(types.String, string(types.AppendJSON(nil, document))))
		}
	}
	a := vector.NewArena()
	defer a.Release()
	for from := 0; from < rows.Len && err == nil; from += vector.BatchRows {
		err = emit(a, rows.Slice(a, from, min(from+vector.BatchRows, rows.Len)))
	}
	return err
}

// druidPlan has our steps where Druid has a native query.
func (s *Statement) druidPlan(steps []any) []any {
	var signature, mappings []any
	for _, column := range s.plan.Columns() {
		signature = append(signature, map[string]any{"name": column.Name, "type": column.Type.Native()})
		mappings = append(mappings, map[string]any{"queryColumn": column.Name, "outputColumn": column.Name})
	}
	return []any{map[string]any{"query": map[string]any{"queryType": "plan", "steps": steps}, "signature": signature, "columnMappings": mappings}}
}

func (s *Statement) resources() (resources []any) {
	var tables []string
	plan.Walk(s.plan, func(node plan.Node) bool {
		if scan, isScan := node.(*plan.Scan); isScan && scan.Table != rejectsScan {
			tables = append(tables, scan.Table)
		} else if external, is := node.(*plan.External); is && external.Table != "" {
			tables = append(tables, external.Table)
		}
		return true
	})
	slices.Sort(tables)
	for _, table := range slices.Compact(tables) {
		resources = append(resources, map[string]any{"name": table, "type": "DATASOURCE"})
	}
	return resources
}
