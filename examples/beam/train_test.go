package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/memfs"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/clitest"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
)

const names = "a,b,c,y\n"

func withHeader(names string, rows []byte) []byte { return append([]byte(names), rows...) }

func TestAdult(t *testing.T) {
	data := os.Getenv("RFF_DATA")
	if data == "" {
		t.Skip("RFF_DATA does not name a folder with adult-train.csv.gz and adult-test.csv.gz")
	}
	needPrism(t)
	columns, all, err := clitest.ReadNumbers(filepath.Join(data, "adult-train.csv.gz"))
	check(t, err)
	_, testSet, err := clitest.ReadNumbers(filepath.Join(data, "adult-test.csv.gz"))
	check(t, err)
	n, d := all.RawMatrix().Rows, len(columns)-1
	x, y := all.Slice(0, n, 0, d).(*mat.Dense), all.Slice(0, n, d, d+1).(*mat.Dense)
	testX := testSet.Slice(0, testSet.RawMatrix().Rows, 0, d).(*mat.Dense)

	dir := t.TempDir()
	for i := range 4 {
		text := withHeader(strings.Join(columns, ",")+"\n", formatCSV(x, y, i*n/4, (i+1)*n/4))
		write(t, dir, fmt.Sprintf("part-%d.csv.gz", i), gzipped(t, text))
	}
	m, err := rff.New(rff.Config{Kernel: rff.GaussianFromGamma(0x1p-7), InputDim: d, NumFrequencies: 500, Embedding: rff.Cos, Seed: 1})
	check(t, err)
	saved, err := m.MarshalBinary()
	check(t, err)
	c := config{
		input: filepath.Join(dir, "part-*"), output: filepath.Join(dir, "model.rff"),
		mapFile: write(t, dir, "map.rff", saved), alphas: []float64{0.1},
	}
	_, err = train(t.Context(), c)
	check(t, err)
	t.Logf("%d training rows, %d test rows", n, testX.RawMatrix().Rows)
	wantRidge(t, loadModel(t, c.output), m, x, y, testX)
}

func TestGeneratedShards(t *testing.T) {
	needPrism(t)
	x, y := generate(3000, 1)
	dir := t.TempDir()
	write(t, dir, "part-0.csv", withHeader(names, formatCSV(x, y, 0, batchRows)))
	write(t, dir, "part-1.csv", formatCSV(x, y, batchRows, batchRows+1))
	write(t, dir, "part-2.csv.gz", gzipped(t, withHeader(names, formatCSV(x, y, batchRows+1, 2000))))
	write(t, dir, "part-3.csv.gz", gzipped(t, formatCSV(x, y, 2000, 3000)))
	c := smallJob(t, dir)
	check(t, os.WriteFile(c.output, []byte("earlier model"), 0o600))
	check(t, os.Chmod(c.output, 0o660))
	model, err := train(t.Context(), c)
	check(t, err)

	m, _ := smallMap(t)
	wantRidge(t, loadModel(t, c.output), m, x, y, x)
	saved, err := model.MarshalBinary()
	check(t, err)
	wantOnly(t, c.output, saved)
	if info, err := os.Stat(c.output); err != nil || info.Mode() != 0o660 {
		t.Errorf("the model is %v (%v), want the earlier one's mode", info.Mode(), err)
	}
}

