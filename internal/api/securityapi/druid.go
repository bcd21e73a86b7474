package securityapi

import (
	"net/http"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
)

// druidRoutes take any name for an authenticator or authorizer. Druid keeps a list of users in each, and clients
// add and remove a user in both; here they are one list, so doing either a second time succeeds.
func (a *API) druidRoutes() []api.Route {
	const (
		root                          = "/druid-ext/basic-security/"
		authentication, authorization = root + "authentication", root + "authorization"
		users, user                   = "/db/{db}/users", "/db/{db}/users/{user}"
		roles, role                   = authorization + "/db/{db}/roles", authorization + "/db/{db}/roles/{role}"
		groups                        = authorization + "/db/{db}/groupMappings"
	)
	routes := []api.Route{
		route("GET "+authentication+user, access.Admin, a.onUser(func(_ *api.Request, u *identity.User) any {
			return object{"name": u.Name, "credentials": nil} // hashes are shown to nobody
		})),
		change("POST "+authentication+user+"/credentials", a.setCredentials),
		route("GET "+authorization+user, access.Admin, a.onUser(a.druidUser)),
		change("POST "+authorization+user+"/roles/{role}", func(r *api.Request) error {
			return a.changeRoles(r, func(held []string) []string { return append(held, r.PathValue("role")) })
		}),
		change("DELETE "+authorization+user+"/roles/{role}", func(r *api.Request) error {
			return a.changeRoles(r, func(held []string) []string {
				return slices.DeleteFunc(held, func(name string) bool { return name == r.PathValue("role") })
			})
		}),
		listing(a, roles, identity.Roles, func(role *identity.Role) string { return role.Name }),
		route("GET "+role, access.Admin, a.onRole(a.druidRole)),
		change("POST "+role, a.addRole),
		change("DELETE "+role, func(r *api.Request) error { return a.manager(r).DeleteRole(r.Context(), r.PathValue("role")) }),
		route("GET "+role+"/permissions", access.Admin, a.onRole(func(_ *api.Request, role *identity.Role) any { return shownPermissions(role, false) })),
		change("POST "+role+"/permissions", a.setPermissions),
		route("GET "+groups, access.Admin, func(*api.Request) (any, error) { return []string{}, nil }),
		change("POST "+groups+"/{group}", func(*api.Request) error {
			return errs.New(errs.Unsupported, "LDAP's groupMappings are not supported; an OpenID Connect token can name roles")
		}),
	}
	for _, side := range []string{authentication, authorization} {
		routes = append(routes,
			route("GET "+side+"/loadStatus", access.Admin, func(*api.Request) (any, error) { return object{"ogham": true}, nil }),
			listing(a, side+users, identity.Users, func(user *identity.User) string { return user.Name }),
			change("POST "+side+user, func(r *api.Request) error {
				_, err := a.manager(r).ChangeUser(r.Context(), r.PathValue("user"), identity.UserChange{Create: true})
				return err
			}),
			change("DELETE "+side+user, func(r *api.Request) error {
				if err := a.manager(r).DeleteUser(r.Context(), r.PathValue("user")); errs.KindOf(err) != errs.NotFound {
					return err
				}
				return nil
			}))
	}
	return routes
}

// change declares an endpoint that, like Druid's, replies with no body.
func change(pattern string, apply func(*api.Request) error) api.Route {
	return api.Route{Pattern: pattern, Access: access.Admin, MaxBodyBytes: maxBodyBytes, Handle: func(_ http.ResponseWriter, r *api.Request) error {
		return apply(r)
	}}
}

func (a *API) onUser(describe func(*api.Request, *identity.User) any) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		if user := identity.FindUser(a.Catalog.Current(r.Context()), r.Principal.Tenant, r.PathValue("user")); user != nil {
			return describe(r, user), nil
		}
		return nil, identity.NoSuch("user", r.PathValue("user"))
	}
}

func (a *API) onRole(describe func(*api.Request, *identity.Role) any) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		if role := identity.FindRole(a.Catalog.Current(r.Context()), r.Principal.Tenant, r.PathValue("role")); role != nil {
			return describe(r, role), nil
		}
		return nil, identity.NoSuch("role", r.PathValue("role"))
	}
}

func (a *API) druidUser(r *api.Request, user *identity.User) any {
	if !r.Has("full") {
		return object{"name": user.Name, "roles": user.Roles}
	}
	roles := []object{}
	for _, name := range user.Roles {
		if role := identity.FindRole(a.Catalog.Snapshot(), r.Principal.Tenant, name); role != nil {
			roles = append(roles, object{"name": name, "permissions": shownPermissions(role, r.Has("simplifyPermissions"))})
		}
	}
	return object{"name": user.Name, "roles": roles}
}

func (a *API) druidRole(r *api.Request, role *identity.Role) any {
	described := object{"name": role.Name, "permissions": shownPermissions(role, r.Has("simplifyPermissions"))}
	if r.Has("full") {
		holders := []string{}
		for _, user := range identity.Users(a.Catalog.Snapshot(), r.Principal.Tenant) {
			if slices.Contains(user.Roles, role.Name) {
				holders = append(holders, user.Name)
			}
		}
		described["users"] = holders
	}
	return described
}

func (a *API) setCredentials(r *api.Request) error {
	var body struct{ Password string }
	if err := r.ReadJSON(&body); err != nil {
		return err
	}
	_, err := a.manager(r).ChangeUser(r.Context(), r.PathValue("user"), identity.UserChange{Password: &body.Password})
	return err
}

func (a *API) changeRoles(r *api.Request, change func([]string) []string) error {
	_, err := a.manager(r).ChangeUser(r.Context(), r.PathValue("user"), identity.UserChange{Roles: change})
	return err
}

func (a *API) addRole(r *api.Request) error {
	return a.manager(r).ChangeRole(r.Context(), r.PathValue("role"), func(known *identity.Role) (*identity.Role, error) {
		if known != nil {
			return nil, errs.Invalid("the role [%s] already exists", known.Name)
		}
		return new(identity.Role), nil
	})
}

func (a *API) setPermissions(r *api.Request) error {
	var given []permission
	if err := r.ReadJSON(&given); err != nil {
		return err
	}
	noteForAudit(r, given)
	return a.manager(r).ChangeRole(r.Context(), r.PathValue("role"), func(known *identity.Role) (*identity.Role, error) {
		switch {
		case known == nil:
			return nil, identity.NoSuch("role", r.PathValue("role"))
		case slices.ContainsFunc(known.Grants, func(grant access.Grant) bool { return grant.Filter != "" }):
			return nil, errs.Invalid("the role [%s] has a row filter, which this would remove; change it at /api/v1/roles", known.Name)
		}
		return roleOf(given, r.Principal.Tenant)
	})
}
