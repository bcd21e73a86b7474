package ingestapi

import (
	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/rule"
)

// RuleRoutes lists and tries rules. They are created and dropped in SQL.
func RuleRoutes(rules rule.Commands) []api.Route {
	list := func(r *api.Request) (any, error) { return rules.List(r.Context(), r.Principal.Tenant), nil }
	try := func(r *api.Request) (any, error) {
		var body struct{ Statement string }
		if err := r.ReadJSON(&body); err != nil {
			return nil, err
		}
		create, err := pipeline.ParseRule(body.Statement)
		if err != nil {
			return nil, err
		}
		return rules.Try(r.Context(), r.Principal, create)
	}
	hash := func(r *api.Request) (any, error) {
		var body struct{ Text string }
		if err := r.ReadJSON(&body); err != nil {
			return nil, err
		}
		hashed, err := rules.Hash(r.Context(), r.Principal.Tenant, body.Text)
		return map[string]string{"hash": hashed}, err
	}
	return []api.Route{
		{Pattern: "GET /api/v1/rules", Access: access.Admin, Handle: api.JSON(list)},
		{Pattern: "POST /api/v1/rules/dry-run", Access: access.Admin, On: api.InCell, Handle: api.JSON(try)},
		{Pattern: "POST /api/v1/rules/hash", Access: access.Admin, Handle: api.JSON(hash)},
	}
}
