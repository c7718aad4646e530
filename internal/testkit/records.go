package testkit

import (
	"fmt"
	"strings"
)

// Records returns n rows as text, under a header whose names are parted by commas.
func Records(header string, n int, row func(i int) []any) [][]string {
	records := [][]string{strings.Split(header, ",")}
	for i := range n {
		var cells []string
		for _, v := range row(i) {
			cells = append(cells, fmt.Sprint(v))
		}
		records = append(records, cells)
	}
	return records
}
