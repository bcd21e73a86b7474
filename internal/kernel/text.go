package kernel

// PlaceTexts copies texts[i] to dst at ends[i], and moves ends[i] past it. A single text stands for every row.
func PlaceTexts(dst []byte, ends []uint32, texts []string) {
	stride := 0
	if len(texts) != 1 {
		stride, texts = 1, texts[:len(ends)]
	}
	for i := 0; i < len(ends); i++ {
		if i += placeTextsVectors(dst, ends[i:], texts[i*stride:], stride); i < len(ends) {
			ends[i] += uint32(copy(dst[ends[i]:], texts[i*stride]))
		}
	}
}
