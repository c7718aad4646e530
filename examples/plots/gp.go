package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// gpPanels shows the gp example's series, forecast and interval.
func gpPanels() ([]*plot.Plot, error) {
	fit, err := runGP()
	if err != nil {
		return nil, err
	}
	var observed [2]plotter.XYs // fitted, and held out
	var mean, low, high plotter.XYs
	for _, record := range fit {
		row, err := parseNumbers(record) // time, observed, held_out, mean, low, high
		if err != nil {
			return nil, err
		}
		at := func(column int) plotter.XY { return plotter.XY{X: row[0], Y: row[column]} }
		observed[int(row[2])] = append(observed[int(row[2])], at(1))
		mean = append(mean, at(3))
		low = append(low, at(4))
		high = append(high, at(5))
	}
	slices.Reverse(high)
	interval, errInterval := plotter.NewPolygon(slices.Concat(low, high))
	line, errLine := plotter.NewLine(mean)
	if err := errors.Join(errInterval, errLine); err != nil {
		return nil, err
	}
	interval.Color = color.NRGBA{185, 217, 235, 255}
	interval.Width = 0
	line.Color = palette[0]
	p := newPlot("A Gaussian process on random features: trend, seasons and drift", "time, in periods", "value")
	p.Add(interval, line)
	p.Legend.Add("posterior mean", line)
	p.Legend.Add("95% interval", interval)
	for i, name := range []string{"fitted points", "held-out points"} {
		dots, err := plotter.NewScatter(observed[i])
		if err != nil {
			return nil, err
		}
		dots.Shape = draw.CircleGlyph{}
		dots.Radius = 1.3
		dots.Color = []color.Color{color.Black, palette[4]}[i]
		p.Add(dots)
		p.Legend.Add(name, dots)
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = ticksAt(0, 5, 10, 15), ticksAt(50, 55, 60, 65)
	p.Legend.Top, p.Legend.Left = true, true
	p.Legend.XOffs = 8
	return []*plot.Plot{p}, nil
}

// runGP runs the example, and returns the records of its CSV file after the header.
func runGP() ([][]string, error) {
	dir, err := os.MkdirTemp("", "rff-plots")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "fit.csv")
	if output, err := exec.Command("go", "run", "-C", filepath.Join(root, "examples", "gp"), ".", "-csv", path).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("examples/gp: %w\n%s", err, output)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	_, rows, _ := bytes.Cut(data, []byte("\n"))
	return csv.NewReader(bytes.NewReader(rows)).ReadAll()
}
