package securityapi

import (
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
)

func (a *API) sessionRoutes() []api.Route {
	return []api.Route{
		route("GET /api/v1/sign-in", access.Anyone, a.describeSignIn),
		route("POST /api/v1/sign-in", access.Anyone, a.redeemCode),
		route("GET /api/v1/whoami", access.SignedIn, a.whoAmI),
		route("POST /api/v1/session", access.SignedIn, a.beginSession),
		route("DELETE /api/v1/session", access.SignedIn, a.endSession),
		route("POST /api/v1/password", access.SignedIn, a.changePassword),
	}
}

func (a *API) describeSignIn(r *api.Request) (any, error) {
	described := object{"required": !a.Gate.IsOpen()}
	if issuer := a.Gate.Issuer; issuer != nil {
		if address, err := issuer.SignInURL(r.Context()); err == nil { // passwords work while the issuer is away
			described["oidc"] = object{"authorizationEndpoint": address, "clientId": issuer.ClientID}
		}
	}
	return described, nil
}

func (a *API) redeemCode(r *api.Request) (any, error) {
	var body struct{ Code, Verifier, RedirectURI string }
	if err := readStrictly(r, &body); err != nil {
		return nil, err
	}
	if a.Gate.Issuer == nil {
		return nil, errs.Invalid("this server has no OpenID Connect issuer")
	}
	token, err := a.Gate.Issuer.Redeem(r.Context(), body.Code, body.Verifier, body.RedirectURI)
	return object{"token": token}, err
}

func (a *API) whoAmI(r *api.Request) (any, error) {
	who := r.Principal
	roles, _ := identity.RolesOf(a.Catalog.Snapshot(), who.Credential, time.Now().UnixMilli())
	kind := string(who.Credential.Kind)
	if who.Credential.Kind == access.Fixed {
		kind = "token"
	}
	if a.Gate.IsOpen() {
		kind = "open"
	}
	can := object{"external": who.CheckReadsNetwork() == nil}
	for _, level := range []access.Level{access.Read, access.Write, access.Admin, access.Monitor, access.Operator} {
		can[level.String()] = who.Holds(level)
	}
	return object{"tenant": who.Tenant, "name": who.Name, "kind": kind, "roles": append([]string{}, roles...), "can": can}, nil
}

// checkPassword keeps a session from outliving itself, or taking over its user.
func checkPassword(r *api.Request) error {
	if r.Principal.Credential.Kind != access.User || !r.Credentials().IsPassword() {
		return errs.Invalid("this takes a user's name and present password, by Basic authentication")
	}
	return nil
}

func (a *API) beginSession(r *api.Request) (any, error) {
	if err := checkPassword(r); err != nil {
		return nil, err
	}
	token, expiresMillis, err := identity.BeginSession(r.Context(), a.Catalog, r.Principal)
	return object{"token": token, "expires": timeOrNull(expiresMillis)}, err
}

func (a *API) endSession(r *api.Request) (any, error) {
	if r.Credentials().IsPassword() || r.Principal.Credential.Kind != access.User {
		return object{"ended": false}, nil
	}
	return object{"ended": true}, identity.EndSession(r.Context(), a.Catalog, r.Principal, r.Credentials().Secret)
}

func (a *API) changePassword(r *api.Request) (any, error) {
	var body struct{ Password string }
	if err := checkPassword(r); err != nil {
		return nil, err
	}
	if err := readStrictly(r, &body); err != nil {
		return nil, err
	}
	r.Audit("")
	return object{"name": r.Principal.Name}, identity.ChangeOwnPassword(r.Context(), a.Catalog, r.Principal, body.Password)
}
