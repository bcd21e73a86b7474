package function_test

import "testing"

func TestArithmetic(t *testing.T) {
	check(t, "UTC", `
		-7 / 2 => -3
		7 / 2.0 => 3.5
		7 / -2 => -3
		MOD(-7, 3) => -1
		MOD(7.5, 2) => 1.5
		MOD(1, 0.1) => 0.09999999999999995
		'10' + 1 => 11.0
		'1' + '2' => 3.0
		'a' * 2 => null
		NULL + 1 => null
		3037000499 * 3037000499 => 9223372030926249001
		-4611686018427387904 * 2 => -9223372036854775808
		4611686018427387904 * 2 => error: overflow
		9223372036854775807 + 1 => error: overflow
		-9223372036854775807 - 2 => error: overflow
		(-9223372036854775807 - 1) / -1 => error: overflow
		ABS(-9223372036854775807 - 1) => error: overflow
		1 / 0 => error: division by zero
		1 / 0.0 => "Infinity"
		ARRAY[1] + 1 => error: expected a number
		SAFE_DIVIDE(25, 10) => 2
		SAFE_DIVIDE(2.5, 0) => null
		DIV(7.9, 2) => 3`)
}

func TestComparisons(t *testing.T) {
	check(t, "UTC", `
		'1.0' = 1 => 1
		'10' > 9 => 1
		'10' > '9' => 0
		2 < 2.5 => 1
		2 = 2.0 => 1
		'x' < 1 => null
		9007199254740993 = '9007199254740992' => 0 (literal)
		CAST(0.1 AS FLOAT) = 0.1 => 1 (literal)
		TIMESTAMP '2024-01-02 00:00:00' < '2024-01-03' => 1
		TIMESTAMP '2024-01-02 00:00:00' < 'soon' => error: soon (literal)
		TRUE = 'true' => 1
		ARRAY[1, 2] < ARRAY[1, 2.5] => 1
		PARSE_JSON('7') > 6.5 => 1
		2 IN (1, '2', 3.5) => 1
		2 IN (1, NULL) => null
		1 IS DISTINCT FROM NULL => 1
		CAST(NULL AS BIGINT) IS DISTINCT FROM CAST(NULL AS BIGINT) => 0
		'x' IS DISTINCT FROM 1 => 1`)
}

func TestCasts(t *testing.T) {
	check(t, "America/New_York", `
		CAST('2.5' AS BIGINT) => 2
		CAST('abc' AS DOUBLE) => null
		CAST(-2.9 AS BIGINT) => -2
		CAST(1e30 AS BIGINT) => 9223372036854775807
		CAST(1e7 AS VARCHAR) => "1.0E7"
		CAST(CAST(0.1 AS FLOAT) AS VARCHAR) => "0.1"
		CAST(-1 AS BOOLEAN) => 0
		CAST('TRUE' AS BOOLEAN) => 1
		CAST(TIMESTAMP '2020-02-29 08:14:15.678' AS VARCHAR) => "2020-02-29 08:14:15"
		CAST('1970-01-01 12:00:00' AS DATE) => 18000000
		CAST(CAST(0 AS DATE) AS VARCHAR) => "1969-12-31"
		CAST('x' AS TIMESTAMP) => null
		CAST(ARRAY['1', 'x'] AS BIGINT ARRAY) => [1,null]
		CAST(1 AS DOUBLE ARRAY) => [1.0]
		CAST(ARRAY[5] AS VARCHAR) => "5"
		CAST(ARRAY[5, 6] AS BIGINT) => null
		CAST(PARSE_JSON('[1, "2"]') AS DOUBLE ARRAY) => [1.0,2.0]
		N_CAST(TRUE, 'STRING') => "1"
		N_CAST('1', 'LONG_ARRAY') => [1]
		N_CAST(1, 'NOPE') => error: argument 2 (type)`)
}

