package lookup

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source/database"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
)

// tableJSON is Druid's extractionNamespace of type jdbc.
type tableJSON struct {
	ConnectorConfig                                 spec.Database
	Table, KeyColumn, ValueColumn, TsColumn, Filter string
}

// tableLoader reads two columns of a table in another database.
type tableLoader struct {
	db        *database.Database
	query     string
	markQuery string // empty if the table is read whole each time
}

func newTableLoader(j tableJSON) (loader, error) {
	if j.Table == "" || j.KeyColumn == "" || j.ValueColumn == "" {
		return nil, errs.Invalid("an extractionNamespace of type jdbc needs a table, a keyColumn and a valueColumn")
	}
	db, err := database.New(j.ConnectorConfig)
	if err != nil {
		return nil, err
	}
	from := " FROM " + db.Quote(j.Table)
	if j.Filter != "" {
		from += " WHERE " + j.Filter // which is SQL, by design
	}
	l := &tableLoader{db: db, query: "SELECT " + db.Quote(j.KeyColumn) + " AS k, " + db.Quote(j.ValueColumn) + " AS v" + from}
	if j.TsColumn != "" { // the count shows rows that were only deleted
		l.markQuery = "SELECT MAX(" + db.Quote(j.TsColumn) + ") AS k, COUNT(*) AS v" + from
	}
	return l, nil
}

func (*tableLoader) close() {}

func (l *tableLoader) load(ctx context.Context, last contents) (contents, error) {
	var mark string
	if l.markQuery != "" {
		err := l.eachPair(ctx, l.markQuery, func(latest, count any) error {
			mark = fmt.Sprint(latest, " ", count)
			return nil
		})
		if err != nil || mark == last.mark {
			return last, err
		}
	}
	entries := newCollector(nil)
	err := l.eachPair(ctx, l.query, func(key, value any) error {
		if key == nil || value == nil {
			return nil
		}
		return entries.put(textOf(key), textOf(value))
	})
	return contents{entries.entries, mark}, err
}

func (l *tableLoader) eachPair(ctx context.Context, query string, visit func(key, value any) error) error {
	rows, err := l.db.Query(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for {
		_, values, err := rows.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a failure
			return nil
		}
		if err == nil {
			err = visit(values[0], values[1])
		}
		if err != nil {
			return err
		}
	}
}

func textOf(value any) string {
	switch value := value.(type) {
	case []byte:
		return string(value)
	case time.Time:
		return chrono.FormatSQL(value.UnixMilli(), nil)
	case float64:
		return string(types.AppendDouble(nil, value, 64))
	case []any, map[string]any:
		return string(types.AppendJSON(nil, value))
	}
	return fmt.Sprint(value)
}
