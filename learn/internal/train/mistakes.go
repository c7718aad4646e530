package train

import (
	"maps"
	"math"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/learn/internal/holdout"
)

// An outlying target is either real, as a large customer's is, or a mistake, as a mistyped one is.
// The other columns tell which: a pilot that has not seen a real outlier still ranks its row high,
// and ranks a mistake anywhere.
const (
	// The pilot sees the outliers, and screenRows others.
	screenRows = 4000
	// It is given each outlier as markHeight times the range of the rest beyond their edge. That is
	// enough to be learned, and keeps a wild one from swamping the others.
	markHeight = 3
	// Mistakes' ranks pass for real ones' with a chance of the order of exp(-leastEvidence).
	leastEvidence = 8
	// Once a tail is known to have real outliers, any that ranks in the top highShare is among them.
	highShare = 0.05
)

// findMistakes returns the outliers that nothing predicts, each replaced by the nearest accepted value.
// Real outliers may have outliers of their own, beyond another gap, so it works outwards a gap at a time.
func (p *Problem) findMistakes(r job.Run) (replacements, error) {
	if p.Classes > 0 {
		return nil, nil
	}
	tails, err := p.findOutliers(r.Ctx)
	if err != nil {
		return nil, err
	}
	mistakes := replacements{}
	for len(tails) > 0 {
		s, err := p.screen(r, tails, mistakes)
		if err != nil {
			return nil, err
		}
		for _, t := range tails {
			t.settle(s.predicted(t), mistakes)
		}
		tails = withOutliers(tails)
	}
	return mistakes, nil
}

// settle adds to mistakes the outliers that are not predicted, and accepts the others as far as the next gap.
func (t *tail) settle(predicted map[int]bool, mistakes replacements) {
	var genuine []outlier
	for _, o := range t.outliers {
		if predicted[o.row] {
			genuine = append(genuine, o)
		} else {
			mistakes[o.row] = append(mistakes[o.row], replacement{t.target, t.side * t.edge})
		}
	}
	t.outliers = genuine
	if len(genuine) == 0 {
		return
	}
	t.edge = genuine[0].value
	t.rivals = rowsOfOutliers(t.acceptNear())
}

func rowsOfOutliers(outliers []outlier) []int {
	rows := make([]int, len(outliers))
	for i, o := range outliers {
		rows[i] = o.row
	}
	return rows
}

// A screening is the held-out predictions of a pilot for some rows.
type screening struct {
	problem *Problem
	outputs map[int][]float32
}

// screen cross-validates a pilot on the outliers, their rivals and a sample of the other rows.
func (p *Problem) screen(r job.Run, tails []*tail, mistakes replacements) (screening, error) {
	s := screening{problem: p, outputs: map[int][]float32{}}
	if !slices.ContainsFunc(tails, func(t *tail) bool { return p.groupsAmong(t.outliers) > 1 }) {
		return s, nil // held out, each would leave nothing to learn from
	}
	rnd := stream(p.Seed, mistakeStream)
	rows := random.Prefix(rnd, p.Rows.Len(), min(p.Rows.Len(), screenRows))
	for _, t := range tails {
		rows = slices.Concat(rows, t.rivals, rowsOfOutliers(t.outliers))
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)

	sub, marks, class := p.marked(rows, tails, mistakes)
	encoding, err := sub.encode(r.Ctx, false, r.Workers)
	if err != nil {
		return s, err
	}
	d, err := sub.newDataset(r, encoding, marks)
	if err != nil {
		return s, err
	}
	folds := holdout.NewPopulation(len(rows), class, sub.groups()).Split(leastParts, leastParts, rnd)
	splits, err := d.newSplits(r, folds)
	if err != nil {
		return s, err
	}
	t := &trainer{Problem: sub, run: r, data: d, plan: sub.newPlan(d)}
	pilot := newCrossFit(splits)
	if err := t.crossValidate(pilotJob{pilot, t.plan.pilot(candidate{}), folds.Count}); err != nil {
		return s, err
	}
	pilot.each(func(r *judgedRow) { s.outputs[rows[r.source]] = r.outputs })
	return s, nil
}

