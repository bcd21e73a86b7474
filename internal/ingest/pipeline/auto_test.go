package pipeline_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func loadAuto(t *testing.T, options, input string) ([]string, error) {
	t.Helper()
	result, err := run(configOf(t, "", `"type":"auto"`+options, `"maxParseExceptions":0`), 0, text(input))
	return rowsOf(t, result.parts), err
}

func TestAutoReadsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "date,city,zip,price,paid\n2024-01-05,Köln,01234,1234.5,true\n2024-01-20,\"a, b\",99999,2.25,false\n"
	const want = `2024-01-05 city="Köln" zip="01234" price=1234.5 paid=1
		2024-01-20 city="a, b" zip="99999" price=2.25 paid=0`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, c := range map[string]struct{ options, input string }{
		"clean":            {"", clean},
		"mark and CRLF":    {"", "\ufeff" + with("\n", "\r\n")},
		"carriage returns": {"", with("\n", "\r")},
		"UTF-16":           {"", utf16},
		"Windows-1252":     {`,"encoding":"windows-1252"`, with("ö", "\xf6")},
		"tabs":             {"", with(`"a, b"`, "a, b", ",", "\t")},
		"pipes":            {"", with("a, b", "a, b", ",", "|")},
		"German":           {"", with(`"a, b"`, "a, b", "1234.5", "1.234,50", "2.25", "2,25", ",", ";", "2024-01-05", "05.01.2024", "2024-01-20", "20.01.2024")},
		"American":         {"", with("1234.5", `"1,234.50"`, "2024-01-05", "1/5/24 12:00 AM", "2024-01-20", "1/20/2024")},
		"dollars":          {"", with("1234.5", `"$1,234.50"`, "2.25", "$ 2.25")},
		"euros":            {"", with(`"a, b"`, "a, b", "1234.5", "1.234,50 €", "2.25", "2,25\u00a0€", ",", ";")},
		"French":           {"", with(`"a, b"`, "a, b", "1234.5", "1 234,50", "2.25", "2,25", ",", ";")},
		"percent":          {"", with("1234.5", `"1,234.5%"`, "2.25", "2.25 %")},
		"spreadsheet":      {"", "Sales report,,,,\n,,,,\n" + with("date", "DATE", "true", "TRUE") + ",,,,\n\n"},
		"title":            {"", "Sales, all regions\n\n" + clean},
		"separator hint":   {"", "sep=,\n" + clean},
		"padded":           {"", with("a, b", "a, b", ",", ", ")},
		"trailing commas":  {"", with("\n", ",\n")},
		"repeated header":  {"", with("true\n", "true\ndate,city,zip,price,paid\n")},
		"months by name":   {"", with("date", "Order Date", "2024-01-05", "5-Jan-24", "2024-01-20", "20-JAN-24 00:00")},
		"month first":      {`,"dateOrder":"mdy"`, with("2024-01-05", "1/5/24", "2024-01-20", "20-Jan-24")},
		"time by content":  {"", with("date", "when", "2024-01-05", "5 Jan 2024")},
		"indented JSON": {"", `[
			{ "Timestamp": 1704412800, "city": "Köln", "zip": "01234",
			  "price": 1234.5, "paid": true },
			{ "Timestamp": 1705708800, "city": "a, b", "zip": "99999", "price": 2.25, "paid": false }
		]`},
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := loadAuto(t, c.options, c.input)
			if err != nil {
				t.Fatal(err)
			}
			expectLines(t, "rows", rows, want)
		})
	}
}

