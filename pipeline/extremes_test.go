package pipeline_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

func TestEncoderOnAnyColumnOfExtremes(t *testing.T) {
	const tiny, huge = math.SmallestNonzeroFloat64, math.MaxFloat64
	extremes := []float64{-huge, -1e308, -1, -tiny, 0, tiny, 2 * tiny, 1e300, math.Nextafter(huge, 0), huge}
	all := mat.NewDense(len(extremes), 1, extremes)
	for subset := 1; subset < 1<<len(extremes); subset++ {
		var column []float64
		for k, v := range extremes {
			if subset>>k&1 == 1 {
				column = append(column, v)
			}
		}
		e := encoderFor(mat.NewDense(len(column), 1, column))
		z := testkit.Must(e.Transform(nil, all)).RawMatrix().Data
		if rise := z[len(z)-1] - z[0]; !slices.IsSorted(z) || !(rise <= 8.001) || (rise > 0) != (len(column) > 1) {
			t.Fatalf("the curve of %g is %g", column, z)
		}
		testkit.Must(testkit.Load[pipeline.Encoder](testkit.Must(e.MarshalBinary())))
	}
}
