package coordinator

import (
	"encoding/json"
	"math"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// CompactionKind is the kind of setting that holds a table's compaction config.
const CompactionKind = "compaction"

// CompactionLimitsKey is where the catalog keeps the CompactionLimits. They are the whole cluster's.
var CompactionLimitsKey = metadata.SettingKey{Tenant: metadata.DefaultTenant, Kind: "coordinator", Name: "compaction"}

// CompactionConfig is Druid's config for a table's automatic compaction. A table without one has its segments merged.
type CompactionConfig struct {
	spec.Rewrite
	// SkipOffsetFromLatest spares the table's latest time. Unless it is given, only changes spare any, and a day.
	SkipOffsetFromLatest *chrono.Period
	text                 json.RawMessage
}

// ParseCompactionConfig reads a config. Nil gives the default.
func ParseCompactionConfig(text []byte) (config CompactionConfig, err error) {
	if text == nil {
		return config, nil
	}
	if config.Rewrite, err = spec.ParseRewrite(text); err != nil {
		return config, err
	}
	var own struct{ SkipOffsetFromLatest *chrono.Period }
	if err := json.Unmarshal(text, &own); err != nil {
		return config, errs.Invalid("skipOffsetFromLatest must be a period such as P1D: %v", err)
	}
	config.SkipOffsetFromLatest, config.text = own.SkipOffsetFromLatest, text
	return config, nil
}

// Check says what is wrong with the config's metrics and filter.
func (c CompactionConfig) Check(lookups []*metadata.Lookup) error {
	config := pipeline.Config{Schema: spec.PushSchema("any"), Lookups: metadata.EntriesByName(lookups)}
	config.Schema.Metrics, config.Schema.Filter = c.Metrics, c.Filter
	_, err := pipeline.New(config)
	return err
}

// CompactionLimits says how much automatic compaction runs at once.
type CompactionLimits struct {
	SlotRatio float64 `json:"compactionTaskSlotRatio"` // of all middle managers' task slots
	MaxSlots  int     `json:"maxCompactionTaskSlots"`  // zero turns it off
}

// CompactionLimitsOf returns the limits in force.
func CompactionLimitsOf(snapshot *metadata.Snapshot) CompactionLimits {
	limits, _ := readCompactionLimits(snapshot.Setting(CompactionLimitsKey)) // they were checked when stored
	return limits
}

func readCompactionLimits(layers ...json.RawMessage) (CompactionLimits, error) {
	return overlay(CompactionLimits{SlotRatio: 0.5, MaxSlots: math.MaxInt32}, layers)
}

// ChangeCompactionLimits returns the stored limits with the fields that a request names.
func ChangeCompactionLimits(stored, request json.RawMessage) (json.RawMessage, error) {
	limits, err := readCompactionLimits(stored, request)
	switch {
	case err != nil:
		return nil, err
	case limits.SlotRatio < 0 || limits.SlotRatio > 1 || limits.MaxSlots < 0:
		return nil, errs.Invalid("compactionTaskSlotRatio must be from 0 to 1, and maxCompactionTaskSlots cannot be negative")
	}
	return json.Marshal(limits)
}

// slots follows Druid, which runs one at least.
func (l CompactionLimits) slots(taskSlots int) int {
	return min(l.MaxSlots, max(int(l.SlotRatio*float64(taskSlots)), 1))
}
