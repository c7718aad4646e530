package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/clitest"
	"github.com/rff/rff/examples/internal/dataset"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

// quickly runs a short fit, and prints its warnings with its results.
func quickly(args []string, stdout, _ io.Writer) error {
	if slices.Contains(args, "-train") {
		args = append([]string{"-effort", "0.2"}, args...)
	}
	return run(args, stdout, stdout)
}

// trees returns a file of n rows in a format, whose arguments are an id, a size with some
// values missing, noise, a site, and a species that follows from the size and the site.
func trees(t *testing.T, n int, seed uint64, header, format string) string {
	text, x := header, dataset.Normal(n, 2, seed)
	for i := range n {
		size, site, species := fmt.Sprintf("%.2f", x.At(i, 0)+math.Copysign(0.5, x.At(i, 0))), "east", "ash"
		if i%3 == 0 {
			site, species = "west", "oak"
		} else if x.At(i, 0) > 0 {
			species = "elm"
		}
		if i%9 == 0 {
			size = "NA"
		}
		text += fmt.Sprintf(format+"\n", i+1, size, fmt.Sprintf("%.2f", x.At(i, 1)), site, species)
	}
	return clitest.File(t, text)
}

const allColumns, inOrder = "Id,size,noise,site,species\n", "%v,%v,%v,%v,%v"

func wantFiles(t *testing.T, dir string, n int) {
	t.Helper()
	if files, err := os.ReadDir(dir); err != nil || len(files) != n {
		t.Errorf("the directory holds %v (%v), want %d files", files, err, n)
	}
}

func testError(t *testing.T, out string) float64 { return clitest.Numbers(t, out, "Test error:#")[0] }

func records(path string) [][]string {
	return kit.Must(csv.NewReader(bytes.NewReader(kit.Must(os.ReadFile(path)))).ReadAll())
}

// table returns a file of n rows under a header.
func table(t *testing.T, header string, n int, row func(i int) []any) string {
	var text strings.Builder
	kit.Must(0, csv.NewWriter(&text).WriteAll(kit.Records(header, n, row)))
	return clitest.File(t, text.String())
}

func TestGenerated(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	var stdout, stderr strings.Builder
	kit.Must(0, run([]string{"-effort", "0.2"}, &stdout, &stderr))
	if e := testError(t, stdout.String()); e > 15 {
		t.Errorf("test error is %v%%", e)
	}
	if shares := clitest.Numbers(t, stdout.String(), `columns:\n#%  [xy]\n#%  [xy]\n`); shares[0]+shares[1] < 70 {
		t.Errorf("the two columns that matter have the shares %v", shares)
	}
	clitest.Contains(t, stdout.String(), "3 classes", "to 800 rows, to test on 200 others: a random fifth")
	wantFiles(t, dir, 0)
}

func TestTextModelIsSavedAndServed(t *testing.T) {
	dir := t.TempDir()
	model, first, second := filepath.Join(dir, "model.rff"), filepath.Join(dir, "1.csv"), filepath.Join(dir, "2.csv")
	train := trees(t, 200, 1, "species,Id,size,noise,site\n", "%[5]v,%[1]v,%v,%v,%v")
	out := clitest.Output(t, quickly, "-train", train, "-target", "1", "-ignore", "id",
		"-test", trees(t, 30, 2, "Site;other;noise;size;species\n", "%[4]v;x;%[3]v;%[2]v;%[5]v"), "-model", model, "-predictions", first)
	clitest.Contains(t, out, `"species", with 3 classes: "ash", "elm", "oak"`, `Numbers:    "size", "noise"`, `Categories: "site"`, `Ignored:    "Id"`, "Test error: 0.00%")
	if strings.Contains(out, "Warning") {
		t.Error(out)
	}
	fitted, _, err := tabular.Fit(t.Context(), records(train), tabular.Options{Target: "species", Ignore: []string{"Id"}, Effort: 0.2})
	if err != nil || !bytes.Equal(kit.Must(fitted.MarshalBinary()), kit.Must(os.ReadFile(model))) {
		t.Errorf("the file is not the model of tabular.Fit (%v)", err)
	}

	unlabelled := trees(t, 30, 2, "size,noise,site\n", "%[2]v,%v,%v")
	clitest.Output(t, run, "-model", model, "-test", unlabelled, "-predictions", second)
	got := records(second)
	if !reflect.DeepEqual(got, records(first)) || fmt.Sprint(got[0], got[1][:2]) != "[line species p(ash) p(elm) p(oak)] [2 oak]" || kit.Must(strconv.ParseFloat(got[1][4], 64)) < 0.5 {
		t.Errorf("the loaded model predicts %q", got)
	}
	byPosition := trees(t, 30, 2, "", "%[5]v,%[1]v,%v,%v,%v")
	clitest.Contains(t, clitest.Output(t, run, "-model", model, "-test", byPosition), "Test error: 0.00% (0 of 30 rows)")
	clitest.Fails(t, run, `no column "species"`, "-model", model, "-test", unlabelled)
	clitest.Fails(t, run, `no column "noise"`, "-model", model, "-test", clitest.File(t, "size,site,species\n1,east,elm\n"))
	clitest.Fails(t, run, `"big" is not a number`, "-model", model, "-test", clitest.File(t, "size,noise,site,species\nbig,1,east,elm\n"))
	clitest.Fails(t, run, "it has 2 columns, but", "-model", model, "-test", clitest.File(t, "1.5,0\n"))
	wantFiles(t, dir, 3)
}

