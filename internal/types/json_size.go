package types

// ParsedJSONBytes estimates the memory that parsing JSON text takes, without parsing it.
func ParsedJSONBytes(text string) int {
	const valueBytes, objectBytes = 64, 384
	size, quoted := len(text), false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == ',' || c == ':' || c == '[':
			size += valueBytes
		case c == '{':
			size += objectBytes
		}
	}
	return size
}
