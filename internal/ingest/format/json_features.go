package format

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// jsonFeatures are the liberties that a featureSpec allows. Each record is rewritten as standard JSON, and then read.
type jsonFeatures struct {
	comments, hashComments, singleQuotes, bareKeys, trailingCommas bool
}

func prepareJSON(f *Format) error {
	r := &f.features
	known := map[string]*bool{
		"ALLOW_COMMENTS": &r.comments, "ALLOW_YAML_COMMENTS": &r.hashComments, "ALLOW_SINGLE_QUOTES": &r.singleQuotes,
		"ALLOW_UNQUOTED_FIELD_NAMES": &r.bareKeys, "ALLOW_TRAILING_COMMA": &r.trailingCommas,
	}
	for _, name := range slices.Sorted(maps.Keys(f.spec.Features)) {
		switch {
		case !bool(f.spec.Features[name]):
		case known[name] == nil:
			return errs.New(errs.Unsupported, "featureSpec [%s] is not supported; there are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		default:
			*known[name] = true
		}
	}
	return nil
}

func (r jsonFeatures) any() bool { return r != jsonFeatures{} }

// skipFiller steps over white space and comments. It stops at a comment that does not end.
func (r jsonFeatures) skipFiller(data string, at int) int {
	for {
		switch at = skipSpace(data, at); {
		case r.comments && strings.HasPrefix(data[at:], "//"), r.hashComments && peek(data, at) == '#':
			at = lineEnd(data, at)
		case r.comments && strings.HasPrefix(data[at:], "/*") && strings.Contains(data[at+2:], "*/"):
			at += len("/**/") + strings.Index(data[at+2:], "*/")
		default:
			return at
		}
	}
}

var (
	bareWord          = regexp.MustCompile(`^[\pL\pN_$@*+.-]+`)
	singleQuoted      = regexp.MustCompile(`^'(?:[^'\\\n]|\\.)*'`)
	singleQuotesInner = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)
)

// rewrite appends the object that starts at a position. If it is not closed, it ends where the next starts.
func (r jsonFeatures) rewrite(dst []byte, data string, at int) (_ []byte, end int, closed bool) {
	for depth := 0; at < len(data); at = r.skipFiller(data, end) {
		c := data[at]
		if c == '{' && depth > 0 && strings.IndexByte("[,:", dst[len(dst)-1]) < 0 {
			break
		}
		end = at + 1
		switch {
		case c == '"':
			end = max(min(endOfString(data, at)+1, len(data)), end)
		case c == '\'' && r.singleQuotes && singleQuoted.MatchString(data[at:]):
			end = at + len(singleQuoted.FindString(data[at:]))
			dst = append(dst, `"`+singleQuotesInner.Replace(data[at+1:end-1])+`"`...)
			continue
		case c == ',' && r.trailingCommas && strings.IndexByte("]}", peek(data, r.skipFiller(data, end))) >= 0:
			continue
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return append(dst, c), end, true
			}
		case c == '/' && r.comments && peek(data, end) == '*':
			return append(dst, c), len(data), false
		case c != ',' && c != ':':
			end = max(at+len(bareWord.FindString(data[at:])), end)
			if r.bareKeys && peek(data, r.skipFiller(data, end)) == ':' {
				dst = append(dst, `"`+data[at:end]+`"`...)
			} else {
				dst = append(append(dst, data[at:end]...), ' ')
			}
			continue
		}
		dst = append(dst, data[at:end]...)
	}
	return dst, end, false
}

// cut returns the length of the whole records at the start of data.
func (r jsonFeatures) cut(data string) (cut int) {
	var scratch []byte
	for at := r.skipFiller(data, 0); at < len(data) && (!r.comments || !strings.HasPrefix(data[at:], "/*")); at = r.skipFiller(data, at) {
		if data[at] != '{' {
			at++
			continue
		}
		var closed bool
		if scratch, at, closed = r.rewrite(scratch[:0], data, at); closed && strings.IndexByte(",{", peek(data, r.skipFiller(data, at))) >= 0 {
			cut = at
		}
	}
	return cut
}

func (j *jsonReader) readWithFeatures(data string, at int) (from, to int, bad *trouble) {
	if from = j.features.skipFiller(data, at); peek(data, from) == '[' {
		return from + 1, from + 1, nil
	} else if peek(data, from) != '{' {
		return j.readStandard(data, from)
	}
	standard, to, _ := j.features.rewrite(nil, data, from)
	if _, _, bad = j.readStandard(view(standard), 0); bad != nil {
		bad.at = from
	}
	return from, to, bad
}