func TestModelWithoutDescription(t *testing.T) {
	m := kit.Must(rff.FromParams(rff.Params{Frequencies: kit.Dense([]float64{1}), Phases: []float64{0}, Embedding: rff.Cos}))
	signOfCosine := kit.Must(learn.NewLogistic(m, kit.Dense([]float64{1}), []float64{0}, []int{-1, 7}))
	model := clitest.File(t, string(kit.Must(signOfCosine.MarshalBinary())))
	clitest.Contains(t, clitest.Output(t, run, "-model", model, "-test", clitest.File(t, "x,y\n0,7.0\n3,-1\n3,7\n")), "(1 of 3 rows)")
	cosine := kit.Must(learn.NewRegressor(m, kit.Dense([]float64{1 / math.Sqrt2}), []float64{0}))
	model = clitest.File(t, string(kit.Must(cosine.MarshalBinary())))
	clitest.Contains(t, clitest.Output(t, run, "-model", model, "-test", clitest.File(t, "x;y\n0,0;1,5\n")), "Test error: 0.5 RMS")

	kit.Must(0, os.WriteFile(model+".json", kit.Must(os.ReadFile("testdata/golden/v2-trees.rff.json")), 0o600))
	clitest.Fails(t, run, "describes another model", "-model", model, "-test", clitest.File(t, "x,y\n0,1\n"))
}

// The releases wrote these files. That of v2 took the dates and the areas for categories, and 1.10 for 1.1.
func TestReleasedPairsPredictAsBefore(t *testing.T) {
	const dir = "testdata/golden/"
	path := filepath.Join(t.TempDir(), "out.csv")
	for _, name := range []string{"v2-trees", "v3-rents"} {
		clitest.Output(t, run, "-model", dir+name+".rff", "-test", dir+name+"-test.csv", "-predictions", path)
		got, want := records(path), records(dir+name+"-predictions.csv")
		if !slices.EqualFunc(got, want, func(a, b []string) bool {
			u, _ := strconv.ParseFloat(a[1], 64)
			v, err := strconv.ParseFloat(b[1], 64)
			return slices.Equal(a, b) || err == nil && a[0] == b[0] && len(a) == 2 && math.Abs(u-v) < 1e-9*v // CPUs differ in the last bits
		}) {
			t.Errorf("%s predicts %q", name, got)
		}
	}
	clitest.Contains(t, clitest.Output(t, run, "-model", dir+"v2-macintosh.rff", "-test", clitest.File(t, "word,y\rp\x8ache,a\rpoire,b\r")), "(0 of 2 rows)")
}

