package sql

import "strings"

// RuleAction is what a rule does, in the words of its statement.
type RuleAction string

// The actions of a rule.
const (
	DropEvents     RuleAction = "DROP EVENTS"
	DropAttributes RuleAction = "DROP ATTRIBUTES"
	MaskText       RuleAction = "MASK"
	HashText       RuleAction = "HASH"
	SetFields      RuleAction = "SET"
	KeepEntities   RuleAction = "ENTITY"
	KeepRelations  RuleAction = "RELATIONSHIP"
)

// Hides reports whether the action keeps something from being stored.
func (a RuleAction) Hides() bool {
	return a == DropEvents || a == DropAttributes || a == MaskText || a == HashText
}

// Observes reports whether the action looks at stored rows, and leaves events as they are.
func (a RuleAction) Observes() bool { return a == KeepEntities || a == KeepRelations }

// CreateRule is `CREATE [OR REPLACE] RULE name ON {table | LIKE 'pattern'} action [WHERE condition]`.
type CreateRule struct {
	At
	OrReplace bool
	Name      string
	Table     *Table // nil with Like
	Like      string
	Action    RuleAction
	Where     *RuleExpr

	Fields      [][]string // the paths to drop, mask or hash; nil stands for *
	Pattern     string     // what to mask or hash in them; empty for whole values
	Replacement *string

	Sets []RuleSet // fields to derive, or an entity's attributes

	Entity, Target RuleEntity
	Relationship   string
	FromParent     bool // Entity is read from a span's parent
}

// RuleExpr is an expression in SQL or, written NRQL(…), the unparsed text of one in NRQL.
type RuleExpr struct {
	At
	SQL  Expr
	NRQL string
}

// RuleSet is `name = expression`.
type RuleSet struct {
	Name  string
	Value *RuleExpr
}

// RuleEntity is `(type, name)`.
type RuleEntity struct{ Type, Name *RuleExpr }

// DryRunRule is `DRY RUN CREATE RULE …`.
type DryRunRule struct {
	At
	Rule *CreateRule
}

// DropRule is `DROP RULE [IF EXISTS] name`.
type DropRule struct {
	At
	IfExists bool
	Name     string
}

// ShowRules is `SHOW RULES`.
type ShowRules struct{ At }

// TelemetryRules is `CREATE [OR REPLACE] TELEMETRY RULES` or `DROP TELEMETRY RULES`.
type TelemetryRules struct {
	At
	Drop, OrReplace bool
}

func init() {
	commands["CREATE RULE"] = func(p *parser, start commandStart) Command { return p.createRule(start) }
	commands["DRY RUN"] = func(p *parser, start commandStart) Command {
		p.expect("CREATE")
		start.orReplace = p.acceptPair("OR", "REPLACE")
		p.expect("RULE")
		return &DryRunRule{start.At, p.createRule(start)}
	}
	commands["DROP RULE"] = func(p *parser, start commandStart) Command {
		return &DropRule{At: start.At, IfExists: p.acceptPair("IF", "EXISTS"), Name: p.name()}
	}
	commands["SHOW RULES"] = func(_ *parser, start commandStart) Command { return &ShowRules{start.At} }
	for _, verb := range []string{"CREATE", "DROP"} {
		commands[verb+" TELEMETRY"] = func(p *parser, start commandStart) Command {
			p.expect("RULES")
			return &TelemetryRules{start.At, verb == "DROP", start.orReplace}
		}
	}
}

func (p *parser) createRule(start commandStart) *CreateRule {
	r := &CreateRule{At: start.At, OrReplace: start.orReplace, Name: p.name()}
	if p.expect("ON"); p.accept("LIKE") {
		r.Like = p.ruleText("a pattern of table names", false)
	} else {
		r.Table = p.tableName()
	}
	p.ruleAction(r)
	if p.accept("WHERE") {
		r.Where = p.ruleExpr()
	} else if r.Action == DropEvents {
		p.expected("WHERE and the events to drop")
	}
	return r
}

func (p *parser) ruleAction(r *CreateRule) {
	switch {
	case p.acceptPair("DROP", "EVENTS"):
		r.Action = DropEvents
	case p.acceptPair("DROP", "ATTRIBUTES"):
		r.Action, r.Fields = DropAttributes, list(p, p.rulePath)
	case p.accept("MASK"), p.accept("HASH"):
		if r.Action = RuleAction(p.prev.key); p.tok.kind == stringToken {
			r.Pattern = p.ruleText("a regular expression", false)
			p.expect("IN")
		}
		if r.Pattern == "" || !p.accept("*") {
			r.Fields = list(p, p.rulePath)
		}
		if r.Action == MaskText && p.accept("WITH") {
			r.Replacement = new(p.ruleText("the replacement", true))
		}
	case p.accept("SET"):
		r.Action, r.Sets = SetFields, list(p, p.ruleSet)
	case p.accept("ENTITY"):
		if r.Action, r.Entity = KeepEntities, p.ruleEntity(); p.accept("SET") {
			r.Sets = list(p, p.ruleSet)
		}
	case p.accept("RELATIONSHIP"):
		r.Action, r.FromParent, r.Entity = KeepRelations, p.accept("PARENT"), p.ruleEntity()
		r.Relationship, r.Target = p.ruleText("the relationship", false), p.ruleEntity()
	default:
		p.expected("DROP EVENTS, DROP ATTRIBUTES, MASK, HASH, SET, ENTITY or RELATIONSHIP")
	}
}

