package identity

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	minPasswordLength = 8
	maxPasswordBytes  = 1 << 10

	// The costs are those that OWASP recommends.
	hashPasses    = 2
	hashMemoryKiB = 19 << 10
	hashBytes     = 32
)

// hashing bounds the memory and processors that a flood of wrong passwords can take.
var hashing = semaphore.NewWeighted(2)

func hashPassword(ctx context.Context, text string) (*Password, error) {
	if utf8.RuneCountInString(text) < minPasswordLength || len(text) > maxPasswordBytes {
		return nil, errs.Invalid("a password needs at least %d characters, and at most %d bytes", minPasswordLength, maxPasswordBytes)
	}
	if err := hashing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer hashing.Release(1)
	p := &Password{Passes: hashPasses, MemoryKiB: hashMemoryKiB, Salt: []byte(rand.Text())}
	p.Argon2id = p.hash(text)
	return p, nil
}

// noPassword costs as much to try as a real one, and matches nothing.
var noPassword = &Password{Passes: hashPasses, MemoryKiB: hashMemoryKiB}

func (p *Password) hash(text string) []byte {
	return argon2.IDKey([]byte(text), p.Salt, p.Passes, p.MemoryKiB, 1, hashBytes)
}

func equal(a, b []byte) bool { return subtle.ConstantTimeCompare(a, b) == 1 }

// A token is one of these, the account that it belongs to in Base64, a dot, and 130 random bits.
const (
	keyPrefix     = "ogham_key_"
	sessionPrefix = "ogham_session_"
)

func newToken(prefix string, tenant metadata.Tenant, name string, expiresMillis int64) (string, Secret) {
	token := prefix + base64.RawURLEncoding.EncodeToString([]byte(string(tenant)+"/"+name)) + "." + rand.Text()
	return token, Secret{SHA256: digest(token), ExpiresMillis: expiresMillis}
}

// accountOf returns whom a token claims to be of.
func accountOf(prefix, token string) (metadata.Tenant, string) {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(token, prefix), ".")
	login, _ := base64.RawURLEncoding.DecodeString(encoded) // what is damaged then matches no hash
	return splitLogin(string(login))
}

// splitLogin reads tenant/user, or the name of a user of the default tenant.
func splitLogin(login string) (metadata.Tenant, string) {
	if tenant, name, found := strings.Cut(login, "/"); found {
		return metadata.Tenant(tenant), name
	}
	return metadata.DefaultTenant, login
}

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}
