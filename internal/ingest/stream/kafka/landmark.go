package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Offsets begin again in a topic that is made anew, and are used again after an unclean election. So a position names
// the last record that was read, and after any break in reading that record is read again. Unlike topic ids and leader
// epochs, this needs nothing of the brokers, and accepts a copy of the topic that has kept its offsets.

// maxUnbrokenGap is the longest that two fetches may take together, with the pause between them, and be no break.
// It is above two long polls, and less than deleting a topic and filling it again takes.
const maxUnbrokenGap = 2 * time.Second

// trail remembers where and when the last fetch from each partition ended, unless it failed.
type trail struct {
	maxGap time.Duration
	steps  sync.Map // from place to step
}

type step struct {
	reached stream.Position
	began   time.Time
}

func newTrail() *trail { return &trail{maxGap: maxUnbrokenGap} }

// fetchOnTrail is fetchOnce with landmarks. It checks afterwards, so that the check speaks for what was fetched.
func (l *Log) fetchOnTrail(ctx context.Context, at place, start stream.Position, batch *stream.Batch) error {
	began := time.Now()
	stored, _ := l.trail.steps.LoadAndDelete(at)
	if err := l.fetchOnce(ctx, at, start, batch); err != nil {
		return err
	}
	if last, _ := stored.(step); start.Landmark.Sum != 0 && (last.reached != start || time.Since(last.began) >= l.trail.maxGap) {
		if err := l.checkLandmark(ctx, at, start.Landmark); err != nil {
			return err
		}
	}
	if batch.Landmark = start.Landmark; len(batch.Records) > 0 {
		batch.Landmark = landmarkOf(&batch.Records[len(batch.Records)-1])
	}
	l.trail.steps.Store(at, step{batch.After(), began})
	return nil
}

// landmarkOf sums what compaction leaves alone. Sums are stored, so this must not change.
func landmarkOf(record *stream.Record) stream.Landmark {
	sum := crc32.Checksum(stream.AppendField(be.AppendUint64(nil, uint64(record.TimestampMillis)), record.Key), castagnoli)
	return stream.Landmark{Offset: record.Offset, Sum: crc32.Update(sum, castagnoli, record.Value) | 1}
}

// checkLandmark fails if something else is in a record's place. One that has expired, or been compacted away, passes.
func (l *Log) checkLandmark(ctx context.Context, at place, landmark stream.Landmark) error {
	fetched, err := l.requestBatches(ctx, at, landmark.Offset, 1)
	// The broker is holding the client to a quota. Fetching all again would use that up each time.
	for err == nil && len(fetched.Batches) == 0 && fetched.HighWatermark == 0 {
		fetched, err = l.requestBatches(ctx, at, landmark.Offset, 1)
	}
	if errors.Is(err, kafkago.OffsetOutOfRange) {
		return nil
	} else if err != nil {
		return err
	}
	first, err := firstBatch(fetched.Batches)
	if err != nil {
		return err
	}
	found := stream.Batch{Next: landmark.Offset}
	if first != nil {
		if err := first.decodeRecords(&found); err != nil {
			return err
		}
	}
	if len(found.Records) > 0 && found.Records[0].Offset == landmark.Offset && landmarkOf(&found.Records[0]) != landmark {
		return fmt.Errorf("offset %d of %s no longer holds the record that was read from it: %w", landmark.Offset, at, stream.ErrRewritten)
	}
	return nil
}
