package segment

import (
	"math"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
	"github.com/ogham-db/ogham/segment/encoding"
	"github.com/ogham-db/ogham/segment/index"
)

// partWriter does a sealing's jobs, one at a time.
type partWriter struct {
	*scratch
	sealing  *sealing
	arranger arranger

	job    *job
	firsts []int // for each source, where its values start among those that the arranger places
	count  int   // of values that are not null
}

func (w *partWriter) write(j *job) (err error) {
	w.job, w.firsts, w.count = j, w.firsts[:0], 0
	for i := range j.sources {
		if j.sources[i].stored, err = j.sources[i].as(w.scratch, j.part.kind); err != nil {
			return err
		}
		w.firsts = append(w.firsts, j.sources[i].firstRow)
	}
	w.arranger.start(w.sealing.rows, w.sealing.places)
	if j.part.hasLengths() {
		j.isWholeColumn = false
		if err := w.writeLengths(); err != nil {
			return err
		}
	}
	if j.part.storage() == storeNumbers {
		err = w.writeNumbers()
	} else {
		err = w.writeEntries()
	}
	if j.values != nil {
		j.values.HasNulls = w.count < w.sealing.rows
	}
	return err
}

// place gives the arranger the blocks of one stream of each source, as decode turns them into codes.
func (w *partWriter) place(stream func(*stored) *encoding.Stream, decode func(source int, b *encoding.Block, n int) (rows, codes []uint32)) {
	for i, s := range w.job.sources {
		from := stream(s.stored)
		for b := range from.Blocks {
			w.Reset()
			rows, codes := decode(i, b, from.BlockRows(int(b.Number)))
			w.arranger.put(w.firsts[i]+int(b.Number)*vector.BatchRows, rows, codes)
			w.count += len(codes)
		}
	}
}

func lengthsOf(s *stored) *encoding.Stream { return &s.lengths.Stream }
func numbersOf(s *stored) *encoding.Stream { return &s.numbers.Stream }
func codesOf(s *stored) *encoding.Stream   { return &s.codes.Stream }

// writeLengths writes the lengths of lists, and sets the arranger up to place their elements.
func (w *partWriter) writeLengths() error {
	starts := []uint32{0} // list i, counting from one, has the elements from starts[i-1] up to starts[i]
	elements, firsts := 0, make([]int, len(w.firsts))
	for i, s := range w.job.sources {
		firsts[i], elements = elements, elements+max(s.numbers.Rows, s.codes.Rows)
	}
	if elements > MaxElements {
		return errs.New(errs.ResourceLimit, "its lists have more than %d elements; use smaller segments", MaxElements)
	}
	w.place(lengthsOf, func(_ int, b *encoding.Block, n int) (rows, codes []uint32) {
		rows, codes = encoding.CodeCodec{}.Decode(&w.Arena, b, n)
		for i, length := range codes {
			codes[i], starts = uint32(len(starts)), append(starts, starts[len(starts)-1]+length-1)
		}
		return rows, codes
	})
	lengths := encoding.Stream{Rows: w.sealing.rows}
	places, next, most := make([]uint32, elements), uint32(0), uint32(0)
	w.arranger.eachPresent(w.scratch, func(block, n int, rows, codes []uint32) {
		before := next
		for i, list := range codes {
			for element := starts[list-1]; element < starts[list]; element++ {
				places[element] = next
				next++
			}
			codes[i] = starts[list] - starts[list-1] + 1
		}
		most = max(most, next-before)
		lengths.Add(encoding.CodeCodec{}.Encode(&w.Scratch, block, n, rows, codes))
	})
	if most > MaxBlockElements {
		return errs.New(errs.ResourceLimit, "%d neighbouring rows have more than %d elements", vector.BatchRows, MaxBlockElements)
	}
	w.job.addSection(sectionLengths, lengths.Bytes())
	w.firsts = firsts
	w.arranger.start(elements, places)
	return nil
}

