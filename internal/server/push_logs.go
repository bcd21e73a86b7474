package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/metadata"
)

// publishedFile is in the folder of a stopped process that left nothing unpublished in its push logs.
const publishedFile = "PUBLISHED"

// localLogs is what a process outside a cluster knows of its push logs.
type localLogs struct {
	// beganPublished says that logs which were deleted before the start, as for room, held nothing of value.
	beganPublished bool
}

func (s *Server) pushLogDir(table *metadata.Table) string {
	return filepath.Join(s.config.DataDir, logsFolder, filepath.FromSlash(table.Folder()))
}

// needsPushLog reports whether a table's log, if it is gone, may have taken acknowledged rows with it.
func (s *Server) needsPushLog(id metadata.TableID) bool {
	_, begun := s.catalog.Snapshot().TableByID(id).Streams[metadata.PushStream][locallog.Partition]
	return begun && !s.beganPublished
}

// takeOverPushLogs removes publishedFile until the roles have stopped.
func (s *Server) takeOverPushLogs() error {
	path := filepath.Join(s.config.DataDir, publishedFile)
	err := s.config.FS.Remove(path)
	if s.beganPublished = err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.onClose(func() (err error) {
		if s.allPublished() {
			_, err = durable.WriteFile(s.config.FS, path, func(w io.Writer) error {
				_, err := io.WriteString(w, "When the server stopped, all pushed events were in segments.\n")
				return err
			})
		}
		return err
	})
	return s.config.FS.SyncDir(s.config.DataDir)
}

func (s *Server) allPublished() bool {
	for table := range s.catalog.Snapshot().AllTables() {
		log, err := s.verifyPushLog(context.Background(), table)
		if err != nil || log.Latest > table.Streams[metadata.PushStream][locallog.Partition].Offset {
			return false
		}
	}
	return true
}
