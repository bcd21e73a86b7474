package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// guard decides who a request acts for, or refuses it.
type guard struct {
	tokenHash []byte // nil when no token is configured
	origins   *http.CrossOriginProtection
}

func newGuard(adminToken string) guard {
	g := guard{origins: http.NewCrossOriginProtection()}
	if adminToken != "" {
		hash := sha256.Sum256([]byte(adminToken))
		g.tokenHash = hash[:]
	}
	return g
}

func (g guard) admit(r *http.Request, needed access.Level) (access.Principal, error) {
	if needed == access.Anyone {
		return access.Principal{Access: access.Anyone}, nil
	}
	if g.fromAnotherSite(r) {
		return access.Principal{}, errs.New(errs.Forbidden, "requests that another web site makes through a browser are refused")
	}
	principal, err := g.identify(r)
	if err == nil && principal.Access < needed {
		err = errs.New(errs.Forbidden, "[%s] may not use this endpoint", principal.Name)
	}
	return principal, err
}

// fromAnotherSite lets a person follow a link here, and holds every other request to the rule for writes.
func (g guard) fromAnotherSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	return g.origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil
}

func (g guard) identify(r *http.Request) (access.Principal, error) {
	admin := access.Principal{Tenant: metadata.DefaultTenant, Name: "admin", Access: access.Operator, ReadsExternal: true}
	if g.tokenHash == nil {
		// A web page can point its own name at 127.0.0.1, and would then count as the same site.
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			return access.Principal{}, errs.New(errs.Forbidden,
				"the host name [%s] is refused: use localhost or 127.0.0.1, or configure an admin token", r.Host)
		}
		return admin, nil
	}
	if hash := sha256.Sum256([]byte(tokenOf(r))); subtle.ConstantTimeCompare(hash[:], g.tokenHash) != 1 {
		return access.Principal{}, refuse(unauthorized,
			"this server needs its admin token, as a Bearer token or as the password of Basic authentication")
	}
	return admin, nil
}

func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
