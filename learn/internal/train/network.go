package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A network is an ensemble of members that share their inputs. A member's outputs are
//
//	bias + amplitude * sum_j (a_j cos t_j + b_j sin t_j),  t = 2 pi W (scales * inputs)
//
// over the frequencies of its own blocks, and the ensemble's are their mean.
type network struct {
	*dataset
	curves    []curve
	means     []float32 // of the sparse inputs; they centre those that are not rare
	scales    params    // one for each input that is not rare
	blocks    []block
	members   int
	biases    params // members x outputs
	amplitude float32
	spread    float64 // of the frequencies at the start
}

// A block is simd.Block frequencies with their coefficients. It is the unit of parallel work.
type block struct {
	used int // frequencies; the rest keep coefficients of 0
	// frequencies has a row for each input, in turns. The constant's row is not
	// learned: it centres the sparse inputs.
	frequencies params
	coef        params // a row for each output: a, then b
}

// newNetwork starts at the best constant.
func newNetwork(d *dataset, r recipe, rnd *rand.Rand) *network {
	n := &network{dataset: d, members: r.members, means: slices.Clone(d.means), scales: newParams(d.frequent)}
	n.amplitude = float32(d.hyper.Network.OutputGain / float64(r.frequencies/r.members))
	n.spread = r.bandwidth / math.Sqrt(d.variance) / (2 * math.Pi)
	for i, c := range d.curves {
		n.curves = append(n.curves, newCurve(c, d.mass[i][:len(c.Knots)]))
	}
	for i := range d.frequent {
		n.scales.values[i] = 1
	}
	n.biases = newParams(r.members * d.targets.outputs)
	for m := range r.members {
		copy(n.biases.values[m*d.targets.outputs:], d.targets.prior)
	}
	for b := range parallel.Blocks(r.frequencies, simd.Block) {
		n.blocks = append(n.blocks, n.newBlock(min(simd.Block, r.frequencies-b*simd.Block), rnd))
	}
	return n
}

// newBlock draws the frequencies of Gaussian kernels with length scales over two octaves.
func (n *network) newBlock(used int, rnd *rand.Rand) block {
	b := block{used, newParams(n.count() * simd.Block), newParams(n.targets.outputs * 2 * simd.Block)}
	for j := range used {
		size := n.spread * math.Exp2(2*rnd.Float64()-1)
		for i := range n.count() {
			b.frequencies.values[i*simd.Block+j] = float32(size * rnd.NormFloat64())
		}
	}
	return b
}

// silence sets the frequencies of some sparse inputs to 0. If no training row has them, they stay there.
func (n *network) silence(inputs []int) {
	for _, i := range inputs {
		n.means[i] = 0
		for _, b := range n.blocks {
			clear(b.frequencies.values[i*simd.Block:][:simd.Block])
		}
	}
}

// member returns the member that a block belongs to.
func (n *network) member(block int) int { return block * n.members / len(n.blocks) }

// rowsOf lays a matrix of a given width over data.
func rowsOf(data []float32, rows, cols int) simd.Matrix[float32] {
	return simd.Matrix[float32]{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}
