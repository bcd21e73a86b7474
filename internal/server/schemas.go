package server

import (
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/table/schema"
	"github.com/ogham-db/ogham/sql"
)

func (s *Server) describer() schema.Describer {
	return schema.Describer{Catalog: s.catalog, Survey: s.broker.Survey}
}

func (s *Server) schemaRoutes() []api.Route {
	return []api.Route{
		describeRoute(s.broker, "GET /api/v1/tables/{table}/schema", s.describer().Describe),
		describeRoute(s.broker, "GET /api/v1/tables/{table}/schema/history", s.describer().History),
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
