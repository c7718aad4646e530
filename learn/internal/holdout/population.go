package holdout

import (
	"cmp"
	"slices"
)

// A Population is rows, each with a class and a group.
type Population struct {
	groupOf []int32 // of each row, from 0
	sizes   []int32 // the rows in each group

	// Group g has the classes[starts[g]:starts[g+1]], the rarest first.
	classes []int32
	starts  []int

	groupsWith []int32 // for each class, the number of groups that have it
}

// NewPopulation describes some rows. class has a number from 0 for each, or is nil if
// all are of one class. group has any number for each, or is nil if each is a group by itself.
func NewPopulation(rows int, class []int32, group []int) *Population {
	if class == nil {
		class = make([]int32, rows)
	}
	p := &Population{groupsWith: make([]int32, slices.Max(class)+1)}
	p.numberGroups(rows, group)
	p.listClasses(class)
	return p
}

// Groups is the number of groups.
func (p *Population) Groups() int { return len(p.sizes) }

// Minority is about the number of groups that have a class other than the commonest. Where
// those are few, they are what a fit is judged by. With one class it is the number of groups.
func (p *Population) Minority() int {
	total := 0
	for _, groups := range p.groupsWith {
		total += int(groups)
	}
	others := total - int(slices.Max(p.groupsWith))
	if others == 0 {
		return p.Groups()
	}
	return min(others, p.Groups())
}

// Confined reports whether a single group has all of some class, and so is never held out.
func (p *Population) Confined() bool { return slices.Contains(p.groupsWith, 1) }

// numberGroups numbers them in the order of their first rows.
func (p *Population) numberGroups(rows int, group []int) {
	p.groupOf = make([]int32, rows)
	if group == nil {
		for i := range p.groupOf {
			p.groupOf[i] = int32(i)
		}
		p.sizes = slices.Repeat([]int32{1}, rows)
		return
	}
	numbers := map[int]int32{}
	for i, name := range group {
		number, seen := numbers[name]
		if !seen {
			number = int32(len(p.sizes))
			numbers[name] = number
			p.sizes = append(p.sizes, 0)
		}
		p.groupOf[i] = number
		p.sizes[number]++
	}
}

// listClasses finds the distinct classes of each group.
func (p *Population) listClasses(class []int32) {
	ends := make([]int, p.Groups()) // of each group's part of byGroup, once that is filled
	for g := 1; g < len(ends); g++ {
		ends[g] = ends[g-1] + int(p.sizes[g-1])
	}
	byGroup := make([]int32, len(class))
	for i, g := range p.groupOf {
		byGroup[ends[g]] = class[i]
		ends[g]++
	}

	p.starts = make([]int, 1, len(ends)+1)
	p.classes = byGroup[:0]
	for g, end := range ends {
		own := byGroup[end-int(p.sizes[g]) : end]
		slices.Sort(own)
		p.classes = append(p.classes, slices.Compact(own)...)
		p.starts = append(p.starts, len(p.classes))
	}
	for _, c := range p.classes {
		p.groupsWith[c]++
	}
	for g := range ends {
		slices.SortFunc(p.classesOf(g), p.compareRarity)
	}
}

func (p *Population) classesOf(group int) []int32 {
	return p.classes[p.starts[group]:p.starts[group+1]]
}

func (p *Population) rarestClass(group int) int32 { return p.classes[p.starts[group]] }

// compareRarity orders classes by the number of groups that have them.
func (p *Population) compareRarity(a, b int32) int {
	return cmp.Or(cmp.Compare(p.groupsWith[a], p.groupsWith[b]), cmp.Compare(a, b))
}
