package chrono

import "math"

// Grain is a length of time within which some view of the clock does not change.
type Grain int64

// Grain returns how long the unit's value lasts at least.
func (u Unit) Grain() Grain {
	switch u {
	case UnitEpoch, UnitMillisecond:
		return 1
	case UnitSecond:
		return Grain(Second)
	case UnitMinute:
		return Grain(Minute)
	case UnitHour:
		return Grain(Hour)
	default:
		return Grain(Day)
	}
}

// Grain returns how long the pattern's text lasts at least.
func (p *Pattern) Grain() Grain {
	grain := Grain(Day)
	for _, f := range p.fields {
		grain = min(grain, f.grain())
	}
	return grain
}

func (f field) grain() Grain {
	switch f.letter {
	case 'S', 'z': // a zone may change its name at any time, and keep its offset
		return 1
	case 's':
		return Grain(Second)
	case 'm':
		return Grain(Minute)
	case 'a', 'K', 'h', 'H', 'k':
		return Grain(Hour)
	}
	return Grain(Day)
}

// Spans reports whether all instants from low to high are in the same step of the grain, on the zone's clock.
func (g Grain) Spans(low, high int64, zone *Zone) bool {
	offset := zone.OffsetAt(low)
	return offset == zone.OffsetAt(high) && floorDiv(low+offset, int64(g)) == floorDiv(high+offset, int64(g))
}

// Printer returns Append for a run of instants. While they stay in one minute, as rows in order of time mostly do,
// it only works out the fields from the seconds on.
func (p *Pattern) Printer(zone *Zone) func(dst []byte, millis int64) []byte {
	slow := 0
	for slow < len(p.fields) && p.fields[slow].grain() >= Grain(Minute) {
		slow++
	}
	var (
		m      moment
		minute = int64(math.MinInt64) // no instant is in it
		head   []byte
	)
	return func(dst []byte, millis int64) []byte {
		offset := zone.OffsetAt(millis)
		if now := floorDiv(millis+offset, Minute); now != minute || offset != m.offset {
			minute, m = now, momentAt(millis, offset)
			head = p.appendFields(head[:0], p.fields[:slow], &m, zone)
		}
		m.millis, m.clock = millis, m.clock+millis-m.millis
		return p.appendFields(append(dst, head...), p.fields[slow:], &m, zone)
	}
}
