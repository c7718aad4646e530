package solve

import (
	"errors"
	"fmt"
)

// A goal says where an iteration ends: once the objective, of every target, is within a share tolerance² of its minimum.
type goal struct {
	alpha, tolerance float64
	// scaled multiplies ridge's tolerance by the size of the residuals beside the target's. A nearly exact fit then has more digits.
	scaled bool
	// isCheck says that the parameters are thought to have converged, so that a small true gradient needs no step.
	isCheck bool
}

// A status says why an iteration ended.
type status int

const (
	running   status = iota // it has not
	converged               // to its tolerance
	stepLimit               // it has taken all the steps that it may
	stalled                 // rounding keeps it from getting closer
	saturated               // every row is fitted past what float64 can tell, so there is no curvature to step by
)

// Error makes the status a part of the error of a fit that did not converge.
func (s status) Error() string {
	switch s {
	case running:
		return "it is running"
	case converged:
		return "it converged"
	case stepLimit:
		return "it ran out of steps"
	case stalled:
		return "rounding stopped its progress"
	case saturated:
		return "the classes are separated past the range of float64"
	}
	return fmt.Sprintf("status(%d)", int(s))
}

// errNotConverged is in the error of a fit that ends with any other status than converged.
var errNotConverged = errors.New("did not converge")
