package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/ogham-db/ogham/internal/errs"
)

// ReadBody returns the whole body, without the byte-order mark that some editors add to a saved file.
func (r *Request) ReadBody() ([]byte, error) {
	return ReadAll(r.Body)
}

// ReadAll is ReadBody for a body that has been wrapped, as in a decompressor under an http.MaxBytesReader.
func ReadAll(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(body)
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(tooLarge, "the request's body is larger than the limit of %d MiB", limit.Limit>>20)
	} else if err != nil {
		return nil, errs.Invalid("cannot read the request's body: %v", err)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

// ReadJSON decodes the body into value.
func (r *Request) ReadJSON(value any) error {
	data, err := r.ReadBody()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return errs.Invalid("the request's body is not the JSON that this endpoint takes: %v", err)
	}
	return nil
}

// Has reports whether the query string has a parameter, such as Druid's ?full, that is not set to false.
func (r *Request) Has(parameter string) bool {
	query := r.URL.Query()
	return query.Has(parameter) && query.Get(parameter) != "false"
}

// WriteJSON sends value as a whole reply.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, err = w.Write(data)
	return err
}

// JSON makes a Handler of a function whose result is sent as JSON with status 200.
func JSON(answer func(*Request) (any, error)) Handler {
	return func(w http.ResponseWriter, r *Request) error {
		value, err := answer(r)
		if err != nil {
			return err
		}
		return WriteJSON(w, http.StatusOK, value)
	}
}
