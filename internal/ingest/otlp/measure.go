package otlp

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
)

const (
	// A decoded request takes about fieldBytes for each of its messages and strings, of which it may have maxFields.
	maxFields, fieldBytes = 4 << 20, 128
	// maxDepth is in messages, of which an object within an object takes three.
	maxDepth = 1000
)

// Measure estimates the memory that Translate takes. It refuses a request that the decoder, which has no limits of
// its own, could not survive.
func (r Request) Measure() (sizeBytes int64, err error) {
	var found shape
	if r.IsJSON {
		found.fields = 2 * bytes.Count(r.Body, []byte("{"))
	} else {
		found.walk(r.Body, 0)
	}
	switch most := min(maxFields, 2*memory.StepLimit()/fieldBytes); {
	case found.tooDeep:
		return 0, errs.New(errs.ResourceLimit, "the request's messages are nested more than %d deep", maxDepth)
	case found.fields > most:
		return 0, errs.New(errs.ResourceLimit, "the request has more than %d fields; send smaller batches", most)
	}
	return int64(2*len(r.Body) + found.fields*fieldBytes), nil
}

// shape is what shows of protobuf without its schema. Text that looks like a message only adds to it.
type shape struct {
	fields  int // that have a length
	tooDeep bool
}

// walk must go at least as far as the decoder would, and so lets pass much that protowire does not.
func (s *shape) walk(message []byte, depth int) {
	s.tooDeep = s.tooDeep || depth > maxDepth
	for len(message) > 0 && !s.tooDeep {
		var tag, size uint64
		switch tag, message = cutVarint(message); protowire.Type(tag & 7) {
		case protowire.VarintType:
			_, message = cutVarint(message)
		case protowire.Fixed64Type:
			size = 8
		case protowire.Fixed32Type:
			size = 4
		case protowire.BytesType:
			if size, message = cutVarint(message); size <= uint64(len(message)) {
				s.fields++
				s.walk(message[:size], depth+1)
			}
		case protowire.StartGroupType, protowire.EndGroupType:
		default:
			return
		}
		message = message[min(size, uint64(len(message))):]
	}
}

func cutVarint(data []byte) (value uint64, rest []byte) {
	for i, b := range data {
		if value |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			return value, data[i+1:]
		}
	}
	return value, nil
}
