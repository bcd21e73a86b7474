package types

import (
	"cmp"
	"slices"
	"strings"
)

// OtherPaths stands for all paths that a Census has no room for.
const OtherPaths = "*"

const (
	maxPathBytes = 1024
	placeBytes   = 250 // roughly, without the path
)

// Tally counts values, and bounds the times of their rows.
type Tally struct {
	Count, FirstMillis, LastMillis int64
}

// Add takes in another tally.
func (t *Tally) Add(other Tally) {
	if t.Count == 0 {
		*t = other
	} else if other.Count > 0 {
		*t = Tally{t.Count + other.Count, min(t.FirstMillis, other.FirstMillis), max(t.LastMillis, other.LastMillis)}
	}
}

// Shape is the values of one form at one path.
type Shape struct {
	Path string
	Form Form
	Tally
}

// Census counts values by path and form. One goroutine uses it at a time.
type Census struct {
	// Limit is the number of paths at which AddValue begins to count new ones as OtherPaths.
	Limit int

	places    map[string]*Place
	sizeBytes int
}

// Place is one path of a Census.
type Place struct {
	path     string
	shapes   []Shape
	keys     map[string]*Place // those met so far
	elements *Place
}

// Add counts values of a form.
func (p *Place) Add(form Form, tally Tally) {
	for i := range p.shapes {
		if p.shapes[i].Form == form {
			p.shapes[i].Add(tally)
			return
		}
	}
	if tally.Count > 0 && p.path != "" {
		p.shapes = append(p.shapes, Shape{p.path, form, tally})
	}
}

func (p *Place) count() (count int64) {
	for _, shape := range p.shapes {
		count += shape.Count
	}
	return count
}

// Paths returns the number of paths.
func (c *Census) Paths() int { return len(c.places) }

// SizeBytes estimates the memory held.
func (c *Census) SizeBytes() int { return c.sizeBytes }

// At returns the place of a path, which it adds if need be.
func (c *Census) At(path string) *Place {
	if len(path) > maxPathBytes {
		path = OtherPaths
	}
	p := c.places[path]
	if p == nil {
		if c.places == nil {
			c.places = map[string]*Place{}
		}
		p = &Place{path: path}
		c.places[path], c.sizeBytes = p, c.sizeBytes+placeBytes+2*len(path)
	}
	return p
}

// Key returns the place of a key of the objects at another.
func (c *Census) Key(parent *Place, key string) *Place {
	if parent.path == OtherPaths {
		return parent
	}
	p := parent.keys[key]
	if p != nil {
		return p
	}
	if p = c.At(PathToKey(parent.path, key)); p.path != OtherPaths {
		if parent.keys == nil {
			parent.keys = map[string]*Place{}
		}
		parent.keys[strings.Clone(key)] = p
	}
	return p
}

// Elements returns the place of the elements of the arrays at another.
func (c *Census) Elements(parent *Place) *Place {
	if parent.path == OtherPaths {
		return parent
	}
	if parent.elements == nil {
		parent.elements = c.At(PathToElements(parent.path))
	}
	return parent.elements
}

// AddValue counts a boxed value, and all that is inside it.
func (c *Census) AddValue(p *Place, value any, millis int64) {
	p.Add(FormOf(value), Tally{1, millis, millis})
	c.AddInside(p, value, millis)
}

// AddInside counts what is inside a boxed value.
func (c *Census) AddInside(p *Place, value any, millis int64) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if len(c.places) >= c.Limit && p.keys[key] == nil {
				c.AddValue(c.At(OtherPaths), member, millis)
			} else {
				c.AddValue(c.Key(p, key), member, millis)
			}
		}
	case []any:
		for _, element := range value {
			c.AddValue(c.Elements(p), element, millis)
		}
	}
}

// Forms returns the forms that a path has.
func (c *Census) Forms(path string) (forms Forms) {
	if p := c.places[path]; p != nil {
		for _, shape := range p.shapes {
			forms = forms.With(shape.Form)
		}
	}
	return forms
}

// AllForms returns the forms of every path.
func (c *Census) AllForms() map[string]Forms {
	all := make(map[string]Forms, len(c.places))
	for path := range c.places {
		all[path] = c.Forms(path)
	}
	return all
}

// Shapes lists all that was counted, by path and then form.
func (c *Census) Shapes() (shapes []Shape) {
	for _, p := range c.places {
		shapes = append(shapes, p.shapes...)
	}
	slices.SortFunc(shapes, func(a, b Shape) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Form, b.Form)) })
	return shapes
}

// Trim counts the rarest paths as OtherPaths, so that at most keep of the rest remain. Places from before are void.
func (c *Census) Trim(keep int) {
	if len(c.places) <= keep {
		return
	}
	counts := make([]int64, 0, len(c.places))
	for _, p := range c.places {
		counts = append(counts, p.count())
	}
	slices.Sort(counts)
	before, tooRare := c.places, counts[len(counts)-keep-1]
	c.places, c.sizeBytes = nil, 0
	for path, p := range before {
		if p.count() <= tooRare {
			path = OtherPaths
		}
		for _, shape := range p.shapes {
			c.At(path).Add(shape.Form, shape.Tally)
		}
	}
}
