package main

import (
	"strings"

	"github.com/rff/rff/benchmarks/internal/projection"
	"github.com/rff/rff/benchmarks/internal/wire"
)

// setUp returns the trial of a problem's method, which may have the prefix wire.Projected.
func setUp(p problem) trial {
	method, projected := strings.CutPrefix(p.method, wire.Projected)
	t := lookUp(methods, method)(p)
	if !projected {
		return t
	}
	call, best := t.call, new(projection.Result)
	t.projected = best
	t.call = func() {
		if r := projection.Run(wire.ProjectedCores, call); best.Work == 0 || r.Projected < best.Projected {
			*best = r
		}
	}
	return t
}
