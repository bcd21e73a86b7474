package chrono

import (
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// String returns the granularity's name or, if it has none, its JSON.
func (g Granularity) String() string {
	if name := g.Name(); name != "" {
		return name
	}
	text, _ := g.MarshalJSON() // strings and numbers always encode
	return string(text)
}

// MarshalJSON writes what Druid does: a name for the standard periods, and otherwise an object.
func (g Granularity) MarshalJSON() ([]byte, error) {
	switch name := g.Name(); {
	case g.IsAll() || g.IsNone():
		return json.Marshal(map[string]string{"type": strings.ToLower(name)})
	case name != "":
		return json.Marshal(name)
	}
	object := struct {
		Type     string  `json:"type"`
		Period   Period  `json:"period,omitzero"`
		Duration int64   `json:"duration,omitzero"`
		TimeZone *Zone   `json:"timeZone,omitzero"`
		Origin   *string `json:"origin"`
	}{Type: "period", Period: g.spec.period, Duration: g.spec.duration, TimeZone: g.spec.zone}
	if object.Duration != 0 {
		object.Type, object.TimeZone = "duration", nil
	}
	if g.spec.hasOrigin {
		object.Origin = new(FormatISO(g.spec.origin))
	}
	return json.Marshal(object)
}

// UnmarshalJSON reads a name, or an object of type period, duration, all or none. Null changes nothing.
func (g *Granularity) UnmarshalJSON(data []byte) (err error) {
	if string(data) == "null" {
		return nil
	}
	var name string
	if json.Unmarshal(data, &name) == nil {
		*g, err = ParseGranularity(name)
		return err
	}
	var object granularityObject
	if json.Unmarshal(data, &object) != nil {
		return errs.Invalid(`granularity %s is neither a name such as "day" nor an object such as {"type":"period","period":"P1D"}`, quote(string(data)))
	}
	*g, err = object.granularity()
	return err
}

type granularityObject struct {
	Type     string      `json:"type"`
	Period   string      `json:"period"`
	Duration json.Number `json:"duration"` // a number, or one in quotes
	TimeZone string      `json:"timeZone"`
	Origin   any         `json:"origin"` // ISO text, or milliseconds
}

func (o granularityObject) granularity() (Granularity, error) {
	origin, hasOrigin, err := o.origin()
	if err != nil {
		return All, err
	}
	switch strings.ToLower(o.Type) {
	case "duration":
		millis, err := o.Duration.Int64()
		if err != nil {
			return All, errs.Invalid("a duration granularity needs a whole number of milliseconds as its duration, not %s", quote(string(o.Duration)))
		}
		return NewDurationGranularity(millis, origin)
	case "period", "":
		period, err := ParsePeriod(o.Period)
		if err != nil {
			return All, errs.Invalid("granularity period: %w", err)
		}
		zone := UTC
		if o.TimeZone != "" {
			if zone, err = LoadZone(o.TimeZone); err != nil {
				return All, err
			}
		}
		if !hasOrigin {
			return NewPeriodGranularity(period, nil, zone)
		}
		return NewPeriodGranularity(period, &origin, zone)
	case "all", "none":
		return ParseGranularity(o.Type)
	}
	return All, errs.Invalid("unknown granularity type %s; use period, duration, all or none", quote(o.Type))
}

func (o granularityObject) origin() (millis int64, present bool, err error) {
	switch origin := o.Origin.(type) {
	case nil:
		return 0, false, nil
	case float64:
		return int64(min(max(origin, float64(MinMillis)), float64(MaxMillis))), true, nil
	case string:
		if origin == "" {
			return 0, false, nil
		}
		millis, err = ParseISO(origin, nil)
		return millis, true, err
	}
	return 0, false, errs.Invalid("a granularity's origin must be an ISO 8601 time or milliseconds, not %v", o.Origin)
}
