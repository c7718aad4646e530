package matrix

// StagedIn returns a Source of the same sparse matrix that can be read by row. If the
// matrix lists its entries only all at once, it saves the memory of an index by filing
// those of row i in row i of dst, which the caller must read from the result before it
// writes there. Where they do not fit, at two elements each, it returns s.
func (s *Source) StagedIn(dst View) (*Source, error) {
	if s.readRow != nil || dst.Cols < 2 {
		return s, nil
	}
	row := func(i int) stagedRow { return dst.Row(i)[:dst.Cols&^1] }
	for i := range s.Rows {
		row(i).setLen(0)
	}
	fits := true
	if err := s.eachNonZero(func(i, j int, v float64) { fits = fits && row(i).add(j, v) }); err != nil || !fits {
		return s, err
	}
	staged := &Source{Name: s.Name, Rows: s.Rows, Cols: s.Cols, m: s.m, isSparse: true}
	staged.readRow = func(i int) {
		r := row(i)
		for k := range r.len() {
			staged.collect(i, int(r[2*k]), r[2*k+1])
		}
	}
	return staged, nil
}

// A stagedRow holds pairs of a column and a value. Until it is full, the column of its
// last pair is -1 minus their number.
type stagedRow []float64

func (r stagedRow) setLen(n int) { r[len(r)-2] = float64(-1 - n) }

func (r stagedRow) len() int {
	if last := r[len(r)-2]; last < 0 {
		return int(-1 - last)
	}
	return len(r) / 2
}

func (r stagedRow) add(col int, value float64) (fits bool) {
	n := r.len()
	if 2*n == len(r) {
		return false
	}
	r.setLen(n + 1)
	r[2*n], r[2*n+1] = float64(col), value
	return true
}
