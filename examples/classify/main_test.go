package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/clitest"
	"github.com/rff/rff/examples/internal/dataset"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// quickly runs a small, short fit.
func quickly(args []string, stdout, stderr io.Writer) error {
	return run(append([]string{"-frequencies", "16", "-effort", "0.2"}, args...), stdout, stderr)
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

func TestGenerated(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	var stdout, stderr strings.Builder
	kit.Must(0, quickly(nil, &stdout, &stderr))
	if e := testError(t, stdout.String()); e > 15 {
		t.Errorf("test error is %v%%", e)
	}
	if shares := clitest.Numbers(t, stdout.String(), `columns:\n#%  [xy]\n#%  [xy]\n`); shares[0]+shares[1] < 70 {
		t.Errorf("the two columns that matter have the shares %v", shares)
	}
	clitest.Contains(t, stdout.String(), "3 classes", "all 1000 predictions are the same")
	if stderr.Len() > 0 {
		t.Errorf("stderr is no terminal, but got %q", &stderr)
	}
	wantFiles(t, dir, 0)
}

func TestTextModelIsSavedAndServed(t *testing.T) {
	dir := t.TempDir()
	model, first, second := filepath.Join(dir, "model.rff"), filepath.Join(dir, "1.csv"), filepath.Join(dir, "2.csv")
	out := clitest.Output(t, quickly, "-train", trees(t, 200, 1, "species,Id,size,noise,site\n", "%[5]v,%[1]v,%v,%v,%v"), "-target", "species", "-ignore", "Id",
		"-test", trees(t, 30, 2, "Site;other;noise;size;species\n", "%[4]v;x;%[3]v;%[2]v;%[5]v"), "-model", model, "-predictions", first)
	clitest.Contains(t, out, `"species", with 3 classes: "ash", "elm", "oak"`, `Numbers:    "size", "noise"`, `Categories: "site"`, `Ignored:    "Id"`,
		"Fitting 200 rows of 3 columns, and testing on 30", "Test error: 0.00%")
	if strings.Contains(out, "Warning") {
		t.Error(out)
	}
	kit.Must(kit.Load[learn.Classifier](kit.Must(os.ReadFile(model))))

	unlabelled := trees(t, 30, 2, "size,noise,site\n", "%[2]v,%v,%v")
	clitest.Output(t, run, "-model", model, "-test", unlabelled, "-predictions", second)
	if got := string(kit.Must(os.ReadFile(second))); got != string(kit.Must(os.ReadFile(first))) || !strings.HasPrefix(got, "line,species\n2,oak\n") {
		t.Errorf("the loaded model predicts:\n%s", got)
	}
	byPosition := trees(t, 30, 2, "", "%[5]v,%[1]v,%v,%v,%v")
	clitest.Contains(t, clitest.Output(t, run, "-model", model, "-test", byPosition), "Test error: 0.00% (0 of 30 rows)")
	clitest.Contains(t, clitest.Output(t, run, "-model", model, "-test", clitest.File(t, "size,noise,site,species\n1,1,East,elm\n1,1,west,oak\n")),
		`1 of 2 test rows have a "site" that training lacked`)
	clitest.Fails(t, run, `no column "species"`, "-model", model, "-test", unlabelled)
	clitest.Fails(t, run, `no column "noise"`, "-model", model, "-test", clitest.File(t, "size,site,species\n1,east,elm\n"))
	clitest.Fails(t, run, `"big" is not a number`, "-model", model, "-test", clitest.File(t, "size,noise,site,species\nbig,1,east,elm\n"))

	description := kit.Must(os.ReadFile(model + schemaSuffix))
	clitest.Output(t, quickly, "-train", byPosition, "-target", "1", "-model", model)
	kit.Must(0, os.WriteFile(model+schemaSuffix, description, 0o600))
	clitest.Fails(t, run, "describes another model", "-model", model, "-test", byPosition)
	wantFiles(t, dir, 4)
}

func TestModelWithoutDescription(t *testing.T) {
	m := kit.Must(rff.FromParams(rff.Params{Frequencies: kit.Dense([]float64{1}), Phases: []float64{0}, Embedding: rff.Cos}))
	signOfCosine := kit.Must(learn.NewLogistic(m, kit.Dense([]float64{1}), []float64{0}, []int{-1, 7}))
	model := clitest.File(t, string(kit.Must(signOfCosine.MarshalBinary())))
	clitest.Contains(t, clitest.Output(t, run, "-model", model, "-test", clitest.File(t, "x,y\n0,7.0\n3,-1\n3,7\n")), "(1 of 3 rows)")
}

// The release wrote these files. It took the dates and the areas for categories, and 1.10 for 1.1.
func TestReleasedModelsPredictAsBefore(t *testing.T) {
	const dir = "testdata/golden/"
	path := filepath.Join(t.TempDir(), "out.csv")
	clitest.Output(t, run, "-model", dir+"v2-trees.rff", "-test", dir+"v2-trees-test.csv", "-predictions", path)
	if got := string(kit.Must(os.ReadFile(path))); got != string(kit.Must(os.ReadFile(dir+"v2-trees-predictions.csv"))) {
		t.Errorf("it predicts:\n%s", got)
	}
	clitest.Contains(t, clitest.Output(t, run, "-model", dir+"v2-macintosh.rff", "-test", clitest.File(t, "word,y\rp\x8ache,a\rpoire,b\r")), "(0 of 2 rows)")
}

func TestSmoothAndBytesThatAreNotUTF8(t *testing.T) {
	model := filepath.Join(t.TempDir(), "model.rff")
	path := clitest.File(t, "\xb5,y\r"+strings.Repeat("p\x8ache,\x8elev\x8e\rp\x90che,\x8flev\x8e\r", 30))
	clitest.Contains(t, clitest.Output(t, quickly, "-train", path, "-model", model, "-smooth"), "is not UTF-8", "-encoding", "(0 of 12 rows)")
	clitest.Contains(t, clitest.Output(t, run, "-test", path, "-model", model), "is not UTF-8", "(0 of 60 rows)")
	clitest.Contains(t, clitest.Output(t, quickly, "-train", path, "-encoding", "macintosh"), `"èlevé", "élevé"`, `Categories: "µ"`)
}

func TestFilesInDifferentEncodings(t *testing.T) {
	model := filepath.Join(t.TempDir(), "model.rff")
	train, test := clitest.File(t, "town,y\n"+strings.Repeat("Köln,a\nUlm,b\nBonn,b\n", 20)), clitest.File(t, "town,y\nK\xf6ln,a\nUlm,b\n")
	clitest.Contains(t, clitest.Output(t, quickly, "-train", train, "-test", test, "-encoding", "windows-1252"), "-encoding applies to both")
	clitest.Contains(t, clitest.Output(t, quickly, "-train", train, "-test", test, "-model", model), "is not UTF-8", `a "town" that training lacked`)
	if out := clitest.Output(t, run, "-model", model, "-test", test, "-encoding", "windows-1252"); out != "Test error: 0.00% (0 of 2 rows)\n" {
		t.Error(out)
	}
}

func TestRegression(t *testing.T) {
	x := dataset.Normal(200, 1, 1)
	path := clitest.CSV(t, nil, 200, func(i int) []float64 { return []float64{x.At(i, 0), 1000 * math.Sin(x.At(i, 0))} })
	model := filepath.Join(t.TempDir(), "model.rff")
	out := clitest.Output(t, quickly, "-train", path, "-model", model)
	clitest.Contains(t, out, "with no header", "regression", "Fitting 160 rows of 1 columns, and testing on 40")
	for _, out := range []string{out, clitest.Output(t, run, "-model", model, "-test", path)} {
		if e := testError(t, out); e > 100 {
			t.Errorf("RMS error is %v", e)
		}
	}
}

func TestOneCellSettlesTheDecimalMarkForBothParts(t *testing.T) {
	for _, settling := range []int{0, dataset.Shuffled(10)[0], dataset.Shuffled(10)[9]} {
		lines := slices.Repeat([]string{"1,250;0", "2,500;1"}, 5)
		lines[settling] = "0,5;0"
		clitest.Contains(t, clitest.Output(t, quickly, "-train", clitest.File(t, strings.Join(lines, "\n"))), "Fitting 8 rows")
	}
}

func TestWarnings(t *testing.T) {
	out := clitest.Output(t, quickly, "-train", trees(t, 30, 1, allColumns+"31,1,1,east,\n", inOrder),
		"-test", trees(t, 10, 2, allColumns+"0,1,1,east,NA\n", "%v,%v,%v,far %v,%v tree"), "-ignore", "noise")
	clitest.Contains(t, out, `"Id" looks as if it only names the rows`, `-ignore "Id" leaves it out`, `left out 1 of 31 rows that have no "species"`,
		`10 of 11 test rows have a "site" that training lacked`, `1 of 11 test rows have no "species"`,
		`labels that training lacked, which count as errors: "ash tree", "elm tree", "oak tree"`, "100.00% (10 of 10 rows)")
}

func TestFailureKeepsTheOldModel(t *testing.T) {
	model, train := filepath.Join(t.TempDir(), "model.rff"), trees(t, 30, 1, allColumns, inOrder)
	clitest.Output(t, quickly, "-train", train, "-model", model)
	kit.Must(0, os.Chmod(model, 0o640))
	before, mode := string(kit.Must(os.ReadFile(model))), kit.Must(os.Stat(model)).Mode()

	// The folder of the predictions vanishes during the fit, so the run fails at its last step.
	folder := t.TempDir()
	args := []string{"-train", train, "-model", model, "-seed", "1"}
	err := quickly(append(args, "-predictions", filepath.Join(folder, "out.csv")), atFit(func() error { return os.Remove(folder) }), io.Discard)
	if err == nil || string(kit.Must(os.ReadFile(model))) != before {
		t.Errorf("error = %v; want one, and the old model", err)
	}
	clitest.Output(t, quickly, args...)
	if string(kit.Must(os.ReadFile(model))) == before || kit.Must(os.Stat(model)).Mode() != mode {
		t.Error("want a new model, with the old mode")
	}
	wantFiles(t, filepath.Dir(model), 2)
}

func TestBadInput(t *testing.T) {
	train := trees(t, 20, 1, allColumns, inOrder)
	clitest.Fails(t, run, "unexpected argument", train)
	clitest.Fails(t, run, "-test needs -train", "-test", train)
	clitest.Fails(t, run, "a saved model fixes", "-test", train, "-model", "m", "-target", "1")
	clitest.Fails(t, run, "-frequencies", "-frequencies", "-1")
	clitest.Fails(t, run, "-effort", "-effort", "0")
	clitest.Fails(t, run, "-task", "-task", "guess")
	clitest.Fails(t, run, `no column "kind"; it has "Id", "size"`, "-train", train, "-target", "kind")
	clitest.Fails(t, run, "-ignore names the target", "-train", train, "-target", "site", "-ignore", "site")
	clitest.Fails(t, run, "needs numbers", "-train", train, "-task", "regress")
	clitest.Fails(t, run, "has 2 columns, but", "-train", train, "-test", clitest.File(t, "1,0\n"))
	clitest.Fails(t, run, "needs at least two", "-train", clitest.File(t, "1,0\n2,0\n"))
	clitest.Fails(t, run, "at least two columns", "-train", clitest.File(t, "1\n2\n"))
	clitest.Fails(t, run, "too few", "-train", clitest.File(t, "1,0\n2,1\n"))
	clitest.Fails(t, run, "no part of a saved model", "-model", train)
	clitest.Fails(t, run, "no part of a saved model", "-model", strings.TrimSuffix(clitest.NamedFile(t, "m.json", "{}"), ".json"))
	clitest.Fails(t, run, "also an input", "-train", train, "-predictions", train)
	clitest.Fails(t, run, "is a directory", "-model", t.TempDir())
	clitest.Fails(t, run, "cannot write", "-model", filepath.Join(t.TempDir(), "absent", "model"))
}

// atFit is an output that acts when the program announces the fit.
type atFit func() error

func (act atFit) Write(p []byte) (int, error) {
	if strings.HasPrefix(string(p), "Fitting") {
		kit.Must(0, act())
	}
	return len(p), nil
}

func TestInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" || runtime.GOARCH == "wasm" {
		t.Skip("a process cannot interrupt itself")
	}
	dir := t.TempDir()
	err := run([]string{"-model", filepath.Join(dir, "model.rff"), "-effort", "10"}, atFit(func() error {
		defer time.Sleep(50 * time.Millisecond)
		return kit.Must(os.FindProcess(os.Getpid())).Signal(os.Interrupt)
	}), io.Discard)
	if err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("error = %v, want an interruption", err)
	}
	wantFiles(t, dir, 0)
}

func TestProgressBar(t *testing.T) {
	var screen strings.Builder
	progressBar{&screen}.show(learn.Progress{Stage: "solve", Done: 1, Total: 2})
	clitest.Contains(t, screen.String(), "\r[###############               ]  50% solve")
}

func TestRealDataAsItIs(t *testing.T) {
	dir := os.Getenv("RFF_DATA")
	if dir == "" {
		t.Skip("real data is not here: RFF_DATA is not set")
	}
	out := clitest.Output(t, run, "-train", filepath.Join(dir, "hypothyroid-train.csv.gz"), "-test", filepath.Join(dir, "hypothyroid-test.csv.gz"))
	clitest.Contains(t, out, "all 1132 predictions are the same")
	if e := testError(t, out); e > 1.2 {
		t.Errorf("test error is %v%%, want at most 1.2%%", e)
	}
}
