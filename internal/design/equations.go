package design

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// A Precision is that of the products in some Equations.
type Precision int

const (
	// Exact is float64.
	Exact Precision = iota
	// Rough is float32, in short sums that are added up in float64.
	Rough
)

// RoughRounding bounds the norm of the error in a Rough ZᵀZ, as a share of its trace.
const RoughRounding = 3e-8

// Equations are the normal equations of weighted least squares on the centred rows [z y]. They
// are Statistics whose F x F matrix a solver can only factorise.
type Equations struct {
	Weight         float64   // of all rows
	Origin, Offset []float64 // whose sum is the mean of [z y], as in Statistics
	Diagonal       []float64 // of ZᵀZ, and then of YᵀY

	CrossMoments matrix.View // YᵀZ; the zero View without targets
	Gram         Gram        // ZᵀZ
}

// A Gram is a symmetric matrix, wherever it is held. It is safe for concurrent use.
type Gram interface {
	// Factorise returns the Cholesky factor of the matrix plus shift I, or nil if a pivot is lost in rounding.
	Factorise(r job.Run, shift float64) (Factor, error)
}

// A Factor is L, for a matrix LLᵀ. It is safe for concurrent use.
type Factor interface {
	// Solve replaces each row x of b by (LLᵀ)⁻¹x.
	Solve(r job.Run, b matrix.View) error
	// LogDet returns ln det(LLᵀ).
	LogDet() float64
	// Release frees the factor.
	Release()
}

// Equations returns those of the data, in one pass. Values that a Rough precision cannot hold
// are no error: they leave a Gram that is not finite, or is poor, which the solver finds out.
func (d Data) Equations(r job.Run, p Precision) (*Equations, error) {
	if err := CheckStatistics(d.Cols, d.Targets.Cols); err != nil {
		return nil, err
	}
	s := NewStatistics(d.Cols, d.Targets.Cols)
	if err := s.gather(r, d, p); err != nil {
		return nil, err
	}
	return s.Equations(), nil
}

// Equations returns those of the statistics, whose memory they share.
func (s *Statistics) Equations() *Equations {
	e := &Equations{Weight: s.Weight, Origin: s.Origin, Offset: s.Offset, Gram: NewGram(s.Gram())}
	for j := range s.Features {
		e.Diagonal = append(e.Diagonal, s.Cross.Row(j)[j])
	}
	e.Diagonal = append(e.Diagonal, s.Squares...)
	if s.Targets > 0 {
		e.CrossMoments = s.Cross.Slice(s.Features, s.Cross.Rows, 0, s.Features)
	}
	return e
}

// Features is F.
func (e *Equations) Features() int { return len(e.Diagonal) - e.CrossMoments.Rows }

// Mean returns that of the rows [z y].
func (e *Equations) Mean() []float64 {
	return floats.AddTo(make([]float64, len(e.Origin)), e.Origin, e.Offset)
}

// Trace returns that of ZᵀZ.
func (e *Equations) Trace() (sum float64) {
	for _, squares := range e.Diagonal[:e.Features()] {
		sum += squares
	}
	return sum
}

// hostGram is a Gram in the CPU's memory.
type hostGram struct {
	lower matrix.View

	mu    sync.Mutex
	spare []matrix.View // of released factors, for the next
}

// NewGram returns the Gram whose lower triangle is given, and shares its memory.
func NewGram(lower matrix.View) Gram { return &hostGram{lower: lower} }

func (g *hostGram) Factorise(r job.Run, shift float64) (Factor, error) {
	l, ok := r.CholeskyInto(g.takeSpare(), g.lower, shift)
	factor := hostFactor{l, g}
	if err := r.Ctx.Err(); err != nil || !ok {
		factor.Release()
		return nil, err
	}
	return factor, nil
}

func (g *hostGram) takeSpare() (spare matrix.View) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := len(g.spare) - 1; last >= 0 {
		spare, g.spare = g.spare[last], g.spare[:last]
	}
	return spare
}

type hostFactor struct {
	l    matrix.View
	gram *hostGram
}

func (f hostFactor) Solve(r job.Run, b matrix.View) error {
	r.Solve(b, f.l)
	return r.Ctx.Err()
}

func (f hostFactor) LogDet() float64 { return linalg.LogDet(f.l) }

func (f hostFactor) Release() {
	f.gram.mu.Lock()
	defer f.gram.mu.Unlock()
	f.gram.spare = append(f.gram.spare, f.l)
}
