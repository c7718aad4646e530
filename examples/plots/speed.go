package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

var (
	// libraries has the peers, and then ours. Each has the figures of its builds, of which the quickest counts.
	libraries = []struct {
		title   string
		figures []string
	}{
		{"scikit-learn", []string{"scikit-learn"}},
		{"NumPy", []string{"NumPy"}},
		{"PyTorch, quicker build", []string{"PyTorch", "PyTorch generic"}},
		{"JAX", []string{"JAX"}},
		{"rff, the same map", []string{"rff"}},
		{"rff, SamplingAuto", []string{"SamplingAuto"}},
	}
	shapes = []string{"20000 x 8\nF = 1024", "10000 x 64\nF = 2048", "4000 x 784\nF = 4096", "1 x 64\nF = 1024"}
)

// numPeers is how many of the libraries are not ours.
const numPeers = 4

// speedPanels shows each library's speed on one thread, as a multiple of the best peer's.
func speedPanels() (row []*plot.Plot, err error) {
	measured, err := readJob("transform")
	if err != nil {
		return nil, err
	}
	for _, precision := range []string{"float64", "float32"} {
		speeds, err := speedsOf(measured, precision)
		if err != nil {
			return nil, err
		}
		p := newPlot("Transform, "+precision+", one thread", "", "speed over the best other library's")
		for i, library := range libraries {
			bars, err := addBars(p, speeds[i], i)
			if err != nil {
				return nil, err
			}
			if len(row) == 0 {
				p.Legend.Add(library.title, bars)
			}
		}
		p.NominalX(shapes...)
		p.X.Min, p.X.Max = -0.45, float64(len(shapes))-0.55
		p.Y.Max *= 1.2 // room for the labels
		p.Legend.Top, p.Legend.Left = true, true
		p.Legend.XOffs = 8
		row = append(row, p)
	}
	return row, nil
}

// speedsOf returns the speeds of each library, by shape. One that was not timed has 0.
func speedsOf(measured []measurement, precision string) ([]plotter.Values, error) {
	speeds := make([]plotter.Values, len(libraries))
	for s := range shapes {
		wanted := []string{fmt.Sprint("S", s+1), precision, "1"}
		at := slices.IndexFunc(measured, func(m measurement) bool { return slices.Equal(m.Case, wanted) })
		if at < 0 {
			return nil, fmt.Errorf("the transform job has no row %v", wanted)
		}
		times := make([]float64, len(libraries))
		for i, library := range libraries {
			times[i] = math.Inf(1)
			for _, name := range library.figures {
				if seconds, timed := measured[at].Figures[name]; timed {
					times[i] = min(times[i], seconds)
				}
			}
		}
		for i, t := range times {
			speeds[i] = append(speeds[i], slices.Min(times[:numPeers])/t)
		}
	}
	return speeds, nil
}

// addBars adds one library's bars, and writes the values over ours.
func addBars(p *plot.Plot, speeds plotter.Values, library int) (*plotter.BarChart, error) {
	const width = 11
	bars, err := plotter.NewBarChart(speeds, width)
	if err != nil {
		return nil, err
	}
	bars.Color = palette[(library+1)%len(palette)]
	bars.LineStyle.Width = 0
	bars.Offset = vg.Length(2*library+1-len(libraries)) * width / 2
	p.Add(bars)
	if library < numPeers {
		return bars, nil
	}
	var values plotter.XYLabels
	for s, v := range speeds {
		values.XYs = append(values.XYs, plotter.XY{X: float64(s), Y: v})
		values.Labels = append(values.Labels, fmt.Sprintf("%.1f", v))
	}
	labels, err := plotter.NewLabels(values)
	if err != nil {
		return nil, err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Rotation = math.Pi / 2 // to fit the bar's width
		labels.TextStyle[i].YAlign = text.YCenter
	}
	labels.Offset = vg.Point{X: bars.Offset, Y: 3}
	p.Add(labels)
	return bars, nil
}
