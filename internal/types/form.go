package types

import (
	"slices"
	"strings"
	"unicode"

	"github.com/ogham-db/ogham/internal/errs"
)

// Form is what one value was when it was sent, whatever type its column shows.
type Form uint8

// The forms.
const (
	FormNull Form = iota
	FormBoolean
	FormLong
	FormDouble
	FormString
	FormArray
	FormObject
	FormSketch
)

// FormNames has the name of each form, as TYPEOF gives it.
var FormNames = [...]string{"null", "boolean", "long", "double", "string", "array", "object", "sketch"}

func (f Form) String() string { return FormNames[f] }

// MarshalText writes the form's name.
func (f Form) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads a form's name.
func (f *Form) UnmarshalText(text []byte) error {
	at := slices.Index(FormNames[:], string(text))
	if at < 0 {
		return errs.Invalid("unknown type of value [%s]", text)
	}
	*f = Form(at)
	return nil
}

var forms = [...]Form{
	KindBoolean: FormBoolean, KindLong: FormLong, KindTimestamp: FormLong, KindDate: FormLong, KindFloat: FormDouble, KindDouble: FormDouble,
	KindString: FormString, KindMultiString: FormString, KindArray: FormArray, KindJSON: FormObject, KindSketch: FormSketch,
}

// Form returns the form of the type's values. Those of JSON may also have any other.
func (t Type) Form() Form { return forms[t.Kind()] }

// FormOf returns the form of a boxed value.
func FormOf(value any) Form {
	if _, isList := value.([]any); isList {
		return FormArray
	}
	return Of(value).Form()
}

// Forms is a set of forms.
type Forms uint8

// With returns the set with one more form.
func (s Forms) With(f Form) Forms { return s | 1<<f }

// Has reports whether a form is in the set.
func (s Forms) Has(f Form) bool { return s&(1<<f) != 0 }

// Natural returns the type that suits the values at a path, given the forms that each path has. Scalars that
// disagree, and those of which nothing is known, are text. Whatever else disagrees is JSON.
func Natural(path string, formsAt func(path string) Forms) Type {
	const compound = 1<<FormArray | 1<<FormObject | 1<<FormSketch
	switch own := formsAt(path) &^ (1 << FormNull); own {
	case 1 << FormBoolean:
		return Boolean
	case 1 << FormLong:
		return Long
	case 1 << FormDouble, 1<<FormLong | 1<<FormDouble:
		return Double
	case 1 << FormArray:
		elements := formsAt(PathToElements(path)) &^ (1 << FormNull)
		if t := Natural(PathToElements(path), formsAt); t.IsNumeric() || elements == 1<<FormString {
			return ArrayOf(t)
		}
		return JSON
	default:
		if own&compound != 0 {
			return JSON
		}
		return String
	}
}

// PathToKey writes a path as SQL does, as in resource."host.name". The path of a whole row is empty.
func PathToKey(path, key string) string {
	isOdd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && (r < '0' || r > '9') }
	if key == "" || key[0]-'0' < 10 || strings.ContainsFunc(key, isOdd) {
		key = `"` + strings.ReplaceAll(strings.ToValidUTF8(key, "\uFFFD"), `"`, `""`) + `"`
	}
	if path == "" {
		return strings.Clone(key)
	}
	return path + "." + key
}

// PathToElements returns the path of all elements of the arrays at a path.
func PathToElements(path string) string { return path + "[]" }
