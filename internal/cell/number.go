package cell

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Mark is the decimal mark. The other one may group thousands.
type Mark byte

// The marks.
const (
	Point Mark = '.'
	Comma Mark = ','
)

// Other returns the mark that m is not.
func (m Mark) Other() Mark {
	if m == Comma {
		return Point
	}
	return Comma
}

// A Number is a cell that holds one, and how it is written.
type Number struct {
	Value    float64 // infinite for "inf" and past the range of a float64
	Unit     string  // such as "$", "%" or "day", without a plural's s
	Joined   bool    // a unit of letters touches the digits, as in 5kg and in the code 4WD
	Marked   bool    // it has a point or a comma
	Grouped  bool    // it has a mark between its thousands
	Doubtful bool    // the other decimal mark reads it too, as with 1,234 and 1.234
}

// exactDigits is how many digits a float64 always holds. Such a whole number over a
// power of ten is rounded once, and so correctly.
const exactDigits = 15

// Plain parses a number as programs write it, like -1234.5 or 1e-3.
func Plain(s string, mark Mark) (float64, bool) {
	unsigned := strings.TrimPrefix(s, "-")
	var whole uint64
	digits, markAt := 0, -1
	for i := range len(unsigned) {
		switch c := unsigned[i]; {
		case isDigit(c):
			whole = 10*whole + uint64(c-'0')
			digits++
		case c == byte(mark) && markAt < 0:
			markAt = digits
		case c == 'e' || c == 'E' || c == '+':
			return parseFloat(s, mark)
		default:
			return 0, false
		}
	}
	if digits == 0 || digits > exactDigits {
		return parseFloat(s, mark)
	}
	v := float64(int64(whole))
	if markAt >= 0 {
		v /= math.Pow10(digits - markAt)
	}
	if len(unsigned) < len(s) {
		v = -v
	}
	return v, true
}

