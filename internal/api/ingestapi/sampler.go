package ingestapi

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// maxSamples run at once; further ones wait.
const maxSamples = 4

// Sampler tries a spec on the first records of its input.
type Sampler interface {
	Sample(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (pipeline.Sample, error)
}

// SamplerRoute returns Druid's sampler.
func SamplerRoute(sampler Sampler) api.Route {
	slots := semaphore.NewWeighted(maxSamples)
	return api.Route{Pattern: "POST /druid/indexer/v1/sampler", Access: access.Write, On: api.InCell, Handle: api.JSON(func(r *api.Request) (any, error) {
		body, err := r.ReadBody()
		if err = cmp.Or(r.Principal.CheckAccess(access.Read), err); err != nil { // a sample can show what lookups hold
			return nil, err
		}
		request, err := spec.ParseSample(body)
		if err != nil {
			return nil, err
		}
		if err := checkSample(r.Principal, request); err != nil {
			return nil, err
		}
		if err := slots.Acquire(r.Context(), 1); err != nil {
			return nil, err
		}
		defer slots.Release(1)
		sample, err := sampler.Sample(r.Context(), r.Principal.Tenant, request)
		return replyTo(sample), err
	})}
}

func checkSample(who access.Principal, request *spec.Sample) error {
	if request.Task == nil {
		supervisor, err := spec.ParseSupervisor(request.Supervisor)
		if err != nil {
			return err
		}
		return who.CheckReach(supervisor.Reach())
	}
	for _, table := range request.Task.Source.Tables() {
		if err := who.CheckRead(table); err != nil {
			return err
		}
	}
	return who.CheckReach(request.Task.Reach())
}

type sampleReply struct {
	Read       int           `json:"numRowsRead"`
	Indexed    int           `json:"numRowsIndexed"`
	Logical    []typedName   `json:"logicalDimensions"`
	Physical   []typedName   `json:"physicalDimensions"`
	Schema     []typedName   `json:"logicalSegmentSchema"`
	Data       []sampledJSON `json:"data"`
	Columns    types.Schema  `json:"columns"`              // ours: as a load's reply has them
	TimeColumn string        `json:"timeColumn,omitempty"` // ours
}

type typedName struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type sampledJSON struct {
	Input       json.RawMessage `json:"input,omitempty"`
	Raw         string          `json:"raw,omitempty"` // ours
	Parsed      json.RawMessage `json:"parsed,omitempty"`
	Unparseable bool            `json:"unparseable,omitempty"`
	Error       string          `json:"error,omitempty"`
}

func replyTo(sample pipeline.Sample) sampleReply {
	reply := sampleReply{
		Read: sample.Read, Indexed: sample.Indexed, Columns: sample.Columns, TimeColumn: sample.TimeColumn,
		Logical: []typedName{}, Physical: []typedName{}, Data: []sampledJSON{},
	}
	for _, column := range sample.Columns {
		native := column.Type.Native()
		reply.Schema = append(reply.Schema, typedName{column.Name, native})
		if column.Name == types.TimeColumn || slices.Contains(sample.Metrics, column.Name) {
			continue
		}
		dimension := typedName{column.Name, strings.ToLower(native)}
		if strings.Contains(native, "<") {
			dimension.Type = "auto"
		}
		reply.Logical, reply.Physical = append(reply.Logical, dimension), append(reply.Physical, dimension)
	}
	for _, row := range sample.Rows {
		reply.Data = append(reply.Data, sampledJSON{
			Input: objectJSON(row.Input), Raw: row.Raw, Parsed: objectJSON(row.Parsed), Unparseable: row.Problem != "", Error: row.Problem,
		})
	}
	return reply
}

func objectJSON(object map[string]any) json.RawMessage {
	if object == nil {
		return nil
	}
	return types.AppendJSON(nil, object)
}
