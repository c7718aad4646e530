package train

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/internal/tablegrids"
	"github.com/rff/rff/learn/internal/binned"
)

// Grids are the part of a model that random binning adds to its Function: Coef times the features of Map.
type Grids struct {
	Map  *tablegrids.Map
	Coef matrix.View
}

// A blend is grids that have been fitted beside a Function. Without any it leaves the Function as it is.
type blend struct {
	*binned.Result // or nil
	targets        *targets
	splits         *splits // that the grids were judged on
}

// function returns what the blend keeps of a calibrated function. It also takes the grids' constant.
func (b blend) function(f Function) Function {
	if b.Result == nil {
		return f
	}
	coef := matrix.Clone(f.Coef)
	intercepts := make([]float64, coef.Rows)
	for k, weight := range b.Weights {
		mean, deviation := b.targets.units(k)
		floats.Scale(1-weight, coef.Row(k))
		intercepts[k] = f.Intercepts[k] + weight*(mean+deviation*float64(b.targets.prior[k])-f.Intercepts[k])
	}
	return Function{f.Encoding, f.Frequencies, coef, intercepts}
}

// grids returns the rest of the blend, in the targets' own units, or nil.
func (b blend) grids() *Grids {
	if b.Result == nil {
		return nil
	}
	m, shares := b.Model.Map, b.Model.Shares
	coef := matrix.New(shares.Cols, shares.Rows)
	for k, weight := range b.Weights {
		_, deviation := b.targets.units(k)
		factor := weight * deviation / m.Value()
		for cell := range shares.Rows {
			coef.Row(k)[cell] = factor * shares.Row(cell)[k]
		}
	}
	return &Grids{m, coef}
}

// blendScores turns the function's scores for the held-out rows into the blend's.
func (t *trainer) blendScores(scores matrix.View, judged *crossFit) error {
	b := t.blend
	if b.Result == nil {
		return nil
	}
	const rowsPerTask = 256
	rows := judged.folds.HeldOut()
	return parallel.For(t.run.Workers, parallel.Blocks(len(rows), rowsPerTask), func(task int) error {
		var probes []*gridProbe
		for fold := range b.OfFold {
			probes = append(probes, b.probe(fold, 1))
		}
		var reader table.Reader
		for i := task * rowsPerTask; i < min((task+1)*rowsPerTask, len(rows)); i++ {
			values, _, err := reader.Row(t.Rows.Source, t.Rows.Index(rows[i]))
			if err != nil {
				return err
			}
			fold := judged.folds.Of[rows[i]]
			g := probes[fold]
			g.setOwn(0, values)
			for k, weight := range b.Weights {
				score := &scores.Row(i)[k]
				*score += weight*(float64(judged.priors[fold][k])-*score) + g.scores.Row(0)[k]
			}
		}
		return t.run.Ctx.Err()
	})
}

// A gridProbe has what one fold's grids add to the scores of some rows, each of which is paired with another.
type gridProbe struct {
	weights []float64
	shares  matrix.View
	swapper *tablegrids.Swapper
	pairs   []*tablegrids.Pair
	scores  matrix.View
}

// wholeTable stands for a fold where the grids of all rows are meant.
const wholeTable = -1

// probe returns one with room for so many pairs, or nil if there are no grids.
func (b blend) probe(fold, pairs int) *gridProbe {
	if b.Result == nil {
		return nil
	}
	model := b.Model
	if fold != wholeTable {
		model = b.OfFold[fold]
	}
	g := &gridProbe{weights: b.Weights, shares: model.Shares, swapper: model.Map.NewSwapper(), scores: matrix.New(pairs, len(b.Weights))}
	for range pairs {
		g.pairs = append(g.pairs, g.swapper.NewPair())
	}
	return g
}

// setOwn takes the i-th pair's own row, and sets its scores.
func (g *gridProbe) setOwn(i int, values []float64) {
	scores := g.scores.Row(i)
	clear(scores)
	for _, cell := range g.swapper.SetOwn(g.pairs[i], values) {
		g.add(scores, cell, 1)
	}
}

// swapped sets scores to those of the i-th pair's own row with one column from the other, and reports whether it changes any cell.
func (g *gridProbe) swapped(scores []float64, i, column int) (moved bool) {
	copy(scores, g.scores.Row(i))
	g.swapper.Swap(g.pairs[i], column, func(from, to int32) {
		g.add(scores, from, -1)
		g.add(scores, to, 1)
		moved = true
	})
	return moved
}

func (g *gridProbe) add(scores []float64, cell int32, sign float64) {
	if cell == grids.None {
		return
	}
	for k, share := range g.shares.Row(int(cell)) {
		scores[k] += sign * g.weights[k] * share
	}
}
