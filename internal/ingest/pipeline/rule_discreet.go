package pipeline

import (
	"regexp"

	"github.com/ogham-db/ogham/internal/errs"
)

// discreetReasons gives, for each kind of reason that is known, words that quote no input. Each is its own result.
var discreetReasons = []struct {
	kind     *regexp.Regexp
	template string
}{
	{regexp.MustCompile(`^(?:rule \[|the row has no |the row has \d+ cells|the row's key is longer|only pushes and streams).*`), "$0"},
	{regexp.MustCompile(`^(time column \[[^\]]*\])`), "$1: the value is not a time"},
	{regexp.MustCompile(`^(column \[[^\]]*\]): `), "$1: the value does not fit its type"},
	{regexp.MustCompile(`^(transform \[[^\]]*\]|the filter)`), "$1 cannot be computed"},
	{regexp.MustCompile(`^(the key \[[^\]]*\])`), "$1 is not a whole number"},
	{regexp.MustCompile(`^the time `), "the time is out of range; check the timestamp's format"},
	{regexp.MustCompile(`(?s)^(not valid JSON|not a JSON object|the text is not valid UTF-8).*?( \(at byte \d+ of the record\))?$`), "$1$2"},
}

// Discreet returns a reject as a table with rules that hide may keep it: without its bytes, and any value in its reason.
func Discreet(reject Reject) Reject {
	reject.Bytes, reject.Reason = nil, discreetReason(reject.Reason)
	return reject
}

func discreetReason(reason string) string {
	for _, known := range discreetReasons {
		if match := known.kind.FindStringSubmatchIndex(reason); match != nil {
			return string(known.kind.ExpandString(nil, known.template, reason, match))
		}
	}
	if reason == "" {
		return ""
	}
	return "the record cannot be read"
}

// quotation is where an error may start to show input: at a quote, a bracket, an example, or another library's words.
var quotation = regexp.MustCompile("(?s)(?:^|[ :=(])(?:[\"'`\\[{]|such as |cannot be read: |did you mean ).*")

// ruleFailure is how a statement ends when a rule fails on one of its rows.
var ruleFailure = regexp.MustCompile(`^the query's result: rule \[[^\]]*\] cannot [a-z ,]*$`)

// DiscreetError returns an error about some input, cut short before anything that may have come from it.
func DiscreetError(err error) error {
	if err != nil && ruleFailure.MatchString(err.Error()) {
		return err
	}
	if kind := errs.KindOf(err); err != nil && kind != errs.Unavailable && kind != errs.Canceled && quotation.MatchString(err.Error()) {
		return errs.New(kind, "%s… (the rest is withheld, since the table has rules that drop or mask)", quotation.ReplaceAllString(err.Error(), " "))
	}
	return err
}

// discreetly makes all that a provenance reports discreet.
type discreetly struct{ provenance }

func (d discreetly) report(problems []problem, reject func(Reject) error) error {
	return d.provenance.report(problems, func(r Reject) error { return reject(Discreet(r)) })
}

// reporter returns what a batch's rejects must go through.
func (s *shaper) reporter(from provenance) provenance {
	if s.Rules.Hides() {
		return discreetly{from}
	}
	return from
}

// inputError returns a failure to read an input as it may be told.
func (p *Pipeline) inputError(err error) error {
	if p.Rules.Hides() && errs.KindOf(err) != errs.Internal {
		return DiscreetError(err)
	}
	return err
}
