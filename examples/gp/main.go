// Gp forecasts a seasonal series with a Gaussian process. It holds out the end of
// the series, and prints forecasts of it with 95% intervals and how much they cover.
//
//	go run ./examples/gp                          # generated data
//	go run ./examples/gp co2.csv                  # time,value with time in years
//	go run ./examples/gp -period 7 -csv fit.csv daily.csv
//
// -csv writes time,observed,held_out,mean,low,high for the whole series, replacing
// any file of that name but the input.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"slices"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/internal/errs"
)

// A point is an observation, and the model's mean and 95% interval for it.
type point struct{ time, observed, mean, low, high float64 }

const (
	leastRows      = 10   // fewer cannot tell a trend, seasons and noise apart
	maxFrequencies = 4096 // the fit's time grows as their cube
	printedRows    = 12   // of the forecast, at most
)

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("gp [flags] [series.csv]", flag.ExitOnError)
	period := flags.Float64("period", 1, "the length of one cycle of seasons, in the units of the time column")
	holdout := flags.Float64("holdout", 0.15, "the share of the series to hold out at its end")
	frequencies := flags.Int("frequencies", 400, "D, up to 4096; a series of many periods needs more")
	csvPath := flags.String("csv", "", "`file` to write time,observed,held_out,mean,low,high to")
	var columns []string
	input.List(flags, &columns, "columns", "the `time,value` columns, by name or number (default: the two numeric ones)")
	var opts input.Options
	opts.Define(flags)
	if err := cli.Parse(flags, args, 1); err != nil {
		return err
	}
	switch {
	case !(*period > 0) || math.IsInf(*period, 0):
		return errors.New("-period must be positive and finite")
	case !(0 < *holdout && *holdout < 1):
		return errors.New("-holdout must be between 0 and 1")
	case *frequencies < 1 || *frequencies > maxFrequencies:
		return fmt.Errorf("-frequencies must be from 1 to %d", maxFrequencies)
	}
	if *csvPath != "" {
		if err := cli.CheckOutput(*csvPath, flags.Arg(0)); err != nil {
			return fmt.Errorf("-csv: %w", err)
		}
	}
	out := log.New(stdout, "", 0)
	series := generate(*period)
	if flags.NArg() == 1 {
		var err error
		series, err = load(flags.Arg(0), opts, columns, out)
		if err != nil {
			return err
		}
	}
	n := len(series) - max(1, int(*holdout*float64(len(series))))
	if n < leastRows {
		return fmt.Errorf("%d rows are left to fit, and at least %d are needed", n, leastRows)
	}
	train, test := series[:n], series[n:]
	span := train[n-1].time - train[0].time
	step := span / float64(n-1)
	if span < *period || step > *period/2 {
		return fmt.Errorf("the times to fit span %.4g in steps of %.4g, which cannot show a period of %g; set -period in their units",
			span, step, *period)
	}
	if !slices.ContainsFunc(train, func(p point) bool { return p.observed != train[0].observed }) {
		return errors.New("the values to fit are all equal, so their noise cannot be estimated")
	}

	model, err := fit(context.Background(), train, *period, *frequencies)
	if err != nil {
		return err
	}
	if err := model.predict(series); err != nil {
		return err
	}
	if *csvPath != "" {
		if err := writeCSV(*csvPath, series, n); err != nil {
			return err
		}
	}

	out.Printf("Fitted %d points with period %g; the evidence chose a drift length scale of %g and noise deviation %.3g",
		n, *period, model.drift, math.Sqrt(model.posterior.NoiseVariance()))
	out.Printf("\n%12s %10s %10s %10s %10s", "time", "observed", "forecast", "low", "high")
	var covered, squares float64
	for i, p := range test {
		if p.low <= p.observed && p.observed <= p.high {
			covered++
		}
		squares += (p.observed - p.mean) * (p.observed - p.mean)
		if i%(1+len(test)/printedRows) == 0 {
			out.Printf("%12.10g %10.5g %10.5g %10.5g %10.5g", p.time, p.observed, p.mean, p.low, p.high)
		}
	}
	out.Printf("\nThe 95%% bands cover %.1f%% of the %d held-out points; RMS error %.3g",
		100*covered/float64(len(test)), len(test), math.Sqrt(squares/float64(len(test))))
	return nil
}

// generate returns 20 periods of a rising trend, a random drift, seasons and noise.
func generate(period float64) []point {
	series := make([]point, 20*16)
	noise := dataset.Normal(len(series), 2, 1)
	for i := range series {
		t := float64(i) / 16
		seasons := 2*math.Sin(2*math.Pi*t) + math.Cos(4*math.Pi*t)
		var drift float64 // noise, smoothed over about a period
		for j := range series {
			lag := float64(i-j) / 16
			drift += 0.1 * math.Exp(-lag*lag) * noise.At(j, 1)
		}
		series[i] = point{time: t * period, observed: 50 + 0.8*t + drift + seasons + 0.3*noise.At(i, 0)}
	}
	return series
}

// load reads a series from the named columns, or else the numeric ones, and sorts it by time.
func load(path string, opts input.Options, names []string, out *log.Logger) ([]point, error) {
	t, err := opts.ReadFile(path)
	if err != nil {
		return nil, err
	}
	columns, err := t.Find(names...)
	if err != nil {
		return nil, err
	}
	if names == nil {
		columns = t.AllBut()
	}
	names, rows, notes, err := t.Numbers(columns)
	if err != nil {
		return nil, err
	}
	if len(names) != 2 {
		return nil, fmt.Errorf("%s: need two columns of numbers, time and value, but found %d (%s); -columns picks them, and dates must be written as numbers",
			path, len(names), errs.Excerpt(names))
	}
	var series []point
	for _, row := range rows {
		if !slices.ContainsFunc(row, math.IsNaN) {
			series = append(series, point{time: row[0], observed: row[1]})
		}
	}
	if len(series) < len(rows) {
		notes = append(notes, fmt.Sprintf("left out %d of %d rows that lack a value", len(rows)-len(series), len(rows)))
	}
	for _, note := range notes {
		out.Print("Note: ", note)
	}
	slices.SortStableFunc(series, func(a, b point) int { return cmp.Compare(a.time, b.time) })
	return series, nil
}

func writeCSV(path string, series []point, fitted int) error {
	text := bytes.NewBufferString("time,observed,held_out,mean,low,high\n")
	for i, p := range series {
		heldOut := 0
		if i >= fitted {
			heldOut = 1
		}
		fmt.Fprintf(text, "%v,%v,%d,%v,%v,%v\n", p.time, p.observed, heldOut, p.mean, p.low, p.high)
	}
	return cli.WriteFile(path, text.Bytes())
}
