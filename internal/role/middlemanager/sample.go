package middlemanager

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// maxSampledPartitions are read at once.
const maxSampledPartitions = 16

// Sample tries a spec on the first records of its input. It stores nothing, and works whether or not the role runs.
func (m *MiddleManager) Sample(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (pipeline.Sample, error) {
	read := m.sampleTask
	if request.Task == nil {
		read = m.sampleStream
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

func (m *MiddleManager) sampleTask(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (*pipeline.Sampler, error) {
	task := request.Task
	stored := &storedRows{historicals: m.config.Historicals, snapshot: m.config.Catalog.Current(ctx), tenant: tenant}
	defer stored.release()
	p, err := m.compile(pipeline.Config{Schema: task.Schema, Format: task.Format, Rules: m.config.Rules.For(stored.snapshot, tenant, request.Table)}, stored.snapshot.Lookups(tenant))
	if err != nil {
		return nil, err
	}
	sampler, err := pipeline.NewSampler(p.Config, request.Rows)
	if err != nil {
		return nil, err
	}
	inputs, err := source.List(ctx, task.Source, stored)
	if err != nil {
		return sampler, err
	}
	return sampler, sampler.AddInputs(ctx, inputs)
}

// sampleStream reads where a new supervisor would start. It waits for records only if that is the end.
func (m *MiddleManager) sampleStream(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (*pipeline.Sampler, error) {
	settings, err := m.supervisorSettings(m.config.Catalog.Snapshot(), &metadata.Supervisor{Tenant: tenant, Spec: request.Supervisor})
	if err != nil {
		return nil, err
	}
	config := settings.compiled.Config
	config.Rules = m.config.Rules.For(m.config.Catalog.Current(ctx), tenant, request.Table)
	sampler, err := pipeline.NewSampler(config, request.Rows)
	if err != nil {
		return nil, err
	}
	log, err := m.openLog(settings.connection)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	partitions, err := log.Partitions(ctx)
	if err != nil {
		return sampler, err
	}
	var mutex sync.Mutex
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(maxSampledPartitions)
	for _, partition := range partitions {
		group.Go(func() error {
			err := samplePartition(reading, log, partition, settings, func(records []pipeline.Record) error {
				mutex.Lock()
				defer mutex.Unlock()
				if sampler.Full() {
					enough()
					return nil
				}
				return sampler.AddRecords(records)
			})
			if ctx.Err() != nil { // the sample is full, or its time is up
				return nil
			}
			return err
		})
	}
	return sampler, group.Wait()
}

func samplePartition(ctx context.Context, log stream.Log, partition stream.Partition, settings *settings, add func([]pipeline.Record) error) error {
	bounds, err := log.Bounds(ctx, partition)
	from := bounds.Start(settings.fromLatest)
	var batch stream.Batch
	for ; err == nil && (settings.fromLatest || from.Token != "" || from.Offset < bounds.Latest); from = batch.After() {
		if err = log.Fetch(ctx, partition, from, &batch); err != nil {
			break
		}
		var records []pipeline.Record
		for _, record := range batch.Records {
			records = append(records, withContent(blankRecord(settings, partition), &record))
		}
		err = add(records)
	}
	return err
}
