// Package consoleapi serves the web console, and keeps its dashboards.
package consoleapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/web"
)

// contentPolicy lets the page load and call only this server, and forbids every way of turning text into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not depend on the machine's own table, where a wrong entry would stop every module from loading.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// FileRoutes serves the console. Its files hold no data and include the sign-in form, so they need no credentials.
func FileRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /{$}", Access: access.Anyone, Handle: serveFile},
		{Pattern: "GET /console/{file...}", Access: access.Anyone, Handle: serveFile},
		{Pattern: "GET /console", Access: access.Anyone, Handle: goHome},
		{Pattern: "GET /unified-console.html", Access: access.Anyone, Handle: goHome}, // Druid's address
	}
}

func goHome(w http.ResponseWriter, r *api.Request) error {
	http.Redirect(w, r.Request, "/", http.StatusFound)
	return nil
}

func serveFile(w http.ResponseWriter, r *api.Request) error {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := fs.ReadFile(web.Files(), name)
	if err != nil {
		return errs.New(errs.NotFound, "the console has no file [%s]", name)
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache") // so that an upgrade never mixes old modules with new
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r.Request, name, time.Time{}, bytes.NewReader(content))
	return nil
}
