package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/internal/role/historical"
	"github.com/ogham-db/ogham/metadata"
)

const verifyCall = rpc.Unary[rpc.None, verify.Checked]("server.verify")

// verifyRoute also answers verifyCall.
func (s *Server) verifyRoute() api.Route {
	verifyCall.Handle(s.calls, func(ctx context.Context, _ rpc.None) (verify.Checked, error) { return s.verifyOwn(ctx) })
	return api.Route{Pattern: "POST /api/v1/verify", Access: access.Operator, Lasting: true, Handle: func(w http.ResponseWriter, r *api.Request) error {
		w.Header().Set("Content-Type", "application/x-ndjson")
		run := &verify.Run{Send: func(update verify.Update) error {
			return errors.Join(json.NewEncoder(w).Encode(update), http.NewResponseController(w).Flush())
		}}
		if err := s.verifyShared(r.Context(), s.spillDir, run); err != nil {
			return err
		}
		if err := s.verifyServers(r.Context(), run); err != nil {
			return err
		}
		return run.Finish()
	}}
}

func (s *Server) verifyShared(ctx context.Context, scratchDir string, run *verify.Run) error {
	return verify.Storage{Catalog: s.catalog, Store: s.store, ScratchDir: scratchDir, CheckState: join.VerifyFile}.Check(ctx, run)
}

// verifyServers has every process check what it alone keeps. One that does not answer is a finding.
func (s *Server) verifyServers(ctx context.Context, run *verify.Run) error {
	var calls errgroup.Group
	for _, address := range slices.AppendSeq([]string{s.address}, maps.Keys(s.others(ctx))) {
		calls.Go(func() (err error) {
			var checked verify.Checked
			if address == s.address {
				checked, err = s.verifyOwn(ctx)
			} else {
				checked, err = verifyCall.Call(ctx, s.client.To(address), rpc.None{})
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil {
				checked.Findings = append(checked.Findings, verify.Finding{Problem: fmt.Sprint("it was not checked: ", err)})
			}
			for i := range checked.Findings {
				checked.Findings[i].Server = address
			}
			return run.Note(checked)
		})
	}
	return calls.Wait()
}

// verifyOwn checks this process's cached copies and push logs. It has no cache while its folder is stopped.
func (s *Server) verifyOwn(ctx context.Context) (all verify.Checked, err error) {
	snapshot := s.catalog.Current(ctx)
	for table := range snapshot.AllTables() {
		var checked verify.Checked
		if s.segments != nil {
			checked = s.segments.VerifyCopies(ctx, slices.Concat(table.Segments, table.Rejects, table.Tombstones))
		}
		assignment := snapshot.Assignment(table.ID, metadata.PushStream)
		if !s.config.clustered() || assignment != nil && assignment.Rank(s.self(discovery.MiddleManager).ID, stream.First) == 0 {
			log, err := s.verifyPushLog(ctx, table)
			if checked.Add(verify.Checked{Files: log.Files, SizeBytes: log.SizeBytes}); err != nil {
				checked.Findings = append(checked.Findings, verify.Finding{Problem: err.Error()})
			}
		}
		for i := range checked.Findings {
			checked.Findings[i].Table = verify.TableName(table)
		}
		all.Add(checked)
	}
	return all, ctx.Err()
}

// verifyPushLog checks that a log has all that is not published yet. Kafka sees to its own checksums.
func (s *Server) verifyPushLog(ctx context.Context, table *metadata.Table) (log locallog.Verified, err error) {
	_, pushed := table.Streams[metadata.PushStream][stream.First]
	if !s.config.clustered() {
		if log, err = locallog.Verify(ctx, s.pushLogDir(table)); err == nil && log.Files == 0 && s.needsPushLog(table.ID) {
			err = errs.New(errs.Corrupt, "the push log in %s is missing", s.pushLogDir(table))
		}
	} else if pushed {
		log.Bounds, err = s.pushLogBounds(ctx, table)
	}
	published := s.catalog.Current(ctx).TableByID(table.ID).Streams[metadata.PushStream][stream.First].Offset // a trim follows its commit
	if err == nil && pushed && log.Earliest > published {
		err = errs.New(errs.Corrupt, "the push log has lost the offsets from %d to %d, which were not published", published, log.Earliest)
	}
	return log, err
}

func (s *Server) pushLogBounds(ctx context.Context, table *metadata.Table) (stream.Bounds, error) {
	log, err := s.openPushLog(table)
	if err != nil {
		return stream.Bounds{}, err
	}
	defer log.Close()
	return log.Bounds(ctx, stream.First)
}

// VerifyFolder checks the data folder of a stopped server, with the deep storage that it was given, if any.
// It leaves the folder as it is, even if an earlier release wrote it.
func VerifyFolder(ctx context.Context, dataDir, deepStorage string, send func(verify.Update) error) error {
	s, run := newServer(Config{DataDir: dataDir, DeepStorage: deepStorage}), &verify.Run{Send: send}
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dataDir, name))
		return err == nil
	}
	if !slices.ContainsFunc([]string{catalogFile, segmentsFolder, cacheFolder}, has) {
		return errs.Invalid("%s is not the data folder of a server", dataDir)
	}
	s.beganPublished = has(publishedFile)
	lock, err := durable.LockDir(dataDir)
	if errs.KindOf(err) == errs.Conflict {
		return errs.New(errs.Conflict, "a server is using %s: to check it while it runs, name no folder", dataDir)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if err = checkCatalogKept(dataDir); err == nil && has(catalogFile) { // a server of a cluster has only copies
		err = s.verifyStopped(ctx, run)
	}
	if errs.KindOf(err) == errs.Corrupt {
		err = run.Note(verify.Checked{Findings: []verify.Finding{{Problem: err.Error()}}})
	}
	if err == nil {
		err = historical.VerifyCache(ctx, filepath.Join(dataDir, cacheFolder), run)
	}
	if err != nil {
		return err
	}
	return run.Finish()
}

// verifyStopped opens a copy of the catalog, since opening one brings its format up to date.
func (s *Server) verifyStopped(ctx context.Context, run *verify.Run) error {
	scratchDir, err := os.MkdirTemp("", "ogham-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratchDir)
	for _, name := range []string{catalogFile, catalogFile + "-wal"} {
		if err := copyFile(filepath.Join(s.config.DataDir, name), filepath.Join(scratchDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if s.catalog, err = metadata.OpenSQLite(ctx, filepath.Join(scratchDir, catalogFile), metadata.Options{}); err != nil {
		return errs.New(errs.KindOf(err), "cannot open the catalog in %s: %w", s.config.DataDir, errors.Unwrap(err))
	}
	defer s.catalog.Close()
	if s.store, err = deepstore.Open(ctx, s.config.storage()); err != nil {
		return err
	}
	defer s.store.Close()
	if err := s.verifyShared(ctx, scratchDir, run); err != nil {
		return err
	}
	checked, err := s.verifyOwn(ctx)
	if err != nil {
		return err
	}
	return run.Note(checked)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = durable.WriteFile(durable.OS, to, func(w io.Writer) error { _, err := io.Copy(w, source); return err })
	return err
}
