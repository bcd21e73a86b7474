package format

import "strings"

// opensArray reports whether data starts an array of records.
func opensArray(data string) bool {
	data = strings.TrimPrefix(data, byteOrderMark)
	at := skipSpace(data, 0)
	if peek(data, at) != '[' {
		return false
	}
	at = skipSpace(data, at+1)
	return at == len(data) || data[at] == '{' || data[at] == ']'
}

// endOfBadRecord guesses where a record that could not be read ends, so that it is rejected alone and whole.
// An item of an array ends where its brackets balance. Otherwise a record ends with its line, and with the
// lines that are indented under it.
func (j *jsonReader) endOfBadRecord(from int) int {
	data := j.data
	before := strings.TrimRight(data[:from], " \t")
	startsLine := before == "" || before[len(before)-1] == '\n'
	before = strings.TrimRight(before, spaces)
	if (strings.HasSuffix(before, ",") || strings.HasSuffix(before, "[")) && from >= j.unbalancedTo {
		end, balanced := endOfItem(data, from)
		if balanced && end > from {
			return end
		}
		j.unbalancedTo = end
	}
	end := lineEnd(data, from)
	if data[from] != '{' && data[from] != '[' || !startsLine {
		return end
	}
	indent := from - len(strings.TrimRight(data[:from], " \t"))
	for {
		next := skipSpace(data, end)
		nextIndent := next - len(strings.TrimRight(data[:next], " \t"))
		if c := peek(data, next); next == len(data) || nextIndent <= indent && c != '}' && c != '"' {
			return end
		}
		end = lineEnd(data, next)
	}
}

// endOfItem returns the end of an array's item, or how far it looked in vain.
func endOfItem(data string, from int) (end int, balanced bool) {
	depth := 0
	for at := from; at < len(data); at++ {
		switch c := data[at]; {
		case c == '"':
			at = endOfString(data, at)
		case depth == 0 && (c == ',' || c == ']'):
			return len(strings.TrimRight(data[:at], spaces)), true
		case c == '\n' && peek(data, at+1) == '{':
			return at, false
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(data), false
}

// endOfString returns the position of a string's closing quote, or of its line's last byte if it has none.
func endOfString(data string, at int) int {
	for at++; ; at++ {
		switch at = plainTextEnd(data, at); {
		case at >= len(data) || data[at] == '\n':
			return at - 1
		case data[at] == '"':
			return at
		case data[at] == '\\' && peek(data, at+1) != '\n':
			at++
		}
	}
}

// cutJSON returns the length of the whole records at the start of data, or zero.
func cutJSON(data string) int {
	// A string holds no line break, and only between records does a brace follow a brace with no comma.
	const linesToTry = 1000
	end := len(data)
	for range linesToTry {
		if end = strings.LastIndexByte(data[:end], '\n'); end < 0 {
			break
		}
		before := strings.TrimRight(data[:end], spaces)
		if peek(data, skipSpace(data, end)) == '{' && strings.HasSuffix(before, "}") {
			return end + 1
		}
		end = len(before)
	}
	cut, depth := 0, 0
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at = endOfString(data, at)
		case '{':
			depth++
		case '}':
			if depth = max(depth-1, 0); depth == 0 && strings.IndexByte(",{", peek(data, skipSpace(data, at+1))) >= 0 {
				cut = at + 1
			}
		}
	}
	return cut
}
