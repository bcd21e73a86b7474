package chrono

import (
	"math"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must work on a machine that has no zone files

	"github.com/ogham-db/ogham/internal/errs"
)

// Zone is a time zone. A nil *Zone is UTC.
type Zone struct {
	name   string
	offset int64    // of a zone that has no spans
	spans  []span   // in order, covering all of time
	slots  []uint16 // for each 2^slotBits milliseconds from tableStart, the span in force when they begin
}

// span is a stretch of time with one offset. It begins where the one before it ends.
type span struct {
	end, offset  int64
	abbreviation string
}

const (
	tableStart = -62091 * Day // 1800-01-01, before any zone's first change
	era        = daysPerEra * Day
	tableEnd   = 47482*Day + era // 2500-01-01; later instants repeat the table's last era
	slotBits   = 32              // about 50 days
)

// UTC is the zone that a nil *Zone also means.
var UTC = &Zone{name: "UTC"}

var (
	loadedZones sync.Map // by name; bounded, since each IANA zone and each whole-minute offset has one name
	ianaName    = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+){0,2}$`)
)

// LoadZone finds a zone by its IANA name, or by an offset such as "+05:30".
func LoadZone(name string) (*Zone, error) {
	if strings.EqualFold(name, "UTC") {
		return UTC, nil
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*Zone), nil
	}
	var zone *Zone
	s := scanner{text: name}
	if offset, ok := s.offset(); ok && s.done() && offset%Minute == 0 {
		if offset == 0 {
			return UTC, nil
		}
		zone = &Zone{name: string(appendOffset(nil, offset, true)), offset: offset}
	} else if name != "Local" && ianaName.MatchString(name) {
		if location, err := time.LoadLocation(name); err == nil {
			zone = tabulate(strings.Clone(name), location)
		}
	}
	if zone == nil {
		return nil, errs.Invalid("unknown time zone %s; use a name such as America/New_York or an offset such as +05:30", quote(name))
	}
	shared, _ := loadedZones.LoadOrStore(zone.name, zone)
	return shared.(*Zone), nil
}

func tabulate(name string, location *time.Location) *Zone {
	var spans []span
	for at := tableStart; at < tableEnd; {
		moment := time.UnixMilli(at).In(location)
		abbreviation, seconds := moment.Zone()
		if _, end := moment.ZoneBounds(); end.IsZero() {
			at = tableEnd
		} else {
			at = max(end.UnixMilli(), at+Hour) // ZoneBounds does not advance on the last day of a future leap year
		}
		next := span{at, int64(seconds) * Second, abbreviation}
		if last := len(spans) - 1; last >= 0 && spans[last].offset == next.offset && spans[last].abbreviation == abbreviation {
			spans = spans[:last]
		}
		spans = append(spans, next)
	}
	if len(spans) == 1 {
		return &Zone{name: name, offset: spans[0].offset}
	}
	spans[len(spans)-1].end = math.MaxInt64
	slots := make([]uint16, (tableEnd-tableStart)>>slotBits+1)
	var current uint16
	for i := range slots {
		for spans[current].end <= tableStart+int64(i)<<slotBits {
			current++
		}
		slots[i] = current
	}
	return &Zone{name: name, spans: spans, slots: slots}
}

func (z *Zone) spanAt(millis int64) *span {
	if millis >= tableEnd {
		millis = tableEnd - era + (millis-tableEnd)%era
	}
	i := z.slots[(max(millis, tableStart)-tableStart)>>slotBits]
	for z.spans[i].end <= millis {
		i++
	}
	return &z.spans[i]
}

// IsFixed reports whether the zone's offset never changes.
func (z *Zone) IsFixed() bool { return z == nil || z.spans == nil }

// IsUTC reports whether the zone's clock always shows UTC.
func (z *Zone) IsUTC() bool { return z == nil || z.spans == nil && z.offset == 0 }

// OffsetAt returns the milliseconds by which the zone's clock is ahead of UTC at an instant.
func (z *Zone) OffsetAt(millis int64) int64 {
	if z == nil {
		return 0
	}
	if z.spans == nil {
		return z.offset
	}
	return z.spanAt(millis).offset
}

// ToLocal returns what the zone's clock shows at an instant.
func (z *Zone) ToLocal(millis int64) int64 { return millis + z.OffsetAt(millis) }

// FromLocal returns the instant at which the zone's clock shows local. A time that is shown twice
// means the first; a time that is skipped moves forward by the length of the gap.
func (z *Zone) FromLocal(local int64) int64 {
	if z.IsFixed() {
		return local - z.OffsetAt(0)
	}
	before := z.OffsetAt(local - Day)
	after := z.OffsetAt(local - before)
	if after != before && z.OffsetAt(local-after) == after {
		return local - after
	}
	return local - before
}

// String returns the name that LoadZone takes.
func (z *Zone) String() string {
	if z == nil {
		return UTC.name
	}
	return z.name
}

// MarshalText writes the zone's name.
func (z *Zone) MarshalText() ([]byte, error) { return []byte(z.String()), nil }
