package druidimport

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// The stages of a table's takeover, each noted in the journal before it begins.
const (
	// preparing: Ogham's supervisors are suspended and have read nothing, so all may be done again.
	preparing = "preparing"
	// starting: Ogham has the rows and the offsets that belong together, and may have read on. Nothing more is copied.
	starting = "starting"
	// started: whoever suspends Ogham's supervisors from now on means it.
	started = "started"
)

// maxCutovers bounds how often the last step is repeated because Druid's segments changed during it.
const maxCutovers = 5

// trialTime is how long Ogham may try to read a record of a topic, to show that it can reach it.
const trialTime = 10 * time.Second

func (t *table) stageSubject() string { return "takeover of " + t.name }

// finishTakeover deals with a table that a supervisor feeds in Ogham, where copying would replace streamed rows.
func (t *table) finishTakeover(ctx context.Context) (handedOver bool, err error) {
	stage := t.journal.noted(t.stageSubject())
	switch {
	case len(t.ours) == 0:
		return false, t.journal.note(t.stageSubject(), "")
	case stage == starting:
		return true, t.startOurs(ctx, t.ours)
	case stage == started:
		t.tell(t.Result, "%s: taken over earlier, and left as it is.", t.name)
		return true, nil
	}
	for _, s := range t.ours {
		if stage != preparing || !s.suspended {
			return false, errs.New(errs.Conflict, "the supervisor [%s] feeds it in Ogham, and this import did not start it; terminate it, or leave the table out", s.ID)
		}
	}
	return false, nil
}

// prepareTakeover gives Ogham the specs, suspended, so that one it cannot run is refused while Druid is untouched.
func (t *table) prepareTakeover(ctx context.Context) error {
	for _, s := range t.theirs {
		if s.kind != "kafka" {
			return errs.New(errs.Unsupported, "the supervisor [%s] is of type %s, and only kafka can be taken over", s.ID, s.kind)
		}
	}
	for _, s := range t.theirs {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(s.Spec, &fields); err != nil {
			return err
		}
		submitted := object{"id": s.ID, "suspended": true}
		for name, value := range fields {
			// Druid shows the three parts of "spec" beside it once more.
			repeated := fields["spec"] != nil && slices.Contains([]string{"dataSchema", "ioConfig", "tuningConfig"}, name)
			if submitted[name] == nil && !repeated {
				submitted[name] = value
			}
		}
		trial := maps.Clone(submitted)
		trial["samplerConfig"] = object{"numRows": 1, "timeoutMs": min(t.Patience, trialTime).Milliseconds()}
		if err := t.Ogham.Do(ctx, post(trial, "/druid/indexer/v1/sampler"), nil); err != nil {
			return fmt.Errorf("the supervisor [%s] would not run in Ogham, which tried its spec and its bootstrap.servers: %w", s.ID, err)
		}
		if err := t.journal.note(t.stageSubject(), preparing); err != nil {
			return err
		}
		if err := t.Ogham.Do(ctx, post(submitted, supervisorsPath), nil); err != nil {
			return fmt.Errorf("the supervisor [%s]: %w", s.ID, err)
		}
	}
	return nil
}

// takeOver moves all of the table's supervisors at once, since nothing can be copied after the first has started.
func (t *table) takeOver(ctx context.Context) ([]chunk, error) {
	chunks, err := t.cutOver(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; Druid's supervisor may be left suspended, so run this again or resume it there", err)
	}
	if err := t.journal.note(t.stageSubject(), starting); err != nil {
		return nil, err
	}
	return chunks, t.startOurs(ctx, t.theirs)
}

