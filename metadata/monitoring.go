package metadata

// The tables in which Ogham records its own work.
const (
	QueriesTable   = "ogham_queries"
	IngestionTable = "ogham_ingestion"
)

// IsMonitoring reports whether a table is one of those. They are left out of lists of datasources.
func IsMonitoring(table string) bool { return table == QueriesTable || table == IngestionTable }
