package tabular_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

// fit is a short Fit.
func fit(records [][]string, opts tabular.Options) (*tabular.Model, tabular.Report) {
	opts.Effort = 0.2
	m, report, err := tabular.Fit(context.Background(), records, opts)
	return kit.Must(m, err), report
}

// rents are 10 for each square metre, twice that in Bonn, and 300 more at weekends, with noise of 20.
func rents(n int, seed uint64) [][]string {
	rnd := kit.Rand(seed)
	return kit.Records("flat,area,town,floor,lift,day,rent", n, func(i int) []any {
		area, town := 20+rnd.IntN(80), rnd.IntN(3)
		day := time.Date(2024, 1, 1+rnd.IntN(365), 0, 0, 0, 0, time.UTC)
		rent := float64(10*area*(1+town/2)) + 20*rnd.NormFloat64()
		if day.Weekday()%6 == 0 {
			rent += 300
		}
		return []any{
			fmt.Sprint("F", i), fmt.Sprint(area, " m2"), []string{"Ulm", "Jena", "Bonn"}[town], cycle("1.1", "1.10", "2", "0.1", "attic")(i),
			cycle("t", "f")(i), day.Format("02/01/2006"), fmt.Sprintf("$%.2f", rent),
		}
	})
}

var rentModel = sync.OnceValues(func() (*tabular.Model, tabular.Report) {
	if testing.Short() {
		return fit(rents(40, 1), tabular.Options{})
	}
	return fit(rents(1000, 1), tabular.Options{})
})

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs many rows")
	}
}

func TestRegression(t *testing.T) {
	skipIfShort(t)
	m, report := rentModel()
	test := rents(500, 2)
	y := kit.Must(m.Schema().Targets(test))
	squares := 0.0
	for i, p := range kit.Must(m.Predict(test)) {
		squares += (p.Value - y[i]) * (p.Value - y[i])
		if p.Low > p.Value || p.High < p.Value || p.Label != "" || p.Probabilities != nil || p.Unseen != nil {
			t.Fatalf("row %d has %+v", i+1, p)
		}
	}
	// Without the weekday the error would be over 135. The targets' deviation is 454.
	if rms := math.Sqrt(squares / float64(len(y))); rms > 70 || report.Loss > 100 || report.Loss < 15 {
		t.Errorf("the RMS error is %v, and is reported as %v", rms, report.Loss)
	}
	kit.Near(t, "Baseline", report.Baseline, 454, 90)
	shares := report.Importance
	kit.Near(t, "the importances' sum", shares["area"]+shares["town"]+shares["day"]+shares["floor"]+shares["lift"], 1, 1e-9)
	if len(shares) != 5 || shares["day"] < 0.03 || shares["floor"] > 0.02 {
		t.Errorf("Importance is %v", shares)
	}
	wantWarning(t, report.Warnings, `left out "flat"`)
}

func TestClassification(t *testing.T) {
	rnd := kit.Rand(1)
	records := kit.Records("x,weight,y", 400, func(i int) []any {
		x := rnd.Float64()
		switch i {
		case 0:
			return []any{x, 0, "elm"}
		case 1:
			return []any{"no row", "", ""}
		}
		return []any{x, 1, []string{"oak", "ash"}[int(2*x)]}
	})
	m, report := fit(records, tabular.Options{Weight: "weight"})
	for x, want := range map[float64]int{0.1: 2, 0.9: 0} {
		p := kit.Must(m.PredictRow(map[string]any{"x": x}))
		if labels := m.Schema().Labels(); p.Label != labels[want] || p.Probabilities[want] < 0.8 || p.Probabilities[1] != 0 || len(labels) != 3 {
			t.Errorf("%v has %+v, of %q", x, p, labels)
		}
	}
	kit.Near(t, "Baseline", report.Baseline, math.Ln2, 0.03)
	if report.Loss > 0.3 || len(report.Warnings) != 1 {
		t.Errorf("the report is %+v", report)
	}
}

func TestWeightsCount(t *testing.T) {
	m, _ := fit(kit.Records("x,w,y", 400, func(i int) []any { return []any{i / 2 % 2, 1 + i%2*8, i % 2} }), tabular.Options{Weight: "w"})
	kit.Near(t, "the probability", kit.Must(m.PredictRow(map[string]any{"x": 1})).Probabilities[1], 0.9, 0.05)
	for weight, want := range map[string]error{"-1": rff.ErrParameter, "": rff.ErrNonFinite, "heavy": rff.ErrNonFinite} {
		kit.Is(t, kit.Err(tabular.Infer(withInput(cycle("1", weight)), tabular.Options{Weight: "x"})), want, `"x" in row 2`)
	}
}

