package tabular_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
	"github.com/rff/rff/tabular"
)

func same(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(u, v float64) bool { return u == v || math.IsNaN(u) && math.IsNaN(v) })
}

func unix(date string) float64 { return float64(kit.Must(time.Parse(time.DateOnly, date)).Unix()) }

func TestColumnsAreTyped(t *testing.T) {
	type values = []float64
	const number, category, date, ignored = tabular.Number, tabular.Category, tabular.Date, tabular.Ignored
	nan, code := math.NaN(), pipeline.Category
	comma, forced := tabular.Options{DecimalComma: true}, tabular.Options{Categorical: []string{"X"}}
	var plain tabular.Options
	tickets := func(i int) string { return fmt.Sprint(cycle("PC ", "", "")(i), 1000+i*37%150) }
	for _, tc := range []struct {
		name    string
		x       cells
		opts    tabular.Options
		kind    tabular.Kind
		first   values // of the column's first input
		warning string
	}{
		{"plain", cycle("1.5", " -2 ", "NA", "", "None", "3e2"), plain, number, values{1.5, -2, nan, nan, nan, 300}, ""},
		{"booleans", cycle("True", "FALSE"), plain, number, values{1, 0}, ""},
		{"digits of full width", cycle("５．４５", "－２", "3"), plain, number, values{5.45, -2, 3}, ""},
		{"money", cycle("$67,071.00", "($12)", "$-", "5", "-"), plain, number, values{67071, -12, 0, 5, nan}, ""},
		{"whole dollars", cycle("$1,200", "$950"), plain, number, values{1200, 950}, ""},
		{"percentages", cycle("12.5%", "0", "-3 %"), plain, number, values{12.5, 0, -3}, ""},
		{"a unit", numbers("%d m2"), plain, number, values{100, 211}, ""},
		{"a joined unit", numbers("%dkg"), plain, number, values{100, 211}, ""},
		{"a plural", cycle("1 day", "2 days"), plain, number, values{1, 2}, ""},
		{"a unit forgotten", numbers("%d kg").except("7", at(1)), plain, number, values{100, 7}, `"7" in row 2 is taken to be`},
		{"another unit once", numbers("%d kg").except("7 g", at(1)), plain, number, values{100, nan}, `"7 g" taken for missing`},
		{"two units", func(i int) string { return numbers(cycle("%d kg", "%d g", "%d kg")(i))(i % 40) }, plain, category, nil, "is read as text"},
		{"multipliers", cycle("950", "1.0k", "67.59K", "1.5M", "2bn"), plain, number, values{950, 1000, 67590, 1.5e6, 2e9}, ""},
		{"thousands alone", numbers("%dk"), plain, number, values{100e3, 211e3}, ""},
		{"money in millions", cycle("€1.2m", "€30m"), plain, number, values{1.2e6, 30e6}, ""},
		{"millions of money", cycle("1,2 Mio €", "500 €"), plain, number, values{1.2e6, 500}, ""},
		{"thousands of money in German", cycle("447 T €", "1,5 T €"), plain, number, values{447, 1.5}, ""},
		{"trillions", cycle("$2.3T", "$971B", "$450K"), plain, number, values{2.3e12, 971e9, 450e3}, ""},
		{"hundreds of billions", cycle("971B", "450M"), plain, number, values{971e9, 450e6}, ""},
		{"views", cycle("12K", "2B", "1.5M"), plain, number, values{12e3, 2e9, 1.5e6}, ""},
		{"bytes", cycle("971B", "4.0K", "12B", "1.5M"), plain, number, values{971, 4e3, 12, 1.5e6}, ""},
		{"gigabytes", cycle("4.0K", "1.2G", "0B"), plain, number, values{4e3, 1.2e9, 0}, ""},
		{"metres", numbers("%dm"), plain, number, values{100, 211}, ""},
		{"kelvins", numbers("%d K"), plain, number, values{100, 211}, ""},
		{"seats", func(i int) string { return fmt.Sprint(1+i%29, cycle("A", "B", "C")(i)) }, plain, category, values{code("1A"), code("2B")}, "is read as text"},
		{"bounds", cycle("<1", ">2400", "10,000+", "7", "≤ .5", ">=-2", "12.5"), plain, number, values{1, 2400, 10000, 7, 0.5, -2}, ""},
		{"bounds with a unit", cycle("< 1 year", "2 years", "10+ years"), plain, number, values{1, 2, 10}, ""},
		{"bounds that are categories", cycle("<=50K", ">50K"), plain, category, values{code("<=50K"), code(">50K")}, ""},
		{"times of day", cycle("21:30", "9:15:36", "12:30 AM", ""), plain, number, values{21.5, 9.26, 0.5, nan}, ""},
		{"decimal commas", cycle("1,5", "2,25", "1.234"), plain, number, values{1.5, 2.25, 1234}, ""},
		{"decimal commas with a unit", numbers("%d,25 kg"), plain, number, values{100.25}, ""},
		{"decimal points against the option", cycle("1.5", "2.250"), comma, number, values{1.5, 2.25}, ""},
		{"three decimals by the option", cycle("950", "2,500"), comma, number, values{950, 2.5}, ""},
		{"thousands after hundreds", cycle("950", "2.500"), plain, number, values{950, 2500}, ""},
		{"thousands of money after hundreds", cycle("1.234 €", "950 €"), plain, number, values{1234, 950}, ""},
		{"commas after hundreds", cycle("1,234", "950"), plain, number, values{1234, 950}, ""},
		{"thousands after tens", cycle("2.500", "13.000", "80"), plain, number, values{2500, 13000, 80}, ""},
		{"thousands that are not round", cycle("1.234", "951", "17.205", "640"), plain, number, values{1234, 951, 17205}, ""},
		{"decimals beside a whole", cycle("100", "27.202", "8.557", "1.031"), plain, number, values{100, 27.202}, ""},
		{"decimals beside a code", cycle("888", "1.202", "8.557", ">100"), plain, number, values{888, 1.202}, ""},
		{"decimals among hundreds", cycle("301", "384.407", "421.810", "517"), plain, number, values{301, 384.407}, ""},
		{"fuel", cycle("1,818 €", "1,797 €"), plain, number, values{1818}, "say Options.DecimalComma"},
		{"no cents", cycle("418,-", "12,50", "3,50-"), plain, number, values{418, 12.5, -3.5}, ""},
		{"lamps", cycle("2700K", "3591K", "6500K", "4000K", "5000K", "3000K", "3500K", "2200K", "5700K"), plain, number, values{2700}, ""},
		{"sizes", cycle("32B", "34B"), plain, category, values{code("32B")}, ""},
		{"three decimals", cycle("5.450", "3.630", "999", "-999"), plain, number, values{5.45, 3.63, 999}, ""},
		{"a mean filled in", cycle("12", "29.699", "150"), plain, number, values{12, 29.699}, ""},
		{"decimal comma", cycle("1.234,5 €", "1.234 €", "0,5 €"), comma, number, values{1234.5, 1234, 0.5}, ""},
		{"thousands in doubt", cycle("1,234", "9,500"), plain, number, values{1234, 9500}, "say Options.DecimalComma"},
		{"decimals in doubt", cycle("1.234 €", "9.500 €"), plain, number, values{1.234, 9.5}, "say Options.DecimalComma"},
		{"mostly unknown", numbers("%d").except("refused", func(i int) bool { return i%5 > 0 }), plain, number, values{100, nan}, `"refused" taken for missing in 160 of 200`},
		{"a few and unknown", cycle("1", "Unknown", "2"), plain, number, values{1, nan, 2}, "taken for missing"},
		{"a slip", numbers("%d.5").except("about 5", at(1)), plain, number, values{100.5, nan}, "first in row 2"},
		{"postcodes", numbers("0%d"), plain, number, values{100}, "looks like a code"},
		{"versions that are all numbers", cycle("1.1", "1.10", "1.2"), plain, number, values{1.1, 1.1}, "count as one number"},
		{"an id", func(i int) string { return fmt.Sprint(i * 37 % 200) }, plain, number, values{0, 37}, `Options.Ignore "x" leaves it out`},

		{"words", cycle("ash", "NA", "none"), plain, category, values{code("ash"), nan, code("none")}, ""},
		{"a marker beside blanks", cycle("EU", "NA", ""), plain, category, values{code("EU"), code("NA"), nan}, ""},
		{"a marker as text", cycle("EU", "NA"), forced, category, values{code("EU"), code("NA")}, ""},
		{"Unicode forms", cycle("caf\u00e9", "cafe\u0301", "tea"), plain, category, values{code("caf\u00e9"), code("caf\u00e9")}, ""},
		{"letters of full width", cycle("ash", "ａｓｈ", "elm"), plain, category, values{code("ash"), code("ash")}, ""},
		{"ranges", cycle("<1", "1<=X<4", ">=4"), plain, category, values{code("<1")}, ""},
		{"long codes", cycle("9007199254740993", "9007199254740992", "12"), plain, category, values{code("9007199254740993"), code("9007199254740992"), 12}, ""},
		{"long numbers", func(i int) string { return fmt.Sprint(int64(i*37%200+1) * 1e16) }, plain, number, values{1e16}, ""},
		{"words with digits", cycle("Q1", "Q2"), plain, category, values{code("Q1")}, ""},
		{"digits with letters", cycle("2WD", "4WD"), plain, category, values{code("2WD")}, ""},
		{"doors", cycle("2", "4", "5more"), plain, category, values{2, 4, code("5more")}, `"5more" in row 3`},
		{"tickets", func(i int) string { return tickets(i % 150) }, plain, category, values{code("PC 1000"), 1037}, "is read as text"},
		{"versions", cycle("1.1", "1.10", "2", "beta"), plain, category, values{code("1.1"), code("1.10"), 2}, "count as different values"},
		{"codes", cycle("007", "7", "8", "9007199254740993"), forced, category, values{code("007"), code("7"), 8, code("9007199254740993")}, "different values"},
		{"letter case", cycle("ash", "Ash"), plain, category, values{code("ash"), code("Ash")}, `both "ash" and, in row 2, "Ash"`},
		{"other bytes", cycle("p\x8ache", "p\x90che"), plain, category, values{code("p\x8ache"), code("p\x90che")}, "not UTF-8"},
		{"names", func(i int) string { return fmt.Sprint("n", i) }, plain, ignored, nil, `left out "x", which only names the rows`},
		{"names that are wanted", func(i int) string { return fmt.Sprint("n", i) }, forced, category, values{code("n0")}, ""},
		{"empty", cycle("", "NA"), plain, ignored, nil, `left out the empty "x"`},

		{"ISO", cycle("2024-04-03", "", "2024-04-13"), plain, date, values{unix("2024-04-03"), nan}, ""},
		{"day first", cycle("03/04/2024", "13/04/2024"), plain, date, values{unix("2024-04-03")}, ""},
		{"month first", cycle("03/04/2024", "4/13/2024 10:00"), plain, date, values{unix("2024-03-04")}, ""},
		{"short years", cycle("03/04/24", "13/04/24"), plain, date, values{unix("2024-04-03")}, ""},
		{"short years that may lead", cycle("03-04-24", "13-04-24"), plain, date, values{unix("2024-04-03")}, "years of two digits"},
		{"births", func(i int) string { return fmt.Sprintf("3/17/%d", 45+(i+13)%55) }, plain, date, values{unix("1958-03-17")}, ""},
		{"earlier births", func(i int) string { return fmt.Sprintf("6/18/%d", 20+i%31) }, plain, date, values{unix("1920-06-18")}, ""},
		{"years that may be days", func(i int) string { return fmt.Sprintf("24/08/%02d", 1+i%31) }, plain, date, nil, "years of two digits"},
		{"months with a point", cycle("04.2017", "12.2016"), plain, date, values{unix("2017-04-01")}, ""},
		{"early births", func(i int) string { return fmt.Sprintf("17-Mar-%d", 25+i%30) }, plain, date, values{unix("1925-03-17")}, ""},
		{"years across a century", cycle("13/1/05", "13/1/62", "13/1/85", "13/1/26"), plain, date, values{unix("2005-01-13"), unix("1962-01-13")}, ""},
		{"expiries", cycle("13/1/27", "13/1/35"), plain, date, values{unix("2027-01-13"), unix("2035-01-13")}, ""},
		{"compact", cycle("20140624", "20141231", "20150101", "0"), plain, date, values{unix("2014-06-24"), unix("2014-12-31"), unix("2015-01-01"), nan}, `"0" taken for missing`},
		{"compact with a clock", cycle("20230422T000000", "20230423T010000Z"), plain, date, values{unix("2023-04-22"), unix("2023-04-23") + 3600}, ""},
		{"compact months", cycle("202312", "202401"), plain, date, values{unix("2023-12-01")}, ""},
		{"numbers that start like dates", func(i int) string { return fmt.Sprint(20140601 + i%40) }, plain, number, values{20140601}, ""},
		{"named months", cycle("Jan-06", "Dec-99"), plain, date, values{unix("2006-01-01"), unix("1999-12-01")}, ""},
		{"numbered months", cycle("01/2006", "12/2005"), plain, date, values{unix("2006-01-01"), unix("2005-12-01")}, ""},
		{"a database's zero dates", cycle("2024-04-03", "0000-00-00", "0001-01-01T00:00:00Z"), plain, date, values{unix("2024-04-03"), nan, nan}, ""},
		{"a layout", cycle("03/04/2024", "05/04/2024"), tabular.Options{DateLayout: "01/02/2006"}, date, values{unix("2024-03-04")}, ""},
		{"a layout of digits", cycle("20240403", "20240413"), tabular.Options{DateLayout: "20060102"}, date, values{unix("2024-04-03")}, ""},
		{"a layout that fits nothing", cycle("2024-04-03"), tabular.Options{DateLayout: "dd/mm/yyyy"}, date, nil, "no column of dates fits"},
		{"dates in French", cycle("3 avril 2024", "13 juin 2024"), plain, category, nil, "looks like a date; Options.DateLayout"},
		{"times with a zone's name", numbers("2024-04-03 10:00:00.%d EST"), plain, category, nil, "looks like a date"},
		{"too many slips", func(i int) string { return fmt.Sprint(cycle("~", "", "", "")(i), i, ".5") }, plain, ignored, nil, `it holds "~0.5" in row 1`},
		{"dates with gaps", cycle("2024-04-03", "never", "2024-04-13"), plain, date, values{unix("2024-04-03"), nan}, `"never" taken for missing`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			records := withInput(tc.x)
			inferred := kit.Must(tabular.Infer(records, tc.opts))
			for _, s := range []*tabular.Schema{inferred, reloaded(inferred)} {
				first := mat.Col(nil, 0, kit.Must(s.Matrix(records)))[:len(tc.first)]
				if kind := s.Columns()[0].Kind; kind != tc.kind || !same(first, tc.first) {
					t.Errorf("it is a %v of %v, want a %v of %v", kind, first, tc.kind, tc.first)
				}
				wantWarning(t, s.Warnings(), tc.warning)
			}
		})
	}
}

