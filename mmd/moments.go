package mmd

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/simd"
)

// moments summarise the features z of rows with weights w. Besides their mean they hold
// what removes the bias of its square: each row's product with itself, which has weight w².
//
// All but weight are ratios, so no amount of decay underflows them, and they are centred,
// so features far from 0 lose no digits.
type moments struct {
	weight float64   // Σw; 0 without rows
	mean   []float64 // Σwz / Σw

	diagonal float64   // Σw² / (Σw)², the reciprocal of the effective number of rows
	offset   []float64 // Σw²z / Σw², less mean
	variance float64   // Σw²|z - mean - offset|² / Σw²
}

const (
	leastWeight    = 0x1p-1000 // decay stops short of 0, which stands for no rows
	leastPairShare = 1e-9      // of the weight; a smaller one is mostly rounding
)

// newMoments returns the moments of no rows.
func newMoments(features int) *moments {
	return &moments{mean: make([]float64, features), offset: make([]float64, features)}
}

// momentsOf returns the moments of some features, each row with weight 1.
func momentsOf(r job.Run, f *design.Features) (*moments, error) {
	if err := f.Keep(r, 0); err != nil { // for its Origin
		return nil, err
	}
	mean, squares, err := f.ColumnMoments(r)
	if err != nil {
		return nil, err
	}
	if f.Origin != nil {
		floats.Add(mean, f.Origin)
	}
	n := float64(f.Rows)
	return &moments{weight: n, mean: mean, diagonal: 1 / n, offset: make([]float64, f.Cols), variance: floats.Sum(squares) / n}, nil
}

// merge adds the rows of o, which may be m, by the update of Chan, Golub and LeVeque (1979).
func (m *moments) merge(o *moments) {
	if o.weight == 0 {
		return
	}
	weight := m.weight + o.weight
	mine, theirs := m.weight/weight, o.weight/weight
	diagonal := mine*mine*m.diagonal + theirs*theirs*o.diagonal
	share := theirs * theirs * o.diagonal / diagonal // o's, under the squared weights
	var between float64
	for j := range m.mean {
		step, offsetStep := o.mean[j]-m.mean[j], o.offset[j]-m.offset[j]
		between += (step + offsetStep) * (step + offsetStep)
		m.mean[j] += theirs * step
		m.offset[j] += share*offsetStep + (share-theirs)*step
	}
	m.variance = (1-share)*m.variance + share*o.variance + share*(1-share)*between
	m.weight = weight
	m.diagonal = min(1, diagonal)
}

// decay multiplies every weight by a positive factor.
func (m *moments) decay(factor float64) {
	if m.weight > 0 {
		m.weight = max(m.weight*factor, leastWeight)
	}
}

// hasPairs reports whether pairs of different rows carry more weight than rounding does.
func (m *moments) hasPairs() bool { return m.weight > 0 && 1-m.diagonal > leastPairShare }

// bias is |mean|² less its unbiased form, (|Σwz|² - Σw²|z|²)/((Σw)² - Σw²).
func (m *moments) bias() float64 {
	excess := m.variance + floats.Dot(m.offset, m.offset) + 2*floats.Dot(m.offset, m.mean)
	return excess * m.diagonal / (1 - m.diagonal)
}

// squaredDistance returns the unbiased squared MMD of two moments that have pairs.
func squaredDistance(a, b *moments) (float64, error) {
	distance := floats.Distance(a.mean, b.mean, 2)
	squared := distance*distance - (a.bias() + b.bias())
	if !errs.Finite(squared) {
		return 0, errs.NonFinite("the squares of the features overflow; rescale the data")
	}
	return squared, nil
}

// valid reports whether m could be the moments of so many rows, and so is safe to merge.
func (m *moments) valid(rows int64) bool {
	if rows == 0 {
		return m.weight == 0 && m.diagonal == 0 && m.variance == 0 && simd.Within(m.mean, 0) && simd.Within(m.offset, 0)
	}
	const largest = 4 * design.MaxValue
	n := float64(rows)
	return m.weight > 0 && m.weight <= 2*n && m.diagonal >= 0.5/n && m.diagonal <= 1 &&
		m.variance >= 0 && m.variance <= largest*largest*float64(len(m.mean)) && simd.Within(m.mean, largest) && simd.Within(m.offset, largest)
}
