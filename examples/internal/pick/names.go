// Package pick takes the columns that a program needs from a table, by name or by type,
// and turns them into a matrix.
package pick

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/examples/internal/table"
)

// A List is a flag of names, which may be repeated or separated by commas.
type List []string

func (l *List) String() string { return strings.Join(*l, ",") }

// Set adds the names in s. A name with a comma in it goes in double quotes.
func (l *List) Set(s string) error {
	r := csv.NewReader(strings.NewReader(s))
	r.TrimLeadingSpace = true
	names, err := r.Read()
	*l = append(*l, names...)
	return err
}

// Match returns the column of each name, in any letter case if none is exact.
func Match(l *table.Layout, names ...string) ([]int, error) {
	exact, folded := map[string]int{}, map[string]int{}
	for j, name := range slices.Backward(l.Names) {
		exact[name] = j
		folded[strings.ToLower(name)] = j
	}
	var columns []int
	for _, name := range names {
		j, ok := exact[name]
		if !ok {
			j, ok = folded[strings.ToLower(name)]
			ok = ok && !slices.Contains(names, l.Names[j])
		}
		if !ok {
			return nil, fmt.Errorf("%s has no column %q; it has %s", l.File, name, Excerpt(l.Names))
		}
		columns = append(columns, j)
	}
	return columns, nil
}

// Find is Match for what a user types, which may also be a position counted from 1.
func Find(l *table.Layout, names ...string) (columns []int, err error) {
	for _, name := range names {
		found, err := Match(l, strings.TrimSpace(name))
		if err != nil {
			position, _ := strconv.Atoi(name)
			j := position - 1 - l.Offset
			if j < 0 || j >= len(l.Names) {
				return nil, err
			}
			found = []int{j}
		}
		columns = append(columns, found...)
	}
	return columns, nil
}

// Excerpt lists the first few names, and counts the rest.
func Excerpt(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// AllBut returns all columns but the given ones.
func AllBut(l *table.Layout, columns ...int) (rest []int) {
	for j := range l.Names {
		if !slices.Contains(columns, j) {
			rest = append(rest, j)
		}
	}
	return rest
}

// Names returns the names of some columns.
func Names(l *table.Layout, columns []int) (names []string) {
	for _, j := range columns {
		names = append(names, l.Names[j])
	}
	return names
}