func TestCellsInDoubtAreErrors(t *testing.T) {
	for _, tc := range []struct {
		x    cells
		opts tabular.Options
		want string
	}{
		{cycle("03/04/2024", "05/04/2024"), tabular.Options{}, `Options.DateLayout, such as "2/1/2006" or "1/2/2006"`},
		{cycle("13/04/2024", "04/13/2024"), tabular.Options{}, "the month first in row 2"},
		{cycle("03/04/2024").except("13/04/2024", at(5)), tabular.Options{DateLayout: "01/02/2006"}, `row 6: "13/04/2024" does not fit Options.DateLayout`},
	} {
		kit.Is(t, kit.Err(tabular.Infer(withInput(tc.x), tc.opts)), rff.ErrParameter, `column "x"`, tc.want)
	}
	kit.Is(t, kit.Err(tabular.Infer(withInput(cycle("1", "-inf")), tabular.Options{})), rff.ErrNonFinite, `"x" in row 2`, "infinite")
}

func TestDatesThatLostTheirFormat(t *testing.T) {
	for name, warning := range map[string]string{"Order date": "count of days", "salary": ""} {
		records := withInput(cycle("45352", "45360.5"))
		records[0][0] = name
		wantWarning(t, kit.Must(tabular.Infer(records, tabular.Options{})).Warnings(), warning)
	}
}

