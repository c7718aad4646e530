package main

import (
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryPictureShowsItsData(t *testing.T) {
	dir := t.TempDir()
	if err := run(dir); err != nil {
		t.Fatal(err)
	}
	published, err := os.ReadDir(filepath.Join(root, "docs", "images"))
	if err != nil || len(published) == 0 {
		t.Fatalf("no pictures in the manual: %v", err)
	}
	for _, file := range published {
		name := file.Name()
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		img, err := png.Decode(f)
		if err != nil {
			t.Fatal(err)
		}
		coloured := 0 // axes and text are grey
		for i := range img.Bounds().Dx() * img.Bounds().Dy() {
			if c := color.NRGBAModel.Convert(img.At(i%img.Bounds().Dx(), i/img.Bounds().Dx())).(color.NRGBA); c.R != c.B {
				coloured++
			}
		}
		if coloured < 5000 {
			t.Errorf("%s has %d coloured pixels", name, coloured)
		}
	}
}

func TestSpeedsAreOverTheBestPeer(t *testing.T) {
	var measured []measurement
	for _, shape := range strings.Fields("S1 S2 S3 S4") {
		measured = append(measured, measurement{[]string{shape, "float64", "1"}, map[string]float64{"scikit-learn": 80, "NumPy": 40, "PyTorch": 30, "PyTorch generic": 20, "rff": 5}})
	}
	speeds, err := speedsOf(measured, "float64")
	if err != nil || speeds[0][3] != 0.25 || speeds[2][1] != 1 || speeds[3][2] != 0 || speeds[4][0] != 4 {
		t.Errorf("got %v, %v", speeds, err)
	}
	if _, err := speedsOf(measured, "float32"); err == nil {
		t.Error("missing rows are accepted")
	}
}
