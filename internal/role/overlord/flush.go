package overlord

import (
	"context"

	"github.com/ogham-db/ogham/metadata"
)

// Flush publishes the live rows of some tables, so that the catalog's next snapshot holds all that was acknowledged.
func (o *Overlord) Flush(ctx context.Context, tables ...*metadata.Table) error {
	t, err := o.leading(ctx)
	for _, table := range tables {
		if err == nil {
			err = t.flush(ctx, table)
		}
	}
	return err
}
