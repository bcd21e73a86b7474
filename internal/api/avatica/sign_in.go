package avatica

import (
	"bytes"
	"io"
	"net/http"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	// maxAnonymousBytes bounds a call that is read before its caller is known.
	maxAnonymousBytes = 1 << 20
	// minSecretIDLength keeps the id of a connection from being guessed. Drivers use random UUIDs.
	minSecretIDLength = 32
)

// login is the user and password among a connection's properties.
type login struct{ user, password string }

func loginOf(info map[string]any) (l login) {
	l.user, _ = info["user"].(string)
	l.password, _ = info["password"].(string)
	return l
}

// readCall finds who a call is for. Without credentials in its headers, it signs in with its connection's, each
// time, so that a change of password or rights reaches connections that are open.
func (a *API) readCall(w http.ResponseWriter, r *api.Request) (*request, error) {
	call, anonymous := new(request), r.IsAnonymous()
	if anonymous {
		r.Body = http.MaxBytesReader(w, r.Body, maxAnonymousBytes)
	}
	var body bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	if err := r.ReadJSON(call); err != nil && anonymous && r.ContentLength <= maxAnonymousBytes {
		return nil, api.ErrNoCredentials
	} else if err != nil {
		return nil, err
	}
	if call.Request == "execute" {
		call.ConnectionID, call.StatementID, call.SQL = call.StatementHandle.ConnectionID, call.StatementHandle.ID, call.StatementHandle.Signature.SQL
	}
	if call.key.id = call.ConnectionID; !anonymous {
		call.key.owner = r.Principal.Owner()
	} else if err := a.signIn(r, call); err != nil {
		return nil, err
	}
	call.caller, call.body = r.Principal, body.Bytes()
	return call, nil
}

func (a *API) signIn(r *api.Request, call *request) error {
	given := loginOf(call.Info)
	switch {
	case call.ConnectionID == "", call.Request == "openConnection" && given.password == "":
		return api.ErrNoCredentials
	case len(call.ConnectionID) < minSecretIDLength:
		return errs.Invalid("without an Authorization header, the connectionId must be random, and at least %d characters long", minSecretIDLength)
	case call.Request != "openConnection":
		c, err := a.connections.use(call.key)
		if err != nil {
			return err
		}
		given = c.login
	}
	return r.SignIn(given.user, given.password)
}