func TestAutoKeepsValues(t *testing.T) {
	const now = "2025-06-15 15:06:40 "
	for _, c := range []struct{ options, input, rows string }{
		{"", "id,time\n9007199254740993,12.5", now + "id=9007199254740993 time=12.5"},
		{"", "id,phone\n123456789012345678901234,+4412", now + `id="123456789012345678901234" phone="+4412"`},
		{"", "region,n\nNA,NA\nNA,#N/A\nNA,2", now + "region=\"NA\"\n" + now + "region=\"NA\"\n" + now + `region="NA" n=2`},
		{"", "v,n\n1.10,NULL\nbeta,2", now + "v=\"1.10\"\n" + now + `v="beta" n=2`},
		{"", "a,b\n(7),(1)\n１２,(2)\n3-,(3)", now + "a=-3 b=\"(3)\"\n" + now + "a=-7 b=\"(1)\"\n" + now + `a=12 b="(2)"`},
		{"", "a,a,\nx,y,z", now + `a="x" a_2="y" column_3="z"`},
		{"", "2024-01-01,5\n2024-01-02,6", "2024-01-01 column_2=5\n2024-01-02 column_2=6"},
		{"", "name,2020\nx,5", now + `name="x" 2020=5`},
		{"", "a,b,c,d\n($4.50),-£3,$$,1$2", now + `a=-4.5 b=-3 c="$$" d="1$2"`},
		{"", "date,a\n2024-01-01,$5\n2024-01-02,€5", `2024-01-01 a="$5"` + "\n" + `2024-01-02 a="€5"`},
		{"", `{"id":12345678901234567890123,"round":100000000000000000000}`, now + `id="12345678901234567890123" round=1.0E20`},
		{"", "a,b,c,d\n\"1,23,456.5\",$1.5,912 345 678,%20\n-, $-  ,913 345 678,%25", now + `a=123456.5 b=1.5 c="912 345 678" d="%20"` + "\n" + now + `b=0.0 c="913 345 678" d="%25"`},
		{"", "a,b,c,d\n1.5,2,3,None\n#DIV/0!,None,—,-", now + `a=1.5 b=2 c=3 d="None"` + "\n" + now + `d="-"`},
		{"", "app\n1.2.10", now + `app="1.2.10"`},
		{"", "date\n1.2.10", "2010-02-01"},
		{`,"skipHeaderRows":0`, "a,,\nx,y,z", now + `a="x" column_2="y" column_3="z"`},
		{`,"dateOrder":"dmy"`, "date\n01/02/2024", "2024-02-01"},
		{`,"decimalMark":","`, "a,b\n\"1,234\",x", now + `a=1.234 b="x"`},
		{`,"textColumns":["a"]`, "a,b\n1.50,1.50", now + `a="1.50" b=1.5`},
	} {
		rows, err := loadAuto(t, c.options, c.input)
		if err != nil {
			t.Errorf("%q: %v", c.input, err)
		}
		expectLines(t, c.input, rows, c.rows)
	}
}

func TestAutoStopsWhereItCannotKnow(t *testing.T) {
	for input, want := range map[string]string{
		"date,n\n01/02/2024,1":         "--date-order",
		"a,b\n\"1,234\",x":             "--decimal-mark",
		"date\n24-01-05\n24-01-06":     "the day or the year",
		"a;b\n1.234;x":                 "--decimal-mark",
		"a,b\n1,K\xf6ln":               "line 2 is not UTF-8",
		"date,n\n45292,1":              "spreadsheet",
		"date,n\n2024-01-01,1\n,2":     "in, line 3: the row has no time",
		"timestamp,n\nyesterday,1":     "in, line 2: time column [timestamp]",
		"PAR1\x15\x00":                 "Parquet",
		"// note\n" + `{"a":1,"b":2}`:  "in, line 1: not a JSON object",
		"a,b\n":                        "no rows",
		`[{"a":1},` + "\n" + `{"a":2}`: "cut short",
	} {
		_, err := loadAuto(t, "", input)
		expectError(t, err, want)
	}
}

