package ingestapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/rule"
)

const (
	typeField    = "eventType"
	defaultTable = "events"

	maxTablesInPush  = 100
	maxErrorsInReply = 10

	// Once some of a request's events are stored, the rest try this long to follow, which spares the client a repeat.
	maxFinishTime = 30 * time.Second
	finishPause   = 200 * time.Millisecond
)

// pushedByType is the reply to a push to several tables.
type pushedByType struct {
	work.Pushed
	Tables map[string]work.Pushed `json:"tables"`
}

// portion is the events of a request that go to one table.
type portion struct {
	push work.Push
	// lines has, for each line of the push, the request's line that it came from.
	lines  []int32
	pushed work.Pushed
	err    error
}

// remark is something to tell the client about one event.
type remark struct {
	line int
	text string
}

func (a *API) pushByType(w http.ResponseWriter, r *api.Request) error {
	body, release, err := a.receive(w, r, func(body []byte) (int64, error) { return 3 * int64(len(body)), nil })
	if err != nil {
		return err
	}
	defer release()
	portions, remarks, err := divide(r, body, rule.HidesSomewhere(a.catalog.Current(r.Context()), r.Principal.Tenant))
	if err != nil {
		return err
	}
	if err := a.pushAll(r.Context(), portions); err != nil {
		return err
	}
	reply := pushedByType{work.Pushed{Duplicate: len(portions) > 0}, map[string]work.Pushed{}}
	for _, p := range portions {
		remarks, p.pushed.Errors = append(remarks, p.remarks()...), nil
		reply.Tables[p.push.Table] = p.pushed
		reply.Accepted, reply.Rejected = reply.Accepted+p.pushed.Accepted, reply.Rejected+p.pushed.Rejected
		reply.Dropped, reply.Duplicate = reply.Dropped+p.pushed.Dropped, reply.Duplicate && p.pushed.Duplicate
	}
	slices.SortStableFunc(remarks, func(a, b remark) int { return cmp.Compare(a.line, b.line) })
	for _, remark := range remarks[:min(len(remarks), maxErrorsInReply)] {
		reply.Errors = append(reply.Errors, fmt.Sprintf("line %d: %s", remark.line, remark.text))
	}
	return api.WriteJSON(w, http.StatusOK, reply)
}

// divide sorts events by table. The default table gets those that name none, and so the malformed ones' rejects.
// If discreet, those lose their bytes, which may have been meant for a table with rules that hide.
func divide(r *api.Request, body []byte, discreet bool) (portions []*portion, remarks []remark, err error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, nil, errs.Invalid("the request has no events: send JSON lines or a JSON array")
	}
	byTable, fallback := map[string]*portion{}, cmp.Or(r.Header.Get(tableHeader), defaultTable)
	for event := range format.LabelJSON(body, typeField) {
		table := cmp.Or(event.Label, fallback)
		var fault error
		if event.NotText {
			fault = errs.Invalid("the %s is not a string", typeField)
		} else if event.Label != "" && byTable[table] == nil {
			fault = spec.CheckName(typeField, table)
		}
		if fault != nil {
			if table = fallback; len(remarks) < maxErrorsInReply {
				remarks = append(remarks, remark{event.Line, fmt.Sprintf("%v, so the event went to [%s]", fault, table)})
			}
		}
		p := byTable[table]
		if p == nil {
			if len(portions) == maxTablesInPush {
				return nil, nil, errs.New(errs.ResourceLimit, "line %d: one request may write to %d tables at most, so nothing was stored", event.Line, maxTablesInPush)
			}
			p = new(portion)
			if p.push, err = pushOf(r, strings.Clone(table)); err != nil {
				return nil, nil, fmt.Errorf("line %d: %w, so nothing was stored", event.Line, err)
			}
			byTable[p.push.Table], portions = p, append(portions, p)
		}
		if discreet && event.Fault != "" {
			event.Text = pipeline.AppendRefusal(nil, event.Fault)
		}
		p.add(event)
	}
	return portions, remarks, nil
}

func (p *portion) add(event format.Labeled) {
	text := bytes.TrimRight(event.Text, "\r\n")
	if len(p.lines) > 0 {
		p.push.Events = append(p.push.Events, '\n')
	}
	p.push.Events = append(p.push.Events, text...)
	for more := range 1 + bytes.Count(text, []byte("\n")) {
		p.lines = append(p.lines, int32(event.Line+more))
	}
}

// remarks returns the reasons for the portion's rejects, with the lines that the client knows.
func (p *portion) remarks() (remarks []remark) {
	for _, text := range p.pushed.Errors {
		line, reason := cutLine(text)
		remarks = append(remarks, remark{int(p.lines[min(max(line, 1), len(p.lines))-1]), reason})
	}
	return remarks
}

// cutLine takes apart one of work.Pushed's errors.
func cutLine(text string) (line int, reason string) {
	place, reason, _ := strings.Cut(text, ": ")
	line, err := strconv.Atoi(strings.TrimPrefix(place, "line "))
	if err != nil {
		return 0, text
	}
	return line, reason
}

// pushAll pushes side by side, so that the logs are synced together. It fails as overloaded only if nothing was stored.
func (a *API) pushAll(ctx context.Context, portions []*portion) error {
	var stored []string
	for pending, began := slices.Clone(portions), time.Now(); ; time.Sleep(finishPause) {
		var pushing sync.WaitGroup
		for _, p := range pending {
			pushing.Go(func() { p.pushed, p.err = a.Push(ctx, p.push) })
		}
		pushing.Wait()
		pending = slices.DeleteFunc(pending, func(p *portion) bool {
			if p.err == nil {
				stored = append(stored, p.push.Table)
			}
			return p.err == nil
		})
		if len(pending) == 0 {
			return nil
		}
		worst := slices.IndexFunc(pending, func(p *portion) bool { return errs.KindOf(p.err) != errs.Overloaded })
		switch err := pending[max(worst, 0)].err; {
		case len(stored) == 0:
			return err
		case worst >= 0:
			return fmt.Errorf("only the events for [%s] are known to be stored: %w", strings.Join(stored, "], ["), err)
		case time.Since(began) > maxFinishTime:
			return errs.New(errs.Unavailable, "only the events for [%s] were stored: %w", strings.Join(stored, "], ["), err)
		}
	}
}
