// Package wide orders a field by number though some of its whole numbers are beyond a long.
//
// Such a number is stored as text, and so makes its field VARCHAR. Only its rows tell that field from one with other
// text. They are asked while a query is planned, since files say nothing of it.
package wide

import (
	"fmt"
	"regexp"

	"github.com/ogham-db/ogham/sql"
)

// Field is a path in a stored table.
type Field struct {
	Table string `json:"table"`
	Path  string `json:"path"`
}

var pathKeys = regexp.MustCompile(`"(?:[^"]|"")*"|[^."]+`)

// OtherTextSQL returns a query that gives a row if the field has text other than a whole number beyond a long.
func (f Field) OtherTextSQL() string {
	value := "t." + pathKeys.ReplaceAllStringFunc(f.Path, func(key string) string {
		if key[0] == '"' {
			return key
		}
		return `"` + key + `"` // it may be a keyword
	})
	return fmt.Sprintf(`SELECT 1 FROM %s AS t WHERE TYPEOF(%[2]s) = 'string'
		AND NOT (REGEXP_LIKE(%[2]s, '^-?[1-9][0-9]{18,}$') AND CAST(%[2]s AS BIGINT) IS NULL) LIMIT 1`, sql.QuoteName(f.Table), value)
}
