package chrono

import (
	"math"
	"regexp"
	"testing"
)

func TestParseISO(t *testing.T) {
	for text, want := range map[string]string{
		"2024": "2024-01-01 00:00:00", "2024-3": "2024-03-01 00:00:00", "2024-060": "2024-02-29 00:00:00",
		"2020-W53-7": "2021-01-03 00:00:00", "2024-01-02 3:04": "2024-01-02 03:04:00", "20240102T030405Z": "2024-01-02 03:04:05",
		"2024-01-02t03:04:05,6789999999999999999999z": "2024-01-02 03:04:05.678", "2024-01-02T10.5": "2024-01-02 10:30:00",
		" 2024-01-02 03:04:05 -0130 ": "2024-01-02 04:34:05", "-0001-12-31T": "-0001-12-31 00:00:00",
	} {
		if got, err := ParseISO(text, nil); err != nil || FormatSQL(got, nil) != want {
			t.Errorf("%s: got %s, %v", text, FormatSQL(got, nil), err)
		}
	}
	for _, text := range []string{
		"", "2023-02-29", "2023-02-29T00:00:00.000Z", "2024-13", "2024-01-", "2023-366", "2024-W53", "2024-01-01T24:00",
		"2024-01-01T00:00:60Z", "2024-01-01T00:00:00.Z", "2024-01-01T00:00+", "999999999", "146140482-12-31", "1704067200",
	} {
		_, err := ParseISO(text, nil)
		wantInvalid(t, err, text)
	}
}

func TestFastISOAgreesWithGeneral(t *testing.T) {
	for _, valid := range []string{"2024-02-29T23:59:59.999Z", "1900-10-20 10:00:00"} {
		for i := range len(valid) * 256 {
			text := []byte(valid)
			text[i/256] = byte(i)
			if fast, ok := parseCommonISO(string(text), nil); ok {
				if general, ok := parseAnyISO(string(text), nil); !ok || general != fast {
					t.Errorf("%q: fast %d, general %d, %v", text, fast, general, ok)
				}
			}
		}
	}
}

func TestPatternFormat(t *testing.T) {
	for _, c := range [][4]string{
		{"xxxx-'W'ww-e YYYY DDD C G yy", "", "UTC", "2020-W53-7 2021 003 20 AD 21"},
		{"H k K h a s.S|SS|SSSSSS 'o''clock'", "", "UTC", "0 24 0 12 AM 5.0|06|067000 o'clock"},
		{"Z ZZ ZZZ z zzzz", "", "America/New_York", "-0500 -05:00 America/New_York EST Eastern Standard Time"},
		{"Z z", "", "UTC", "+0000 UTC"},
		{"z", "", "+05:30", "+05:30"},
		{"EEEE d MMM", "fr-FR", "UTC", "dimanche 3 janv."},
		{"yyyy年MMMd日", "ja", "UTC", "2021年1月3日"},
		{"yyyy", "tlh", "UTC", "2021"},
	} {
		if got := must(CompilePatternIn(c[0], c[1])).Format(at("2021-01-03T00:04:05.067"), must(LoadZone(c[2]))); got != c[3] {
			t.Errorf("%v: got %s", c, got)
		}
	}
	_, err := CompilePatternIn("MMM", "tlh")
	wantInvalid(t, err, "tlh")
	_, err = CompilePattern("yyyy-MM-ddTHH")
	wantInvalid(t, err, "letter T")
}

func TestEveryLocaleReadsWhatItWrites(t *testing.T) {
	for name := range locales {
		for _, source := range []string{"G yyyy MMM d EEE a h", "yyyy MMMM d EEEE H"} {
			p := must(CompilePatternIn(source, name))
			for millis := at("2024"); millis < at("2025"); millis += 101 * Hour {
				if got, err := p.Parse(p.Format(millis, nil), nil); err != nil || got != millis {
					t.Fatalf("%s: %s is read as %s, %v", name, p.Format(millis, nil), FormatISO(got), err)
				}
			}
		}
	}
}

