package pipeline

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/source"
)

// content is what a worker is given to read: a block of a file, or, with no splitter, a stored segment.
type content struct {
	input    source.Input
	name     string
	splitter *format.Splitter
}

// workersPerPlainFile is how many workers one thread of reading can keep busy.
const workersPerPlainFile = 8

// feed hands out a job's input. Workers take turns to read the next block of the same file, so that input in
// order of time keeps few chunks open. A further file is opened only when that would leave workers waiting.
type feed struct {
	pipeline *Pipeline
	progress *Progress
	notes    *Notes
	pieces   atomic.Int64 // handed out so far

	mutex   sync.Mutex
	waiting []source.Input
	open    []*openInput
}

type openInput struct {
	source.Input
	readers    int // workers that are reading it or waiting to; guarded by the feed
	compressed atomic.Bool

	mutex   sync.Mutex
	current *content
	next    func() (*content, error, bool)
	stop    func()
}

func newFeed(p *Pipeline, job Job) *feed {
	for _, input := range job.Inputs {
		job.Progress.totalBytes.Add(input.SizeBytes)
	}
	return &feed{pipeline: p, progress: job.Progress, notes: job.Notes, waiting: job.Inputs}
}

// nextOrder returns a number for a piece's first row that is above those of all rows handed out before.
func (f *feed) nextOrder() int64 { return f.pieces.Add(1) << 32 }

// next fills a block, gives it its order, and says what it is of. It returns io.EOF when nothing is left.
func (f *feed) next(block *format.Block, order *int64) (*content, error) {
	for {
		in := f.choose()
		if in == nil {
			return nil, io.EOF
		}
		if in.Segment.Reader != nil {
			*order = f.nextOrder()
			return &content{input: in.Input}, nil
		}
		from, err := f.read(in, block, order)
		f.leave(in, err == io.EOF) //nolint:errorlint // a wrapped one is a failure
		if err != io.EOF {         //nolint:errorlint // as above
			return from, err
		}
	}
}

func (f *feed) choose() *openInput {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	at := slices.IndexFunc(f.open, func(in *openInput) bool {
		// For a keyed table later files replace rows of earlier ones, so they are opened one at a time.
		return f.pipeline.Definition.Keyed() || in.readers == 0 || in.readers < workersPerPlainFile && !in.compressed.Load()
	})
	var in *openInput
	switch {
	case at >= 0:
		in = f.open[at]
	case len(f.waiting) > 0:
		if in, f.waiting = (&openInput{Input: f.waiting[0]}), f.waiting[1:]; in.Segment.Reader != nil {
			return in
		}
		f.open = append(f.open, in)
		in.next, in.stop = iter.Pull2(f.contents(in))
	case len(f.open) > 0:
		in = slices.MinFunc(f.open, func(a, b *openInput) int { return a.readers - b.readers })
	default:
		return nil
	}
	in.readers++
	return in
}

func (f *feed) leave(in *openInput, ended bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if in.readers--; ended {
		f.open = slices.DeleteFunc(f.open, func(other *openInput) bool { return other == in })
	}
}

// contents yields an input's files, each of which can be read until the next is asked for.
func (f *feed) contents(in *openInput) iter.Seq2[*content, error] {
	return func(yield func(*content, error) bool) {
		offer := func(name string, splitter *format.Splitter, err error) bool {
			if err != nil {
				yield(nil, unreadable(name, err))
				return false
			}
			defer splitter.Close()
			f.notes.add(name, splitter.Notes())
			splitter.ReadOnlyIf(f.pipeline.mayMatch)
			return yield(&content{name: name, splitter: splitter}, nil)
		}
		switch {
		case in.Query != nil:
			var splitter *format.Splitter
			rows, err := in.Query()
			if in.compressed.Store(true); err == nil {
				splitter, err = format.SplitRecords(rows, f.pipeline.formatOptions)
			}
			offer(in.Name, splitter, err)
		case f.pipeline.format == nil:
			offer(in.Name, nil, errs.Invalid("the spec has no inputFormat"))
		default:
			for plain, err := range in.Contents(f.pipeline.ScratchDir, &f.progress.readBytes) {
				var splitter *format.Splitter
				if in.compressed.Store(plain.Compressed); err == nil {
					splitter, err = f.pipeline.format.Split(plain)
				}
				if !offer(cmp.Or(plain.Name, in.Name), splitter, err) {
					return
				}
			}
		}
	}
}

func (f *feed) read(in *openInput, block *format.Block, order *int64) (*content, error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	*order = f.nextOrder()
	for {
		if in.current != nil {
			err := in.current.splitter.Next(block)
			if err != io.EOF { //nolint:errorlint // a wrapped one is a failure
				return in.current, unreadable(in.current.name, err)
			}
		}
		var err error
		var ok bool
		if in.current, err, ok = in.next(); !ok {
			return nil, io.EOF
		} else if err != nil {
			return nil, err
		}
	}
}

// unreadable names the input in an error, which is the input's fault unless it says otherwise.
func unreadable(name string, err error) error {
	switch kind := errs.KindOf(err); {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return errs.Invalid("%s ends too soon: it was cut short, or is damaged", name)
	case kind == errs.Internal:
		return errs.Invalid("%s cannot be read: %w", name, err)
	default:
		return errs.New(kind, "%s: %w", name, err)
	}
}

// close ends the inputs that a failed job left open.
func (f *feed) close() {
	for _, in := range f.open {
		in.stop()
	}
}
