// Package datasketches_test checks our sketches against the Java libraries, in both directions.
package datasketches_test

import (
	"encoding/base64"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/hyperunique"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/kmv"
	"github.com/ogham-db/ogham/internal/sketch/murmur"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/ranks"
	"github.com/ogham-db/ogham/internal/sketch/registers"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
)

// sample is a sketch that Java made of a known stream, and what Java finds in it.
type sample struct {
	name        string
	size, count int
	image       []byte
	figures     []float64
}

func (s sample) String() string { return fmt.Sprintf("%s(%d) of %d values", s.name, s.size, s.count) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseFigures(fields []string) (figures []float64) {
	for _, field := range fields {
		figures = append(figures, must(strconv.ParseFloat(field, 64)))
	}
	return figures
}

func parseSamples(text string) (samples []sample) {
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		samples = append(samples, sample{
			f[0], must(strconv.Atoi(f[1])), must(strconv.Atoi(f[2])),
			must(base64.StdEncoding.DecodeString(f[3])), parseFigures(f[4:]),
		})
	}
	return samples
}

func fixtures() []sample { return parseSamples(string(must(os.ReadFile("testdata/java.txt")))) }

// hashStream hashes the values of Interop.stream.
func hashStream[H any](count int, text func(string) H, longs func([]H, []int64)) (hashes []H) {
	long := func(value int64) H {
		var hash [1]H
		longs(hash[:], []int64{value})
		return hash[0]
	}
	for i := range count {
		hashes = append(hashes, []H{
			text(fmt.Sprintf("value %dé😀", i)), long(int64(-i)), long(murmur.DoubleBits(float64(i) / 4)),
		}[i%3])
	}
	return hashes
}

// build makes our own sketch of a sample's stream.
func build(s sample, target hll.Target) types.Sketch {
	var summary ranks.Sketch
	switch s.name {
	case hll.Name:
		array := registers.New(s.size)
		array.AddCoupons(hashStream(s.count, hll.CouponOfString, hll.CouponsOfLongs))
		return hll.New(array, target)
	case hyperunique.Name:
		array := registers.New(s.size)
		array.AddCoupons(hashStream(s.count, hyperunique.CouponOfUTF8, hyperunique.CouponsOfLongs))
		return hyperunique.New(array)
	case theta.Name:
		union := kmv.NewUnion(1<<s.size, 0)
		for _, hash := range hashStream(s.count, kmv.HashOfString, kmv.HashesOfLongs) {
			union.Add(hash, nil)
		}
		return &theta.Sketch{Sample: union.Result()}
	case tuple.Name:
		union := kmv.NewUnion(1<<s.size, 2)
		for _, hash := range hashStream(s.count, kmv.HashOfString, kmv.HashesOfLongs) {
			union.Add(hash, []float64{1, 2.5})
		}
		return &tuple.Sketch{Sample: union.Result()}
	case quantiles.Name:
		summary = must(quantiles.New(s.size))
	case kll.DoublesName:
		summary = must(kll.New[float64](s.size))
	default:
		summary = must(kll.New[float32](s.size))
	}
	for i := range s.count {
		summary.Ranks().AddAll([]float64{float64(i * 1000003 % s.count)})
	}
	return summary
}

// figures is Interop.figures.
func figures(s types.Sketch) []float64 {
	switch s := s.(type) {
	case *hll.Sketch:
		lower, upper := s.Bounds(2)
		return []float64{s.Estimate(), lower, upper, hll.New(*s.Registers(), hll.HLL8).Estimate()}
	case *hyperunique.Sketch:
		return []float64{s.Estimate()}
	case *theta.Sketch:
		lower, upper := s.Bounds(2)
		return []float64{s.Estimate(), lower, upper}
	case *tuple.Sketch:
		lower, upper := s.Bounds(2)
		return []float64{s.Estimate(), lower, upper, s.SumEstimates()[1]}
	}
	count, view := s.(ranks.Sketch).Ranks().Count(), s.(ranks.Sketch).View()
	if count == 0 {
		return []float64{0}
	}
	return []float64{float64(count), view.Quantile(0), view.Quantile(1), view.Quantile(0.5), view.Rank(float64(count / 4))}
}

