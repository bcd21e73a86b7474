package format

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/itchyny/gojq"
	"github.com/ohler55/ojg/jp"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// picker takes one field of a flattenSpec out of a record.
type picker struct {
	name string
	pick func(record any) (any, error)
}

func compilePickers(flatten *spec.Flatten) ([]picker, error) {
	if flatten == nil {
		return nil, nil
	}
	var pickers []picker
	for _, given := range flatten.Fields {
		p := picker{name: given.Name}
		var err error
		switch {
		case given.Name == "":
			return nil, errs.Invalid("a field of flattenSpec has no name")
		case slices.ContainsFunc(pickers, func(other picker) bool { return other.name == given.Name }):
			return nil, errs.Invalid("flattenSpec has two fields named [%s]", given.Name)
		case given.Type == "root":
			p.pick = pickKeys([]string{cmp.Or(given.Expr, given.Name)})
		case given.Type == "tree" && len(given.Nodes) > 0:
			p.pick = pickKeys(given.Nodes)
		case given.Type == "path" && given.Expr != "":
			p.pick, err = pickPath(given.Expr)
		case given.Type == "jq" && given.Expr != "":
			p.pick, err = pickJQ(given.Expr)
		default:
			return nil, errs.Invalid("flattenSpec field [%s] must be of type root, path or jq with an expr, or tree with nodes", given.Name)
		}
		if err != nil {
			return nil, errs.Invalid("flattenSpec field [%s]: the expression [%s] cannot be used: %w", given.Name, given.Expr, err)
		}
		pickers = append(pickers, p)
	}
	return pickers, nil
}

func pickKeys(keys []string) func(any) (any, error) {
	return func(value any) (any, error) {
		for _, key := range keys {
			object, _ := value.(map[string]any)
			value = object[key]
		}
		return value, nil
	}
}

// pickPath gives the value at a path that can match only one, and otherwise a list of the matches.
func pickPath(text string) (func(any) (any, error), error) {
	if rest, function := cutPathFunction(text); function != nil {
		pick, err := pickPath(rest)
		return func(record any) (any, error) {
			value, err := pick(record)
			return function(value), err
		}, err
	}
	path, err := jp.ParseString(text)
	if err != nil {
		return nil, err
	}
	if path.Normal() {
		return func(record any) (any, error) { return path.First(record), nil }, nil
	}
	return func(record any) (any, error) {
		if matches := path.Get(record); len(matches) > 0 {
			return matches, nil
		}
		return nil, nil
	}, nil
}

// maxJQTime stops a program that loops for ever.
const maxJQTime = 10 * time.Second

// pickJQ gives the first result of a jq program, which can see neither files nor the environment.
func pickJQ(text string) (func(any) (any, error), error) {
	query, err := gojq.Parse(text)
	if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, err
	}
	return func(record any) (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), maxJQTime)
		defer cancel()
		result, _ := code.RunWithContext(ctx, mapScalars(record, longToJQ)).Next()
		if err, isError := result.(error); isError {
			return nil, err
		}
		return mapScalars(result, longFromJQ), nil
	}, nil
}

func longToJQ(value any) any {
	if long, isLong := value.(int64); isLong {
		return int(long)
	}
	return value
}

func longFromJQ(value any) any {
	switch value := value.(type) {
	case int:
		return int64(value)
	case *big.Int:
		double, _ := value.Float64()
		return double
	}
	return value
}

// mapScalars copies a value, changing its scalars.
func mapScalars(value any, change func(any) any) any {
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = mapScalars(element, change)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, member := range value {
			object[key] = mapScalars(member, change)
		}
		return object
	}
	return change(value)
}

// putPicks adds a record's flattened fields, which hide those at its root that have the same names.
func (t *table) putPicks(pickers []picker, record any) error {
	for _, p := range pickers {
		f := t.child(t.root, p.name)
		if f.unwanted {
			continue
		}
		value, err := p.pick(record)
		if err != nil {
			return fmt.Errorf("flattenSpec field [%s]: %w", p.name, err)
		}
		t.claim(f)
		t.putValue(f, value)
	}
	return nil
}

func (j *jsonReader) pick(from int) bool {
	j.listedBefore = j.listed
	record, end := j.box(from, 0)
	if end == failed {
		return false
	}
	err := j.putPicks(j.pickers, record)
	if err != nil {
		j.fail(from, err.Error())
	}
	return err == nil
}