func (p *parser) ruleText(what string, mayBeEmpty bool) string {
	if p.tok.kind != stringToken || p.tok.text == "" && !mayBeEmpty {
		p.expected(what + " in single quotes")
	}
	p.advance()
	return p.prev.text
}

func (p *parser) rulePath() []string {
	path := []string{p.name()}
	for p.accept(".") {
		path = append(path, p.anyName())
	}
	return path
}

func (p *parser) ruleSet() RuleSet {
	name := p.name()
	p.expect("=")
	return RuleSet{name, p.ruleExpr()}
}

func (p *parser) ruleEntity() (e RuleEntity) {
	opened := p.open()
	e.Type = p.ruleExpr()
	p.expect(",")
	e.Name = p.ruleExpr()
	p.close(opened)
	return e
}

func (p *parser) ruleExpr() *RuleExpr {
	e := &RuleExpr{At: p.tok.At}
	if !p.is("NRQL", "(") {
		e.SQL = p.expr()
		return e
	}
	p.advance() // the lexer now stands just past the parenthesis
	rest := p.lexer.text[p.lexer.offset:]
	length := nrqlLength(rest)
	if length < 0 {
		invalid(e.At, "NRQL( is never closed")
	}
	e.NRQL = rest[:length]
	p.lexer.offset += length + 1
	p.advance()
	return e
}

// nrqlLength returns the offset of the parenthesis that closes some NRQL, or -1.
func nrqlLength(text string) int {
	var quote byte
	depth, escapes := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\' && escapes:
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"' || c == '`':
			quote, escapes = c, c != '`' && (i == 0 || text[i-1] != 'r' && text[i-1] != 'R')
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

func (r *CreateRule) format(f *formatter) {
	f.write("CREATE ")
	f.writeIf(r.OrReplace, "OR REPLACE ")
	if f.write("RULE ", QuoteName(r.Name), " ON "); r.Table != nil {
		f.source(r.Table)
	} else {
		f.write("LIKE ", quote(r.Like, "'"))
	}
	f.write(" ", string(r.Action))
	f.writeIf(r.Pattern != "", " "+quote(r.Pattern, "'")+" IN")
	f.writeIf(r.Pattern != "" && r.Fields == nil, " *")
	each(f, " ", r.Fields, func(path []string) { f.expr(&Column{Path: path}) }, "")
	if r.Replacement != nil {
		f.write(" WITH ", quote(*r.Replacement, "'"))
	}
	f.writeIf(r.FromParent, " PARENT")
	r.Entity.format(f)
	f.writeIf(r.Relationship != "", " "+quote(r.Relationship, "'"))
	r.Target.format(f)
	f.writeIf(r.Action == KeepEntities && r.Sets != nil, " SET")
	each(f, " ", r.Sets, func(set RuleSet) { f.write(QuoteName(set.Name), " = ", set.Value.String()) }, "")
	if r.Where != nil {
		f.write(" WHERE ", r.Where.String())
	}
}

func (e RuleEntity) format(f *formatter) {
	if e.Type != nil {
		f.write(" (", e.Type.String(), ", ", e.Name.String(), ")")
	}
}

func (e *RuleExpr) String() string {
	if e.SQL != nil {
		return Format(e.SQL)
	}
	return "NRQL(" + e.NRQL + ")"
}

func (d *DryRunRule) format(f *formatter) {
	f.write("DRY RUN ")
	d.Rule.format(f)
}

func (d *DropRule) format(f *formatter) {
	f.write("DROP RULE ")
	f.writeIf(d.IfExists, "IF EXISTS ")
	f.name(d.Name)
}

func (*ShowRules) format(f *formatter) { f.write("SHOW RULES") }

func (t *TelemetryRules) format(f *formatter) {
	f.writeIf(t.Drop, "DROP ")
	f.writeIf(!t.Drop, "CREATE ")
	f.writeIf(t.OrReplace, "OR REPLACE ")
	f.write("TELEMETRY RULES")
}

// DottedName returns a path as rules name it, in which a dot between keys and one inside a key are alike.
func DottedName(path []string) string { return strings.Join(path, ".") }
