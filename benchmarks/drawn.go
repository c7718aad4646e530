package main

// This file has what the jobs share in which each contestant draws a map of its own.

import (
	"math"

	"github.com/rff/rff/benchmarks/internal/harness"
)

// fitAndTransform returns the entries "NAME fit" and "NAME transform" of the map that e describes.
func fitAndTransform(e harness.Entry) []harness.Entry {
	fit := e
	fit.Name += " fit"
	fit.Method = "draw"
	transform := e
	transform.Name += " transform"
	transform.Method = "drawn map"
	return []harness.Entry{fit, transform}
}

// totalSeconds is the time of both entries of fitAndTransform.
func totalSeconds(results map[string]harness.Result, name string) float64 {
	return results[name+" fit"].Seconds + results[name+" transform"].Seconds
}

// smallestSize returns the least even size, in steps of about 9%, at which an entry's
// error is at most target, or 0 if the largest has more. It takes the error to fall with the size.
func (s *jobRun) smallestSize(p *harness.Problem, e harness.Entry, target float64, least, most int) (int, error) {
	var untried []int // descending
	for n := most / 2; 2*n >= least; n -= 1 + n/12 {
		untried = append(untried, 2*n)
	}
	smallest := 0
	next := 0 // the largest goes first, as it often fails, and then a bisection
	for len(untried) > 0 {
		e.Size = untried[next]
		r, err := s.Once(p, e)
		if err != nil {
			return 0, err
		}
		if value(r, 0) <= target {
			smallest = e.Size
			untried = untried[next+1:]
		} else {
			untried = untried[:next]
		}
		next = len(untried) / 2
	}
	return smallest, nil
}

// value is one of a result's values, or NaN if its contestant is missing.
func value(r harness.Result, i int) float64 {
	if i >= len(r.Values) {
		return math.NaN()
	}
	return r.Values[i]
}
