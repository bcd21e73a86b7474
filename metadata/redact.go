package metadata

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/ogham-db/ogham/internal/ingest/spec"
)

var secretProperty = regexp.MustCompile(`(?i)password|secret|jaas|keystore\.key|user\.info`)

// PublicSpec returns the spec as it may be shown: with its id and present suspension, and without passwords.
func (s *Supervisor) PublicSpec() json.RawMessage {
	shown := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(s.Spec))
	decoder.UseNumber()
	_ = decoder.Decode(&shown) // it was parsed when submitted
	hideSecrets(shown, false)
	shown["id"], shown["suspended"] = s.ID, s.Suspended
	text, _ := json.Marshal(shown) // what was decoded can be encoded
	return text
}

// hideSecrets leaves the providers that only name environment variables.
func hideSecrets(object map[string]any, areProperties bool) {
	for key, value := range object {
		inner, isObject := value.(map[string]any)
		switch {
		case isObject && inner["type"] == "environment":
			delete(inner, "password")
			delete(inner, "config")
		case areProperties && secretProperty.MatchString(key), key == "password":
			object[key] = spec.HiddenValue
		case isObject:
			hideSecrets(inner, areProperties || strings.EqualFold(key, "consumerProperties"))
		}
	}
}
