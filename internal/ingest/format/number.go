package format

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Repeated bytes, for looking at eight at a time.
const (
	ones    = 0x0101010101010101
	topBits = 0x80 * ones
)

// eightBytes loads data[at:at+8], with the first byte lowest.
func eightBytes(data string, at int) uint64 {
	s := data[at : at+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// firstMarked returns the first byte of a word whose top bit is set, or 8.
func firstMarked(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// peek returns the byte at a position, or zero past the end.
func peek(data string, at int) byte {
	if uint(at) < uint(len(data)) {
		return data[at]
	}
	return 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// NumberKind says how a number is best held.
type NumberKind uint8

// The kinds of number.
const (
	NotNumber NumberKind = iota
	Long
	Double
	// LongID is a whole number, too large for a long, that is an unsigned one or has digits that a double would lose.
	LongID
)

var (
	smallPowers = [16]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
	exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}
)

// scanDigits goes on with a number. The value wraps past 19 digits.
func scanDigits(data string, at int, value uint64) (uint64, int) {
	for at+8 <= len(data) {
		digits := eightBytes(data, at) ^ '0'*ones
		count := firstMarked((digits + 0x76*ones | digits) & topBits)
		digits <<= uint(64 - 8*count)
		digits = (digits * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		digits = (digits * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		value = value*smallPowers[count&15] + digits*(10000<<32+1)>>32
		if at += count; count < 8 {
			return value, at
		}
	}
	for ; at < len(data) && isDigit(data[at]); at++ {
		value = value*10 + uint64(data[at]-'0')
	}
	return value, at
}

// scanNumber reads a number as JSON writes it, so with no plus sign or leading zero, and returns where it ends.
// Doubles are rounded correctly.
func scanNumber(data string, from int) (kind NumberKind, long int64, double float64, end int) {
	const safeDigits, exactInteger = 18, 1 << 53
	start := from
	if peek(data, from) == '-' {
		start++
	}
	mantissa, end := scanDigits(data, start, 0)
	count := end - start
	if count == 0 || count > 1 && data[start] == '0' {
		return NotNumber, 0, 0, start
	}
	next := peek(data, end)
	if next != '.' && next|0x20 != 'e' {
		switch {
		case count > safeDigits:
			kind, long, double = hugeInteger(data[from:end])
			return kind, long, double, end
		case start > from:
			return Long, -int64(mantissa), 0, end
		}
		return Long, int64(mantissa), 0, end
	}
	if next == '.' {
		point := end
		if mantissa, end = scanDigits(data, point+1, mantissa); end == point+1 {
			return NotNumber, 0, 0, end
		}
		// Both sides of the division are exact, so the quotient is the nearest double.
		if decimals := end - point - 1; count+decimals <= safeDigits && mantissa <= exactInteger && peek(data, end)|0x20 != 'e' {
			if double = float64(int64(mantissa)) / exactPowers[decimals]; start > from {
				double = math.Copysign(double, -1)
			}
			return Double, 0, double, end
		}
	}
	if peek(data, end)|0x20 == 'e' {
		if end++; peek(data, end) == '+' || peek(data, end) == '-' {
			end++
		}
		if !isDigit(peek(data, end)) {
			return NotNumber, 0, 0, end
		}
		_, end = scanDigits(data, end, 0)
	}
	double, _ = strconv.ParseFloat(data[from:end], 64) // out of range gives an infinity
	return Double, 0, double, end
}

func hugeInteger(text string) (NumberKind, int64, float64) {
	if long, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Long, long, 0
	}
	double, _ := strconv.ParseFloat(text, 64)
	if _, err := strconv.ParseUint(text, 10, 64); err == nil || strconv.FormatFloat(double, 'f', -1, 64) != text {
		return LongID, 0, double
	}
	return Double, 0, double
}

// ParseNumber reads text that is all one number, as JSON writes it. Whole numbers too large for a long are LongID.
func ParseNumber(text string) (NumberKind, int64, float64) {
	kind, long, double, end := scanNumber(text, 0)
	switch {
	case end != len(text):
		return NotNumber, 0, 0
	case kind == Double && math.Abs(double) >= math.MaxInt64 && !strings.ContainsAny(text, ".eE"):
		return LongID, 0, double
	}
	return kind, long, double
}
