package locallog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/durable/durabletest"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/streamtest"
)

var errFault = errors.New("injected fault")

// fileWith returns the bytes of a log file after one append for each value.
func fileWith(t *testing.T, values ...string) []byte {
	log := open(t, t.TempDir(), Options{})
	for _, value := range values {
		_, err := log.Append(t.Context(), Partition, stream.Record{TimestampMillis: 1, Value: []byte(value)})
		check(t, err)
	}
	contents, err := os.ReadFile(log.lastFile().path)
	check(t, err)
	return contents
}

func folderWith(t *testing.T, contents []byte) string {
	dir := t.TempDir()
	check(t, os.WriteFile(newLogFile(dir, 0).path, contents, 0o600))
	return dir
}

func flipped(contents []byte, at int) []byte {
	contents = slices.Clone(contents)
	contents[at] ^= 0x40
	return contents
}

func TestFormatVersion1(t *testing.T) {
	const want = "4f4748414d4c4f47" + "01000000" + "3600000000000000" + "84a63bb6" + // the file's header
		"e301f239" + "d7b9cfdf" + "06000000" + "01000000" + "0000000000000000" + // the frame's
		"02" + "01" + "046869" + "00" // time, no key, value, no headers
	if got := fmt.Sprintf("%x", fileWith(t, "hi")); got != want {
		t.Errorf("the format changed: got %s", got)
	}
}

