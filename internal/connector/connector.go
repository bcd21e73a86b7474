// Package connector reads the tables that live elsewhere, and keeps their definitions.
//
// A connector is one file, which adds itself to connectors. Its rows are read anew for each query, by the server
// that plans it, and nothing of them is kept. The engine tests every row again, so a source may give more rows than
// it was asked for, but never fewer. No error and no location holds a credential.
package connector

import (
	"context"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// connector is a kind of source.
type connector struct {
	// parameters are the arguments that it takes in SQL, which become its options.
	parameters []string
	// open checks the options, and reaches for nothing yet.
	open func(options json.RawMessage, scratchDir string) (source, error)
	// uses says what a selective source does with a condition. For expr.True, Applies means that it takes a limit.
	uses func(condition *expr.Expr) plan.Use
}

// connectors holds them by name, which is part of the catalog's format.
var connectors = map[string]connector{}

// source is one place with rows.
type source interface {
	reach() spec.Reach
	// describe looks at it. Declared columns, unless nil, are checked and taken for the table's.
	describe(ctx context.Context, declared types.Schema) (description, error)
	read(ctx context.Context, reading plan.Reading) error
}

type description struct {
	location      string // for people
	columns       types.Schema
	estimatedRows int64
	selective     bool // whether it gains from being asked for fewer rows
}

// Table returns an external table as plans see it. Unless the caller sees all rows, errors do not quote the source.
func Table(defined *metadata.ExternalTable, scratchDir string, seesAllRows bool) (*plan.Table, error) {
	kind, known := connectors[defined.Connector]
	if !known {
		return nil, errs.New(errs.Unsupported, "the table [%s] needs the connector [%s] of a newer release; upgrade Ogham", defined.Name, defined.Connector)
	}
	rows := &plan.External{Name: defined.Name + " (" + defined.Connector + ")", Selective: defined.Selective}
	if defined.Selective {
		rows.Uses = kind.uses
	}
	rows.Read = func(ctx context.Context, reading plan.Reading) error {
		return watch(ctx, defined, func(ctx context.Context, w *watchdog) error {
			from, err := kind.open(defined.Options, scratchDir)
			if err != nil {
				return err
			}
			if err = from.read(ctx, w.around(reading)); errs.KindOf(err) == errs.BadRequest && !seesAllRows {
				return errs.Invalid("it cannot be read as it was defined; someone who may see all its rows is told why")
			}
			return err
		})
	}
	return &plan.Table{Name: defined.Name, Schema: defined.Columns, RowCount: defined.EstimatedRows, External: rows}, nil
}
