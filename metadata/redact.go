package metadata

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

var secretProperty = regexp.MustCompile(`(?i)password|secret|jaas|keystore\.key|user\.info`)

// PublicSpec returns the spec as it may be shown: with its id and present suspension, and without passwords.
func (s *Supervisor) PublicSpec() json.RawMessage {
	spec := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(s.Spec))
	decoder.UseNumber()
	_ = decoder.Decode(&spec) // it was parsed when submitted
	hideSecrets(spec, false)
	spec["id"], spec["suspended"] = s.ID, s.Suspended
	text, _ := json.Marshal(spec) // what was decoded can be encoded
	return text
}

func hideSecrets(object map[string]any, areProperties bool) {
	for key, value := range object {
		if areProperties && secretProperty.MatchString(key) {
			object[key] = "(hidden)"
		} else if inner, ok := value.(map[string]any); ok {
			hideSecrets(inner, strings.EqualFold(key, "consumerProperties"))
		}
	}
}
