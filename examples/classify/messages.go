package main

import (
	"fmt"
	"regexp"
	"strconv"

	"golang.org/x/text/unicode/norm"

	"github.com/rff/rff/examples/internal/table"
)

var (
	// term matches what package tabular says of rows and options. It also matches quoted
	// cells, so that they stay as they are.
	term = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|^rff: [a-z ]+: |in row (\d+)|Options\.\w+(?: = \w+)?`)

	flagOf = map[string]string{
		"Options.Target": "-target", "Options.Ignore": "-ignore", "Options.Categorical": "-categorical",
		"Options.Task = Classify": "-task classify", "Options.Task = Regress": "-task regress",
		"Options.DateLayout": "-date-layout", "Options.DecimalComma": "-decimal comma",
	}
)

// reword puts a message of package tabular about some rows in terms of lines and flags.
func reword(message string, rows []table.Row) string {
	return term.ReplaceAllStringFunc(message, func(match string) string {
		if match[0] == '"' {
			return match
		}
		if row, err := strconv.Atoi(term.FindStringSubmatch(match)[1]); err == nil {
			return fmt.Sprint("on line ", rows[row-1].Line)
		}
		return flagOf[match]
	})
}

// inFile is reword for an error about all rows of t.
func inFile(t *table.Table, err error) error {
	return fmt.Errorf("%s: %s", t.File, reword(err.Error(), t.Rows))
}

func note(t *table.Table, format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// noteUnicodeForms notes the first two values of a column that differ only in Unicode form.
// Package tabular cannot, as the library does not link the tables.
func noteUnicodeForms(t *table.Table, j int) {
	first := map[string]string{}
	for _, row := range t.Rows {
		text := row.Cells[j]
		key := norm.NFKC.String(text)
		if other, seen := first[key]; seen && other != text {
			note(t, "%q holds both %+q and, on line %d, %+q, which count as different values", t.Names[j], other, row.Line, text)
			return
		}
		first[key] = text
	}
}
