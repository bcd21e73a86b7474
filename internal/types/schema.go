package types

import "slices"

// TimeColumn names the column that every table has.
const TimeColumn = "__time"

// MaxColumns is how many columns a schema lists. OverflowColumn holds the rest, as a JSON object for each row.
const (
	MaxColumns     = 1 << 14
	OverflowColumn = "__overflow"
)

// Field is a named, typed column.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// Schema lists columns in the order that users see them.
type Schema []Field

// Index returns the position of the named column, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return f.Name == name })
}

// Names returns the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, field := range s {
		names[i] = field.Name
	}
	return names
}

// Widen returns a schema that can show the rows of both s and other. New columns come last, up to MaxColumns.
func (s Schema) Widen(other Schema) Schema {
	widened := slices.Clone(s)
	positions := make(map[string]int, len(s))
	for i, field := range s {
		positions[field.Name] = i
	}
	for _, field := range other {
		i, known := positions[field.Name]
		if !known && (len(widened) >= MaxColumns || field.Name == OverflowColumn) {
			field = Field{OverflowColumn, JSON}
			if i, known = positions[OverflowColumn]; !known {
				positions[OverflowColumn] = len(widened)
			}
		}
		if known {
			widened[i].Type = Widen(widened[i].Type, field.Type)
		} else {
			widened = append(widened, field)
		}
	}
	return widened
}

// Queried returns a table's stored columns with the types that Druid gives them in queries.
func (s Schema) Queried() Schema {
	if !slices.ContainsFunc(s, func(f Field) bool { return queriedType(f.Type) != f.Type }) {
		return s
	}
	queried := slices.Clone(s)
	for i, field := range s {
		queried[i].Type = queriedType(field.Type)
	}
	return queried
}

// queriedType shows booleans as 1 and 0, a column of only nulls as text, and arrays of only nulls as arrays of longs.
func queriedType(stored Type) Type {
	switch {
	case stored == Null:
		return String
	case stored.leaf == Boolean.leaf || stored.leaf == Null.leaf:
		stored.leaf = KindLong
	}
	return stored
}