func TestGroupsAreHeldOutTogether(t *testing.T) {
	skipIfShort(t)
	traits := kit.Normal(1, 60, 2)
	records := kit.Records("customer,x,y", 600, func(i int) []any { return []any{i % 60, traits.At(i%60, 0), traits.At(i%60, 1)} })
	// Each customer's target could be memorised from x, and says nothing of another's.
	if _, report := fit(records, tabular.Options{Group: "customer", Task: tabular.Regress}); report.Loss < 0.8*report.Baseline {
		t.Errorf("the loss is %v, and a constant's %v", report.Loss, report.Baseline)
	}
}

func TestWarningsOfTheFit(t *testing.T) {
	skipIfShort(t)
	noise := kit.Normal(1, 1000, 2)
	_, report := fit(kit.Records("x,y", 1000, func(i int) []any { return []any{noise.At(i, 0), noise.At(i, 1)} }), tabular.Options{})
	wantWarning(t, report.Warnings, "no better than a constant")

	records := kit.Records("x,y", 1000, func(i int) []any { return []any{noise.At(i, 0), noise.At(i, 0) + noise.At(i, 1)} })
	records[10][1], records[777][1] = "-99999", "1e7"
	_, report = fit(records, tabular.Options{Coverage: 0.9999})
	wantWarning(t, report.Warnings, `clipped 2 of the targets in "y"`)
	wantWarning(t, report.Warnings, "intervals need 19999")
	kit.Near(t, "Baseline", report.Baseline, math.Sqrt2, 0.4)
}

func TestIntervalsFollowTheNoise(t *testing.T) {
	skipIfShort(t)
	// The noise is skewed, and grows 20-fold with the target.
	draw := func(seed uint64) [][]string {
		rnd := kit.Rand(seed)
		return kit.Records("x,y", 6000, func(int) []any {
			x := 3 * rnd.Float64()
			return []any{x, math.Exp(x) * rnd.ExpFloat64()}
		})
	}
	test := draw(2)
	for _, coverage := range []float64{0, 0.6} {
		m, _ := fit(draw(1), tabular.Options{Coverage: coverage})
		predictions := kit.Must(m.Predict(test))
		all, highest := covered(predictions, kit.Must(m.Schema().Targets(test)))
		want := map[float64]float64{0: 0.9, 0.6: 0.6}[coverage]
		// At least a tenth of the rows is held out; these are three deviations for 600 and 60 of them.
		deviation := math.Sqrt(want * (1 - want))
		kit.Near(t, "the coverage", all, want, 3*deviation/math.Sqrt(600))
		kit.Near(t, "that of the highest tenth", highest, want, 3*deviation/math.Sqrt(60))
		if slices.ContainsFunc(predictions, func(p tabular.Prediction) bool { return p.Low < 0 }) {
			t.Error("an interval is negative")
		}
	}
}

// covered returns the share of y within the intervals, overall and for the highest tenth of predictions.
func covered(predictions []tabular.Prediction, y []float64) (all, highest float64) {
	var values []float64
	for _, p := range predictions {
		values = append(values, p.Value)
	}
	slices.Sort(values)
	threshold := values[len(values)*9/10]
	high := 0.0
	for i, p := range predictions {
		hit := 0.0
		if p.Low <= y[i] && y[i] <= p.High {
			hit = 1
		}
		all += hit
		if p.Value >= threshold {
			highest += hit
			high++
		}
	}
	return all / float64(len(y)), highest / high
}

