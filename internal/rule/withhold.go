package rule

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// writes matches, loosely enough for one with a slip in it, a statement that may bring rows of its own.
var writes = regexp.MustCompile(`(?is)(?:^|;)\s*(?:insert|replace|update)\b|\b(?:insert|replace)\s+into\b|\bupdate\s+\S+\s+set\b|\brun\s+pipeline\b`)

// firstValue is where a statement's first constant or comment may start.
var firstValue = regexp.MustCompile(`(?i)['‘’“”]|\bvalues\b|\bselect\b|\bset\b|\bwhere\b|--|/\*|\(`)

// Writes reports whether a statement's text may hold rows for a table.
func Writes(text string) bool { return writes.MatchString(text) }

// WithholdSQL cuts a statement short before anything that may be a value.
func WithholdSQL(text string) string {
	if at := firstValue.FindStringIndex(text); at != nil {
		return text[:at[0]] + "…"
	}
	return text
}

const withheldField = "withheld"

// WithholdTask returns a task's payload without the rows or values that it holds, or nil if it holds none.
// Such a payload can be shown, but not run.
func WithholdTask(payload []byte) []byte {
	var task map[string]any
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if decoder.Decode(&task) != nil {
		return nil
	}
	text, isStatement := task["sqlQuery"].(string)
	if isStatement {
		task["sqlQuery"] = WithholdSQL(text)
		delete(task, "sqlParameters")
	}
	if !withholdInline(task) && !isStatement {
		return nil
	}
	task[withheldField] = true
	kept, _ := json.Marshal(task) // what was decoded can be encoded
	return kept
}

// withholdInline blanks the data of every inline source, and reports whether there was one. Specs ignore letter case.
func withholdInline(value any) (found bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if _, isText := member.(string); isText && strings.EqualFold(key, "data") {
				value[key], found = "…", true
			}
			found = withholdInline(member) || found
		}
	case []any:
		for _, element := range value {
			found = withholdInline(element) || found
		}
	}
	return found
}

// IsWithheld reports whether a payload came from WithholdTask.
func IsWithheld(payload []byte) bool {
	var task map[string]json.RawMessage
	return bytes.Contains(payload, []byte(withheldField)) && json.Unmarshal(payload, &task) == nil && string(task[withheldField]) == "true"
}
