package securityapi

import (
	"context"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) accountRoutes() []api.Route {
	const users, keys, roles, one = "/api/v1/users", "/api/v1/keys", "/api/v1/roles", "/{name}"
	removing := func(path string, remove func(identity.Manager, context.Context, string) error) api.Route {
		return route("DELETE "+path+one, access.Admin, func(r *api.Request) (any, error) {
			return object{"name": r.PathValue("name")}, remove(a.manager(r), r.Context(), r.PathValue("name"))
		})
	}
	return []api.Route{
		listing(a, users, identity.Users, describeUser),
		route("POST "+users+one, access.Admin, a.putUser),
		removing(users, identity.Manager.DeleteUser),
		listing(a, keys, identity.Keys, describeKey),
		route("POST "+keys+one, access.Admin, a.addKey),
		removing(keys, identity.Manager.DeleteKey),
		listing(a, roles, identity.Roles, describeRole),
		route("POST "+roles+one, access.Admin, a.putRole),
		removing(roles, identity.Manager.DeleteRole),
	}
}

func listing[T, Shown any](a *API, path string, list func(*metadata.Snapshot, metadata.Tenant) []T, describe func(T) Shown) api.Route {
	return route("GET "+path, access.Admin, func(r *api.Request) (any, error) {
		return each(list(a.Catalog.Current(r.Context()), r.Principal.Tenant), describe), nil
	})
}

func describeUser(user *identity.User) object {
	return object{"name": user.Name, "roles": user.Roles, "created": timeOrNull(user.CreatedMillis), "hasPassword": user.Password != nil}
}

func describeKey(key *identity.Key) object {
	return object{"name": key.Name, "roles": key.Roles, "created": timeOrNull(key.CreatedMillis), "expires": timeOrNull(key.ExpiresMillis)}
}

func describeRole(role *identity.Role) identity.Role {
	shown := *role
	shown.Permissions = nil
	return shown
}

func (a *API) putUser(r *api.Request) (any, error) {
	var body struct {
		Password *string
		Roles    []string
	}
	if err := readStrictly(r, &body); err != nil {
		return nil, err
	}
	noteForAudit(r, object{"roles": body.Roles, "setsPassword": body.Password != nil})
	change := identity.UserChange{Create: true, Password: body.Password}
	if body.Roles != nil {
		change.Roles = func([]string) []string { return body.Roles }
	}
	user, err := a.manager(r).ChangeUser(r.Context(), r.PathValue("name"), change)
	return describeUser(&user), err
}

func (a *API) addKey(r *api.Request) (any, error) {
	var body struct {
		Roles   []string `json:"roles"`
		Expires string   `json:"expires,omitempty"`
	}
	err := readStrictly(r, &body)
	if err != nil {
		return nil, err
	}
	noteForAudit(r, body)
	var expiresMillis int64
	if body.Expires != "" {
		if expiresMillis, err = a.parseExpiry(body.Expires); err != nil {
			return nil, err
		}
	}
	key, token, err := a.manager(r).AddKey(r.Context(), r.PathValue("name"), body.Roles, expiresMillis)
	described := describeKey(&key)
	described["token"] = token
	return described, err
}

// parseExpiry never gives zero, which would mean never.
func (a *API) parseExpiry(text string) (int64, error) {
	millis, err := chrono.ParseISO(text, nil)
	if period, notPeriod := chrono.ParsePeriod(text); notPeriod == nil {
		millis, err = period.Add(a.Catalog.Now().UnixMilli(), 1, nil), nil
	}
	if err != nil {
		return 0, errs.Invalid("expires must be a time such as 2030-01-31T00:00:00Z, or a period such as P90D, not [%s]", text)
	}
	return max(millis, 1), nil
}

func (a *API) putRole(r *api.Request) (any, error) {
	var role identity.Role
	if err := readStrictly(r, &role); err != nil {
		return nil, err
	}
	role.Permissions = nil
	noteForAudit(r, role)
	return &role, a.manager(r).ChangeRole(r.Context(), r.PathValue("name"), func(*identity.Role) (*identity.Role, error) { return &role, nil })
}
