package matrix

import (
	"cmp"
	"slices"
)

// canonicalise sorts each row by column, and adds up repeats from the least value to
// the greatest. Floating-point sums depend on their order, so without this a matrix
// that lists its entries in another order each time, as a hash map does, would give
// other bits each time.
func (m *Sparse) canonicalise() {
	from, to := 0, 0
	for i, end := range m.ends {
		row := m.entries[from:end]
		if !ascending(row) {
			row = sortAndMerge(row)
		}
		if to != from {
			copy(m.entries[to:], row)
		}
		from = end
		to += len(row)
		m.ends[i] = to
	}
	m.entries = m.entries[:to]
}

// ascending reports whether row is sorted by column, and has no repeats.
func ascending(row []Entry) bool {
	for k := 1; k < len(row); k++ {
		if row[k].Col <= row[k-1].Col {
			return false
		}
	}
	return true
}

func compareEntries(a, b Entry) int {
	if a.Col != b.Col {
		return a.Col - b.Col
	}
	return cmp.Compare(a.Value, b.Value)
}

func precedes(a, b Entry) bool { return a.Col < b.Col || a.Col == b.Col && a.Value < b.Value }

// sortEntries sorts short rows by insertion, which needs no call for each comparison.
func sortEntries(row []Entry) {
	const short = 100
	if len(row) > short {
		slices.SortFunc(row, compareEntries)
		return
	}
	for k, e := range row {
		for k > 0 && precedes(e, row[k-1]) {
			row[k] = row[k-1]
			k--
		}
		row[k] = e
	}
}

func sortAndMerge(row []Entry) []Entry {
	sortEntries(row)
	merged := row[:1]
	for _, e := range row[1:] {
		if last := &merged[len(merged)-1]; last.Col == e.Col {
			last.Value += e.Value
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}
