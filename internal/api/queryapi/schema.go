package queryapi

import (
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/table/schema"
	"github.com/ogham-db/ogham/sql"
)

// SchemaRoutes serves what DESCRIBE tells of a table, as JSON.
func SchemaRoutes(b *broker.Broker, d schema.Describer) []api.Route {
	return []api.Route{
		describeRoute(b, "GET /api/v1/tables/{table}/schema", d.Describe),
		describeRoute(b, "GET /api/v1/tables/{table}/schema/history", d.History),
	}
}

// describeRoute answers in the turn, and within the timeout, of a DESCRIBE statement.
func describeRoute[T any](b *broker.Broker, pattern string, answer func(context.Context, access.Principal, string) (T, error)) api.Route {
	return api.Route{Pattern: pattern, Access: access.Read, FiltersRows: true, Handle: api.JSON(func(r *api.Request) (any, error) {
		table := r.PathValue("table")
		turn, err := b.Prepare(r.Context(), broker.Request{Caller: r.Principal, SQL: "DESCRIBE TABLE " + sql.QuoteName(table)})
		if err != nil {
			return nil, err
		}
		defer turn.Close()
		return answer(turn.Context(), r.Principal, table)
	})}
}
