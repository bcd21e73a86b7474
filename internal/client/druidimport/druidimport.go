// Package druidimport copies a Druid cluster's tables, rules and lookups to Ogham, and takes over its Kafka supervisors.
// It uses only the two public APIs, and rows pass through without being held.
//
// A time chunk is replaced in one commit, and counts as copied once its totals agree on both sides. Each step is
// written to a journal before or after it is taken, whichever makes it safe to stop there and run again. Rows that
// the journal does not account for are never replaced unasked. The only change made in Druid is to suspend a
// supervisor that is being taken over.
package druidimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

// Config says what to import.
type Config struct {
	Druid, Ogham *client.Client
	Journal      string   // the file that lets a later run resume
	Tables       []string // none means all
	Lookups      bool
	TakeOver     bool // the tables' supervisors
	// Overwrite replaces or removes the rows, rules and lookups in Ogham that differ from Druid's, whoever put them there.
	Overwrite bool
	Parallel  int           // chunks at once
	Patience  time.Duration // with each of Druid's queries, and each wait for it
	// Progress takes what is being done, and Result what came of it. They are called one at a time.
	Progress, Result func(line string)
}

const pollPeriod = time.Second

type object = map[string]any

type importer struct {
	Config
	druid   druid
	journal *journal
	talking sync.Mutex
}

// Run imports all that it can. Its error names each thing that it could not.
func Run(ctx context.Context, config Config) error {
	m := &importer{Config: config, druid: druid{config.Druid, config.Patience}}
	theirs, err := supervisorsOf(ctx, m.druid)
	if err != nil {
		return err
	}
	ours, err := supervisorsOf(ctx, m.Ogham)
	if err != nil {
		return err
	}
	tables, err := m.chooseTables(ctx, theirs)
	if err != nil {
		return err
	}
	if m.journal, err = openJournal(m.Journal); err != nil {
		return err
	}
	defer m.journal.close()

	var failures []error
	if m.Lookups { // first, because a supervisor's transforms may use them
		failures = append(failures, m.importLookups(ctx))
	}
	for _, name := range tables {
		t := &table{importer: m, name: name, theirs: theirs[name], ours: ours[name]}
		if err := t.run(ctx); err != nil {
			failures = append(failures, fmt.Errorf("table [%s]: %w", name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// chooseTables counts those too that a supervisor has yet to publish a segment of.
func (m *importer) chooseTables(ctx context.Context, supervised map[string][]supervisor) ([]string, error) {
	var all []string
	if err := m.druid.Do(ctx, get("/druid/coordinator/v1/metadata/datasources"), &all); err != nil {
		return nil, err
	}
	chosen := slices.AppendSeq(all, maps.Keys(supervised))
	for _, name := range m.Tables {
		if slices.Contains(chosen, name) {
			continue
		}
		// The list may be a minute old.
		if chunks, err := m.druid.chunks(ctx, name); err != nil || len(chunks) == 0 {
			return nil, cmp.Or(err, errs.Invalid("Druid has no table [%s]%s", name, errs.Suggest(name, chosen)))
		}
	}
	if len(m.Tables) > 0 {
		chosen = m.Tables
	}
	return slices.Compact(slices.Sorted(slices.Values(chosen))), nil
}

func (m *importer) tell(to func(string), format string, args ...any) {
	m.talking.Lock()
	defer m.talking.Unlock()
	to(fmt.Sprintf(format, args...))
}

// notYet is why something in Druid has to be waited for.
type notYet struct{ error }

// await tries until the outcome is anything but notYet, or patience is at an end.
func (m *importer) await(ctx context.Context, patience time.Duration, try func() error) error {
	for began, told := time.Now(), ""; ; {
		err := try()
		if _, waits := errors.AsType[notYet](err); !waits {
			return err
		}
		if time.Since(began) >= patience {
			return fmt.Errorf("after %v, %w", patience, err)
		}
		if told != err.Error() {
			told = err.Error()
			m.tell(m.Progress, "Waiting: %s.", told)
		}
		if !wait.For(ctx, min(pollPeriod, patience/100)) {
			return ctx.Err()
		}
	}
}

// caller is either side.
type caller interface {
	Do(ctx context.Context, r client.Request, result any) error
}

func get(path string, names ...string) client.Request {
	return client.Request{Method: http.MethodGet, Path: path, Names: names}
}

func post(body any, path string, names ...string) client.Request {
	return client.Request{Method: http.MethodPost, Path: path, Names: names, Body: body}
}
