package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/rff/rff/internal/cell"
)

var (
	// numeral matches a number as anyone writes it, whether or not Number takes it.
	numeral = regexp.MustCompile(`^[-+−]?\p{Sc}?[-+−]?(\p{Nd}+([.,'’\p{Zs}]\d{3})*[.,]?|[.,]\d)\d*([eE][-+]?\d+)?\p{Zs}?[%\p{Sc}]?$`)
	// thousands matches a number with a mark between its thousands, and a decimal point.
	thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+(\.\d*)?$`)
	// eitherMark matches a number whose one mark could be decimal or could group thousands.
	eitherMark = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)

	swapMarks  = strings.NewReplacer(",", ".", ".", ",")
	groupMarks = strings.NewReplacer(",", "", "'", "", "’", "", " ", "", "\u00a0", "", "\u202f", "")
)

// SwapMarks turns points into commas, and commas into points.
func SwapMarks(text string) string { return swapMarks.Replace(text) }

// LikeNumber reports whether a cell is meant as a number.
func LikeNumber(text string) bool {
	v, err := strconv.ParseFloat(text, 64)
	return err == nil && !math.IsNaN(v) || cell.Boolean(text) || numeral.MatchString(text)
}

// Number parses cell j of a row. A missing value is NaN, and true and false are 1 and 0.
// Call Finish after the last one.
func (l *Layout) Number(row Row, j int) (float64, error) {
	v, err := l.parse(row.Cells[j], row.Line)
	if err != nil {
		return 0, l.Errorf(row.Line, "in %q, %.40q %w", l.Names[j], row.Cells[j], err)
	}
	return v, nil
}

func (l *Layout) parse(text string, line int) (float64, error) {
	if len(text) == 1 && '0' <= text[0] && text[0] <= '9' {
		return float64(text[0] - '0'), nil // nearly every text of one-hot data
	}
	// Where commas part the fields, a decimal comma is too rare to assume.
	open := l.decimal == "" && l.separator != ','
	comma := l.decimal == "comma" || open && strings.Contains(text, ",")
	s := text
	if comma {
		s = swapMarks.Replace(s)
	}
	if l.decimal != "" && thousands.MatchString(s) {
		s = groupMarks.Replace(s)
	}
	v, err := strconv.ParseFloat(s, 64)
	switch {
	case math.IsInf(v, 0):
		return 0, errors.New("is infinite; give a finite number, or leave the cell empty")
	case err == nil && !strings.ContainsAny(s, "xX_"):
	case cell.NoNumber(text):
		return math.NaN(), nil
	case strings.EqualFold(text, "true"):
		return 1, nil
	case strings.EqualFold(text, "false"):
		return 0, nil
	case l.decimal == "" && numeral.MatchString(text) && strings.ContainsAny(text, ",'’ \u00a0\u202f"):
		return 0, ErrMarks
	default:
		return 0, ErrNotNumber
	}
	if l.decimal == "" && strings.Contains(s, ".") {
		if l.mark == "" {
			l.mark = text
			l.markLine = line
		}
		if comma != strings.Contains(l.mark, ",") {
			return 0, fmt.Errorf("and %q on line %d mix points and commas; say -decimal comma or -decimal point", l.mark, l.markLine)
		}
		// Semicolons are the habit of places that group thousands with a point.
		l.settled = l.settled || !comma && l.separator != ';' || !eitherMark.MatchString(text)
	}
	return v, nil
}

// The errors of a cell that is neither a plain number nor missing.
var (
	ErrNotNumber = errors.New("is not a number; write it like -1234.5, and remove any row of units or second header")
	ErrMarks     = errors.New("has a decimal comma or grouped thousands; say -decimal comma or -decimal point")
)

// Mark returns the file's decimal mark, if Options or the numbers so far have shown it, or else 0.
func (l *Layout) Mark() cell.Mark {
	switch {
	case l.decimal == "comma", strings.Contains(l.mark, ","):
		return cell.Comma
	case l.decimal == "point", l.mark != "":
		return cell.Point
	}
	return 0
}

// Finish reports a decimal mark that none of the numbers has settled.
func (l *Layout) Finish() error {
	if l.mark == "" || l.settled {
		return nil
	}
	return l.Errorf(l.markLine, "the mark in %q may be decimal, or may group thousands; say -decimal comma or -decimal point", l.mark)
}
