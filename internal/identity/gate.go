package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// refusalTime is the least that a refusal takes, so that its speed says nothing of why.
	refusalTime = 250 * time.Millisecond
	// A client may get one account's password wrong this often, and then once in each period.
	accountBurst, accountPeriod = 10, 6 * time.Second
	// The same for all accounts together. Past it, only those who have signed in before still can.
	clientBurst, clientPeriod = 100, 500 * time.Millisecond
	// An admin token of this length cannot be guessed, so failures never lock the operator out.
	longTokenBytes = 20
	// maxRemembered passwords or OpenID Connect tokens are known without checking them again.
	maxRemembered = 50_000
)

// ErrCredentials is the cause of every refusal that other credentials would avoid.
var ErrCredentials = errors.New("the credentials are wrong, have expired or were revoked")

var errThrottled = errs.New(errs.Overloaded, "too many sign-ins from this address have failed; try again in a few seconds")

// secured exists from the first user, key or tenant on. It stays, so that removing the last of them opens no door.
var secured = metadata.NewKind[bool]("secured", 0)

// Secure ends, for good, access without credentials.
func Secure(e metadata.Edit) error { return secured.Put(e, metadata.DefaultTenant, "", new(true)) }

// Config says whom a gate lets in.
type Config struct {
	AdminToken string
	// Open lets in anyone on this machine, as the operator, until Secure is called.
	Open    bool
	Catalog *metadata.Catalog // without one, there are no users
	Issuer  *Issuer           // optional
}

// Gate authenticates requests. It is safe for concurrent use.
type Gate struct {
	Config
	tokenDigest       []byte
	accounts, clients *throttle
	// passwords holds, by its slow hash, a fast hash of each password that was found right. Pepper never leaves the process.
	passwords remembered[[]byte]
	pepper    string
}

// NewGate returns a gate.
func NewGate(config Config) *Gate {
	g := &Gate{Config: config, accounts: newThrottle(accountBurst, accountPeriod), clients: newThrottle(clientBurst, clientPeriod), pepper: rand.Text()}
	if config.AdminToken != "" {
		g.tokenDigest = digest(config.AdminToken)
	}
	return g
}

// Attempt is the credentials of a request.
type Attempt struct {
	Login  string // empty for a Bearer token
	Secret string // a password, or any token
	Client netip.Addr
	// Tenant, unless empty, is where it asks to act.
	Tenant metadata.Tenant
}

func (g *Gate) snapshot() *metadata.Snapshot {
	if g.Catalog == nil {
		return new(metadata.Snapshot)
	}
	return g.Catalog.Snapshot()
}

// caughtUp reports whether another server had written something that this one has only now seen.
func (g *Gate) caughtUp(ctx context.Context, seen *metadata.Snapshot) bool {
	return g.Catalog != nil && g.Catalog.Current(ctx) != seen
}

// IsOpen reports whether requests need no credentials.
func (g *Gate) IsOpen() bool {
	return g.Open && g.Issuer == nil && secured.Get(g.snapshot(), metadata.DefaultTenant, "") == nil
}

// Rights is the function of that name, for an owner that may be newer than this server's snapshot.
func (g *Gate) Rights(ctx context.Context, owner access.Owner) (access.Principal, error) {
	seen := g.snapshot()
	who, err := Rights(seen, owner)
	if err != nil && g.caughtUp(ctx, seen) {
		return Rights(g.snapshot(), owner)
	}
	return who, err
}

var operator = access.Principal{Tenant: metadata.DefaultTenant, Name: "admin", Access: access.Operator, ReadsExternal: true}.Owner()

// Admit returns who an attempt acts for.
func (g *Gate) Admit(ctx context.Context, attempt Attempt) (access.Principal, error) {
	began := time.Now()
	owner, err := g.identify(ctx, attempt)
	if err != nil {
		wait.For(ctx, refusalTime-time.Since(began))
		return access.Principal{}, err
	}
	if attempt.Tenant == "" || attempt.Tenant == owner.Tenant {
		return g.Rights(ctx, owner)
	}
	if who, err := g.Rights(ctx, owner); err != nil || !who.Holds(access.Operator) {
		return access.Principal{}, errs.New(errs.Forbidden, "[%s] is not an operator, and so acts only in its own tenant", owner.Name)
	}
	owner.Tenant, owner.Name = attempt.Tenant, string(owner.Tenant)+"/"+owner.Name
	return g.Rights(ctx, owner)
}

