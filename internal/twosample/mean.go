package twosample

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/simd"
)

// A Mean summarises the features z of rows with weights w. Besides their mean it holds
// what removes the bias of its square: each row's product with itself, which has weight w².
//
// All but Weight are ratios, so no amount of decay underflows them, and they are centred,
// so features far from 0 lose no digits.
type Mean struct {
	Weight float64   // Σw; 0 without rows
	Mean   []float64 // Σwz / Σw

	Diagonal float64   // Σw² / (Σw)², the reciprocal of the effective number of rows
	Offset   []float64 // Σw²z / Σw², less Mean
	Variance float64   // Σw²|z - Mean - Offset|² / Σw²
}

// NewMean returns the Mean of no rows.
func NewMean(features int) *Mean {
	return &Mean{Mean: make([]float64, features), Offset: make([]float64, features)}
}

// MeanOf returns the Mean of some features, each row with weight 1.
func MeanOf(r job.Run, f *design.Features) (*Mean, error) {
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
	return &Mean{Weight: n, Mean: mean, Diagonal: 1 / n, Offset: make([]float64, f.Cols), Variance: floats.Sum(squares) / n}, nil
}

// Merge adds the rows of o, which may be m, by the update of Chan, Golub and LeVeque (1979).
func (m *Mean) Merge(o *Mean) {
	if o.Weight == 0 {
		return
	}
	weight := m.Weight + o.Weight
	mine, theirs := m.Weight/weight, o.Weight/weight
	diagonal := mine*mine*m.Diagonal + theirs*theirs*o.Diagonal
	share := theirs * theirs * o.Diagonal / diagonal // o's, under the squared weights
	var between float64
	for j := range m.Mean {
		step, offsetStep := o.Mean[j]-m.Mean[j], o.Offset[j]-m.Offset[j]
		between += (step + offsetStep) * (step + offsetStep)
		m.Mean[j] += theirs * step
		m.Offset[j] += share*offsetStep + (share-theirs)*step
	}
	m.Variance = (1-share)*m.Variance + share*o.Variance + share*(1-share)*between
	m.Weight, m.Diagonal = weight, min(1, diagonal)
}

// Decay multiplies every weight by a positive factor.
func (m *Mean) Decay(factor float64) {
	if m.Weight > 0 {
		m.Weight = max(m.Weight*factor, 0x1p-1000)
	}
}

// HasPairs reports whether pairs of different rows carry more weight than rounding does.
func (m *Mean) HasPairs() bool { return m.Weight > 0 && 1-m.Diagonal > 1e-9 }

// bias is |Mean|² less its unbiased form, (|Σwz|² - Σw²|z|²)/((Σw)² - Σw²).
func (m *Mean) bias() float64 {
	excess := m.Variance + floats.Dot(m.Offset, m.Offset) + 2*floats.Dot(m.Offset, m.Mean)
	return excess * m.Diagonal / (1 - m.Diagonal)
}

// SquaredDistance returns the unbiased squared MMD of two Means that have pairs.
func SquaredDistance(a, b *Mean) (float64, error) {
	distance := floats.Distance(a.Mean, b.Mean, 2)
	squared := distance*distance - (a.bias() + b.bias())
	if !errs.Finite(squared) {
		return 0, errs.NonFinite("the squares of the features overflow; rescale the data")
	}
	return squared, nil
}

// Valid reports whether m could be the Mean of so many rows, and so is safe to merge.
func (m *Mean) Valid(rows int64) bool {
	if rows == 0 {
		return m.Weight == 0 && m.Diagonal == 0 && m.Variance == 0 && simd.Within(m.Mean, 0) && simd.Within(m.Offset, 0)
	}
	const largest = 4 * design.MaxValue
	n := float64(rows)
	return m.Weight > 0 && m.Weight <= 2*n && m.Diagonal >= 0.5/n && m.Diagonal <= 1 &&
		m.Variance >= 0 && m.Variance <= largest*largest*float64(len(m.Mean)) && simd.Within(m.Mean, largest) && simd.Within(m.Offset, largest)
}
