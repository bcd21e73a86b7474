package sql

import "strconv"

func init() {
	commands["DROP TABLE"] = (*parser).dropTable
	commands["TRUNCATE"] = (*parser).truncateTable
	commands["ALTER TABLE"] = (*parser).alterTable
	commands["SHOW TABLES"] = func(_ *parser, start commandStart) Command { return &ShowTables{start.At} }
	commands["SHOW CREATE"] = func(p *parser, start commandStart) Command {
		p.expect("TABLE")
		return &ShowCreateTable{start.At, p.tableName()}
	}
}

// DropTable is `DROP TABLE [IF EXISTS] table`.
type DropTable struct {
	At
	IfExists bool
	Table    *Table
}

// TruncateTable is `TRUNCATE [TABLE] table`.
type TruncateTable struct {
	At
	Table *Table
}

// RenameTable is `ALTER TABLE table RENAME TO name`.
type RenameTable struct {
	At
	Table, To *Table
}

// ShowTables is `SHOW TABLES`.
type ShowTables struct{ At }

// ShowCreateTable is `SHOW CREATE TABLE table`.
type ShowCreateTable struct {
	At
	Table *Table
}

// TableSetting names something that ALTER TABLE can set, as it is written.
type TableSetting string

// The settings, each with the field of AlterTable that has its value.
const (
	Retention       TableSetting = "RETENTION"        // Text: a period, or empty for FOREVER
	Replicas        TableSetting = "REPLICAS"         // Placements
	PartitionedBy   TableSetting = "PARTITIONED BY"   // Text: a word
	ClusteredBy     TableSetting = "CLUSTERED BY"     // Columns
	SegmentRows     TableSetting = "SEGMENT ROWS"     // Count
	CompactionDelay TableSetting = "COMPACTION DELAY" // Text: a period
)

// AlterTable is `ALTER TABLE table SET setting value`, where any value may be DEFAULT.
type AlterTable struct {
	At
	Table   *Table
	Setting TableSetting
	ValueAt At
	Default bool

	Text       string
	Count      int64
	Columns    []string
	Placements []Placement
}

// Placement is `count [IN tier] [AND count IN tier …] [FOR period]`.
type Placement struct {
	Copies []Copies
	For    string // empty for all time
}

// Copies is a number of replicas in a tier, which is empty for the default one.
type Copies struct {
	Count int64
	Tier  string
}

func (p *parser) dropTable(start commandStart) Command {
	return &DropTable{At: start.At, IfExists: p.acceptPair("IF", "EXISTS"), Table: p.tableName()}
}

func (p *parser) truncateTable(start commandStart) Command {
	p.accept("TABLE")
	return &TruncateTable{start.At, p.tableName()}
}

func (p *parser) alterTable(start commandStart) Command {
	table := p.tableName()
	switch {
	case p.acceptPair("RENAME", "TO"):
		return &RenameTable{start.At, table, p.tableName()}
	case p.tok.key == "ADD":
		unsupported(p.tok.At, "ALTER TABLE with ADD (a column appears with the first row that has it)")
	case p.tok.key == "DROP":
		unsupported(p.tok.At, "ALTER TABLE with DROP (REPLACE INTO writes the rows again, with the columns to keep)")
	case !p.accept("SET"):
		p.expected("SET or RENAME TO")
	}
	alter := &AlterTable{At: start.At, Table: table, Setting: p.tableSetting()}
	p.accept("=")
	alter.ValueAt = p.tok.At
	switch alter.Default = p.accept("DEFAULT"); {
	case alter.Default, alter.Setting == Retention && p.accept("FOREVER"):
	case alter.Setting == Retention, alter.Setting == CompactionDelay:
		alter.Text = p.period()
	case alter.Setting == Replicas:
		alter.Placements = listInOptionalParentheses(p, p.placement)
	case alter.Setting == ClusteredBy:
		alter.Columns = listInOptionalParentheses(p, p.name)
	case alter.Setting == SegmentRows:
		alter.Count = p.wholeNumber().Int
	default:
		alter.Text = p.anyName()
	}
	return alter
}

func listInOptionalParentheses[T any](p *parser, element func() T) []T {
	if p.tok.key == "(" {
		return parenthesized(p, element)
	}
	return list(p, element)
}

func (p *parser) tableSetting() TableSetting {
	switch {
	case p.accept("RETENTION"), p.accept("REPLICAS"):
		return TableSetting(p.prev.key)
	case p.acceptPair("PARTITIONED", "BY"):
		return PartitionedBy
	case p.acceptPair("CLUSTERED", "BY"):
		return ClusteredBy
	case p.acceptPair("SEGMENT", "ROWS"):
		return SegmentRows
	case p.acceptPair("COMPACTION", "DELAY"):
		return CompactionDelay
	}
	p.expected("RETENTION, REPLICAS, PARTITIONED BY, CLUSTERED BY, SEGMENT ROWS or COMPACTION DELAY")
	return ""
}

func (p *parser) period() string {
	if p.tok.kind != stringToken || p.tok.text == "" {
		p.expected("a period in single quotes, such as '30 days',")
	}
	return p.stringLiteral(p.tok.At, String).Text
}

func (p *parser) placement() (placement Placement) {
	for more := true; more; more = p.accept("AND") {
		copies := Copies{Count: p.wholeNumber().Int}
		if p.accept("IN") {
			copies.Tier = p.name()
		}
		placement.Copies = append(placement.Copies, copies)
	}
	if p.accept("FOR") {
		placement.For = p.period()
	}
	return placement
}

func (d *DropTable) format(f *formatter) {
	f.write("DROP TABLE ")
	f.writeIf(d.IfExists, "IF EXISTS ")
	f.source(d.Table)
}

func (t *TruncateTable) format(f *formatter) {
	f.write("TRUNCATE TABLE ")
	f.source(t.Table)
}

func (r *RenameTable) format(f *formatter) {
	f.write("ALTER TABLE ")
	f.source(r.Table)
	f.write(" RENAME TO ")
	f.source(r.To)
}

func (*ShowTables) format(f *formatter) { f.write("SHOW TABLES") }

func (s *ShowCreateTable) format(f *formatter) {
	f.write("SHOW CREATE TABLE ")
	f.source(s.Table)
}

func (a *AlterTable) format(f *formatter) {
	f.write("ALTER TABLE ")
	f.source(a.Table)
	f.write(" SET ", string(a.Setting), " ")
	switch {
	case a.Default:
		f.write("DEFAULT")
	case a.Setting == Retention && a.Text == "":
		f.write("FOREVER")
	case a.Setting == Retention, a.Setting == CompactionDelay:
		f.write(quote(a.Text, "'"))
	case a.Setting == Replicas:
		each(f, "", a.Placements, f.placement, "")
	case a.Setting == ClusteredBy:
		each(f, "(", a.Columns, f.name, ")")
	case a.Setting == SegmentRows:
		f.write(strconv.FormatInt(a.Count, 10))
	default:
		f.write(a.Text)
	}
}

func (f *formatter) placement(placement Placement) {
	for i, copies := range placement.Copies {
		f.writeIf(i > 0, " AND ")
		f.write(strconv.FormatInt(copies.Count, 10))
		f.writeIf(copies.Tier != "", " IN "+QuoteName(copies.Tier))
	}
	f.writeIf(placement.For != "", " FOR "+quote(placement.For, "'"))
}
