package broker

// Fullness returns the queries that are running or waiting, over those that may run at once.
func (b *Broker) Fullness() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return float64(len(b.queries)) / float64(b.config.MaxQueries)
}
