package identity

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	issuerTimeout = 10 * time.Second
	// issuerPause is how long an issuer that did not answer is left alone.
	issuerPause = 5 * time.Second
	// maxTokenMemory is how long a token is trusted without looking at its signature again.
	maxTokenMemory = 5 * time.Minute

	// defaultRolesClaim is not one that issuers fill by themselves, so no group called admin gains rights by accident.
	defaultRolesClaim = "ogham_roles"
)

// OIDC says which OpenID Connect tokens are accepted, and what they mean.
type OIDC struct {
	URL string
	// ClientID is the audience that tokens must have. ClientSecret is only for signing in to the console, and optional.
	ClientID, ClientSecret string
	// Without a TenantClaim, everyone is of the default tenant. A claim's name may be a path with dots.
	TenantClaim, RolesClaim string
}

// Issuer checks the tokens of an OpenID Connect provider, which it first calls when one is needed.
type Issuer struct {
	OIDC
	tokens remembered[claimed]

	mu       sync.Mutex
	provider *oidc.Provider
	failure  error
	asked    time.Time
}

type claimed struct {
	owner access.Owner
	until time.Time
}

var issuerClient = &http.Client{Timeout: issuerTimeout}

func isJWT(token string) bool {
	return strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2
}

func (i *Issuer) discover(ctx context.Context) (*oidc.Provider, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.provider == nil && time.Since(i.asked) > issuerPause {
		i.provider, i.failure = oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), issuerClient), i.URL)
		i.asked = time.Now()
	}
	if i.provider == nil {
		return nil, errs.New(errs.Unavailable, "cannot reach the OpenID Connect issuer: %v", i.failure)
	}
	return i.provider, nil
}

func (i *Issuer) identify(ctx context.Context, text string) (access.Owner, error) {
	key := string(digest(text))
	if known, found := i.tokens.get(key); found && time.Now().Before(known.until) {
		return known.owner, nil
	}
	provider, err := i.discover(ctx)
	if err != nil {
		return access.Owner{}, err
	}
	var claims map[string]any
	token, err := provider.Verifier(&oidc.Config{ClientID: i.ClientID}).Verify(ctx, text)
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		return access.Owner{}, fmt.Errorf("%w: %w", ErrCredentials, err)
	}
	owner, err := i.ownerOf(token.Subject, claims)
	if err == nil {
		i.tokens.put(key, claimed{owner, time.Now().Add(min(time.Until(token.Expiry), maxTokenMemory))})
	}
	return owner, err
}

// ownerOf tells people apart by subject. Their name is only ever shown.
func (i *Issuer) ownerOf(subject string, claims map[string]any) (access.Owner, error) {
	tenant := metadata.DefaultTenant
	if i.TenantClaim != "" {
		name, _ := claim(claims, i.TenantClaim).(string)
		tenant = metadata.Tenant(name)
	}
	if subject == "" || tenant == "" {
		return access.Owner{}, fmt.Errorf("%w: the token needs a subject, and any tenant claim as text", ErrCredentials)
	}
	given := claim(claims, cmp.Or(i.RolesClaim, defaultRolesClaim))
	list, isList := given.([]any)
	if !isList {
		list = []any{given}
	}
	var names []string
	for _, item := range list {
		if name, _ := item.(string); name != "" && !strings.Contains(name, "/") { // no role has a slash
			names = append(names, name)
		}
	}
	email, _ := claims["email"].(string)
	return access.Owner{
		Tenant: tenant, Name: "oidc:" + cmp.Or(email, subject),
		Credential: access.Credential{Kind: access.OIDC, Tenant: tenant, ID: subject, Roles: strings.Join(names, "/")},
	}, nil
}

func claim(claims map[string]any, path string) any {
	outer, rest, nested := strings.Cut(path, ".")
	if value, found := claims[path]; found || !nested {
		return value
	}
	inner, _ := claims[outer].(map[string]any)
	return claim(inner, rest)
}

// SignInURL returns where a browser begins to sign in.
func (i *Issuer) SignInURL(ctx context.Context) (string, error) {
	provider, err := i.discover(ctx)
	if err != nil {
		return "", err
	}
	return provider.Endpoint().AuthURL, nil
}

// Redeem exchanges the code that a browser came back with, and its PKCE verifier, for a token.
func (i *Issuer) Redeem(ctx context.Context, code, verifier, redirectURI string) (string, error) {
	provider, err := i.discover(ctx)
	if err != nil {
		return "", err
	}
	client := oauth2.Config{ClientID: i.ClientID, ClientSecret: i.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: redirectURI}
	reply, err := client.Exchange(oidc.ClientContext(ctx, issuerClient), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return "", fmt.Errorf("%w: the issuer did not accept the code", ErrCredentials)
	}
	token, _ := reply.Extra("id_token").(string)
	if _, err := i.identify(ctx, token); err != nil {
		return "", err
	}
	return token, nil
}