func TestDateParts(t *testing.T) {
	for _, tc := range []struct {
		x           cells
		first       []float64
		categorical []int
	}{
		{cycle("2024-04-01", "2024-04-08"), []float64{unix("2024-04-01")}, nil},
		{cycle("2024-04-01", "2024-04-09"), []float64{unix("2024-04-01"), 1}, []int{1}},
		{cycle("2024-04-01", "2024-05-06"), []float64{unix("2024-04-01"), 92}, nil},
		// By its own clock it is Monday, though in UTC still Sunday.
		{cycle("2024-04-01T00:30:00+02:00", "2024-05-07 12:00"), []float64{unix("2024-04-01") - 5400, 1, 92, 0.5}, []int{1}},
	} {
		records := withInput(tc.x)
		s := kit.Must(tabular.Infer(records, tabular.Options{}))
		row := kit.Must(s.Matrix(records)).RawRowView(0)
		names := append(slices.Repeat([]string{"x"}, len(tc.first)), "z")
		if !same(row, append(tc.first, 0)) || !slices.Equal(s.Categorical(), tc.categorical) || !slices.Equal(s.Inputs(), names) {
			t.Errorf("%s gives %v from %v, with codes in %v", tc.x(0), row, s.Inputs(), s.Categorical())
		}
	}
}