func TestEncodings(t *testing.T) {
	model := filepath.Join(t.TempDir(), "model.rff")
	path := clitest.File(t, "\xb5,y\r"+strings.Repeat("p\x8ache,\x8elev\x8e\rp\x90che,\x8flev\x8e\r", 30))
	clitest.Contains(t, clitest.Output(t, quickly, "-train", path, "-model", model), "is not UTF-8", "(0 of 12 rows)")
	clitest.Contains(t, clitest.Output(t, quickly, "-test", path, "-model", model), "(0 of 60 rows)")
	clitest.Contains(t, clitest.Output(t, quickly, "-train", path, "-encoding", "macintosh"), `"èlevé", "élevé"`, `Categories: "µ"`)

	train, test := clitest.File(t, "town,y\n"+strings.Repeat("Köln,a\nUlm,b\nBonn,b\n", 20)), clitest.File(t, "town,y\nK\xf6ln,a\nUlm,b\n")
	clitest.Contains(t, clitest.Output(t, quickly, "-train", train, "-test", test, "-model", model), `1 of 2 test rows have a "town" that is unlike`)
	if out := clitest.Output(t, quickly, "-model", model, "-test", test, "-encoding", "windows-1252"); out != "Test error: 0.00% (0 of 2 rows)\n" {
		t.Error(out)
	}
}

func TestRegression(t *testing.T) {
	x := dataset.Normal(200, 1, 1)
	path := clitest.CSV(t, nil, 200, func(i int) []float64 { return []float64{x.At(i, 0), 1000 * math.Sin(x.At(i, 0))} })
	model, predictions := filepath.Join(t.TempDir(), "model.rff"), filepath.Join(t.TempDir(), "out.csv")
	out := clitest.Output(t, quickly, "-train", path, "-model", model, "-predictions", predictions)
	clitest.Contains(t, out, "regression", "to 160 rows, to test on 40")
	for _, out := range []string{out, clitest.Output(t, run, "-model", model, "-test", path)} {
		if e := testError(t, out); e > 100 {
			t.Errorf("RMS error is %v", e)
		}
	}
	names, got, err := clitest.ReadNumbers(predictions)
	if err != nil || fmt.Sprint(names) != "[line 2 low high]" {
		t.Fatalf("the columns are %q (%v)", names, err)
	}
	for i := range 40 {
		if r := got.RawRowView(i); r[2] >= r[1] || r[1] >= r[3] || math.Abs(r[1]-1000*math.Sin(x.At(int(r[0])-1, 0))) > 400 {
			t.Errorf("row %d is %v", i, r)
		}
	}
}

func TestWhichFifthIsTested(t *testing.T) {
	// Only the latest rows show that the day comes first, and have a thousand or a word among the numbers.
	path := table(t, "day,step,site,visits,y", 75, func(i int) []any {
		day, visits := 15-i/5, fmt.Sprint(i%13*10)
		if i < 2 {
			visits = []string{"1,200", "unknown"}[i]
		}
		return []any{fmt.Sprintf("%d/03/2024", day), i * 7 % 75, fmt.Sprint("s", i%15), visits, float64(day) + float64(i%3)/4}
	})
	predictions := filepath.Join(t.TempDir(), "out.csv")
	tested := func(args ...string) (rows []int) {
		clitest.Output(t, quickly, append(args, "-train", path, "-predictions", predictions)...)
		for _, record := range records(predictions)[1:] {
			rows = append(rows, kit.Must(strconv.Atoi(record[0]))-2)
		}
		return rows
	}
	if rows := tested(); len(rows) != 15 || slices.Max(rows) != 14 {
		t.Errorf("by the day it tests the rows %v", rows)
	}
	if rows := tested("-time", "step"); len(rows) != 15 || slices.ContainsFunc(rows, func(i int) bool { return i*7%75 < 60 }) {
		t.Errorf("by the step it tests the rows %v", rows)
	}
	rows := tested("-ignore", "day", "-group", "site")
	if len(rows) != 15 || slices.ContainsFunc(rows, func(i int) bool { return !slices.Contains(rows, (i+15)%75) }) {
		t.Errorf("by the site it tests the rows %v", rows)
	}
}

