package eval

import (
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// sharedValue is a call that is evaluated once for a frame, however often the expressions repeat it.
type sharedValue struct {
	call     *expr.Expr
	value    value
	repeated bool
}

// sharedResult is what a sharedValue gave for all rows of a frame.
type sharedResult struct {
	of     *sharedValue
	result *vector.Vector
}

// mostSharedCalls is how many different calls of one function are compared with each new one.
const mostSharedCalls = 64

// shared returns the value of an equal call if there has been one, and otherwise compiles it.
func (c *compiler) shared(call *expr.Expr) value {
	for _, known := range c.calls[call.Name] {
		if expr.Equal(known.call, call) {
			known.repeated = true
			return known
		}
	}
	compiled := &sharedValue{call: call, value: c.unshared(call)}
	if c.calls == nil {
		c.calls = map[string][]*sharedValue{}
	}
	if known := c.calls[call.Name]; len(known) < mostSharedCalls {
		c.calls[call.Name] = append(known, compiled)
	}
	return compiled
}

func (s *sharedValue) eval(f *Frame) (result *vector.Vector, err error) {
	if !s.repeated {
		return s.value.eval(f)
	}
	if result = f.recall(s); result == nil {
		if result, err = s.value.eval(f); err == nil {
			f.results = append(f.results, sharedResult{s, result})
		}
	}
	return result, err
}

// recall returns what a value gave for this frame or a wider one, or nil.
func (f *Frame) recall(s *sharedValue) *vector.Vector {
	for _, known := range f.results {
		if known.of == s {
			return known.result
		}
	}
	if f.parent == nil {
		return nil
	}
	result := f.parent.recall(s)
	if result != nil {
		result = result.Filter(f.arena, &f.selected)
		f.results = append(f.results, sharedResult{s, result})
	}
	return result
}
