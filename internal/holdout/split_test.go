package holdout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rff/rff/internal/testkit"
)

// splitOf deals rows of some classes and groups, either of which may be nil.
func splitOf(rows int, class []int32, group []int, parts, count int, rnd *rand.Rand) *Folds {
	u := &Units{Cases: make([]Case, rows)}
	for i := range rows {
		u.Cases[i] = Case{Row: i, Unit: int32(i), TestWeight: 1, Loss: 1}
		if class != nil {
			u.Cases[i].Class = class[i]
		}
	}
	if group != nil {
		u.renumber(func(c int) int { return group[c] })
	}
	f := &Folds{Cases: u.Cases}
	f.Of, f.Count = newPopulation(u.Cases).split(parts, count, rnd)
	return f
}

func (f *Folds) rows(fold int) []int {
	return slices.DeleteFunc(f.HeldOut(), func(c int) bool { return int(f.Of[c]) != fold })
}

// ofSizes returns so many rows of each class, in turn.
func ofSizes(sizes ...int) (class []int32) {
	for c, size := range sizes {
		class = append(class, slices.Repeat([]int32{int32(c)}, size)...)
	}
	return class
}

func TestEachFoldHasItsShareOfEachClass(t *testing.T) {
	sizes := []int{3000, 1, 2, 12, 2, 3, 100, 2, 2, 2, 2, 57}
	class := ofSizes(sizes...)
	for _, plan := range [][2]int{{5, 5}, {5, 2}, {5, 1}, {20, 1}, {2, 2}} {
		parts, count := plan[0], plan[1]
		folds := splitOf(len(class), class, nil, parts, count, testkit.Rand(1))
		if folds.Count != count {
			t.Fatalf("%v: there are %d folds", plan, folds.Count)
		}
		judged := make([]int, len(sizes))
		for fold := range count {
			held := make([]int, len(sizes))
			for _, i := range folds.rows(fold) {
				held[class[i]]++
				judged[class[i]]++
			}
			for c, size := range sizes {
				// A row of slack is carried over from the class before, and another is rounding.
				testkit.Near(t, fmt.Sprint(plan, " class ", c), float64(held[c]), float64(size)/float64(parts), 2)
				if held[c] == size {
					t.Errorf("%v: fold %d has all of class %d", plan, fold, c)
				}
			}
		}
		for c, size := range sizes {
			if size > 1 && judged[c] == 0 {
				t.Errorf("%v: class %d is never held out", plan, c)
			}
		}
	}
}

func TestGroupsStayWholeAndLeaveEveryClassToTrainOn(t *testing.T) {
	for seed := range uint64(300) {
		rnd := testkit.Rand(seed)
		rows, groups, classes := 2+rnd.IntN(60), 1+rnd.IntN(12), 1+rnd.IntN(8)
		class, group := make([]int32, rows), make([]int, rows)
		for i := range rows {
			class[i] = int32(min(rnd.IntN(classes), rnd.IntN(classes)))
			group[i] = 1000 - 77*rnd.IntN(groups)
		}
		folds := splitOf(rows, class, group, 5, 1+rnd.IntN(5), rnd)
		for i := range rows {
			if first := slices.Index(group, group[i]); folds.Of[i] != folds.Of[first] {
				t.Fatalf("seed %d: rows %d and %d of one group are parted", seed, first, i)
			}
		}
		for fold := range folds.Count {
			trained := map[int32]bool{}
			for i, of := range folds.Of {
				trained[class[i]] = trained[class[i]] || int(of) != fold
			}
			for c, ok := range trained {
				if !ok {
					t.Fatalf("seed %d: fold %d has all of class %d", seed, fold, c)
				}
			}
			if len(folds.rows(fold)) == 0 {
				t.Fatalf("seed %d: fold %d of %d is empty", seed, fold, folds.Count)
			}
		}
	}
}

func TestARareClassInTwoGroupsIsJudged(t *testing.T) {
	const groups, size = 200, 5
	class, group := make([]int32, groups*size), make([]int, groups*size)
	for i := range group {
		group[i] = i % groups
	}
	class[7], class[150] = 1, 1
	class[20], class[20+groups] = 2, 2 // in one group
	for seed := range uint64(20) {
		folds := splitOf(len(class), class, group, 20, 1, testkit.Rand(seed))
		if (folds.Of[7] == 0) == (folds.Of[150] == 0) || folds.Of[20] != Never {
			t.Errorf("seed %d: the rare rows are in folds %d, %d and %d", seed, folds.Of[7], folds.Of[150], folds.Of[20])
		}
		testkit.Near(t, "the rows held out", float64(len(folds.HeldOut())), groups*size/20, 2*size)
	}
}

func TestAHugeGroupIsHeldOutOnlyIfNoOtherCanBe(t *testing.T) {
	group := []int{0, 0, 0, 0, 0, 0, 0, 0, 1, 1}
	if got := splitOf(10, nil, group, 2, 2, testkit.Rand(1)).HeldOut(); !slices.Equal(got, []int{8, 9}) {
		t.Errorf("rows %v are held out", got)
	}
	class := ofSizes(9, 1) // the small group has all of a class
	if got := splitOf(10, class, group, 2, 2, testkit.Rand(1)).HeldOut(); len(got) != 8 {
		t.Errorf("rows %v are held out", got)
	}
}

func TestNothingToHoldOut(t *testing.T) {
	for name, folds := range map[string]*Folds{
		"one group":          splitOf(3, nil, []int{4, 4, 4}, 2, 2, testkit.Rand(1)),
		"classes of one row": splitOf(2, []int32{0, 1}, nil, 2, 2, testkit.Rand(1)),
		"a group to a class": splitOf(4, []int32{0, 0, 1, 1}, []int{1, 1, 2, 2}, 2, 2, testkit.Rand(1)),
	} {
		if folds.Count != 0 || folds.HeldOut() != nil {
			t.Errorf("%s: got %v", name, folds)
		}
	}
}
