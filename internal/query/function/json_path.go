package function

import (
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// jsonPath is a way into a JSON value: each step is an object's key (a string) or an array's index (an int).
type jsonPath []any

// parseJSONPath reads Druid's subset of JSONPath: $, then any of .key, ['key'] and [index].
func parseJSONPath(text string) (jsonPath, error) {
	path := jsonPath{}
	rest, ok := strings.CutPrefix(text, "$")
	for ok && rest != "" && rest != "." {
		var step string
		if strings.HasPrefix(rest, ".[") {
			rest = rest[1:]
		}
		switch {
		case strings.HasPrefix(rest, "['"):
			step, rest, ok = strings.Cut(rest[2:], "']")
			path = append(path, step)
		case rest[0] == '[':
			step, rest, ok = strings.Cut(rest[1:], "]")
			index, err := strconv.Atoi(step)
			path, ok = append(path, index), ok && err == nil
		case rest[0] == '.':
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			path, rest, ok = append(path, rest[1:end]), rest[end:], end > 1
		default:
			ok = false
		}
	}
	if !ok && text != "" {
		return nil, errs.Invalid("[%s] is not a JSON path; write $ followed by steps such as .key, ['key'] or [0]", text)
	}
	return path, nil
}

// find returns the value at the path, or nil. A negative index counts from the end.
func (p jsonPath) find(value any) any {
	for _, step := range p {
		switch step := step.(type) {
		case string:
			object, _ := value.(map[string]any)
			value = object[step]
		case int:
			array, _ := value.([]any)
			if step < 0 {
				step += len(array)
			}
			if step < 0 || step >= len(array) {
				return nil
			}
			value = array[step]
		}
	}
	return value
}

// findAll is find for each row. Of stored documents it reads only the part that the path's first keys lead to.
func (p jsonPath) findAll(a *vector.Arena, values *vector.Vector) *vector.Vector {
	for ; len(p) > 0; p = p[1:] {
		documents, isStored := values.Domain.(vector.Documents)
		key, isKey := p[0].(string)
		if !isStored || !isKey {
			break
		}
		member := documents.Member(key)
		if member == nil {
			break
		}
		values = a.Coded(member, values.Codes)
	}
	if len(p) == 0 {
		return values
	}
	values = values.Flatten(a)
	found := a.Flat(types.JSON, values.Len)
	for row, value := range values.Objects {
		if found.Objects[row] = p.find(value); found.Objects[row] == nil || values.IsNull(row) {
			found.SetNull(a, row)
		}
	}
	return found
}

// appendPathKey writes a step in the form that parseJSONPath reads.
func appendPathKey(path, key string) string {
	if key == "" || strings.ContainsAny(key, `.'"[]`) {
		return path + "['" + key + "']"
	}
	return path + "." + key
}