func (g *Gate) identify(ctx context.Context, attempt Attempt) (access.Owner, error) {
	client := source{network: networkOf(attempt.Client)}
	guessable := len(g.AdminToken) < longTokenBytes && g.clients.blocks(client, time.Now())
	if g.IsOpen() || equal(digest(attempt.Secret), g.tokenDigest) && !guessable {
		return operator, nil
	}
	seen := g.snapshot()
	owner, err := g.identifyIn(ctx, seen, attempt)
	if errors.Is(err, ErrCredentials) && g.caughtUp(ctx, seen) {
		owner, err = g.identifyIn(ctx, g.snapshot(), attempt)
	}
	if err != nil {
		g.clients.count(client, time.Now())
	}
	if guessable && errors.Is(err, ErrCredentials) {
		err = errThrottled
	}
	return owner, err
}

func (g *Gate) identifyIn(ctx context.Context, s *metadata.Snapshot, attempt Attempt) (access.Owner, error) {
	token, nowMillis := attempt.Secret, time.Now().UnixMilli()
	opens := func(secret Secret) bool { return equal(secret.SHA256, digest(token)) && !secret.expired(nowMillis) }
	switch {
	case strings.HasPrefix(token, keyPrefix):
		tenant, name := accountOf(keyPrefix, token)
		if key := keys.Get(s, tenant, name); key != nil && opens(key.Secret) {
			return key.owner(access.Key, tenant), nil
		}
	case strings.HasPrefix(token, sessionPrefix):
		tenant, name := accountOf(sessionPrefix, token)
		if user := users.Get(s, tenant, name); user != nil && slices.ContainsFunc(user.Sessions, opens) {
			return user.owner(access.User, tenant), nil
		}
	case g.Issuer != nil && isJWT(token):
		return g.Issuer.identify(ctx, token)
	case attempt.Login != "":
		return g.checkPassword(ctx, s, attempt)
	}
	return access.Owner{}, ErrCredentials
}

// IsPassword reports whether a user's attempt was made with its password, rather than a session.
func (a Attempt) IsPassword() bool { return !strings.HasPrefix(a.Secret, sessionPrefix) }

func (g *Gate) checkPassword(ctx context.Context, s *metadata.Snapshot, attempt Attempt) (access.Owner, error) {
	tenant, name := splitLogin(attempt.Login)
	user, password := users.Get(s, tenant, name), noPassword
	if user != nil && user.Password != nil {
		password = user.Password
	}
	client := source{network: networkOf(attempt.Client)}
	account, fast := source{client.network, string(tenant) + "/" + name}, digest(g.pepper+attempt.Secret)
	if _, known := g.passwords.get(string(password.Argon2id)); !known {
		if g.clients.blocks(client, time.Now()) {
			return access.Owner{}, errThrottled
		}
		if err := hashing.Acquire(ctx, 1); err != nil {
			return access.Owner{}, err
		}
		defer hashing.Release(1)
	}
	right, known := g.passwords.get(string(password.Argon2id)) // a pool's first request has the others wait for it
	switch {
	case g.accounts.blocks(account, time.Now()), !known && g.clients.blocks(client, time.Now()):
		return access.Owner{}, errThrottled
	case !known && equal(password.hash(attempt.Secret), password.Argon2id):
		g.passwords.put(string(password.Argon2id), fast)
	case !equal(right, fast):
		g.accounts.count(account, time.Now())
		return access.Owner{}, ErrCredentials
	}
	return user.owner(access.User, tenant), nil
}

// remembered is a cache that starts afresh when it is full.
type remembered[T any] struct {
	mu     sync.RWMutex
	values map[string]T
}

func (r *remembered[T]) get(key string) (value T, found bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	value, found = r.values[key]
	return value, found
}

func (r *remembered[T]) put(key string, value T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil || len(r.values) == maxRemembered {
		r.values = map[string]T{}
	}
	r.values[key] = value
}