func TestTargets(t *testing.T) {
	nan := math.NaN()
	classify, regress := tabular.Options{Task: tabular.Classify}, tabular.Options{Task: tabular.Regress}
	var detect tabular.Options
	upTo := func(n int) cells { return func(i int) string { return fmt.Sprint(i % n) } }
	for _, tc := range []struct {
		name    string
		y       cells
		opts    tabular.Options
		labels  string // the first of them
		first   []float64
		warning string
	}{
		{"text", cycle("oak", "none", "ash"), detect, "ash none oak", []float64{2, 1, 0}, ""},
		{"two numbers", cycle("10", "-1", "10.0"), detect, "-1 10", []float64{1, 0, 1}, ""},
		{"booleans", cycle("True", "False"), detect, "False True", []float64{1, 0}, ""},
		{"twenty", upTo(20), detect, "0 1 2", []float64{0, 1}, "say Options.Task = Regress"},
		{"twenty-one", upTo(21), detect, "", []float64{0, 1}, "say Options.Task = Classify"},
		{"twenty-one classes", upTo(21), classify, "0 1 2", nil, ""},
		{"few amounts", upTo(3), regress, "", []float64{0, 1, 2}, ""},
		{"fractions", cycle("0.5", "1"), detect, "", []float64{0.5, 1}, ""},
		{"fractions as classes", cycle("1", "0.5"), classify, "0.5 1", []float64{1, 0}, ""},
		{"versions as classes", cycle("1.1", "1.10"), classify, "1.1 1.10", []float64{0, 1}, "different values"},
		{"prices", numbers("$%d,000"), detect, "", []float64{100000, 211000}, ""},
		{"prices with gaps", numbers("%d").except("on request", at(1)), detect, "", []float64{100, nan}, `left out 1 of 200 rows that have no "y"`},
		{"a word among few numbers", cycle("1", "2", "many"), detect, "1 2 many", []float64{0, 1, 2}, "is read as text"},
		{"a bound among few numbers", cycle("1", "2", "3+"), detect, "1 2 3+", []float64{0, 1, 2}, "taken as classes"},
		{"a bound beside its number", cycle("1", "2", "2+"), detect, "1 2 2+", []float64{0, 1, 2}, ""},
		{"incomes", cycle("<=50K", ">50K"), detect, "<=50K >50K", []float64{0, 1}, ""},
		{"round prices", func(i int) string { return fmt.Sprint(500 * (1 + i%40)) }, detect, "", []float64{500, 1000}, "taken as amounts"},
		{"a rare North America", cycle("EU", "APAC").except("NA", every(10)), tabular.Options{Categorical: []string{"y"}}, "APAC EU NA", []float64{1, 2}, "taken as a class"},
		{"North America", cycle("EU", "NA", "APAC"), detect, "APAC EU NA", []float64{1, 2, 0}, `"NA" in 67 of 200 rows`},
		{"a gap among words", cycle("EU", "EU", "APAC").except("NA", every(10)), detect, "APAC EU", []float64{1, nan}, "left out 20 of 200"},
		{"many gaps among numbers", cycle("0", "NA", "1"), detect, "0 1", []float64{0, nan, 1}, "left out 67 of 200"},
		{"many blanks", cycle("EU", "", "APAC"), detect, "APAC EU", []float64{1, nan, 0}, "left out 67 of 200"},
		{"other bytes", cycle("\xe9lev\xe9", "\xe8lev\xe9"), detect, "\xe8lev\xe9 \xe9lev\xe9", []float64{1, 0}, "not UTF-8"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			records := withTarget(tc.y)
			inferred := kit.Must(tabular.Infer(records, tc.opts))
			for _, s := range []*tabular.Schema{inferred, reloaded(inferred)} {
				labels := strings.Join(s.Labels()[:min(3, len(s.Labels()))], " ")
				if first := kit.Must(s.Targets(records))[:len(tc.first)]; labels != tc.labels || !same(first, tc.first) {
					t.Errorf("the labels are %q and the targets %v, want %q and %v", labels, first, tc.labels, tc.first)
				}
				wantWarning(t, s.Warnings(), tc.warning)
			}
		})
	}
}

