package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/server/storage"
)

const whoAmI = "GET /api/v1/whoami"

func TestTheFirstUserClosesTheServerForGood(t *testing.T) {
	h := start(t, Config{})
	h.want([]any{h.TokenFile(), h.ok(whoAmI, "").at("kind")}, []any{"", "open"})
	h.ok("POST /api/v1/users/ann", `{"password": "correct horse", "roles": ["reader"]}`)
	h.wantText(h.call(whoAmI, "").body, "admin-token")
	h = h.restart()
	token, err := os.ReadFile(h.TokenFile())
	h.want(err, nil)
	h.user("ann", "correct horse").sees("SELECT 1", "[[1]]")
	h.bearing(strings.TrimSpace(string(token))).must("DELETE /api/v1/users/ann", "")
	h.user("ann", "correct horse").gets(401, whoAmI, "")
	h.want(h.call(whoAmI, "").status, 401)
}

func TestPasswordsSessionsAndKeys(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	h.bearing(operatorToken).must("POST /api/v1/tenants/acme", "")
	admin := h.operatorIn("acme")
	admin.gets(400, "POST /api/v1/users/ann", `{"password": "short"}`)
	admin.must("POST /api/v1/users/ann", `{"password": "first password", "roles": ["reader"]}`)
	h.user("ann", "first password").gets(401, whoAmI, "")
	ann := h.user("acme/ann", "first password")
	one, two := h.bearing(ann.must("POST /api/v1/session", "").at("token")), h.bearing(ann.must("POST /api/v1/session", "").at("token"))
	one.gets(400, "POST /api/v1/session", "")
	one.gets(400, "POST /api/v1/password", `{"password": "taken over"}`)
	one.must("DELETE /api/v1/session", "")
	one.gets(401, whoAmI, "")
	h.want(two.must(whoAmI, "").at("tenant"), "acme")
	ann.must("POST /api/v1/password", `{"password": "second password"}`)
	two.gets(401, whoAmI, "")
	ann.gets(401, whoAmI, "")

	admin.gets(400, "POST /api/v1/keys/k", `{"roles": ["reader"], "expires": "1970-01-01"}`)
	admin.gets(400, "POST /api/v1/keys/k", `{"roles": ["reader"], "expiry": "P1D"}`)
	token := admin.must("POST /api/v1/keys/k", `{"roles": ["reader"], "expires": "P1D"}`).at("token").(string)
	h.user("anything", token).must(whoAmI, "")
	h.bearing(token+"A").gets(401, whoAmI, "")
	h.bearing(token, "Ogham-Tenant", "default").gets(403, whoAmI, "")
	admin.must("DELETE /api/v1/keys/k", "")
	h.bearing(token).gets(401, whoAmI, "")
	brief := h.bearing(admin.must("POST /api/v1/keys/k", `{"roles": ["reader"], "expires": "PT1S"}`).at("token"))
	h.eventually(func() any { return brief.try(whoAmI, "").status }, "401")

	trail := fmt.Sprint(admin.ask("SELECT identity, client, action, detail, outcome FROM sys.audit").body)
	h.wantText(trail, `[default/admin 127.0.0.1 POST /api/v1/users/ann {"roles":["reader"],"setsPassword":true} ok]`)
	h.wantText(trail, `[ann 127.0.0.1 POST /api/v1/password <nil> ok]`)
	h.want(h.Close(), nil)
	stored, err := os.ReadFile(filepath.Join(h.config.DataDir, storage.CatalogFile))
	h.want(err, nil)
	for _, secret := range []string{"first password", "second password", token} {
		h.want(strings.Contains(string(stored), secret), false)
	}
}

func TestFailedLoginsAreSlowed(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	for _, name := range []string{"ann", "bob"} {
		h.bearing(operatorToken).must("POST /api/v1/users/"+name, `{"password": "correct horse"}`)
	}
	h.user("ann", "correct horse").must(whoAmI, "")
	var guessing sync.WaitGroup
	for i := range 20 {
		guessing.Go(func() { h.user("default/ann", fmt.Sprint("guess ", i)).try(whoAmI, "") })
	}
	guessing.Wait()
	h.user("ann", "correct horse").gets(429, whoAmI, "") // or the next guess would be free
	h.user("bob", "correct horse").must(whoAmI, "")
	h.user("ann", operatorToken).must(whoAmI, "")
}

