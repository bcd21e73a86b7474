package manageapi

import (
	"fmt"
	"maps"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

func supervisorState(s *metadata.Supervisor, status work.StreamStatus) object {
	state, detailed := status.State(s)
	return object{
		"id": s.ID, "dataSource": s.Table, "state": state, "detailedState": detailed,
		"healthy": len(status.Problems) == 0, "suspended": s.Suspended,
	}
}

func supervisorHealth(_ *metadata.Supervisor, status work.StreamStatus) (any, error) {
	if len(status.Problems) > 0 {
		return nil, errs.New(errs.Unavailable, "%s", strings.Join(mapped(status.Problems, func(p work.Problem) string { return p.Message }), "; "))
	}
	return object{"healthy": true}, nil
}

// readerID is what Druid would call a task.
func readerID(s *metadata.Supervisor, reader work.ReaderStatus) string {
	return fmt.Sprintf("index_%s_%s_%d_%s", s.Type, s.ID, reader.Group, reader.Server)
}

// shown gives a position as Druid does: Kafka's as a number, and Kinesis's as text.
func shown(position stream.Position) any {
	if position.Token != "" {
		return position.Token
	}
	return position.Offset
}

func byPartition(partitions map[stream.Partition]work.Progress, value func(work.Progress) any) object {
	values := object{}
	for partition, progress := range partitions {
		values[string(partition)] = value(progress)
	}
	return values
}

// progressOf leaves out the lag in messages for Kinesis, which does not count them.
func progressOf(s *metadata.Supervisor, partitions map[stream.Partition]work.Progress) object {
	described := object{
		"startingOffsets": byPartition(partitions, func(p work.Progress) any { return shown(p.Start) }),
		"currentOffsets":  byPartition(partitions, func(p work.Progress) any { return shown(p.Current) }),
		"lagMillis":       byPartition(partitions, func(p work.Progress) any { return p.LagMillis }),
	}
	if s.Type == "kafka" {
		described["lag"] = byPartition(partitions, func(p work.Progress) any { return p.Lag })
	}
	return described
}

func (a *API) supervisorStatus(s *metadata.Supervisor, status work.StreamStatus) (any, error) {
	now := chrono.FormatISO(a.Catalog.Now().UnixMilli())
	var lag, lagMillis int64
	for _, progress := range status.Partitions {
		lag, lagMillis = lag+progress.Lag, lagMillis+progress.LagMillis
	}
	payload, progress := supervisorState(s, status), progressOf(s, status.Partitions)
	maps.Copy(payload, object{
		"stream": s.Source, "partitions": len(status.Partitions), "replicas": s.Replicas, "rowStats": status.Rows,
		"currentOffsets": progress["currentOffsets"], "minimumLagMillis": progress["lagMillis"], "aggregateLagMillis": lagMillis,
		"publishingTasks": []object{},
		"activeTasks": mapped(status.Readers, func(reader work.ReaderStatus) object {
			task := progressOf(s, reader.Partitions)
			task["id"], task["type"], task["server"] = readerID(s, reader), "ACTIVE", reader.Server
			return task
		}),
		"recentErrors": mapped(status.Problems, func(problem work.Problem) object {
			return object{"timestamp": chrono.FormatISO(problem.SinceMillis), "message": problem.Message}
		}),
	})
	if s.Type == "kafka" && len(status.Readers) > 0 {
		payload["minimumLag"], payload["aggregateLag"] = progress["lag"], lag
		payload["latestOffsets"] = byPartition(status.Partitions, func(p work.Progress) any { return int64(p.Current.Offset) + p.Lag })
	}
	return object{"id": s.ID, "generationTime": now, "payload": payload}, nil
}

func supervisorStats(s *metadata.Supervisor, status work.StreamStatus) (any, error) {
	groups := map[int]object{}
	for _, reader := range status.Readers {
		averages := object{}
		for i, window := range work.RateWindows {
			averages[fmt.Sprintf("%.0fm", window.Minutes())] = reader.Rates[i]
		}
		if groups[reader.Group] == nil {
			groups[reader.Group] = object{}
		}
		groups[reader.Group][readerID(s, reader)] = object{
			"movingAverages": object{"buildSegments": averages}, "totals": object{"buildSegments": reader.Rows},
		}
	}
	return groups, nil
}