func TestNumbersThatSeldomRepeatAreAmounts(t *testing.T) {
	for distinct, want := range map[int]bool{20: true, 11: true, 10: false} {
		records := withTarget(func(i int) string { return fmt.Sprint(100 + 50*(i%distinct)) })[:21]
		if labels := kit.Must(tabular.Infer(records, tabular.Options{})).Labels(); (labels == nil) != want {
			t.Errorf("%d numbers in 20 rows have the labels %q", distinct, labels)
		}
	}
}

func TestOtherColumnsShowTheMark(t *testing.T) {
	for shown, want := range map[string][]float64{"0,5": {0.5, 1.25, 1250}, "0.5": {0.5, 1250, 1.25}} {
		records := kit.Records("a,b,c,y", 20, func(i int) []any { return []any{shown, "1,250", "1.250", i % 2} })
		s := kit.Must(tabular.Infer(records, tabular.Options{}))
		if got := kit.Must(reloaded(s).Matrix(records)).RawRowView(0); !same(got, want) {
			t.Errorf("beside %s the row is %v", shown, got)
		}
		wantWarning(t, s.Warnings(), "")
	}
}

func TestListsShowNoMark(t *testing.T) {
	for _, tags := range []cells{cycle("1,2", "3", "2,5"), cycle("4,1", "1,2,3")} {
		records := kit.Records("a,tags,y", 20, func(i int) []any { return []any{"4.770", tags(i), i % 2} })
		if got := kit.Must(kit.Must(tabular.Infer(records, tabular.Options{})).Matrix(records)).At(0, 0); got != 4.77 {
			t.Errorf("beside %s it is %v", tags(0), got)
		}
	}
}

