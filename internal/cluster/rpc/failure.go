package rpc

import (
	"errors"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

var sentinels = map[string]error{}

// Sentinel returns err, and makes errors.Is recognise it on the far side of a call.
// Use it only to initialise a package's variables.
func Sentinel(name string, err error) error {
	sentinels[name] = err
	return err
}

// failure is an error on the wire.
type failure struct {
	Kind     errs.Kind     `json:"kind"`
	Message  string        `json:"message"`
	Position errs.Position `json:"position,omitzero"`
	Sentinel string        `json:"sentinel,omitempty"`
	Wait     time.Duration `json:"wait,omitempty"`
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Kind: errs.KindOf(err), Position: errs.PositionOf(err), Wait: errs.WaitOf(err)}
	// rebuild puts the position back into the text.
	f.Message = strings.Replace(err.Error(), errs.At(f.Position, errors.New("")).Error(), "", 1)
	for name, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Sentinel = name
		}
	}
	return f
}

func (f *failure) rebuild() error {
	if f.Kind > errs.Forbidden {
		f.Kind = errs.Internal
	}
	return errs.At(f.Position, errs.Later(f.Wait, errs.New(f.Kind, "%w", f)))
}

func (f *failure) Error() string { return f.Message }
func (f *failure) Unwrap() error { return sentinels[f.Sentinel] }
