package metadata

import (
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

func TestExpiryKeepsAllThatAStartReads(t *testing.T) {
	f := newFixture(t)
	f.add(f.file(0, 5))
	_, err := f.Commit(t.Context(), Commit{Table: f.id, Delete: []Deletion{{From: f.table().Segments[0]}}, Began: f.clock})
	f.want(err, nil)
	f.clock = f.clock.Add(GracePeriod + time.Hour)
	_, err = f.Expire(t.Context(), f.lead())
	f.want([]error{err, f.Verify(t.Context())}, []error{nil, nil})
	f.want(f.connect().Snapshot().TableByID(f.id).Schema, f.table().Schema)

	f.read(t.Context()).exec(`DELETE FROM interned`)
	f.want(errs.KindOf(f.Verify(t.Context())), errs.Corrupt)
}