func TestWeights(t *testing.T) {
	train := table(t, "x,n,y", 40, func(i int) []any { return []any{i % 2, 1 + 8*(i/2%2), 10.5 * float64(i/2%2)} })
	test := clitest.File(t, "x,y\n0,9.45\n")
	if e := testError(t, clitest.Output(t, quickly, "-train", train, "-weight", "n", "-test", test)); e > 1 {
		t.Errorf("the prediction is %v from the weighted mean", e)
	}
}

func TestTestRowsAreWeighted(t *testing.T) {
	train := table(t, "x,n,y", 40, func(i int) []any { return []any{i % 2, 1, []string{"even", "odd"}[i%2]} })
	test := clitest.File(t, "x,n,y\n0,3,even\n1,1,even\n1,0,even\n")
	clitest.Contains(t, clitest.Output(t, quickly, "-train", train, "-weight", "n", "-test", test), "25.00% (1 of 2 rows)")
}

func TestCopiesAreTestedTogether(t *testing.T) {
	x := dataset.Normal(50, 3, 1)
	path := clitest.CSV(t, nil, 150, func(i int) []float64 { return x.RawRowView(i % 50) })
	predictions := filepath.Join(t.TempDir(), "out.csv")
	clitest.Output(t, quickly, "-train", path, "-predictions", predictions)
	copies := map[int]int{}
	for _, record := range records(predictions)[1:] {
		copies[kit.Must(strconv.Atoi(record[0]))%50]++
	}
	if counts := slices.Collect(maps.Values(copies)); !slices.Equal(counts, slices.Repeat([]int{3}, 10)) {
		t.Errorf("the tested rows have %v copies", counts)
	}
}

func TestPredictionsNameTheLinesOfTheFile(t *testing.T) {
	train := table(t, "x,note,y", 40, func(i int) []any { return []any{i % 2, "a", []string{"even", "odd"}[i%2]} })
	test := clitest.File(t, "Title\nx,note,y\n0,\"a\nb\",even\n\n# c\n1,a,odd\nSouth,,\nx,note,y\n0,a,even\n")
	predictions := filepath.Join(t.TempDir(), "out.csv")
	clitest.Output(t, quickly, "-train", train, "-test", test, "-predictions", predictions)
	var lines []string
	for _, record := range records(predictions) {
		lines = append(lines, record[0])
	}
	if fmt.Sprint(lines) != "[line 3 7 10]" {
		t.Errorf("got %q", lines)
	}
}

func TestHeaderFlag(t *testing.T) {
	for header, want := range map[string]string{"5,3,9": `"5", "3"`, "7,2,kind": `"7", "2"`, "# of rooms,2,9": `"# of rooms", "2"`} {
		path := clitest.File(t, header+"\n"+strings.Repeat("1,4,a\n2,6,b\n", 10))
		clitest.Contains(t, clitest.Output(t, quickly, "-train", path, "-header", "yes"), "Read 20 rows", want)
	}
	path := clitest.File(t, "x,y\n"+strings.Repeat("r,1,a\ns,2,b\n", 10))
	clitest.Contains(t, clitest.Output(t, quickly, "-train", path, "-header", "short"), "Read 20 rows", `Numbers:    "x"`)
}