func TestNobodyGrantsMoreThanTheyHold(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	operator := h.bearing(operatorToken)
	operator.must("POST /api/v1/users/root", `{"roles": ["operator"]}`)
	operator.key("root", "operator")
	operator.must("POST /api/v1/roles/loader", `{"external": true}`)
	admin := operator.key("admin", "admin")
	const druid = "POST /druid-ext/basic-security/authorization/db/x/"
	admin.must(druid+"roles/mine", "")
	for _, attempt := range [][2]string{
		{"POST /api/v1/keys/k", `{"roles": ["operator"]}`}, {"POST /api/v1/keys/k", `{"roles": ["loader"]}`}, {"POST /api/v1/users/u", `{"roles": ["monitor"]}`},
		{"POST /api/v1/roles/r", `{"external": true}`}, {"POST /api/v1/roles/loader", `{}`}, {"DELETE /api/v1/roles/loader", ""},
		{"POST /api/v1/users/root", `{"password": "taken over"}`}, {"DELETE /api/v1/users/root", ""}, {"DELETE /api/v1/keys/root", ""},
		{druid + "roles/mine/permissions", `[{"resource": {"name": ".*", "type": "EXTERNAL"}, "action": "READ"}]`},
	} {
		admin.gets(403, attempt[0], attempt[1])
	}
	operator.must("POST /api/v1/tenants/acme", "")
	h.operatorIn("acme").gets(400, "POST /api/v1/roles/r", `{"operator": true}`)
	h.operatorIn("acme").gets(400, "POST /api/v1/keys/k", `{"roles": ["operator"]}`)
	for _, grant := range []string{`"tables": "*", "read": true`, `"tables": "a)|(.*", "read": true`, `"read": true`,
		`"tables": "t", "read": true, "filter": "a) OR (TRUE"`, `"tables": "t", "read": true, "filter": "k IN (SELECT k FROM u)"`, `"tables": "t", "read": true, "where": "k = 1"`} {
		admin.gets(400, "POST /api/v1/roles/r", `{"grants": [{`+grant+`}]}`)
	}

	holder := admin.holder("brief", `{"admin": true}`)
	admin.must("DELETE /api/v1/roles/brief", "")
	admin.must("POST /api/v1/roles/brief", `{"admin": true}`)
	holder.gets(403, "GET /api/v1/users", "")
}

func TestDruidsBasicSecurity(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	const authentication, authorization = " /druid-ext/basic-security/authentication/db/basic/", " /druid-ext/basic-security/authorization/db/basic/"
	const permissions = `[{"action":"READ","resource":{"name":"wiki.*","type":"DATASOURCE"}},{"action":"READ","resource":{"name":"STATE","type":"STATE"}}]`
	admin := h.user("admin", operatorToken)
	admin.must("POST /api/v1/tables/wikipedia/events", `{"k": 1}`)
	admin.must("POST /api/v1/tables/other/events", `{"k": 1}`)
	admin.must("POST"+authentication+"users/ann", "")
	admin.must("POST"+authentication+"users/ann/credentials", `{"password": "correct horse"}`)
	admin.must("POST"+authorization+"users/ann", "")
	admin.must("POST"+authorization+"roles/wiki", "")
	admin.must("POST"+authorization+"users/ann/roles/wiki", "")
	admin.must("POST"+authorization+"roles/wiki/permissions", permissions)
	admin.gets(400, "POST"+authorization+"roles/wiki/permissions", `[{"action":"WRITE","resource":{"name":"STATE","type":"STATE"}}]`)
	shown, _ := json.Marshal(admin.must("GET"+authorization+"roles/wiki?full&simplifyPermissions", "").body)
	h.want(string(shown), `{"name":"wiki","permissions":`+permissions+`,"users":["ann"]}`)
	ann := h.user("ann", "correct horse")
	h.want(ann.must("GET /druid/v2/datasources", "").body, []any{"wikipedia"})
	ann.must("GET /metrics", "")
	admin.must("DELETE"+authorization+"users/ann/roles/wiki", "")
	ann.gets(403, "GET /druid/v2/datasources", "")
	admin.must("DELETE"+authorization+"users/ann", "")
	admin.must("DELETE"+authentication+"users/ann", "")
	ann.gets(401, whoAmI, "")
}

func TestAvaticasOwnPassword(t *testing.T) {
	h := start(t, Config{AdminToken: operatorToken})
	admin := h.bearing(operatorToken)
	admin.must("POST /api/v1/users/ann", `{"password": "correct horse", "roles": ["reader"]}`)
	call := func(fields string, headers ...string) reply {
		return h.call("POST /druid/v2/sql/avatica", `{"connectionId": "0b1f6c52-7a0e-4c39-9d55-3f4a8e21c6d7", "request": `+fields+`}`, headers...)
	}
	const open, query = `"openConnection", "info": {"user": "ann", "password": %q}`, `"prepareAndExecute", "sql": "SELECT 41 + 1"`
	h.want(call(`"openConnection"`).status, 401)
	h.want(call(fmt.Sprintf(open, "wrong")).at("sqlState"), "28000")
	h.want(call(query).at("sqlState"), "08003")
	h.want(call(fmt.Sprintf(open, "correct horse")).status, 200)
	h.wantText(call(query).body, "rows:[[42]]")
	h.want(call(query, admin.headers...).at("sqlState"), "08003")
	admin.must("POST /api/v1/users/ann", `{"roles": []}`)
	h.want(call(query).at("sqlState"), "42501")
	admin.must("POST /api/v1/users/ann", `{"password": "another one", "roles": ["reader"]}`)
	h.want(call(query).at("sqlState"), "28000")
}

func newSigningKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness{T: t}.want(err, nil)
	return key
}

