package securityapi

import (
	"encoding/json"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/metadata"
)

const read, write = "READ", "WRITE"

// permission is Druid's resource and action.
type permission struct {
	Resource struct {
		Name access.Pattern `json:"name"`
		Type string         `json:"type"`
	} `json:"resource"`
	Action string `json:"action"`
}

// roleOf never gives more than the permissions say. What it could give only as part of more, it refuses.
func roleOf(permissions []permission, tenant metadata.Tenant) (*identity.Role, error) {
	role := new(identity.Role)
	var needsAdmin string
	for _, p := range permissions {
		name, writes := p.Resource.Name, p.Action == write
		switch kind := p.Resource.Type; {
		case !writes && p.Action != read || name.String() == "":
			return nil, errs.Invalid("each permission needs a resource with a name, and the action READ or WRITE")
		case kind == "DATASOURCE":
			role.Grants = append(role.Grants, access.Grant{Tables: name, Read: !writes, Write: writes})
		case kind == "EXTERNAL" && !name.Matches("EXTERNAL"):
			return nil, errs.Invalid("a permission for one kind of input, such as [%s], is not supported: name the resource EXTERNAL", name)
		case kind == "EXTERNAL" && !writes:
			role.External = true
		case kind == "CONFIG" && writes && name.Matches("security"): // with which Druid's users can give themselves the rest
			role.Admin = true
		case kind == "STATE" && !writes:
			role.Monitor = role.Monitor || tenant == metadata.DefaultTenant && name.Matches("STATE")
		case writes && (kind == "CONFIG" || kind == "STATE" || kind == "EXTERNAL"):
			needsAdmin = kind
		case kind != "CONFIG" && kind != "SYSTEM_TABLE" && kind != "QUERY_CONTEXT" && kind != "VIEW": // every reader has these
			return nil, errs.Invalid("the resource type [%s] is not supported", kind)
		}
	}
	if needsAdmin != "" && !role.Admin {
		return nil, errs.Invalid("%s WRITE by itself is not supported: it is part of administering a tenant, which CONFIG WRITE on [security] gives", needsAdmin)
	}
	var err error
	role.Permissions, err = json.Marshal(append([]permission{}, permissions...))
	return role, err
}

// permissionsOf leaves out reading that a row filter limits, for which Druid has no word.
func permissionsOf(role *identity.Role) (permissions []permission) {
	if json.Unmarshal(role.Permissions, &permissions) == nil {
		return permissions
	}
	add := func(holds bool, kind string, name access.Pattern, actions ...string) {
		for _, action := range actions {
			p := permission{Action: action}
			if p.Resource.Name, p.Resource.Type = name, kind; holds {
				permissions = append(permissions, p)
			}
		}
	}
	for _, grant := range role.Grants {
		add(grant.Read && grant.Filter == "", "DATASOURCE", grant.Tables, read)
		add(grant.Write, "DATASOURCE", grant.Tables, write)
	}
	add(role.Admin || role.Operator, "DATASOURCE", access.EveryTable, read, write)
	add(role.Admin || role.Operator, "CONFIG", access.EveryTable, read, write)
	add(role.External || role.Operator, "EXTERNAL", access.EveryTable, read)
	add(role.Monitor || role.Operator, "STATE", access.EveryTable, read)
	return permissions
}

func shownPermissions(role *identity.Role, simplified bool) []any {
	return each(permissionsOf(role), func(p permission) any {
		if simplified {
			return p
		}
		return object{"resourceAction": p, "resourceNamePattern": p.Resource.Name}
	})
}
