package main

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// mapsPanels shows test error against fitting time on covtype, for each kind of map.
func mapsPanels() ([]*plot.Plot, error) {
	fits, err := readJob("covtype")
	if err != nil {
		return nil, err
	}
	p := newPlot("Forest cover, type 2 against the rest: 80,000 rows", "seconds to fit", "test error, %")
	for i, model := range []string{"Fourier", "Nystroem", "binning", "trained", "LightGBM", "Smooth"} {
		var points plotter.XYLabels
		for _, fit := range fits {
			if fit.Case[0] == model {
				points.XYs = append(points.XYs, plotter.XY{X: fit.Figures["fit"], Y: 100 * fit.Figures["test error"]})
				points.Labels = append(points.Labels, fit.Case[1])
			}
		}
		if len(points.XYs) == 0 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		labels, err := plotter.NewLabels(points)
		if err != nil {
			return nil, err
		}
		line.Color = palette[i]
		line.Width = 2
		dots.Color = palette[i]
		dots.Shape = draw.CircleGlyph{}
		labels.Offset = vg.Point{X: 4, Y: 3}
		if model == "LightGBM" { // its line crosses the others
			labels.Offset = vg.Point{X: -30, Y: -11}
		}
		for j := range labels.TextStyle {
			labels.TextStyle[j].Color = palette[i]
			labels.TextStyle[j].Font.Size = 8
		}
		p.Add(line, dots, labels)
		p.Legend.Add(model, line, dots)
	}
	p.Legend.Top = true
	p.X.Scale = plot.LogScale{}
	p.X.Tick.Marker = ticksAt(0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
	p.Y.Tick.Marker = ticksAt(4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26)
	p.X.Min, p.X.Max = p.X.Min/1.1, 2.5*p.X.Max
	p.Y.Min, p.Y.Max = p.Y.Min-1, p.Y.Max+1
	return []*plot.Plot{p}, nil
}
