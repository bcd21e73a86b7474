package metadata

import (
	"context"
	"database/sql"
	"errors"
)

// Export writes the catalog, as of one moment, to a new file that a single process can start from.
// It leaves out removed segments, and returns the size of each file that the rest refer to, by key.
//
// Publish the live rows first: the export goes with no push log, and so forgets how far those were read.
func (c *Catalog) Export(ctx context.Context, path string) (files map[string]int64, err error) {
	target, err := OpenSQLite(ctx, path, Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	reading, err := c.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return nil, unavailable(err)
	}
	defer rollBack(reading)
	tx, err := target.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, unavailable(err)
	}
	defer rollBack(tx)

	from, to := &statements{ctx: ctx, on: reading}, &statements{ctx: ctx, on: tx}
	copyTables(from, to, to)
	to.exec(`DELETE FROM segments WHERE state <> $1`, used)
	to.exec(`DELETE FROM kills`)
	to.exec(`INSERT INTO kills SELECT tenant, id, (SELECT at_millis FROM catalog) FROM tables`)
	to.exec(`DELETE FROM streams WHERE name = $1`, PushStream)
	to.exec(`DELETE FROM documents WHERE kind = $1`, assignments.name)
	var (
		key       string
		sizeBytes int64
		deleted   *Deletions
	)
	files = to.stateFiles()
	to.each(`SELECT file_key, size_bytes, deletions FROM segments`, nil, func() {
		if files[key] = sizeBytes; deleted != nil {
			files[deleted.Key] = deleted.FileBytes
		}
	}, &key, &sizeBytes, asJSON(&deleted))
	if to.err != nil {
		return nil, to.err
	}
	return files, unavailable(tx.Commit())
}
