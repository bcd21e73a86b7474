package metadata

import (
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

const maxExternalTables = 1000

// ExternalTables holds the definitions of tables whose rows live elsewhere. They share their names with stored tables.
var ExternalTables = NewKind[ExternalTable]("external table", maxExternalTables)

// ExternalTable says where a table's rows are, and what was found there when it was defined.
type ExternalTable struct {
	Tenant    Tenant `json:"tenant"`
	Name      string `json:"name"`
	Connector string `json:"connector"`
	// Options are the connector's own, passwords included: show Location instead.
	Options        json.RawMessage `json:"options"`
	Location       string          `json:"location"`
	Columns        types.Schema    `json:"columns"`
	TimeoutSeconds float64         `json:"timeoutSeconds"`
	EstimatedRows  int64           `json:"estimatedRows"`
	// Selective means that the source gains from being asked for fewer rows.
	Selective     bool   `json:"selective"`
	CreatedBy     string `json:"createdBy"`
	CreatedMillis int64  `json:"createdMillis"`
}

// checkNotExternal refuses the name of an external table, where a stored one is to be made.
func (s *Snapshot) checkNotExternal(tenant Tenant, name string) error {
	if ExternalTables.Get(s, tenant, name) != nil {
		return errs.Invalid("[%s] is an external table, which can only be queried; DROP EXTERNAL TABLE frees its name", name)
	}
	return nil
}

// checkExternalNames refuses a catalog in which a name is both external and stored. A stream counts even without
// segments, since it may have rows that are not published yet.
func (s *Snapshot) checkExternalNames() error {
	for tenant, external := range ExternalTables.All(s) {
		feeds := func(supervisor *Supervisor) bool { return supervisor.Table == external.Name }
		if table := s.Table(tenant, external.Name); table != nil && (table.Exists() || len(table.Streams) > 0 || slices.ContainsFunc(s.Supervisors(tenant), feeds)) {
			return errs.Invalid("[%s] cannot be the name of both a stored table and an external one", external.Name)
		}
	}
	return nil
}
