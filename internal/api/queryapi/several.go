package queryapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker"
)

// Asked is a SQL request for an endpoint that prints rows in a way of its own.
type Asked struct {
	broker.Request
	ResultFormat string
}

// ReadSeveral takes the body of a SQL request, or an object whose "queries" lists some, and reports which it was.
func ReadSeveral(r *api.Request) (asked []Asked, listed bool, err error) {
	body, err := r.ReadBody()
	if err != nil {
		return nil, false, err
	}
	add := func(request sqlRequest, err error) error {
		if err == nil && request.printing.Header {
			err = errs.New(errs.Unsupported, "[header] is not supported here, since each snapshot has its columns")
		}
		request.Caller = r.Principal
		asked = append(asked, Asked{request.Request, request.resultFormat})
		return err
	}
	var list struct{ Query, Queries json.RawMessage }
	if json.Unmarshal(body, &list) != nil || list.Queries == nil {
		r.Body = io.NopCloser(bytes.NewReader(body))
		err = add(readSQLRequest(r))
		return asked, false, err
	}
	var items []json.RawMessage
	if json.Unmarshal(list.Queries, &items) != nil || len(items) == 0 || list.Query != nil {
		return nil, true, errs.Invalid(`give either [query], or [queries] as a list such as [{"query": "SELECT …"}]`)
	}
	for i, item := range items {
		if err := add(decodeSQLRequest(string(item))); err != nil {
			return nil, true, fmt.Errorf("in query %d of the list: %w", i, err)
		}
	}
	return asked, true, nil
}
