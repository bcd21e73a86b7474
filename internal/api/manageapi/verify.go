package manageapi

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/verify"
)

// VerifyRoute checks an installation, and sends a line for each update.
func VerifyRoute(installation verify.Installation) api.Route {
	return api.Route{Pattern: "POST /api/v1/verify", Access: access.Operator, Lasting: true, Handle: func(w http.ResponseWriter, r *api.Request) error {
		w.Header().Set("Content-Type", "application/x-ndjson")
		return installation.Check(r.Context(), func(update verify.Update) error {
			return errors.Join(json.NewEncoder(w).Encode(update), http.NewResponseController(w).Flush())
		})
	}}
}
