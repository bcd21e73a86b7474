package api

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
)

// failure is how Druid words one kind of error.
type failure struct {
	status                        int
	name, code, persona, category string
}

const druidException = "druidException"

// Clients recognise the names other than druidException by their exact text.
var (
	failures = [...]failure{
		errs.Internal:      {http.StatusInternalServerError, "Unknown exception", "general", "DEVELOPER", "UNCATEGORIZED"},
		errs.BadRequest:    {http.StatusBadRequest, druidException, "invalidInput", "USER", "INVALID_INPUT"},
		errs.NotFound:      {http.StatusNotFound, druidException, "notFound", "USER", "NOT_FOUND"},
		errs.Conflict:      {http.StatusConflict, druidException, "conflict", "USER", "CONFLICT"},
		errs.Unsupported:   {http.StatusNotImplemented, "Unsupported operation", "unsupported", "USER", "UNSUPPORTED"},
		errs.ResourceLimit: {http.StatusBadRequest, "Resource limit exceeded", "resourceLimit", "USER", "INVALID_INPUT"},
		errs.Overloaded:    {http.StatusTooManyRequests, "Query capacity exceeded", "overloaded", "OPERATOR", "CAPACITY_EXCEEDED"},
		errs.Unavailable:   {http.StatusServiceUnavailable, druidException, "unavailable", "OPERATOR", "SERVICE_UNAVAILABLE"},
		errs.Corrupt:       {http.StatusInternalServerError, druidException, "corrupt", "OPERATOR", "RUNTIME_FAILURE"},
		errs.Timeout:       {http.StatusGatewayTimeout, "Query timeout", "timeout", "OPERATOR", "TIMEOUT"},
		errs.Canceled:      {http.StatusInternalServerError, "Query cancelled", "canceled", "OPERATOR", "CANCELED"}, //nolint:misspell // Druid's text
		errs.Forbidden:     {http.StatusForbidden, druidException, "forbidden", "USER", "FORBIDDEN"},
	}
	unauthorized = failure{http.StatusUnauthorized, "Unauthorized request.", "unauthorized", "USER", "UNAUTHORIZED"}
	wrongMethod  = failure{http.StatusMethodNotAllowed, druidException, "invalidInput", "USER", "INVALID_INPUT"}
	wrongMedia   = failure{http.StatusUnsupportedMediaType, druidException, "invalidInput", "USER", "INVALID_INPUT"}
	tooLarge     = failure{http.StatusRequestEntityTooLarge, "Resource limit exceeded", "resourceLimit", "USER", "INVALID_INPUT"}
)

// refusal is an error that only HTTP has a word for.
type refusal struct {
	failure failure
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(f failure, format string, args ...any) error {
	return &refusal{failure: f, message: fmt.Sprintf(format, args...)}
}

// WrongContentType refuses a body of a type that an endpoint does not take.
func WrongContentType(given, wanted string) error {
	return refuse(wrongMedia, "the Content-Type [%s] is not supported: use %s", given, wanted)
}

func failureOf(err error) failure {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.failure
	}
	if errors.Is(err, identity.ErrCredentials) {
		return unauthorized
	}
	return failures[errs.KindOf(err)]
}

// ErrorBody is the JSON of a failed request.
type ErrorBody struct {
	Error        string            `json:"error"`
	ErrorCode    string            `json:"errorCode"`
	Persona      string            `json:"persona"`
	Category     string            `json:"category"`
	ErrorMessage string            `json:"errorMessage"`
	Context      map[string]string `json:"context"`
}

// ErrorBodyOf puts a failure in Druid's shape.
func ErrorBodyOf(err error) ErrorBody {
	f := failureOf(err)
	body := ErrorBody{f.name, f.code, f.persona, f.category, err.Error(), map[string]string{}}
	if at := errs.PositionOf(err); at != (errs.Position{}) {
		body.Context = map[string]string{"sourceType": "sql", "line": strconv.Itoa(at.Line), "column": strconv.Itoa(at.Column)}
	}
	return body
}

// WriteError sends a failure in Druid's shape.
func WriteError(w http.ResponseWriter, err error) {
	_ = WriteJSON(w, beginFailure(w, err), ErrorBodyOf(err)) // the client has gone, so there is nobody to tell
}

// beginFailure sets the headers that go with a failure, and returns its status.
func beginFailure(w http.ResponseWriter, err error) int {
	f := failureOf(err)
	switch {
	case f == unauthorized:
		w.Header().Set("WWW-Authenticate", `Basic realm="Ogham"`)
	case f.status == http.StatusTooManyRequests && w.Header().Get("Retry-After") == "":
		w.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(errs.WaitOf(err).Seconds())), 1)))
	}
	return f.status
}

// writeError sends a failure in the route's own words, or else in Druid's shape.
func (route Route) writeError(w http.ResponseWriter, r *http.Request, err error) {
	if route.Explain == nil {
		WriteError(w, err)
		return
	}
	contentType, body := route.Explain(r, err)
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(beginFailure(w, err))
	_, _ = w.Write(body) // as in WriteError
}