func TestNumbersThatNameTheRows(t *testing.T) {
	count, withGaps := func(i int) int { return i + 1 }, func(i int) int { return 7 * (i * 13 % 30) }
	mixed, sorted := func(i int) int { return i % 2 }, func(i int) int { return i / 15 }
	for _, tc := range []struct {
		name  string
		x, y  func(int) int
		time  string
		kind  tabular.Kind
		wants string
	}{
		{"Id", count, mixed, "", tabular.Ignored, "left out"},
		{"OrderId", withGaps, mixed, "", tabular.Ignored, "left out"},
		{"No.", count, mixed, "", tabular.Ignored, "left out"},
		{"sample", count, sorted, "", tabular.Ignored, "left out"},
		{"day", count, mixed, "", tabular.Number, "looks as if"},
		{"price index", withGaps, mixed, "", tabular.Number, ""},
		{"Id", count, sorted, "Id", tabular.Number, ""},
		{"site id", mixed, sorted, "", tabular.Number, ""},
	} {
		records := kit.Records(tc.name+",z,y", 30, func(i int) []any { return []any{tc.x(i), i % 7, tc.y(i)} })
		s := kit.Must(tabular.Infer(records, tabular.Options{Time: tc.time}))
		if kind := s.Columns()[0].Kind; kind != tc.kind {
			t.Errorf("%s is %v, want %v", tc.name, kind, tc.kind)
		}
		wantWarning(t, s.Warnings(), tc.wants)
	}
}

