package tune

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/learn/internal/solve"
)

// An evidence is the memory for -ln p(y) of a batch, and its gradient (MacKay, 1992).
//
// With A = ZᵀZ + alpha I for centred features Z, and Q a target's residual sum of squares
// plus its penalty, that is ((n-1) ln Q + ln det(A/alpha))/2 at the best noise variance.
// Several targets are averaged, and coded labels share one noise variance.
type evidence struct {
	x, y     matrix.View // the batch, which the caller fills; x is in units of the length scales
	isLabels bool
	// reaches, if set, limit each column of x where it multiplies a derivative. A row far out in a
	// tail has no neighbours, so all that it would add is the noise of the draw, times its distance.
	reaches []float64

	block         matrix.View // [Z y], and the spare row that statistics need
	root, inverse matrix.View // of A
	byFeature     matrix.View // derivatives, like the next two
	byPhase       matrix.View
	byInput       matrix.View
}

func newEvidence(s size, dim, targets int, isLabels bool) *evidence {
	n, f := s.rows, 2*s.frequencies
	return &evidence{
		x: matrix.New(n, dim), y: matrix.New(n, targets), isLabels: isLabels,
		block: matrix.New(n+1, f+targets), root: matrix.New(f, f), inverse: matrix.New(f, f),
		byFeature: matrix.New(n, f), byPhase: matrix.New(n, s.frequencies), byInput: matrix.New(n, dim),
	}
}

// labelNoise is the least noise variance of coded labels, over the prior's variance. Where most
// rows are of one class beyond doubt, the evidence would otherwise go on to fit those exactly,
// at scales too short to predict the rest.
const labelNoise = 0.05

// gradient returns the loss, and sets grad to its derivatives by the logarithm of each
// length scale and then of alpha. It first raises an alpha that is too small.
func (e *evidence) gradient(r job.Run, grad []float64, m *rff.FeatureMap, alpha *float64) (float64, error) {
	n, f := e.x.Rows, m.OutputDim()
	z, y := e.block.Slice(0, n, 0, f), e.block.Slice(0, n, f, e.block.Cols)
	if _, err := m.Transform(matrix.Dense(z), matrix.Dense(e.x)); err != nil {
		return 0, err
	}
	matrix.Copy(y, e.y)
	s := design.NewStatistics(f, e.y.Cols)
	s.AddBlock(r.Engine, e.block, nil) // which leaves the block centred
	*alpha = max(*alpha, 10*solve.AlphaFloor*s.Trace())
	if e.isLabels {
		*alpha = max(*alpha, labelNoise*s.Trace()/float64(n))
	}
	solution, factor, err := solve.Ridge(r, s, *alpha)
	if err != nil {
		return 0, err
	}

	// By the features, the determinant gives Z A⁻¹, and each target -(n-1)/Q residual wᵀ.
	r.InvertTransposed(e.root, factor)
	r.MulUpper(e.inverse, e.root)
	r.Mul(e.byFeature, linalg.N(z), linalg.N(e.inverse))
	loss := solve.Complexity(s, linalg.LogDet(factor), *alpha) / 2
	byAlpha := -float64(f) / 2
	for j := range f {
		byAlpha += *alpha * e.inverse.Row(j)[j] / 2
	}
	qs := e.penalisedResiduals(s, solution.Coef)
	share := float64(n-1) / float64(floats.Count(func(q float64) bool { return q > 0 }, qs))
	weighted := matrix.New(e.y.Cols, f)
	for t, q := range qs {
		if q > 0 {
			w := solution.Coef.Row(t)
			loss += share * math.Log(q) / 2
			byAlpha += share * *alpha * floats.Dot(w, w) / q / 2
			floats.ScaleTo(weighted.Row(t), share/q, w)
		}
	}
	grad[e.x.Cols] = byAlpha
	frequencies := matrix.Of(mat.DenseCopyOf(m.Params().Frequencies))
	backward{e, solution.Coef, weighted, frequencies, s.Mean()}.sum(r, grad[:e.x.Cols])
	return loss, r.Ctx.Err()
}

// penalisedResiduals returns Q for each target, which is 0 for a constant one.
func (e *evidence) penalisedResiduals(s *design.Statistics, coef matrix.View) []float64 {
	qs := make([]float64, s.Targets)
	moments := s.CrossMoments()
	for t := range qs {
		qs[t] = solve.PenalisedResidual(s, t, floats.Dot(coef.Row(t), moments.Row(t)))
	}
	if e.isLabels {
		mean := floats.Sum(qs) / float64(len(qs))
		for t := range qs {
			qs[t] = mean
		}
	}
	return qs
}

// A backward pass adds the targets' part to byFeature, and takes that through the cosines and the frequencies to the length scales.
type backward struct {
	*evidence
	coef, weighted matrix.View // w, and w (n-1)/Q, for each target
	frequencies    matrix.View
	mean           []float64 // of the features
}

// sum sets grad to the derivatives by the logarithms of the length scales.
func (b backward) sum(r job.Run, grad []float64) {
	const rowsPerTask = 78 // whole tiles of six, and 16 tasks to a batch
	const phaseCost = 32   // in multiply-adds
	n := b.x.Rows
	parts := matrix.New(parallel.Blocks(n, rowsPerTask), len(grad))
	work := float64(n) * float64(b.byPhase.Cols) * float64(phaseCost+b.x.Cols+4*b.y.Cols)
	parallel.Each(parallel.ForWork(r.Workers, work), n, rowsPerTask, func(lo, hi int) { b.addRows(parts.Row(lo/rowsPerTask), lo, hi) })
	clear(grad)
	for i := range parts.Rows {
		floats.Add(grad, parts.Row(i))
	}
}

func (b backward) addRows(grad []float64, lo, hi int) {
	own := func(v matrix.View) matrix.View { return v.Slice(lo, hi, 0, v.Cols) }
	f := b.coef.Cols
	z, residuals := b.block.Slice(lo, hi, 0, f), b.block.Slice(lo, hi, f, b.block.Cols)
	linalg.Serial.MulAdd(residuals, -1, linalg.N(z), linalg.T(b.coef))
	linalg.Serial.MulAdd(own(b.byFeature), -1, linalg.N(residuals), linalg.N(b.weighted))
	for i := lo; i < hi; i++ {
		z, byFeature, byPhase := b.block.Row(i), b.byFeature.Row(i), b.byPhase.Row(i)
		for j := range byPhase {
			cos, sin := z[2*j]+b.mean[2*j], z[2*j+1]+b.mean[2*j+1]
			byPhase[j] = byFeature[2*j+1]*cos - byFeature[2*j]*sin
		}
	}
	linalg.Serial.Mul(own(b.byInput), linalg.N(own(b.byPhase)), linalg.N(b.frequencies))
	for i := lo; i < hi; i++ {
		x, byInput := b.x.Row(i), b.byInput.Row(i)
		for k, reach := range b.reaches {
			if math.Abs(x[k]) > reach {
				x[k] = math.Copysign(reach, x[k])
			}
		}
		floats.Mul(byInput, x)
		floats.Sub(grad, byInput)
	}
}