// parseFloat is strconv.ParseFloat without hexadecimal, underscores and words.
func parseFloat(s string, mark Mark) (float64, bool) {
	if !strings.ContainsAny(s, "0123456789") || strings.Trim(s, "0123456789+-eE"+string(rune(mark))) != "" {
		return 0, false
	}
	v, err := strconv.ParseFloat(strings.Replace(s, string(rune(mark)), ".", 1), 64)
	return v, err == nil || errors.Is(err, strconv.ErrRange)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func startsWithDigit(s string) bool { return s != "" && isDigit(s[0]) }

// ParseNumber parses a number as people and spreadsheets write it: -$1,234.50, 12 %,
// (12) for -12, $- for 0, and true and false for 1 and 0.
func ParseNumber(s string, mark Mark) (Number, bool) {
	start := strings.IndexAny(s, "0123456789")
	if start < 0 {
		return parseWord(s)
	}
	// The point of -Rs.50 belongs to the currency, and that of -$.50 to the number.
	if start > 0 && s[start-1] == byte(mark) && !Currency(strings.TrimLeft(s[:start], "-−+( ")) {
		start--
	}
	end := start + lengthOfDigits(s[start:])
	n, ok := parseDigits(s[start:end], mark)
	if !ok {
		return Number{}, false
	}
	first, _ := utf8.DecodeRuneInString(s[end:])
	n.Joined = unicode.IsLetter(first)

	before, after, negative := cutSign(strings.TrimSpace(s[:start]), strings.TrimSpace(s[end:]), n.Marked)
	if before != "" && !Currency(before) || after != "" && !isUnit(after) {
		return Number{}, false
	}
	if negative {
		n.Value = -n.Value
	}
	n.Unit = strings.TrimSpace(before + " " + singular(after))
	return n, true
}

// parseWord parses the numbers that have no digit.
func parseWord(s string) (Number, bool) {
	switch {
	case oneOf(s, "true"):
		return Number{Value: 1}, true
	case oneOf(s, "false"):
		return Number{}, true
	case oneOf(s, "inf", "+inf", "infinity", "+infinity"):
		return Number{Value: math.Inf(1)}, true
	case oneOf(s, "-inf", "-infinity"):
		return Number{Value: math.Inf(-1)}, true
	}
	unit, dash := cutEitherEnd(s, "-")
	if dash && Currency(unit) {
		return Number{Unit: unit}, true
	}
	return Number{}, false
}

// otherGroupMarks stand between thousands under either decimal mark.
const otherGroupMarks = "'’ \u00a0\u202f"

// lengthOfDigits returns the bytes that the digits, marks and exponent at the start of s take.
func lengthOfDigits(s string) int {
	for i, r := range s {
		rest := s[min(len(s), i+utf8.RuneLen(r)):]
		switch {
		case '0' <= r && r <= '9', r == '.', r == ',':
		case strings.ContainsRune(otherGroupMarks, r) && startsWithDigit(rest):
		case (r == 'e' || r == 'E') && startsWithDigit(strings.TrimLeft(rest, "+-")):
			return len(s) - len(strings.TrimLeft(rest[1:], "0123456789"))
		default:
			return i
		}
	}
	return len(s)
}

// parseDigits parses a number that has no sign or unit.
func parseDigits(s string, mark Mark) (n Number, ok bool) {
	at := strings.IndexAny(s, ".,")
	n.Marked = at >= 0
	n.Doubtful = at >= 1 && at <= 3 && s[0] != '0' && len(s) == at+4 && allDigits(s[:at]) && allDigits(s[at+1:])
	n.Value, ok = Plain(s, mark)
	if ok {
		return n, true
	}
	whole, fraction, _ := strings.Cut(s, string(rune(mark)))
	digits, ok := ungroup(whole, mark)
	if !ok || !allDigits(fraction) {
		return n, false
	}
	n.Grouped = true
	n.Value, ok = Plain(digits+"."+fraction, Point)
	return n, ok
}

func allDigits(s string) bool { return strings.Trim(s, "0123456789") == "" }

// ungroup returns the digits of 1,234,567, or of India's 12,34,567.
func ungroup(s string, mark Mark) (string, bool) {
	rest := strings.TrimLeft(s, "0123456789")
	lead := len(s) - len(rest)
	separator, _ := utf8.DecodeRuneInString(rest)
	if lead < 1 || lead > 3 || s[0] == '0' || separator != rune(mark.Other()) && !strings.ContainsRune(otherGroupMarks, separator) {
		return "", false
	}
	groups := strings.Split(s, string(separator))
	size := 3
	if separator == ',' && lead < 3 && len(groups[1]) == 2 {
		size = 2
	}
	for _, group := range groups[1 : len(groups)-1] {
		if len(group) != size {
			return "", false
		}
	}
	digits := strings.Join(groups, "")
	return digits, len(groups[len(groups)-1]) == 3 && allDigits(digits)
}

// cutSign takes one sign, or a pair of brackets, off the text around a number's digits.
// A minus may follow only a marked number, since 2- is also a grade.
func cutSign(before, after string, marked bool) (restBefore, restAfter string, negative bool) {
	for _, sign := range []string{"-", "−", "+"} {
		if rest, found := cutEitherEnd(before, sign); found {
			return rest, after, sign != "+"
		}
	}
	restBefore, opens := cutEitherEnd(before, "(")
	restAfter, closes := cutEitherEnd(after, ")")
	switch {
	case opens && closes:
		return restBefore, restAfter, true
	case after == "-" && marked:
		return before, "", true
	}
	return before, after, false
}

func cutEitherEnd(s, sign string) (rest string, found bool) {
	rest, found = strings.CutPrefix(s, sign)
	if !found {
		rest, found = strings.CutSuffix(s, sign)
	}
	return strings.TrimSpace(rest), found
}

// Currency reports whether s is a sign such as $ or US$, or the code of a common currency.
// Only these may stand before a number, where other letters make it a code.
func Currency(s string) bool {
	switch s {
	case "USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "NZD", "INR", "BRL", "MXN", "SEK", "NOK", "DKK", "PLN", "ZAR",
		"Rs", "Rs.", "kr", "kr.":
		return true
	}
	sign := strings.TrimLeft(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	r, size := utf8.DecodeRuneInString(sign)
	return size == len(sign) && len(s)-len(sign) <= 3 && unicode.Is(unicode.Sc, r)
}

// longestUnit, in bytes, tells "square metres" from a sentence that starts with a number.
const longestUnit = 16

// isUnit reports whether s may follow a number.
func isUnit(s string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimPrefix(s, "/"))
	return len(s) <= longestUnit && (unicode.In(first, unicode.Letter, unicode.Sc) || strings.ContainsRune(`%‰°℃℉"″`, first))
}

// singular makes "days" agree with "day", but not "ms" with "m".
func singular(unit string) string {
	if len(unit) <= 3 {
		return unit
	}
	return strings.TrimSuffix(unit, "s")
}

// MaxWhole is where a float64 stops telling whole numbers from their neighbours.
const MaxWhole = 1 << 53

// CodeValue returns the number that a category spells, if it spells one that a float64 holds.
// Saved models depend on which cells it takes.
func CodeValue(s string) (float64, bool) {
	if s == "" || s[0] > '9' { // ParseFloat would allocate an error for each word
		return 0, false
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil && math.Abs(v) < MaxWhole
}
