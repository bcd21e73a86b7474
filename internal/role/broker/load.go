package broker

// OpenQueries returns how many queries are running or waiting.
func (b *Broker) OpenQueries() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queries)
}
