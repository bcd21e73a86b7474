package chrono

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
)

func TestBuckets(t *testing.T) {
	const newYork = `,"timeZone":"America/New_York"`
	for _, c := range [][3]string{
		{`"week"`, "2024-01-07T23", "2024-01-01/P1W"},
		{`"Quarter"`, "1969-05-05", "1969-04-01/P3M"},
		{`"six_hour"`, "1969-12-31T23", "1969-12-31T18/PT6H"},
		{`{"type":"none"}`, "2024", "2024/PT0.001S"},
		{`{"type":"duration","duration":"28800000","origin":"2015-09-12T00:30:00Z"}`, "2015-09-12", "2015-09-11T16:30/PT8H"},
		{`{"type":"period","period":"P2W"}`, "1970-01-20", "1970-01-15/P2W"},
		{`{"type":"period","period":"P1W","origin":"1970-01-04"}`, "2024-01-06", "2023-12-31/P1W"},
		{`{"type":"period","period":"P1Y","origin":"2000-04-01"}`, "1999-03-31", "1998-04-01/P1Y"},
		{`{"type":"period","period":"P1M","origin":"2024-01-31"}`, "2024-03-30", "2024-02-29/2024-03-31"},
		{`{"type":"period","period":"P1M2D"}`, "1970-03-04", "1970-02-03/1970-03-05"},
		{`{"type":"period","period":"PT6H","origin":"0001-01-01T00:00:00Z"}`, "2024-01-01T07", "2024-01-01T06/PT6H"},
		{`{"type":"period","period":"PT1H","timeZone":"Asia/Kathmandu"}`, "2024-01-01T07", "2024-01-01T06:15/PT1H"},
		{`{"type":"period","period":"P1D"` + newYork + `}`, "2024-03-10T12", "2024-03-10T05/PT23H"},
		{`{"type":"period","period":"PT1H"` + newYork + `}`, "2024-11-03T06:30", "2024-11-03T06/PT1H"},
		{`{"type":"period","period":"PT6H"` + newYork + `}`, "2024-07-01T06", "2024-07-01T05/PT6H"},
		{`{"type":"period","period":"P1D","origin":"2024-01-01T06:00-05:00"` + newYork + `}`, "2024-07-01T10", "2024-07-01T10/P1D"},
		{`{"type":"period","period":"P1D","timeZone":"America/Sao_Paulo"}`, "2018-11-04T12", "2018-11-04T03/PT23H"},
	} {
		var g, again Granularity
		if err := json.Unmarshal([]byte(c[0]), &g); err != nil {
			t.Fatal(err)
		}
		if got := g.Bucket(at(c[1])); got != must(ParseInterval(c[2], nil)) {
			t.Errorf("%v: got %v", c, got)
		}
		if err := json.Unmarshal(must(json.Marshal(g)), &again); err != nil || !again.Equal(g) {
			t.Errorf("%s came back from JSON as %v, %v", c[0], again, err)
		}
	}
}

func TestGranularityJSON(t *testing.T) {
	for text, want := range map[string]string{
		`"all"`: `{"type":"all"}`,
		`{"type":"period","period":"P1D","timeZone":"UTC"}`: `"DAY"`,
		`{"type":"period","period":"P2D"}`:                  `{"type":"period","period":"P2D","timeZone":"UTC","origin":null}`,
		`{"type":"duration","duration":5}`:                  `{"type":"duration","duration":5,"origin":"1970-01-01T00:00:00.000Z"}`,
	} {
		var g Granularity
		if err := json.Unmarshal([]byte(text), &g); err != nil || string(must(json.Marshal(g))) != want {
			t.Errorf("%s: got %v, %v", text, g, err)
		}
	}
	for text, mention := range map[string]string{
		`"daily"`: "daily", `5`: "5", `{"type":"weird"}`: "weird", `{"type":"duration","duration":0}`: "duration",
		`{"type":"period","period":"PT0S"}`: "positive", `{"type":"period","period":"P1M-1D"}`: "positive",
		`{"type":"period","period":"P2000000000Y"}`: "too long", `{"type":"period","period":"P1M1D","origin":"-9000"}`: "origin",
	} {
		wantInvalid(t, json.Unmarshal([]byte(text), new(Granularity)), mention)
	}
}

func TestBucketsTileTime(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, name := range testZones {
		zone := must(LoadZone(name))
		for _, period := range []string{"PT1M", "PT7M", "PT1H", "PT2H", "PT1H30M", "P1D", "P3D", "P1W", "P1M", "P5M", "P1Y", "P1M1D", "P9DT2H"} {
			for _, origin := range []*int64{nil, new(at("2024-01-31T02:30")), new(at("1950-06-01T00:20"))} {
				g := must(NewPeriodGranularity(must(ParsePeriod(period)), origin, zone))
				instants := []int64{MinMillis, MaxMillis - 1}
				for range 300 {
					instants = append(instants, sampleInstant(r, zone))
				}
				floors := make([]int64, len(instants))
				g.FloorAll(floors, instants)
				for i, millis := range instants {
					b := g.Bucket(millis)
					if !b.Contains(millis) || floors[i] != b.Start || g.Bucket(b.Start) != b || g.Bucket(b.End-1) != b ||
						i > 1 && (g.Floor(b.End) != b.End || g.Ceil(b.End-1) != b.End && b.Start != b.End-1) {
						t.Fatalf("%v: %s is in %v, beside %v and %v", g, FormatISO(millis), b, g.Bucket(b.Start), g.Bucket(b.End-1))
					}
				}
				if g.Floor(math.MinInt64) != floors[0] || g.Floor(math.MaxInt64) != floors[1] {
					t.Fatalf("%v: wrong outside Eternity", g)
				}
			}
		}
	}
}

func BenchmarkFloorAll(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 5))
	sorted, shuffled, dst := make([]int64, 4096), make([]int64, 4096), make([]int64, 4096)
	for i := range sorted {
		sorted[i], shuffled[i] = 19000*Day+int64(i)*Second, 19000*Day+r.Int64N(2000*Day)
	}
	zoned := must(NewPeriodGranularity(Period{Days: 1}, nil, must(LoadZone("America/New_York"))))
	for name, g := range map[string]Granularity{"hour": ByHour, "month": ByMonth, "zoned day": zoned} {
		for order, src := range map[string][]int64{"sorted": sorted, "shuffled": shuffled} {
			b.Run(name+"/"+order, func(b *testing.B) {
				for b.Loop() {
					g.FloorAll(dst, src)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(src)), "ns/row")
			})
		}
	}
}