func TestConditions(t *testing.T) {
	check(t, "UTC", `
		COALESCE(NULL, 1, 2.5) => 1.0
		COALESCE(1, 1 / 0) => 1 (literal)
		NULLIF('a', 'a') => null
		N_IF(-1, 'y', 'n') => "n"
		N_IF('TRUE', 1, 'n') => "1"
		N_CASE_SEARCHED(0, 'a', 0.5, 'b') => "b"
		N_CASE_SIMPLE('FR', 'US', 1, 'FR', 2, 0) => 2
		GREATEST(10, '9') => "9"
		GREATEST(NULL, -3, -2.25) => -2.25
		LEAST(NULL, NULL) => null
		N_MIN(1, NULL) => null
		N_MAX(1, 2.5) => 2.5`)
}

func TestNumbers(t *testing.T) {
	check(t, "UTC", `
		ROUND(1.005, 2) => 1.01
		ROUND(-2.5) => -3.0
		ROUND(0.49999999999999994) => 0.0
		ROUND(-0.001, 1) => 0.0
		ROUND(9950.0, -2) => 10000.0
		ROUND(1.25e-30, 31) => 1.3E-30
		ROUND(1e300, 2) => 1.0E300
		ROUND(SQRT(-1)) => 0.0
		ROUND(-45, -1) => -50
		ROUND(1249, -2) => 1200
		ROUND(1249, -200) => 0
		ROUND(9223372036854775807, -1) => error: overflow
		TRUNC(-2.25, 1) => -2.2
		TRUNC(-2.25, -1) => 0.0
		TRUNC(1299, -2) => 1200
		FLOOR(-3) => -3
		N_FLOOR(-3) => -3.0
		CEIL(100.125) => 101.0
		LOG10(1000) => 3.0
		POWER(2, -1) => 0.5
		DEGREES(PI()) => 180.0
		N_REMAINDER(7, 2) => -1.0
		N_ULP(-2.25) => 4.440892098500626E-16
		N_GETEXPONENT(-2.25) => 1
		N_SCALB(1.5, 3) => 12.0
		BITWISE_SHIFT_RIGHT(-3, 65) => -2
		BITWISE_CONVERT_DOUBLE_TO_LONG_BITS(2) => 4611686018427387904
		ABS(ARRAY[1]) => error: ABS: argument 1 (x) must be a number
		ROUND() => error: it is called as ROUND(x[, places])`)
}

func TestText(t *testing.T) {
	check(t, "UTC", `
		CONCAT(1, ':', 1.5) => "1:1.5"
		CONCAT('a', NULL) => null
		LENGTH('é😀 and some more') => 17
		UPPER('straße') => "STRASSE"
		LOWER('@AZ[ AND MORE{') => "@az[ and more{"
		UPPER('az{ eight') => "AZ{ EIGHT"
		SUBSTRING('éclair', 2, 3) => "cla"
		SUBSTRING('abc', 0, 2) => "a"
		SUBSTRING('abc', 4) => null
		N_SUBSTRING('abc', 1, -1) => "bc"
		LEFT('éclair', 2) => "éc"
		RIGHT('éclair', 100) => "éclair"
		LEFT('a', -1) => error: must not be negative
		POSITION('an' IN 'Bänanan' FROM 5) => 6
		N_STRPOS('Banana', 'z') => -1
		STRPOS('', '') => 1
		TRIM(BOTH 'ae' FROM 'apple') => "ppl"
		LTRIM('  a ') => "a "
		REPLACE('a.b.', '.', '$1') => "a$1b$1"
		REVERSE('éclair') => "rialcé"
		REPEAT('ab', 2) => "abab"
		REPEAT('ab', 4611686018427387904) => error: too long
		LPAD('apple', 10, 'abc') => "abcabapple"
		RPAD('apple', 3) => "app"
		RPAD('é', 4, 'xé') => "éxéx"
		RPAD('a', 2000000000) => error: too long
		ICONTAINS_STRING('Banana', 'bAN') => 1
		PARSE_LONG('0xff', 16) => 255
		PARSE_LONG('1.5') => null
		DECODE_BASE64_UTF8('w6ljbGFpcg==') => "éclair"
		LOOKUP('FR', 'country') => "France"
		LOOKUP(NULL, 'country', '?') => "?"
		LOOKUP('FR', 'contry') => error: did you mean 'country'
		HUMAN_READABLE_BINARY_BYTE_FORMAT(-3072) => "-3.00 KiB"
		HUMAN_READABLE_DECIMAL_FORMAT(-3703701, 3) => "-3.703 M"
		HUMAN_READABLE_DECIMAL_FORMAT(999) => "999"
		STRING_FORMAT('%05d|%X|%,d|%(d', 42, 255, -1234567, -1) => "00042|FF|-1,234,567|(1)"
		STRING_FORMAT('%08.2f|%.1f|%.0f|%.2f', -2.25, 0.25, 0.5, 0.001) => "-0002.25|0.3|1|0.00"
		STRING_FORMAT('%e|%g|%g|%e', 12345.678, 12345.678, 1e-5, 0.0) => "1.234568e+04|12345.7|1.00000e-05|0.000000e+00"
		STRING_FORMAT('%2$-3s|%<3S|%%|%1$s', NULL, 'é') => "é  |  É|%|null"
		STRING_FORMAT('%d', 'a') => error: %d cannot print "a"
		STRING_FORMAT('%s %s', 'a') => error: no value
		IPV4_PARSE('192.168.0.1') => 3232235521
		IPV4_STRINGIFY(4294967296) => null
		IPV4_STRINGIFY(257) => "0.0.1.1"
		IPV4_MATCH('192.168.0.1', '192.168.0.9/24') => 1
		IPV4_MATCH(3232235521, '192.168.1.0/24') => 0
		IPV6_MATCH('2001:db8::1', '2001:db8::/32') => 1
		IPV4_MATCH('a', '::/1') => error: not a subnet`)
}

