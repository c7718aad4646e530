package cell

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rff/rff/internal/errs"
)

const (
	fewNumbers = 8    // so few, if they repeat, are as likely to be codes: 2, 3, 4, 5more
	mostCodes  = 64   // numbers with more spellings are amounts, where 1.1 and 1.10 are no surprise
	headCells  = 1000 // are enough to show how numbers are spelled
)

var (
	endsInHundreds = regexp.MustCompile(`[.,]\d00`)
	// A date that has lost its format in a spreadsheet shows as its days since 1900. These are from 1982 to 2064.
	dayName, serialDay = regexp.MustCompile(`(?i)date|day$`), regexp.MustCompile(`^[345]\d{4}(\.\d+)?$`)
)

// ShownMark returns the decimal mark that the first rows under a header agree on, or "". A column of lists, as 1,2,3 is and a rising 2,5 may be, shows none.
func ShownMark(records [][]string) (shown string) {
	for j := range min(len(records[0]), headCells) {
		for mark := range otherMark {
			shows, reads := false, true
			for _, row := range records[1:min(len(records), 1+max(FewRows, headCells/len(records[0])))] {
				n, ok := ParseNumeral(strings.TrimSpace(row[j]), mark)
				before, after, _ := strings.Cut(row[j], Comma)
				shows = shows || strings.Contains(row[j], mark) && n.Marked && !n.Doubtful && (before <= "0" || before >= after)
				reads = reads && (ok || !hasDigit(row[j]))
			}
			if shows && reads && !strings.Contains(shown, mark) {
				shown += mark
			}
		}
	}
	return otherMark[otherMark[shown]]
}

// fitPlain fits numbers as programs write them. Most columns of numbers are so, and need no tally.
// It leaves to the later forms whatever could also be dates, long codes or thousands.
func (c *Column) fitPlain(r *Reading) (bool, error) {
	r.Mark, r.Grouped = cmp.Or(c.Mark, Point), c.IsMarkGiven
	var first, last string
	var isInDoubt, isShown bool
	for _, text := range c.Cells {
		v, ok := Plain(text, r.Mark)
		if !ok && NoNumber(text) {
			continue
		}
		if !ok || math.Abs(v) >= MaxWhole {
			return false, nil
		}
		first, last = cmp.Or(first, text), text
		if !isShown && strings.Contains(text, r.Mark) {
			isInDoubt = isDoubtful(strings.TrimLeft(text, "+-"))
			isShown = !isInDoubt
		}
	}
	if first == "" || isInDoubt || c.findLayout(first, nil) != "" || c.findLayout(last, nil) != "" {
		return false, nil
	}
	c.checkCodes()
	return true, nil
}

// amounts are a column's values under one decimal mark, with the Numeral of each that is read.
type amounts struct {
	survey
	mark     string
	numerals []Numeral
}

func (c *Column) amounts(mark string) (a amounts) {
	a.mark = mark
	a.survey = c.survey(func(v Value) bool {
		n, ok := ParseNumeral(v.Text, mark)
		if ok {
			a.numerals = append(a.numerals, n)
		}
		return ok
	})
	return a
}

func (a amounts) has(match func(Numeral) bool) bool { return slices.ContainsFunc(a.numerals, match) }

