package format

import (
	"iter"
	"strings"
)

// Labeled is one of the records in some JSON, and the value of one of its fields.
type Labeled struct {
	Text []byte // part of the input; it may be malformed, and then has no label
	Line int
	// Label is the field's text, and lasts only until the next record. NotText says that it has a value of another type.
	Label   string
	NotText bool
	// Fault says why the record cannot be read, if it cannot.
	Fault string
}

// LabelJSON cuts JSON lines or a JSON array into records, just where the format json would, and finds a field in each.
func LabelJSON(input []byte, name string) iter.Seq[Labeled] {
	return func(yield func(Labeled) bool) {
		j := &jsonReader{table: newTable(func(field string) bool { return field == name })}
		j.keepsNullColumns = true
		data, line, counted := view(input), 1, 0
		for at := 0; at < len(data); {
			j.attempt++
			from, to, bad := j.readStandard(data, at)
			if at = to; from == to {
				continue
			}
			line, counted = line+strings.Count(data[counted:from], "\n"), from
			record, label := Labeled{Text: input[from:to], Line: line}, j.child(j.root, name)
			switch {
			case bad != nil:
				record.Fault = bad.reason
			case label.seenIn != j.attempt || len(label.nulls.rows) > 0:
			case len(label.texts.values) > 0:
				record.Label = label.texts.values[0]
			default:
				record.NotText = true
			}
			if !yield(record) {
				return
			}
			if label.clear(); j.fieldCount > maxFields {
				j.reset()
			}
			j.scratch = j.scratch[:0]
		}
	}
}
