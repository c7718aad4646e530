package solve

import (
	"errors"
	"fmt"
)

// A status says why an iteration ended.
type status int

const (
	running   status = iota // it has not
	converged               // to its tolerance
	stepLimit               // it has taken all the steps that it may
	stalled                 // rounding keeps it from getting closer
	saturated               // every row is fitted past what float64 can tell, so there is no curvature to step by
)

func (s status) String() string {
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
