package systables

import (
	"context"

	"github.com/ogham-db/ogham/internal/query/plan"
)

// The count has a table of its own, so that sys.segments keeps exactly Druid's columns.
func init() {
	definitions = append(definitions, definition{plan.SystemSchema, "deleted_rows", columns("segment_id datasource #num_rows"), (*Source).listDeletedRows})
}

// listDeletedRows has a row for each segment whose file still holds rows that were deleted or replaced.
func (s *Source) listDeletedRows(_ context.Context, add addRow) error {
	for _, table := range s.Commit.Tables(s.Tenant) {
		if !s.Caller.CanRead(table.Name) {
			continue
		}
		for _, stored := range table.Segments {
			if deleted := stored.DeletedRows(); deleted > 0 {
				add(stored.DruidID(table.Name), table.Name, deleted)
			}
		}
	}
	return nil
}
