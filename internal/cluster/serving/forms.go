package serving

import (
	"encoding/json"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// LiveForms knows the forms at each path of some live rows. They are only listed if they must travel.
type LiveForms struct {
	reader segment.Reader
	listed map[string]types.Forms
}

// At returns the forms at a path.
func (f LiveForms) At(path string) types.Forms {
	if f.reader == nil {
		return f.listed[path]
	}
	return f.reader.Contents().Forms(path)
}

// MarshalJSON implements json.Marshaler.
func (f LiveForms) MarshalJSON() ([]byte, error) {
	if f.reader != nil {
		f.listed = f.reader.Contents().AllForms()
	}
	return json.Marshal(f.listed)
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *LiveForms) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &f.listed) }
