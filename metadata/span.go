package metadata

// span is a row of the table segments: a run of commits during which a table showed certain rows of a file.
// The summary's schema and the ingestion are not filled in.
type span struct {
	Segment
	table         TableID
	state         string
	changed       Sequence
	removedMillis int64 // zero while it is used
}

// eachSpan visits the spans that meet a condition. Summary is the SQL for their summaries, which are the bulk of a row.
func (s *statements) eachSpan(summary, condition string, args []any, visit func(span)) {
	var row span
	s.each(`SELECT table_id, state, changed, COALESCE(removed_millis, 0), id, since, rejects, streamed, added, added_millis, since_millis, number,
			start_millis, end_millis, visible, visible_rows, file_key, size_bytes, schema_id, ingestion_id, deletions, `+summary+`
		FROM segments WHERE `+condition, args, func() { visit(row) },
		&row.table, &row.state, &row.changed, &row.removedMillis, &row.ID, &row.since, &row.rejects, &row.streamed, &row.Added, &row.AddedMillis,
		&row.SinceMillis, &row.Number, &row.Chunk.Start, &row.Chunk.End, asJSON(&row.Visible), &row.Rows, &row.Key, &row.SizeBytes, &row.schema, &row.ingestion,
		asJSON(&row.Deleted), asJSON(&row.Summary))
}

// spans lists those of a table's spans that meet a condition, whose arguments are numbered from $3.
func (s *statements) spans(table *Table, condition string, args ...any) (spans []span) {
	s.eachSpan("summary", `tenant = $1 AND table_id = $2 AND (`+condition+`) ORDER BY start_millis, since, id`,
		append([]any{table.Tenant, table.ID}, args...), func(row span) { spans = append(spans, row) })
	return spans
}

// retire says that the rows of a span which has ended have a successor.
func (w *writing) retire(table *Table, s *Segment) {
	w.exec(`UPDATE segments SET state = $1 WHERE tenant = $2 AND table_id = $3 AND id = $4 AND since = $5`,
		replaced, table.Tenant, table.ID, s.ID, s.since)
}
