package cell

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/rff/rff/pipeline"
)

// A Reading is all that is needed to parse the trimmed cells of a column. Its errors complete a sentence about the cell.
// A field that is zero switches its rule off, so a Reading from an earlier file parses as it always did.
type Reading struct {
	Kind    Kind     `json:"-"`
	Missing []string `json:"missing,omitempty"` // the words that training took for missing among numbers or dates, sorted
	Layouts []string `json:"layouts,omitempty"` // of a Date, or of a Number that is a time of day

	Mark    string `json:"mark,omitempty"`
	Unit    string `json:"unit,omitempty"`
	Grouped bool   `json:"grouped,omitempty"` // the other mark is known to group thousands
	Scale   string `json:"scale,omitempty"`   // by which k, M and the like multiply

	FirstYear int  `json:"first_year,omitempty"` // of the century in which years of two digits lie; 0 is time.Parse's
	Zone      Zone `json:"zone,omitempty"`

	Categories []string `json:"categories,omitempty"` // those of training, sorted; Code needs Index
	AnyCase    bool     `json:"any_case,omitempty"`   // another letter case or Unicode form matches a category, if it matches only one
	codes      map[string]float64
	spellings  map[float64]int     // of each code
	byFold     map[string][]string // the categories
}

// ErrInfinite is the error of such a cell.
var ErrInfinite = errors.New("is infinite; give a finite number, or leave the cell empty")

func (r *Reading) isMissing(text string) bool {
	_, found := slices.BinarySearch(r.Missing, text)
	return found || NoNumber(text)
}

// Number returns the value of a cell, or NaN if it is missing.
func (r *Reading) Number(text string) (float64, error) {
	if v, ok := Plain(text, r.Mark); ok && !math.IsInf(v, 0) && r.Layouts == nil {
		return v, nil
	}
	if r.isMissing(text) {
		return math.NaN(), nil
	}
	if t, layout := parse(text, r.Layouts...); layout != "" {
		return Hours(t), nil
	}
	n, ok := ParseNumeral(text, r.Mark)
	n, _ = n.scaled(r.Scale)
	switch {
	case r.Layouts != nil:
		return 0, errors.New("is not a time of day, such as 21:30")
	case !ok:
		return 0, fmt.Errorf("is not a number; write it like -1234%s5, or leave the cell empty", r.Mark)
	case math.IsInf(n.Value, 0):
		return 0, ErrInfinite
	case n.Unit != "" && n.Unit != r.Unit:
		return 0, fmt.Errorf("is not a number with the unit of training, %q", r.Unit)
	case n.Doubtful && n.Grouped && n.Unit == "" && !r.Grouped:
		return 0, fmt.Errorf("has a mark that may be decimal or may group thousands, and training had none; write it like -1234%s5", r.Mark)
	}
	return n.Value, nil
}

// Hours returns the time of day, with a fraction.
func Hours(t time.Time) float64 { return float64(3600*t.Hour()+60*t.Minute()+t.Second()) / 3600 }

// Time returns the time of a cell, by training's clock if both have an offset from UTC. It is zero if the cell is missing.
func (r *Reading) Time(text string) (time.Time, error) {
	if r.isMissing(text) {
		return time.Time{}, nil
	}
	t, layout := parse(text, r.Layouts...)
	if layout == "" {
		t, layout = parse(text, isoLayouts...)
	}
	if layout == "" {
		return t, fmt.Errorf("is not a date in the layout of training, %q, nor in that of RFC 3339", r.Layouts[0])
	}
	if r.FirstYear != 0 && hasShortYear(layout) {
		t = t.AddDate(r.FirstYear+(t.Year()+century*century-r.FirstYear)%century-t.Year(), 0, 0)
	}
	if len(r.Zone) > 0 && statesOffset(layout) {
		t = r.Zone.In(t)
	}
	return t, nil
}

// Index gives each of the Categories its code.
func (r *Reading) Index() {
	r.codes, r.spellings, r.byFold = map[string]float64{}, map[float64]int{}, map[string][]string{}
	for _, text := range r.Categories {
		r.codes[text] = plainCode(text)
		r.spellings[r.codes[text]]++
		if r.AnyCase {
			r.byFold[Fold(text)] = append(r.byFold[Fold(text)], text)
		}
	}
	for text, code := range r.codes {
		if r.Spellings(code) > 1 {
			r.codes[text] = pipeline.Category(text)
			r.spellings[r.codes[text]] = 1
		}
	}
}

// Spellings returns how many categories of training have a code. Several that spell one number have codes of their own instead.
func (r *Reading) Spellings(code float64) int { return r.spellings[code] }

// plainCode is the number that text spells, so that 4 and 4.0 agree, or else its pipeline.Category. Saved models depend on it.
func plainCode(text string) float64 {
	if text != "" && text[0] <= '9' { // ParseFloat would allocate an error for each word
		if v, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(v) < MaxWhole {
			return v
		}
	}
	return pipeline.Category(text)
}

// Code returns the code of a category, or NaN if it is missing.
func (r *Reading) Code(text string) float64 {
	if code, ok := r.codes[text]; ok {
		return code
	}
	if Missing(text) {
		return math.NaN()
	}
	alike := r.byFold[Fold(text)]
	for _, category := range alike {
		if len(alike) == 1 || norm.NFKC.String(category) == norm.NFKC.String(text) {
			return r.codes[category]
		}
	}
	return plainCode(text)
}

// spreadsheetError matches the likes of #DIV/0! and #NAME?.
var spreadsheetError = regexp.MustCompile(`^#[A-Z/0]+[!?]$`)

// Missing reports whether s is what programs write for a missing value of any type.
func Missing(s string) bool {
	switch s {
	case "", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "?", "#N/A":
		return true
	}
	return s[0] == '#' && spreadsheetError.MatchString(s)
}

// NoNumber reports whether s is missing among numbers or dates. Unless it is also Missing, it could be a category.
func NoNumber(s string) bool {
	return Missing(s) || oneOf(s, "na", "nan", "-nan", "n/a", "null", "none", "-", "--", ".", "0000-00-00", "0000-00-00 00:00:00")
}

// IsUnexplained reports whether s does not say, in English, that a value is not known.
func IsUnexplained(s string) bool {
	return !oneOf(s, "unknown", "missing", "n.a.", "not known", "not available", "not applicable")
}

// oneOf reports whether s is one of some ASCII words, in any letter case.
func oneOf(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) })
}
