package binder

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/function"
)

// ours gives the spelling here of other databases' functions, whose meaning often differs among those.
var ours = map[string]string{
	"LOG":                            "LN(x), LOG10(x) or LOG2(x); for another base, LN(x) / LN(base)",
	"LEN":                            "LENGTH",
	"LCASE":                          "LOWER",
	"UCASE":                          "UPPER",
	"INSTR LOCATE CHARINDEX":         "STRPOS(value, part)",
	"CONTAINS":                       "CONTAINS_STRING",
	"CONCAT_WS":                      "ARRAY_TO_STRING(ARRAY[a, b], separator)",
	"SPLIT STRING_SPLIT":             "STRING_TO_ARRAY(value, pattern)",
	"REGEXP_MATCHES REGEXP_CONTAINS": "REGEXP_LIKE",
	"GROUP_CONCAT":                   "STRING_AGG(value, separator)",
	"FIRST LAST":                     "EARLIEST or LATEST, or MIN_BY or MAX_BY",
	"NVL2":                           "IF(value IS NOT NULL, a, b)",
	"DATEDIFF DATE_DIFF":             "TIMESTAMPDIFF(DAY, from, to)",
	"DATEADD DATE_ADD DATE_SUB":      "TIMESTAMPADD(DAY, count, time)",
	"DAYOFWEEK WEEKDAY":              "EXTRACT(ISODOW FROM time)",
	"WEEK":                           "EXTRACT(WEEK FROM time)",
	"AGE":                            "TIMESTAMPDIFF(DAY, from, to)",
	"TODAY CURDATE":                  "CURRENT_DATE",
	"TIME_BUCKET DATE_BIN":           "TIME_FLOOR(time, period), with an ISO 8601 period such as 'PT5M'",
	"LIST":                           "ARRAY_AGG",
	"QUANTILE PERCENTILE":            "QUANTILE_CONT(value, fraction)",
	"UNNEST":                         "it in FROM, as in t CROSS JOIN UNNEST(array) AS u (element)",
	"STRFTIME TO_CHAR DATE_FORMAT DAYNAME MONTHNAME": "TIME_FORMAT(time, pattern), with a Joda pattern such as 'EEEE, yyyy-MM-dd'",
	"STRPTIME TO_DATE STR_TO_DATE":                   "TIME_PARSE(text, pattern), with a Joda pattern such as 'yyyy-MM-dd'",
	"TO_TIMESTAMP FROM_UNIXTIME":                     "MILLIS_TO_TIMESTAMP(seconds * 1000), or TIME_PARSE for text",
	"EPOCH EPOCH_MS UNIX_TIMESTAMP":                  "EXTRACT(EPOCH FROM time) or TIMESTAMP_TO_MILLIS",
	"JSON_EXTRACT JSON_EXTRACT_STRING":               "JSON_VALUE or JSON_QUERY",
}

func unknownFunction(name string) error {
	for names, instead := range ours {
		if slices.Contains(strings.Fields(names), name) {
			return errs.Invalid("unknown function [%s]; use %s", name, instead)
		}
	}
	known := slices.Concat(function.SQLNames(), aggregate.Names(), []string{groupingFunction})
	for _, f := range WindowFunctions {
		known = append(known, f.Name)
	}
	return function.Unknown(name, known)
}