func TestTextIsNoFormula(t *testing.T) {
	labels := []string{"=1+1", "@a", "-2+3", "+cmd", "-1", "a=b"}
	path := table(t, "x,=y", 120, func(i int) []any { return []any{fmt.Sprint("k", i%6), labels[i%6]} })
	predictions := filepath.Join(t.TempDir(), "out.csv")
	clitest.Output(t, quickly, "-train", path, "-test", path, "-predictions", predictions)
	var got []string
	for _, record := range records(predictions)[:7] {
		got = append(got, record[1])
	}
	if want := []string{"'=y", "'=1+1", "'@a", "'-2+3", "'+cmd", "-1", "a=b"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWarningsGoToStandardError(t *testing.T) {
	var stdout, stderr strings.Builder
	kit.Must(0, run([]string{
		"-train", trees(t, 30, 1, allColumns+"31,1,1,east,\n", inOrder), "-ignore", "noise",
		"-test", trees(t, 10, 2, allColumns+"0,1,1,east,NA\n", "%v,%v,%v,far %v,%v tree"),
	}, &stdout, &stderr))
	clitest.Contains(t, stderr.String(), `left out "Id"`, `left out 1 of 31 rows that have no "species"`, `10 of 11 test rows have a "site" that is unlike`,
		`1 of 11 test rows have no "species"`, "labels that training lacked count as errors", `"oak tree"`)
	if out := stdout.String(); !strings.Contains(out, "100.00% (10 of 10 rows)") || strings.Contains(out, "Warning:") {
		t.Error(out)
	}
}

func TestFailureKeepsTheOldModel(t *testing.T) {
	model, train := filepath.Join(t.TempDir(), "model.rff"), trees(t, 30, 1, allColumns, inOrder)
	clitest.Output(t, quickly, "-train", train, "-model", model)
	kit.Must(0, os.Chmod(model, 0o640))
	before, mode := string(kit.Must(os.ReadFile(model))), kit.Must(os.Stat(model)).Mode()

	args := []string{"-train", train, "-model", model, "-seed", "1"}
	err := quickly(append(args, "-test", clitest.File(t, "other,y\n1,2\n")), io.Discard, io.Discard)
	if err == nil || string(kit.Must(os.ReadFile(model))) != before {
		t.Errorf("error = %v; want one, and the old model", err)
	}
	clitest.Output(t, quickly, args...)
	if string(kit.Must(os.ReadFile(model))) == before || kit.Must(os.Stat(model)).Mode() != mode {
		t.Error("want a new model, with the old mode")
	}
	wantFiles(t, filepath.Dir(model), 1)
}

func TestBadInput(t *testing.T) {
	train := trees(t, 20, 1, allColumns, inOrder)
	clitest.Fails(t, run, "unexpected argument", train)
	clitest.Fails(t, run, "-test needs -train", "-test", train)
	clitest.Fails(t, run, "a saved model fixes -target", "-test", train, "-model", "m", "-target", "1")
	clitest.Fails(t, run, "Effort", "-effort", "-1")
	clitest.Fails(t, run, `no column "kind" among "Id", "size"`, "-train", train, "-target", "kind")
	clitest.Fails(t, run, "is also in Options.Ignore", "-train", train, "-target", "site", "-ignore", "site")
	clitest.Fails(t, run, "needs numbers", "-train", train, "-task", "regress")
	clitest.Fails(t, run, "needs at least two", "-train", clitest.File(t, "1,0\n2,0\n"))
	clitest.Fails(t, run, "need two columns", "-train", clitest.File(t, "1\n2\n"))
	clitest.Fails(t, run, "gzip: invalid header", "-train", clitest.NamedFile(t, "a.GZ", allColumns))
	clitest.Fails(t, run, "try windows-1252", "-train", train, "-encoding", "ebcdic")
	clitest.Fails(t, run, "is no saved model", "-model", train)
	clitest.Fails(t, run, "also an input", "-train", train, "-predictions", train)
	clitest.Fails(t, run, "is a directory", "-model", t.TempDir())
	clitest.Fails(t, run, "cannot write", "-model", filepath.Join(t.TempDir(), "absent", "model"))
	if err := quickly([]string{"-train", clitest.File(t, "1,0\n2,1\n")}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "too few") {
		t.Errorf("two rows give the error %v", err)
	}
}

func TestFlagsSettleDoubts(t *testing.T) {
	path := clitest.File(t, "A title;of two\n"+strings.Repeat("1,250;2,500\n3,750;7,500\n", 10))
	out := clitest.Output(t, quickly, "-train", path, "-skip", "1", "-header", "no", "-separator", "semicolon", "-decimal", "comma", "-test", path)
	clitest.Contains(t, out, "Read 20 rows", "standard deviation is 2.5\n")
}

func TestRealDataAsItIs(t *testing.T) {
	dir := os.Getenv("RFF_DATA")
	if dir == "" {
		t.Skip("real data is not here: RFF_DATA is not set")
	}
	out := clitest.Output(t, run, "-train", filepath.Join(dir, "hypothyroid-train.csv.gz"), "-test", filepath.Join(dir, "hypothyroid-test.csv.gz"))
	if e := testError(t, out); e > 1.2 {
		t.Errorf("test error is %v%%, want at most 1.2%%", e)
	}
}
