package sql

import "strings"

// reserved says whether a word, in upper case, needs quotes to name a column or a table.
func reserved(word string) bool {
	switch word {
	case "SELECT", "DISTINCT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "WITH", "AS", "JOIN", "ON",
		"UNION", "INTERSECT", "EXCEPT", "AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE", "ILIKE",
		"NULL", "TRUE", "FALSE", "CASE", "WHEN", "THEN", "ELSE":
		return true
	}
	return false
}

// startsClause says whether a word that is free for names may also start a clause, and so is an alias only after AS.
func startsClause(word string) bool {
	switch word {
	case "LIMIT", "OFFSET", "FETCH", "WINDOW", "QUALIFY", "FOR", "INTO", "MINUS", "PARTITIONED", "CLUSTERED":
		return true
	}
	return false
}

// continuesSource is like startsClause, for the words that may follow a table.
func continuesSource(word string) bool {
	switch word {
	case "INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS", "NATURAL", "USING", "PIVOT", "UNPIVOT", "TABLESAMPLE",
		"ASOF", "SEMI", "ANTI": // as aliases, these three would turn other systems' joins into inner joins
		return true
	}
	return false
}

// niladic says whether a word calls a function without parentheses.
func niladic(word string) bool {
	return word == "CURRENT_TIMESTAMP" || word == "CURRENT_DATE" || word == "LOCALTIMESTAMP"
}

// otherStatements are the first words of statements that are not offered.
var otherStatements = strings.Fields(`UPSERT MERGE TRUNCATE CREATE ALTER DROP
	DESCRIBE SHOW USE CALL GRANT REVOKE BEGIN COMMIT ROLLBACK RESET`)

// oftenMisspelled are the keywords that an error may suggest.
var oftenMisspelled = strings.Fields(`SELECT DISTINCT FROM WHERE GROUP HAVING ORDER LIMIT OFFSET WITH JOIN INNER LEFT
	RIGHT CROSS OUTER USING UNION INTERSECT EXCEPT AND BETWEEN LIKE NULL NULLS CASE WHEN THEN ELSE END DESC ASC OVER
	PARTITION FILTER WINDOW PRECEDING FOLLOWING UNBOUNDED EXPLAIN INTERVAL TIMESTAMP VALUES`)

var timeUnits = strings.Fields(`NANOSECOND MICROSECOND MILLISECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR
	DECADE CENTURY MILLENNIUM EPOCH DOW ISODOW DOY ISOYEAR`)

// canonicalUnit gives the spelling in timeUnits for other spellings of a unit, such as DAYS and SQL_TSI_DAY.
func canonicalUnit(word string) string {
	switch word = strings.TrimPrefix(word, "SQL_TSI_"); word {
	case "FRAC_SECOND":
		return "MICROSECOND"
	case "DAYOFWEEK":
		return "DOW"
	case "DAYOFYEAR":
		return "DOY"
	}
	return strings.TrimSuffix(word, "S")
}
