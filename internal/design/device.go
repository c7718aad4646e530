package design

import (
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// A Device is one fit's use of a GPU: the one seam between the solvers and the card. It gives
// what dense Features give on the CPU, with the same errors, and is safe for concurrent use.
type Device interface {
	// Keep holds on the card as much of the rows as is worth it, and records that in f.OnDevice. It changes no result.
	Keep(r job.Run, f *Features) error
	// Pass is Features.Pass, in float64.
	Pass(r job.Run, f *Features, sum, parameters matrix.View, visit func(part, first int, scores matrix.View)) error
	// Equations is Data.Equations. The Gram stays on the card.
	Equations(r job.Run, d Data, p Precision) (*Equations, error)
	// Gram copies a lower triangle to the card.
	Gram(r job.Run, lower matrix.View) (Gram, error)
	// End frees all that the fit has taken, whether or not it was released.
	End()
}

// A Lender lends a Device to each fit. Its method is not exported, so that the public types which have it show nothing of it.
type Lender interface{ lend() (Device, error) }

// Lend is a function as a Lender, for a public type to embed.
type Lend func() (Device, error)

func (l Lend) lend() (Device, error) {
	if l == nil {
		return nil, errs.Parameter("the Device is a zero value; get one from cuda.Open")
	}
	return l()
}

// Borrow returns a Device, which the caller must End.
func Borrow(l Lender) (Device, error) {
	if err := errs.NotNil("the Device", l); err != nil {
		return nil, err
	}
	return l.lend()
}
