package main

import (
	"fmt"
	"strings"
)

// group is how many values a plain packer takes at a time; they fill 4*width bytes.
const group = 32

// plainPackers returns Go routines for each width, in which every shift is a constant.
func plainPackers() string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line("package kernel\nimport \"encoding/binary\"\nvar le = binary.LittleEndian")
	for _, f := range []struct {
		name, params string
		body         func(width int) []string
	}{{"pack", "packed []byte, values []uint32", packLines}, {"unpack", "values []uint32, packed []byte", unpackLines}} {
		args := strings.NewReplacer(" []byte", "", " []uint32", "").Replace(f.params)
		line("\nfunc %sGroups(%s, width int, base uint32) {\nswitch width {", f.name, f.params)
		for width := 1; width <= 32; width++ {
			line("case %d:\n%s%[1]d(%[3]s, base)", width, f.name, args)
		}
		line("}\n}")
		for width := 1; width <= 32; width++ {
			line("\nfunc %s%d(%s, base uint32) {\nconst keep = 1<<%[2]d - 1", f.name, width, f.params)
			line("for ; len(values) >= %d; values, packed = values[%[1]d:], packed[%d:] {", group, 4*width)
			line("%s\n}\n}", strings.Join(f.body(width), "\n"))
		}
	}
	return out.String()
}

func packLines(width int) []string {
	lines := []string{fmt.Sprintf("v, p := (*[%d]uint32)(values), (*[%d]byte)(packed)", group, 4*width)}
	for start := 0; start < group*width; start += 64 {
		var terms []string
		for i := start / width; i < group && i*width < start+64; i++ {
			shift := fmt.Sprintf("<<%d", i*width-start)
			if i*width < start {
				shift = fmt.Sprintf(">>%d", start-i*width)
			}
			terms = append(terms, fmt.Sprintf("uint64((v[%d]-base)&keep)%s", i, shift))
		}
		store := "le.PutUint64(p[%d:], %s)"
		if start+64 > group*width {
			store = "le.PutUint32(p[%d:], uint32(%s))"
		}
		lines = append(lines, fmt.Sprintf(store, start/8, strings.Join(terms, "|")))
	}
	return lines
}

func unpackLines(width int) []string {
	lines := []string{fmt.Sprintf("v, p := (*[%d]uint32)(values), (*[%d]byte)(packed)", group, 4*width+8), "word := le.Uint64(p[:])"}
	start := 0
	for i := range group {
		if (i+1)*width > start+64 {
			start = i * width &^ 7
			lines = append(lines, fmt.Sprintf("word = le.Uint64(p[%d:])", start/8))
		}
		lines = append(lines, fmt.Sprintf("v[%d] = uint32(word>>%d)&keep + base", i, i*width-start))
	}
	return lines
}
