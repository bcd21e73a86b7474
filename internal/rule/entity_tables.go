package rule

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// entityTable is one of the two keyed tables that rules keep.
type entityTable struct {
	name          string
	key           []string
	hasAttributes bool
}

var (
	entities      = &entityTable{"entities", []string{"type", "name"}, true}
	relationships = &entityTable{"entity_relationships", []string{"source_type", "source", "relationship", "target_type", "target"}, false}
)

func isEntityTable(name string) bool { return name == entities.name || name == relationships.name }

func tableFor(r *Rule) *entityTable {
	if r.Action == sql.KeepEntities {
		return entities
	}
	return relationships
}

func (t *entityTable) definition() spec.Definition {
	d := spec.Definition{Key: t.key}
	for _, name := range t.key {
		d.Columns = append(d.Columns, types.Field{Name: name, Type: types.String})
	}
	d.Columns = append(d.Columns, types.Field{Name: "first_seen", Type: types.Timestamp}, types.Field{Name: "last_seen", Type: types.Timestamp})
	if t.hasAttributes {
		d.Columns = append(d.Columns, types.Field{Name: "attributes", Type: types.JSON}, types.Field{Name: "attributes_seen", Type: types.Timestamp})
	}
	return d
}

// ensureEntityTables creates the tables, unless they exist. It refuses to take over others of their names.
func ensureEntityTables(ctx context.Context, catalog *metadata.Catalog, queries Queries, who access.Principal) error {
	for _, t := range []*entityTable{entities, relationships} {
		table, err := catalog.EnsureTable(ctx, who.Tenant, t.name)
		if err != nil {
			return err
		}
		if d := table.Definition; d != nil && slices.Equal(d.Key, t.key) && slices.Equal(d.Columns, t.definition().Columns) {
			continue
		}
		inUse, err := queries.Tables(ctx, who)
		if err != nil {
			return err
		}
		if slices.Contains(inUse, t.name) {
			return errs.New(errs.Conflict, "rules keep entities in the table [%s], and there is another of that name; rename it", t.name)
		}
		if err := catalog.Define(ctx, table.ID, t.definition()); err != nil {
			return err
		}
	}
	return nil
}

// sighting is a row of an entity table, or what some events say of one.
type sighting struct {
	key         [5]string // as many as the table's
	first, last int64
	attributes  map[string]any
	described   int64 // the time of the newest event that gave attributes
}

// merge takes in another sighting of the same thing, and reports whether that told anything new. Taking one in again
// changes nothing, and so events may be read any number of times.
func (s *sighting) merge(other *sighting) (changed bool) {
	changed = other.first < s.first || other.last > s.last
	s.first, s.last = min(s.first, other.first), max(s.last, other.last)
	if len(other.attributes) == 0 {
		return changed
	}
	isNewer := len(s.attributes) == 0 || other.described >= s.described
	merged := map[string]any{}
	maps.Copy(merged, s.attributes)
	for name, value := range other.attributes {
		if merged[name] == nil || isNewer && types.Compare(merged[name], value) != 0 {
			merged[name], changed = value, true
		}
	}
	if s.attributes = merged; isNewer {
		changed, s.described = changed || other.described != s.described, other.described
	}
	return changed
}

func (s *sighting) row(t *entityTable) map[string]any {
	row := map[string]any{"first_seen": isoTime(s.first), "last_seen": isoTime(s.last)}
	for i, name := range t.key {
		row[name] = s.key[i]
	}
	if len(s.attributes) > 0 {
		row["attributes"], row["attributes_seen"] = s.attributes, isoTime(s.described)
	}
	return row
}

// ends returns the sightings of the entities that some relationships join.
func ends(related []*sighting) (found []*sighting) {
	for _, r := range related {
		found = append(found,
			&sighting{key: [5]string{r.key[0], r.key[1]}, first: r.first, last: r.last},
			&sighting{key: [5]string{r.key[3], r.key[4]}, first: r.first, last: r.last})
	}
	return found
}

// changes returns, as events, the rows of a table that some sightings add or change.
func (t *entityTable) changes(ctx context.Context, queries Queries, who access.Principal, seen []*sighting) (events []byte, count int64, _ error) {
	stored, err := t.read(ctx, queries, who, seen)
	if err != nil {
		return nil, 0, err
	}
	changed := map[*sighting]bool{}
	for _, s := range seen {
		if stored[s.key] == nil {
			stored[s.key] = new(*s)
			changed[stored[s.key]] = true
		} else if stored[s.key].merge(s) {
			changed[stored[s.key]] = true
		}
	}
	var lines [][]byte
	for s := range changed {
		lines = append(lines, types.AppendJSON(nil, s.row(t)))
	}
	return bytes.Join(lines, []byte("\n")), int64(len(lines)), nil
}

// read returns the rows that have the keys of some sightings.
func (t *entityTable) read(ctx context.Context, queries Queries, who access.Principal, seen []*sighting) (map[[5]string]*sighting, error) {
	var conditions []string
	for i, name := range t.key {
		values := map[string]bool{}
		for _, s := range seen {
			values[textLiteral(s.key[i])] = true
		}
		conditions = append(conditions, fmt.Sprintf("%s IN (%s)", sql.QuoteName(name), strings.Join(slices.Sorted(maps.Keys(values)), ", ")))
	}
	var columns []string
	for _, name := range t.definition().Columns.Names() {
		columns = append(columns, sql.QuoteName(name))
	}
	_, rows, err := queries.Ask(ctx, who, fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(columns, ", "), t.name, strings.Join(conditions, " AND ")))
	stored := map[[5]string]*sighting{}
	for _, row := range rows {
		s, rest := t.sightingIn(row)
		if t.hasAttributes {
			s.attributes, _ = rest[0].(map[string]any)
			s.described, _ = rest[1].(int64)
		}
		stored[s.key] = s
	}
	return stored, err
}

// sightingIn reads the key and the two times with which a row starts.
func (t *entityTable) sightingIn(row []any) (s *sighting, rest []any) {
	s = new(sighting)
	for i := range t.key {
		s.key[i], _ = row[i].(string)
	}
	s.first, _ = row[len(t.key)].(int64)
	s.last, _ = row[len(t.key)+1].(int64)
	return s, row[len(t.key)+2:]
}
