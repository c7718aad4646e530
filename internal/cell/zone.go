package cell

import (
	"math"
	"slices"
	"sort"
	"strings"
	"time"
)

// A Zone is the clock that a column's times were written by: the periods in which it had one offset from UTC, in
// order. It is empty if the times gave no offset, or come from several places. Each time then keeps its own clock.
type Zone []Period

// A Period has the Unix times of its first and last cell, and their offset in seconds.
type Period struct {
	First  int64 `json:"first"`
	Last   int64 `json:"last"`
	Offset int   `json:"offset"`
}

// SecondsInYear is the mean of the Gregorian calendar.
const SecondsInYear = 365.2425 * 24 * 3600

const (
	secondsInWeek = 7 * 24 * 3600
	summerTime    = 3600 // the most that it adds to an offset
)

// statesOffset reports whether a layout says what clock a time is by.
func statesOffset(layout string) bool {
	return slices.ContainsFunc([]string{"Z07", "-07", "UTC", "GMT"}, func(mark string) bool { return strings.Contains(layout, mark) })
}

// findZone returns the zone of some times, which it reorders and overwrites. It passes over an offset that hardly any have.
func findZone(times []time.Time) Zone {
	const rareParts, changesInYear = 50, 2
	counts, n := map[int]int{}, len(times)
	for _, t := range times {
		counts[offsetOf(t)]++
	}
	times = slices.DeleteFunc(times, func(t time.Time) bool { return counts[offsetOf(t)] < n/rareParts })
	slices.SortFunc(times, time.Time.Compare)
	var z Zone
	for _, t := range times {
		if z == nil || z[len(z)-1].Offset != offsetOf(t) {
			z = append(z, Period{First: t.Unix(), Offset: offsetOf(t)})
		}
		z[len(z)-1].Last = t.Unix()
		years := float64(t.Unix()-z[0].First) / SecondsInYear
		if changes := len(z) - 1; float64(changes) > changesInYear*(years+1) || !withinSummerTime(offsetOf(t), z[0].Offset) {
			return nil
		}
	}
	return z
}

func offsetOf(t time.Time) int {
	_, offset := t.Zone()
	return offset
}

// In returns t by the zone's clock. Where summer time is in doubt, an offset that the zone may have is believed.
func (z Zone) In(t time.Time) time.Time {
	if len(z) == 0 {
		return t
	}
	offset, isSure := z.forecast(t.Unix())
	if own := offsetOf(t); own == offset || !isSure && z.mayHave(own) {
		return t
	}
	return t.In(time.FixedZone("", offset))
}

// mayHave reports whether an offset could be the zone's own at another time of the year. UTC has no summer time,
// and a time in UTC is more likely to have been converted than to be that of a winter not yet seen.
func (z Zone) mayHave(offset int) bool {
	isOwn := slices.ContainsFunc(z, func(p Period) bool { return p.Offset == offset })
	return isOwn || len(z) == 1 && z[0].Offset != 0 && offset != 0 && withinSummerTime(offset, z[0].Offset)
}

func withinSummerTime(a, b int) bool { return max(a-b, b-a) <= summerTime }

// forecast returns the offset at a time. After the last period it is that of the same weekday in the last year known,
// which is not sure within a week of a change.
func (z Zone) forecast(unix int64) (offset int, isSure bool) {
	last := z[len(z)-1]
	if unix <= last.Last {
		return z.offsetAt(unix), true
	}
	years := math.Ceil(float64(unix-last.Last) / SecondsInYear)
	then := unix - secondsInWeek*int64(math.Round(years*SecondsInYear/secondsInWeek))
	if then < z[0].First {
		return last.Offset, false
	}
	return z.offsetAt(then), z.offsetAt(then-secondsInWeek) == z.offsetAt(then+secondsInWeek)
}

// offsetAt returns that of the nearest period.
func (z Zone) offsetAt(unix int64) int {
	k := sort.Search(len(z)-1, func(k int) bool { return unix <= z[k].Last+(z[k+1].First-z[k].Last)/2 })
	return z[k].Offset
}
