package keys

import (
	"context"
	"maps"
	"time"
)

// restPerCheck is how many times as long as a check of a table's indexes took must pass before the next.
const restPerCheck = 100

// checkIndexes looks for damage in the background, unless it has done so of late.
func (t *Table) checkIndexes() {
	if !t.checking.TryLock() {
		return
	}
	go func() {
		began := time.Now()
		t.dropDamagedIndexes(context.Background()) // every turn that it waits for is held only by work that ends
		time.AfterFunc(max(time.Second, restPerCheck*time.Since(began)), t.checking.Unlock)
	}()
}

// dropDamagedIndexes leaves them to be built again from their segments.
func (t *Table) dropDamagedIndexes(ctx context.Context) {
	t.mu.Lock()
	indexes := maps.Clone(t.indexes)
	t.mu.Unlock()
	for id, shared := range indexes {
		if shared.building.Take(ctx) != nil {
			return
		}
		index := shared.index
		shared.building.Release()
		if index == nil || !index.Damaged() {
			continue
		}
		t.site.Log.Error("the disk damaged an index of keys, which will be built again; upserts may have missed rows meanwhile", "segment", id)
		if t.Resolving.Take(ctx) != nil {
			return
		}
		t.mu.Lock()
		delete(t.indexes, id)
		t.resolver, t.answers = nil, nil
		t.mu.Unlock()
		t.Resolving.Release()
	}
}