// marked returns the problem of some rows, unweighted and at the default effort, with what stands
// in for its outliers and known mistakes, and a class of 1 for each row that has an outlier.
func (p *Problem) marked(rows []int, tails []*tail, mistakes replacements) (sub *Problem, marks replacements, class []int32) {
	sub = &Problem{Rows: p.Rows, Categorical: p.Categorical, Groups: p.Groups, Y: p.Y, Seed: p.Seed}
	sub.Rows.Kept = make([]int, len(rows))
	marks = replacements{}
	for i, row := range rows {
		sub.Rows.Kept[i] = p.Rows.Index(row)
		if known := mistakes[row]; known != nil {
			marks[i] = slices.Clone(known)
		}
	}
	class = make([]int32, len(rows))
	for _, t := range tails {
		mark := t.side * (t.edge + markHeight*(t.edge-t.base))
		for _, o := range t.outliers {
			i, _ := slices.BinarySearch(rows, o.row)
			marks[i] = append(marks[i], replacement{t.target, mark})
			class[i] = 1
		}
	}
	return sub, marks, class
}

// groupsAmong is the number of independent cases that some outliers are.
func (p *Problem) groupsAmong(outliers []outlier) int {
	if p.Groups == nil {
		return len(outliers)
	}
	groups := map[int]bool{}
	for _, o := range outliers {
		groups[p.Groups[p.Rows.Index(o.row)]] = true
	}
	return len(groups)
}

// predicted returns the rows of a tail's outliers that rank higher than chance would have them.
func (s screening) predicted(t *tail) map[int]bool {
	ranks := s.ranks(t)
	evidence, top := berkJones(slices.Sorted(maps.Values(ranks)))
	independentShare := float64(s.problem.groupsAmong(t.outliers)) / float64(len(t.outliers))
	if evidence*independentShare < leastEvidence {
		return nil
	}
	predicted := map[int]bool{}
	for row, rank := range ranks {
		predicted[row] = rank <= max(top, highShare)
	}
	return predicted
}

// ranks returns, for the row of each outlier, the share of its rivals that are predicted as far out.
// For a mistake that is uniform from 0 to 1.
func (s screening) ranks(t *tail) map[int]float64 {
	ranks := map[int]float64{}
	for _, o := range t.outliers {
		ranks[o.row] = 1
	}
	rivals := t.rivals
	if rivals == nil {
		rivals = slices.Collect(maps.Keys(s.outputs))
	}
	var scores []float64
	for _, row := range rivals {
		if outputs := s.outputs[row]; outputs != nil && ranks[row] == 0 {
			scores = append(scores, t.side*float64(outputs[t.target]))
		}
	}
	slices.Sort(scores)
	for _, o := range t.outliers {
		if outputs := s.outputs[o.row]; outputs != nil {
			below, _ := slices.BinarySearch(scores, t.side*float64(outputs[t.target]))
			ranks[o.row] = float64(1+len(scores)-below) / float64(1+len(scores))
		}
	}
	return ranks
}

// berkJones tests whether some of the sorted ranks are too small for a uniform distribution (Berk
// and Jones, 1979). For each it takes the binomial log likelihood ratio of so many lying at or
// under it, and returns the largest, with that rank.
func berkJones(sorted []float64) (evidence, rank float64) {
	total := float64(len(sorted))
	for i, expected := range sorted {
		found := float64(i+1) / total
		if found <= expected {
			continue
		}
		divergence := found * math.Log(found/expected)
		if found < 1 {
			divergence += (1 - found) * math.Log((1-found)/(1-expected))
		}
		if total*divergence > evidence {
			evidence, rank = total*divergence, expected
		}
	}
	return evidence, rank
}
