package spec

import (
	"slices"
	"strings"
)

// Reach is how far beyond the database a spec has the server go. What is not known to need less, needs Server.
type Reach uint8

// The reaches, each of which includes those before it.
const (
	Inside  Reach = iota // inline data and tables
	Network              // other systems, with credentials that the spec holds
	Server               // the server's files, environment variables or cloud credentials
)

// Reach of a password is that of using it.
func (p Password) Reach() Reach {
	if p.variable != "" {
		return Server
	}
	return Network
}

// Reach of settings allows for Kafka's, where a location is a file.
func (s Settings) Reach() Reach {
	reach := Network
	for name, value := range s {
		if reach = max(reach, value.Reach()); strings.Contains(strings.ToLower(name), "location") {
			return Server
		}
	}
	return reach
}

// Reach says what reading the source takes.
func (s Source) Reach() (reach Reach) {
	keys := s.Objects.Connection.Properties
	switch s.Type {
	case "", "inline", "druid":
		return Inside
	case "combining":
		for _, delegate := range s.Delegates {
			reach = max(reach, delegate.Reach())
		}
		return reach
	case "http":
		return max(s.Web.Password.Reach(), s.Web.Headers.Reach())
	case "sql":
		return s.Queries.Database.Password.Reach()
	case "s3":
		if !keys.AccessKeyID.IsZero() {
			return max(keys.AccessKeyID.Reach(), keys.SecretAccessKey.Reach(), keys.SessionToken.Reach())
		}
	case "azureStorage":
		if s.Objects.Connection != (Connection{}) {
			return max(keys.Key.Reach(), keys.SharedAccessStorageToken.Reach(), keys.AppRegistrationClientSecret.Reach())
		}
	}
	return Server
}

// Tables lists the tables that the source reads.
func (s Source) Tables() (tables []string) {
	if s.Type == "druid" {
		return []string{s.Table}
	}
	for _, delegate := range s.Delegates {
		tables = slices.Concat(tables, delegate.Tables())
	}
	return tables
}

// Reach says what fetching the format's schemas takes.
func (f *Format) Reach() Reach {
	if f == nil {
		return Inside
	}
	return max(f.AvroDecoder.reach(), f.ProtoDecoder.reach(), f.ValueFormat.Reach(), f.KeyFormat.Reach())
}

func (d *Decoder) reach() Reach {
	switch {
	case d != nil && d.Type == "file":
		return Server
	case d != nil && d.Type == "schema_registry":
		return max(d.Config.Reach(), d.Headers.Reach())
	}
	return Inside
}

// Reach says what running the task takes.
func (t *Task) Reach() Reach { return max(t.Source.Reach(), t.Format.Reach()) }

// Reach says what reading the stream takes. Kinesis is always read with the server's credentials.
func (s *Supervisor) Reach() Reach {
	if s.Connection.Type != "kafka" {
		return Server
	}
	return max(s.Connection.Properties.Reach(), s.Format.Reach())
}