func TestTotalsAreLeftOut(t *testing.T) {
	records := kit.Records("day,units,y", 20, func(i int) []any { return []any{fmt.Sprint("2024-01-", i+1), 1 + i%4, i % 2} })
	records = append(records, []string{"Total", "50", "10"})
	s := kit.Must(tabular.Infer(records, tabular.Options{}))
	if got := fmt.Sprint(s.Labels(), s.Warnings()); got != "[0 1] [left out the totals in row 21]" {
		t.Errorf("got %s", got)
	}
	if day, y := kit.Must(s.Matrix(records)).At(20, 0), kit.Must(s.Targets(records)); !math.IsNaN(day) || !math.IsNaN(y[20]) || y[19] != 1 {
		t.Errorf("the totals have the day %v, and the targets are %v", day, y)
	}
}

func TestRoles(t *testing.T) {
	records := parse("\ufeffa, b ,,w,y,g,note,note,\n1,ash,0,1,no,u,p,q,\n2,elm,1,2,yes,v,p,q,\n")
	s := kit.Must(tabular.Infer(records, tabular.Options{Weight: "W", Group: "g", Ignore: []string{"note"}}))
	want := "y [{a Number} {b Category} { Ignored} {w Ignored} {g Ignored} {note Ignored} {note Ignored} { Ignored}] [left out column 3, which has no name]"
	if got := fmt.Sprint(s.Target(), " ", s.Columns(), s.Warnings()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWarningsAboutRows(t *testing.T) {
	sales := func(format string, last ...string) [][]string {
		return append(kit.Records("region,units,y", 20, func(i int) []any { return []any{cycle("n", "s")(i), fmt.Sprintf(format, 1+i%4), 0.5 + float64(i%3)} }), last)
	}
	for _, records := range [][][]string{sales("%d", "Grand Total", "3", "1"), sales("%d", "", "50", "1"), sales("$%d", "Summe", "$50", "1"), sales("%d", "", "", "29")} {
		wantWarning(t, kit.Must(tabular.Infer(records, tabular.Options{})).Warnings(), "totals in row 21")
	}
	wantWarning(t, kit.Must(tabular.Infer(sales("%d", "n", "49", "1"), tabular.Options{})).Warnings(), "")
	wantWarning(t, kit.Must(tabular.Infer(parse("5.1,3.5,ash\n4.9,3,ash\n6,2,elm\n"), tabular.Options{})).Warnings(), "is taken as the header")
}

func TestNamesAreKeptIfThereIsNothingElse(t *testing.T) {
	s := kit.Must(tabular.Infer(kit.Records("x,y", 20, func(i int) []any { return []any{fmt.Sprint("n", i), i % 2} }), tabular.Options{}))
	wantWarning(t, s.Warnings(), "looks as if it only names the rows")
}

func TestInferRefuses(t *testing.T) {
	good := withInput(cycle("1", "2"))
	long := strings.Repeat("a", 1<<20+1)
	for _, tc := range []struct {
		records [][]string
		opts    tabular.Options
		err     error
		want    string
	}{
		{nil, tabular.Options{}, rff.ErrShape, "no records"},
		{good[:1], tabular.Options{}, rff.ErrShape, "no rows"},
		{parse("a;b\n1;2\n"), tabular.Options{Target: "b"}, rff.ErrShape, "csv.Reader.Comma to ';'"},
		{[][]string{{"a\tb"}, {"1", "5\t2"}}, tabular.Options{}, rff.ErrShape, `csv.Reader.Comma to '\t'`},
		{[][]string{{"a", "b"}, {"1", "2"}, {"1"}}, tabular.Options{}, rff.ErrShape, "in row 2"},
		{parse("a,a,y\n1,2,3\n"), tabular.Options{}, rff.ErrShape, `2 columns are named "a"`},
		{parse("a,y\n,1\n,2\n"), tabular.Options{}, rff.ErrShape, "no column but the target"},
		{parse("a,y\n1,1\n2,1.0\n"), tabular.Options{}, rff.ErrParameter, "at least two"},
		{withTarget(numbers("n%d"))[:100], tabular.Options{}, rff.ErrParameter, "look like names"},
		{withTarget(cycle("a", "b")), tabular.Options{Task: tabular.Regress}, rff.ErrParameter, "needs numbers"},
		{good, tabular.Options{Target: "q"}, rff.ErrParameter, `no column "q" among "x", "z", "y", for Options.Target`},
		{good, tabular.Options{Ignore: []string{"q"}}, rff.ErrParameter, "Options.Ignore"},
		{good, tabular.Options{Target: "y", Weight: "y"}, rff.ErrParameter, "is also in"},
		{good, tabular.Options{Ignore: good[0]}, rff.ErrParameter, "no target"},
		{good, tabular.Options{Task: 3}, rff.ErrParameter, "Task(3)"},
		{good, tabular.Options{Coverage: 90}, rff.ErrParameter, "Coverage"},
		{[][]string{make([]string, 1<<16+1)}, tabular.Options{}, rff.ErrTooLarge, "65536"},
		{[][]string{{long, "y"}}, tabular.Options{}, rff.ErrTooLarge, "1048576"},
		{withInput(cycle("a").except(long, at(7))), tabular.Options{}, rff.ErrTooLarge, `"x" in row 8`},
	} {
		kit.Is(t, kit.Err(tabular.Infer(tc.records, tc.opts)), tc.err, tc.want)
	}
}

// FuzzInfer requires that whatever Infer accepts, its Schema reads, before and after it is saved.
func FuzzInfer(f *testing.F) {
	for _, seed := range []string{"$1,200|(5)|$-", "1 kg|2|unknown", "1.1|1.10|beta", "13/04/2024|3/4/2024 10:00|never", "1,5|2.000", "\xe9|NA"} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, comma bool) {
		x := cycle(strings.Split(text, "|")...)
		for _, records := range [][][]string{withInput(x)[:30], withTarget(x)[:30]} {
			s, err := tabular.Infer(records, tabular.Options{DecimalComma: comma})
			if err != nil {
				continue
			}
			loaded := reloaded(s)
			if !same(kit.Must(s.Matrix(records)).RawMatrix().Data, kit.Must(loaded.Matrix(records)).RawMatrix().Data) ||
				!same(kit.Must(s.Targets(records)), kit.Must(loaded.Targets(records))) {
				t.Error("the loaded Schema reads differently")
			}
		}
	})
}

