package spec

// RowStats counts what became of input records, under Druid's names. Each is in exactly one of the counts of records.
type RowStats struct {
	Processed          int64 `json:"processed"`
	ProcessedBytes     int64 `json:"processedBytes"`     // after decompression
	ProcessedWithError int64 `json:"processedWithError"` // stored without a field, and kept as a reject
	ThrownAway         int64 `json:"thrownAway"`         // by the spec's own filter or intervals
	Unparseable        int64 `json:"unparseable"`        // only kept as a reject
}

// Stored returns how many records became rows, before any rollup.
func (s RowStats) Stored() int64 { return s.Processed + s.ProcessedWithError }

// Add adds other's counts.
func (s *RowStats) Add(other RowStats) {
	s.Processed += other.Processed
	s.ProcessedBytes += other.ProcessedBytes
	s.ProcessedWithError += other.ProcessedWithError
	s.ThrownAway += other.ThrownAway
	s.Unparseable += other.Unparseable
}