func TestTimestampFormats(t *testing.T) {
	const noon = "2024-01-31T12:00Z"
	for _, c := range [][3]string{
		{"posix", "1706702400", noon}, {"millis", ` "1706702400000" `, noon}, {"micro", "-1", "1969-12-31T23:59:59.999"},
		{"nano", "1706702400000000000", noon}, {"ruby", "1706702400.001", "2024-01-31T12:00:00.001"}, {"ISO", "2024", "2024"},
		{"yyyyMMddHH", "2024013112", noon}, {"dd/MMM/yyyy:HH:mm:ss Z", "31/jan/2024:13:00:00 +0100", noon},
		{"M/d/yy h a z", "1/31/24 7 am EST", noon}, {"yyyy-DDD HH ZZZ", "2024-031 13 Europe/Paris", noon},
		{"xxxx-ww-e", "2020-53-7", "2021-01-03"}, {"MM-dd", "02-29", "2000-02-29"}, {"HH:mm", "01:02", "1970-01-01T01:02"},
		{"auto", "1706702400.5", "2024-01-31T12:00:00.5"}, {"auto", "20240131", "2024-01-31"}, {"auto", "31.01.2024", "2024-01-31"},
		{"auto", "31 Jan 2024", "2024-01-31"}, {"auto", "Jan 31, 2024 1:05 PM", "2024-01-31T13:05"}, {"auto", "Sept 1st, 2024", "2024-09-01"},
	} {
		if got, err := must(ParseTimestampFormat(c[0])).FromText(c[1]); err != nil || got != at(c[2]) {
			t.Errorf("%v: got %s, %v", c, FormatISO(got), err)
		}
	}
	for _, text := range []string{
		"1706702400", "1706702400000", "1706702400000000", "1706702400000000000", "1.7067024E+12", "20240131120000",
		"2024/01/31 12:00", "Wed, 31 Jan 2024 12:00:00 GMT", "Wed, 31 Jan 2024 13:00:00 +0100 (CET)", "31/Jan/2024:12:00:00 +0000",
		"[31/Jan/2024:07:00:00 -0500]", "31.01.2024 12:00:00,000", "2024-01-31 12:00:00 UTC", "2024-01-31t12:00:00z",
		"Wed Jan 31 04:00:00 PST 2024", "January 31, 2024 at 12:00\u202fPM", "2024-01-31 13:00:00 +0100 CET",
		"2024-01-31 13:00 Europe/Paris", "Wed Jan 31 2024 13:00:00 GMT+0100 (Central European Standard Time)", "2024/01/31 12:00Z",
	} {
		if got, err := (TimestampFormat{}).FromText(text); err != nil || got != at(noon) {
			t.Errorf("%s: got %s, %v", text, FormatISO(got), err)
		}
	}
	for _, c := range [][2]string{
		{"auto", ""}, {"auto", "NaN"}, {"auto", "202401311200"}, {"auto", "1e"}, {"auto", "30 Feb 2024"}, {"auto", "Jan 2024"}, {"auto", "01.02.24"},
		{"auto", "2024/01/31 13:00 PM"}, {"auto", "2024-01-31 12:00 IST"}, {"auto", "31.01.2024 12.30"}, {"auto", "2024-01-31-05"},
		{"millis", "2024-01-31"}, {"posix", "9000000000000000000"}, {"yyyy-MM-dd", "2023-02-29"}, {"yyyy", "2024x"},
	} {
		_, err := must(ParseTimestampFormat(c[0])).FromText(c[1])
		wantInvalid(t, err, c[1])
	}
	_, err := TimestampFormat{}.FromDouble(math.NaN())
	wantInvalid(t, err, "NaN")
	if got, err := must(ParseTimestampFormat("yyyyMMdd")).FromLong(20240131); err != nil || got != at("2024-01-31") {
		t.Errorf("a pattern read a number as %s, %v", FormatISO(got), err)
	}
}

func TestAmbiguousDatesSuggestPatternsThatWork(t *testing.T) {
	suggestions := regexp.MustCompile(`"([^"]+)" for day first, or "([^"]+)" for month first`)
	for _, text := range []string{"01/02/2024", "1/2/24 3:04 PM", "01-02-24", "01-02-2024T03:04:05.678+01:00", "01/02/2024, 03:04:05 UTC"} {
		_, err := TimestampFormat{}.FromText(text)
		if err == nil || !suggestions.MatchString(err.Error()) {
			t.Fatalf("%s: got %v", text, err)
		}
		for i, pattern := range suggestions.FindStringSubmatch(err.Error())[1:] {
			if got, err := must(ParseTimestampFormat(pattern)).FromText(text); err != nil || Extract(UnitDay, got, nil) != int64(i+1) {
				t.Errorf("%s in %s: got %s, %v", text, pattern, FormatISO(got), err)
			}
		}
	}
}

func TestRowPathsDoNotAllocate(t *testing.T) {
	zone, pattern, buffer := must(LoadZone("Europe/Paris")), must(CompilePattern("d MMM yyyy")), make([]byte, 0, 100)
	if n := testing.AllocsPerRun(10, func() {
		for _, text := range []string{"2024-01-31T12:00:00.000Z", "2024-01-31T12:00+01", "1706702400", "31 Jan 2024 12:00 GMT"} {
			millis := must(TimestampFormat{}.FromText(text))
			pattern.Append(AppendISO(buffer, ByMonth.Floor(millis)+Extract(UnitWeek, millis, zone), zone), millis, zone)
		}
		must(pattern.Parse("31 Jan 2024", zone))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzText(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm ZZZ", "2024-01-31T12:00 UTC")
	f.Add("G C xx ww EEE S z", "Wed Jan 31 04:00:00 PST 2024")
	f.Add("auto", "2024-W01/P1M")
	f.Fuzz(func(t *testing.T, name, text string) {
		if interval, err := ParseInterval(text, nil); err == nil && must(ParseInterval(interval.String(), nil)) != interval {
			t.Errorf("%q does not survive being written", text)
		}
		format, err := ParseTimestampFormat(name)
		if err != nil {
			return
		}
		if millis, err := format.FromText(text); err == nil && at(FormatISO(millis)) != millis {
			t.Errorf("%q does not survive being written", text)
		}
	})
}

func BenchmarkParseISO(b *testing.B) {
	for b.Loop() {
		must(ParseISO("2024-01-01T00:00:00.000Z", nil))
	}
}
