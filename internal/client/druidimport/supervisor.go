package druidimport

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const (
	supervisorsPath = "/druid/indexer/v1/supervisor"
	supervisorPath  = supervisorsPath + "/{}"
)

type supervisor struct {
	ID   string
	Spec json.RawMessage

	kind, source     string
	suspended        bool
	startsAtEarliest bool
}

// offsets has, for each partition, the next to be read.
type offsets map[string]int64

// supervisorsOf lists a side's supervisors by the table that they feed.
func supervisorsOf(ctx context.Context, side caller) (map[string][]supervisor, error) {
	var all []supervisor
	if err := side.Do(ctx, get(supervisorsPath+"?full"), &all); err != nil {
		return nil, err
	}
	byTable := map[string][]supervisor{}
	for _, s := range all {
		type body struct {
			DataSchema struct{ DataSource string }
			IOConfig   struct {
				Topic, TopicPattern string
				UseEarliestOffset   spec.Bool
			}
		}
		var given struct {
			Type      string
			Suspended spec.Bool
			Spec      *body
			body
		}
		if err := json.Unmarshal(s.Spec, &given); err != nil {
			return nil, fmt.Errorf("read the spec of the supervisor [%s]: %w", s.ID, err)
		}
		inner := cmp.Or(given.Spec, &given.body)
		s.kind, s.suspended = given.Type, bool(given.Suspended)
		s.source, s.startsAtEarliest = cmp.Or(inner.IOConfig.TopicPattern, inner.IOConfig.Topic), bool(inner.IOConfig.UseEarliestOffset)
		if table := inner.DataSchema.DataSource; table != "" { // those that only compact have none
			byTable[table] = append(byTable[table], s)
		}
	}
	return byTable, nil
}

// status is what Druid reports of a supervisor.
type status struct {
	GenerationTime time.Time
	Payload        struct {
		Suspended                    bool
		ActiveTasks, PublishingTasks []struct{}
		LatestOffsets, MinimumLag    offsets
		OffsetsLastUpdated           time.Time
	}
}

// idleStatus returns the status of a supervisor that can commit nothing more.
func (d druid) idleStatus(ctx context.Context, table, id string) (s status, err error) {
	// A supervisor that was just suspended has yet to find its own tasks, so its word is not enough.
	var tasks []struct{ StatusCode string }
	if err := d.Do(ctx, get("/druid/indexer/v1/tasks?type=index_kafka&datasource="+url.QueryEscape(table)), &tasks); err != nil {
		return s, err
	}
	if err := d.Do(ctx, get(supervisorPath+"/status", id), &s); err != nil {
		return s, err
	}
	busy := len(s.Payload.ActiveTasks)+len(s.Payload.PublishingTasks) > 0
	for _, task := range tasks {
		busy = busy || task.StatusCode != "SUCCESS" && task.StatusCode != "FAILED"
	}
	switch {
	case !s.Payload.Suspended:
		return s, errs.New(errs.Conflict, "someone has resumed the supervisor [%s] in Druid", id)
	case busy:
		return s, notYet{fmt.Errorf("the tasks of Druid's supervisor [%s] have not finished publishing", id)}
	}
	return s, nil
}

// committedOffsets reads them from the status of a supervisor that was idle at a moment of Druid's clock.
// Druid shows them nowhere, but while suspended it gives the lag behind the topic's end from them.
func (m *importer) committedOffsets(ctx context.Context, table string, s supervisor, idleAt time.Time) (committed offsets, err error) {
	var ends offsets
	read := func() (offsets, error) {
		status, err := m.druid.idleStatus(ctx, table, s.ID)
		if err != nil {
			return nil, err
		}
		ends = status.Payload.LatestOffsets
		found := offsets{}
		for partition, end := range ends {
			if lag, known := status.Payload.MinimumLag[partition]; known {
				found[partition] = end - lag
			}
		}
		if len(found) == 0 || len(found) < len(ends) || !status.Payload.OffsetsLastUpdated.After(idleAt) {
			return nil, notYet{fmt.Errorf("the supervisor [%s] has not reported its offsets since its tasks ended", s.ID)}
		}
		return found, nil
	}
	// The end and the lag are not taken at one instant, so two readings must agree.
	err = m.await(ctx, m.Patience, func() (err error) {
		if committed, err = read(); err != nil {
			return err
		}
		again, err := read()
		if err == nil && !maps.Equal(again, committed) {
			err = notYet{fmt.Errorf("the offsets of the supervisor [%s] are still changing", s.ID)}
		}
		return err
	})
	if err == nil && !s.startsAtEarliest && committed.allZero() && !ends.allZero() {
		err = errs.New(errs.Conflict, "the supervisor [%s] has committed no offsets, and would skip what its topic holds; let it run in Druid until it has published", s.ID)
	}
	return committed, err
}

func (o offsets) allZero() bool {
	for _, offset := range o {
		if offset != 0 {
			return false
		}
	}
	return true
}
