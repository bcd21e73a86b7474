package api

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"sync"

	"github.com/ogham-db/ogham/internal/access"
)

// descriptions holds one OpenAPI document in parts, one for each feature.
//
//go:embed openapi/*.json
var descriptions embed.FS

var description = sync.OnceValues(func() (map[string]any, error) {
	whole := map[string]any{}
	names, err := fs.Glob(descriptions, "openapi/*.json")
	for _, name := range names {
		var part map[string]any
		text, _ := descriptions.ReadFile(name) // it was just listed
		if err := json.Unmarshal(text, &part); err != nil {
			return nil, err
		}
		mergeInto(whole, part)
	}
	return whole, err
})

func mergeInto(whole, part map[string]any) {
	for key, value := range part {
		if known, is := whole[key].(map[string]any); is {
			more, _ := value.(map[string]any)
			mergeInto(known, more)
		} else {
			whole[key] = value
		}
	}
}

// DescriptionRoute serves the OpenAPI description of the endpoints under /api/v1.
func DescriptionRoute() Route {
	return Route{Pattern: "GET /api/v1/openapi.json", Access: access.SignedIn, Handle: func(w http.ResponseWriter, _ *Request) error {
		whole, err := description()
		if err != nil {
			return err
		}
		return WriteJSON(w, http.StatusOK, whole)
	}}
}
