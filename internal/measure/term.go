package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/special"
	"github.com/rff/rff/internal/spectral"
)

// A term is a built-in kernel, or a part of one, as steps on a tile of pairs. A basic
// kernel is a vector metric, and then a function of that.
type term struct {
	spectral.Structure // Scales is nil where gain stands for it

	law   spectral.Law
	parts []*term
	gain  float64 // multiplies the metric
	cost  float64 // of a pair, in multiply-adds
	tame  bool    // no scale is past tameBound
}

// scalarCost is roughly that of a function that has no vector routine, in multiply-adds.
const scalarCost = 200

// newTerm returns nil if the terms would hold more than room values. Each has a scale
// for every column, which the law need not have.
func newTerm(l spectral.Law, room *int) *term {
	t := &term{Structure: spectral.StructureOf(l), law: l, gain: 1}
	if *room -= len(t.Scales) + 32; *room < 0 {
		return nil
	}
	t.tame, t.cost = simd.Within(t.Scales, tameBound) && t.Shape <= tameBound, float64(2*len(t.Scales)+16)
	for _, part := range t.Parts {
		p := newTerm(part, room)
		if p == nil {
			return nil
		}
		t.parts, t.cost, t.tame = append(t.parts, p), t.cost+p.cost, t.tame && p.tame
	}
	switch {
	case t.Kind == spectral.Gaussian || t.closedMatern():
		// One scale for all columns can wait until they are summed. These kernels
		// are 0 where the unscaled sum overflows, and 1 where it underflows.
		if scale := t.Scales[0]; t.tame && scale >= 1/tameBound && floats.Min(t.Scales) == floats.Max(t.Scales) {
			t.Scales, t.gain = nil, scale*scale
		}
	case t.Kind == spectral.Periodic:
		t.cost += scalarCost * float64(len(t.Scales))
	case t.Kind == spectral.Matern, t.Kind == spectral.RationalQuadratic, t.Kind == spectral.Cosine:
		t.cost += scalarCost
	}
	return t
}

func (t *term) closedMatern() bool {
	return t.Kind == spectral.Matern && (t.Shape == 0.5 || t.Shape == 1.5 || t.Shape == 2.5)
}

// fill sets dst[i][j] to the term's value for row i of x and row first+j of p.
// Composites take their scratch from the given level on.
func (t *term) fill(dst, x matrix.View, p *Prepared, first int, s *scratch, level int) {
	metric := simd.SquaredEuclidean
	switch t.Kind {
	case spectral.Sum, spectral.Product:
		t.combine(dst, x, p, first, s, level)
		return
	case spectral.Periodic:
		if t.Shape > maxSharpness {
			t.evalEach(dst, x, p, first, s)
		} else {
			t.periodic(dst, x, p, first, s)
		}
		return
	case spectral.Laplacian:
		metric = simd.Manhattan
	case spectral.Cauchy:
		metric = simd.CauchyProduct
	case spectral.Gaussian, spectral.Matern, spectral.RationalQuadratic:
	default:
		t.evalEach(dst, x, p, first, s)
		return
	}
	p.points.Distances(dst, x, first, metric, t.Scales)
	for i := range dst.Rows {
		t.profile(dst.Row(i))
	}
}

func (t *term) evalEach(dst, x matrix.View, p *Prepared, first int, s *scratch) {
	for i := range x.Rows {
		s.row = append(s.row[:0], x.Row(i)...)
		for j := range dst.Cols {
			dst.Row(i)[j] = t.law.Eval(s.row, p.y.Row(first+j))
		}
	}
}

// maxSharpness is the largest 1/LengthScale of a Periodic kernel on vector sines. Their
// error near 0 is 2e-16, not a share of the sine, and the kernel's is the sharpness times that.
const maxSharpness = 16

var cosSin = simd.NewActivation[float64](simd.CosSin, 1)

// periodic sums the squared sines a column at a time.
func (t *term) periodic(dst, x matrix.View, p *Prepared, first int, s *scratch) {
	room := matrix.Reuse(&s.row, 3, dst.Cols).Data
	turns, pairs := room[:dst.Cols], room[dst.Cols:]
	for i := range x.Rows {
		out := dst.Row(i)
		clear(out)
		for k, scale := range t.Scales {
			if scale == 0 {
				continue
			}
			v, column := x.Row(i)[k], p.y.Data[first*p.y.Stride+k:]
			for j := range turns {
				turns[j] = math.Abs(v-column[j*p.y.Stride]) * scale / 2
			}
			cosSin.Apply(pairs, turns, nil, nil)
			for j := range out {
				out[j] += pairs[2*j+1] * pairs[2*j+1]
			}
		}
		simd.Exp(out, out, -2*t.Shape*t.Shape)
	}
}

// profile turns metrics into values of the kernel.
func (t *term) profile(row []float64) {
	switch {
	case t.Kind == spectral.Gaussian:
		simd.Exp(row, row, -t.gain/2)
	case t.Kind == spectral.Laplacian:
		simd.Exp(row, row, -1)
	case t.Kind == spectral.Cauchy:
		simd.Reciprocal(row, row)
	case t.closedMatern():
		simd.Matern(row, row, t.gain, t.Shape)
	case t.Kind == spectral.Matern:
		for j, square := range row {
			if !math.IsNaN(square) {
				row[j] = special.Matern(t.Shape, math.Sqrt(square))
			}
		}
	default: // RationalQuadratic
		for j, square := range row {
			row[j] = math.Log1p(square / 2 / t.Shape)
		}
		simd.Exp(row, row, -t.Shape)
	}
}

// combine fills dst for a Sum or a Product, in the order of the law's Eval.
func (t *term) combine(dst, x matrix.View, p *Prepared, first int, s *scratch, level int) {
	if level == len(s.levels) {
		s.levels = append(s.levels, nil)
	}
	values, total := matrix.Reuse(&s.levels[level], dst.Rows, dst.Cols), 0.0
	for m, part := range t.parts {
		part.fill(values, x, p, first, s, level+1)
		for i := range dst.Rows {
			switch out, in := dst.Row(i), values.Row(i); {
			case t.Kind == spectral.Sum:
				if m == 0 {
					clear(out)
				}
				for j, v := range in {
					out[j] += t.Weights[m] * v
				}
			case m == 0:
				copy(out, in)
			default:
				for j, v := range in {
					out[j] *= v
				}
			}
		}
		if t.Kind == spectral.Sum {
			total += t.Weights[m]
		}
	}
	for i := 0; t.Kind == spectral.Sum && total != 1 && i < dst.Rows; i++ { // so that k(x, x) is exactly 1
		for j := range dst.Row(i) {
			dst.Row(i)[j] /= total
		}
	}
}
