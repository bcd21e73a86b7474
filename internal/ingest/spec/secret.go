package spec

import (
	"cmp"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
)

// Password is Druid's password provider: text, or the name of an environment variable of the server that reads it.
type Password struct {
	text, variable string
}

// NewPassword returns one that is text or, if a variable is named, its value.
func NewPassword(text, variable string) Password { return Password{text, variable} }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Password) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		if json.Unmarshal(data, &p.text) != nil {
			p.text = string(data) // a number or a boolean, among settings
		}
		return nil
	}
	var provider struct{ Type, Variable, Password string }
	if err := json.Unmarshal(data, &provider); err != nil {
		return err
	}
	switch {
	case cmp.Or(provider.Type, "default") == "default":
		p.text = provider.Password
	case provider.Type != "environment":
		return unsupported("a password provider of type [%s] is not supported: use environment", provider.Type)
	case provider.Variable == "":
		return errs.Invalid("a password provider of type environment needs a variable")
	default:
		p.variable = provider.Variable
	}
	return nil
}

// IsZero reports whether no password was given.
func (p Password) IsZero() bool { return p == Password{} }

// String keeps a password out of messages.
func (Password) String() string { return "(hidden)" }

// Reveal returns the password.
func (p Password) Reveal() (string, error) {
	if p.variable != "" {
		return external.Getenv(p.variable)
	}
	if p.text == HiddenValue {
		return "", errs.Invalid("a password is %s, as specs are shown: put its value back, or take it from the environment", HiddenValue)
	}
	return p.text, nil
}

// Settings are named values, any of which may come from a provider.
type Settings map[string]Password

// dynamicProvider is the key under which Druid's settings take others from the environment.
const dynamicProvider = "druid.dynamic.config.provider"

// UnmarshalJSON implements json.Unmarshaler.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	*s = Settings{}
	for name, raw := range given {
		if name == dynamicProvider || !present(raw) {
			continue
		}
		var value Password
		if err := json.Unmarshal(raw, &value); err != nil {
			return err
		}
		(*s)[name] = value
	}
	if !present(given[dynamicProvider]) {
		return nil
	}
	var provider struct {
		Type              string
		Variables, Config map[string]string
	}
	if err := json.Unmarshal(given[dynamicProvider], &provider); err != nil {
		return err
	}
	if provider.Type != "environment" && provider.Type != "mapString" {
		return unsupported("a %s of type [%s] is not supported: use environment", dynamicProvider, provider.Type)
	}
	for name, text := range provider.Config {
		(*s)[name] = Password{text: text}
	}
	for name, variable := range provider.Variables {
		(*s)[name] = Password{variable: variable}
	}
	return nil
}

// Reveal returns the settings' values.
func (s Settings) Reveal() (map[string]string, error) {
	values := make(map[string]string, len(s))
	for name, setting := range s {
		var err error
		if values[name], err = setting.Reveal(); err != nil {
			return nil, err
		}
	}
	return values, nil
}
