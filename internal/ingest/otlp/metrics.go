package otlp

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/ogham-db/ogham/internal/types"
)

func (w *writer) metrics(r Request) error {
	metrics, err := decode(r, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics, new(pmetric.JSONUnmarshaler).UnmarshalMetrics)
	if err != nil {
		return err
	}
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			shared := w.describe(origin{resource.Resource(), scope.Scope(), resource.SchemaUrl(), scope.SchemaUrl()})
			for _, metric := range scope.Metrics().All() {
				w.metric(shared, metric)
			}
		}
	}
	return nil
}

func (w *writer) metric(shared []byte, metric pmetric.Metric) {
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		points(w, shared, metric, "gauge", metric.Gauge().DataPoints(), w.numberPoint)
	case pmetric.MetricTypeSum:
		sum := metric.Sum()
		points(w, shared, metric, "sum", sum.DataPoints(), func(p pmetric.NumberDataPoint) {
			w.numberPoint(p)
			w.temporality(sum.AggregationTemporality())
			w.boolean("monotonic", sum.IsMonotonic())
		})
	case pmetric.MetricTypeHistogram:
		histogram := metric.Histogram()
		points(w, shared, metric, "histogram", histogram.DataPoints(), func(p pmetric.HistogramDataPoint) {
			w.population(p, histogram.AggregationTemporality())
			list(w, "bounds", p.ExplicitBounds(), w.number)
			list(w, "bucket_counts", p.BucketCounts(), w.bucket)
		})
	case pmetric.MetricTypeExponentialHistogram:
		histogram := metric.ExponentialHistogram()
		points(w, shared, metric, "exponential_histogram", histogram.DataPoints(), func(p pmetric.ExponentialHistogramDataPoint) {
			w.population(p, histogram.AggregationTemporality())
			w.exponentialBuckets(p)
		})
	case pmetric.MetricTypeSummary:
		points(w, shared, metric, "summary", metric.Summary().DataPoints(), w.summaryPoint)
	default: // it has no points
	}
}

// point is what the points of all metrics have.
type point interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

func points[P point](w *writer, shared []byte, metric pmetric.Metric, kind string, all sequence[P], own func(P)) {
	for _, p := range all.All() {
		w.row(p.Timestamp(), shared, func() {
			w.text("name", metric.Name())
			w.text("type", kind)
			w.textOrNull("unit", metric.Unit())
			w.attributes(p.Attributes(), 0)
			if p.Flags().NoRecordedValue() { // it marks the end of a series, and its numbers mean nothing
				w.null("value")
			} else {
				own(p)
			}
			w.textOrNull("description", metric.Description())
			w.objectIfAny("metadata", metric.Metadata())
			w.nanos("time_ns", p.Timestamp())
			w.nanos("start_time_ns", p.StartTimestamp())
			w.countIfAny("flags", uint32(p.Flags()))
		})
	}
}

func (w *writer) temporality(temporality pmetric.AggregationTemporality) {
	w.enum("temporality", int32(temporality), "unspecified", "delta", "cumulative")
}

func (w *writer) numberPoint(p pmetric.NumberDataPoint) {
	w.measurement(p, p.ValueType() == pmetric.NumberDataPointValueTypeInt, p.ValueType() == pmetric.NumberDataPointValueTypeDouble)
	objects(w, "exemplars", p.Exemplars(), w.exemplar)
}

type measurement interface {
	IntValue() int64
	DoubleValue() float64
}

// measurement writes every value as a double, and a whole one exactly too.
func (w *writer) measurement(m measurement, isInt, isDouble bool) {
	switch {
	case isInt:
		w.double("value", float64(m.IntValue()))
		w.long("value_int", m.IntValue())
	case isDouble:
		w.double("value", m.DoubleValue())
	default:
		w.null("value")
	}
}

func (w *writer) exemplar(e pmetric.Exemplar) {
	w.nanos("time_ns", e.Timestamp())
	w.measurement(e, e.ValueType() == pmetric.ExemplarValueTypeInt, e.ValueType() == pmetric.ExemplarValueTypeDouble)
	w.ids(e.TraceID(), e.SpanID())
	w.attributes(e.FilteredAttributes(), 0)
}

// population is what both kinds of histogram say of their values.
type population interface {
	Count() uint64
	Sum() float64
	HasSum() bool
	Min() float64
	HasMin() bool
	Max() float64
	HasMax() bool
	Exemplars() pmetric.ExemplarSlice
}

func (w *writer) population(p population, temporality pmetric.AggregationTemporality) {
	optional := func(name string, value float64, given bool) {
		if given {
			w.double(name, value)
		} else {
			w.null(name)
		}
	}
	w.long("count", int64(p.Count()))
	optional("sum", p.Sum(), p.HasSum())
	optional("min", p.Min(), p.HasMin())
	optional("max", p.Max(), p.HasMax())
	w.temporality(temporality)
	objects(w, "exemplars", p.Exemplars(), w.exemplar)
}

func (w *writer) bucket(count uint64) { w.out = types.AppendLong(w.out, int64(count)) }

func (w *writer) exponentialBuckets(p pmetric.ExponentialHistogramDataPoint) {
	w.long("scale", int64(p.Scale()))
	w.long("zero_count", int64(p.ZeroCount()))
	w.double("zero_threshold", p.ZeroThreshold())
	w.long("positive_offset", int64(p.Positive().Offset()))
	list(w, "positive_counts", p.Positive().BucketCounts(), w.bucket)
	w.long("negative_offset", int64(p.Negative().Offset()))
	list(w, "negative_counts", p.Negative().BucketCounts(), w.bucket)
}

func (w *writer) summaryPoint(p pmetric.SummaryDataPoint) {
	w.long("count", int64(p.Count()))
	w.double("sum", p.Sum())
	objects(w, "quantiles", p.QuantileValues(), func(q pmetric.SummaryDataPointValueAtQuantile) {
		w.double("quantile", q.Quantile())
		w.double("value", q.Value())
	})
}
