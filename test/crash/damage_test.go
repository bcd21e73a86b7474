package crash

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	_ "gocloud.dev/blob/memblob" // for deep storage that is copied from

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
)

// harms are ways to damage a file. Nil is a file that has gone.
var harms = map[string]func(data []byte, at int) []byte{
	"a flipped bit": func(data []byte, at int) []byte { data[at] ^= 4; return data },
	"a cut":         func(data []byte, at int) []byte { return data[:at] },
	"zeros":         func(data []byte, at int) []byte { clear(data[at:]); return data },
	"its loss":      func([]byte, int) []byte { return nil },
}

// unread holds for the bytes that no answer rests on: a log's note of what is synced, with the zeros before it, and a segment's padding.
func unread(path string, data []byte, at int) bool {
	if strings.HasSuffix(path, ".segment") {
		trailer := len(data) - 16
		footer := trailer - int(binary.LittleEndian.Uint32(data[trailer:]))
		return at >= footer-kernel.PackPadding && at < footer
	}
	return strings.HasSuffix(path, ".log") && at > 8 && at < 24
}

func actionNamed(name string) int {
	return slices.IndexFunc(workload, func(a action) bool { return a.name == name })
}

func TestDamageIsFoundAndNeverServed(t *testing.T) {
	t.Parallel()
	r, random := record(t, actionNamed("upsert and delete by key")+1, nil), rand.New(rand.NewPCG(*seed, 2))
	var trials []trial
	for _, action := range []int{actionNamed("push"), actionNamed("update"), len(r.starts) - 2} {
		sound := r.starts[action+1]
		for _, path := range slices.Sorted(maps.Keys(sound)) {
			for _, name := range slices.Sorted(maps.Keys(harms)) {
				data := sound[path].Data
				if strings.HasPrefix(path, catalogFile) {
					continue
				}
				at := random.IntN(len(data))
				for unread(path, data, at) {
					at = random.IntN(len(data))
				}
				damaged := maps.Clone(sound)
				if damaged[path] = (&fstest.MapFile{Data: harms[name](slices.Clone(data), at)}); damaged[path].Data == nil {
					delete(damaged, path)
				} else if slices.Equal(damaged[path].Data, data) {
					continue
				}
				trials = append(trials, trial{action, fmt.Sprintf("%s at byte %d of %s", name, at, path), func(ctx context.Context) error {
					return withNode(ctx, damaged, func(n *node) error { return n.noticesDamage(path, data, action) })
				}})
			}
		}
	}
	runTrials(t, trials, sampleSize)
}

// noticesDamage checks that verifying finds a damaged file, that no answer is wrong, and that putting it back is enough.
func (n *node) noticesDamage(path string, sound []byte, action int) error {
	want, isLog := stateBefore(action+1), strings.HasSuffix(path, ".log")
	found, err := n.verify()
	if err != nil || len(found.all) != 1 || found.all[0].Table == "" {
		return errors.Join(err, fmt.Errorf("verifying the stopped folder found %v", found.all))
	}
	if err := n.start(); err != nil {
		return err
	}
	if got, err := n.read(); err == nil && got != want {
		return fmt.Errorf("it answers\n\t%s\nin place of\n\t%s", got, want)
	}
	if running, err := n.verify(); err != nil || len(running.all) != 1 {
		return errors.Join(err, fmt.Errorf("verifying the running server found %v", running.all))
	}
	if _, err := n.Push(n.ctx, "other", "", []byte(events(1, 1))); err != nil {
		return fmt.Errorf("another table suffers: %w", err)
	}
	if isLog {
		return nil
	}
	whole := filepath.Join(n.config.DataDir, path)
	err = errors.Join(os.MkdirAll(filepath.Dir(whole), 0o700), os.WriteFile(whole+".new", sound, 0o600), os.Rename(whole+".new", whole))
	if err != nil {
		return err
	}
	return eventually(func() error { return n.holds(want) })
}

func TestALostOrDamagedCatalogIsRefused(t *testing.T) {
	t.Parallel()
	sound := record(t, actionNamed("publish")+1, nil).starts[actionNamed("publish")+1]
	for _, data := range [][]byte{nil, {}, []byte(strings.Repeat("not a database", 1000))} {
		damaged := maps.Clone(sound)
		delete(damaged, catalogFile+"-wal")
		if damaged[catalogFile] = (&fstest.MapFile{Data: data}); data == nil {
			delete(damaged, catalogFile)
		}
		err := withNode(t.Context(), damaged, func(n *node) error {
			if found, err := n.verify(); err != nil || len(found.all) != 1 {
				t.Errorf("with %d bytes of catalog, verifying found %v: %v", len(data), found.all, err)
			}
			return n.start()
		})
		if errs.KindOf(err) != errs.Corrupt {
			t.Errorf("with %d bytes of catalog, the start gave %v", len(data), err)
		}
	}
}

func TestVerifyRepairsCachedCopies(t *testing.T) {
	t.Parallel()
	err := withNode(t.Context(), nil, func(n *node) error {
		n.config.DeepStorage = "mem://"
		if err := errors.Join(n.start(), load("", "t", 1, 1, 2).do(n), n.sql("SELECT * FROM t")); err != nil {
			return err
		}
		copies, _ := filepath.Glob(filepath.Join(n.config.DataDir, "cache", "*"))
		// It is mapped, so reading it now is a fault of the processor's.
		if err := os.Truncate(copies[0], 0); err != nil {
			return err
		}
		_ = n.task(`"type":"compact","dataSource":"t","interval":"2024/2025"`) // it may fail, but not end the process
		_ = n.sql("SELECT * FROM t")
		found, err := n.verify()
		for _, finding := range found.all {
			if !finding.Repaired {
				t.Errorf("%v was not repaired", finding)
			}
		}
		if again, _ := n.verify(); len(found.all) == 0 || len(again.all) > 0 {
			t.Errorf("found %v, and then %v", found.all, again.all)
		}
		return errors.Join(err, n.holds("t [[1 1] [2 1]]; k []; c []; rejects 0"))
	})
	if err != nil {
		t.Fatal(err)
	}
}
