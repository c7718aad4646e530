package report

import (
	"math"
	"strconv"
)

// Number writes three significant digits, or all those before the point.
func Number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	if rounded == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(rounded))))), 64)
}

// Exact writes all the digits of a count or a setting.
func Exact(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

// Multiple writes a ratio.
func Multiple(v float64) string { return Number(v) + "x" }

// Percent writes a share.
func Percent(v float64) string { return Number(100*v) + "%" }

// Seconds writes a time in a unit that suits it.
func Seconds(v float64) string { return inUnits(1e9*v, 1000, "ns", "µs", "ms", "s") }

// Bytes writes an amount of memory in a unit that suits it.
func Bytes(v float64) string {
	if v < 1024 {
		return strconv.Itoa(int(v)) + " B"
	}
	return inUnits(v/1024, 1024, "KiB", "MiB", "GiB")
}

func inUnits(v, step float64, units ...string) string {
	for v >= step && len(units) > 1 {
		v /= step
		units = units[1:]
	}
	return Number(v) + " " + units[0]
}
