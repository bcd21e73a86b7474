package spec

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Dimension is a column that a schema lists.
type Dimension struct {
	Name string
	// Type is what the values are converted to. With types.Null they keep their own types.
	Type types.Type
	// MultiValues says how a string column stores lists. It is Single for every other column.
	MultiValues MultiValues
	BitmapIndex bool
}

// MultiValues is Druid's multiValueHandling.
type MultiValues uint8

// The ways to store a list in a string column.
const (
	Single      MultiValues = iota // a list of several values does not fit
	SortedArray                    // sorted
	SortedSet                      // sorted, without repeats
	Array                          // as it came
)

type dimensionsJSON struct {
	Dimensions                               []dimensionJSON
	DimensionExclusions                      []string
	SpatialDimensions                        []json.RawMessage
	IncludeAllDimensions, UseSchemaDiscovery *Bool
	ForceSegmentSortByTime                   *Bool
}

type dimensionJSON struct {
	Type, Name, MultiValueHandling, CastToType string
	CreateBitmapIndex                          Bool
	MaxStringLength                            Int
}

func (j *dimensionJSON) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &j.Name)
	}
	type fields dimensionJSON
	return json.Unmarshal(data, (*fields)(j))
}

var multiValueNames = map[string]MultiValues{"": SortedArray, "SORTED_ARRAY": SortedArray, "SORTED_SET": SortedSet, "ARRAY": Array}

func (j *dimensionJSON) resolve() (Dimension, error) {
	d := Dimension{Name: j.Name, Type: types.Null, BitmapIndex: bool(j.CreateBitmapIndex)}
	if j.Name == "" {
		return d, errs.Invalid("a dimension has no name")
	}
	if j.MaxStringLength > 0 {
		return d, unsupported("dimension [%s]: maxStringLength is not supported; cut the text with a transform", j.Name)
	}
	var err error
	switch j.Type {
	case "", "string":
		var known bool
		if d.MultiValues, known = multiValueNames[strings.ToUpper(j.MultiValueHandling)]; !known {
			return d, errs.Invalid("dimension [%s]: multiValueHandling is [%s], not SORTED_ARRAY, SORTED_SET or ARRAY", j.Name, j.MultiValueHandling)
		}
		d.Type = types.String
	case "long", "float", "double":
		d.Type, err = types.Parse(j.Type)
	case "json", "auto":
		if j.CastToType != "" {
			d.Type, err = castType(j.CastToType)
		}
	default:
		return d, unsupported("dimension [%s] has type [%s]: use string, long, float, double, json or auto", j.Name, j.Type)
	}
	if err != nil {
		return d, errs.Invalid("dimension [%s]: %w", j.Name, err)
	}
	return d, nil
}

// castType reads castToType. Druid's columns of type auto have no floats, and widen them to doubles.
func castType(name string) (types.Type, error) {
	t, err := types.Parse(name)
	switch {
	case t == types.Float:
		return types.Double, nil
	case t == types.ArrayOf(types.Float):
		return types.ArrayOf(types.Double), nil
	case t.Kind() == types.KindSketch:
		return t, errs.Invalid("castToType cannot be [%s]", name)
	}
	return t, err
}

func (j *dimensionsJSON) resolve(s *Schema, guessing bool) error {
	if len(j.SpatialDimensions) > 0 {
		return unsupported("dimensionsSpec.spatialDimensions is not supported")
	}
	var names []string
	for _, given := range j.Dimensions {
		dimension, err := given.resolve()
		switch {
		case err != nil:
			return err
		case slices.Contains(names, given.Name):
			return errs.Invalid("dimension [%s] is listed twice", given.Name)
		case slices.Contains(j.DimensionExclusions, given.Name):
			return errs.Invalid("[%s] is in both dimensions and dimensionExclusions", given.Name)
		case given.Name != types.TimeColumn:
			s.Dimensions = append(s.Dimensions, dimension)
		case dimension.Type != types.Long:
			return errs.Invalid("dimension [%s] must have type long", types.TimeColumn)
		}
		names = append(names, given.Name)
	}
	switch timeAt := slices.Index(names, types.TimeColumn); {
	case timeAt > 0 && j.ForceSegmentSortByTime.Or(true):
		return errs.Invalid("[%s] must be the first dimension unless forceSegmentSortByTime is false", types.TimeColumn)
	case timeAt < 0 && !j.ForceSegmentSortByTime.Or(true):
		return errs.Invalid("with forceSegmentSortByTime false, dimensions must list [%s] at its place in the sort order", types.TimeColumn)
	case timeAt > 0:
		s.SortBy = names
	}
	s.Exclusions = j.DimensionExclusions
	switch {
	case j.UseSchemaDiscovery.Or(guessing):
		s.Discovery = DiscoverTypes
	case j.IncludeAllDimensions.Or(false) || len(j.Dimensions) == 0:
		s.Discovery = DiscoverStrings
	}
	return nil
}
