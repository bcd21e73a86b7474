package querytest

import (
	"bytes"
	"slices"

	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// placeColumn keeps rows in their order when they are sealed again. It is odd for decoys.
const placeColumn = "\x00place"

// amongDecoys returns a part that shows a reader's rows in the same order, and hides an altered copy of every third.
func (d *Database) amongDecoys(reader segment.Reader) exec.Part {
	builder, first := segment.NewBuilder(segment.BuilderOptions{}), 0
	for batch, err := range segment.Batches(reader) {
		d.must(err)
		var decoys []uint32
		for row := 0; row < len(batch.Times); row += 3 {
			decoys = append(decoys, uint32(row))
		}
		builder.Append(placed(batch, 2*first))
		builder.AppendRows(placed(altered(batch), 2*first+1), decoys)
		first += len(batch.Times)
	}
	part := exec.Part{Reader: builder.Snapshot(builder.Rows())}
	if _, sealed := reader.(*segment.File); sealed {
		var data bytes.Buffer
		_, err := segment.Seal(&data, []*segment.Builder{builder}, segment.SealOptions{SortBy: []string{placeColumn}})
		d.must(err)
		part.Reader, err = segment.OpenBytes(data.Bytes())
		d.must(err)
	}
	places, err := part.Reader.Column(placeColumn)
	d.must(err)
	var hidden [2][]uint32 // as when some rows are deleted and others replaced
	for block := 0; block*vector.BatchRows < part.Reader.Rows(); block++ {
		for i, place := range places.Read(nil, block, nil).Flatten(nil).Longs {
			if place%2 == 1 {
				hidden[place/2%2] = append(hidden[place/2%2], uint32(block*vector.BatchRows+i))
			}
		}
	}
	part.Hide(rowset.Of(hidden[0]...), rowset.Of(hidden[1]...))
	return part
}

func placed(batch segment.Batch, first int) segment.Batch {
	places := &vector.Vector{Type: types.Long, Len: len(batch.Times)}
	for row := range places.Len {
		places.Longs = append(places.Longs, int64(first+2*row))
	}
	batch.Leaves = append(slices.Clip(batch.Leaves), segment.Leaf{Path: []string{placeColumn}, Values: places})
	return batch
}

// altered returns rows with the same types, and with times, text and whole numbers that the table may well lack.
func altered(batch segment.Batch) (other segment.Batch) {
	for row, millis := range batch.Times {
		other.Times = append(other.Times, millis+int64(row%2*2-1))
	}
	for _, leaf := range batch.Leaves {
		if of := leaf.Values.Type; of == types.String || of == types.Long {
			flat, values := leaf.Values.Flatten(nil), make([]any, leaf.Values.Len)
			for i := range values {
				switch value := flat.Value(i).(type) {
				case string:
					values[i] = value + "~"
				case int64:
					values[i] = value / 2
				}
			}
			leaf.Values = vector.Of(of, values...)
		}
		other.Leaves = append(other.Leaves, leaf)
	}
	return other
}
