package pick

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rff/rff/examples/internal/table"
	kit "github.com/rff/rff/internal/testkit"
)

func read(text string) *table.Table {
	return kit.Must(table.Read(strings.NewReader(text), "d.csv", table.Options{Header: "yes"}))
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("error = %v, want one containing %s", err, want)
	}
}

func TestByType(t *testing.T) {
	tab := read("stray,price,flag,gaps,word,day,none,empty\n" +
		"1,$5,True,-,ash,01.03.2024,none,\n2,$6,False,-,1,02.03.2024,None,NA\nabout 3,$7,True,4,oak,2024-03-03,,\n")
	numeric, text, empty := ByType(tab, AllBut(tab.Layout))
	if got := fmt.Sprint(numeric, text, empty); got != "[0 1 2 3] [4 5 6] [7]" {
		t.Errorf("numeric, text and empty are %s", got)
	}
}

func TestFind(t *testing.T) {
	tab := read(",t,T,2,\"x, y\"\n0,1,2,3,4\n")
	var names List
	kit.Must(0, errors.Join(names.Set(`T, t,"X, Y"`), names.Set("2,5")))
	if got, err := Find(tab.Layout, names...); err != nil || !slices.Equal(got, []int{1, 0, 3, 2, 3}) {
		t.Errorf("Find(%q) = %v, %v", names, got, err)
	}
	for _, name := range []string{"z", "0", "1", "6"} {
		wantError(t, kit.Err(Find(tab.Layout, name)), `it has "t", "T", "2", "x, y"`)
	}
	// One column does not stand for two that differ in case.
	wantError(t, kit.Err(Match(read("t,y\n1,2\n").Layout, "t", "T")), `no column "T"`)
}
