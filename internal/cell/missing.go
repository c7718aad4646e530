// Package cell reads one trimmed cell of a table as a missing value, a number or a date.
// What a whole column holds is for its callers to decide.
package cell

import "strings"

// Missing reports whether s is what programs write for a missing value of any type.
func Missing(s string) bool {
	switch s {
	case "", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "?", "#N/A":
		return true
	}
	return isSpreadsheetError(s)
}

// isSpreadsheetError matches the likes of #DIV/0! and #NAME?.
func isSpreadsheetError(s string) bool {
	last := len(s) - 1
	if len(s) < 3 || s[0] != '#' || s[last] != '!' && s[last] != '?' {
		return false
	}
	return strings.Trim(s[1:last], "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") == ""
}

// NoNumber reports whether s is missing among numbers or dates. Unless it is also
// Missing, it could be a category.
func NoNumber(s string) bool {
	return Missing(s) || oneOf(s, "na", "nan", "-nan", "n/a", "null", "none", "-", "--", ".")
}

// oneOf reports whether s is one of some ASCII words, in any letter case.
func oneOf(s string, words ...string) bool {
	for _, word := range words {
		if len(s) == len(word) && strings.EqualFold(s, word) {
			return true
		}
	}
	return false
}

// Unknown reports whether s says, in English, that a value is not known.
func Unknown(s string) bool {
	return oneOf(s, "unknown", "missing", "n.a.", "not known", "not available", "not applicable")
}

// Boolean reports whether s is true or false, in any letter case.
func Boolean(s string) bool { return oneOf(s, "true", "false") }