// cutOver stops Druid reading, and leaves Ogham with its rows and the offsets that they end at.
func (t *table) cutOver(ctx context.Context) ([]chunk, error) {
	current, err := supervisorsOf(ctx, t.druid) // the copying may have taken hours
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(current[t.name], t.theirs, func(a, b supervisor) bool { return a.ID == b.ID && sameJSON(a.Spec, b.Spec) }) {
		return nil, errs.New(errs.Conflict, "its supervisors have changed in Druid since this run began")
	}
	for _, s := range t.theirs {
		if !s.suspended {
			if err := t.druid.Do(ctx, post(nil, supervisorPath+"/suspend", s.ID), nil); err != nil {
				return nil, err
			}
			t.tell(t.Result, "%s: suspended the supervisor [%s] in Druid.", t.name, s.ID)
		}
	}
	for range maxCutovers {
		idleAt, err := t.awaitIdle(ctx)
		if err != nil {
			return nil, err
		}
		chunks, err := t.catchUp(ctx)
		if err != nil {
			return nil, err
		}
		if err := t.copyOffsets(ctx, idleAt); err != nil {
			return nil, err
		}
		// Druid commits offsets with segments, so if these are the same, the offsets were theirs.
		after, err := t.druid.chunks(ctx, t.name)
		if err != nil || slices.EqualFunc(chunks, after, chunk.same) {
			return chunks, err
		}
	}
	return nil, errs.New(errs.Conflict, "another job keeps changing its segments in Druid")
}

// awaitIdle returns a moment, by Druid's clock, at which none of the supervisors had a task.
func (t *table) awaitIdle(ctx context.Context) (idleAt time.Time, err error) {
	err = t.await(ctx, t.Patience, func() error {
		for _, s := range t.theirs {
			status, err := t.druid.idleStatus(ctx, t.name, s.ID)
			if err != nil {
				return err
			}
			idleAt = status.GenerationTime
		}
		return nil
	})
	return idleAt, err
}

func (t *table) copyOffsets(ctx context.Context, idleAt time.Time) error {
	for _, s := range t.theirs {
		committed, err := t.committedOffsets(ctx, t.name, s, idleAt)
		if err != nil {
			return err
		}
		// Those of an earlier attempt go first, as they may lack a partition.
		if err := t.Ogham.Do(ctx, post(nil, supervisorPath+"/reset", s.ID), nil); err != nil {
			return err
		}
		body := object{"partitions": object{"stream": s.source, "partitionOffsetMap": committed}}
		if err := t.Ogham.Do(ctx, post(body, supervisorPath+"/resetOffsets", s.ID), nil); err != nil {
			return err
		}
		text, _ := json.Marshal(committed) // numbers always can be
		t.tell(t.Result, "%s: Druid's supervisor [%s] committed the offsets %s.", t.name, s.ID, text)
	}
	return nil
}

func (t *table) startOurs(ctx context.Context, supervisors []supervisor) error {
	for _, s := range supervisors {
		if err := t.Ogham.Do(ctx, post(nil, supervisorPath+"/resume", s.ID), nil); err != nil {
			return err
		}
	}
	for _, s := range supervisors {
		if err := t.await(ctx, t.Patience, func() error { return t.checkReading(ctx, s.ID) }); err != nil {
			return err
		}
		t.tell(t.Result, "%s: the supervisor [%s] reads on in Ogham from Druid's offsets.", t.name, s.ID)
	}
	return t.journal.note(t.stageSubject(), started)
}

func (t *table) checkReading(ctx context.Context, id string) error {
	var status struct {
		Payload struct {
			DetailedState string
			RecentErrors  []struct{ Message string }
		}
	}
	switch err := t.Ogham.Do(ctx, get(supervisorPath+"/status", id), &status); {
	case err != nil:
		return err
	case len(status.Payload.RecentErrors) > 0:
		return notYet{fmt.Errorf("the supervisor [%s] has its offsets in Ogham, but cannot read: %s", id, status.Payload.RecentErrors[0].Message)}
	case status.Payload.DetailedState != "RUNNING":
		return notYet{fmt.Errorf("the supervisor [%s] is starting in Ogham", id)}
	}
	return nil
}
