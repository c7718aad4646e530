package cell

import (
	"regexp"
	"slices"
	"strings"
)

// spreadsheetError matches the likes of #DIV/0! and #NAME?.
var spreadsheetError = regexp.MustCompile(`^#[A-Z/0]+[!?]$`)

// Missing reports whether s is what programs write for a missing value of any type.
func Missing(s string) bool {
	switch s {
	case "", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "?", "#N/A":
		return true
	}
	return s[0] == '#' && spreadsheetError.MatchString(s)
}

// NoNumber reports whether s is missing among numbers or dates. Unless it is also Missing, it could be a category.
func NoNumber(s string) bool {
	return Missing(s) || oneOf(s, "na", "nan", "-nan", "n/a", "null", "none", "-", "--", ".", "0000-00-00", "0000-00-00 00:00:00")
}

// isUnexplained reports whether s does not say, in English, that a value is not known.
func isUnexplained(s string) bool {
	return !oneOf(s, "unknown", "missing", "n.a.", "not known", "not available", "not applicable")
}

// oneOf reports whether s is one of some ASCII words, in any letter case.
func oneOf(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) })
}
