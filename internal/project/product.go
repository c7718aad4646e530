package project

import (
	"errors"
	"math"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// NewProduct returns the product of the job's features with coef, which is outputs x F.
// With single it computes in float32, and is ErrUnsupported if a parameter overflows there.
func NewProduct(job *Job[float64], coef matrix.View, single bool) (maps.Product, error) {
	if !single {
		return newProduct(*job, coef), nil
	}
	// The sum of a row's magnitudes bounds a Fourier model. Amplitudes are up to 40 times a coefficient.
	bound := math.MaxFloat32 / 64 / float64(coef.Cols)
	fits := job.f32.guard().refusal == nil && (job.angular || simd.Within(job.Bias, math.MaxFloat32/2))
	for k := range coef.Rows {
		fits = fits && simd.Within(coef.Row(k), bound)
	}
	if !fits {
		return nil, errs.Unsupported("the model's weights or coefficients overflow in float32")
	}
	narrow := Job[float32]{
		Projection: job.Projection, Act: simd.NewActivation[float32](job.Act.Op, job.Act.Scale()), NoBias: job.NoBias, BLAS: job.BLAS,
	}
	if then := job.Then; then != nil {
		narrow.Then = func(t float32) float32 { return float32(then(float64(t))) }
	}
	return newProduct(narrow, coef), nil
}

// A product multiplies features by coefficients, and stores no more of them than stays
// in cache. It takes a block of rows through one chunk of W after another. The chunks are
// fixed, so that a row's terms are added in the same order in any batch.
type product[T simd.Float] struct {
	job     Job[T]
	outputs int
	rows    int // in a block

	cosines *simd.CosineSum[T] // if set, it replaces the rest

	chunk int   // rows of W
	strip int   // rows of x whose features are held at once
	coef  [][]T // of each chunk, as simd.Dots takes them
}

// Sizes in bytes: of a row's features in one chunk, of the weights and coefficients
// that stay in the L2 cache, and of the most that a block's inputs or outputs may take.
const (
	chunkBytes = 2 << 10
	cacheBytes = 256 << 10
	blockBytes = 4 << 20
)

func newProduct[T simd.Float](job Job[T], coef matrix.View) *product[T] {
	size := elementBytes[T]()
	p := &product[T]{job: job, outputs: coef.Rows}
	p.rows = min(job.plan().rows, max(1, blockBytes/size/max(job.In, p.outputs)))
	if job.Act.Op == simd.CosSin && p.outputs == 1 {
		coef = p.foldSines(coef.Row(0))
	}
	dense := job.Structured == nil && job.fused()
	if dense && p.job.Act.Op == simd.Cos && p.outputs == 1 {
		amplitudes := make([]float64, job.Out)
		for j, c := range coef.Row(0) {
			amplitudes[j] = c * job.Act.Scale()
		}
		p.cosines = simd.NewCosineSum(job.packed(), p.job.bias(), amplitudes)
		return p
	}

	width := p.job.Act.Op.Width()
	p.chunk, p.strip = chunkBytes/size/width, 6
	switch {
	case job.Structured != nil:
		p.chunk = job.Structured.chunk()
	case !dense || (job.In+width*p.outputs)*p.chunk*size > cacheBytes:
		p.strip = p.rows // so that more rows pay for fetching them
	}
	for j := 0; j < coef.Cols; j += p.chunk * width {
		n := min(p.chunk*width, coef.Cols-j)
		depth := roundUp(n, simd.DotDepth)
		part := simd.Aligned[T](roundUp(p.outputs, simd.DotRows) * depth)
		for k := range p.outputs {
			simd.Convert(part[k*depth:], coef.Row(k)[j:j+n])
		}
		p.coef = append(p.coef, part)
	}
	return p
}

// foldSines turns the job into one with a cosine alone for each frequency, by
// a cos t + b sin t = hypot(a, b) cos(t - atan2(b, a)), and returns its coefficients.
func (p *product[T]) foldSines(pairs []float64) matrix.View {
	job := &p.job
	amplitudes, phases := matrix.New(1, job.Out), simd.Aligned[T](job.Out)
	copy(phases, job.bias())
	for j := range phases {
		a, b := pairs[2*j], pairs[2*j+1]
		amplitudes.Data[j] = math.Hypot(a, b)
		phases[j] -= T(math.Atan2(b, a) * job.unit())
	}
	job.Act, job.phases = simd.NewActivation[T](simd.Cos, job.Act.Scale()), phases
	return amplitudes
}

func roundUp(n, multiple int) int { return parallel.Blocks(n, multiple) * multiple }

// convert copies src to dst, which has its shape.
func convert[To, From simd.Float](dst simd.Matrix[To], src simd.Matrix[From]) {
	if n := src.Rows * src.Cols; dst.Stride == dst.Cols && src.Stride == src.Cols {
		simd.Convert(dst.Data[:n], src.Data[:n])
		return
	}
	for i := range src.Rows {
		simd.Convert(dst.Row(i), src.Row(i))
	}
}

// Apply implements maps.Product.
func (p *product[T]) Apply(dst, x matrix.View) error {
	s := p.job.borrow()
	defer p.job.release(s)
	for i := 0; i < x.Rows; i += p.rows {
		end := min(i+p.rows, x.Rows)
		if err := p.block(dst.Slice(i, end, 0, p.outputs), x.Slice(i, end, 0, x.Cols), s); err != nil {
			return errs.Shift(err, i)
		}
	}
	return nil
}

func (p *product[T]) block(dst, x matrix.View, s *scratch[T]) error {
	in, err := p.input(x, s)
	if err != nil {
		return err
	}
	var out simd.Matrix[T]
	if p.cosines != nil {
		out = matrix.Reuse(&s.outputs, x.Rows, 1)
		p.cosines.Apply(out.Data, in, matrix.Reuse(&s.features, x.Rows, simd.TotalsPerRow).Data)
	} else {
		out = matrix.Reuse(&s.outputs, x.Rows, roundUp(p.outputs, simd.DotRows))
		clear(out.Data[:out.Rows*out.Cols])
		out.Cols = p.outputs
		if err := p.addChunks(out, in, s); err != nil {
			return err
		}
	}
	convert(dst, out)
	return nil
}

// input returns x in the product's precision, once the guard has passed it.
func (p *product[T]) input(x matrix.View, s *scratch[T]) (simd.Matrix[T], error) {
	in, same := any(x).(simd.Matrix[T])
	if !same {
		in = matrix.Reuse(&s.narrowed, x.Rows, x.Cols)
		convert(in, x)
	}
	err := checkBlock(p.job.forms().guard(), in)
	if err == nil {
		return in, nil
	}
	if cell := (*errs.CellError)(nil); errors.As(err, &cell) {
		cell.Value = x.Row(cell.Row)[cell.Col] // as it was given, and not narrowed to an infinity
	}
	return in, err
}

func (p *product[T]) addChunks(out, x simd.Matrix[T], s *scratch[T]) error {
	job := &p.job
	for c, coef := range p.coef {
		j0, j1 := c*p.chunk, min((c+1)*p.chunk, job.Out)
		n := (j1 - j0) * job.Act.Op.Width()
		depth := roundUp(n, simd.DotDepth)
		// A stride past the power of two spreads the rows over the cache's sets.
		features := matrix.Reuse(&s.features, min(p.strip, x.Rows), depth+simd.DotDepth)
		for i := range features.Rows {
			clear(features.Row(i)[n:depth])
		}
		for i := 0; i < x.Rows; i += p.strip {
			end := min(i+p.strip, x.Rows)
			if err := job.features(features.Slice(0, end-i, 0, n), x.Slice(i, end, 0, x.Cols), j0, j1, s); err != nil {
				return errs.Shift(err, i)
			}
			sums := out
			sums.Rows, sums.Data = end-i, out.Data[i*out.Stride:]
			simd.Dots(sums, features.Slice(0, end-i, 0, depth), coef)
		}
	}
	return nil
}
