package nrql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

var textFunctions = strings.Fields("aparse buckets capture cases concat eventtype lower string substring upper")

const positive = "CASE WHEN $1 > 0 THEN $1 END"

// defineTemplates adds a function that has a template for each number of arguments, from the least.
func defineTemplates(names, parameters string, templates ...string) {
	define(scalars, names, parameters, func(c *invocation) sql.Expr {
		var args []sql.Expr
		for i := 0; i < len(c.args) && c.args[i] != nil; i++ {
			args = append(args, c.arg(i))
		}
		return c.fill(templates[len(templates)-1-len(c.args)+len(args)], args...)
	})
}

func init() {
	for _, name := range strings.Fields("abs ceil floor exp lower upper") {
		defineTemplates(name, "value", name+"($1)")
	}
	for _, name := range strings.Fields("ln log2 log10") {
		defineTemplates(name, "value", name+"("+positive+")")
	}
	defineTemplates("log", "value base?", "LN("+positive+")", "SAFE_DIVIDE(LN("+positive+"), LN(CASE WHEN $2 > 0 THEN $2 END))")
	defineTemplates("sqrt", "value", "SQRT(CASE WHEN $1 >= 0 THEN $1 END)")
	defineTemplates("pow", "value power", "POWER($1, $2)")
	defineTemplates("mod", "value divisor", modulo)
	// Dividing by 10 gives the double that is nearest to 0.3, where multiplying by 0.1 does not.
	defineTemplates("round", "value to_nearest?", "ROUND($1)",
		"CASE WHEN ABS($2) < 1 THEN ROUND("+divide+") / (1e0 / $2) ELSE ROUND("+divide+") * $2 END")
	defineTemplates("clamp_max", "value most", "CASE WHEN $1 > $2 THEN $2 ELSE $1 END")
	defineTemplates("clamp_min", "value least", "CASE WHEN $1 < $2 THEN $2 ELSE $1 END")
	defineTemplates("numeric", "value", "CAST($1 AS DOUBLE)")
	defineTemplates("boolean", "value", "CAST($1 AS BOOLEAN)")
	const from, orEmpty = "CASE WHEN $2 < 0 THEN GREATEST(LENGTH($1) + $2, 0) ELSE $2 END + 1", "CASE WHEN $1 IS NOT NULL THEN '' END"
	defineTemplates("substring", "text start length?",
		"COALESCE(SUBSTRING($1, "+from+"), "+orEmpty+")", "COALESCE(SUBSTRING($1, "+from+", GREATEST($3, 0)), "+orEmpty+")")

	define(scalars, "length", "value", func(c *invocation) sql.Expr {
		if givesList(c.args[0]) || c.typeOf(c.args[0]).IsList() {
			return c.fill("ARRAY_LENGTH($1)", c.arg(0))
		}
		return c.fill("LENGTH($1)", c.arg(0))
	})
	define(scalars, "if", "condition then otherwise?", func(c *invocation) sql.Expr {
		choice := &sql.Case{At: c.At, Whens: []sql.When{{If: c.condition(c.args[0]), Then: c.arg(1)}}}
		if c.args[2] != nil {
			choice.Else = c.arg(2)
		}
		return choice
	})
	define(scalars, "eventType", "", func(c *invocation) sql.Expr {
		if c.groups != nil {
			invalid(c.place, "eventType() stands beside aggregators; put it in FACET")
		}
		return c.source.eventType(c.place)
	})
	define(scalars, "string", "value precision?", func(c *invocation) sql.Expr { return c.asText(c.args[0], c.args[1]) })
	define(scalars, "concat", "values* precision?", func(c *invocation) sql.Expr {
		joined := c.place.call("CONCAT", c.text(""))
		for _, value := range c.rest {
			joined.Args = append(joined.Args, c.fill("COALESCE($1, '')", c.asText(value, c.args[1])))
		}
		return joined
	})
	define(scalars, "cases", "conditions*", cases)
	define(scalars, "buckets", "attribute ceiling buckets?", buckets)
}

func (c *invocation) asText(value, precision *node) sql.Expr {
	if precision == nil || c.typeOf(value) == types.String {
		return c.fill("CAST($1 AS VARCHAR)", c.expr(value))
	}
	const mostPlaces = 20
	return c.fill("COALESCE(CAST(ROUND($1, $2) AS VARCHAR), CAST($1 AS VARCHAR))", c.expr(value), c.long(c.constantCount(precision, 0, 0, mostPlaces)))
}

// cases gives the label of the first condition that holds.
func cases(c *invocation) sql.Expr {
	if c.rest == nil {
		invalid(c.place, "CASES needs conditions, as in CASES (WHERE duration < 1 AS 'fast', WHERE duration >= 1 AS 'slow')")
	}
	choice := &sql.Case{At: c.At}
	for _, one := range c.rest {
		choice.Whens = append(choice.Whens, sql.When{If: c.where(one), Then: c.text(nameOf(one))})
	}
	return choice
}

// buckets gives the label of a value's range. The first and the last take what lies beyond them.
func buckets(c *invocation) sql.Expr {
	value, ceiling, count := c.arg(0), c.constantNumber(c.args[1], 0), c.constantCount(c.args[2], 10, 2, maxBins)
	if ceiling <= 0 {
		invalid(c.args[1], "the ceiling must be more than 0")
	}
	choice, low := &sql.Case{At: c.At}, ""
	for i := range count - 1 {
		high := ceiling * float64(i+1) / float64(count)
		label := fmt.Sprintf("%.12g", high)
		choice.Whens = append(choice.Whens, sql.When{If: c.fill("$1 < $2", value, c.double(high)), Then: c.text(cmp.Or(low, "<") + label)})
		low = label + "-"
	}
	choice.Else = c.fill("CASE WHEN CAST($1 AS DOUBLE) IS NOT NULL THEN $2 END", value, c.text(">="+strings.TrimSuffix(low, "-")))
	return choice
}