func checkFigures(t *testing.T, what string, s sample, got, want []float64) {
	t.Helper()
	tolerance := 1e-8
	switch {
	case s.name == hyperunique.Name:
		tolerance = 2e-3 // Druid's estimate counts its overflow register as unused
	case s.size < 7 && (s.name == theta.Name || s.name == tuple.Name):
		tolerance = 1e-2 // Java approximates the bounds of small samples, which we work out
	}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance*b }) {
		t.Errorf("%v, %s: got %v, want %v", s, what, got, want)
	}
}

func roundTrip(s types.Sketch) types.Sketch {
	return must(sketch.Decode(s.Name(), must(s.AppendBinary(nil))))
}

func checkReading(t *testing.T, samples []sample) {
	for _, s := range samples {
		read, err := sketch.Decode(s.name, s.image)
		if err != nil {
			t.Errorf("%v: %v", s, err)
			continue
		}
		checkFigures(t, "as read", s, figures(read), s.figures)
		checkFigures(t, "written again", s, figures(roundTrip(read)), s.figures)

		switch ours := build(s, hll.HLL4).(type) {
		case *hll.Sketch:
			if !slices.Equal(ours.Registers().Values(), read.(*hll.Sketch).Registers().Values()) {
				t.Errorf("%v: the registers differ", s)
			}
		case *hyperunique.Sketch:
			theirs := read.(*hyperunique.Sketch).Registers().Values()
			for slot, value := range ours.Registers().Values() {
				// Druid keeps only one of the values that do not fit in a nibble.
				if value < theirs[slot] || value > theirs[slot] && value <= 15 {
					t.Errorf("%v: register %d holds %d, not %d", s, slot, value, theirs[slot])
				}
			}
		case kmv.Sketch:
			kept, theirs := ours.Entries().Hashes, read.(kmv.Sketch).Entries().Hashes
			if len(kept) != min(s.count, 1<<s.size) || !slices.Equal(kept, theirs[:len(kept)]) {
				t.Errorf("%v: the hashes differ", s)
			}
		}
	}
}

func TestReadsFixtures(t *testing.T) { checkReading(t, fixtures()) }

func java(t *testing.T, input string, args ...string) string {
	classPath := os.Getenv("OGHAM_DATASKETCHES_CLASSPATH")
	if classPath == "" {
		t.Skip("OGHAM_DATASKETCHES_CLASSPATH is not set; run test/datasketches/run.sh")
	}
	command := exec.CommandContext(t.Context(), "java", append([]string{"-ea", "-cp", classPath, "Interop.java"}, args...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func TestAgainstJava(t *testing.T) {
	samples := parseSamples(java(t, "", strings.Fields("write 12 0 1 2 7 8 25 100 256 384 385 5000 300000")...))
	checkReading(t, samples)

	samples = append(samples, fixtures()...)
	var input strings.Builder
	var want [][]float64
	for i, s := range samples {
		ours := build(s, hll.Target(i%3))
		fmt.Fprintln(&input, s.name, base64.StdEncoding.EncodeToString(must(ours.AppendBinary(nil))))
		want = append(want, figures(roundTrip(ours)))
	}
	lines := strings.Split(java(t, input.String(), "read"), "\n")
	for i, s := range samples {
		checkFigures(t, "read by Java", s, parseFigures(strings.Fields(lines[i])), want[i])
	}
}

func TestCutImagesAreRefused(t *testing.T) {
	for _, s := range fixtures() {
		if s.name == hyperunique.Name {
			continue // its length is all that gives its layout
		}
		image := must(must(sketch.Decode(s.name, s.image)).AppendBinary(nil))
		for length := range len(image) - 1 { // HLL_6 ends in a spare byte
			if _, err := sketch.Decode(s.name, image[:length]); err == nil && s.count > 0 {
				t.Errorf("%v: read %d of %d bytes without an error", s, length, len(image))
			}
		}
	}
}

// FuzzDecode checks that whatever is accepted can be used, written and read again.
func FuzzDecode(f *testing.F) {
	for _, s := range fixtures() {
		f.Add(s.name, s.image)
	}
	f.Fuzz(func(t *testing.T, name string, image []byte) {
		read, err := sketch.Decode(name, image)
		if err != nil {
			return
		}
		if summary, ok := read.(fmt.Stringer); ok && summary.String() == "" {
			t.Error("no summary")
		}
		if again := roundTrip(read); again.Name() != read.Name() {
			t.Errorf("%s came back as %s", read.Name(), again.Name())
		}
	})
}
