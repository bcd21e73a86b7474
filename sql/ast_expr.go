package sql

// Expr is a *Literal, *Column, *Star, *Param, *Call, *Case, *Cast or *Subquery. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

// Literal is a constant. A minus sign before a number or an interval is part of it.
type Literal struct {
	At
	Kind  LiteralKind
	Bool  bool
	Int   int64
	Float float64
	Text  string
}

// LiteralKind says which of a Literal's fields holds its value.
type LiteralKind uint8

// The kinds of literal.
const (
	Null           LiteralKind = iota
	Boolean                    // Bool
	Integer                    // Int
	Decimal                    // Float, with its spelling in Text: 1.50, or an integer too large for Int
	Double                     // Float, with its spelling in Text: 1e3
	String                     // Text
	Timestamp                  // Text, unchecked, to be read in the query's time zone
	Date                       // likewise
	IntervalMonths             // Int: an interval of years, quarters and months
	IntervalMillis             // Int: an interval of weeks, days and anything shorter
)

// Column is a name with optional qualifiers: c, t.c or druid.t.c. Keys into JSON may follow it: t.c.key.
type Column struct {
	At
	Path []string
	// Quoted says that the last part was in quotes. If not, and no column matches, it may be a constant such as PI.
	Quoted bool
}

// Star is `*` or `t.*`. It occurs only as a whole select item. COUNT(*) is a Call without arguments.
type Star struct {
	At
	Table []string
}

// Param is a `?`. They are numbered from 0 in the order of the text.
type Param struct {
	At
	Index int
}

// Call applies an operator (one of the Op constants) or a scalar, aggregate or window function.
// Special forms arrive with ordinary arguments, a time unit being an upper-case, singular String literal:
//
//	COUNT(*)                          COUNT(); also AS_SENT(*)
//	CURRENT_TIMESTAMP                 CURRENT_TIMESTAMP(); also CURRENT_DATE and LOCALTIMESTAMP
//	EXTRACT(DAY FROM t)               EXTRACT('DAY', t)
//	FLOOR(t TO DAY)                   FLOOR(t, 'DAY'); also CEIL
//	TIMESTAMPADD(DAY, n, t)           TIMESTAMPADD('DAY', n, t); also TIMESTAMPDIFF
//	TRIM([BOTH] [c] FROM s), TRIM(s)  BTRIM(s [, c]); LEADING gives LTRIM, and TRAILING gives RTRIM
//	POSITION(a IN s [FROM n])         POSITION(a, s [, n])
//	SUBSTRING(s FROM n [FOR m])       SUBSTRING(s, n [, m])
//	JSON_OBJECT(KEY k VALUE v, k: v)  JSON_OBJECT(k, v, k, v)
//	t AT TIME ZONE z                  AT_TIME_ZONE(t, z)
//	ARRAY[a, b]                       ARRAY(a, b)
//	JSON_VALUE(j, p RETURNING T)      a Cast of JSON_VALUE(j, p)
type Call struct {
	At
	Name string // upper case
	Args []Expr

	Distinct    bool
	OrderBy     []Order // inside the parentheses, or in WITHIN GROUP
	WithinGroup bool
	Filter      Expr
	IgnoreNulls bool
	Over        *Window
}

// The operators, as names of a Call. Negated forms (NOT IN, NOT LIKE, NOT BETWEEN, and every IS NOT)
// are OpNot around the plain form. Unary plus leaves no node.
const (
	OpOr           = "OR"  // two or more arguments
	OpAnd          = "AND" // two or more arguments
	OpNot          = "NOT"
	OpEqual        = "="
	OpNotEqual     = "<>" // also written !=
	OpLess         = "<"
	OpLessEqual    = "<="
	OpGreater      = ">"
	OpGreaterEqual = ">="
	OpIsNull       = "IS NULL" // also written IS UNKNOWN
	OpIsTrue       = "IS TRUE"
	OpIsFalse      = "IS FALSE"
	OpIsDistinct   = "IS DISTINCT FROM"
	OpBetween      = "BETWEEN"    // value, low, high
	OpIn           = "IN"         // value, then the list; see Subquery for IN (SELECT ...)
	OpLike         = "LIKE"       // value, pattern [, escape]
	OpILike        = "ILIKE"      // likewise
	OpSimilar      = "SIMILAR TO" // likewise
	OpAdd          = "+"
	OpSubtract     = "-"
	OpMultiply     = "*"
	OpDivide       = "/"
	OpModulo       = "MOD" // also written %
	OpConcat       = "||"
	OpNegate       = "UNARY -"
	OpItem         = "[]"  // array or JSON, then a key or an index: from 1 in an array, and from 0 in JSON
	OpField        = "."   // JSON, then a key as a String literal; the keys that directly follow a Column are in its Path
	OpRow          = "ROW" // (a, b) or ROW(a, b)
	OpArray        = "ARRAY"
)

// Case is CASE in either form. Operand and Else may be nil.
type Case struct {
	At
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct {
	If, Then Expr
}

// Cast is CAST(x AS type) or x::type.
type Cast struct {
	At
	Expr Expr
	Type Type
}

// Type is a type's name, unchecked.
type Type struct {
	// Name is upper case, with DOUBLE PRECISION as DOUBLE and CHARACTER VARYING as VARCHAR.
	// For Druid's TYPE('COMPLEX<json>') it is the text in quotes, in its own case, and Native is set.
	Name   string
	Native bool
	Args   []int // length, or precision and scale
	Arrays int   // how many times ARRAY follows
}

// Subquery is a query inside an expression.
type Subquery struct {
	At
	Kind  SubqueryKind
	Query *Query
	Left  Expr   // for Any and All; an OpRow call compares several columns
	Op    string // for Any and All: one of the six comparisons
}

// SubqueryKind says how a subquery's rows become a value.
type SubqueryKind uint8

// The kinds of subquery.
const (
	Scalar SubqueryKind = iota
	Exists
	Any // x IN (query) is x = ANY (query)
	All
)

// Window is what follows OVER. `OVER w` has only a Base.
type Window struct {
	At
	Base        string // a NamedWindow that this one extends
	PartitionBy []Expr
	OrderBy     []Order
	Frame       *Frame
}

// NamedWindow is one entry of a WINDOW clause.
type NamedWindow struct {
	Name   string
	Window *Window
}

// Frame is a window's frame. Without BETWEEN, the other bound is CurrentRow. Start's kind never comes after End's.
type Frame struct {
	At
	Unit       FrameUnit
	Start, End Bound
}

// FrameUnit is what a frame's offsets count, spelled as in SQL.
type FrameUnit string

// The units of a frame.
const (
	Rows   FrameUnit = "ROWS"
	Range  FrameUnit = "RANGE"
	Groups FrameUnit = "GROUPS"
)

// Bound is one end of a frame.
type Bound struct {
	Kind   BoundKind
	Offset Expr // for Preceding and Following
}

// BoundKind is a kind of frame bound.
type BoundKind uint8

// The kinds of bound, from first to last.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

func (*Literal) expr()  {}
func (*Column) expr()   {}
func (*Star) expr()     {}
func (*Param) expr()    {}
func (*Call) expr()     {}
func (*Case) expr()     {}
func (*Cast) expr()     {}
func (*Subquery) expr() {}
