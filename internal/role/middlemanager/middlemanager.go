// Package middlemanager is the role that brings rows in. It only joins its parts, each of which imports none above it:
//
//   - streaming consumes streams and pushes, and serves their live rows;
//   - batch runs tasks, uploads and statements;
//   - compaction writes stored segments again;
//   - keys sees that a keyed table's rows never hold a key twice;
//   - staging makes the files that they all commit.
package middlemanager

import (
	"context"
	"errors"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/role/middlemanager/batch"
	"github.com/ogham-db/ogham/internal/role/middlemanager/compaction"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/role/middlemanager/streaming"
	"github.com/ogham-db/ogham/metadata"
)

// MiddleManager implements work.Worker, work.Intake, work.Compactor, serving.LiveHolder and join.Host.
type MiddleManager struct {
	*streaming.Manager
	*batch.Runner
	work.Compactor
	Keys *keys.Tables
}

// New returns a middle manager, which takes calls at once and must be run.
func New(site *staging.Site, streams streaming.Config, batches batch.Config) *MiddleManager {
	keyed := keys.New(site)
	consumers, compactor := streaming.New(site, keyed, streams), compaction.New(site, keyed)
	batches.PipelineOf = consumers.PipelineOf
	return &MiddleManager{Manager: consumers, Runner: batch.New(site, keyed, compactor, batches), Compactor: compactor, Keys: keyed}
}

// Sample tries a spec on the first records of its input. It stores nothing, and works whether or not the role runs.
func (m *MiddleManager) Sample(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (pipeline.Sample, error) {
	read := m.SampleTask
	if request.Task == nil {
		read = m.SampleStream
	}
	limited, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	sampler, err := read(limited, tenant, request)
	if err != nil && (sampler == nil || !errors.Is(err, context.DeadlineExceeded)) {
		return pipeline.Sample{}, err
	}
	sample, failure := sampler.Finish(ctx)
	if err != nil && sample.Read == 0 {
		return sample, errs.Invalid("no record could be read within samplerConfig.timeoutMs, %d", request.Timeout.Milliseconds())
	}
	return sample, failure
}
