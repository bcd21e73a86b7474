package api

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.json
var description []byte

// DescriptionRoute serves the OpenAPI description of the endpoints under /api/v1.
func DescriptionRoute() Route {
	return Route{Pattern: "GET /api/v1/openapi.json", Access: Read, Handle: func(w http.ResponseWriter, _ *Request) error {
		w.Header().Set("Content-Type", "application/json")
		_, err := w.Write(description)
		return err
	}}
}
