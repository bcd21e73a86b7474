package format

import "unsafe"

// longestExactNumber is the most bytes of a fraction that are sure to be all that its double says.
const longestExactNumber = 16

// Lossy returns the rows of a batch of JSON whose bytes may hold more than their values show: the first value of a
// repeated key, or digits beyond a double's. Those in arrays are not noted. The last may be past the batch.
func (p *Parser) Lossy() []uint32 { return p.table.lossy }

// PlaceOfText returns where in some JSON a string lies, with its quotes, if its value was cut from those very bytes.
func PlaceOfText(data []byte, span Span, text string) (from, to int, found bool) {
	at := int(uintptr(unsafe.Pointer(unsafe.StringData(text))) - uintptr(unsafe.Pointer(unsafe.SliceData(data))))
	from, to = at-1, at+len(text)+1
	return from, to, text != "" && at > span.From && at < span.To && to <= span.To && data[from] == '"' && data[to-1] == '"'
}
