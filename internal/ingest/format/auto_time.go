package format

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// TimeColumn is where the format auto found a file's times.
type TimeColumn struct {
	Name string // empty if there is none
	// Waived means that the user wants every row to take the time of its arrival.
	Waived bool
	// Order says how to read dates such as 01/02/2024: dmy, mdy, or empty if the sample had none.
	Order string

	guessed  bool   // the user named no column
	withGaps string // if there is no Name, a column of times that some rows lack
}

// yearLastDate matches 01/02/2024 and 1-Feb-24.
var yearLastDate = regexp.MustCompile(`^\s*(\d\d?)([/.-])(\d\d?|[A-Za-z]{3})[/.-](\d{4}|\d\d)(?:$|[ ,T]+)`)

// versionNumber matches 1.2.10, which only a column's name can show to be a date.
var versionNumber = regexp.MustCompile(`^(?:\d\.\d\d?|\d\d\.\d)\.\d\d$`)

// YearFirst rewrites a date such as 01/02/2024, and whatever follows it, so that it can mean only one thing.
func (c TimeColumn) YearFirst(text string) string {
	parts := yearLastDate.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	day, month, year := parts[1], parts[3], parts[4]
	if c.Order == "mdy" && isDigit(month[0]) {
		day, month = month, day
	}
	if len(year) == 2 && year < "69" { // as POSIX has it
		year = "20" + year
	} else if len(year) == 2 {
		year = "19" + year
	}
	return year + "/" + month + "/" + day + " " + text[len(parts[0]):]
}

// looksLikeTime reports whether text, which is not just a number, spells a time.
func looksLikeTime(text string) bool {
	if _, isNumber := types.ParseDouble(strings.TrimSpace(text)); isNumber || len(text) < len("1/1/24") {
		return false
	}
	for _, order := range []string{"dmy", "mdy"} {
		if millis, err := (chrono.TimestampFormat{}).FromText(TimeColumn{Order: order}.YearFirst(text)); err == nil {
			year := chrono.Extract(chrono.UnitYear, millis, nil)
			return year >= 1500 && year < 2500
		}
	}
	return false
}

// timeNames are the usual names of time columns, the likeliest first, in lower case and with only their letters.
var timeNames = []string{"time", "timestamp", "datetime", "eventtime", "ts", "date", "createdat", "created", "day", "epoch", "unixtime"}

func timeRank(name string) int {
	switch letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name); {
	case strings.EqualFold(name, types.TimeColumn):
		return -2
	case letters == "timestamp":
		return -1
	case slices.Contains(timeNames, letters):
		return slices.Index(timeNames, letters)
	case strings.Contains(letters, "timestamp"):
		return len(timeNames)
	}
	return unranked
}

const unranked = 1000

// candidate is a top-level column with its first values, as text.
type candidate struct {
	name   string
	values []string
}

// candidates parses one batch of the sample, or all of it for the one column that is named.
func (f *Format) candidates(sample, only string) (found []candidate, rows int) {
	sampler, data := *f, []byte(sample)
	sampler.options.Wants = func(name string) bool { return only == "" || name == only }
	p := sampler.NewParser()
	for at := p.Begin(0, data); at < len(data) && (only != "" || rows == 0); p.Reset() {
		at = p.Parse(0, data, at)
		rows += len(p.Spans())
		found = appendCandidates(found, p.Leaves(nil, nil))
	}
	return found, rows
}

func appendCandidates(found []candidate, leaves []segment.Leaf) []candidate {
	for _, leaf := range leaves {
		t := leaf.Values.Type
		if len(leaf.Path) > 1 || leaf.Values.Len == 0 || t != types.String && !t.IsNumeric() && !t.IsTime() {
			continue
		}
		if len(found) == 0 || found[len(found)-1].name != leaf.Path[0] {
			found = append(found, candidate{name: leaf.Path[0]})
		}
		last := &found[len(found)-1]
		for row := range leaf.Values.Len {
			text, _ := types.ToString(leaf.Values.Value(row))
			if t.IsTime() {
				text = chrono.FormatISO(leaf.Values.Longs[row])
			}
			last.values = append(last.values, strings.Clone(text))
		}
	}
	return found
}

// mostly reports whether more than half of the first values pass a test.
func (c candidate) mostly(test func(string) bool) bool {
	values, passed := c.values[:min(len(c.values), 100)], 0
	for _, value := range values {
		if test(value) {
			passed++
		}
	}
	return 2*passed > len(values)
}

func numberIn(low, high float64) func(string) bool {
	return func(text string) bool {
		number, ok := types.ParseDouble(text)
		return ok && number >= low && number < high
	}
}

