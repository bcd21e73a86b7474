package avatica

import (
	"cmp"
	"context"
	"maps"

	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/types"
)

func (a *API) prepare(ctx context.Context, c *connection, call *request) (object, error) {
	described, err := a.broker.Describe(ctx, broker.Request{Caller: call.caller, SQL: call.SQL, Context: c.context})
	if err != nil {
		return nil, err
	}
	statement := a.newStatement()
	a.connections.remember(c, statement, call.SQL)
	return object{"response": "prepare", "statement": object{
		"connectionId": c.key.id, "id": statement, "signature": signature(call.SQL, described.Columns, described.Parameters),
	}}, nil
}

func (a *API) execute(ctx context.Context, c *connection, call *request) (object, error) {
	if err := a.connections.recall(c, call); err != nil {
		return nil, err
	}
	parameters, err := readParameters(call.ParameterValues)
	if err != nil {
		return nil, err
	}
	query := broker.Request{Caller: call.caller, SQL: call.SQL, Parameters: parameters, Context: c.context}
	// In an execute request, maxRowCount is only a hint of the first frame's size.
	if limit := cmp.Or(call.MaxRowsTotal, call.MaxRowCount); call.Request == "prepareAndExecute" && limit != nil && *limit >= 0 {
		if own, isSet := types.ToLong(c.context["sqlOuterLimit"]); !isSet || own > *limit {
			query.Context = map[string]any{}
			maps.Copy(query.Context, c.context)
			query.Context["sqlOuterLimit"] = *limit
		}
	}
	result, err := a.run(ctx, c, call.StatementID, query, false)
	return object{"response": "executeResults", "results": []object{result}}, err
}

// run starts a query, and returns its columns and first frame. With ownStatement, the driver closes the
// statement together with the result.
func (a *API) run(ctx context.Context, c *connection, statement int32, query broker.Request, ownStatement bool) (object, error) {
	rows, queryCtx := newCursor()
	if err := a.connections.addCursor(c, statement, rows); err != nil {
		return nil, err
	}
	context.AfterFunc(queryCtx, func() { a.connections.release(c, statement, rows) })
	defer context.AfterFunc(ctx, rows.stop)()
	prepared, err := a.broker.Prepare(queryCtx, query)
	if err != nil {
		rows.err = err
		close(rows.batches)
	} else {
		a.running.Go(func() { rows.fill(prepared) })
	}
	first, err := a.read(c, statement, rows, 0, 0)
	if err != nil {
		return nil, err
	}
	// The driver puts this signature in place of the prepared one, so it must have as many parameters.
	parameters := make([]types.Type, len(query.Parameters))
	for i, parameter := range query.Parameters {
		parameters[i] = types.Of(parameter.Value)
	}
	return object{
		"response": "resultSet", "connectionId": c.key.id, "statementId": statement, "ownStatement": ownStatement,
		"signature": signature(query.SQL, prepared.Columns, parameters), "firstFrame": first, "updateCount": -1,
	}, nil
}

func (a *API) fetch(ctx context.Context, c *connection, statement int32, offset int64, wantedRows int) (frame, error) {
	rows := a.connections.cursor(c, statement)
	if rows == nil {
		return frame{}, errLostResult
	}
	defer context.AfterFunc(ctx, rows.stop)()
	return a.read(c, statement, rows, offset, wantedRows)
}

func (a *API) read(c *connection, statement int32, rows *cursor, offset int64, wantedRows int) (frame, error) {
	next, err := rows.read(offset, wantedRows)
	if err != nil || next.Done {
		a.connections.release(c, statement, rows)
	}
	return next, err
}
