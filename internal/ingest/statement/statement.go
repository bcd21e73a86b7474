// Package statement runs SQL as tasks: statements that write tables or files, and queries whose results are kept.
//
// A broker checks a statement when it is submitted, and a middle manager plans it again when its turn comes.
// A table changes in the commit that ends the task, so all of a statement happens or none of it.
package statement

import (
	"context"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

const specVersion = 2

// Spec is a task's payload.
type Spec struct {
	Type    string `json:"type"`
	Version int    `json:"version"`
	SQL     string `json:"sqlQuery"`
	// Context and each parameter's value are boxed values, as JSON.
	Context    json.RawMessage `json:"sqlQueryContext"`
	Parameters []Parameter     `json:"sqlParameters,omitempty"`

	Verb          binder.Verb `json:"statementType"`
	Table         string      `json:"dataSource"`
	Owner         string      `json:"owner"`
	ReadsExternal bool        `json:"readsExternal"`
	// Principal is whose rights it runs with. Read it with OwnerIn.
	Principal access.Owner `json:"principal,omitzero"`
}

// OwnerIn returns who submitted the statement. One from before there were users was an administrator's.
func (s Spec) OwnerIn(tenant metadata.Tenant) access.Owner {
	if s.Principal == (access.Owner{}) {
		return access.Principal{Tenant: tenant, Name: s.Owner, Access: access.Admin, ReadsExternal: s.ReadsExternal}.Owner()
	}
	return s.Principal
}

// Parameter is the value of one `?`.
type Parameter struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// Encode returns the payload.
func (s Spec) Encode() ([]byte, error) {
	s.Type, s.Version = work.StatementTask, specVersion
	return json.Marshal(s)
}

// ParseSpec reads a payload.
func ParseSpec(text []byte) (s Spec, err error) {
	if err = json.Unmarshal(text, &s); err == nil && s.Version > specVersion {
		err = errs.New(errs.Unsupported, "the statement was submitted by a newer release; upgrade Ogham")
	}
	return s, err
}

// Settings is what a statement's context says about writing.
type Settings struct {
	RowsPerSegment, RowsPerPage int64 // zero means the default
	MaxRejects                  int64 // negative means any number
	SortOrder                   []string
	SortByTimeFirst             bool
	ArraysAsMultiValues         bool
	SkipTypeVerification        []string
	FailOnEmpty                 bool
	EscapeFormulas              bool

	Zone            *chrono.Zone
	StringifyArrays bool
}

// Emit takes a batch, which lasts only for the call.
type Emit = func(*vector.Arena, vector.Batch) error

// Planned is a statement that is ready to run.
type Planned struct {
	binder.Change
	Settings
	Columns types.Schema
	Intake  *Intake

	// Run passes the query's rows to emit: for an Insert or a Replace, from several goroutines at once.
	Run func(emit Emit) error
	// Snapshot returns the commit that the query reads. Run may move on to a newer one before its first rows.
	Snapshot func() *metadata.Snapshot
	Close    func()
}

// Planner is a broker as a task sees it.
type Planner interface {
	// PlanTask takes the text columns of external input to hold one value each, but for those listed.
	PlanTask(ctx context.Context, tenant metadata.Tenant, spec Spec, multiValued []string) (*Planned, error)
}

// Report is what a statement did, besides what every task reports.
type Report struct {
	FailureKind errs.Kind `json:"failureKind,omitempty"`
	// Rows counts those written, deleted, updated, exported or kept as a result; after a restore or a clone, those of the table.
	Rows    int64    `json:"rows"`
	Results *Results `json:"results,omitempty"`

	Purged *Purged `json:"purged,omitempty"`

	Files        []string `json:"files,omitempty"`
	EscapedCells int64    `json:"escapedCells,omitempty"`
}

// ReportOf returns the report of a task, which is empty until that ends.
func ReportOf(task metadata.Task) (report Report, err error) {
	if len(task.Report.Statement) > 0 {
		err = json.Unmarshal(task.Report.Statement, &report)
	} else if task.State == metadata.TaskFailed {
		report.FailureKind = errs.Canceled // or its server stopped
	}
	return report, err
}
