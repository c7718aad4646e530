package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
)

// A probe is a function with some rows at which it has been evaluated.
type probe struct {
	*Function
	targets *targets
	wave    *simd.Activation[float64]
	turns   matrix.View // the transpose of Frequencies, in turns

	weights                  []float64
	encoded, phases, outputs matrix.View
}

// Importance returns the share of each column in the variance of f: the mean squared change
// in its standardised outputs, or probabilities, when the column takes its value from another
// row. That is Sobol's total index by Jansen's estimator. If f is constant, the shares are equal.
func (p *Problem) Importance(ctx context.Context, f *Function) ([]float64, error) {
	t, err := newTargets(p)
	if err != nil {
		return nil, err
	}
	pr, err := newProbe(p, t, f)
	if err != nil {
		return nil, err
	}
	columns, shares := f.Encoding.Columns, make([]float64, f.Encoding.Inputs)
	starts := []int{0}
	for k := range columns {
		starts = append(starts, starts[k]+columns[k].Width())
	}
	if err := parallel.For(p.Workers, len(columns), func(k int) error {
		shares[columns[k].Index] = pr.change(starts[k], starts[k+1])
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	if floats.Sum(shares) == 0 {
		floats.AddConst(1, shares)
	}
	total := floats.Sum(shares)
	for j := range shares {
		shares[j] /= total
	}
	return shares, nil
}

func newProbe(p *Problem, t *targets, f *Function) (*probe, error) {
	count, width := f.Frequencies.Rows, f.Frequencies.Cols
	const cells, leastRows, mostRows = 1 << 13, 256, 1024
	rows := min(p.Rows.Len(), max(leastRows, min(mostRows, cells/max(1, len(f.Encoding.Columns)))))
	pr := &probe{
		Function: f, targets: t, wave: simd.NewActivation[float64](simd.CosSin, 1/math.Sqrt(float64(count))),
		turns: matrix.New(width, count), encoded: matrix.New(rows, width),
		phases: matrix.New(rows, count), outputs: matrix.New(rows, t.outputs),
	}
	var reader table.Reader
	for k, i := range random.Prefix(random.Seeded(p.Seed), p.Rows.Len(), rows) {
		values, _, err := reader.Row(p.Rows.Source, p.Rows.Index(i))
		if err != nil {
			return nil, err
		}
		f.Encoding.Row(pr.encoded.Row(k), values)
		pr.weights = append(pr.weights, t.weight(p.Rows.Index(i)))
	}
	simd.Transpose(pr.turns, f.Frequencies, 1/(2*math.Pi))
	linalg.Serial.Mul(pr.phases, linalg.N(pr.encoded), linalg.N(pr.turns))
	features := make([]float64, 2*count)
	for i := range rows {
		pr.evaluate(pr.outputs.Row(i), features, pr.phases.Row(i))
	}
	return pr, nil
}

// evaluate sets out to the standardised outputs, or the probabilities, at some phases.
func (pr *probe) evaluate(out, features, phases []float64) {
	pr.wave.Apply(features, phases, nil, nil)
	for k := range out {
		out[k] = floats.Dot(pr.Coef.Row(k), features)
		if _, deviation := pr.targets.units(k); pr.targets.classes > 0 {
			out[k] += pr.Intercepts[k]
		} else if deviation > 0 {
			out[k] /= deviation
		}
	}
	if pr.targets.classes == 2 {
		out[0] = 1 / (1 + math.Exp(-out[0]))
	} else if pr.targets.classes > 2 {
		floats.AddConst(-floats.LogSumExp(out), out)
		simd.Exp(out, out, 1)
	}
}

// change sums the squared changes in the outputs when each row takes the encoded
// columns [lo, hi) from the next row.
func (pr *probe) change(lo, hi int) (sum float64) {
	var phases, features, out []float64
	for i, weight := range pr.weights {
		own, other := pr.encoded.Row(i)[lo:hi], pr.encoded.Row((i + 1) % len(pr.weights))[lo:hi]
		if slices.Equal(own, other) {
			continue
		}
		phases = append(phases[:0], pr.phases.Row(i)...)
		for j := range own {
			if own[j] != other[j] {
				floats.AddScaled(phases, other[j]-own[j], pr.turns.Row(lo+j))
			}
		}
		pr.evaluate(matrix.Reuse(&out, 1, pr.outputs.Cols).Data, matrix.Reuse(&features, 1, pr.Coef.Cols).Data, phases)
		floats.Sub(out, pr.outputs.Row(i))
		sum += weight * floats.Dot(out, out)
	}
	return sum
}
