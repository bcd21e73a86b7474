package spec

import (
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Source is Druid's inputSource. Each type uses only its own fields.
type Source struct {
	Type string // local, inline, http, s3, google, azure, azureStorage, sql, druid or combining

	BaseDir string   // local: a folder to search, with its subfolders
	Pattern string   // local: the wildcard that the names of its files must match
	Files   []string // local

	Data string // inline

	Table    string          // druid
	Interval chrono.Interval // druid
	Filter   json.RawMessage // druid: a native filter, or nil

	Web     Web     // http
	Objects Objects // s3, google, azure and azureStorage
	Queries Queries // sql

	Delegates []Source // combining
}

// NeedsFormat reports whether the source gives bytes, rather than rows.
func (s Source) NeedsFormat() bool { return s.hasOtherThan("", "sql", "druid") }

func (s Source) hasOtherThan(kinds ...string) bool {
	if s.Type != "combining" {
		return !slices.Contains(kinds, s.Type)
	}
	return slices.ContainsFunc(s.Delegates, func(delegate Source) bool { return delegate.hasOtherThan(kinds...) })
}

type sourceJSON struct {
	Type, BaseDir, Data, DataSource string
	Filter                          json.RawMessage
	Files                           []string
	SystemFields                    []string
	Interval                        *chrono.Interval
	Segments                        []json.RawMessage
	Delegates                       []sourceJSON
	remoteJSON
}

func (j *sourceJSON) resolve() (Source, error) {
	s := Source{Type: j.Type}
	if len(j.SystemFields) > 0 {
		return s, unsupported("inputSource.systemFields is not supported")
	}
	var err error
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
	case "http":
		s.Web, err = j.resolveWeb()
	case "s3", "google", "azure", "azureStorage":
		if present(j.Filter) {
			return s, unsupported("the filter of an inputSource of type %s is not supported: use objectGlob", j.Type)
		}
		s.Objects, err = j.resolveObjects(j.Type)
	case "sql":
		s.Queries, err = j.resolveQueries()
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
		return s, unsupported("inputSource of type [%s] is not supported: use local, inline, http, s3, google, azure, azureStorage, sql, druid or combining", j.Type)
	}
	return s, err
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
