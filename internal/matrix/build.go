package matrix

// Reset leaves m with the given width and no rows, and keeps its memory.
func (m *Sparse) Reset(cols int) { m.cols, m.ends, m.entries = cols, m.ends[:0], m.entries[:0] }

// AppendRow adds a copy of a row.
func (m *Sparse) AppendRow(entries []Entry) {
	m.entries = append(m.entries, entries...)
	m.ends = append(m.ends, len(m.entries))
}

// Len returns the number of entries.
func (m *Sparse) Len() int { return len(m.entries) }

// Scatter writes out row i in dst, zeros and all.
func (m *Sparse) Scatter(dst []float64, i int) {
	clear(dst)
	for _, e := range m.Row(i) {
		dst[e.Col] += e.Value
	}
}
