// Package calibrate turns the scores of a ridge classifier into probabilities, by a link that is
// fitted to held-out scores.
//
// A class's probability is in proportion to exp g(score), for one rising, piecewise linear g. So the highest
// score stays the likeliest class. A straight g is temperature scaling. It must bend where a class is rare, because a
// ridge score estimates 2p - 1, and not the logarithm of p.
package calibrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/learn/internal/solve"
)

// A Link is g, and the doubt that its evidence leaves. It is immutable.
type Link struct {
	knots  []float64 // at least one; they rise
	slopes []float64 // of the segments before, between and after them
	doubt  float64   // the share of the probability that is spread evenly over the classes

	levels []float64 // g at the start of each segment
}

func newLink(knots, slopes []float64, doubt float64) *Link {
	l := &Link{knots: knots, slopes: slopes, doubt: doubt, levels: make([]float64, len(slopes))}
	for j := range knots {
		l.levels[j+1] = l.levels[j] + slopes[j]*l.width(j)
	}
	return l
}

// start is the knot from which a segment is measured. The first runs backwards from it.
func (l *Link) start(segment int) float64 { return l.knots[max(segment-1, 0)] }

// width is the distance from the start of a segment to that of the next, if there is one.
func (l *Link) width(segment int) float64 {
	return l.start(min(segment+1, len(l.knots))) - l.start(segment)
}

// largest bounds scores, knots and slopes, so that g is finite.
const largest = 1e100

// locate returns the segment of a score, and its distance from the start.
func (l *Link) locate(score float64) (segment int, offset float64) {
	for segment < len(l.knots) && score > l.knots[segment] {
		segment++
	}
	return segment, min(max(score, -largest), largest) - l.start(segment)
}

func (l *Link) at(segment int, offset float64) float64 {
	return l.levels[segment] + l.slopes[segment]*offset
}

// Probabilities sets p to those of some scores. A lone score stands against 0 for the first class.
func (l *Link) Probabilities(p, scores []float64) {
	p[0] = 0
	copy(p[len(p)-len(scores):], scores)
	likeliest := floats.MaxIdx(p)
	for k, score := range p {
		p[k] = l.at(l.locate(score))
	}
	solve.Softmax(p, p)
	for k, v := range p { // gonum's assembly would move a caller's p to the heap
		p[k] = (1-l.doubt)*v + l.doubt/float64(len(p))
	}
	if first := floats.MaxIdx(p); first != likeliest { // rounding has tied scores that differ
		p[likeliest] = math.Nextafter(p[first], 1)
	}
}

// Save writes the link.
func (l *Link) Save(out *envelope.Writer) {
	out.Int(int64(len(l.knots)))
	out.Floats(l.knots...)
	out.Floats(l.slopes...)
	out.Floats(l.doubt)
}

// Load reads a link, which is nil if the reader has failed.
func Load(in *envelope.Reader) *Link {
	n := in.Int("the number of knots", 1, math.MaxInt16)
	knots := in.Floats(1, n)
	slopes := in.Floats(1, n+1)
	doubt := in.Float()
	if !in.OK() {
		return nil
	}
	in.Require(slices.IsSorted(knots) && floats.Norm(knots, math.Inf(1)) <= largest, "the link's knots are out of order or of range")
	in.Require(floats.Min(slopes) > 0 && floats.Max(slopes) <= largest, "the link's slopes are out of range")
	in.Require(doubt > 0 && doubt <= 1, "the link's doubt is out of range")
	return newLink(knots, slopes, doubt)
}