// fitAmounts fits numbers as people write them, in one unit.
func (c *Column) fitAmounts(r *Reading) (bool, error) {
	a, doubt := c.chooseMark()
	r.Mark, r.Scale = a.mark, a.scale()
	r.Grouped = c.IsMarkGiven || a.has(func(n Numeral) bool { return n.Grouped })
	for k, n := range a.numerals {
		a.numerals[k], _ = n.scaled(r.Scale)
	}
	r.Unit = a.commonUnit()
	isMoney := currency.MatchString(r.Unit)
	s := survey{strays: a.strays}
	var bare []Value // which count against the form, though a Reading takes them
	for k, n := range a.numerals {
		switch {
		case n.Unit == r.Unit, n.Unit == "" && (n.Value == 0 || isMoney):
			s.read = append(s.read, a.read[k])
		case n.Unit == "" && (!n.Doubtful || !n.Grouped):
			bare = append(bare, a.read[k])
		default:
			s.strays = append(s.strays, a.read[k])
		}
	}
	if all := (survey{s.read, slices.Concat(s.strays, bare)}); !all.fits() || !c.IsAmount && c.areCodes(a, all, r.Scale != "") {
		isPlainlyText := len(s.read) == 0 || len(c.values) <= fewNumbers && (a.numerals[0].Joined || a.numerals[0].Bound) // 1st, 4WD, <100
		return !isPlainlyText && c.conclude(r, all, false), nil
	}
	if k := slices.IndexFunc(a.numerals, func(n Numeral) bool { return math.IsInf(n.Value, 0) }); k >= 0 {
		return false, errs.NonFinite("column %.80q in row %d: %.40q %w", c.Name, a.read[k].Row, a.read[k].Text, ErrInfinite)
	}
	if bare != nil {
		c.warn("%q is in %q, and so %.40q in row %d is taken to be", c.Name, r.Unit, bare[0].Text, bare[0].Row)
	}
	// Programs write no thousands, and money after its sign seldom has three decimals.
	if doubt >= 0 && (r.Unit != "" && !r.Grouped || r.Grouped && (!isMoney || isDigit(a.read[doubt].Text[0]))) {
		c.warn("column %q in row %d: %.40q is read as %v; if commas are decimal and points group thousands, say Options.DecimalComma",
			c.Name, a.read[doubt].Row, a.read[doubt].Text, a.numerals[doubt].Value)
	}
	c.checkCodes()
	return c.conclude(r, s, true), nil
}

// chooseMark reads the column by the decimal mark that reads more of it. If both do as well, as with 1,234, the choice is that of an
// option, of whole hundreds in the column, or of the other columns. Failing those it is the point. doubt is the first such numeral if that is a guess, or -1.
func (c *Column) chooseMark() (a amounts, doubt int) {
	a = c.amounts(cmp.Or(c.Mark, Point))
	isShown := a.has(func(n Numeral) bool { return n.Marked && !n.Doubtful })
	if isShown && len(a.strays) == 0 {
		return a, -1
	}
	other := c.amounts(otherMark[a.mark])
	doubt = slices.IndexFunc(a.numerals, func(n Numeral) bool { return n.Doubtful })
	areThousands := doubt >= 0 && !isShown && !c.IsMarkGiven && a.areThousands()
	switch {
	case len(other.read) > len(a.read), areThousands && !a.numerals[doubt].Grouped:
		return other, -1
	case isShown || areThousands || c.Mark != "":
		return a, -1
	}
	return a, doubt
}

// areThousands reports whether marks that are all in doubt part thousands, as bare numbers among them may show. A writer of decimals who
// left 80 bare would have dropped the zeros of 2.500. And 1.234 carries on from bare hundreds, unless those are one code for a missing value.
func (a amounts) areThousands() bool {
	const widestGap = 4 // from the largest bare number to the least marked one, as a ratio
	bare, marked, largest, least := 0, 0, 0.0, math.Inf(1)
	for _, n := range a.numerals {
		if n.Marked && !n.Grouped {
			marked, least = marked+1, min(least, 1000*n.Value)
		} else if !n.Marked && !n.Bound && n.Value > 0 && n.Value != 999 {
			bare, largest = bare+1, max(largest, n.Value)
		}
	}
	round, _ := count(a.read, endsInHundreds.MatchString)
	carriesOn := marked == 0 || least <= widestGap*largest && (bare > 1 || currency.MatchString(a.numerals[0].Unit))
	return bare > 0 && largest < 1000 && (carriesOn || 2*round > marked) && a.scale() == ""
}

