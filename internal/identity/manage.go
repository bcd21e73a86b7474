package identity

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxGrants       = 1000 // of a role
	maxFilterBytes  = 16 << 10
	maxAccountRoles = 100
)

// Manager changes the users, keys and roles of an administrator's tenant. It touches none that has, or would have,
// a right which the administrator lacks.
type Manager struct {
	Catalog *metadata.Catalog
	Who     access.Principal
}

func (m Manager) edit(ctx context.Context, what, name string, change func(metadata.Edit) error) error {
	if err := cmp.Or(m.Who.CheckAccess(access.Admin), spec.CheckName(what+" name", name)); err != nil {
		return err
	}
	return m.Catalog.Edit(ctx, func(e metadata.Edit) error {
		if e.Before.Tenant(m.Who.Tenant) == nil {
			return metadata.NoSuchTenant(m.Who.Tenant)
		}
		return change(e)
	})
}

// checkHolds need not look at tables, since an administrator has them all.
func (m Manager) checkHolds(role *Role) error {
	if role == nil {
		return nil
	}
	// The right that External gives is the wider in the default tenant, but so is the giver's.
	if role.Operator && !m.Who.Holds(access.Operator) || role.Monitor && !m.Who.Holds(access.Monitor) || role.External && m.Who.CheckReadsNetwork() != nil {
		return errs.New(errs.Forbidden, "[%s] lacks a right of the role [%s], and so may not give it, change it, or change those who hold it", m.Who.Name, role.Name)
	}
	return nil
}

func (m Manager) checkHoldsAll(s *metadata.Snapshot, names []string) (err error) {
	for _, name := range names {
		err = cmp.Or(err, m.checkHolds(FindRole(s, m.Who.Tenant, name)))
	}
	return err
}

// assign gives an account, which may be new, exactly some roles.
func (m Manager) assign(e metadata.Edit, account *Account, name string, wanted []string) error {
	if len(wanted) > maxAccountRoles {
		return errs.New(errs.ResourceLimit, "a user or key can have at most %d roles", maxAccountRoles)
	}
	for _, role := range wanted {
		if FindRole(e.Before, m.Who.Tenant, role) == nil {
			return errs.Invalid("there is no role [%s]", role)
		}
	}
	if err := m.checkHoldsAll(e.Before, slices.Concat(account.Roles, wanted)); err != nil {
		return err
	}
	if account.ID == "" {
		*account = Account{Name: name, ID: metadata.NewID(), CreatedMillis: e.AtMillis}
	}
	account.Roles = append([]string{}, slices.Compact(slices.Sorted(slices.Values(wanted)))...)
	return Secure(e)
}

// UserChange says what to make of a user. What is nil stays as it is.
type UserChange struct {
	Create   bool // if there is none
	Password *string
	Roles    func(held []string) []string
}

// ChangeUser changes a user. A new password ends its sessions.
func (m Manager) ChangeUser(ctx context.Context, name string, change UserChange) (user User, err error) {
	if strings.Contains(name, ":") {
		return user, errs.Invalid("a user's name cannot hold a colon, which ends it in Basic authentication")
	}
	var password *Password
	if change.Password != nil {
		if password, err = hashPassword(ctx, *change.Password); err != nil {
			return user, err
		}
	}
	err = m.edit(ctx, "user", name, func(e metadata.Edit) error {
		if known := users.Get(e.Before, m.Who.Tenant, name); known != nil {
			user = *known
		} else if !change.Create {
			return NoSuch("user", name)
		}
		wanted := user.Roles
		if change.Roles != nil {
			wanted = change.Roles(slices.Clone(wanted))
		}
		if password != nil {
			user.Password, user.Sessions = password, nil
		}
		if err := m.assign(e, &user.Account, name, wanted); err != nil {
			return err
		}
		return users.Put(e, m.Who.Tenant, name, &user)
	})
	return user, err
}

// NoSuch is the error for a user, key or role that does not exist.
func NoSuch(what, name string) error {
	return errs.New(errs.NotFound, "there is no %s [%s]", what, name)
}

// DeleteUser removes a user, which ends its sessions and all work that runs with its rights.
func (m Manager) DeleteUser(ctx context.Context, name string) error {
	return remove(ctx, m, users, "user", name, func(user *User) []string { return user.Roles })
}

// DeleteKey revokes an API key.
func (m Manager) DeleteKey(ctx context.Context, name string) error {
	return remove(ctx, m, keys, "key", name, func(key *Key) []string { return key.Roles })
}

