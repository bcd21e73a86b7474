package spec

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	// minLagInterval and maxLagSamples bound what one supervisor can ask of the overlord.
	minLagInterval = 100 * time.Millisecond
	maxLagSamples  = 10_000
	longestMillis  = 1 << 40 // so that sums of durations do not overflow
)

// AutoScaler is a supervisor's autoScalerConfig, of Druid's strategy lagBased.
type AutoScaler struct {
	Min, Max int
	Start    int // zero unless the spec says how many tasks to begin with

	// Lag is sampled at each Interval from StartDelay on. The samples of the last Range are judged at each Period.
	StartDelay, Interval, Range, Period time.Duration
	Aggregate                           string // of the partitions' lags: SUM, MAX or AVERAGE
	Out, In                             Scaling
}

// Scaling is a change by Step tasks, once a Fraction of the samples is beyond a Threshold and the last change is Delay ago.
type Scaling struct {
	Threshold int64
	Fraction  float64
	Step      int
	Delay     time.Duration
}

type autoScalerJSON struct {
	EnableTaskAutoScaler                                              Bool
	AutoScalerStrategy, LagAggregate                                  string
	TaskCountMin, TaskCountMax, TaskCountStart                        Int
	LagCollectionIntervalMillis, LagCollectionRangeMillis             *Int
	ScaleActionStartDelayMillis, ScaleActionPeriodMillis              *Int
	MinTriggerScaleActionFrequencyMillis                              *Int
	MinScaleUpDelay, MinScaleDownDelay                                *chrono.Period
	ScaleOutThreshold, ScaleInThreshold, ScaleOutStep, ScaleInStep    *Int
	TriggerScaleOutFractionThreshold, TriggerScaleInFractionThreshold *json.Number
}

// ParseAutoScaler reads the autoScalerConfig of a supervisor's spec, and returns nil unless that is enabled.
// It is apart from ParseSupervisor so that no stored spec stops being read for a fault in it.
func ParseAutoScaler(data []byte) (*AutoScaler, error) {
	var envelope envelopeJSON[struct {
		TaskCount        Int
		AutoScalerConfig autoScalerJSON
	}]
	if err := decode(data, &envelope); err != nil {
		return nil, err
	}
	body, err := envelope.body()
	if err != nil || !body.IOConfig.AutoScalerConfig.EnableTaskAutoScaler {
		return nil, err
	}
	j := &body.IOConfig.AutoScalerConfig
	switch {
	case j.AutoScalerStrategy != "" && j.AutoScalerStrategy != "lagBased":
		return nil, unsupported("the autoScalerStrategy [%s] is not supported: use lagBased", j.AutoScalerStrategy)
	case j.TaskCountMin < 1 || j.TaskCountMax < j.TaskCountMin:
		return nil, errs.Invalid("autoScalerConfig needs a taskCountMin of at least 1, and a taskCountMax of at least that")
	case j.TaskCountStart != 0 && (j.TaskCountStart < j.TaskCountMin || j.TaskCountStart > j.TaskCountMax):
		return nil, errs.Invalid("autoScalerConfig's taskCountStart must be between taskCountMin and taskCountMax")
	}
	a := j.resolve()
	a.Start = readerCount(cmp.Or(j.TaskCountStart, body.IOConfig.TaskCount))
	return a, a.check()
}

func (j *autoScalerJSON) resolve() *AutoScaler {
	number := func(given *Int, fallback Int) Int { return *cmp.Or(given, &fallback) }
	duration := func(millis *Int, fallback Int) time.Duration {
		return time.Duration(min(max(number(millis, fallback), 0), longestMillis)) * time.Millisecond
	}
	delay := func(period *chrono.Period) time.Duration {
		if period != nil {
			return duration(nil, Int(period.Add(0, 1, nil)))
		}
		return duration(j.MinTriggerScaleActionFrequencyMillis, 600_000)
	}
	fraction := func(given *json.Number, fallback json.Number) float64 {
		value, _ := cmp.Or(given, &fallback).Float64() // one that is too large is infinite
		return value
	}
	return &AutoScaler{
		Min: readerCount(j.TaskCountMin), Max: readerCount(j.TaskCountMax), Aggregate: strings.ToUpper(cmp.Or(j.LagAggregate, "SUM")),
		StartDelay: duration(j.ScaleActionStartDelayMillis, 300_000), Interval: duration(j.LagCollectionIntervalMillis, 30_000),
		Range: duration(j.LagCollectionRangeMillis, 600_000), Period: duration(j.ScaleActionPeriodMillis, 60_000),
		Out: Scaling{
			int64(number(j.ScaleOutThreshold, 6_000_000)), fraction(j.TriggerScaleOutFractionThreshold, "0.3"),
			readerCount(number(j.ScaleOutStep, 2)), delay(j.MinScaleUpDelay),
		},
		In: Scaling{
			int64(number(j.ScaleInThreshold, 1_000_000)), fraction(j.TriggerScaleInFractionThreshold, "0.9"),
			readerCount(number(j.ScaleInStep, 1)), delay(j.MinScaleDownDelay),
		},
	}
}

func readerCount(n Int) int { return int(min(max(n, 0), mostReaders)) }

func (a *AutoScaler) check() error {
	switch {
	case a.Aggregate != "SUM" && a.Aggregate != "MAX" && a.Aggregate != "AVERAGE":
		return errs.Invalid("autoScalerConfig's lagAggregate must be SUM, MAX or AVERAGE, not [%s]", a.Aggregate)
	case a.Interval < minLagInterval:
		return errs.Invalid("autoScalerConfig's lagCollectionIntervalMillis must be at least %d", minLagInterval.Milliseconds())
	case a.Range/a.Interval > maxLagSamples:
		return errs.Invalid("autoScalerConfig's lagCollectionRangeMillis can be at most %d times lagCollectionIntervalMillis", maxLagSamples)
	case min(a.Out.Fraction, a.In.Fraction) < 0 || max(a.Out.Fraction, a.In.Fraction) > 1:
		return errs.Invalid("autoScalerConfig's triggerScaleOutFractionThreshold and triggerScaleInFractionThreshold must be between 0 and 1")
	}
	return nil
}

// Bound returns the nearest number of tasks that is allowed.
func (a *AutoScaler) Bound(tasks int) int { return min(max(tasks, a.Min), a.Max) }