// issuer is an OpenID Connect provider, which gives a token for the code "good".
type issuer struct {
	url string
	key *ecdsa.PrivateKey
}

func newIssuer(t *testing.T) *issuer {
	i, mux := &issuer{key: newSigningKey(t)}, http.NewServeMux()
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: i.key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	mux.Handle("/", provider)
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("code") == "good" && r.FormValue("code_verifier") == "v" {
			fmt.Fprintf(w, `{"access_token": "a", "id_token": %q}`, i.token(nil))
		}
	})
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	i.url = web.URL
	provider.SetIssuer(web.URL)
	return i
}

func (i *issuer) token(changed map[string]any) string {
	claims := map[string]any{
		"iss": i.url, "aud": "ogham", "sub": "7", "email": "ann@example.com", "exp": time.Now().Add(time.Hour).Unix(),
		"team": "acme", "access": map[string]any{"roles": []string{"reader", "unknown", "operator"}},
	}
	maps.Copy(claims, changed)
	text, _ := json.Marshal(claims)
	return oidctest.SignIDToken(i.key, "k", oidc.ES256, string(text))
}

func (i *issuer) config() Config {
	return Config{OIDC: identity.OIDC{URL: i.url, ClientID: "ogham", TenantClaim: "team", RolesClaim: "access.roles"}}
}

func TestOpenIDConnect(t *testing.T) {
	i := newIssuer(t)
	h := start(t, i.config())
	h.want(h.call(whoAmI, "").status, 401)
	ann := h.bearing(i.token(nil))
	ann.gets(403, whoAmI, "")
	h.bearing(h.adminToken).must("POST /api/v1/tenants/acme", "")
	who := ann.must(whoAmI, "")
	h.want([]any{who.at("tenant"), who.at("name"), who.at("can.read"), who.at("can.operator")}, []any{"acme", "oidc:ann@example.com", true, false})
	var trying sync.WaitGroup
	for _, token := range []string{
		i.token(map[string]any{"aud": "another"}), i.token(map[string]any{"iss": "https://another.example"}), i.token(map[string]any{"exp": 1}),
		i.token(map[string]any{"team": nil}), (&issuer{i.url, newSigningKey(t)}).token(nil), "eyJhbGciOiJub25lIn0." + strings.Split(i.token(nil), ".")[1] + ".",
	} {
		trying.Go(func() { h.bearing(token).gets(401, whoAmI, "") })
	}
	trying.Wait()
	h.want(h.ok("GET /api/v1/sign-in", "").at("oidc.clientId"), "ogham")
	h.want(h.call("POST /api/v1/sign-in", `{"code": "bad", "verifier": "v"}`).status, 401)
	h.bearing(h.ok("POST /api/v1/sign-in", `{"code": "good", "verifier": "v"}`).at("token")).sees("SELECT 1", "[[1]]")
}

func TestARenewedCertificateIsUsed(t *testing.T) {
	h, path := harness{T: t}, filepath.Join(t.TempDir(), "server.pem")
	renew := func(serial int64) {
		key, template := newSigningKey(t), &x509.Certificate{SerialNumber: big.NewInt(serial)}
		signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		h.want(err, nil)
		private, _ := x509.MarshalPKCS8PrivateKey(key)
		h.want(os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600), nil)
	}
	renew(1)
	h = start(t, Config{TLSCertificate: path, TLSKey: path})
	served := func() any {
		conn, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(t.Context(), "tcp", h.address) //nolint:gosec // it only looks
		h.want(err, nil)
		defer conn.Close()
		time.Sleep(50 * time.Millisecond)
		return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].SerialNumber
	}
	h.want(os.WriteFile(path, []byte("half written"), 0o600), nil)
	h.eventually(served, "1")
	renew(2)
	h.eventually(served, "2")
}

func init() {
	featureChecks = append(featureChecks, func(open described) {
		const asJSON = "application/json"
		h := start(open.T, newIssuer(open.T).config())
		d := described{h, open.routes, open.succeeded, "Bearer " + h.adminToken}
		d.check(200, "GET /api/v1/sign-in", "", "")
		d.check(200, "POST /api/v1/sign-in", asJSON, `{"code": "good", "verifier": "v", "redirectUri": "http://localhost/"}`)
		things := map[string]string{
			"tenants": "", "users": `{"password": "first password"}`, "keys": `{"roles": ["reader"], "expires": "P1D"}`,
			"roles": `{"grants": [{"tables": "t", "read": true, "filter": "k = 1"}]}`,
		}
		for path, body := range things {
			d.check(200, "POST /api/v1/"+path+"/{name}", asJSON, body)
			d.check(200, "GET /api/v1/"+path, "", "")
		}
		user := d
		user.authorization = h.user("t", "first password").headers[1]
		user.check(200, whoAmI, "", "")
		user.check(200, "POST /api/v1/session", "", "")
		user.check(200, "DELETE /api/v1/session", "", "")
		user.check(200, "POST /api/v1/password", asJSON, `{"password": "second password"}`)
		for path := range things {
			d.check(200, "DELETE /api/v1/"+path+"/{name}", "", "")
		}
	})
}
