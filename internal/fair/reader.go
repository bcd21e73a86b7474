package fair

import (
	"io"
	"time"
)

const (
	// readPieceBytes is copied, or unpacked, in about a quantum.
	readPieceBytes = 256 << 10
	// A read that gives less than trickleBytes shows that the next is likely to wait, and to cost little.
	trickleBytes = 4 << 10
)

// Reader returns a reader that takes the job's turns while bytes come fast, and holds no core for long while they
// do not. The job may hold one after a read, for the work on what it gave.
func (j *Job) Reader(r io.Reader) io.Reader {
	if j == nil {
		return r
	}
	return &pacedReader{Reader: r, job: j}
}

type pacedReader struct {
	io.Reader
	job     *Job
	flowing bool
	stalled *time.Timer
}

func (r *pacedReader) Read(p []byte) (n int, err error) {
	if r.flowing {
		if r.job.Pace(); r.stalled == nil {
			r.stalled = time.AfterFunc(quantum, r.job.Leave)
		} else {
			r.stalled.Reset(quantum)
		}
		n, err = r.Reader.Read(p[:min(len(p), readPieceBytes)])
		r.stalled.Stop()
	} else {
		n, err = r.Reader.Read(p[:min(len(p), trickleBytes)])
	}
	wasFlowing := r.flowing
	if r.flowing = n >= min(len(p), trickleBytes) && (wasFlowing || n == trickleBytes); wasFlowing && !r.flowing {
		r.job.Leave()
	}
	return n, err
}
