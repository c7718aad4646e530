package dataset

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
)

func read(t *testing.T, train, test string, classify bool) (*Set, error) {
	dir := t.TempDir()
	for part, text := range map[string]string{"train": train, "test": test} {
		var data bytes.Buffer
		w := gzip.NewWriter(&data)
		_, err := w.Write([]byte(text))
		if err := errors.Join(err, w.Close(), os.WriteFile(filepath.Join(dir, "set-"+part+".csv.gz"), data.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Read(dir, "set", classify)
}

func TestCategoriesAndMissingValues(t *testing.T) {
	s := kit.Must(read(t, "size,colour,y\n1,red,yes\n,blue,no\n9,,no\n2,red,no\n", "size,colour,y\n,green,yes\n4,blue,no\n", true))
	if s.Classes != 2 || !slices.Equal(s.Y, []float64{1, 0, 0, 0}) || !slices.Equal(s.Categorical, []bool{false, true}) || !math.IsNaN(s.X.At(2, 1)) {
		t.Errorf("got %+v", s)
	}
	numeric := s.Numeric()
	kit.Close(t, "x", numeric.X, kit.Dense([]float64{1, 0, 1}, []float64{2, 1, 0}, []float64{9, 0, 0}, []float64{2, 0, 1}), 0)
	kit.Close(t, "test", numeric.Test, kit.Dense([]float64{2, 0, 0}, []float64{4, 1, 0}), 0)

	probabilities := []float64{0.2, 0.8, 0.4, 0.6}
	kit.Near(t, "error of labels", s.Error([]float64{1, 0}), 0, 0)
	kit.Near(t, "error of probabilities", s.Error(probabilities), 0.5, 0)
	kit.Near(t, "log loss", s.LogLoss(probabilities), -math.Log(0.8*0.4)/2, 1e-15)
}

func TestDates(t *testing.T) {
	s := kit.Must(read(t, "at,x,y\n1970-01-02,7,2\n", "at,x,y\n1970-02-01T06:30:00Z,8,1\n", false))
	kit.Close(t, "x", s.X, kit.Dense([]float64{86400, 5, 2, 0, 7}), 0)
	kit.Close(t, "test", s.Test, kit.Dense([]float64{31*86400 + 6.5*3600, 0, 32, 6.5, 8}), 0)
}

func TestRegression(t *testing.T) {
	s := kit.Must(read(t, "x,y\n1,2\n", "x,y\n1,1\n2,5\n", false))
	kit.Near(t, "error", s.Error([]float64{2, 4}), 0.5, 1e-15)
	if !math.IsNaN(s.Error([]float64{2})) {
		t.Error("too few predictions have an error")
	}
	for _, test := range []string{"x,y\n", "x,y\n1,\n", "x,y\n1,high\n", "x,z,y\n1,2,3\n"} {
		if _, err := read(t, "x,y\n1,2\n", test, false); err == nil {
			t.Errorf("%q is accepted", test)
		}
	}
}
