// Sklearn serves a scikit-learn pipeline of a StandardScaler, an RBFSampler and a
// linear model from Go. It loads the JSON that export.py writes, verifies it
// against scikit-learn's own results for a few rows, and prints predictions as CSV.
//
//	go run ./examples/sklearn  # the embedded export, on its check rows
//	python examples/sklearn/export.py > model.json
//	go run ./examples/sklearn -model model.json rows.csv
//
// The rows are raw inputs: the scaler is folded into the map. For
// a pipeline with no linear model the output is the features.
package main

import (
	_ "embed"
	"encoding/csv"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/input"
)

//go:embed model.json
var embedded []byte

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) (err error) {
	flags := flag.NewFlagSet("sklearn [flags] [rows.csv]", flag.ExitOnError)
	modelPath := flags.String("model", "", "JSON `file` from export.py (default: a small embedded one)")
	var opts input.Options
	opts.Define(flags)
	if err := cli.Parse(flags, args, 1); err != nil {
		return err
	}
	name, data := "the embedded model", embedded
	if *modelPath != "" {
		name = *modelPath
		data, err = os.ReadFile(name)
		if err != nil {
			return err
		}
	}
	p, err := load(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	difference, err := p.verify()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	x := p.CheckRows.Dense
	log.New(stderr, "", 0).Printf("Verified %s: on %d check rows it is within %.1e of scikit-learn", name, x.RawMatrix().Rows, difference)

	if flags.NArg() == 1 {
		t, err := opts.ReadFile(flags.Arg(0))
		if err != nil {
			return err
		}
		x, err = inputs(t, p)
		if err != nil {
			return err
		}
	}
	return serve(csv.NewWriter(stdout), p, x)
}

// inputs returns the pipeline's columns of t: by name if both have names, and otherwise all.
func inputs(t *input.Table, p *pipeline) (x *mat.Dense, err error) {
	columns := t.AllBut()
	if t.Named && len(p.Columns) > 0 {
		columns, err = t.Find(p.Columns...)
		if err != nil {
			return nil, err
		}
	}
	if d := p.features.InputDim(); len(columns) != d {
		return nil, fmt.Errorf("%s has %d columns, but the model takes %d, with no label", t.File, len(columns), d)
	}
	if len(t.Records) == 1 {
		return nil, fmt.Errorf("%s has a header, but no rows", t.File)
	}
	x = mat.NewDense(len(t.Records)-1, len(columns), nil)
	for row := 1; row < len(t.Records); row++ {
		for k, j := range columns {
			v, err := t.Number(row, j)
			if err != nil {
				return nil, err
			}
			if math.IsNaN(v) {
				return nil, fmt.Errorf("%s: %q has no value on line %d, and the pipeline needs one", t.File, t.Names[j], t.Lines[row])
			}
			x.Set(row-1, k, v)
		}
	}
	return x, nil
}

// serve writes the outputs for each row, after its class if the pipeline has classes.
// It takes one row at a time, as a server would.
func serve(w *csv.Writer, p *pipeline, x *mat.Dense) (err error) {
	predict, cells := p.outputs()
	if err := w.Write(cells); err != nil {
		return err
	}
	var values []float64
	for i := range x.RawMatrix().Rows {
		values, err = predict(values, x.RawRowView(i))
		if err != nil {
			return fmt.Errorf("data row %d: %w", i+1, err)
		}
		cells = cells[:0]
		if p.Classes != nil {
			cells = append(cells, cli.AsText(p.class(values)))
		}
		for _, v := range values {
			cells = append(cells, strconv.FormatFloat(v, 'g', 6, 64))
		}
		if err := w.Write(cells); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}