func TestPatterns(t *testing.T) {
	check(t, "UTC", `
		'apple' LIKE 'app%' => 1
		'apq' LIKE 'app%' => 0
		'' LIKE '%' => 1
		'éclair' LIKE '_cl%i_' => 1
		'ab' LIKE 'ab%b' => 0
		'aabc' LIKE '%a_c%%' => 1
		'a' LIKE '%__%' => 0
		'a%c' LIKE '%!%%' ESCAPE '!' => 1
		'a' LIKE 'a' ESCAPE '!!' => error: one character
		'a.c' SIMILAR TO '(a|b).[a-c]%' => 1
		'abc' SIMILAR TO 'a.c' => 0
		REGEXP_LIKE('Banana', '^\p{Upper}an') => 1
		REGEXP_LIKE('a', '(') => error: REGEXP_LIKE: invalid regular expression
		REGEXP_EXTRACT('192.168.0.1', '(\d+)\.(\d+)$', 2) => "1"
		REGEXP_EXTRACT('a', 'a(b)?', 1) => null
		REGEXP_EXTRACT('a', 'a', 1) => error: no group 1
		REGEXP_REPLACE('Banana', '(.)(a)', '$2$1') => "aBanan"
		REGEXP_REPLACE('a', 'a', NULL) => null
		STRING_TO_ARRAY(',a,,b,,', ',') => ["","a","","b"]
		STRING_TO_ARRAY('ab', '') => ["a","b"]
		STRING_TO_ARRAY('', ',') => [""]
		STRING_TO_MV(',', ',') => null`)
}

