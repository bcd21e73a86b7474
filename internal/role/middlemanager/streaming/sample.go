package streaming

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// maxSampledPartitions are read at once.
const maxSampledPartitions = 16

// SampleStream reads where a new supervisor would start. It waits for records only if that is the end.
func (m *Manager) SampleStream(ctx context.Context, tenant metadata.Tenant, request *spec.Sample) (*pipeline.Sampler, error) {
	settings, err := m.supervisorSettings(m.site.Catalog.Snapshot(), &metadata.Supervisor{Tenant: tenant, Spec: request.Supervisor})
	if err != nil {
		return nil, err
	}
	config := settings.compiled.Config
	config.Rules = m.site.Rules.For(m.site.Catalog.Current(ctx), tenant, request.Table)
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
