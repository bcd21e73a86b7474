package avatica

import (
	"net/http"

	"github.com/ogham-db/ogham/internal/api"
)

// passOn has a broker of the tenant's cell answer a call, unless this is one. This broker keeps the connection too,
// for its login and its cell. After a move, results are read to their end in the old cell, and any other call makes
// the driver connect again.
func (a *API) passOn(w http.ResponseWriter, r *api.Request, call *request) (elsewhere bool, err error) {
	call.tenant, call.cell = r.Principal.Tenant, r.Cell()
	opened, isOpen := a.connections.cellOf(call.key)
	switch call.Request {
	case "fetch", "closeStatement", "closeConnection":
		if isOpen {
			call.cell = opened
		}
	case "openConnection":
	default:
		if isOpen && opened != call.cell {
			return false, errNoConnection
		}
	}
	if r.Serves(call.cell) {
		return false, nil
	}
	switch call.Request {
	case "openConnection":
		err = a.connections.add(call.key, call.Info, call.tenant, call.cell)
	case "closeConnection":
		a.connections.close(call.key)
	default:
		_, err = a.connections.use(call.key)
	}
	if err != nil {
		return false, err
	}
	return true, r.PassTo(call.cell, w, call.body)
}