func TestTime(t *testing.T) {
	check(t, "America/New_York", `
		TIME_FORMAT(TIME_FLOOR('2024-03-10 12:00', 'P1D')) => "2024-03-10T00:00:00.000-05:00"
		TIME_FORMAT(TIME_CEIL('2024-03-10 12:00', 'P1D', NULL, 'UTC'), NULL, 'UTC') => "2024-03-11T00:00:00.000Z"
		N_TIMESTAMP_FLOOR(1704090600000, 'PT4H', 3600000) => 1704085200000
		N_TIMESTAMP_FLOOR(-1, 'P1D') => -86400000
		N_TIMESTAMP_SHIFT(1704090600000, 'PT90M', -2) => 1704079800000
		TIME_FLOOR(0, 'day') => error: TIME_FLOOR
		TIME_FLOOR(0, 'P1D', NULL, 'Mars') => error: Mars
		TIME_FORMAT(FLOOR(TIMESTAMP '2024-11-03 23:00:00' TO QUARTER), 'yyyy-MM-dd HH') => "2024-10-01 00"
		TIME_FORMAT(DATE_TRUNC('decade', '2024-11-03'), 'yyyy') => "2020"
		DATE_TRUNC('dow', 0) => error: argument 1 (unit)
		TIME_FORMAT(TIME_SHIFT('2024-03-09 12:00', 'P1D', 1), 'dd HH') => "10 12"
		TIME_FORMAT(TIMESTAMPADD(DAY, 1, '2024-03-09 12:00'), 'dd HH') => "10 13"
		TIME_FORMAT(TIMESTAMPADD(QUARTER, 1, '2023-11-30'), 'MM-dd') => "02-29"
		TIMESTAMPDIFF(WEEK, '2020-02-29', '2020-01-01') => -8
		TIMESTAMPDIFF(YEAR, '2020-01-01', '2024-06-30') => 4
		EXTRACT(HOUR FROM 0) => 19
		TIME_EXTRACT(0, 'MINUTE', 'Asia/Kolkata') => 30
		TIME_PARSE('2 Jan 2024', 'd MMM yyyy', 'UTC') => 1704153600000
		TIME_PARSE('soon') => null
		N_UNIX_TIMESTAMP('2024-01-02T03:04:05.999') => 1704164645
		N_TIMESTAMP('soon') => error: cannot read [soon]
		TIME_IN_INTERVAL('2024-11-03 23:30', '2024-11-03/P1D') => 1
		CAST(CURRENT_DATE AS VARCHAR) => "2024-01-01"`)
}

func TestArrays(t *testing.T) {
	check(t, "UTC", `
		ARRAY[1.5, 2, NULL] => [1.5,2.0,null]
		ARRAY[ARRAY[1], ARRAY[2, 3]] => [[1],[2,3]]
		ARRAY_LENGTH(N_ARRAY()) => 0
		ARRAY_LENGTH('a') => 1
		ARRAY_OFFSET(ARRAY['a', 'b'], 1) => "b"
		ARRAY_ORDINAL(ARRAY[ARRAY[1]], 0) => null
		ARRAY_SLICE(ARRAY[1, 2], 1, 3) => [2,null]
		ARRAY_SLICE(ARRAY[1, 2], 3) => null
		ARRAY_SLICE(ARRAY[1], 0, 9999999999) => error: too long
		ARRAY_APPEND(ARRAY[1], NULL) => [1,null]
		ARRAY_APPEND(ARRAY[1], 2.5) => [1.0,2.5]
		ARRAY_PREPEND(9, ARRAY['a']) => ["9","a"]
		ARRAY_CONCAT(ARRAY[1], NULL) => null
		N_ARRAY_SET_ADD_ALL(ARRAY[3, 1], ARRAY[3, NULL]) => [null,1,3]
		ARRAY_TO_STRING(ARRAY[TRUE, NULL], '|') => "1|null"
		ARRAY_ORDINAL_OF(ARRAY['a', NULL], NULL) => 2
		ARRAY_OFFSET_OF(ARRAY[0.1], 1) => null
		ARRAY_CONTAINS(ARRAY[1, NULL], 1.5) => 0
		ARRAY_CONTAINS(ARRAY[1, NULL], NULL) => 1
		ARRAY_CONTAINS(ARRAY['b', 'c', 'd'], ARRAY['d', 'b']) => 1
		ARRAY_OVERLAP(ARRAY[1, 2], ARRAY[3, 2]) => 1
		SCALAR_IN_ARRAY(NULL, ARRAY[10, NULL]) => 1
		SCALAR_IN_ARRAY(NULL, ARRAY[10]) => null
		SCALAR_IN_ARRAY(3, ARRAY[10, NULL]) => 0`)
}

