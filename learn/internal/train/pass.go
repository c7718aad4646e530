package train

import (
	"slices"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// chunkRows is the number of rows that go through a block at a time, within the L1 cache.
const chunkRows = 8 * simd.Tile

// A pass takes batches of rows forward through a network, and back. Its phases are tasks
// for each chunk of rows or each block, and sums across tasks are taken in a fixed order,
// so no bit depends on the number of workers.
//
// Adam takes no notice of a constant factor, so the gradient of the coefficients lacks the
// amplitude, and those of the frequencies, scales and curves lack 2 pi times that.
type pass struct {
	*network
	team *parallel.Team

	// The batch.
	window     *window
	rows       []int32
	masks      []float32 // the dropout's, or all ones
	precisions []float32 // if set, multiply each target's loss
	bend       bool      // whether the curves need their gradient

	offsets []float32 // minus each frequent input's mean, times its scale
	factors []float32 // each input's scale, which is 1 for a rare one
	chunks  []chunk
	work    []blockWork
	// For each chunk and then each block: its share of the outputs, outputs x chunkRows,
	// and of the gradient of the curves' inputs, chunkRows x curveCols.
	outputParts, inputParts []float32
	outputSize, curveCols   int
	ones                    simd.Matrix[float32] // a column, to add the parts up

	prepare, forward, differentiate, gather *parallel.Phase
}

// A chunk is chunkRows rows of the batch.
type chunk struct {
	rows        [chunkRows]row
	x           simd.Matrix[float32] // the dense inputs
	terms       []simd.Term          // the sparse ones
	touched     float32              // keeps fetch's loads from being optimised away
	sum         []float32
	outputs     []simd.Matrix[float32] // of each member, and then their gradient
	knotChanges [][knotRoom]float32    // the gradient of each curve's values
}

// blockWork is the scratch space of a block.
type blockWork struct {
	maskStart  int
	phases     []float32 // of one chunk, or their gradient
	waves      []float32 // of the batch
	transposed simd.Matrix[float32]
	// scaleParts is the block's share of the gradient of the scales, times the scales.
	scaleParts []float32
}

func newPass(n *network, batch int) *pass {
	chunks, outputs := batch/chunkRows, n.targets.outputs
	p := &pass{
		network: n, team: parallel.NewTeam(1), rows: make([]int32, batch),
		offsets: make([]float32, n.frequent),
		factors: slices.Repeat([]float32{1}, n.count()),
		chunks:  make([]chunk, chunks), work: make([]blockWork, len(n.blocks)),
		outputSize: roundUp(outputs*chunkRows, simd.Block), curveCols: simd.ProductCols(len(n.curves)),
		ones: newMatrix(len(n.blocks), 1),
	}
	fill(p.ones.Data, 1)
	p.outputParts = simd.Aligned[float32](chunks * len(n.blocks) * p.outputSize)
	p.inputParts = simd.Aligned[float32](chunks * len(n.blocks) * chunkRows * p.curveCols)
	for i := range p.chunks {
		c := &p.chunks[i]
		c.x, c.knotChanges = newMatrix(chunkRows, n.dense()), make([][knotRoom]float32, len(n.curves))
		c.sum = simd.Aligned[float32](max(p.outputSize, chunkRows*p.curveCols))
		for range n.members {
			c.outputs = append(c.outputs, newMatrix(chunkRows, outputs))
		}
	}
	for b := range p.work {
		p.work[b] = blockWork{
			phases: simd.Aligned[float32](chunkRows * simd.Block), waves: simd.Aligned[float32](batch * 2 * simd.Block),
			transposed: newMatrix(simd.Block, p.curveCols), scaleParts: make([]float32, n.frequent),
		}
	}
	p.prepare, p.forward = parallel.NewPhase(chunks, p.prepareChunk), parallel.NewPhase(len(n.blocks), p.forwardBlock)
	p.differentiate, p.gather = parallel.NewPhase(chunks, p.differentiateChunk), parallel.NewPhase(chunks, p.gatherChunk)
	return p
}

func newMatrix(rows, cols int) simd.Matrix[float32] {
	return rowsOf(simd.Aligned[float32](rows*cols), rows, cols)
}

func fill(s []float32, v float32) {
	for i := range s {
		s[i] = v
	}
}

// runForward leaves the batch's outputs in parts, for collect.
func (p *pass) runForward() {
	scales := p.scales.values
	for i := p.dense(); i < p.frequent; i++ {
		p.offsets[i] = -p.means[i] * scales[i]
		p.factors[i] = scales[i]
	}
	p.team.Run(p.prepare)
	p.team.Run(p.forward)
}

func (p *pass) prepareChunk(_, i int) {
	c, curves, scales := &p.chunks[i], p.curves, p.scales.values
	terms := c.terms[:0]
	c.touched = p.fetch(c.rows[:], p.window, p.rows[i*chunkRows:])
	for r := range c.rows {
		x := c.x.Row(r)
		for j, position := range c.rows[r].positions {
			x[j] = scales[j] * interpolate(&curves[j].values, position)
		}
		x[len(x)-1] = 1
		for _, e := range c.rows[r].entries {
			terms = append(terms, simd.Term{Row: r, Col: int(e.input), Value: e.value * p.factors[e.input]})
		}
	}
	c.terms = terms
}

// rowRange returns rows [i0, i1) of a matrix that is a block wide.
func rowRange(data []float32, i0, i1 int) simd.Matrix[float32] {
	return rowsOf(data[i0*simd.Block:], i1-i0, simd.Block)
}

func (p *pass) forwardBlock(_, b int) {
	w, work, dense := p.blocks[b].frequencies.values, &p.work[b], p.dense()
	if centre := rowRange(w, dense-1, dense); dense < p.frequent {
		simd.ProductT(centre, rowsOf(p.offsets[dense:], p.frequent-dense, 1), rowRange(w, dense, p.frequent), false)
	} else {
		clear(centre.Data)
	}
	for i := range p.chunks {
		simd.Product(rowRange(work.phases, 0, chunkRows), p.chunks[i].x, rowRange(w, 0, dense))
		simd.AddRows(work.phases, p.chunks[i].terms, w, false)
		waves := work.waves[i*chunkRows*2*simd.Block:]
		simd.Waves(waves, work.phases, p.masks[(work.maskStart+i*len(work.phases))%maskPeriod:])
		part := p.outputParts[(i*len(p.blocks)+b)*p.outputSize:]
		for k := range p.targets.outputs {
			simd.WaveDots(part[k*chunkRows:][:chunkRows], waves, p.blocks[b].coef.values[k*2*simd.Block:])
		}
	}
}

// addUp returns the sum of some parts of a size, in the chunk's scratch space.
func (p *pass) addUp(c *chunk, parts []float32, count, size int) []float32 {
	simd.ProductT(rowsOf(c.sum, 1, size), rowsOf(p.ones.Data, count, 1), rowsOf(parts, count, size), false)
	return c.sum
}

// collect sets each member's outputs for a chunk.
func (p *pass) collect(i int) {
	c, each := &p.chunks[i], len(p.blocks)/p.members
	for m, out := range c.outputs {
		sum := p.addUp(c, p.outputParts[(i*len(p.blocks)+m*each)*p.outputSize:], each, p.outputSize)
		for k, bias := range p.biases.values[m*out.Cols:][:out.Cols] {
			for r, v := range sum[k*chunkRows:][:chunkRows] {
				out.Data[r*out.Stride+k] = bias + p.amplitude*v
			}
		}
	}
}

// differentiateChunk leaves the gradient of the batch's mean loss in place of the outputs.
func (p *pass) differentiateChunk(_, i int) {
	p.collect(i)
	c, factor := &p.chunks[i], 1/float32(len(p.rows))
	for _, out := range c.outputs {
		p.targets.gradient(out, c.rows[:], factor)
		for k, precision := range p.precisions {
			for r := range out.Rows {
				out.Data[r*out.Stride+k] *= precision
			}
		}
	}
}

// backwardBlock sets the gradients of a block, and its shares of the others. Those of the rare
// inputs must be 0 beforehand.
func (p *pass) backwardBlock(b int) {
	blk, work, dense := &p.blocks[b], &p.work[b], p.dense()
	w, ofW := blk.frequencies.values, blk.frequencies.gradient
	ofCoef, ofPhases := rowsOf(blk.coef.gradient, p.targets.outputs, 2*simd.Block), rowRange(work.phases, 0, chunkRows)
	clear(ofW[:p.frequent*simd.Block])
	if p.bend {
		for i := range p.curves {
			for j, v := range w[i*simd.Block:][:simd.Block] {
				work.transposed.Data[j*p.curveCols+i] = v
			}
		}
	}
	for i := range p.chunks {
		c, waves := &p.chunks[i], rowsOf(work.waves[i*chunkRows*2*simd.Block:], chunkRows, 2*simd.Block)
		g := c.outputs[p.member(b)]
		simd.ProductT(ofCoef, g, waves, i > 0)
		simd.PhaseGradient(work.phases, g, blk.coef.values, waves.Data)
		simd.ProductT(rowRange(ofW, 0, dense), c.x, ofPhases, true)
		simd.AddRows(ofW, c.terms, work.phases, true)
		if p.bend {
			part := p.inputParts[(i*len(p.blocks)+b)*chunkRows*p.curveCols:]
			simd.Product(rowsOf(part, chunkRows, p.curveCols), ofPhases, work.transposed)
		}
	}
	ofCentre := rowRange(ofW, dense-1, dense)
	if sparse := p.frequent - dense; sparse > 0 {
		simd.ProductT(rowRange(ofW, dense, p.frequent), rowsOf(p.offsets[dense:], 1, sparse), ofCentre, true)
	}
	clear(ofCentre.Data)
	simd.RowDots(work.scaleParts, ofW, w)
	for k := range 2 * ofCoef.Rows {
		clear(ofCoef.Data[k*simd.Block:][blk.used:simd.Block])
	}
}

// gatherChunk carries the gradient of a chunk's inputs back to the knots.
func (p *pass) gatherChunk(_, i int) {
	c, size := &p.chunks[i], chunkRows*p.curveCols
	sum := p.addUp(c, p.inputParts[i*len(p.blocks)*size:], len(p.blocks), size)
	clear(c.knotChanges)
	for r := range c.rows {
		ofInputs := sum[r*p.curveCols:]
		for j, position := range c.rows[r].positions {
			spread(&c.knotChanges[j], position, ofInputs[j])
		}
	}
}

// backwardCurve sets the gradient of a curve, after gather.
func (p *pass) backwardCurve(j int) {
	var sum [knotRoom]float32
	for i := range p.chunks {
		for k, g := range p.chunks[i].knotChanges[j][:len(p.curves[j].mass)] {
			sum[k] += g * p.scales.values[j]
		}
	}
	p.curves[j].backward(&sum)
}

// backwardShared sets the gradients of the scales and biases, after those of the blocks.
func (p *pass) backwardShared() {
	ofScales := p.scales.gradient[:p.frequent]
	clear(ofScales)
	for b := range p.work {
		for i, g := range p.work[b].scaleParts {
			ofScales[i] += g
		}
	}
	for i := range ofScales {
		ofScales[i] /= p.scales.values[i]
	}
	clear(p.biases.gradient)
	for i := range p.chunks {
		for m, g := range p.chunks[i].outputs {
			for k := range g.Cols {
				var sum float32
				for at := k; at < len(g.Data); at += g.Stride {
					sum += g.Data[at]
				}
				p.biases.gradient[m*g.Cols+k] += sum
			}
		}
	}
}
