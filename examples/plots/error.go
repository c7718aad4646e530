package main

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// errorPanels shows the measured error of each sampling scheme under the bounds.
func errorPanels() (row []*plot.Plot, err error) {
	measured, err := readJob("convergence")
	if err != nil {
		return nil, err
	}
	for _, dim := range []string{"d=3", "d=32"} {
		p, err := errorPanel(measured, dim, len(row) == 1)
		if err != nil {
			return nil, err
		}
		row = append(row, p)
	}
	return row, nil
}

func errorPanel(measured []measurement, dim string, showBounds bool) (*plot.Plot, error) {
	p := newPlot("Largest Gaussian kernel error on 200 rows, "+dim, "frequencies, D", "") // on a log axis, a label would leave a gap above the data
	measured = slices.DeleteFunc(slices.Clone(measured), func(m measurement) bool { return m.Case[0] != dim })
	var labels []string
	for _, m := range measured {
		labels = append(labels, m.Case[1])
	}
	sizes, err := parseNumbers(labels)
	if err != nil {
		return nil, err
	}
	names := []string{"IID", "Orthogonal", "Halton", "Hadamard", "Szabó", "Rahimi-Recht", "Sutherland-Schneider", "Finite set"}
	for i, name := range names {
		points := make(plotter.XYs, len(sizes))
		for j := range points {
			points[j] = plotter.XY{X: sizes[j], Y: measured[j].Figures[name]}
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return nil, err
		}
		line.Color = palette[i%4]
		line.Width = 2
		isBound := i >= 4
		if isBound {
			name += " bound, 99%"
			line.Color = color.Gray{80}
			line.Width = 1.2
			line.Dashes = [][]vg.Length{nil, {8, 3}, {4, 3}, {1.2, 2}}[i%4]
		}
		p.Add(line)
		if isBound == showBounds {
			p.Legend.Add(name, line)
		}
	}
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.Y.Min, p.Y.Max = 1e-3, 30
	p.X.Tick.Marker, p.Y.Tick.Marker = ticksAt(sizes...), ticksAt(0.001, 0.01, 0.1, 1, 10)
	p.Legend.Left = true
	p.Legend.XOffs = 8
	return p, nil
}