func TestMultiValueStrings(t *testing.T) {
	check(t, "UTC", `
		UPPER(MV('a', 'b')) => ["A","B"]
		LENGTH(MV('a', 'bb')) + 1 => ["2","3"]
		CONCAT(MV('a', 'b'), UPPER(MV('a', 'b'))) => ["aA","bB"] (literal)
		CONCAT(MV('a', 'b'), MV('1', '2')) => ["a1","a2","b1","b2"]
		NVL(MV(), 'none') => ["none"]
		MV('a', 'b') = 'b' => 1
		MV('a', 'b') <> 'b' => 0
		MV('a', NULL) = 'b' => null
		MV() = 'b' => null
		MV('a', NULL) IS NULL => 1
		MV('a', 'b') IN ('b', 'c') => 1
		MV('a', 'c') LIKE 'b%' => 0
		MV('1', '20') > 3 => 1
		CAST(MV('7') AS BIGINT) => 7
		MV_APPEND('a', 'z') => ["a","z"]
		MV_SLICE(MV('a'), 1) => null
		MV_CONTAINS(MV(), NULL) => 1
		MV_OVERLAP(MV('a', 'b'), ARRAY['b']) => 1
		MV_FILTER_ONLY(MV('a', 'b'), ARRAY['b', 'c']) => ["b"]
		MV_FILTER_NONE(MV('b', NULL), ARRAY['b']) => [null]
		MV_FILTER_PREFIX(MV('ab', 'b'), 'c') => null
		MV_FILTER_REGEX(MV('ab', 'b'), '^a') => ["ab"]`)
}

func TestLambdas(t *testing.T) {
	check(t, "UTC", `
		N_MAP(x * 2, ARRAY[1, NULL]) => [2,null]
		N_CARTESIAN_MAP(x * y, ARRAY[2, 1], ARRAY[10, 100]) => [20,200,10,100]
		N_FILTER(x > 1, ARRAY[1, NULL, 3]) => [3]
		N_FOLD(y + x, ARRAY[0.5, 2], 0) => 2.5
		N_CARTESIAN_FOLD(z + x * y, ARRAY[1, 2, 3], ARRAY[1, 10], 0) => 66
		N_FOLD(ARRAY_APPEND(y, x), ARRAY['a'], N_ARRAY()) => ["a"]
		N_ANY(x > 3, ARRAY[1, NULL]) => 0
		N_ALL(x > 3, N_ARRAY()) => 1`)
}

func TestJSON(t *testing.T) {
	check(t, "UTC", `
		JSON_VALUE(PARSE_JSON('{"a": [{"b c": 7}]}'), '$.a[-1][''b c'']') => "7"
		JSON_VALUE(PARSE_JSON('{"a": 7}'), '$.a') + JSON_VALUE(PARSE_JSON('2'), '$') => 9.0
		JSON_VALUE(PARSE_JSON('{"a": {}}'), '$.a') => null
		JSON_VALUE(PARSE_JSON('true'), '$') => "1"
		N_JSON_VALUE(PARSE_JSON('{"a": [true, "x"]}'), '$.a', 'ARRAY<STRING>') => ["true","x"]
		N_JSON_VALUE(PARSE_JSON('{"a": 1.5}'), '$.a') => 1.5
		JSON_VALUE(PARSE_JSON('1'), 'a') => error: not a JSON path
		JSON_QUERY_ARRAY(PARSE_JSON('{"a": {}}'), '$.a') => [{}]
		JSON_KEYS(PARSE_JSON('{"b": 1, "a": 2}'), '$') => ["a","b"]
		JSON_PATHS(PARSE_JSON('{"a.b": [1], "c": [{"d": null}]}')) => ["$['a.b']","$.c[0].d"]
		JSON_OBJECT(KEY 'a' VALUE ARRAY[1], KEY 'b' VALUE NULL) => {"a":[1],"b":null} (literal)
		JSON_PATHS(NULL) => ["$"]
		JSON_MERGE('{"l": [1], "o": {"a": 1}}', '{"l": [2], "o": {"b": 2}}') => {"l":[1,2],"o":{"a":1,"b":2}}
		TO_JSON_STRING('a') => "\"a\""
		TRY_PARSE_JSON('{') => null
		PARSE_JSON('{') => error: not valid JSON`)
}
