// Package identity keeps users, API keys and roles, and turns credentials into principals.
//
// All of it lives in the catalog's snapshots, so deciding who a request acts for asks no database. Only hashes of
// passwords, keys and sessions are stored. Rights are never stored with a request or a job: they are worked out from
// roles each time, so a change of a role reaches everything that runs for its holders.
package identity

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Limits for each tenant.
const (
	maxRoles = 1000
	maxUsers = 10_000
	maxKeys  = 10_000
)

var (
	roles = metadata.NewKind[Role]("role", maxRoles)
	users = metadata.NewKind[User]("user", maxUsers)
	keys  = metadata.NewKind[Key]("API key", maxKeys)
)

// Role is a named set of rights within a tenant.
type Role struct {
	Name   string        `json:"name"`
	Grants access.Grants `json:"grants,omitempty"`
	// External lets its holders have the server read other systems.
	External bool `json:"external,omitempty"`
	// Admin includes every table.
	Admin bool `json:"admin,omitempty"`
	// Only the default tenant's roles can have these two. Operator includes everything.
	Monitor  bool `json:"monitor,omitempty"`
	Operator bool `json:"operator,omitempty"`
	// Permissions is the list that Druid's API made the role from, if it did.
	Permissions json.RawMessage `json:"druidPermissions,omitempty"`
}

// builtIn roles are in every tenant that can hold them, and cannot be changed.
var builtIn = []*Role{
	{Name: "admin", Admin: true},
	{Name: "external", External: true},
	{Name: "ingester", Grants: access.Grants{{Tables: access.EveryTable, Write: true}}},
	{Name: "monitor", Monitor: true},
	{Name: "operator", Operator: true},
	{Name: "reader", Grants: access.Grants{{Tables: access.EveryTable, Read: true}}},
}

func (r *Role) fits(tenant metadata.Tenant) bool {
	return tenant == metadata.DefaultTenant || !r.Monitor && !r.Operator
}

// FindRole returns a tenant's role, or nil.
func FindRole(s *metadata.Snapshot, tenant metadata.Tenant, name string) *Role {
	for _, role := range builtIn {
		if role.Name == name && role.fits(tenant) {
			return role
		}
	}
	return roles.Get(s, tenant, name)
}

// Roles lists a tenant's roles, the built-in ones first.
func Roles(s *metadata.Snapshot, tenant metadata.Tenant) (all []*Role) {
	for _, role := range builtIn {
		if role.fits(tenant) {
			all = append(all, role)
		}
	}
	return append(all, roles.List(s, tenant)...)
}

// addTo gives a principal the role's rights.
func (r *Role) addTo(who *access.Principal) {
	raise := func(holds bool, level access.Level) {
		if holds {
			who.Access = max(who.Access, level)
		}
	}
	for _, grant := range r.Grants {
		raise(grant.Read, access.Read)
		raise(grant.Write, access.Write)
	}
	raise(r.Admin, access.Admin)
	raise(r.Operator, access.Operator)
	*who.Tables = append(*who.Tables, r.Grants...)
	who.Monitors = who.Monitors || r.Monitor
	who.ReadsNetwork = who.ReadsNetwork || r.External || r.Operator
}

// RolesOf lists the names of the roles that a credential has now, and reports whether it still exists.
func RolesOf(s *metadata.Snapshot, c access.Credential, nowMillis int64) (names []string, exists bool) {
	switch c.Kind {
	case access.User:
		if user := users.Get(s, c.Tenant, c.Name); user != nil && user.ID == c.ID {
			return user.Roles, true
		}
	case access.Key:
		if key := keys.Get(s, c.Tenant, c.Name); key != nil && key.ID == c.ID && !key.expired(nowMillis) {
			return key.Roles, true
		}
	case access.OIDC:
		return strings.FieldsFunc(c.Roles, func(r rune) bool { return r == '/' }), s.Tenant(c.Tenant) != nil
	case access.Fixed:
		return nil, true
	}
	return nil, false
}

// Rights returns what an owner may do now. It fails with errs.Forbidden once its user, key or tenant has gone.
func Rights(s *metadata.Snapshot, owner access.Owner) (access.Principal, error) {
	c := owner.Credential
	names, exists := RolesOf(s, c, time.Now().UnixMilli())
	switch {
	case s.Tenant(owner.Tenant) == nil:
		return access.Principal{}, errs.New(errs.Forbidden, "there is no tenant [%s]", owner.Tenant)
	case !exists:
		return access.Principal{}, errs.New(errs.Forbidden, "[%s] has been removed, or has expired", owner.Name)
	case c.Kind == access.Fixed:
		return owner.FixedRights(), nil
	}
	who := access.Principal{Tenant: owner.Tenant, Name: owner.Name, Credential: c, Access: access.SignedIn, Tables: new(access.Grants)}
	for _, name := range names {
		if role := FindRole(s, c.Tenant, name); role != nil {
			role.addTo(&who)
		}
	}
	if who.Tenant != c.Tenant && !who.Holds(access.Operator) {
		return access.Principal{}, errs.New(errs.Forbidden, "[%s] is not an operator, and so acts only in its own tenant", owner.Name)
	}
	who.ReadsExternal = who.ReadsNetwork && c.Tenant == metadata.DefaultTenant
	return who, nil
}