func (w *partWriter) writeNumbers() error {
	j := w.job
	j.values = &ValueRange{Type: j.part.typ.Element(), Low: math.MaxInt64, High: math.MinInt64}
	streams := make([]*encoding.Numbers, len(j.sources))
	for i, s := range j.sources {
		low, high := s.numbers.Bounds()
		streams[i], j.values.Low, j.values.High = &s.numbers, min(j.values.Low, low), max(j.values.High, high)
	}
	domain := encoding.FitLinear(j.values.Type, streams)
	if domain == nil {
		return w.writeWideNumbers(j.values.Type)
	}
	w.place(numbersOf, func(source int, b *encoding.Block, _ int) (rows, codes []uint32) {
		return streams[source].Recode(&w.Arena, b, domain)
	})
	j.addSection(sectionLinear, encoding.LinearBytes(domain))
	return w.writeCodes(domain.Size())
}

// writeWideNumbers arranges the numbers' indexes in their stead, and writes a dictionary if they repeat.
func (w *partWriter) writeWideNumbers(t types.Type) error {
	codec, all := encoding.NumberCodec{Type: t}, []int64{0}
	w.place(numbersOf, func(_ int, b *encoding.Block, n int) (rows, codes []uint32) {
		rows, values := codec.Decode(&w.Arena, b, n)
		codes, all = w.Sequence(len(all), len(values)), append(all, values...)
		return rows, codes
	})
	if t == types.Long && dictionary.Repeat(all[1:]) {
		data, size, codes := dictionary.WriteLongs(&w.Scratch, all[1:])
		w.job.addSection(sectionLongs, data)
		w.arranger.recode(append([]uint32{0}, codes...))
		return w.writeCodes(size)
	}
	stream := encoding.Stream{Rows: w.arranger.rows}
	w.arranger.eachPresent(w.scratch, func(block, n int, rows, codes []uint32) {
		values := w.Longs(len(codes))
		kernel.Gather64(values, all, codes)
		stream.Add(codec.Encode(&w.Scratch, block, n, rows, values))
	})
	w.job.addSection(sectionNumbers, stream.Bytes())
	return nil
}

// writeEntries writes marks, or codes and their dictionary. Only text is sorted: boxed values are never looked
// up, and in order of arrival a block's values share few pages.
func (w *partWriter) writeEntries() error {
	j, size := w.job, 2
	var merged *dictionary.Merged
	if storage := j.part.storage(); storage != storeMarks {
		snapshots := make([]*dictionary.Snapshot, len(j.sources))
		for i, s := range j.sources {
			snapshots[i] = s.domain.(*dictionary.Snapshot)
		}
		merged = dictionary.Merge(snapshots, storage == storeText)
		data, err := merged.Bytes()
		if err != nil {
			return err
		}
		j.addSection(sectionDictionary, data)
		if size = merged.Size(); storage == storeText && size > 1 {
			j.values, j.words = textRange(merged.Entry(1), merged.Entry(size-1)), merged
		}
	}
	w.place(codesOf, func(source int, b *encoding.Block, n int) (rows, codes []uint32) {
		if rows, codes = (encoding.CodeCodec{}).Decode(&w.Arena, b, n); merged != nil {
			kernel.Gather32(codes, merged.Codes[source], codes)
		}
		return rows, codes
	})
	return w.writeCodes(size)
}

func (w *partWriter) writeCodes(domainSize int) (err error) {
	j, stream := w.job, encoding.Codes{Stream: encoding.Stream{Rows: w.arranger.rows}}
	w.arranger.eachBlock(w.scratch, func(block, n int, rows, codes []uint32) {
		stream.Add(encoding.CodeCodec{}.Encode(&w.Scratch, block, n, rows, codes))
	})
	j.addSection(sectionCodes, stream.Bytes())
	var bitmaps []byte
	switch storage := j.part.storage(); {
	case j.part.hasLengths() || storage == storeMarks || storage == storeBoxed:
	case j.indexAll:
		bitmaps, err = index.AllValues(&stream)
	case storage == storeText:
		bitmaps, err = index.RareValues(&stream, domainSize)
	}
	if bitmaps != nil {
		j.addSection(sectionBitmaps, bitmaps)
	}
	return err
}
