package train

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

const (
	// curvesPerTask are enough work to repay handing them to a worker.
	curvesPerTask = 8
	// minScale keeps an input that has been shrunk away able to come back.
	minScale = 1e-3
)

// schedule is the share of the peak rate at a step: a linear warm-up, and then a cosine.
func (s *descent) schedule(step int) float64 {
	at := (float64(step) + 0.5) / float64(s.steps)
	return min(at/s.WarmUp, 1) * (1 + math.Cos(math.Pi*at)) / 2
}

// A descent takes gradient steps.
type descent struct {
	*pass
	recipe
	hyper.Network

	rate, decay            float64 // shares of their peaks, the second times the strength
	update, curveUpdate    update
	rare                   *rareUpdates
	stepBlocks, stepCurves *parallel.Phase

	batches batcher
	taken   int // steps
}

// newDescent starts a new network, for the rows that a split does not leave out.
func (d *dataset) newDescent(rec recipe, leftOut split, rnd *rand.Rand) *descent {
	n := newNetwork(d, rec, rnd)
	n.silence(leftOut.unseen)
	s := &descent{pass: newPass(n, rec.batch), recipe: rec, Network: d.hyper.Network}
	s.rare = newRareUpdates(d, rec.batch)
	s.stepBlocks = parallel.NewPhase(len(n.blocks), s.stepBlock)
	s.stepCurves = parallel.NewPhase(parallel.Blocks(len(n.curves), curvesPerTask), s.stepSomeCurves)
	s.masks = newMasks(min(s.Dropout*rec.strength, s.MaxDropout), rnd)
	if len(d.targets.moments) > 1 {
		s.precisions = slices.Repeat([]float32{1}, d.targets.outputs)
	}
	s.batches = batcher{data: d, split: leftOut, rnd: rnd}
	return s
}

// train takes all the steps of some descents, side by side. If the windows take turns in memory, all go through
// each together, so that it is encoded once. A lone descent reports its steps.
func (d *dataset) train(r job.Run, descents ...*descent) error {
	advance := func(turns int) error {
		if len(descents) == 1 {
			return descents[0].advance(r, turns)
		}
		return r.Each("", len(descents), func(r job.Run, i int) error { return descents[i].advance(r, turns) })
	}
	if d.resident() {
		return advance(math.MaxInt)
	}
	for turn := 0; slices.ContainsFunc(descents, (*descent).hasSteps); turn++ {
		if err := d.loadWindow(r, turn%d.windows); err != nil {
			return err
		}
		if err := advance(turn + 1); err != nil {
			return err
		}
	}
	return nil
}

func (s *descent) hasSteps() bool { return s.taken < s.steps }

// advance takes the steps that are left, or those whose rows are in the windows of the first so many turns.
func (s *descent) advance(r job.Run, turns int) error {
	const reports = 100
	s.team = parallel.NewTeam(min(r.Workers, len(s.blocks)))
	defer s.team.Stop()
	for ; s.hasSteps(); s.taken++ {
		s.window = s.batches.next(s.rows, turns)
		if s.window == nil {
			return nil
		}
		err := r.Ctx.Err()
		if s.taken%(1+s.steps/reports) == 0 {
			err = r.Report("train", s.taken, s.steps)
		}
		if err != nil {
			return err
		}
		for b := range s.work {
			s.work[b].maskStart = maskLine * s.batches.rnd.IntN(maskPeriod/maskLine)
		}
		s.step(s.taken)
	}
	return r.Report("train", s.steps, s.steps)
}