func TestPredictAndPredictRowAgree(t *testing.T) {
	m, _ := rentModel()
	day := time.Date(2024, 4, 3, 0, 0, 0, 0, time.UTC)
	area := 50
	var decoded map[string]any
	kit.Must(0, json.Unmarshal([]byte(`{"area": 50, "town": "Bonn", "floor": 2, "lift": true, "day": "2024-04-03T00:00:00Z", "other": [1]}`), &decoded))
	for text, rows := range map[string][]map[string]any{
		"50 m2,Bonn,2,t,03/04/2024": {
			decoded,
			{"AREA": " 50 m2 ", "Town": []byte("Bonn"), "floor": "2.0", "lift": "t", "day": "03/04/2024"},
			{"area": json.Number("5e1"), "town": sql.NullString{String: "Bonn", Valid: true}, "floor": uint8(2), "lift": true, "day": day},
			{"area": &area, "town": "Bonn", "floor": int64(2), "lift": "t", "day": sql.NullTime{Time: day, Valid: true}},
		},
		"50.1,Bonn,0.1,f,2024-04-06T00:30:00+02:00": {
			{"area": float32(50.1), "town": "Bonn", "floor": float32(0.1), "lift": false, "day": time.Date(2024, 4, 6, 0, 30, 0, 0, time.FixedZone("", 7200))},
		},
		",,,,":                   {{"area": math.NaN(), "town": nil, "floor": sql.NullInt64{}, "lift": (*bool)(nil), "day": nil}},
		"50,Kiel,7,t,2024-04-03": {{"area": 50, "town": "Kiel", "floor": 7, "lift": true, "day": day}},
	} {
		want := kit.Must(m.Predict(parse("area,town,floor,lift,day\n" + text)))[0]
		for _, row := range rows {
			if got := kit.Must(m.PredictRow(row)); !reflect.DeepEqual(got, want) {
				t.Errorf("%v gives %+v, and %s gives %+v", row, got, text, want)
			}
		}
		unseen := map[string]string{",,,,": "area town floor lift day", "50,Kiel,7,t,2024-04-03": "town floor"}
		if strings.Join(want.Unseen, " ") != unseen[text] {
			t.Errorf("%s has the unseen %q", text, want.Unseen)
		}
	}

	for _, bad := range []struct {
		name  string
		value any
		want  string
	}{
		{"floor", 1.1, "spelled in two ways"}, {"area", math.Inf(1), "infinite"}, {"area", "big", "not a number"}, {"area", json.Number("x"), "not a number"},
		{"area", day, "is a time"}, {"day", 45000, "not a date"}, {"town", []any{"Ulm"}, "not the type of a cell"},
	} {
		row := map[string]any{"area": 1, "town": nil, "floor": nil, "lift": nil, "day": nil}
		row[bad.name] = bad.value
		kit.Is(t, kit.Err(m.PredictRow(row)), rff.ErrNonFinite, fmt.Sprintf("column %q: ", bad.name), bad.want)
	}
	decoded["town"] = strings.Repeat("a", 1<<20+1)
	kit.Is(t, kit.Err(m.PredictRow(decoded)), rff.ErrTooLarge)
	delete(decoded, "town")
	kit.Is(t, kit.Err(m.PredictRow(decoded)), rff.ErrShape, `no column "town"`)
	if none, err := m.Predict(rents(0, 1)); len(none) != 0 || err != nil {
		t.Errorf("a header gives %v, %v", none, err)
	}
}

func TestNumbersIgnoreTheDecimalComma(t *testing.T) {
	records := kit.Records("x,size,y", 60, func(i int) []any { return []any{fmt.Sprint(i%5, ",125"), cycle("1,5", "2,5")(i), i % 5 / 3} })
	m, _ := fit(records, tabular.Options{DecimalComma: true, Categorical: []string{"size"}})
	want := kit.Must(m.Predict(records[:3]))[1]
	if got := kit.Must(m.PredictRow(map[string]any{"x": 1.125, "size": 2.5})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestConcurrentUseChangesNothing(t *testing.T) {
	m, _ := rentModel()
	records := rents(20, 3)
	want := kit.Must(m.Predict(records))
	var group sync.WaitGroup
	for i := range want {
		group.Add(1)
		go func() {
			defer group.Done()
			row := map[string]any{}
			for j, name := range records[0] {
				row[name] = records[i+1][j]
			}
			if !reflect.DeepEqual(kit.Must(m.PredictRow(row)), want[i]) || !reflect.DeepEqual(kit.Must(m.Predict(records)), want) {
				t.Errorf("row %d differs", i+1)
			}
		}()
	}
	group.Wait()
}

func TestRecordsStayAsTheyAre(t *testing.T) {
	const text = "\ufeff x ,y\n 1 ,a\n2, b\n3,\n4,a\n5,b\n"
	records := parse(text)
	m, _ := fit(records, tabular.Options{})
	kit.Must(m.Predict(records))
	if !reflect.DeepEqual(records, parse(text)) {
		t.Errorf("they are now %q", records)
	}
}

func TestSmallestTables(t *testing.T) {
	for _, text := range []string{"x,y\n1,0.5\n2,1.5\n", "x,y\n1,a\n2,b\n"} {
		m, report := fit(parse(text), tabular.Options{})
		p := kit.Must(m.Predict(parse(text)))[0]
		kit.Finite(t, append(p.Probabilities, p.Value, p.Low, p.High, report.Loss, report.Baseline), nil)
	}
}

func TestFitStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 2 { // during the fit, and then before it
		m, _, err := tabular.Fit(ctx, rents(400, 1), tabular.Options{Progress: func(learn.Progress) { cancel() }})
		kit.Is(t, err, context.Canceled)
		if m != nil {
			t.Error("it returned a model")
		}
	}
}

func TestZeroModel(t *testing.T) {
	for _, m := range []*tabular.Model{nil, {}} {
		kit.Is(t, kit.Err(m.Predict(rents(1, 1))), rff.ErrParameter, "zero")
		kit.Is(t, kit.Err(m.PredictRow(nil)), rff.ErrParameter, "zero")
		kit.Is(t, kit.Err(m.Schema().Matrix(rents(1, 1))), rff.ErrParameter, "zero")
	}
}
