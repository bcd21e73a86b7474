package source

import (
	"context"
	"fmt"
	"strings"

	"github.com/ogham-db/ogham/internal/ingest/source/database"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func listQueries(ctx context.Context, given spec.Queries) ([]Input, error) {
	db, err := database.New(given.Database)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	for i, query := range given.SQL {
		inputs = append(inputs, Input{Name: fmt.Sprintf("query %d on %s", i+1, db.Name), Query: func() (*database.Rows, error) {
			rows, err := db.Query(ctx, query)
			for i := 0; err == nil && given.FoldCase && i < len(rows.Names); i++ {
				rows.Names[i] = strings.ToLower(rows.Names[i])
			}
			return rows, err
		}})
	}
	return inputs, nil
}
