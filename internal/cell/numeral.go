package cell

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The decimal marks. The other one may group thousands.
const Point, Comma = ".", ","

var otherMark = map[string]string{Point: Comma, Comma: Point}

// MaxWhole is where a float64 stops telling whole numbers from their neighbours.
const MaxWhole = 1 << 53

// A Numeral is a cell that holds a number, and how it is written.
type Numeral struct {
	Value    float64 // infinite for "inf" and past the range of a float64
	Unit     string  // such as "$", "%" or "day", without a plural's s
	Joined   bool    // a unit of letters touches the digits, as in 5kg and in the code 4WD
	Marked   bool    // it has a point or a comma
	Grouped  bool    // it has a mark between its thousands
	Doubtful bool    // the other decimal mark reads it too, as with 1,234 and 1.234
	Bound    bool    // it is like <1 or 10+
	Boolean  bool
}

// Plain parses a number as programs write it, like -1234.5 or 1e-3: strconv.ParseFloat without hexadecimal, underscores and words.
func Plain(s, mark string) (float64, bool) {
	for _, c := range []byte(s) {
		if !isDigit(c) && c != mark[0] && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	if mark == Comma {
		s = strings.Replace(s, Comma, Point, 1)
	}
	if s == "" { // for which ParseFloat would allocate an error
		return 0, false
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil || errors.Is(err, strconv.ErrRange)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

func allDigits(s string) bool { return strings.Trim(s, "0123456789") == "" }

// isDoubtful reports whether unsigned digits are like 1,234 or 1.234.
func isDoubtful(s string) bool {
	at := len(s) - len(".234")
	return at >= 1 && at <= 3 && (s[at] == '.' || s[at] == ',') && s[0] != '0' && allDigits(s[:at]) && allDigits(s[at+1:])
}

// groupMarks stand between thousands under either decimal mark.
const groupMarks = "'’ \u00a0\u202f"

var (
	// grouped matches 1,234,567.5, India's 12,34,567 and 1 234.5, under each decimal mark.
	grouped = map[string]*regexp.Regexp{
		Point: regexp.MustCompile(`^[1-9](\d{0,2}((,\d{3})+|([` + groupMarks + `]\d{3})+)|\d?(,\d\d)+,\d{3})(\.\d*)?$`),
		Comma: regexp.MustCompile(`^[1-9]\d{0,2}((\.\d{3})+|([` + groupMarks + `]\d{3})+)(,\d*)?$`),
	}
	// currency matches a sign such as $ or US$, or the code of a common currency.
	currency = regexp.MustCompile(`^([A-Z]{0,3}\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|ZAR|Rs\.?|kr\.?)$`)
	// unit matches what may follow a number.
	unit = regexp.MustCompile(`^/?[\pL\p{Sc}%‰°℃℉"″]`)

	words = map[string]Numeral{
		"true": {Value: 1, Boolean: true}, "false": {Boolean: true}, "-inf": {Value: math.Inf(-1)}, "-infinity": {Value: math.Inf(-1)},
		"inf": {Value: math.Inf(1)}, "+inf": {Value: math.Inf(1)}, "infinity": {Value: math.Inf(1)}, "+infinity": {Value: math.Inf(1)},
	}
)

// longestUnit, in bytes, tells "square metres" from a sentence that starts with a number.
const longestUnit = 16

// ParseNumeral parses a number as people and spreadsheets write it: -$1,234.50, 12 %, (12) for -12, $- for 0, <1 for 1,
// and true and false for 1 and 0. Only a currency may stand before it, where other letters make it a code.
func ParseNumeral(s, mark string) (n Numeral, ok bool) {
	if !hasDigit(s) { // but perhaps those of full width
		s = norm.NFKC.String(s)
	}
	start := strings.IndexAny(s, "0123456789")
	if start < 0 {
		if sign, isDash := cutEitherEnd(s, "-"); isDash {
			n, ok = Numeral{Unit: sign}, currency.MatchString(sign)
		}
		if !ok {
			n, ok = words[strings.ToLower(s)]
		}
		return n, ok
	}
	// The point of -Rs.50 belongs to the currency, and that of -$.50 to the number.
	if start > 0 && s[start-1] == mark[0] && !currency.MatchString(strings.TrimLeft(s[:start], "-−+( ")) {
		start--
	}
	digits := s[start : start+lengthOfDigits(s[start:])]
	after := s[start+len(digits):]
	if strings.HasSuffix(digits, mark) { // the dash of 418,- stands for no cents
		after = strings.TrimLeft(after, "-–")
	}
	first, _ := utf8.DecodeRuneInString(after)
	n = Numeral{Joined: unicode.IsLetter(first), Marked: strings.ContainsAny(digits, ".,"), Doubtful: isDoubtful(digits)}
	n.Value, ok = Plain(digits, mark)
	if !ok && grouped[mark].MatchString(digits) {
		n.Grouped = true
		n.Value, ok = Plain(strings.Join(strings.FieldsFunc(digits, func(r rune) bool { return r != rune(mark[0]) && !unicode.IsDigit(r) }), ""), mark)
	}
	before, after := n.takeSigns(strings.TrimSpace(s[:start]), strings.TrimSpace(after))
	if !ok || before != "" && !currency.MatchString(before) || len(after) > longestUnit || after != "" && !unit.MatchString(after) {
		return Numeral{}, false
	}
	if len(after) > len("mms") { // so that "days" agrees with "day", but not "ms" with "m"
		after = strings.TrimSuffix(after, "s")
	}
	n.Unit = strings.TrimSpace(before + " " + after)
	return n, true
}

// lengthOfDigits returns the bytes that the digits, marks and exponent at the start of s take.
func lengthOfDigits(s string) int {
	startsWithDigit := func(s string) bool { return s != "" && isDigit(s[0]) }
	for i, r := range s {
		rest := s[min(len(s), i+utf8.RuneLen(r)):]
		switch {
		case '0' <= r && r <= '9', r == '.', r == ',', strings.ContainsRune(groupMarks, r) && startsWithDigit(rest):
		case (r == 'e' || r == 'E') && startsWithDigit(strings.TrimLeft(rest, "+-")):
			return len(s) - len(strings.TrimLeft(rest[1:], "0123456789"))
		default:
			return i
		}
	}
	return len(s)
}

// takeSigns takes a bound, and one sign or a pair of brackets, off the text around the digits.
// A minus may follow only a marked number, since 2- is also a grade.
func (n *Numeral) takeSigns(before, after string) (restBefore, restAfter string) {
	after, n.Bound = cutEitherEnd(after, "+")
	if rest := strings.TrimLeft(before, "<>≤≥"); rest != before {
		before, n.Bound = strings.TrimLeft(rest, "= "), true
	}
	for _, negative := range [][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}} {
		restBefore, opens := cutEitherEnd(before, negative[0])
		restAfter, closes := cutEitherEnd(after, negative[1])
		if opens && closes && (negative[0] != "" || n.Marked && after == "-") {
			n.Value = -n.Value
			return restBefore, restAfter
		}
	}
	before, _ = cutEitherEnd(before, "+")
	return before, after
}

func cutEitherEnd(s, sign string) (rest string, found bool) {
	rest, found = strings.CutPrefix(s, sign)
	if !found {
		rest, found = strings.CutSuffix(s, sign)
	}
	return strings.TrimSpace(rest), found
}

// scales have the power of ten that each suffix stands for, in counts and in the sizes of files.
var scales = map[string]map[string]string{
	"count": {"k": "e3", "K": "e3", "thousand": "e3", "m": "e6", "M": "e6", "mn": "e6", "Mio": "e6", "million": "e6",
		"b": "e9", "B": "e9", "bn": "e9", "billion": "e9", "T": "e12", "trillion": "e12"},
	"bytes": {"B": "e0", "K": "e3", "M": "e6", "G": "e9", "T": "e12"},
}

// scaled takes the M off the unit of 5M, $5M or 5M €, and multiplies by it. That is done in decimal, so that 67.59K is exactly 67590.
// A T that stands apart stays in the unit, as in German it is a thousand.
func (n Numeral) scaled(scale string) (_ Numeral, suffix string) {
	exponents := scales[scale]
	rest, suffix, _ := strings.Cut(n.Unit, " ")
	if exponents[suffix] == "" {
		rest, suffix = suffix, rest
	}
	if exponents[suffix] == "" || suffix == "T" && !n.Joined || math.IsInf(n.Value, 0) {
		return n, ""
	}
	n.Value, _ = Plain(strconv.FormatFloat(n.Value, 'f', -1, 64)+exponents[suffix], Point)
	n.Unit = rest
	return n, suffix
}
