package vector

import "github.com/ogham-db/ogham/internal/types"

// JSONValue boxes a row as JSON holds it, in which booleans are not longs.
func (v *Vector) JSONValue(row int) any {
	return restoreBooleans(v.Value(row), v.Type)
}

func restoreBooleans(value any, t types.Type) any {
	switch value := value.(type) {
	case int64:
		if t == types.Boolean {
			return value != 0
		}
	case []any:
		if t.IsList() { // so the slice was made for us
			for i, item := range value {
				value[i] = restoreBooleans(item, t.Element())
			}
		}
	}
	return value
}
