package gp

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
)

// Rows with the same x, or nearly, make a site. If they are replicates, each with noise of its
// own, their differences measure the noise. If they are copies of one observation, they share
// its noise, and the evidence rises without end as the noise goes to 0. This file tells the two
// apart: a repeated target is a copy unless chance explains it.

const (
	// A site is as wide as a cell that would hold siteDensity rows, if all were spread evenly
	// over one spread of each column. So few rows share one by chance.
	siteDensity = 0.1
	// maxSiteWidth, in spreads, bounds that width where there are many columns.
	maxSiteWidth = 0.1
	// Sites are found on this many shifted grids, as a cell's edge can part two close rows.
	siteGrids = 4

	// Targets agree if they are within this share of their deviation.
	agreement = 0.01
	// Agreement is no chance if rows disagree this many times more often between sites than within them.
	agreementFactor = 4
)

// repeats lists rows that add nothing to an earlier row of their site.
type repeats struct {
	copies []int // have the very same target
	near   []int // have nearly the same, as replicates with very little noise would too

	nearSquares float64 // the sum of their squared differences from the rows that they repeat
}

// findRepeats takes the sample of d, for the spreads of its columns and the deviation of its targets.
func findRepeats(ctx context.Context, d data, all *sample) (repeats, error) {
	// Near copies of one row can pass for the dense half of a column, and so make its narrow spread
	// too fine. So of the readings under which targets agree, the one with the largest sites counts.
	tolerance := agreement * all.deviation
	var finest, agreeing [][]int
	for i, columns := range all.readings {
		sites, err := findSites(ctx, d, columns.spreads)
		if err != nil {
			return repeats{}, err
		}
		if len(sites) == len(d.y) {
			continue
		}
		if i == 0 {
			finest = sites
		}
		if mostlyAgree(sites, d.y, tolerance) && (agreeing == nil || len(sites) < len(agreeing)) {
			agreeing = sites
		}
	}
	if agreeing == nil {
		return repeatsIn(finest, d.y, 0), nil
	}
	return repeatsIn(agreeing, d.y, tolerance), nil
}

// repeatsIn takes a tolerance of 0 unless the targets of sites mostly agree within it.
func repeatsIn(sites [][]int, y []float64, tolerance float64) repeats {
	groups := make([][][]int, len(sites))
	var targets []float64 // one of each group
	for s, site := range sites {
		groups[s] = groupByTarget(site, y, tolerance)
		for _, group := range groups[s] {
			targets = append(targets, y[group[0]])
		}
	}
	common := commonTargets(targets)

	var found repeats
	for _, site := range groups {
		// The repeats of a common target are its frequency, as with counts or ratings. They can
		// go only if that leaves the site's distribution as it is.
		even := !slices.ContainsFunc(site, func(group []int) bool { return len(group) != len(site[0]) })
		for _, group := range site {
			if tolerance > 0 && even || !common[y[group[0]]] {
				found.add(group, y)
			}
		}
	}
	return found
}

// add lists all but the earliest row of a group, which is sorted by its targets.
func (r *repeats) add(group []int, y []float64) {
	earliest := slices.Min(group)
	for k, row := range group {
		switch {
		case k > 0 && y[row] == y[group[k-1]]:
			r.copies = append(r.copies, row)
		case row != earliest:
			difference := y[row] - y[earliest]
			r.near = append(r.near, row)
			r.nearSquares += difference * difference
		}
	}
}

// nearVariance is the noise that the near repeats would show, if they were replicates.
func (r *repeats) nearVariance() float64 { return r.nearSquares / float64(2*len(r.near)) }

// groupByTarget cuts a site, which is sorted by its targets, into groups that agree.
func groupByTarget(site []int, y []float64, tolerance float64) (groups [][]int) {
	start := 0
	for k, row := range site {
		if y[row]-y[site[start]] > tolerance {
			groups = append(groups, site[start:k])
			start = k
		}
	}
	return append(groups, site[start:])
}

// findSites returns the rows of each site, sorted by their targets and then their numbers.
func findSites(ctx context.Context, d data, spreads []float64) ([][]int, error) {
	x := d.x
	width := min(maxSiteWidth, math.Pow(siteDensity/float64(x.Rows), 1/float64(x.Cols)))
	leaders := make([]int, x.Rows) // the first row of each row's site
	for i := range leaders {
		leaders[i] = i
	}
	// Only leaders join other sites, so no site grows by a long chain of neighbours.
	cells := make(map[uint64]int, x.Rows)
	seed := maphash.MakeSeed()
	var key []byte
	for grid := range siteGrids {
		shift := (float64(grid) + 0.5) / siteGrids
		clear(cells)
		err := x.EachRow(func(i int, row []float64) error {
			if leaders[i] != i {
				leaders[i] = leaders[leaders[i]]
				return nil
			}
			key = key[:0]
			for c, v := range row {
				key = binary.LittleEndian.AppendUint64(key, math.Float64bits(math.Floor(v/spreads[c]/width+shift)))
			}
			cell := maphash.Bytes(seed, key)
			if leader, taken := cells[cell]; taken {
				leaders[i] = leader
			} else {
				cells[cell] = i
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	sites := make([][]int, x.Rows)
	for i, leader := range leaders {
		sites[leader] = append(sites[leader], i)
	}
	sites = slices.DeleteFunc(sites, func(site []int) bool { return site == nil })
	for _, site := range sites {
		slices.SortStableFunc(site, func(i, j int) int { return cmp.Compare(d.y[i], d.y[j]) })
	}
	return sites, nil
}

// mostlyAgree reports whether targets agree within sites far more often than chance would have it.
// Each site is sorted by its targets.
func mostlyAgree(sites [][]int, y []float64, tolerance float64) bool {
	var disagreeing float64 // rows, not counting the first of each site
	var targets []float64
	for _, site := range sites {
		if len(site) == 1 {
			continue
		}
		targets = targets[:0]
		for _, row := range site {
			targets = append(targets, y[row])
		}
		disagreeing += float64(len(site)-1) * disagreement(targets, tolerance)
	}
	withinSites := disagreeing / float64(len(y)-len(sites))
	return agreementFactor*withinSites < disagreement(slices.Sorted(slices.Values(y)), tolerance)
}

// disagreement returns the share of the pairs of sorted values that are more than tolerance apart.
func disagreement(sorted []float64, tolerance float64) float64 {
	var pairs float64
	below := 0 // how many values are too far below v
	for _, v := range sorted {
		for v-sorted[below] > tolerance {
			below++
		}
		pairs += float64(below)
	}
	n := float64(len(sorted))
	return pairs / (n * (n - 1) / 2)
}

// commonTargets returns the values that replicates could repeat by chance: those that are listed
// twice, and those that are one step of a coarse scale from another. It sorts the values.
func commonTargets(values []float64) map[float64]bool {
	slices.Sort(values)
	step := math.Inf(1)
	for i := 1; i < len(values); i++ {
		if values[i] > values[i-1] {
			step = min(step, values[i]-values[i-1])
		}
	}
	common := make(map[float64]bool)
	for i := 1; i < len(values); i++ {
		if steps := math.Round((values[i] - values[i-1]) / step); steps <= 1 {
			common[values[i-1]] = true
			common[values[i]] = true
		}
	}
	return common
}
