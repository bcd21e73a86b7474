package segment

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const benchRows = 700 * vector.BatchRows

// adEvents is a day of advertising events: 18 strings of 3 to a million values, and 6 numbers.
var adEvents = sync.OnceValue(func() (batches []Batch) {
	r := rand.New(rand.NewPCG(1, 2))
	sizes := []int{3, 12, 200, 4000, 60000, 5, 8, 20, 5000, 150000, 800, 20000, 8, 4, 26, 2, 6}
	names := make([]string, slices.Max(sizes))
	for i := range names {
		for range 3 + r.IntN(3) {
			names[i] += string([]byte{"bcdfghklmnprstvz"[r.IntN(16)], "aeiou"[r.IntN(5)]})
		}
	}
	for first := 0; first < benchRows; first += vector.BatchRows {
		batch := Batch{Times: make([]int64, vector.BatchRows)}
		for i := range batch.Times {
			batch.Times[i] = 1700000000000 + int64(first+i)*60 + r.Int64N(5000)
		}
		add := func(t types.Type, value func() any) {
			column := vector.NewBuilder(t)
			for range vector.BatchRows {
				column.AppendValue(value())
			}
			batch.Leaves = append(batch.Leaves, Leaf{Path: []string{fmt.Sprintf("%v%d", t, len(batch.Leaves))}, Values: column.Vector()})
		}
		for _, size := range sizes {
			add(types.String, func() any { return names[int(math.Pow(float64(size+1), r.Float64()))-1] })
		}
		add(types.String, func() any { return fmt.Sprintf("%016x", uint64(math.Pow(r.Float64(), 2)*1250000)*0x9E3779B97F4A7C15) })
		add(types.Double, func() any { return math.Round(100*math.Exp(0.2+0.8*r.NormFloat64())) / 100 })
		add(types.Double, func() any { return pickOne[any](r, nil, math.Round(1e4*math.Exp(0.8*r.NormFloat64()))/1e4) })
		for _, share := range []float64{0.4, 0.45, 0.02} {
			add(types.Long, func() any { return types.FromBool(r.Float64() < share) })
		}
		add(types.Long, func() any { return int64(math.Exp(3.5 + 0.7*r.NormFloat64())) })
		batches = append(batches, batch)
	}
	return batches
})

// logLines is one column of messages, most of them distinct, that share long prefixes.
var logLines = sync.OnceValue(func() (batches []Batch) {
	r := rand.New(rand.NewPCG(1, 2))
	for range benchRows / vector.BatchRows {
		column := vector.NewBuilder(types.String)
		for range vector.BatchRows {
			line := fmt.Sprintf("Handled /v1/%x for order %d in %d ms", uint32(math.Pow(960, r.Float64()))*2654435761, r.IntN(5e7), r.IntN(99))
			column.AppendValue(pickOne(r, line, line, "Health check passed"))
		}
		batches = append(batches, Batch{Times: make([]int64, vector.BatchRows), Leaves: []Leaf{{Path: []string{"line"}, Values: column.Vector()}}})
	}
	return batches
})

func builderOf(batches []Batch) *Builder {
	b := NewBuilder(BuilderOptions{})
	for _, batch := range batches {
		b.Append(batch)
	}
	return b
}

func reportPerRow(b *testing.B, sizeBytes int64) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row")
	b.ReportMetric(float64(sizeBytes)/benchRows, "bytes/row")
}

func BenchmarkWrite(b *testing.B) {
	for name, batches := range map[string]func() []Batch{"ads": adEvents, "logs": logLines} {
		var builder *Builder
		b.Run(name+"/append", func(b *testing.B) {
			for input := batches(); b.Loop(); {
				builder = builderOf(input)
			}
			reportPerRow(b, builder.SizeBytes())
		})
		b.Run(name+"/seal", func(b *testing.B) {
			if builder == nil {
				builder = builderOf(batches())
			}
			var summary Summary
			for b.Loop() {
				summary, _ = Seal(io.Discard, []*Builder{builder}, SealOptions{})
			}
			reportPerRow(b, summary.SizeBytes)
		})
	}
}

func BenchmarkAppendOneRow(b *testing.B) {
	builder, batch := NewBuilder(BuilderOptions{}), Batch{Times: []int64{0}}
	for i := range 12 {
		batch.Leaves = append(batch.Leaves, Leaf{Path: []string{fmt.Sprint("s", i)}, Values: vector.Of(types.String, "text")},
			Leaf{Path: []string{fmt.Sprint("n", i)}, Values: vector.Of(types.Double, 1.5)})
	}
	b.ReportAllocs()
	for b.Loop() {
		builder.Append(batch)
	}
}

func BenchmarkRead(b *testing.B) {
	builder, a := builderOf(adEvents()), new(vector.Arena)
	for name, reader := range map[string]Reader{"live": builder.Snapshot(benchRows), "sealed": sealed(b, SealOptions{}, builder)} {
		for _, path := range strings.Fields("__time string4 double18 double19 long22") {
			b.Run(name+"/"+path, func(b *testing.B) {
				for column := mustColumn(b, reader, path); b.Loop(); {
					for block := range benchRows / vector.BatchRows {
						a.Reset()
						column.Read(a, block, nil)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row")
			})
		}
	}
}

func BenchmarkDictionary(b *testing.B) {
	data, _ := sealBytes(b, SealOptions{}, builderOf(logLines()))
	open := func() vector.Domain {
		f, _ := OpenBytes(data)
		return mustColumn(b, f, "line").(Coded).Domain()
	}
	search := func(b *testing.B, domain func() vector.Domain) {
		size := domain().Size()
		for found := make(vector.Mask, vector.MaskWords(size)); b.Loop(); {
			domain().(vector.Searchable).Containing(found, 0, size, "timed out")
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/entry")
	}
	warm := open()
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			open()
		}
	})
	b.Run("cold search", func(b *testing.B) { search(b, open) })
	b.Run("warm search", func(b *testing.B) { search(b, func() vector.Domain { return warm }) })
	b.Run("warm decode", func(b *testing.B) {
		a, codes := new(vector.Arena), make([]uint32, vector.BatchRows)
		for i := range codes {
			codes[i] = rand.Uint32N(uint32(warm.Size()))
		}
		for b.Loop() {
			a.Reset()
			warm.Decode(a, codes)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(codes)), "ns/value")
	})
}
