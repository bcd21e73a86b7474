package chrono

import "strings"

// scanner reads the pieces that times are spelled with. Its methods consume only what they recognise, unless they report failure.
type scanner struct {
	text string
	at   int
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func (s *scanner) done() bool   { return s.at == len(s.text) }
func (s *scanner) rest() string { return s.text[s.at:] }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

// skip consumes c; an upper-case letter matches in either case.
func (s *scanner) skip(c byte) bool {
	next := s.peek()
	if next == c || isLetter(c) && next == c|0x20 {
		s.at++
		return true
	}
	return false
}

// skipText consumes text, in any letter case.
func (s *scanner) skipText(text string) bool {
	if rest := s.rest(); len(rest) >= len(text) && strings.EqualFold(rest[:len(text)], text) {
		s.at += len(text)
		return true
	}
	return false
}

// sign consumes an optional sign and returns 1 or -1.
func (s *scanner) sign() int64 {
	if s.skip('-') {
		return -1
	}
	s.skip('+')
	return 1
}

// digits reads up to most digits; most is at most 18.
func (s *scanner) digits(most int) (value int64, count int) {
	for ; count < most && isDigit(s.peek()); count++ {
		value = value*10 + int64(s.peek()-'0')
		s.at++
	}
	return value, count
}

// number reads from one to most digits.
func (s *scanner) number(most int) (int64, bool) {
	value, count := s.digits(most)
	return value, count > 0
}

// fractionDigits reads up to most digits as a fraction of unit, rounded down.
func (s *scanner) fractionDigits(unit int64, most int) (int64, bool) {
	numerator, denominator := int64(0), int64(1)
	for ; most > 0 && isDigit(s.peek()); most-- {
		if denominator < 1e12 {
			numerator, denominator = numerator*10+int64(s.peek()-'0'), denominator*10
		}
		s.at++
	}
	return numerator * unit / denominator, denominator > 1
}

// fraction reads an optional point or comma with its digits.
func (s *scanner) fraction(unit int64) (millis int64, present bool) {
	if rest := s.rest(); len(rest) < 2 || rest[0] != '.' && rest[0] != ',' || !isDigit(rest[1]) {
		return 0, false
	}
	s.at++
	return s.fractionDigits(unit, len(s.text))
}

// clock reads HH[:mm[:ss]] or HHmm[ss], whose last part may have a fraction.
func (s *scanner) clock() (millis int64, ok bool) {
	hour, count := s.digits(2)
	if count == 0 || hour > 23 {
		return 0, false
	}
	millis, unit := hour*Hour, Hour
	compact := isDigit(s.peek())
	for unit > Second && (compact && isDigit(s.peek()) || !compact && s.skip(':')) {
		part, count := s.digits(2)
		if count == 0 || compact && count < 2 || part > 59 {
			return 0, false
		}
		unit /= 60
		millis += part * unit
	}
	fraction, _ := s.fraction(unit)
	return millis + fraction, true
}

// offset reads Z, or a sign and a clock.
func (s *scanner) offset() (millis int64, ok bool) {
	if s.skip('Z') {
		return 0, true
	}
	if c := s.peek(); c != '+' && c != '-' {
		return 0, false
	}
	sign := s.sign()
	millis, ok = s.clock()
	return sign * millis, ok
}
