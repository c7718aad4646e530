// Plots draws the pictures of the manual. It is a module of its own, so that the
// library does not depend on gonum/plot. Run it in its own folder:
//
//	go run .            # rewrites docs/images
//	go run . -out DIR
//
// It draws benchmarks/results.json, and the CSV file that examples/gp writes.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"image/color"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// root is the library's folder.
const root = "../.."

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.NRGBA{{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {213, 94, 0, 255}, {86, 180, 233, 255}}

var pictures = map[string]func() ([]*plot.Plot, error){
	"error.png": errorPanels, "speed.png": speedPanels, "gp.png": gpPanels, "maps.png": mapsPanels,
}

func main() {
	out := flag.String("out", filepath.Join(root, "docs", "images"), "the folder to write to")
	flag.Parse()
	if err := run(*out); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	plotter.DefaultFont = plot.DefaultFont
	for name, panels := range pictures {
		row, err := panels()
		if err == nil {
			err = save(filepath.Join(dir, name), row)
		}
		if errors.Is(err, errNoResults) {
			log.Printf("leaving out %s: %v", name, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// save draws panels side by side.
func save(path string, row []*plot.Plot) error {
	img := vgimg.NewWith(vgimg.UseWH(10*vg.Inch, 4*vg.Inch), vgimg.UseDPI(110))
	tiles := draw.Tiles{Rows: 1, Cols: len(row), PadX: 24, PadTop: 8, PadBottom: 8, PadLeft: 8, PadRight: 16}
	for i, p := range row {
		p.Draw(tiles.At(draw.New(img), i, 0))
	}
	var data bytes.Buffer
	canvas := vgimg.PngCanvas{Canvas: img}
	if _, err := canvas.WriteTo(&data); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.Legend.TextStyle.Font.Size = 10
	p.Legend.Padding = 3
	return p
}

func ticksAt(values ...float64) (ticks plot.ConstantTicks) {
	for _, v := range values {
		ticks = append(ticks, plot.Tick{Value: v, Label: fmt.Sprint(v)})
	}
	return ticks
}

func parseNumbers(fields []string) (numbers []float64, err error) {
	numbers = make([]float64, len(fields))
	for i, field := range fields {
		numbers[i], err = strconv.ParseFloat(field, 64)
		if err != nil {
			return nil, err
		}
	}
	return numbers, nil
}
