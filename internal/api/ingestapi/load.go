package ingestapi

import (
	"cmp"
	"io"
	"iter"
	"mime"
	"mime/multipart"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
)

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
	load := work.Load{Tenant: r.Principal.Tenant, Table: r.PathValue("table"), Files: files(parts), Options: r.URL.Query()}
	if load.Options.Has("skipBadRows") {
		if load.SkipBadRows, err = strconv.ParseBool(load.Options.Get("skipBadRows")); err != nil {
			return nil, errs.Invalid("skipBadRows must be true or false")
		}
		load.Options.Del("skipBadRows")
	}
	return intake.Load(r.Context(), load)
}

func files(parts *multipart.Reader) iter.Seq2[work.File, error] {
	return func(yield func(work.File, error) bool) {
		for {
			part, err := parts.NextPart()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the upload stopped before its closing boundary
				return
			}
			if err != nil {
				yield(work.File{}, errs.Invalid("the upload broke off, so nothing was loaded: %v", err))
				return
			}
			// FileName would cut off the folder, which tells files of one name apart. The name is only ever shown.
			_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
			if !yield(work.File{Name: cmp.Or(disposition["filename"], disposition["name"], "upload"), Content: part}, nil) {
				return
			}
		}
	}
}