// A classifier on a pipeline takes text, gaps and a target in any column.
func TestClassifierOnRawColumns(t *testing.T) {
	needPrism(t)
	const n = 900
	x, y := generate(n, 1)
	classes, sites, labels := []string{"oak", "ash", "elm"}, []string{"east", "west", ""}, make([]int, n)
	shards := slices.Repeat([]string{"species;Id;size;depth;site\n"}, 2)
	for i := range n {
		row := x.RawRowView(i)
		labels[i], row[2] = min(2, int(math.Abs(2*y.At(i, 0)))), pipeline.Category(sites[i%3])
		if i%10 == 0 {
			row[1] = math.NaN()
		}
		shards[i%2] += fmt.Sprintf("%s;row %d;%v;%v;%s\n", classes[labels[i]], i, row[0], row[1], sites[i%3])
	}
	encoder, err := pipeline.FitEncoder(pipeline.EncoderConfig{Categorical: []int{2}}, x)
	check(t, err)
	network, err := neural.New(neural.Config{Activation: neural.ReLU, InputDim: encoder.OutputDim(), Width: 40, WeightStd: 1, BiasStd: 1})
	check(t, err)
	m, err := pipeline.Chain(encoder, network)
	check(t, err)
	saved, err := m.MarshalBinary()
	check(t, err)

	dir := t.TempDir()
	write(t, dir, "part-0", []byte(shards[0]))
	write(t, dir, "part-1", []byte(shards[1]))
	args := []string{"-input", filepath.Join(dir, "part-*"), "-output", filepath.Join(dir, "model.rff"), "-map", write(t, dir, "map.rff", saved),
		"-alpha", "0.1", "-target", "species", "-ignore", "Id", "-categorical", "site", "-classes"}
	command(t, append(args, "oak,ash,elm")...)
	data, err := os.ReadFile(args[3])
	check(t, err)
	sharded := new(learn.Classifier)
	check(t, sharded.UnmarshalBinary(data))
	single, err := learn.FitRidgeClassifier(t.Context(), m, x, labels, learn.Options{Alphas: []float64{0.1}, Solver: learn.SolverDirect})
	check(t, err)
	got, err := sharded.Scores(nil, x)
	check(t, err)
	want, err := single.Scores(nil, x)
	check(t, err)
	if !mat.EqualApprox(got, want, 1e-8) {
		t.Error("the scores differ from FitRidgeClassifier's")
	}

	c, _, err := parse(append(args, "oak,ash")...)
	check(t, err)
	_, err = train(t.Context(), c)
	wantError(t, err, `the label "elm" on line`, "is not among -classes")
}

func TestWholeNumbersAreTheirOwnLabels(t *testing.T) {
	f := readFn{Format: format{Classes: []string{"7", "-1"}}, Inputs: 1}
	s, err := f.Format.open(strings.NewReader("0.5,-1\n0.5,7.0\n"), "part")
	check(t, err)
	if b, err := f.readBatch(s, 1); err != nil || !slices.Equal(b.Y, []float64{-1, 7}) {
		t.Errorf("labels = %v (%v)", b.Y, err)
	}
}

func TestOtherFileSystem(t *testing.T) {
	needPrism(t)
	x, y := generate(200, 1)
	m, saved := smallMap(t)
	memfs.Write("memfs://in/part-0", formatCSV(x, y, 0, 50))
	memfs.Write("memfs://in/part-1", formatCSV(x, y, 50, 200))
	memfs.Write("memfs://map", saved)
	c := config{input: "memfs://in/part-*", output: "memfs://out/model", mapFile: "memfs://map", alphas: []float64{0.1}}
	_, err := train(t.Context(), c)
	check(t, err)
	wantRidge(t, loadModel(t, c.output), m, x, y, x)
}

func TestAlphaSearch(t *testing.T) {
	needPrism(t)
	x, y := generate(500, 1)
	dir := t.TempDir()
	write(t, dir, "part-0.csv", formatCSV(x, y, 0, 500))
	c := smallJob(t, dir)
	c.alphas = nil
	model, err := train(t.Context(), c)
	check(t, err)
	if alpha := model.Alpha(); !(alpha > 0 && alpha < 1) {
		t.Errorf("alpha = %g, want a small one for data with little noise", alpha)
	}
}

