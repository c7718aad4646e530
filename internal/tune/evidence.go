package tune

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/ridge"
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
	byFrequency   matrix.View
}

func newEvidence(s size, dim, targets int, isLabels bool) *evidence {
	n, f := s.rows, 2*s.frequencies
	return &evidence{
		x: matrix.New(n, dim), y: matrix.New(n, targets), isLabels: isLabels,
		block: matrix.New(n+1, f+targets), root: matrix.New(f, f), inverse: matrix.New(f, f),
		byFeature: matrix.New(n, f), byPhase: matrix.New(n, s.frequencies), byFrequency: matrix.New(dim, s.frequencies),
	}
}

// labelNoise is the least noise variance of coded labels, over the prior's variance. Where most
// rows are of one class beyond doubt, the evidence would otherwise go on to fit those exactly,
// at scales too short to predict the rest.
const labelNoise = 0.05

// gradient returns the loss, and sets grad to its derivatives by the logarithm of each
// length scale and then of alpha. It first raises an alpha that is too small.
func (e *evidence) gradient(r job.Run, grad []float64, m *unitMap, alpha *float64) (float64, error) {
	n, f := e.x.Rows, m.OutputDim()
	z, residuals := e.block.Slice(0, n, 0, f), e.block.Slice(0, n, f, e.block.Cols)
	if err := m.Matrix(z, e.x); err != nil {
		return 0, err
	}
	matrix.Copy(residuals, e.y)
	s := design.NewStatistics(f, e.y.Cols)
	s.AddBlock(r.Engine, e.block, nil) // which leaves the block centred
	if *alpha = max(*alpha, 10*ridge.AlphaFloor*s.Trace()); e.isLabels {
		*alpha = max(*alpha, labelNoise*s.Trace()/float64(n))
	}
	solution, factor, err := ridge.Solve(r, s, *alpha)
	if err != nil {
		return 0, err
	}
	r.MulAdd(residuals, -1, linalg.N(z), linalg.T(solution.Coef))

	// By the features, the determinant gives Z A⁻¹, and each misfit -(n-1)/Q residual wᵀ.
	r.InvertTransposed(e.root, factor)
	r.MulUpper(e.inverse, e.root)
	r.Mul(e.byFeature, linalg.N(z), linalg.N(e.inverse))
	loss, byAlpha := ridge.Complexity(s, linalg.LogDet(factor), *alpha)/2, -float64(f)/2
	for j := range f {
		byAlpha += *alpha * e.inverse.Row(j)[j] / 2
	}
	misfits := e.misfits(s, solution.Coef)
	share := float64(n-1) / float64(floats.Count(func(q float64) bool { return q > 0 }, misfits))
	for t, misfit := range misfits {
		if w := solution.Coef.Row(t); misfit > 0 {
			loss += share * math.Log(misfit) / 2
			byAlpha += share * *alpha * floats.Dot(w, w) / misfit / 2
			floats.Scale(share/misfit, w)
		}
	}
	r.MulAdd(e.byFeature, -1, linalg.N(residuals), linalg.N(solution.Coef))
	grad[e.x.Cols] = byAlpha
	e.backPropagate(r, grad[:e.x.Cols], m, s.Mean())
	return loss, r.Ctx.Err()
}

// misfits returns Q for each target, which is 0 for a constant one.
func (e *evidence) misfits(s *design.Statistics, coef matrix.View) []float64 {
	misfits, moments := make([]float64, s.Targets), s.CrossMoments()
	for t := range misfits {
		misfits[t] = ridge.Misfit(s, t, floats.Dot(coef.Row(t), moments.Row(t)))
	}
	if e.isLabels {
		mean := floats.Sum(misfits) / float64(len(misfits))
		for t := range misfits {
			misfits[t] = mean
		}
	}
	return misfits
}

// backPropagate takes byFeature through the cosines and the frequencies to the length scales.
func (e *evidence) backPropagate(r job.Run, grad []float64, m *unitMap, mean []float64) {
	for i := range e.x.Rows {
		z, byFeature, byPhase := e.block.Row(i), e.byFeature.Row(i), e.byPhase.Row(i)
		for j := range byPhase {
			cos, sin := z[2*j]+mean[2*j], z[2*j+1]+mean[2*j+1]
			byPhase[j] = byFeature[2*j+1]*cos - byFeature[2*j]*sin
		}
		x := e.x.Row(i)
		for k, reach := range e.reaches {
			if math.Abs(x[k]) > reach {
				x[k] = math.Copysign(reach, x[k])
			}
		}
	}
	r.Mul(e.byFrequency, linalg.T(e.x), linalg.N(e.byPhase))
	for k := range grad {
		grad[k] = 0
		for j, slope := range e.byFrequency.Row(k) {
			grad[k] -= slope * m.Dense.Row(j)[k]
		}
	}
}
