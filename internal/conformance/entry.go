package conformance

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

// This file holds the map's entry in the table of maps to what its Transform gives.

func (s *suite) sparseFeatures(t *testing.T) {
	h := maps.Of(s.m)
	if !h.Sparse {
		return
	}
	kept := matrix.Entry{Col: -1, Value: 7}
	got := mat.NewDense(s.n, s.f, nil)
	entries := []matrix.Entry{kept}
	for i := range s.n {
		entries = testkit.Must(h.SparseRow(entries[:1], s.x.RawRowView(i)))
		if entries[0] != kept {
			t.Fatal("SparseRow does not append")
		}
		for k, e := range entries[1:] {
			if e.Col <= entries[k].Col {
				t.Fatalf("row %d is out of order: %v", i, entries[1:])
			}
			got.Set(i, e.Col, e.Value)
		}
	}
	s.same(t, "SparseRow", got, s.z)

	x := slices.Clone(s.x.RawRowView(0))
	testkit.Is(t, testkit.Err(h.SparseRow(nil, x[1:])), rff.ErrShape)
	x[0] = math.Inf(1)
	testkit.Is(t, testkit.Err(h.SparseRow(nil, x)), rff.ErrNonFinite, "column 0")
	if h.Concurrent {
		testkit.SkipUnderRace(t)
		noAllocation(t, "SparseRow", func() error { return testkit.Err(h.SparseRow(entries[:0], s.x.RawRowView(1))) })
	}
}

func (s *suite) products(t *testing.T) {
	h := maps.Of(s.m)
	x := s.long()
	n, _ := x.Dims()
	z := testkit.Must(s.m.Transform(nil, x))
	var served maps.Product
	for _, outputs := range []int{20, 3, 1} {
		coef := testkit.Normal(1, outputs, s.f)
		var want mat.Dense
		want.Mul(z, coef.T())
		for _, single := range []bool{true, false} {
			p, err := h.Product(matrix.Of(coef), single)
			tolerance := 1e-10 * s.size * math.Sqrt(float64(s.f))
			if single && err != nil {
				testkit.Is(t, err, rff.ErrUnsupported)
				continue
			}
			if single {
				tolerance *= 1e6
			}
			served = testkit.Must(p, err)
			for _, rows := range []int{1, n} {
				got, checkFrame := framed(rows, outputs)
				testkit.Must(0, p.Apply(matrix.Of(got), matrix.Of(x).Slice(0, rows, 0, s.d)))
				testkit.Close(t, "the product", got, want.Slice(0, rows, 0, outputs), tolerance)
				checkFrame(t)
			}
			bad := mat.DenseCopyOf(x)
			bad.Set(1050, 0, math.Inf(1))
			testkit.Is(t, p.Apply(matrix.New(n, outputs), matrix.Of(bad)), rff.ErrNonFinite, "row 1050, column 0")
		}
	}
	if h.Concurrent {
		testkit.SkipUnderRace(t)
		dst := matrix.New(1, 1)
		noAllocation(t, "the product of a row", func() error { return served.Apply(dst, matrix.Of(x).Slice(0, 1, 0, s.d)) })
	}
}

// saving returns the map's file, or nil if it has none.
func (s *suite) saving(t *testing.T) []byte {
	if s.is(NotSaved) {
		testkit.Is(t, testkit.Err(s.m.MarshalBinary()), rff.ErrUnsupported)
		return nil
	}
	data := testkit.Must(s.m.MarshalBinary())
	if !bytes.Equal(testkit.Must(s.withWorkers(3).MarshalBinary()), data) {
		t.Error("the number of workers is saved")
	}
	lent := slices.Clone(data)
	loaded := testkit.Must(pipeline.Load(lent))
	clear(lent)
	if reflect.TypeOf(loaded) != reflect.TypeOf(s.m) {
		t.Fatalf("a %T loads as a %T", s.m, loaded)
	}
	if !mat.Equal(testkit.Must(loaded.Transform(nil, s.x)), s.z) {
		t.Error("the loaded map gives other bits")
	}
	if h := maps.Of(loaded); h.String() != s.m.String() || h.Traits != maps.Of(s.withWorkers(0)).Traits || !maps.Equal(loaded, s.m) {
		t.Errorf("%v loads as %v, which is not equal", s.m, h)
	}
	return data
}
