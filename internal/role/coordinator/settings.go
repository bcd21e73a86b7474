package coordinator

import (
	"encoding/json"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// SettingsKey is where the catalog keeps the Settings. They are the whole cluster's.
var SettingsKey = metadata.SettingKey{Tenant: metadata.DefaultTenant, Kind: "coordinator", Name: "config"}

// Settings is Druid's dynamic configuration of the coordinator.
type Settings struct {
	// SmartSegmentLoading sets the next three from the number of segments.
	SmartSegmentLoading           bool `json:"smartSegmentLoading"`
	MaxSegmentsToMove             int  `json:"maxSegmentsToMove"`             // at once
	ReplicationThrottleLimit      int  `json:"replicationThrottleLimit"`      // further replicas being loaded at once
	MaxSegmentsInNodeLoadingQueue int  `json:"maxSegmentsInNodeLoadingQueue"` // zero for no limit

	DecommissioningNodes []string `json:"decommissioningNodes"` // as host:port
	PauseCoordination    bool     `json:"pauseCoordination"`
}

// SettingsOf returns the settings in force.
func SettingsOf(snapshot *metadata.Snapshot) Settings {
	settings, _ := readSettings(snapshot.Setting(SettingsKey)) // they were checked when stored
	return settings
}

func readSettings(layers ...json.RawMessage) (Settings, error) {
	return overlay(Settings{
		SmartSegmentLoading: true, MaxSegmentsToMove: 100, ReplicationThrottleLimit: 500, MaxSegmentsInNodeLoadingQueue: 500,
		DecommissioningNodes: []string{},
	}, layers)
}

// overlay sets the fields that each layer names, in turn.
func overlay[T any](config T, layers []json.RawMessage) (T, error) {
	for _, layer := range layers {
		if layer == nil {
			continue
		}
		if err := json.Unmarshal(layer, &config); err != nil {
			return config, errs.Invalid("the config is not valid: %v", err)
		}
	}
	return config, nil
}

// ChangeSettings returns the stored settings with the fields that a request names.
func ChangeSettings(stored, request json.RawMessage) (json.RawMessage, error) {
	settings, err := readSettings(stored, request)
	if err != nil {
		return nil, err
	}
	if min(settings.MaxSegmentsToMove, settings.ReplicationThrottleLimit, settings.MaxSegmentsInNodeLoadingQueue) < 0 {
		return nil, errs.Invalid("maxSegmentsToMove, replicationThrottleLimit and maxSegmentsInNodeLoadingQueue cannot be negative")
	}
	var fields map[string]any
	_ = json.Unmarshal(request, &fields) // it has just been read as an object
	for _, name := range []string{"cloneServers", "historicalTierAliases", "killDataSourceWhitelist"} {
		list, _ := fields[name].([]any)
		object, _ := fields[name].(map[string]any)
		if text, _ := fields[name].(string); len(list)+len(object)+len(text) > 0 {
			return nil, errs.New(errs.Unsupported, "the coordinator's setting [%s] is not supported", name)
		}
	}
	return json.Marshal(settings)
}

// scaled applies SmartSegmentLoading.
func (s Settings) scaled(segments int) Settings {
	if s.SmartSegmentLoading {
		s.MaxSegmentsToMove, s.ReplicationThrottleLimit = min(max(segments/50, 100), 1000), max(segments/20, 100)
		s.MaxSegmentsInNodeLoadingQueue = 10_000
	}
	return s
}