func TestAutoTakesANamedTimeColumn(t *testing.T) {
	for column, want := range map[string]string{"END": "2024-01-02 time=45292", "none": `2025-06-15 15:06:40 time=45292 end="2024-01-02"`} {
		result, err := run(configOf(t, `"timestampSpec":{"column":"`+column+`"}`, `"type":"auto"`, ""), 0, text("time,end\n45292,2024-01-02"))
		if err != nil {
			t.Fatal(err)
		}
		expectLines(t, column, rowsOf(t, result.parts), want)
	}
}

func TestAutoLosesNothingToLateText(t *testing.T) {
	filler := strings.Repeat("x", 4000)
	input := "zip,price,filler\n" + strings.Repeat("12345,1.50,"+filler+"\n", 2200)
	rows, err := loadAuto(t, "", input+"01234,2,y")
	if err != nil || !strings.Contains(rows[0], `zip="01234"`) || !strings.Contains(rows[1], `zip=12345 `) {
		t.Errorf("got %.80q and %v", rows[:min(len(rows), 2)], err)
	}
	_, err = loadAuto(t, "", input+"1,free,y")
	expectError(t, err, "line 2202: column [price] has held numbers so far")
}

func TestAutoTakesNoRowForATitleOrAHeader(t *testing.T) {
	const now = "2025-06-15 15:06:40 "
	for input, want := range map[string]string{
		",country\nLima,Peru\nOslo,Norway":           now + `column_1="Lima" country="Peru"` + "\n" + now + `column_1="Oslo" country="Norway"`,
		",,a,b\nx,y,1,2":                             now + `column_1="x" column_2="y" a=1 b=2`,
		",,Q1,Q2\nx,y,a,b\nu,v,1,2":                  now + `x="u" y="v" a=1 b=2`,
		"2024-01-01,5,,,\n2024-01-02,6,a,b,c":        "2024-01-01 column_2=5\n" + `2024-01-02 column_2=6 column_3="a" column_4="b" column_5="c"`,
		"2024-01-01,NA\n2024-01-02,6":                "2024-01-01\n2024-01-02 column_2=6",
		"a,$5.50\nb,$6.50":                           now + `column_1="a" column_2=5.5` + "\n" + now + `column_1="b" column_2=6.5`,
		"a;5,5\nb;6,5":                               now + `column_1="a" column_2=5.5` + "\n" + now + `column_1="b" column_2=6.5`,
		"Account:,12,\n,,\ndate,a,b\n2024-01-01,x,5": `2024-01-01 a="x" b=5`,
	} {
		rows, err := loadAuto(t, "", input)
		if err != nil {
			t.Errorf("%q: %v", input, err)
		}
		expectLines(t, input, rows, want)
	}
}

func TestAutoRejectsTotalsAndRemarks(t *testing.T) {
	const table = "id,city,price\n1,Oslo,1.5\n2,Lima,2.5\n4,Rome,3\n"
	clean, _ := loadAuto(t, "", table)
	for input, want := range map[string]string{
		table + "Total,,7":                   `line 5: "Total,,7" looks like a row of totals`,
		table + ",GRAND TOTAL:,7.001":        "a row of totals",
		table + ",,7.0\n":                    "a row of totals",
		table + "Sum,,7\n\nPrinted by Ann,,": "a row of totals",
		table + "(3 rows)\n":                 `line 5: "(3 rows)" looks like a remark`,
		table + ",,\nSource: us,,\nPage 1,,": `line 6: "Source: us,," looks like a remark`,
		strings.Replace(table, "4,", "North Total,,4\n4,", 1) + "South Total,,3\nTotal,,7": "line 4",
	} {
		_, err := loadAuto(t, "", input)
		expectError(t, err, want)
		skipping, err := run(configOf(t, "", `"type":"auto"`, `"maxParseExceptions":9`), 0, text(input))
		if err != nil {
			t.Fatal(err)
		}
		expectLines(t, input, rowsOf(t, skipping.parts), strings.Join(clean, "\n"))
	}
	if rows, err := loadAuto(t, "", table+strings.Repeat("5\n", 2000)); err != nil || len(rows) != 2003 {
		t.Errorf("many short rows gave %d rows and %v", len(rows), err)
	}
	for _, c := range []struct{ options, input string }{
		{"", table + "5,Total,9"}, {"", table + "Total,Paris,9"}, {"", table + "5,,"}, {"", table + ",,9"}, {"", table + ",Bern,7"},
		{`,"textColumns":["id"]`, table + "Total,,7"},
	} {
		if rows, err := loadAuto(t, c.options, c.input); err != nil || len(rows) != 4 {
			t.Errorf("%q gave %q and %v", c.input, rows, err)
		}
	}
}

