package spec

import (
	"encoding/json"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Source is Druid's inputSource. Each type uses only its own fields.
type Source struct {
	Type string // local, inline, druid or combining

	BaseDir string   // local: a folder to search, with its subfolders
	Pattern string   // local: the wildcard that the names of its files must match
	Files   []string // local

	Data string // inline

	Table    string          // druid
	Interval chrono.Interval // druid
	Filter   json.RawMessage // druid: a native filter, or nil

	Delegates []Source // combining
}

// ReadsFiles reports whether the source opens files on the server.
func (s Source) ReadsFiles() bool { return s.has("local") }

func (s Source) has(kind string) bool {
	for _, delegate := range s.Delegates {
		if delegate.has(kind) {
			return true
		}
	}
	return s.Type == kind
}

type sourceJSON struct {
	Type, BaseDir, Data, DataSource string
	Filter                          json.RawMessage
	Files                           []string
	SystemFields                    []string
	Interval                        *chrono.Interval
	Segments                        []json.RawMessage
	Delegates                       []sourceJSON
}

func (j *sourceJSON) resolve() (Source, error) {
	s := Source{Type: j.Type}
	if len(j.SystemFields) > 0 {
		return s, unsupported("inputSource.systemFields is not supported")
	}
	switch j.Type {
	case "local":
		s.BaseDir, s.Files = j.BaseDir, j.Files
		if present(j.Filter) && json.Unmarshal(j.Filter, &s.Pattern) != nil {
			return s, errs.Invalid("the filter of a local inputSource must be a wildcard such as *.json")
		}
		if s.BaseDir == "" && len(s.Files) == 0 || s.BaseDir != "" && s.Pattern == "" {
			return s, errs.Invalid("a local inputSource needs files, or a baseDir and a filter")
		}
	case "inline":
		if s.Data = j.Data; s.Data == "" {
			return s, errs.Invalid("an inline inputSource needs data")
		}
	case "druid":
		return j.resolveTable()
	case "combining":
		if len(j.Delegates) == 0 {
			return s, errs.Invalid("a combining inputSource needs delegates")
		}
		for _, given := range j.Delegates {
			delegate, err := given.resolve()
			if err != nil {
				return s, err
			}
			s.Delegates = append(s.Delegates, delegate)
		}
	case "":
		return s, errs.Invalid("inputSource has no type")
	default:
		return s, unsupported("inputSource of type [%s] is not supported: use local, inline, druid or combining", j.Type)
	}
	return s, nil
}

func (j *sourceJSON) resolveTable() (Source, error) {
	switch {
	case len(j.Segments) > 0:
		return Source{}, unsupported("inputSource.segments is not supported: give an interval")
	case j.DataSource == "" || j.Interval == nil:
		return Source{}, errs.Invalid("an inputSource of type druid needs a dataSource and an interval")
	}
	s := Source{Type: j.Type, Table: j.DataSource, Interval: *j.Interval}
	if present(j.Filter) {
		s.Filter = j.Filter
	}
	return s, nil
}
