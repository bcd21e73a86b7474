package metadata

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const secretFields = `password|httpAuthenticationPassword|accessKeyId|secretAccessKey|sessionToken|sharedAccessStorageToken|appRegistrationClientSecret`

var (
	secretField = regexp.MustCompile(`(?i)^(?:` + secretFields + `)$`)
	// Settings are objects whose members users name. All headers count as secret.
	settingsField = regexp.MustCompile(`(?i)^(?:consumerProperties|kafkaProperties|properties|config)$`)
	secretSetting = regexp.MustCompile(`(?i)password|secret|jaas|(?:^|keystore\.)key$|user\.info|token$`)
	headersField  = regexp.MustCompile(`(?i)^(?:requestHeaders|headers)$`)
	addressField  = regexp.MustCompile(`(?i)^(?:ur[il]s?|uriPrefix|connectURI|descriptor)$`)

	// A URL's user and its query, which may be a signature.
	urlUser  = regexp.MustCompile(`(?i)(\b(?:https?|postgresql|mysql|mariadb)://)[^/?#\s"']*@`)
	urlQuery = regexp.MustCompile(`(?i)(\b(?:https?|postgresql|mysql|mariadb)://[^?#\s"']*\?)[^\s"']*`)
)

// PublicSpec returns the spec as it may be shown: with its id and present suspension, and without passwords.
func (s *Supervisor) PublicSpec() json.RawMessage {
	shown := publicObject(s.Spec)
	shown["id"], shown["suspended"] = s.ID, s.Suspended
	text, _ := json.Marshal(shown) // what was decoded can be encoded
	return text
}

// PublicJSON returns a task, or any other spec that was accepted, without its passwords.
func PublicJSON(text []byte) json.RawMessage {
	shown, _ := json.Marshal(publicObject(text)) // what was decoded can be encoded
	return shown
}

func publicURLs(text string) string {
	return urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "${1}"+spec.HiddenValue+"@"), "${1}"+spec.HiddenValue)
}

func decodeObject(text []byte) map[string]any {
	object := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&object) // what cannot be read shows as nothing
	return object
}

func publicObject(text []byte) map[string]any {
	object := decodeObject(text)
	hideSecrets("", object, nil)
	return object
}

var anyName = regexp.MustCompile(``)

// hideSecrets returns a field's value without them, and changes objects and lists in place. It leaves the providers
// that only name environment variables. Inside settings, alsoSecret matches the names of those to hide.
func hideSecrets(field string, value any, alsoSecret *regexp.Regexp) any {
	object, isObject := value.(map[string]any)
	switch {
	case isObject && object["type"] == "environment":
		delete(object, "password")
		delete(object, "config")
		return value
	case value != nil && (secretField.MatchString(field) || alsoSecret != nil && alsoSecret.MatchString(field)):
		return spec.HiddenValue
	case headersField.MatchString(field):
		alsoSecret = anyName
	case settingsField.MatchString(field):
		alsoSecret = secretSetting
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = hideSecrets(name, member, alsoSecret)
		}
	case []any:
		for i, element := range value {
			value[i] = hideSecrets(field, element, alsoSecret)
		}
	case string:
		if addressField.MatchString(field) {
			return publicURLs(value)
		} else if field == "query" || field == "sqlQuery" {
			return PublicSQL(value)
		}
	}
	return value
}
