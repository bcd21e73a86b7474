package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/metadata"
)

// TenantHeader names the tenant in which an operator's request acts.
const TenantHeader = "Ogham-Tenant"

var (
	nobody  = access.Principal{Access: access.Anyone}
	origins = http.NewCrossOriginProtection()

	// ErrNoCredentials asks a client for credentials.
	ErrNoCredentials = refuse(unauthorized, "this server needs credentials: a user's password by Basic authentication, or a Bearer token such as "+
		"an API key or the admin token, which unless you set one is in the file admin-token in the server's data folder")
)

// identify finds who a client's request acts for, or refuses it.
func (rt *Router) identify(route Route, r *Request) (access.Principal, error) {
	attempt := r.Credentials()
	switch {
	case route.Access == access.Anyone:
		return nobody, nil
	case fromAnotherSite(r.Request):
		return nobody, errs.New(errs.Forbidden, "requests that another web site makes through a browser are refused")
	case rt.Gate.IsOpen():
		// A web page can point its own name at 127.0.0.1, and would then count as the same site.
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			return nobody, errs.New(errs.Forbidden, "the host name [%s] is refused: use localhost or 127.0.0.1, or configure an admin token", r.Host)
		}
	case attempt.Secret == "" && route.SignsIn:
		return nobody, nil
	case attempt.Secret == "":
		return nobody, ErrNoCredentials
	}
	return rt.Gate.Admit(r.Context(), attempt)
}

// fromAnotherSite lets a person follow a link here, and holds every other request to the rule for writes.
func fromAnotherSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	return origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil
}

// Credentials returns those in the request's headers. They do not follow a request that is passed to another server.
func (r *Request) Credentials() identity.Attempt {
	attempt := identity.Attempt{Client: access.ClientOf(r.Context()), Tenant: metadata.Tenant(r.Header.Get(TenantHeader))}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		attempt.Secret = strings.TrimSpace(token)
	} else {
		attempt.Login, attempt.Secret, _ = r.BasicAuth()
	}
	return attempt
}

// IsAnonymous reports whether the handler of a route with SignsIn has yet to call SignIn.
func (r *Request) IsAnonymous() bool { return r.Principal == nobody }

// SignIn sets the request's principal from credentials that came some other way than in its headers.
func (r *Request) SignIn(login, secret string) error {
	attempt := r.Credentials()
	attempt.Login, attempt.Secret = login, secret
	who, err := r.gate.Admit(r.Context(), attempt)
	if err != nil {
		return err
	}
	r.Principal = who
	return r.authorize()
}

// authorize checks the principal against the route, and against any table in the path.
func (r *Request) authorize() error {
	route, who := r.route, r.Principal
	if err := who.CheckAccess(route.Access); err != nil {
		return err
	}
	switch table := r.PathValue("table") + r.PathValue("dataSource"); {
	case table == "":
		return nil
	case route.Access == access.Write:
		return who.CheckWrite(table)
	case route.FiltersRows:
		_, err := who.RowFilter(table)
		return err
	default:
		return who.CheckRead(table)
	}
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
