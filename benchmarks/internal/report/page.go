package report

import (
	"fmt"
	"regexp"
	"strings"
)

const endMarker = "<!-- end -->"

var startMarker = regexp.MustCompile(`(?m)^<!-- benchmark: (\S+) -->$`)

// Fill returns a Markdown page in which what stands between each line
// "<!-- benchmark: NAME -->" and the next "<!-- end -->" is the table of that name.
func Fill(page string, tables map[string]string) (string, error) {
	var filled strings.Builder
	for {
		at := startMarker.FindStringSubmatchIndex(page)
		if at == nil {
			return filled.String() + page, nil
		}
		name := page[at[2]:at[3]]
		table, known := tables[name]
		old, rest, closed := strings.Cut(page[at[1]:], endMarker)
		switch {
		case !known:
			return "", fmt.Errorf("there is no table %q", name)
		case !closed || startMarker.MatchString(old):
			return "", fmt.Errorf("table %q has no %s", name, endMarker)
		}
		filled.WriteString(page[:at[1]] + "\n")
		if table != "" {
			filled.WriteString("\n" + table + "\n")
		}
		filled.WriteString(endMarker)
		page = rest
	}
}
