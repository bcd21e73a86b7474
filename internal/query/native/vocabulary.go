package native

import (
	"maps"
	"slices"
)

// Vocabulary is the values that "type" can have in one sort of spec.
type Vocabulary struct {
	What  string
	Types []string
	// Instead gives, for types that only Druid has, the nearest thing that we have.
	Instead map[string]string
}

// vocabulary also takes the types that are read before the family is asked.
func (f *family[Reader]) vocabulary(others ...string) Vocabulary {
	v := Vocabulary{What: f.what, Types: slices.AppendSeq(others, maps.Keys(f.readers)), Instead: maps.Clone(f.instead)}
	slices.Sort(v.Types)
	maps.DeleteFunc(v.Instead, func(name, _ string) bool { return slices.Contains(v.Types, name) })
	return v
}

// Vocabularies lists what native queries can be made of.
func Vocabularies() []Vocabulary {
	return []Vocabulary{
		queries.vocabulary(), sources.vocabulary(), filters.vocabulary(), searches.vocabulary(), virtualColumns.vocabulary(),
		dimensionSpecs.vocabulary(), extractions.vocabulary(), aggregators.vocabulary("filtered", "grouping"), postAggregators.vocabulary(),
		havings.vocabulary(), metrics.vocabulary(),
	}
}