func (f *Format) guessTime(candidates func(only string) ([]candidate, int)) (TimeColumn, error) {
	given := f.options.Timestamp
	time := TimeColumn{Order: f.spec.DateOrder}
	columns, rows := candidates("")
	guessFormat := given.Format == "" || strings.EqualFold(given.Format, "auto")
	if slices.Equal(given.Columns, []string{"none"}) {
		return TimeColumn{Waived: true}, nil
	}
	isTime, err := timeTest(given.Format, guessFormat)
	if err != nil {
		return time, err
	}
	if len(given.Columns) > 0 {
		time.Name, err = findColumn(columns, given.Columns[0], given.MissingMillis != nil || rows == 0)
	} else {
		time.Name, err = chooseTimeColumn(columns, rows, isTime, guessFormat)
		if err == nil && time.Name == "" && !guessFormat && rows > 0 && given.MissingMillis == nil {
			err = errs.Invalid("no column is full of times in the format [%s]; correct that, or set timestampSpec's column (--time-column)", given.Format)
		}
		time.guessed = true
		if at := slices.IndexFunc(columns, func(c candidate) bool { return len(c.values) < rows && c.mostly(looksLikeTime) }); at >= 0 {
			time.withGaps = columns[at].name
		}
	}
	at := slices.IndexFunc(columns, func(c candidate) bool { return c.name == time.Name })
	switch {
	case err != nil || at < 0 || time.Name == "":
		return time, err
	case !guessFormat:
		time.Order = ""
	case time.Order == "" && slices.ContainsFunc(columns[at].values, needsOrder):
		columns, _ = candidates(time.Name)
		time.Order, err = guessDateOrder(columns[0])
	}
	return time, err
}

// timeTest returns how to tell a time: by its looks, or by the format that the user gave.
func timeTest(formatName string, guessFormat bool) (func(string) bool, error) {
	if guessFormat {
		return looksLikeTime, nil
	}
	format, err := chrono.ParseTimestampFormat(formatName)
	if err != nil {
		return nil, err
	}
	return func(text string) bool { _, err := format.FromText(text); return err == nil }, format.CheckSlips()
}

// findColumn finds the column that the user named, in any letter case.
func findColumn(columns []candidate, name string, optional bool) (string, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.name
	}
	alike := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	switch {
	case slices.Contains(names, name) || alike < 0 && optional:
		return name, nil
	case alike >= 0:
		return names[alike], nil
	}
	return "", errs.Invalid("there is no column [%s] to take times from%s", name, errs.Suggest(name, names))
}

// chooseTimeColumn goes by name where the values agree, and otherwise takes the first column that is full of times.
func chooseTimeColumn(columns []candidate, rows int, isTime func(string) bool, guessFormat bool) (string, error) {
	slices.SortStableFunc(columns, func(a, b candidate) int { return timeRank(a.name) - timeRank(b.name) })
	const earliestCompactDate, firstSheetDay, lastSheetDay = 1900_00_00, 20_000, 80_000
	for _, c := range columns {
		if timeRank(c.name) < unranked && (c.mostly(isTime) || c.mostly(numberIn(earliestCompactDate, 1e19))) {
			return c.name, nil
		}
	}
	for _, c := range columns {
		if len(c.values) == rows && c.mostly(isTime) && (!guessFormat || !c.mostly(versionNumber.MatchString)) {
			return c.name, nil
		}
	}
	for _, c := range columns {
		if timeRank(c.name) < unranked && c.mostly(numberIn(firstSheetDay, lastSheetDay)) {
			return "", errs.Invalid("column [%s] holds numbers such as %s, which may be a spreadsheet's count of days: "+
				"save the column as dates, or set timestampSpec's column (--time-column) to another, or to none", c.name, c.values[0])
		}
	}
	// A column that is called a time but cannot be read is an error, and the rows will say which.
	isText := func(text string) bool { return !numberIn(-1e19, 1e19)(text) && !clockOnly.MatchString(text) }
	if len(columns) > 0 {
		if rank := timeRank(columns[0].name); rank < 0 || rank <= slices.Index(timeNames, "date") && columns[0].mostly(isText) {
			return columns[0].name, nil
		}
	}
	return "", nil
}

var clockOnly = regexp.MustCompile(`(?i)^\s*\d+:\d\d[\d:.]*\s*([ap]m)?\s*$`)

// needsOrder leaves out 1-Feb-2024, which is read faster as it is.
func needsOrder(text string) bool {
	parts := yearLastDate.FindStringSubmatch(text)
	return parts != nil && (isDigit(parts[3][0]) || len(parts[4]) == 2)
}

func guessDateOrder(column candidate) (string, error) {
	var dayFirst, monthFirst bool
	var example string
	firsts, lasts, maybeYearFirst := map[string]bool{}, map[string]bool{}, true
	for _, value := range column.values {
		parts := yearLastDate.FindStringSubmatch(value)
		if parts == nil {
			continue
		}
		first, _ := strconv.Atoi(parts[1])
		second, named := strconv.Atoi(parts[3])
		dayFirst = dayFirst || first > 12 || named != nil || parts[2] == "." // those who write points put the day first
		firsts[parts[1]], lasts[parts[4]] = true, true
		maybeYearFirst = maybeYearFirst && named == nil && len(parts[1]) == 2 && len(parts[4]) == 2 && parts[4] <= "31"
		monthFirst = monthFirst || second > 12
		if example == "" || first != second && !dayFirst && !monthFirst {
			example = value
		}
	}
	switch {
	case dayFirst && !monthFirst && maybeYearFirst && len(lasts) > len(firsts): // days vary more than years do
		cause := fmt.Sprintf("column [%s] has dates such as %q, and it is not clear whether the day or the year is first", column.name, example)
		return "", needsOption(cause, "dateOrder", "--date-order", "dmy, or timestampSpec's format (--time-format) to a pattern such as yy-MM-dd")
	case dayFirst && !monthFirst:
		return "dmy", nil
	case monthFirst && !dayFirst:
		return "mdy", nil
	}
	cause := fmt.Sprintf("column [%s] has dates such as %q, and it is not clear whether the day or the month is first", column.name, example)
	return "", needsOption(cause, "dateOrder", "--date-order", "dmy or mdy")
}
