//go:build unix

package cluster

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	keyed    = "keyed"    // takes upserts, patches and deletes by push and from Kafka, and statements
	edited   = "edited"   // takes DELETE and UPDATE between pushes
	replaced = "replaced" // has three old days overwritten, while pushes add to today

	keysInLane = 300
	oldStart   = 1_704_067_200_000 // 2024-01-01
	oldDays    = 3
	dayMillis  = 86_400_000

	statementPause = 500 * time.Millisecond
)

// model is the rows that a lane should have. Its methods change them, and return the event or statement that does so.
type model struct {
	lane
	random   *rand.Rand
	n        int64 // counts changes
	appended totals
	rows     map[int64]row // by key: those that may change again
}

type row struct{ n, w int64 }

func newModel(l lane) *model {
	return &model{lane: l, random: rand.New(rand.NewPCG(1, uint64(l.name[0]))), rows: map[int64]row{}}
}

func (t totals) with(r row) totals {
	return totals{t.count + 1, t.keys + 1, t.sum + r.n*r.w, max(t.last, r.n)}
}

func (m *model) totals() totals {
	all := m.appended
	for _, r := range m.rows {
		all = all.with(r)
	}
	return all
}

func (m *model) event(millis, key int64, r row) []byte {
	return fmt.Appendf(nil, `{"timestamp": %d, "lane": %q, "k": %d, "n": %d, "w": %d}`+"\n", millis, m.name, key, r.n, r.w)
}

func (m *model) appendOne() []byte {
	m.n++
	m.appended = m.appended.with(row{m.n, 1})
	return m.event(time.Now().UnixMilli(), m.n, row{m.n, 1})
}

// insertOld adds a row under a new key, to one of the old days.
func (m *model) insertOld() []byte {
	m.n++
	m.rows[m.n] = row{m.n, 1 + m.random.Int64N(9)}
	return m.event(oldStart+m.n%oldDays*dayMillis, m.n, m.rows[m.n])
}

// changeKey upserts, patches or deletes. An upsert may move its row to another day.
func (m *model) changeKey() []byte {
	m.n++
	key := m.random.Int64N(keysInLane)
	switch old, exists := m.rows[key]; {
	case exists && m.n%5 == 0:
		delete(m.rows, key)
		return fmt.Appendf(nil, `{"__op": "delete", "lane": %q, "k": %d}`+"\n", m.name, key)
	case exists && m.n%5 == 1:
		m.rows[key] = row{m.n, old.w}
		return fmt.Appendf(nil, `{"__op": "patch", "lane": %q, "k": %d, "n": %d}`+"\n", m.name, key, m.n)
	}
	m.rows[key] = row{m.n, 1 + m.random.Int64N(9)}
	return m.event(oldStart+m.random.Int64N(2)*dayMillis, key, m.rows[key])
}

// A statement that seemed to fail may yet run, even after later steps. So each is written to change nothing then.

func (m *model) deleteOldest() string {
	last := m.n - 3*batchRows
	maps.DeleteFunc(m.rows, func(key int64, _ row) bool { return key <= last })
	return fmt.Sprintf("DELETE FROM %s WHERE lane = '%s' AND k <= %d", m.table, m.name, last)
}

func (m *model) updateEven() string {
	m.renumber(2)
	return fmt.Sprintf("UPDATE %s SET n = %d WHERE lane = '%s' AND MOD(k, 2) = 0 AND n < %[2]d", m.table, m.n, m.name)
}

func (m *model) replaceOld() string {
	m.renumber(1)
	const old = "__time >= TIMESTAMP '2024-01-01' AND __time < TIMESTAMP '2024-01-04'"
	return fmt.Sprintf("REPLACE INTO %s OVERWRITE WHERE %s SELECT __time, lane, k, GREATEST(n, %d) AS n, w FROM %[1]s WHERE %[2]s PARTITIONED BY DAY",
		m.table, old, m.n)
}

func (m *model) renumber(everyKey int64) {
	m.n++
	for key, r := range m.rows {
		if key%everyKey == 0 {
			m.rows[key] = row{m.n, r.w}
		}
	}
}

// startChanges begins the lanes whose rows do not only grow.
func (t *traffic) startChanges() {
	t.awaitRows("CREATE TABLE keyed (lane VARCHAR, k BIGINT, n BIGINT, w BIGINT, PRIMARY KEY (lane, k))", "")
	t.startTopic(keyed, 2, 1, (*model).changeKey)
	t.startPusher(lane{keyed, "pushes"}, (*model).changeKey)
	t.startPusher(lane{edited, "pushes"}, (*model).appendOne)
	t.startPusher(lane{replaced, "pushes"}, (*model).appendOne)
	for _, table := range []string{keyed, edited} {
		t.write(lane{table, "statements"}, byStatement, func(m *model) error {
			err := t.push(m, (*model).insertOld)
			if m.random.IntN(2) == 0 {
				t.state(m, "DELETE", m.deleteOldest())
			} else {
				t.state(m, "UPDATE", m.updateEven())
			}
			time.Sleep(statementPause)
			return err
		})
	}
	t.write(lane{replaced, "statements"}, byStatement, func(m *model) error {
		if m.n == 0 {
			return t.push(m, (*model).insertOld)
		}
		t.state(m, "REPLACE", m.replaceOld())
		time.Sleep(statementPause)
		return nil
	})
	t.startReaders(keyed, edited, replaced)
}

// startCompacting asks for one table after another to be merged, since leaders change too often to get round to it.
func (t *traffic) startCompacting() {
	const period = 4 * time.Second
	t.writers.Go(func() {
		for turn := 0; t.writing.Err() == nil; time.Sleep(period) {
			// A pile of them would keep statements waiting long after the faults have ended.
			const unfinished = "SELECT COUNT(*) FROM sys.tasks WHERE type = 'compact' AND status = 'RUNNING'"
			if turn++; t.expect(t.brokers[turn%2], "POST /druid/v2/sql", sqlRequest(unfinished), http.StatusOK, "[[0]]") != nil {
				continue
			}
			task := fmt.Sprintf(`{"type": "compact", "dataSource": %q,
				"ioConfig": {"type": "compact", "inputSpec": {"type": "interval", "interval": "2000-01-01/3000-01-01"}}}`, t.tables[turn%len(t.tables)])
			if t.expect(t.brokers[turn%2], "POST /druid/indexer/v1/task", task, http.StatusOK, "task") == nil {
				t.tally("compaction tasks")
			}
		}
	})
}

// state sends a statement as one step, to each broker in turn, until it succeeds.
func (t *traffic) state(m *model, kind, statement string) {
	const attemptTimeout = patience / 2
	step := t.announce(m.lane, m.totals())
	for attempt := step; t.Context().Err() == nil; attempt++ {
		ctx, cancel := context.WithTimeout(t.Context(), attemptTimeout)
		_, err := t.clients[attempt%2].Select(ctx, statement)
		if cancel(); err == nil {
			t.tally(kind + " on " + m.table)
			t.commit(m.lane, step)
			return
		}
		t.tally("statements that failed")
		t.refused(m.lane, err)
		time.Sleep(batchPause)
	}
}
