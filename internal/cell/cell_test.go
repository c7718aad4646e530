package cell

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	kit "github.com/rff/rff/internal/testkit"
)

func TestMissing(t *testing.T) {
	for text, want := range map[string][2]bool{
		"": {true, true}, "NA": {true, true}, "#DIV/0!": {true, true}, "#NAME?": {true, true}, "?": {true, true},
		"None": {false, true}, "Na": {false, true}, "-": {false, true}, ".": {false, true},
		"#1!": {}, "#!": {}, "0": {}, "unknown": {},
	} {
		if got := [2]bool{Missing(text), NoNumber(text)}; got != want {
			t.Errorf("Missing and NoNumber of %q are %v", text, got)
		}
	}
}

func TestParseNumeral(t *testing.T) {
	for _, tc := range []struct {
		text  string
		value float64
		unit  string
	}{
		{"-1234.5", -1234.5, ""}, {"+2.", 2, ""}, {".4E+2", 40, ""}, {"15e-1", 1.5, ""}, {"007", 7, ""}, {"−3", -3, ""},
		{"1,234,567.5", 1234567.5, ""}, {"1 234", 1234, ""}, {"1\u00a0234.5", 1234.5, ""}, {"1'234", 1234, ""},
		{"$67,071.00", 67071, "$"}, {"-$5", -5, "$"}, {"$-5", -5, "$"}, {"$ .50", 0.5, "$"}, {"5 €", 5, "€"}, {"US$5", 5, "US$"}, {"CHF 5", 5, "CHF"},
		{"(12)", -12, ""}, {"($1,200.50)", -1200.5, "$"}, {"$ (12)", -12, "$"}, {"(12%)", -12, "%"}, {"(12) €", -12, "€"}, {"12.5-", -12.5, ""},
		{"$-", 0, "$"}, {"$ -", 0, "$"}, {"- €", 0, "€"},
		{"12.5%", 12.5, "%"}, {"142 m2", 142, "m2"}, {"-3°C", -3, "°C"}, {"5eV", 5, "eV"}, {"1e3 km/h", 1000, "km/h"}, {"$9/hr", 9, "$ /hr"},
		{"1 day", 1, "day"}, {"2 days", 2, "day"}, {"2 ms", 2, "ms"}, {"TRUE", 1, ""}, {"false", 0, ""},
		{"<100", 100, ""}, {"≥ $5", 5, "$"}, {"3+", 3, ""}, {"10+ years", 10, "year"}, {"-Inf", math.Inf(-1), ""}, {"1e999", math.Inf(1), ""},
	} {
		swapped := strings.NewReplacer(",", ".", ".", ",").Replace(tc.text)
		for mark, text := range map[string]string{Point: tc.text, Comma: swapped} {
			if n, ok := ParseNumeral(text, mark); !ok || n.Value != tc.value || n.Unit != tc.unit {
				t.Errorf("%q under %q is %+v, %v; want %v in %q", text, mark, n, ok, tc.value, tc.unit)
			}
		}
	}
	for text, want := range map[string]float64{"₹12,34,567": 1234567, "Rs.500": 500} {
		if n, ok := ParseNumeral(text, Point); !ok || n.Value != want {
			t.Errorf("%q is %+v, %v", text, n, ok)
		}
	}
}

func TestWhatIsNoNumber(t *testing.T) {
	for _, text := range []string{
		"", "-", ".", "$", "NaN", "1,5", "1,23", "1,2345", "0,123", "1234,567", "1,234 567", "1.234,5", "1.2.3", "1,", ",5", "1,234,56",
		"1_000", "PC 47765", "A1", "<<", "3++", "=3", "2-", "1-2", "1/2", "10:30", "2024-03-01", "--1", "-(1)", "(1", "1)", "-1.5-", "1e5.5",
		"5'11\"", "12 is the number of this house", "1\xff",
	} {
		if n, ok := ParseNumeral(text, Point); ok {
			t.Errorf("%q is %+v", text, n)
		}
	}
}

func TestDoubtfulMeansThatBothMarksReadIt(t *testing.T) {
	for _, text := range []string{"1,234", "1.234", "$999.000", "0.123", "1234.567", "1.23", "1,234.5", "1,234,567", "1 234", "1.2e3"} {
		point, okPoint := ParseNumeral(text, Point)
		comma, okComma := ParseNumeral(text, Comma)
		if want := okPoint && okComma && point.Value != comma.Value; (okPoint && point.Doubtful) != want {
			t.Errorf("%q is %+v", text, point)
		}
	}
}

// typed returns the reading of a column of some cells.
func typed(cells ...string) (Reading, error) {
	c := Column{Cells: cells, Rows: []int{1, 2, 3}}
	return c.Type()
}

func TestDates(t *testing.T) {
	const day, afternoon, month = "2024-04-13T00:00:00Z", "2024-04-13T15:04:00Z", "2024-04-01T00:00:00Z"
	for text, want := range map[string]string{
		"2024-04-13": day, "2024/4/13": day, "13 Apr 2024": day, "April 13, 2024": day, "13-APR-24": day, "13/04/2024": day, "13.4.2024": day, "4/13/24": day,
		"13Apr2024": day, "Sat, 13 Apr 2024": day, "20240413": day, "04/04/2024": "2024-04-04T00:00:00Z", "1/13/1750": "1750-01-13T00:00:00Z",
		"4/13/2024 3:04 PM": afternoon, "2024-04-13 15:04": afternoon, "2024-04-13 15:04:00+00": afternoon, "2024-04-13 15:04:00 +0000 UTC": afternoon,
		"20240413150400": afternoon, "20240413T150400Z": afternoon, "20240413 15:04": afternoon, "2024-04-13T15:04:00.25+05:30": "2024-04-13T15:04:00.25+05:30",
		"2024-04": month, "202404": month, "4/2024": month, "Apr-24": month, "2024 Apr": month,
		"4711-03": "", "47110301": "", "2024-02-30": "", "13/13/2024": "", "1.2.10": "", "2024-04-13 15:04:00 EST": "",
	} {
		got := ""
		if r := kit.Must(typed(text)); r.Kind == Date {
			got = kit.Must(r.Time(text)).Format(time.RFC3339Nano)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func FuzzCell(f *testing.F) {
	for _, seed := range []string{"-1.5e3", "($1,234.50)", "1 234,5 €", "12,34,567", "$-", "13/04/2024 15:04", "#DIV/0!"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseFloat(text, 64)
		decimal := err == nil && !strings.ContainsAny(text, "xX_nN")
		plain, isPlain := Plain(text, Point)
		if decimal && (!isPlain || plain != want) || isPlain && !decimal && !math.IsInf(plain, 0) {
			t.Errorf("Plain gives %v, %v, and strconv %v, %v", plain, isPlain, want, err)
		}
		for _, mark := range []string{Point, Comma} {
			n, ok := ParseNumeral(text, mark)
			if ok && (math.IsNaN(n.Value) || NoNumber(text)) {
				t.Errorf("it is missing, and also %+v", n)
			}
			if v, isPlain := Plain(text, mark); isPlain && (!ok || n.Value != v || n.Unit != "") {
				t.Errorf("Plain gives %v, and ParseNumeral %+v, %v", v, n, ok)
			}
		}
		r, err := typed(text)
		if err != nil {
			return
		}
		switch r.Kind {
		case Date:
			kit.Must(r.Time(text))
		case Number:
			kit.Must(r.Number(text))
		}
	})
}
