package fuzz

import (
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/function/javaregex"
)

func FuzzRegex(f *testing.F) {
	f.Add(`(?i)(?<word>\p{Alpha}+)\s\k<word>`, "a A")
	f.Add(`^[a-z&&[^x]]{2,3}+\Q.\E(?=\d)|\x{1F600}\R$`, "ab.1")
	f.Add(`(a*)*b`, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		bounded(t, pattern+" on "+text, func() error {
			r, err := javaregex.Compile(pattern)
			if err != nil {
				return err
			}
			matches, err := r.Matches(text)
			if err != nil {
				return err
			}
			found, err := r.Find(nil, text, -1)
			if err == nil && matches != (len(found) > 0) {
				t.Errorf("%q on %q: matches is %v, but it finds %v", pattern, text, matches, found)
			}
			for i := 0; i < len(found); i += 2 {
				if found[i] > found[i+1] || found[i+1] > len(text) {
					t.Errorf("%q on %q finds %v", pattern, text, found)
				}
			}
			return err
		})
	})
}

func FuzzTimePattern(f *testing.F) {
	f.Add("EEEE, MMM d yyyy G 'at' hh:mm:ss.SSS a ZZZ", "America/Sao_Paulo", int64(1_700_000_000_000))
	f.Add("xxxx-'W'ww-e C YY DDD kk K z Z", "+05:45", int64(-1<<50))
	f.Fuzz(func(t *testing.T, pattern, zoneName string, millis int64) {
		bounded(t, pattern, func() error {
			zone, _ := chrono.LoadZone(zoneName) // without one, UTC
			p, err := chrono.CompilePattern(pattern)
			if err == nil {
				_, err = p.Parse(p.Format(millis, zone), zone)
			}
			return err
		})
	})
}
