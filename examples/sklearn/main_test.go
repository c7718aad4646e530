package main

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/examples/internal/clitest"
)

// edited returns the path of the embedded export with some fields replaced.
func edited(t *testing.T, changes map[string]any) string {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal(embedded, &fields); err != nil {
		t.Fatal(err)
	}
	for key, value := range changes {
		fields[key] = value
	}
	data, err := json.Marshal(fields)
	if err != nil {
		t.Fatal(err)
	}
	return clitest.File(t, string(data))
}

func TestPredictsAsScikitLearn(t *testing.T) {
	p, err := load(embedded)
	if err != nil {
		t.Fatal(err)
	}
	out := clitest.Output(t, run)
	names, got, err := clitest.ReadNumbers(clitest.File(t, out))
	if err != nil || !slices.Equal(names, []string{"class", "p_0", "p_1", "p_2"}) {
		t.Fatalf("%v in:\n%s", err, out)
	}
	for i := range 5 {
		row, want := got.RawRowView(i), p.CheckProbabilities.RawRowView(i)
		if int(row[0]) != floats.MaxIdx(want) || !floats.EqualApprox(row[1:], want, 1e-6) {
			t.Errorf("row %d is %v, want the probabilities %v", i, row, want)
		}
	}
	firstThree := clitest.Output(t, run, clitest.CSV(t, nil, 3, p.CheckRows.RawRowView))
	if !strings.HasPrefix(out, firstThree) || strings.Count(firstThree, "\n") != 4 {
		t.Errorf("from a file:\n%s\nwant the first three rows of:\n%s", firstThree, out)
	}
}

func TestNamedClasses(t *testing.T) {
	out := clitest.Output(t, run, "-model", edited(t, map[string]any{"classes": []string{"ash", "elm", "oak"}}))
	clitest.Contains(t, out, "class,p_ash,p_elm,p_oak\n", "\nelm,")
}

func TestColumnsGoByName(t *testing.T) {
	named := edited(t, map[string]any{"columns": []string{"a", "b", "c"}})
	want := clitest.Output(t, run, "-model", named, clitest.File(t, "1,1100,5\n"))
	if got := clitest.Output(t, run, "-model", named, clitest.File(t, "c,label,A,b\n5,oak,1,1100\n")); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestLinearModels(t *testing.T) {
	// The one feature is sqrt(2) cos x.
	const linear = `{"frequencies": [[1]], "phases": [0], "check_rows": [[0]], "check_features": [[1.41421356]],
		"coef": [[2]], "intercepts": [1], "check_outputs": [[3.82842712]]`
	rows := clitest.File(t, "0\n3.14159265\n")
	clitest.Contains(t, clitest.Output(t, run, "-model", clitest.File(t, linear+"}"), rows), "y\n3.82843\n-1.82843\n")
	clitest.Contains(t, clitest.Output(t, run, "-model", clitest.File(t, linear+`, "classes": ["no", "yes"]}`), rows),
		"class,score_yes\nyes,3.82843\nno,-1.82843\n")
	clitest.Fails(t, run, "3 classes, but 1 rows", "-model", clitest.File(t, linear+`, "classes": ["a", "b", "c"]}`))
	clitest.Fails(t, run, "outputs of the check rows differ", "-model", clitest.File(t, linear+`, "intercepts": [2]}`))
}

func TestWithoutClassifier(t *testing.T) {
	model := clitest.File(t, `{"frequencies": [[1], [2]], "phases": [0, 0], "check_rows": [[0]], "check_features": [[1, 1]]}`)
	got := clitest.Numbers(t, clitest.Output(t, run, "-model", model, clitest.File(t, "1\n")), `\Az0,z1\n#,#\n\z`)
	if want := []float64{math.Cos(1), math.Cos(2)}; !floats.EqualApprox(got, want, 1e-6) {
		t.Errorf("features = %v, want %v", got, want)
	}
}

func TestBadInput(t *testing.T) {
	for want, changes := range map[string]map[string]any{
		"features of the check rows differ":      {"phases": make([]float64, 64)},
		"probabilities of the check rows differ": {"intercepts": []float64{1, 2, 3}},
		"no check_probabilities":                 {"check_probabilities": nil},
		"computing check_features":               {"check_features": [][]float64{{1}}},
		"no check_rows":                          {"check_rows": []float64{}},
		"unequal rows":                           {"coef": [][]float64{{1}, {1, 2}}},
		"coef":                                   {"coef": nil},
	} {
		clitest.Fails(t, run, want, "-model", edited(t, changes))
	}
	named := edited(t, map[string]any{"columns": []string{"a", "b", "c"}})
	clitest.Fails(t, run, `no column "c"`, "-model", named, clitest.File(t, "b,a,d\n1,2,3\n"))
	clitest.Fails(t, run, `"b" has no value on line 2`, "-model", named, clitest.File(t, "b,a,c\n,2,3\n"))
	clitest.Fails(t, run, "has 2 columns, but the model takes 3", clitest.File(t, "1,2\n"))
	clitest.Fails(t, run, "not JSON", "-model", clitest.File(t, "1,2\n"))
	clitest.Fails(t, run, "unexpected argument", "a", "b")
}
