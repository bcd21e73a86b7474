package ingestapi

import (
	"cmp"
	"io"
	"iter"
	"mime"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const maxUploadSpecBytes = 4 << 20

func (a *API) load(r *api.Request) (any, error) {
	intake, err := a.intake(r)
	if err != nil {
		return nil, err
	}
	// Package multipart takes a body that stops among a part's headers for a whole one. A blank line ends them,
	// so that the part is seen to be cut short; after the closing boundary it is ignored.
	r.Body = io.NopCloser(io.MultiReader(r.Body, strings.NewReader("\r\n\r\n")))
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, errs.Invalid("send the files as multipart/form-data: %v", err)
	}
	load := work.Load{Tenant: r.Principal.Tenant, Table: r.PathValue("table"), Options: r.URL.Query()}
	part, err := parts.NextPart()
	if err == nil && part.FormName() == "spec" {
		if load.Spec, err = readUploadSpec(r, part); err != nil {
			return nil, err
		}
		part, err = parts.NextPart()
	}
	load.Files = files(parts, part, err)
	if load.Options.Has("skipBadRows") {
		if load.SkipBadRows, err = strconv.ParseBool(load.Options.Get("skipBadRows")); err != nil {
			return nil, errs.Invalid("skipBadRows must be true or false")
		}
		load.Options.Del("skipBadRows")
	}
	return intake.Load(r.Context(), load)
}

// readUploadSpec asks for the rights that the same spec would need as a task.
func readUploadSpec(r *api.Request, part io.Reader) ([]byte, error) {
	if err := r.Principal.CheckAccess(access.Admin); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(part), maxUploadSpecBytes))
	if err != nil {
		return nil, errs.Invalid("cannot read the spec, which may take %d MB: %v", maxUploadSpecBytes>>20, err)
	}
	task, err := spec.ParseUpload(text)
	switch {
	case err != nil:
		return nil, err
	case task.Schema.Table != r.PathValue("table"):
		return nil, errs.Invalid("the spec is for [%s], but the upload is for [%s]", task.Schema.Table, r.PathValue("table"))
	case r.URL.RawQuery != "":
		return nil, errs.Invalid("an upload takes a spec or options, not both")
	}
	r.Audit("an upload with a spec to " + task.Schema.Table)
	return text, r.Principal.CheckReach(task.Reach())
}

// files yields the part that was opened last, or the error in its place, and then the rest.
func files(parts *multipart.Reader, part *multipart.Part, err error) iter.Seq2[work.File, error] {
	return func(yield func(work.File, error) bool) {
		for ; ; part, err = parts.NextPart() {
			if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the upload stopped before its closing boundary
				return
			}
			if err != nil {
				yield(work.File{}, errs.Invalid("the upload broke off, so nothing was loaded: %v", err))
				return
			}
			if part.FormName() == "spec" {
				yield(work.File{}, errs.Invalid("send one spec, before the files"))
				return
			}
			// FileName would cut off the folder, which tells files of one name apart. The name is only ever shown.
			_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
			if name := part.FormName(); disposition["filename"] == "" && name != "" && name != "file" {
				yield(work.File{}, errs.Invalid("the form field [%.80s] is not a file; options go in the query string, as in ?dateOrder=dmy", name))
				return
			}
			if !yield(work.File{Name: cmp.Or(disposition["filename"], disposition["name"], "upload"), Content: part}, nil) {
				return
			}
		}
	}
}
