package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ogham-db/ogham/internal/errs"
)

// configFile is settings by the name of their flag. Unlike kong's own, it refuses a misspelled name.
type configFile map[string]string

// ReadConfigFile reads the file that --config names.
func ReadConfigFile(file io.Reader) (kong.Resolver, error) {
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	decoder.UseNumber()
	var values map[string]any
	if err := decoder.Decode(&values); err != nil {
		return nil, fmt.Errorf("the config file is not a JSON object: %w", err)
	}
	settings := configFile{}
	for name, value := range values {
		if list, ok := value.([]any); ok {
			items := make([]string, len(list))
			for i, item := range list {
				items[i] = fmt.Sprint(item)
			}
			value = strings.Join(items, ",")
		}
		if object, ok := value.(map[string]any); ok {
			text, _ := json.Marshal(object) // it was JSON
			value = string(text)
		}
		if value != nil {
			settings[strings.ReplaceAll(name, "_", "-")] = fmt.Sprint(value)
		}
	}
	return settings, nil
}

func (configFile) Validate(*kong.Application) error { return nil }

func (f configFile) Resolve(command *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	var known []string
	for _, flag := range command.Flags() {
		known = append(known, flag.Name)
	}
	for name := range f {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("the config file has the unknown setting %q%s", name, errs.Suggest(name, known))
		}
	}
	value, set := f[flag.Name]
	if !set || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil, nil
	}
	return value, nil
}
