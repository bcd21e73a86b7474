package manageapi

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) segmentRoutes() []api.Route {
	const all, one = coordinatorPath + "/metadata/datasources", coordinatorPath + "/metadata/datasources/{table}"
	list := a.onTable(func(r *api.Request, t *metadata.Table) (any, error) {
		return describeSegments(t, t.Segments, r.Has("full")), nil
	})
	return []api.Route{
		read("GET "+all, a.listDatasources),
		read("GET "+one, a.onTable(func(_ *api.Request, t *metadata.Table) (any, error) { return fullDatasource(t), nil })),
		read("GET "+one+"/segments", list),
		read("GET "+coordinatorPath+"/datasources/{table}/segments", list),
		read("POST "+one+"/segments", a.onTable(segmentsInIntervals)),
		read("GET "+one+"/segments/{id}", a.onSegment(func(t *metadata.Table, s *metadata.Segment) any { return describeSegment(t, s) })),
		read("GET "+coordinatorPath+"/datasources/{table}/segments/{id}", a.onSegment(func(t *metadata.Table, s *metadata.Segment) any {
			servers := mapped(a.Inventory.Warm(s.ID), func(server discovery.Server) string { return server.Address })
			return object{"metadata": describeSegment(t, s), "servers": servers}
		})),
		read("GET "+coordinatorPath+"/metadata/segments", a.allSegments),
	}
}

func segmentsInIntervals(r *api.Request, t *metadata.Table) (any, error) {
	var intervals []chrono.Interval
	if err := r.ReadJSON(&intervals); err != nil {
		return nil, err
	}
	segments := slices.DeleteFunc(slices.Clone(t.Segments), func(s *metadata.Segment) bool { return !s.Shows(intervals...) })
	return describeSegments(t, segments, r.Has("full")), nil
}

func (a *API) onSegment(describe func(*metadata.Table, *metadata.Segment) any) func(*api.Request) (any, error) {
	return a.onTable(func(r *api.Request, t *metadata.Table) (any, error) {
		if found := (metadata.Selection{IDs: []string{r.PathValue("id")}}).Of(t); len(found) > 0 {
			return describe(t, found[0]), nil
		}
		return nil, errs.New(errs.NotFound, "[%s] has no segment [%s]", t.Name, r.PathValue("id"))
	})
}

func (a *API) allSegments(r *api.Request) (any, error) {
	if r.Has("includeOvershadowedStatus") || r.Has("includeRealtimeSegments") {
		return nil, errs.New(errs.Unsupported, "includeOvershadowedStatus and includeRealtimeSegments are not supported")
	}
	wanted, segments := r.URL.Query()["datasources"], []any{}
	for _, t := range a.tables(r) {
		if len(wanted) == 0 || slices.Contains(wanted, t.Name) {
			segments = append(segments, describeSegments(t, t.Segments, true)...)
		}
	}
	return segments, nil
}

// describeSegments gives ids, or whole descriptions.
func describeSegments(t *metadata.Table, segments []*metadata.Segment, full bool) []any {
	return mapped(segments, func(s *metadata.Segment) any {
		if full {
			return describeSegment(t, s)
		}
		return s.DruidID(t.Name)
	})
}

func describeSegment(t *metadata.Table, s *metadata.Segment) object {
	columns := slices.DeleteFunc(s.Summary.Schema.Names(), func(name string) bool { return name == types.TimeColumn })
	return object{
		"identifier": s.DruidID(t.Name), "dataSource": t.Name, "interval": s.Chunk, "version": s.Version(),
		"size": s.SizeBytes, "totalRows": s.Rows, "dimensions": strings.Join(columns, ","), "metrics": "",
		"loadSpec":  object{"type": "ogham", "key": s.Key},
		"shardSpec": object{"type": "numbered", "partitionNum": s.Number, "partitions": 0},
	}
}