func TestUnfinishedAppendsAreCut(t *testing.T) {
	synced := fileWith(t, "a")
	one, two := fileWith(t, "a", "b")[len(synced):], fileWith(t, "a", "b", "c")[len(synced):]
	for name, test := range map[string]struct {
		tail []byte
		want []string
	}{
		"part of a header":       {one[:10], []string{"a", "z"}},
		"part of a frame":        {one[:len(one)-1], []string{"a", "z"}},
		"zeros":                  {make([]byte, 100), []string{"a", "z"}},
		"a hole, then a frame":   {flipped(two, len(one)-2), []string{"a", "z"}},
		"a frame, then a part":   {two[:len(two)-1], []string{"a", "b", "z"}},
		"frames not yet counted": {two, []string{"a", "b", "c", "z"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, slices.Concat(synced, test.tail))
			log := open(t, dir, Options{})
			next := streamtest.Append(t, log, "z")
			check(t, log.Close())
			if got := streamtest.Values(t, open(t, dir, Options{}), 0, next); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestDamageToSyncedBytesIsReported(t *testing.T) {
	contents := fileWith(t, "a", "b")
	for at := range contents {
		log, err := Open(folderWith(t, flipped(contents, at)), Options{})
		switch {
		case at >= len(magic) && at < syncedSizeAt:
			if errs.KindOf(err) != errs.Unsupported {
				t.Errorf("another version gave %v", err)
			}
		case at >= syncedSizeAt && at < fileHeaderBytes:
			check(t, err)
			streamtest.WantBounds(t, log, 0, 2)
			check(t, log.Close())
		case errs.KindOf(err) != errs.Corrupt:
			t.Errorf("damage at byte %d gave %v", at, err)
		}
		if _, err := Open(folderWith(t, contents[:at]), Options{}); errs.KindOf(err) != errs.Corrupt {
			t.Errorf("a file cut at byte %d gave %v", at, err)
		}
	}
}

func TestDamageToAnOlderFileFailsOnlyItsRecords(t *testing.T) {
	contents := fileWith(t, "a", "b")
	for _, damaged := range [][]byte{flipped(contents, len(contents)-2), contents[:len(contents)-1], fileWith(t, "a")} {
		dir := folderWith(t, damaged)
		check(t, os.WriteFile(newLogFile(dir, 2).path, newFileHeader(), 0o600))
		log := open(t, dir, Options{})
		if err := log.Fetch(t.Context(), Partition, stream.At(1), new(stream.Batch)); errs.KindOf(err) != errs.Corrupt {
			t.Errorf("the damaged record gave %v", err)
		}
		got := append(streamtest.Values(t, log, 0, 1), streamtest.Values(t, log, 2, streamtest.Append(t, log, "c"))...)
		if !slices.Equal(got, []string{"a", "c"}) {
			t.Errorf("its neighbours are %q", got)
		}
	}
}

func TestTheLossOfTheNewestFileIsReported(t *testing.T) {
	for name, write := range map[string]func(dir string){
		"after a roll": func(dir string) {
			log := open(t, dir, Options{FileBytes: 1})
			streamtest.Append(t, log, "a")
			streamtest.Append(t, log, "b")
			check(t, log.Close())
		},
		"after a crash within a roll": func(dir string) {
			check(t, os.WriteFile(newLogFile(dir, 0).path, fileWith(t, "a"), 0o600))
			check(t, os.WriteFile(newLogFile(dir, 1).path, newFileHeader(), 0o600))
			log := open(t, dir, Options{})
			streamtest.Append(t, log, "b")
			check(t, log.Close())
		},
	} {
		dir := t.TempDir()
		write(dir)
		_, err := Verify(t.Context(), dir)
		check(t, err)
		check(t, os.Remove(newLogFile(dir, 1).path))
		if _, err := Verify(t.Context(), dir); errs.KindOf(err) != errs.Corrupt {
			t.Errorf("%s, verifying gave %v", name, err)
		}
		if _, err := Open(dir, Options{}); errs.KindOf(err) != errs.Corrupt {
			t.Errorf("%s, opening gave %v", name, err)
		}

		check(t, os.WriteFile(filepath.Join(dir, ResetFile), nil, 0o600))
		check(t, open(t, dir, Options{}).Close())
		log := open(t, dir, Options{})
		if got := streamtest.Values(t, log, 0, streamtest.Append(t, log, "c")); !slices.Equal(got, []string{"a", "c"}) {
			t.Errorf("%s and a reset, it has %q", name, got)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("%s, a reset left %v", name, entries)
		}
	}
}

func TestAFailedFsyncPoisonsTheLogButAFailedWriteDoesNot(t *testing.T) {
	var failing durabletest.Op
	log := open(t, t.TempDir(), Options{FS: durabletest.FS(func(op durabletest.Op, _ string) error {
		if op == failing {
			return errFault
		}
		return nil
	})})
	for i, op := range []durabletest.Op{durabletest.Write, "", durabletest.Sync, ""} {
		failing = op
		_, err := log.Append(t.Context(), Partition, stream.Record{Value: fmt.Append(nil, i)})
		if errors.Is(err, errFault) != (i != 1) {
			t.Errorf("append %d gave %v", i, err)
		}
	}
	streamtest.WantBounds(t, log, 0, 1)
	if got := streamtest.Values(t, log, 0, 1); !slices.Equal(got, []string{"1"}) {
		t.Errorf("got %q", got)
	}
}

// Each round fails one operation later than the last: either that one alone, or all from there on, as in a crash.
func TestAcknowledgedRecordsSurviveAnyFault(t *testing.T) {
	for _, crash := range []bool{false, true} {
		for faultAt, reached := 1, true; reached; faultAt++ {
			dir, ops := t.TempDir(), 0
			acknowledged, trimmed := runUntilDone(t, dir, durabletest.FS(func(durabletest.Op, string) error {
				if ops++; ops == faultAt || crash && ops > faultAt {
					return errFault
				}
				return nil
			}))
			reached = ops >= faultAt

			log := open(t, dir, Options{})
			bounds, _ := log.Bounds(t.Context(), Partition)
			for _, record := range streamtest.Read(t, log, bounds.Earliest, bounds.Latest) {
				if acknowledged[record.Offset] == string(record.Value) {
					delete(acknowledged, record.Offset)
				}
			}
			for offset := range acknowledged {
				if offset >= min(trimmed, bounds.Earliest) {
					t.Fatalf("offset %d is lost after a fault at step %d (crash: %v)", offset, faultAt, crash)
				}
			}
			check(t, log.Close())
		}
	}
}

func runUntilDone(t *testing.T, dir string, fs durabletest.FS) (acknowledged map[stream.Offset]string, trimmed stream.Offset) {
	log, err := Open(dir, Options{FS: fs, FileBytes: 80})
	if err != nil {
		return nil, 0
	}
	defer log.Close()
	acknowledged = map[stream.Offset]string{}
	for i := range 6 {
		if next, err := log.Append(t.Context(), Partition, stream.Record{Value: fmt.Append(nil, i)}); err == nil {
			acknowledged[next-1] = fmt.Sprint(i)
		}
		if i == 2 {
			trimmed = 3
			_ = log.Trim(t.Context(), Partition, trimmed)
		}
	}
	return acknowledged, trimmed
}