func TestAutoRefusesAMisspeltTextColumn(t *testing.T) {
	for _, name := range []string{"VERSION", "verson"} {
		_, err := loadAuto(t, `,"textColumns":["`+name+`"]`, "version,n\n1.10,2")
		expectError(t, err, "did you mean 'version'?")
	}
}

func TestAutoSaysWhatItGuessed(t *testing.T) {
	const loading = "in: no column of times was found, so the rows have the time of loading; --time-column and --time-format name one"
	for input, want := range map[string]string{
		"__time,n,host,rule\n2024-01-01,1,10.0.0.1,Room 5": "",
		"born,ordered\n1980-01-01,2024-01-01":              "in: column [born] gives the rows' times, so queries call it __time",
		"a\tb\n1\t\"x\n2\ty\"":                             loading + "\nin: the quote on line 2 makes one cell of several lines with tabs; if those are rows, load with the format tsv",
		`{"n":1}`:                                          loading,
		"n,ordered\n1,2024-01-01\n2,":                      "in: column [ordered] is empty in some rows, so all have the time of loading; --time-column takes it anyway",
		"Sales\n\n__time,n\n2024-01-01,1":                  `in: the table begins on line 3; what is above it, such as "Sales", is left out`,
		"x,1\ny,2":                                         loading + "\nin: line 1 is taken for a row, not a header; --columns names the columns",
		"a,b\n\"1,234.5\",5%\nTBD,6%\n7,7%": loading + `
			in: column [a] is text, not numbers, since line 3 has "TBD"
			in: column [b] holds percentages: 50% is stored as 50`,
		"a;b;c\nR$ 1.234,50;1,5;1,5\nR$ 2,00;2.5;2,5": loading + `
			in: column [a] is text, not numbers, since line 2 has "R$ 1.234,50"
			in: column [b] is text, not numbers, since line 3 has "2.5"`,
	} {
		result, err := run(configOf(t, "", `"type":"auto"`, ""), 0, text(input))
		if err != nil {
			t.Errorf("%q: %v", input, err)
		}
		expectLines(t, input, result.notes.Sentences(nil, nil), want)
	}
}

func TestAutoRefusesATimeFormatThatMisreads(t *testing.T) {
	load := func(format string) ([]string, error) {
		result, err := run(configOf(t, `"timestampSpec":{"format":"`+format+`"}`, `"type":"auto"`, ""), 0, text("sold,n\n13/02/2024 12:05:09,1"))
		return rowsOf(t, result.parts), err
	}
	for format, want := range map[string]string{
		"dd/mm/yyyy HH:mm:ss": "m is the minute",
		"DD/MM/YYYY HH:mm:ss": "D is the day of the year",
		"dd/MM/yyyy HH:MM:ss": "M is the month",
		"dd/MM/yyyy HH:mm:SS": "S is a fraction",
		"dd/MM/yyyy hh:mm:ss": "h counts only to 12",
		"%d/%m/%Y %H:%M:%S":   "% codes",
		"yyyy-MM-dd":          "no column is full of times in the format [yyyy-MM-dd]",
	} {
		_, err := load(format)
		expectError(t, err, want)
	}
	rows, err := load("dd/MM/yyyy HH:mm:ss")
	if err != nil {
		t.Fatal(err)
	}
	expectLines(t, "rows", rows, "2024-02-13 12:05:09 n=1")
}