func (s *descent) step(step int) {
	s.rate = s.schedule(step)
	s.decay = s.rate * s.strength
	s.update = newUpdate(step + 1)
	s.bend = len(s.curves) > 0 && s.curveInterval > 0 && (step+1)%s.curveInterval == 0
	s.runForward()
	s.team.Run(s.differentiate)
	s.rare.prepare(s.chunks, step+1, s.frequencyStep())
	s.team.Run(s.stepBlocks)
	if s.bend {
		s.curveUpdate = newUpdate((step + 1) / s.curveInterval)
		s.team.Run(s.gather)
		s.team.Run(s.stepCurves)
	}
	s.backwardShared()
	s.followNoise()
	s.update.apply(&s.biases, move{rate: s.rate * s.BiasRate})
	s.update.apply(&s.scales, move{rate: s.rate * s.ScaleRate, decay: s.decay * s.WeightDecay})
	for i, scale := range s.scales.values {
		if scale < minScale {
			s.scales.values[i] = minScale
		}
	}
}

// followNoise moves each target's precision towards the reciprocal of its squared error, as
// its likelihood would, so that a noisy target does not shake the frequencies of a precise one.
func (s *descent) followNoise() {
	const memory, least = 0.95, 1e-3
	for k, precision := range s.precisions {
		var squares float32 // of the gradient, which is the error times the precision over the batch
		for i := range s.chunks {
			g := s.chunks[i].outputs[0]
			for at := k; at < len(g.Data); at += g.Stride {
				squares += g.Data[at] * g.Data[at]
			}
		}
		variance := squares * float32(s.batch) / (precision * precision)
		s.precisions[k] = 1 / (memory/precision + (1-memory)*(variance+least))
	}
}

func (s *descent) frequencyStep() move {
	peak := s.FrequencyRate * s.spread
	return move{rate: s.rate * peak, decay: s.decay * s.WeightDecay, shrink: s.decay * s.Sparsity * peak}
}

func (s *descent) stepBlock(_, b int) {
	s.backwardBlock(b)
	s.update.apply(s.blocks[b].frequencies.rows(0, s.frequent), s.frequencyStep())
	s.rare.apply(&s.blocks[b].frequencies)
	s.update.apply(&s.blocks[b].coef, move{rate: s.rate * s.CoefRate, decay: s.decay * s.WeightDecay})
}

func (s *descent) stepSomeCurves(_, task int) {
	steps := float64(s.curveInterval)
	for j := task * curvesPerTask; j < min(len(s.curves), (task+1)*curvesPerTask); j++ {
		s.backwardCurve(j)
		s.curveUpdate.apply(&s.curves[j].logRises, move{rate: steps * s.rate * s.CurveRate, decay: steps * s.decay * s.CurveDecay})
		s.curves[j].refresh()
	}
}

// maskPeriod is the length of the table that the dropout's masks are cut from.
const maskPeriod = 1 << 14

// maskLine is the alignment of a mask, in elements.
const maskLine = 16

// newMasks returns a periodic table with a share of zeros, whose mean
// is exactly 1 for each frequency, wherever the mask starts.
func newMasks(dropout float64, rnd *rand.Rand) []float32 {
	const lines = maskPeriod / maskLine
	masks := simd.Aligned[float32](maskPeriod + chunkRows*simd.Block)
	dropped := int(dropout * lines)
	fill(masks, lines/float32(lines-dropped))
	if dropped == 0 {
		return masks
	}
	for lane := range maskLine {
		for _, line := range rnd.Perm(lines)[:dropped] {
			masks[line*maskLine+lane] = 0
		}
	}
	copy(masks[maskPeriod:], masks)
	return masks
}

// predict adds the ensemble's outputs for the rows of a window to dst. It writes the centres of the blocks, so one call runs at a time.
func (n *network) predict(ctx context.Context, dst matrix.View, w *window) error {
	p := newPass(n, chunkRows)
	p.window = w
	p.masks = newMasks(0, nil)
	for first := 0; first < dst.Rows; first += chunkRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		used := min(chunkRows, dst.Rows-first)
		for i := range used {
			p.rows[i] = int32(first + i)
		}
		p.runForward()
		p.collect(0)
		for _, out := range p.chunks[0].outputs {
			for i := range used {
				for k, output := range out.Row(i) {
					dst.Row(first + i)[k] += float64(output) / float64(n.members)
				}
			}
		}
	}
	return nil
}
