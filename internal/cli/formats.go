package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/types"
)

// format prints one result. The writer keeps the first error for its Flush.
type format func(out *bufio.Writer, columns []client.Column) (row func([]client.Value), end func())

var formats = map[string]format{"table": tableFormat, "csv": csvFormat, "json": jsonFormat}

// print writes a result as it arrives, and returns the number of rows.
func (f format) print(to io.Writer, result *client.Result) (rows int64, err error) {
	out := bufio.NewWriter(to)
	printRow, end := f(out, result.Columns)
	for row, err := range result.Rows() {
		if err != nil {
			out.Flush() // to finish the last line
			return rows, err
		}
		printRow(row)
		rows++
	}
	end()
	return rows, out.Flush()
}

func isNumeric(column client.Column) bool {
	return slices.Contains([]string{"BIGINT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL"}, column.SQLType)
}

// withoutExponent spells out a double such as 1.2345678E7, which Druid's API sends for anything from ten million.
// From 1E15 on, a double may lack the digits that would take the exponent's place.
func withoutExponent(number string) string {
	if !strings.Contains(number, "E") {
		return number
	}
	x, err := strconv.ParseFloat(number, 64)
	if err != nil || math.Abs(x) < 1e-7 || math.Abs(x) >= 1e15 {
		return number
	}
	if number = strconv.FormatFloat(x, 'f', -1, 64); x == math.Trunc(x) {
		number += ".0"
	}
	return number
}

func tableFormat(out *bufio.Writer, columns []client.Column) (func([]client.Value), func()) {
	headings := make([]heading, len(columns))
	for i, column := range columns {
		headings[i] = heading{column.Name, isNumeric(column)}
	}
	t := newTable(out, headings...)
	flush := func() { _ = t.flush() }
	return func(row []client.Value) {
		cells := make([]string, len(row))
		for i, value := range row {
			if cells[i] = value.String(); value.IsNull() {
				cells[i] = "NULL"
			} else if isNumeric(columns[i]) {
				cells[i] = withoutExponent(cells[i])
			}
		}
		if t.add(cells...); len(t.page) >= pageRows {
			flush()
		}
	}, flush
}

func csvFormat(out *bufio.Writer, columns []client.Column) (func([]client.Value), func()) {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = csvText(column.Name)
	}
	fmt.Fprintln(out, strings.Join(cells, ","))
	return func(row []client.Value) {
		for i, value := range row {
			switch {
			case value.IsNull() && len(row) == 1:
				cells[i] = `""` // readers skip an empty line
			case value.IsNull():
				cells[i] = ""
			case isNumeric(columns[i]) && !value.IsText():
				cells[i] = withoutExponent(value.String())
			default:
				cells[i] = csvText(value.String())
			}
		}
		fmt.Fprintln(out, strings.Join(cells, ","))
	}, func() {}
}

var (
	formulaStart = regexp.MustCompile(`^(\t|[\s\p{Z}]*[-+=@＝＋－＠])`)
	plainNumber  = regexp.MustCompile(`^-[0-9.]*$`)
)

// csvText makes a cell that a spreadsheet takes as text. Unlike package csv, it quotes empty text, to tell
// it from null, and the other marks at which spreadsheets split cells.
func csvText(text string) string {
	if text = printableLines(text); formulaStart.MatchString(text) && !plainNumber.MatchString(text) {
		text = "'" + text
	}
	if text == "" || strings.ContainsAny(text, ",;\"\t\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func jsonFormat(out *bufio.Writer, columns []client.Column) (func([]client.Value), func()) {
	lead := "[\n"
	printRow := func(row []client.Value) {
		fmt.Fprintf(out, "%s%s", lead, jsonObject(columns, row))
		lead = ",\n"
	}
	return printRow, func() {
		if lead == "[\n" {
			fmt.Fprintln(out, "[]")
		} else {
			fmt.Fprintln(out, "\n]")
		}
	}
}

func jsonObject(columns []client.Column, row []client.Value) []byte {
	object := []byte{'{'}
	for i, value := range row {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(types.AppendJSONString(object, columns[i].Name), ':')
		if columns[i].SQLType == "OTHER" && json.Valid([]byte(value.String())) {
			object = append(object, value.String()...) // the server sends nested values as text
		} else {
			object = append(object, value.RawMessage...)
		}
	}
	return controls.ReplaceAllFunc(append(object, '}'), func(control []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(control))[0])
	})
}
