package crash

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/server"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

// TestMigration fails each step of a move into a cluster, from a folder with unpublished pushes.
func TestMigration(t *testing.T) {
	if os.Getenv(postgrestest.Variable) == "" {
		t.Skip(postgrestest.Variable + " names no database")
	}
	t.Parallel()
	action := actionNamed("push before a delete")
	from := record(t, action+1, nil).starts[action+1]
	move := func(ctx context.Context, judge func(step) verdict) error {
		return withNode(ctx, from, func(n *node) error { return n.migrates(postgrestest.New(t), judge, action) })
	}
	var steps []step
	if err := move(t.Context(), func(s step) verdict { steps = append(steps, s); return verdict{} }); err != nil {
		t.Fatal(err)
	}
	runTrials(t, trialsOf(action, steps, func(ctx context.Context, f failure, number int) error {
		return move(ctx, f.judge(number, new(atomic.Bool)))
	}), sampleSize/8)
}

// migrates runs a migration, and after a failure runs it again. Both ends must then have every row.
func (n *node) migrates(catalogURL string, judge func(step) verdict, action int) error {
	m := storage.Migration{
		DataDir: n.config.DataDir, CatalogURL: catalogURL, DeepStorage: filepath.Join(n.config.DataDir, "cluster"),
		Log: n.config.Log, FS: n.config.FS, Catalog: n.config.Catalog,
	}
	n.disk.setJudge(judge)
	_, err := m.Run(n.ctx, server.PublishPushes)
	if n.disk.setJudge(nil); err != nil {
		if _, err := m.Run(n.ctx, server.PublishPushes); err != nil && errs.KindOf(err) != errs.Conflict { // the first may have committed
			return fmt.Errorf("when run again: %w", err)
		}
	}
	left := n.disk.suffer(powerCut)
	if err := recovers(n.ctx, left, action, true); err != nil {
		return fmt.Errorf("the source: %w", err)
	}

	// The cluster's catalog and what the power cut left of its storage are read as one process's.
	copied := image{}
	for path, file := range left {
		if key, inCluster := strings.CutPrefix(path, "cluster/"); inCluster {
			copied["segments/"+key] = file
		}
	}
	return withNode(n.ctx, copied, func(target *node) error {
		catalog, err := metadata.OpenPostgres(n.ctx, catalogURL, metadata.Options{})
		if err != nil {
			return err
		}
		defer catalog.Close()
		store, err := deepstore.Open(n.ctx, filepath.Join(target.config.DataDir, "segments"))
		if err != nil {
			return err
		}
		defer store.Close()
		var found findings
		if err := (verify.Storage{Catalog: catalog, Store: store}).Check(n.ctx, &verify.Run{Send: found.take}); err != nil || len(found.all) > 0 {
			return errors.Join(err, fmt.Errorf("verifying the cluster found %v", found.all))
		}
		if _, err := catalog.Export(n.ctx, filepath.Join(target.config.DataDir, catalogFile)); err != nil {
			return err
		}
		return target.conclude(action, true)
	})
}