// scale returns the one of the scales by which letters such as k and M multiply, or "". Alone, those of 300 K, 2700K and 5m are units.
// Beside thousands, hundreds of B are bytes, as few counts span nine decades.
func (a amounts) scale() (scale string) {
	var first string
	var hasThousands, hasBytes bool
	for _, written := range a.numerals {
		n, suffix := written.scaled("count")
		first = cmp.Or(first, suffix)
		if suffix != "" && (suffix != first || len(suffix) > 1 || currency.MatchString(n.Unit) || n.Joined && (suffix == "k" || suffix == "M" || suffix == "K" && n.Value < 1e6)) {
			scale = "count"
		}
		hasThousands = hasThousands || written.Unit == "K"
		hasBytes = hasBytes || written.Unit == "G" || written.Unit == "B" && written.Value >= 100 && !written.Marked
	}
	if hasThousands && hasBytes {
		return "bytes"
	}
	return scale
}

// commonUnit returns the unit of most rows. A currency need not outnumber the bare numbers, since it does not scale them as % would.
func (a amounts) commonUnit() (unit string) {
	rows := map[string]int{}
	for k, n := range a.numerals {
		if n.Unit != "" || n.Value != 0 {
			rows[n.Unit] += a.read[k].Count
		}
		if n.Unit != "" && (unit == "" || rows[n.Unit] > rows[unit]) {
			unit = n.Unit
		}
	}
	if rows[unit] <= rows[""] && !currency.MatchString(unit) {
		return ""
	}
	return unit
}

// areCodes reports whether some amounts that fit are more likely the names of categories.
func (c *Column) areCodes(a amounts, s survey, areScaled bool) bool {
	merge := c.TwoSpellings() != nil
	n, rows := count(s.read, nil)
	unexplained, _ := count(s.strays, IsUnexplained)
	isLong := slices.ContainsFunc(s.read, func(v Value) bool { return len(v.Text) >= len("9007199254740992") && allDigits(v.Text) })
	if merge && len(s.strays) > 0 || isLong && a.has(func(n Numeral) bool { return n.Value >= MaxWhole }) && !NamesRows(n, rows) {
		return true
	}
	return n <= fewNumbers && 2*n <= rows && (unexplained > 0 || a.has(func(n Numeral) bool { return n.Joined && !areScaled || n.Bound && merge }))
}

// TwoSpellings returns two cells that are one number, as 1.1 and 1.10, 7 and 007, or <5 and 5 are, in a column of few numbers. 4 and 4.0 do not count.
func (c *Column) TwoSpellings() (pair []string) {
	first := map[float64]string{}
	for _, text := range c.Cells[:min(len(c.Cells), headCells)] {
		n, _ := ParseNumeral(text, Point)
		if !n.Bound && (n.Value <= 0 || strings.Trim(text, "0123456789.") != "") {
			continue
		}
		if whole, fraction, _ := strings.Cut(text, Point); strings.Trim(fraction, "0") == "" {
			text = whole
		}
		first[n.Value] = cmp.Or(first[n.Value], text)
		if len(first) > mostCodes {
			return nil
		}
		if first[n.Value] != text && pair == nil {
			pair = []string{first[n.Value], text}
		}
	}
	return pair
}

// checkCodes warns of inputs that are written as codes or dates are.
func (c *Column) checkCodes() {
	padded := slices.IndexFunc(c.Cells[:min(len(c.Cells), headCells)], func(text string) bool { return len(text) > len("07") && text[0] == '0' && allDigits(text) })
	switch pair := c.TwoSpellings(); {
	case c.IsAmount || c.IsTarget:
	case pair != nil:
		c.warn("%q holds both %.40q and %.40q, which count as one number; if they are codes, name it in Options.Categorical", c.Name, pair[0], pair[1])
	case dayName.MatchString(c.Name) && serialDay.MatchString(c.Cells[0]) && serialDay.MatchString(c.Cells[len(c.Cells)-1]):
		c.warn("%q is read as a number, but %q looks like a spreadsheet's count of days; save it as dates, or name it in Options.Time", c.Name, c.Cells[0])
	case padded >= 0:
		c.warn("%q is read as a number, but %.40q looks like a code; if it is, name the column in Options.Categorical", c.Name, c.Cells[padded])
	}
}
