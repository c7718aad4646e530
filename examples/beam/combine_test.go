package main

import (
	"context"
	"errors"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

func batchOf(x, y *mat.Dense, from, to int) batch {
	b := batch{File: "part.csv"}
	for i := from; i < to; i++ {
		b.Lines = append(b.Lines, i+1)
		b.X = append(b.X, x.RawRowView(i)...)
		b.Y = append(b.Y, y.At(i, 0))
	}
	return b
}

// newWorker returns a CombineFn as a runner sets it up, and an empty accumulator.
func newWorker(t *testing.T, saved []byte) (*ridgeFn, sums) {
	t.Helper()
	f := &ridgeFn{Map: saved}
	check(t, f.Setup())
	s, err := f.CreateAccumulator()
	check(t, err)
	return f, s
}

func TestCombineMatchesFitRidge(t *testing.T) {
	m, saved := smallMap(t)
	x, y := generate(1500, 1)
	merger, total := newWorker(t, saved)
	for _, spans := range [][][2]int{{{900, 1500}}, {}, {{0, 1}, {1, 513}}, {{513, 900}}} {
		f, s := newWorker(t, saved)
		var err error
		for _, span := range spans {
			s, err = f.AddInput(t.Context(), s, batchOf(x, y, span[0], span[1]))
			check(t, err)
		}
		data, err := encodeSums(s)
		check(t, err)
		s, err = decodeSums(data)
		check(t, err)
		total, err = merger.MergeAccumulators(total, s)
		check(t, err)
	}
	if rows := total.targets.Rows(); rows != 1500 {
		t.Errorf("%d rows, want 1500", rows)
	}
	model, err := total.targets.Solve(t.Context(), learn.Options{Alphas: []float64{0.1}})
	check(t, err)
	wantRidge(t, model, m, x, y, x)
}

func TestCombineNamesRefusedRow(t *testing.T) {
	_, saved := smallMap(t)
	for _, column := range []string{"input", "target"} {
		t.Run(column, func(t *testing.T) {
			x, y := generate(100, 1)
			map[string]*mat.Dense{"input": x, "target": y}[column].Set(76, 0, 1e308)
			f, s := newWorker(t, saved)
			s, err := f.AddInput(t.Context(), s, batchOf(x, y, 50, 100))
			wantError(t, err, "part.csv:77:")
			if !errors.Is(err, rff.ErrNonFinite) || s.targets.Rows() != 0 {
				t.Errorf("error %v and %d rows, want ErrNonFinite and none", err, s.targets.Rows())
			}
		})
	}
}

func TestCombineStopsWhenCancelled(t *testing.T) {
	_, saved := smallMap(t)
	f, s := newWorker(t, saved)
	x, y := generate(10, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.AddInput(ctx, s, batchOf(x, y, 0, 10)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want context.Canceled", err)
	}
}

func TestCombineRefusesDamagedBytes(t *testing.T) {
	_, saved := smallMap(t)
	if err := (&ridgeFn{Map: saved[:len(saved)-1]}).Setup(); !errors.Is(err, rff.ErrFormat) {
		t.Errorf("Setup: error = %v, want ErrFormat", err)
	}
	if _, err := decodeSums(saved); !errors.Is(err, rff.ErrFormat) {
		t.Errorf("decodeSums: error = %v, want ErrFormat", err)
	}
}
