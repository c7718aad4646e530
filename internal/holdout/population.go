package holdout

import (
	"cmp"
	"math"
	"slices"
)

// A population is what the dealing of folds needs to know of each unit.
type population struct {
	cases  []Case
	sizes  []int32 // the cases in each unit
	strata []int8  // of each unit: 0 for an ordinary loss, and 1 more for each factor of 4

	// Unit u has the classes[starts[u]:starts[u+1]], the rarest first.
	classes []int32
	starts  []int

	unitsWith []int32 // for each class, the number of units that have it
}

func newPopulation(cases []Case) *population {
	var units, classes int32
	for _, c := range cases {
		units = max(units, c.Unit+1)
		classes = max(classes, c.Class+1)
	}
	p := &population{cases: cases, sizes: make([]int32, units), unitsWith: make([]int32, classes)}
	losses, total := make([]float64, units), 0.0
	for _, c := range cases {
		p.sizes[c.Unit]++
		losses[c.Unit] += c.TestWeight * float64(c.Loss)
		total += c.TestWeight * float64(c.Loss)
	}
	for _, loss := range losses {
		p.strata = append(p.strata, int8(math.Log2(max(1, loss/total*float64(units)))/2))
	}
	p.listClasses()
	return p
}

// listClasses finds the distinct classes of each unit.
func (p *population) listClasses() {
	ends := make([]int, len(p.sizes)) // of each unit's part of byUnit, once that is filled
	for u := 1; u < len(ends); u++ {
		ends[u] = ends[u-1] + int(p.sizes[u-1])
	}
	byUnit := make([]int32, len(p.cases))
	for _, c := range p.cases {
		byUnit[ends[c.Unit]] = c.Class
		ends[c.Unit]++
	}

	p.starts = make([]int, 1, len(ends)+1)
	p.classes = byUnit[:0]
	for u, end := range ends {
		own := byUnit[end-int(p.sizes[u]) : end]
		slices.Sort(own)
		p.classes = append(p.classes, slices.Compact(own)...)
		p.starts = append(p.starts, len(p.classes))
	}
	for _, class := range p.classes {
		p.unitsWith[class]++
	}
	for u := range ends {
		slices.SortFunc(p.classesOf(u), p.compareRarity)
	}
}

func (p *population) classesOf(unit int) []int32 { return p.classes[p.starts[unit]:p.starts[unit+1]] }

func (p *population) rarestClass(unit int) int32 { return p.classes[p.starts[unit]] }

// compareRarity orders classes by the number of units that have them.
func (p *population) compareRarity(a, b int32) int {
	return cmp.Or(cmp.Compare(p.unitsWith[a], p.unitsWith[b]), cmp.Compare(a, b))
}
