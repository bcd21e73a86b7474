package pipeline

import (
	"bytes"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/projection"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

const maxProjections = 32

func (p *Pipeline) compileProjections() error {
	if len(p.Schema.Projections) > maxProjections {
		return errs.Invalid("a table may have %d projections at most", maxProjections)
	}
	for _, text := range p.Schema.Projections {
		definition, err := projection.Parse(text)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(p.projections, func(other *projection.Definition) bool { return other.Name == definition.Name }) {
			return errs.Invalid("projection [%s] is defined twice", definition.Name)
		}
		p.projections = append(p.projections, definition)
	}
	return nil
}

// builderRows is an exec.Storage of one table.
type builderRows []exec.Part

func (r builderRows) Parts(context.Context, string, chrono.Interval) ([]exec.Part, error) {
	return r, nil
}

// project makes the declared rollups of the rows of one file.
func (p *Pipeline) project(ctx context.Context, builders []*segment.Builder) (made []segment.Projection, err error) {
	if len(p.projections) == 0 {
		return nil, nil
	}
	var rows builderRows
	var schema types.Schema
	for _, builder := range builders {
		reader := builder.Snapshot(builder.Rows())
		rows, schema = append(rows, exec.Part{Reader: reader}), schema.Widen(reader.Schema())
	}
	for i, definition := range p.projections {
		one, err := p.projectOne(ctx, definition, schema.Queried(), rows)
		switch kind := errs.KindOf(err); {
		case err == nil:
			one.Definition = p.Schema.Projections[i]
			made = append(made, one)
		case kind != errs.BadRequest && kind != errs.ResourceLimit && kind != errs.Unsupported:
			return nil, err
		} // else these rows do not suit it, as when a sum overflows, and queries read them instead
	}
	return made, nil
}

func (p *Pipeline) projectOne(ctx context.Context, definition *projection.Definition, schema types.Schema, rows builderRows) (segment.Projection, error) {
	node, inputs, err := definition.Plan(schema)
	if err != nil {
		return segment.Projection{}, err
	}
	var stored rowSet
	for _, column := range node.Columns() {
		stored.schema = append(stored.schema, types.Field{Name: column.Name, Type: column.Type})
	}
	builder, hold := segment.NewBuilder(segment.BuilderOptions{}), p.Budget.Hold()
	defer hold.Release()
	err = p.engine().Run(ctx, exec.Query{Plan: node, Storage: rows}, func(a *vector.Arena, batch vector.Batch) error {
		builder.Append(stored.batchOf(a, batch))
		return hold.Resize(max(builder.SizeBytes()-fewestOpenBytes, 0), "build a projection")
	})
	var file bytes.Buffer
	if err == nil {
		_, err = segment.Seal(&file, []*segment.Builder{builder}, segment.SealOptions{})
	}
	return segment.Projection{Inputs: inputs, File: file.Bytes()}, err
}
