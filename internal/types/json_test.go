package types

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestParseJSONAgreesWithTheStandardLibrary(t *testing.T) {
	for _, text := range []string{
		` {"a": [1.5, -2e3, 1E-2, true, false, null, {}, []], "\u0061": "last", "": {"k\n": "\"\\\/\b\f\u00e9\ud83d\ude00"}} `,
		`"\ud800"`, `"\ud800x\udc00"`, `{"\ud800\u0041": "\u0000"}`, "\"a\xffb\"", `9223372036854775808`, `null`,
		strings.Repeat(`[{"a":`, 300) + `"deep"` + strings.Repeat("}]", 300), strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000),
		``, `{} {}`, `01`, `[1,]`, `{"a"}`, `tru`, "\"\n\"", `1.`, `NaN`,
	} {
		var want any
		wantErr := json.Unmarshal([]byte(text), &want)
		if got, err := ParseJSON(text); (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%.60s gives %#v, %v; want %#v, %v", text, got, err, want, wantErr)
		}
	}
}