func TestBadShardFailsJob(t *testing.T) {
	needPrism(t)
	x, y := generate(700, 1)
	rows := formatCSV(x, y, 0, 700)
	// The bad row follows a whole batch and a blank line, and more batches follow it.
	around := func(row string) []byte { return slices.Concat([]byte(names), rows, []byte("\n"+row+"\n"), rows) }
	badChecksum := gzipped(t, rows)
	badChecksum[len(badChecksum)-8] ^= 1
	for _, test := range []struct {
		name  string
		shard []byte
		want  []string
	}{
		{"text", around("1,two,3,4"), []string{"part-1: ", "line 703", "two"}},
		{"NaN", around("1,NaN,3,4"), []string{"part-1:703:", "NaN"}},
		{"no target", around("1,2,3,"), []string{"part-1: ", "line 703", "has no value"}},
		{"short row", around("1,2,3"), []string{"part-1: ", "line 703 has 3 cells"}},
		{"long row", around("1,2,3,4,5"), []string{"part-1: ", "line 703 has 5 cells"}},
		{"huge input", around("1,1e308,3,4"), []string{"part-1:703:", "is refused"}},
		{"huge target", around("1,2,3,1e308"), []string{"part-1:703:", "is refused"}},
		{"narrow shard", []byte("a,b,y\n1,2,3\n"), []string{"part-1 has 2 columns", "part-0 calls for 3"}},
		{"empty shard", nil, []string{"part-1: ", "has no rows"}},
		{"bad checksum", badChecksum, []string{"part-1.gz", "checksum"}},
		{"other header", withHeader("a,c,b,y\n", rows), []string{`headers disagree: "b" in`, "part-0", "part-1"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir, "part-0", withHeader(names, rows))
			name := "part-1"
			if test.name == "bad checksum" {
				name += ".gz"
			}
			write(t, dir, name, test.shard)
			c := smallJob(t, dir)
			_, err := train(t.Context(), c)
			wantError(t, err, test.want...)
			wantEntries(t, filepath.Dir(c.output), 0)

			earlier := []byte("earlier model")
			check(t, os.WriteFile(c.output, earlier, 0o600))
			_, err = train(t.Context(), c)
			wantError(t, err, test.want...)
			wantOnly(t, c.output, earlier)
		})
	}
}

func TestErrorsBeforeJob(t *testing.T) {
	needPrism(t) // a check that misses would start the job
	dir := t.TempDir()
	shard := write(t, dir, "part-0", []byte("1,2,3,4\n"))
	narrow := write(t, dir, "narrow", []byte("1\n2\n"))
	for want, change := range map[string]func(*config){
		"no files match":      func(c *config) { c.input += ".none" },
		"syntax error":        func(c *config) { c.input += "[" },
		"not registered":      func(c *config) { c.input = "unknown://part-*" },
		"narrow has only one": func(c *config) { c.input = narrow },
		"reading the map":     func(c *config) { c.mapFile = filepath.Join(dir, "none") },
		"narrow: ":            func(c *config) { c.mapFile = narrow },
		"Prism's messages":    func(c *config) { c.frequencies = prismFeatures },
		"class":               func(c *config) { c.format.Classes = []string{"one"} },
		"LengthScale":         func(c *config) { c.lengthScale = -1 },
		"also an input":       func(c *config) { c.output = dir + "/./part-0" },
		"not a regular file":  func(c *config) { c.output = dir },
		"cannot write":        func(c *config) { c.output = filepath.Join(shard, "model") },
	} {
		t.Run(want, func(t *testing.T) {
			c := smallJob(t, dir)
			change(&c)
			_, err := train(t.Context(), c)
			wantError(t, err, want)
			wantEntries(t, dir, 2)
		})
	}
}

func TestPublishNeedsModel(t *testing.T) {
	earlier := []byte("earlier model")
	for want, staged := range map[string]string{"without a model": "", "loading the job's model": "damaged"} {
		output := write(t, t.TempDir(), "model.rff", earlier)
		_, err := publish(t.Context(), write(t, t.TempDir(), "staged", []byte(staged)), output, false)
		wantError(t, err, want)
		wantOnly(t, output, earlier)
	}
}
