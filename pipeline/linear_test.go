package pipeline_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

// counted offers only the elements of a banded matrix, and counts how many are read.
type counted struct {
	band  *mat.BandDense
	reads *int
}

func (c counted) Dims() (rows, cols int) { return c.band.Dims() }
func (c counted) T() mat.Matrix          { panic("not needed") }
func (c counted) At(i, j int) float64 {
	*c.reads++
	return c.band.At(i, j)
}

// Each of these adds one way to find the nonzeros.
type (
	byBand   struct{ counted }
	byRow    struct{ counted }
	byColumn struct{ counted }
	byEntry  struct{ counted }
)

func (b byBand) Bandwidth() (below, above int)                   { return b.band.Bandwidth() }
func (b byBand) TBand() mat.Banded                               { return mat.TransposeBand{Banded: b} }
func (b byRow) DoRowNonZero(i int, f func(int, int, float64))    { b.band.DoRowNonZero(i, f) }
func (b byColumn) DoColNonZero(j int, f func(int, int, float64)) { b.band.DoColNonZero(j, f) }
func (b byEntry) DoNonZero(f func(int, int, float64))            { b.band.DoNonZero(f) }

func values(n int) []float64 { return testkit.Normal(1, 1, n).RawRowView(0) }

// banded returns gonum's banded types, of about n rows, and their transposes.
func banded(n int) (all []mat.Matrix) {
	for _, a := range []mat.Matrix{
		mat.NewDiagDense(n, values(n)),
		mat.NewBandDense(n, n+3, 1, 2, values(4*n)),
		mat.NewBandDense(n+5, n, 2, 0, values(3*(n+2))),
		mat.NewSymBandDense(n, 2, values(3*n)),
		mat.NewTriBandDense(n, 1, mat.Upper, values(2*n)),
		mat.NewTriBandDense(n, 2, mat.Lower, values(3*n)),
		mat.NewTridiag(n, values(n-1), values(n), values(2 * n)[n+1:]),
	} {
		all = append(all, a, mat.Transpose{Matrix: a})
	}
	return all
}

func sameAsDense(t *testing.T, a mat.Matrix) {
	t.Helper()
	_, cols := a.Dims()
	got := testkit.Must(testkit.Must(pipeline.Linear(a, nil)).Jacobian(nil, make([]float64, cols)))
	testkit.Close(t, fmt.Sprintf("a %T", a), got, testkit.Opaque{Matrix: a}, 0)
}

func TestLinearReadsOnlyTheNonzeros(t *testing.T) {
	const n = 100
	for _, a := range banded(n) {
		sameAsDense(t, a)
	}
	c := counted{mat.NewBandDense(n, n+3, 1, 2, values(4*n)), new(int)}
	for _, own := range []mat.Matrix{byBand{c}, byRow{c}, byColumn{c}, byEntry{c}} {
		for _, a := range []mat.Matrix{own, mat.Transpose{Matrix: own}} {
			*c.reads = 0
			testkit.Must(pipeline.Linear(a, nil))
			if *c.reads > 2*4*n { // the band, once to count and once to copy
				t.Errorf("a %T, as a %T, was read %d times", own, a, *c.reads)
			}
			sameAsDense(t, a)
		}
	}
}

func BenchmarkLinearOnBandedMatrices(b *testing.B) {
	for _, n := range []int{1 << 12, 1 << 14} {
		all := banded(n)
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			for b.Loop() {
				for _, a := range all {
					testkit.Must(pipeline.Linear(a, nil))
				}
			}
		})
	}
}
