package format

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/types"
)

func init() { declare("json", kind{prepare: prepareJSON, reader: newJSONReader, cut: cutAtObject}) }

// maxDepth is how deeply a record's objects and arrays may nest.
const maxDepth = 100

// maxRecordFields is how many paths a parser may hold while it reads one record.
const maxRecordFields = 8 * maxFields

const spaces = " \t\r\n"

// failed stands for a position once a jsonReader has noted its trouble.
const failed = -1

// jsonReader reads JSON objects: one to a line, indented, side by side or in an array.
// Its methods take the position of a value and return the position after it, or failed.
type jsonReader struct {
	*table
	pickers  []picker
	features jsonFeatures
	data     string
	trouble  trouble
	// unbalancedTo is how far data was searched for the end of a bad item, so that no stretch is searched twice.
	unbalancedTo int
}

func newJSONReader(f *Format, t *table) recordReader {
	flattens := f.spec.Flatten != nil && f.spec.Flatten.UseFieldDiscovery.Or(true)
	t.marksNulls = f.options.MarksNulls
	t.keepsNullColumns = t.marksNulls || f.options.DiscoversTypes || f.spec.KeepNullColumns.Or(flattens)
	return &jsonReader{table: t, pickers: f.pickers, features: f.features}
}

func cutAtObject(f *Format, data string) int {
	if f.features.any() {
		return f.features.cut(data)
	}
	return cutJSON(data)
}

// keyPattern matches a key as it is usually written, with its quotes and colon.
type keyPattern struct {
	words, masks [2]uint64 // of the first 16 bytes
	text         string
}

