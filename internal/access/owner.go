package access

import "github.com/ogham-db/ogham/metadata"

// Kind is a way of proving who one is.
type Kind string

// The kinds of credential.
const (
	Fixed Kind = ""     // the admin token, an open server, or the server itself: rights that no role changes
	User  Kind = "user" // a password, or a session that began with one
	Key   Kind = "key"
	OIDC  Kind = "oidc"
)

// Credential says where a principal's rights come from. It holds no secret.
type Credential struct {
	Kind Kind `json:"kind,omitempty"`
	// Tenant is where it was made, which only for an operator may differ from where it acts.
	Tenant metadata.Tenant `json:"tenant,omitempty"`
	Name   string          `json:"name,omitempty"`
	// ID tells it from an earlier one of the same name.
	ID string `json:"id,omitempty"`
	// Roles lists, with slashes between them, those that an OpenID Connect token claimed.
	Roles string `json:"roles,omitempty"`
}

// Owner is a principal as work that outlasts a request stores it. Package identity gives its present rights.
type Owner struct {
	Tenant     metadata.Tenant `json:"tenant"`
	Name       string          `json:"name"`
	Credential Credential      `json:"credential,omitzero"`
	// Only a Fixed credential has these.
	Access        string `json:"access,omitempty"`
	ReadsExternal bool   `json:"readsExternal,omitempty"`
}

// Owner returns what to store of the principal.
func (p Principal) Owner() Owner {
	owner := Owner{Tenant: p.Tenant, Name: p.Name, Credential: p.Credential}
	if p.Credential.Kind == Fixed && p.Tables == nil {
		owner.Access, owner.ReadsExternal = p.Access.String(), p.ReadsExternal
	}
	return owner
}

// FixedRights returns the principal that an owner with a Fixed credential stands for.
func (o Owner) FixedRights() Principal {
	who := Principal{Tenant: o.Tenant, Name: o.Name, ReadsExternal: o.ReadsExternal}
	for level, name := range levelNames {
		if name == o.Access {
			who.Access = Level(level)
		}
	}
	return who
}

// Manages reports whether the principal may look into an owner's work and stop it: its own, or as an administrator.
func (p Principal) Manages(owner Owner) bool {
	mine, theirs := p.Credential, owner.Credential
	same := mine.Kind == theirs.Kind && mine.ID == theirs.ID && (mine.ID != "" || p.Name == owner.Name)
	return p.Tenant == owner.Tenant && (same || p.Holds(Admin))
}
