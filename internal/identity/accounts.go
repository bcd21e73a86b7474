package identity

import (
	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/metadata"
)

// Account is what users and API keys have in common.
type Account struct {
	Name          string   `json:"name"`
	ID            string   `json:"id"`
	Roles         []string `json:"roles"`
	CreatedMillis int64    `json:"createdMillis"`
}

// User is someone with a password.
type User struct {
	Account
	Password *Password `json:"password,omitempty"` // without one, nobody can sign in
	Sessions []Secret  `json:"sessions,omitempty"`
}

// Key is an API key.
type Key struct {
	Account
	Secret
}

// Secret is what is kept of a token. Tokens are random, so a fast hash is enough.
type Secret struct {
	SHA256        []byte `json:"sha256"`
	ExpiresMillis int64  `json:"expiresMillis,omitempty"` // zero means never
}

func (s Secret) expired(nowMillis int64) bool {
	return s.ExpiresMillis != 0 && nowMillis >= s.ExpiresMillis
}

// Password is an Argon2id hash, with the costs that it was made with.
type Password struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memoryKiB"`
	Salt      []byte `json:"salt"`
	Argon2id  []byte `json:"argon2id"`
}

// FindUser returns a tenant's user, or nil.
func FindUser(s *metadata.Snapshot, tenant metadata.Tenant, name string) *User {
	return users.Get(s, tenant, name)
}

// Users lists a tenant's users by name.
func Users(s *metadata.Snapshot, tenant metadata.Tenant) []*User { return users.List(s, tenant) }

// Keys lists a tenant's API keys by name.
func Keys(s *metadata.Snapshot, tenant metadata.Tenant) []*Key { return keys.List(s, tenant) }

// owner names a key as no user can be named, since Basic authentication ends a name at a colon.
func (a *Account) owner(kind access.Kind, tenant metadata.Tenant) access.Owner {
	owner := access.Owner{Tenant: tenant, Name: a.Name, Credential: access.Credential{Kind: kind, Tenant: tenant, Name: a.Name, ID: a.ID}}
	if kind == access.Key {
		owner.Name = "key:" + a.Name
	}
	return owner
}