func newKeyPattern(name string) keyPattern {
	k := keyPattern{text: string(types.AppendJSONString(nil, name)) + ":"}
	for i := range min(len(k.text), 16) {
		k.words[i/8] |= uint64(k.text[i]) << (i % 8 * 8)
		k.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return k
}

func skipSpace(data string, at int) int {
	for uint(at) < uint(len(data)) && data[at] <= ' ' && 1<<(data[at]&63)&uint64(1<<' '|1<<'\t'|1<<'\r'|1<<'\n') != 0 {
		at++
	}
	return at
}

func (j *jsonReader) fail(at int, reason string) int {
	j.trouble = trouble{at, reason}
	return failed
}

func (j *jsonReader) expected(at int, what string) int {
	if at >= len(j.data) {
		return j.fail(at, "not valid JSON: it ends where "+what+" should be")
	}
	found, _ := utf8.DecodeRuneInString(j.data[at:])
	return j.fail(at, fmt.Sprintf("not valid JSON: found %q where %s should be", found, what))
}

func (j *jsonReader) tooDeep(at int) int {
	return j.fail(at, fmt.Sprintf("objects and arrays are nested more than %d deep", maxDepth))
}

func (j *jsonReader) begin(string) (int, error) { return 0, nil }

func (j *jsonReader) read(data string, at int) (from, to int, bad *trouble) {
	if j.features.any() {
		return j.readWithFeatures(data, at)
	}
	return j.readStandard(data, at)
}

func (j *jsonReader) readStandard(data string, at int) (from, to int, bad *trouble) {
	if j.data = data; at <= len(byteOrderMark) { // a new block or record
		j.unbalancedTo = 0
	}
	from = skipSpace(data, at)
	switch c := peek(data, from); {
	case c == '{':
		to = j.record(from)
	case from == len(data):
		return from, from, nil
	case c == ',' || c == ']' || c == '[' && opensArray(data[from:]):
		return from + 1, from + 1, nil
	case strings.HasPrefix(data[from:], byteOrderMark):
		return from + len(byteOrderMark), from + len(byteOrderMark), nil
	default:
		to = j.fail(from, "not a JSON object")
	}
	if to == failed {
		return from, j.endOfBadRecord(from), &j.trouble
	}
	return from, to, nil
}

func (j *jsonReader) record(from int) int {
	to := j.object(j.root, from, 1)
	if to == failed {
		return failed
	}
	after := to
	for c := peek(j.data, after); c == ' ' || c == '\t'; c = peek(j.data, after) {
		after++
	}
	if c := peek(j.data, after); c != '\n' && after < len(j.data) && strings.IndexByte("\r{,]", c) < 0 {
		return j.expected(after, "the end of the line")
	}
	if len(j.pickers) > 0 && !j.pick(from) {
		return failed
	}
	return to
}

// object stores an object's members under a field. It is the loop that nearly all bytes go through, so it
// guesses that keys come in the same order as last time, and reads the commonest values itself.
func (j *jsonReader) object(parent *field, at, depth int) int {
	data, row := j.data, j.row
	if at = skipSpace(data, at+1); peek(data, at) == '}' {
		if depth > 1 {
			parent.boxed.put(row, map[string]any{})
		}
		return at + 1
	}
	guess := &parent.first
	for {
		f := *guess
		if f != nil && at+16 <= len(data) &&
			(eightBytes(data, at)&f.key.masks[0]^f.key.words[0])|(eightBytes(data, at+8)&f.key.masks[1]^f.key.words[1]) == 0 &&
			(len(f.key.text) <= 16 || strings.HasPrefix(data[at:], f.key.text)) {
			at += len(f.key.text)
		} else if f, at = j.member(parent, guess, at); at == failed {
			return failed
		}
		guess = &f.next
		j.claim(f)

		c := peek(data, at)
		if c <= ' ' {
			at = skipSpace(data, at)
			c = peek(data, at)
		}
		switch {
		case f.unwanted:
			at = j.skip(at, depth)
		case c == '"':
			if end := plainTextEnd(data, at+1); peek(data, end) == '"' {
				f.texts.put(row, data[at+1:end])
				at = end + 1
			} else {
				var text string
				text, at = j.text(at)
				f.texts.put(row, text)
			}
		case isDigit(c) || c == '-':
			kind, long, double, end := scanNumber(data, at)
			switch kind {
			case Long:
				f.longs.put(row, long)
			case Double:
				if f.doubles.put(row, double); end-at > longestExactNumber {
					j.noteLoss()
				}
			case LongID:
				f.texts.put(row, data[at:end])
			default:
				return j.badNumber(at)
			}
			at = end
		default:
			at = j.rarerValue(f, at, depth)
		}

		if c = peek(data, at); c != ',' {
			if at == failed {
				return failed
			}
			at = skipSpace(data, at)
			if c = peek(data, at); c == '}' {
				return at + 1
			} else if c != ',' {
				return j.expected(at, "a comma or a closing brace")
			}
		}
		if at++; peek(data, at) <= ' ' {
			at = skipSpace(data, at)
		}
	}
}

// member reads a key that was not the one guessed, and its colon.
func (j *jsonReader) member(parent *field, guess **field, at int) (*field, int) {
	if missed := *guess; missed != nil && missed.next != nil && strings.HasPrefix(j.data[at:], missed.next.key.text) {
		return missed.next, at + len(missed.next.key.text) // an optional field was left out; keep expecting it
	}
	name, at := j.key(at)
	if at == failed {
		return nil, failed
	}
	if j.fieldCount > maxRecordFields {
		return nil, j.fail(at, fmt.Sprintf("the record has more than %d fields", maxRecordFields-maxFields))
	}
	*guess = j.child(parent, name)
	return *guess, at
}

func (j *jsonReader) key(at int) (string, int) {
	if peek(j.data, at) != '"' {
		return "", j.expected(at, "a key in double quotes")
	}
	name, at := j.text(at)
	if at == failed {
		return "", failed
	}
	if at = skipSpace(j.data, at); peek(j.data, at) != ':' {
		return "", j.expected(at, "a colon")
	}
	return name, at + 1
}

func (j *jsonReader) badNumber(at int) int {
	return j.fail(at, "not valid JSON: a number is malformed, or has a leading zero")
}

func (j *jsonReader) rarerValue(f *field, at, depth int) int {
	switch c := peek(j.data, at); {
	case (c == '{' || c == '[') && depth == maxDepth:
		return j.tooDeep(at)
	case c == '{':
		return j.object(f, at, depth+1)
	case c == '[':
		listed := j.listed
		if end := j.plainList(f, at); end != failed {
			return end
		}
		j.listed = listed
		f.dropLists(j.row)
		value, end := j.box(at, depth)
		f.boxed.put(j.row, value)
		return end
	}
	value, end := j.literal(at)
	if value != nil {
		f.booleans.put(j.row, types.FromBool(value == true))
	} else if depth > 1 || j.keepsNullColumns {
		f.nulls.put(j.row, struct{}{})
	}
	return end
}

func (j *jsonReader) literal(at int) (any, int) {
	switch rest := j.data[at:]; {
	case strings.HasPrefix(rest, "true"):
		return true, at + 4
	case strings.HasPrefix(rest, "false"):
		return false, at + 5
	case strings.HasPrefix(rest, "null"):
		return nil, at + 4
	}
	return nil, j.expected(at, "a value")
}

// plainList stores an array of strings, of longs or of doubles, and fails on any other.
func (j *jsonReader) plainList(f *field, at int) int {
	data := j.data
	at = skipSpace(data, at+1)
	ofText, first := peek(data, at) == '"', NotNumber
	for {
		if j.listed++; j.listed-j.listedBefore > maxRecordValues {
			return failed
		}
		if ofText && peek(data, at) == '"' {
			var text string
			if text, at = j.text(at); at == failed {
				return failed
			}
			f.textLists.put(j.row, text)
		} else {
			kind, long, double, end := scanNumber(data, at)
			switch {
			case ofText || first != NotNumber && kind != first:
				return failed
			case kind == Long:
				f.longLists.put(j.row, long)
			case kind == Double:
				f.doubleLists.put(j.row, double)
			default:
				return failed
			}
			first, at = kind, end
		}
		switch at = skipSpace(data, at); peek(data, at) {
		case ']':
			return at + 1
		case ',':
			at = skipSpace(data, at+1)
		default:
			return failed
		}
	}
}

// skip checks a value and keeps nothing. Depth is that of what holds the value.
func (j *jsonReader) skip(at, depth int) int {
	switch c := peek(j.data, at); {
	case c == '"':
		_, at = j.text(at)
		return at
	case c == '{' || c == '[':
		return j.items(at, depth, func(_ string, at int) int { return j.skip(at, depth+1) })
	case isDigit(c) || c == '-':
		if kind, _, _, end := scanNumber(j.data, at); kind != NotNumber {
			return end
		}
		return j.badNumber(at)
	}
	_, at = j.literal(at)
	return at
}

// box reads any value into memory of its own.
func (j *jsonReader) box(at, depth int) (value any, end int) {
	if j.listed++; j.listed-j.listedBefore > maxRecordValues {
		return nil, j.fail(at, fmt.Sprintf("the record has more than %d values in its arrays", maxRecordValues))
	}
	switch c := peek(j.data, at); {
	case c == '"':
		text, end := j.text(at)
		return strings.Clone(text), end
	case c == '[':
		list := []any{}
		end = j.items(at, depth, func(_ string, at int) int {
			element, end := j.box(at, depth+1)
			list = append(list, element)
			return end
		})
		return list, end
	case c == '{':
		object := map[string]any{}
		return object, j.items(at, depth, func(key string, at int) (end int) {
			object[strings.Clone(key)], end = j.box(at, depth+1)
			return end
		})
	case !isDigit(c) && c != '-':
		return j.literal(at)
	}
	switch kind, long, double, end := scanNumber(j.data, at); kind {
	case Long:
		return long, end
	case Double:
		return double, end
	case LongID:
		return strings.Clone(j.data[at:end]), end
	}
	return nil, j.badNumber(at)
}

// items walks an object or an array, and has item read each value.
func (j *jsonReader) items(at, depth int, item func(key string, at int) int) int {
	if depth == maxDepth {
		return j.tooDeep(at)
	}
	data, closer := j.data, j.data[at]+2 // as both kinds of bracket lie in ASCII
	if at = skipSpace(data, at+1); peek(data, at) == closer {
		return at + 1
	}
	for {
		var key string
		if closer == '}' {
			if key, at = j.key(at); at == failed {
				return failed
			}
		}
		if at = item(key, skipSpace(data, at)); at == failed {
			return failed
		}
		switch at = skipSpace(data, at); peek(data, at) {
		case closer:
			return at + 1
		case ',':
			at = skipSpace(data, at+1)
		default:
			return j.expected(at, "a comma or "+string(closer))
		}
	}
}
