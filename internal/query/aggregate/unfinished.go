package aggregate

import "strings"

// Unfinished returns the aggregate that gives, in place of a call's result, the sketch or pair from which it can
// go on later. Any other call comes back as it is.
func Unfinished(call *Call) *Call {
	if call.Name == "EARLIEST" || call.Name == "LATEST" {
		return Paired(call)
	}
	name, estimates := strings.CutPrefix(call.Name, "estimate of ")
	if !estimates {
		return call
	}
	reader, isPlain := call.New().(*sketchReader[int64])
	if !isPlain {
		return call
	}
	sketch := *call
	sketch.Name, sketch.Type = name, reader.of
	sketch.New = func() Accumulator { return call.New().(*sketchReader[int64]).sketcher }
	return &sketch
}
