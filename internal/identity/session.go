package identity

import (
	"context"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	sessionLife = 12 * time.Hour
	// maxSessions are kept for each user. One more ends the oldest.
	maxSessions = 20
)

// changeSelf stores what change makes of the user that a principal is.
func changeSelf(ctx context.Context, catalog *metadata.Catalog, who access.Principal, change func(*User)) error {
	c := who.Credential
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		known := users.Get(e.Before, c.Tenant, c.Name)
		if c.Kind != access.User || known == nil || known.ID != c.ID {
			return errs.Invalid("[%s] is not a user with a password", who.Name)
		}
		user := *known
		user.Sessions = slices.DeleteFunc(slices.Clone(user.Sessions), func(s Secret) bool { return s.expired(e.AtMillis) })
		change(&user)
		return users.Put(e, c.Tenant, c.Name, &user)
	})
}

// BeginSession returns a token that stands for a user's password until it expires.
func BeginSession(ctx context.Context, catalog *metadata.Catalog, who access.Principal) (token string, expiresMillis int64, err error) {
	token, secret := newToken(sessionPrefix, who.Credential.Tenant, who.Credential.Name, time.Now().Add(sessionLife).UnixMilli())
	return token, secret.ExpiresMillis, changeSelf(ctx, catalog, who, func(user *User) {
		user.Sessions = append(user.Sessions[max(0, len(user.Sessions)+1-maxSessions):], secret)
	})
}

// EndSession makes a session's token useless.
func EndSession(ctx context.Context, catalog *metadata.Catalog, who access.Principal, token string) error {
	return changeSelf(ctx, catalog, who, func(user *User) {
		user.Sessions = slices.DeleteFunc(user.Sessions, func(s Secret) bool { return equal(s.SHA256, digest(token)) })
	})
}

// ChangeOwnPassword gives a user a new password, and ends its sessions.
func ChangeOwnPassword(ctx context.Context, catalog *metadata.Catalog, who access.Principal, text string) error {
	password, err := hashPassword(ctx, text)
	if err != nil {
		return err
	}
	return changeSelf(ctx, catalog, who, func(user *User) { user.Password, user.Sessions = password, nil })
}