func TestOrderThatNoDateShows(t *testing.T) {
	newYears := cycle("01/01/2022", "01/01/2023", "01/01/2024")
	const doubt = "whether the day or the month comes first"
	for _, test := range []struct {
		x            cells
		layout, want string
	}{
		{newYears, "", doubt},
		{newYears, "1/2/2006", ""},
		{newYears.except("4/4/2024", at(5)), "01/02/2006", doubt},
		{newYears.except("13/01/2024", at(5)), "", ""},
		{newYears.except("01/13/2024", at(5)), "", ""},
		{cycle("2022-01-01", "2023-01-01"), "", ""},
	} {
		s := kit.Must(tabular.Infer(withInput(test.x), tabular.Options{DateLayout: test.layout}))
		wantWarning(t, s.Warnings(), test.want)
	}
}

func TestSignBeforeCurrencyWithPoint(t *testing.T) {
	s := kit.Must(tabular.Infer(withInput(numbers("-Rs.%d")), tabular.Options{}))
	for text, want := range map[string]float64{"-Rs.50": -50, "(Rs.1,250.50)": -1250.5, "+Rs.50": 50, "Rs.50": 50} {
		x := kit.Must(s.Matrix([][]string{{"x", "z"}, {text, "0"}}))
		if got := x.At(0, 0); got != want {
			t.Errorf("%s is read as %v, want %v", text, got, want)
		}
	}
}