func remove[T any](ctx context.Context, m Manager, kind metadata.Kind[T], what, name string, rolesOf func(*T) []string) error {
	return m.edit(ctx, what, name, func(e metadata.Edit) error {
		known := kind.Get(e.Before, m.Who.Tenant, name)
		if known == nil {
			return NoSuch(what, name)
		}
		if err := m.checkHoldsAll(e.Before, rolesOf(known)); err != nil {
			return err
		}
		return kind.Put(e, m.Who.Tenant, name, nil)
	})
}

// AddKey makes an API key, and returns the token, which cannot be found again.
func (m Manager) AddKey(ctx context.Context, name string, roleNames []string, expiresMillis int64) (key Key, token string, err error) {
	token, key.Secret = newToken(keyPrefix, m.Who.Tenant, name, expiresMillis)
	err = m.edit(ctx, "key", name, func(e metadata.Edit) error {
		switch {
		case len(roleNames) == 0:
			return errs.Invalid("a key needs a role, such as ingester, reader or admin")
		case key.expired(e.AtMillis):
			return errs.Invalid("the key would have expired already")
		case keys.Get(e.Before, m.Who.Tenant, name) != nil:
			return errs.New(errs.Conflict, "the key [%s] already exists", name)
		}
		if err := m.assign(e, &key.Account, name, roleNames); err != nil {
			return err
		}
		return keys.Put(e, m.Who.Tenant, name, &key)
	})
	return key, token, err
}

// ChangeRole stores what change makes of a role, or of nil if there is none. If change gives nil, the role is
// deleted and taken from its holders.
func (m Manager) ChangeRole(ctx context.Context, name string, change func(*Role) (*Role, error)) error {
	return m.edit(ctx, "role", name, func(e metadata.Edit) error {
		if slices.ContainsFunc(builtIn, func(role *Role) bool { return role.Name == name }) {
			return errs.Invalid("the role [%s] is built in, and cannot be changed", name)
		}
		known := roles.Get(e.Before, m.Who.Tenant, name)
		role, err := change(known)
		switch {
		case err != nil:
		case role == nil && known == nil:
			err = NoSuch("role", name)
		case role == nil:
			err = cmp.Or(withdraw(e, users, m.Who.Tenant, name, func(u *User) *Account { return &u.Account }),
				withdraw(e, keys, m.Who.Tenant, name, func(k *Key) *Account { return &k.Account }))
		default:
			role.Name = name
			err = role.check(m.Who.Tenant)
		}
		if err = cmp.Or(err, m.checkHolds(known), m.checkHolds(role)); err != nil {
			return err
		}
		return roles.Put(e, m.Who.Tenant, name, role)
	})
}

// withdraw keeps a later role of the same name from being held at once.
func withdraw[T any](e metadata.Edit, kind metadata.Kind[T], tenant metadata.Tenant, role string, accountOf func(*T) *Account) (err error) {
	for _, known := range kind.List(e.Before, tenant) {
		changed := *known
		if account := accountOf(&changed); slices.Contains(account.Roles, role) {
			account.Roles = slices.DeleteFunc(slices.Clone(account.Roles), func(held string) bool { return held == role })
			err = cmp.Or(err, kind.Put(e, tenant, account.Name, &changed))
		}
	}
	return err
}

func (r *Role) check(tenant metadata.Tenant) error {
	switch {
	case !r.fits(tenant):
		return errs.Invalid("only a role of the default tenant can monitor or operate the cluster")
	case len(r.Grants) > maxGrants:
		return errs.New(errs.ResourceLimit, "a role can have at most %d grants", maxGrants)
	}
	for _, grant := range r.Grants {
		switch {
		case grant.Tables.String() == "" || !grant.Read && !grant.Write:
			return errs.Invalid("each grant needs a pattern of tables, and read, write or both")
		case grant.Filter == "":
		case !grant.Read || r.Admin || r.Operator:
			return errs.Invalid("the row filter on [%s] would do nothing: it limits reading, and never an administrator's", grant.Tables)
		case len(grant.Filter) > maxFilterBytes:
			return errs.New(errs.ResourceLimit, "a row filter can have at most %d bytes", maxFilterBytes)
		default:
			if err := binder.CheckRowFilter(grant.Filter); err != nil {
				return errs.Invalid("the row filter on [%s] is not valid: %w", grant.Tables, err)
			}
		}
	}
	return nil
}

// DeleteRole removes a role, and takes it from its holders.
func (m Manager) DeleteRole(ctx context.Context, name string) error {
	return m.ChangeRole(ctx, name, func(*Role) (*Role, error) { return nil, nil })
}
