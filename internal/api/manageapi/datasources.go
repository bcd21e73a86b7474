package manageapi

import (
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) datasourceRoutes() []api.Route {
	const all, one = coordinatorPath + "/datasources", coordinatorPath + "/datasources/{table}"
	return []api.Route{
		read("GET "+all, a.listDatasources),
		read("GET "+one, a.onTable(func(r *api.Request, t *metadata.Table) (any, error) {
			if r.Has("full") {
				return fullDatasource(t), nil
			}
			return a.datasourceTotals(t), nil
		})),
		read("GET "+one+"/tiers", a.onTable(a.tierNames)),
		read("GET "+one+"/intervals", a.onTable(datasourceIntervals)),
		read("GET "+one+"/intervals/{interval}", a.onTable(datasourceIntervals)),
		{Pattern: "GET " + one + "/loadstatus", Access: access.Read, Handle: a.datasourceLoadStatus},
		onOverlord(admin("DELETE "+one, a.dropDatasource)),
		admin("DELETE "+indexerPath+"/datasources/{table}", a.dropDatasource),
		read("GET "+coordinatorPath+"/loadstatus", func(r *api.Request) (any, error) {
			return a.loadStatus(r, a.tables(r), chrono.Eternity), nil
		}),
		read("GET "+coordinatorPath+"/intervals", a.allIntervals),
		read("GET "+coordinatorPath+"/intervals/{interval}", a.allIntervals),
	}
}

// tables lists the users' tables that have published segments, which are all that Druid's coordinator knows of.
func (a *API) tables(r *api.Request) []*metadata.Table {
	return slices.DeleteFunc(a.Catalog.Snapshot().Tables(r.Principal.Tenant), func(t *metadata.Table) bool {
		return len(t.Segments) == 0 || metadata.IsMonitoring(t.Name) || !r.Principal.CanRead(t.Name)
	})
}

func (a *API) published(r *api.Request, name string) (*metadata.Table, error) {
	if err := r.Principal.CheckRead(name); err != nil {
		return nil, err
	}
	table := a.Catalog.Snapshot().Table(r.Principal.Tenant, name)
	if table == nil || len(table.Segments) == 0 {
		return nil, errs.New(errs.NotFound, "no segment has been published for [%s]", name)
	}
	return table, nil
}

func (a *API) onTable(answer func(*api.Request, *metadata.Table) (any, error)) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		table, err := a.published(r, r.PathValue("table"))
		if err != nil {
			return nil, err
		}
		return answer(r, table)
	}
}

// namesWithUnused lists the tables that have segments, or that would have if those were marked used.
func (a *API) namesWithUnused(r *api.Request) (any, error) {
	names := []string{}
	for _, table := range a.Catalog.Snapshot().Tables(r.Principal.Tenant) {
		listed := len(table.Segments) > 0
		if !listed {
			var err error
			if listed, err = a.Catalog.HasDisabled(r.Context(), table); err != nil {
				return nil, err
			}
		}
		if listed && !metadata.IsMonitoring(table.Name) && r.Principal.CanRead(table.Name) {
			names = append(names, table.Name)
		}
	}
	return names, nil
}

func (a *API) listDatasources(r *api.Request) (any, error) {
	if r.Has("includeUnused") || r.Has("includeDisabled") {
		return a.namesWithUnused(r)
	}
	return mapped(a.tables(r), func(t *metadata.Table) any {
		switch {
		case r.Has("full"):
			return fullDatasource(t)
		case r.Has("simple"):
			return object{"name": t.Name, "properties": a.datasourceTotals(t)}
		}
		return t.Name
	}), nil
}

func fullDatasource(t *metadata.Table) object {
	return object{"name": t.Name, "properties": object{}, "segments": describeSegments(t, t.Segments, true)}
}

// totals is the size and number of some segments.
type totals struct {
	Size  int64 `json:"size"`
	Count int   `json:"count"`
}

func (t totals) plus(s *metadata.Segment) totals { return totals{t.Size + s.SizeBytes, t.Count + 1} }

func (a *API) datasourceTotals(t *metadata.Table) object {
	var (
		sum            totals
		replicatedSize int64
	)
	span, tiers := t.Segments[0].Chunk, a.tiersOf(t)
	for _, s := range t.Segments {
		sum, span.End = sum.plus(s), max(span.End, s.Chunk.End)
	}
	for _, tier := range tiers {
		replicatedSize += tier.ReplicatedSize
	}
	return object{
		"tiers": tiers,
		"segments": object{
			"size": sum.Size, "replicatedSize": replicatedSize, "count": sum.Count,
			"minTime": chrono.FormatISO(span.Start), "maxTime": chrono.FormatISO(span.End),
		},
	}
}

// segmentsWithin returns the segments that lie wholly inside the request's interval, if it has one.
func segmentsWithin(r *api.Request, t *metadata.Table) ([]*metadata.Segment, error) {
	within, err := intervalOr(r.PathValue("interval"))
	return slices.DeleteFunc(slices.Clone(t.Segments), func(s *metadata.Segment) bool { return !within.Covers(s.Chunk) }), err
}

func datasourceIntervals(r *api.Request, t *metadata.Table) (any, error) {
	segments, err := segmentsWithin(r, t)
	switch {
	case r.Has("full"):
		byChunk := map[chrono.Interval]object{}
		for _, s := range segments {
			if byChunk[s.Chunk] == nil {
				byChunk[s.Chunk] = object{}
			}
			byChunk[s.Chunk][s.DruidID(t.Name)] = object{"metadata": describeSegment(t, s)}
		}
		return byChunk, err
	case r.Has("simple"):
		byChunk := map[chrono.Interval]totals{}
		for _, s := range segments {
			byChunk[s.Chunk] = byChunk[s.Chunk].plus(s)
		}
		return byChunk, err
	case r.PathValue("interval") != "":
		return describeSegments(t, segments, false), err
	}
	slices.Reverse(segments)
	return slices.Compact(mapped(segments, func(s *metadata.Segment) chrono.Interval { return s.Chunk })), err
}

func (a *API) allIntervals(r *api.Request) (any, error) {
	var sum totals
	byChunk, byTable := map[chrono.Interval]totals{}, map[chrono.Interval]map[string]totals{}
	for _, t := range a.tables(r) {
		segments, err := segmentsWithin(r, t)
		if err != nil {
			return nil, err
		}
		for _, s := range segments {
			if byTable[s.Chunk] == nil {
				byTable[s.Chunk] = map[string]totals{}
			}
			sum, byChunk[s.Chunk], byTable[s.Chunk][t.Name] = sum.plus(s), byChunk[s.Chunk].plus(s), byTable[s.Chunk][t.Name].plus(s)
		}
	}
	switch {
	case r.Has("full") || r.PathValue("interval") == "":
		return byTable, nil
	case r.Has("simple"):
		return byChunk, nil
	}
	return sum, nil
}

func (a *API) dropDatasource(r *api.Request) (any, error) {
	if r.Has("kill") || r.Has("interval") {
		return nil, errs.New(errs.Unsupported, "kill and interval are not supported when dropping a table")
	}
	segments, err := a.Overlord.DropTable(r.Context(), r.Principal.Tenant, r.PathValue("table"))
	return changedSegments(segments), err
}
