package keys

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// maxAnswers is how many fixed cuts of a table are kept for the scans that follow.
const maxAnswers = 256

// answer is the rows of a fixed cut, which would take long to work out again once later events are resolved.
type answer struct {
	cut  string
	live serving.Live
}

// Resolve folds events over a table, going on from the last call if it can. The caller has the turn to resolve.
func (t *Table) Resolve(ctx context.Context, table *metadata.Table, sources []keyed.Source) (r *keyed.Resolver, view *keyed.View, err error) {
	if r = t.resolver; r == nil || t.resolved != table.Changed || !r.CanReach(sources) {
		published, err := t.published(ctx, table)
		if err != nil {
			return nil, nil, err
		}
		r = keyed.NewResolver(published)
	}
	t.resolver = nil
	if err := bug.Contain("ingestion", func() (err error) { view, err = r.Resolve(ctx, sources); return err }); err != nil {
		return nil, nil, err
	}
	t.resolver, t.resolved = r, table.Changed
	return r, view, nil
}

func nameOf(cut serving.Cut) string {
	text, _ := json.Marshal(cut) // it holds nothing that can fail
	return string(text)
}

// Recall returns the answer for a fixed cut, if that is still remembered.
func (t *Table) Recall(cut serving.Cut) (serving.Live, bool) {
	if cut.To == nil {
		return serving.Live{}, false
	}
	name := nameOf(cut)
	t.mu.Lock()
	defer t.mu.Unlock()
	if at := slices.IndexFunc(t.answers, func(a answer) bool { return a.cut == name }); at >= 0 {
		return t.answers[at].live, true
	}
	return serving.Live{}, false
}

// Remember keeps an answer a while for scans, which have had the replaced rows from their broker.
func (t *Table) Remember(live serving.Live, life time.Duration) {
	if _, known := t.Recall(live.Cut); known || len(live.Rows) == 0 {
		return
	}
	name := nameOf(live.Cut)
	live.Replaced = nil
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answers = append(slices.Delete(t.answers, 0, max(len(t.answers)+1-maxAnswers, 0)), answer{name, live})
	time.AfterFunc(life, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.answers = slices.DeleteFunc(t.answers, func(a answer) bool { return a.cut == name })
	})
}

// RowsOf names by id the rows that are given for each of some segments.
func RowsOf(segments []*metadata.Segment, sets []*rowset.Set) deletion.Rows {
	rows := deletion.Rows{}
	for i, set := range sets {
		if set != nil {
			rows[segments[i].ID] = set
		}
	}
	return rows
}
