package hyper

// These are for the fits that package tabular makes beside its main one.

// Later is for the fit that serves later rows, given the search of the main fit. Its groups are blocks of time.
func Later(main Search, rows int) *Params {
	p := Default()
	// With less to memorise, it needs a little more regularisation.
	p.Search = main.StartingAt(min(main.StrengthRatio*main.Strength, main.MaxStrength), p.Search.Bandwidth)
	// The blocks are so few that every fold would be used, at up to five times the work of the main fit.
	const fewestFolds, foldsTimesRows = 2, 9000
	p.Folds.MostFolds = max(fewestFolds, foldsTimesRows/rows)
	return &p
}

// Backtest is for a short form of that fit, with what its search chose, on the earlier of its rows.
func Backtest(later Search) *Params {
	p := Default()
	p.Search = later
	p.Search.Skip = true
	p.Folds.MostFolds = 1
	p.Run.Members = 1
	p.Grids.Members = 1
	p.SkipImportance = true
	return &p
}

// Scale is for the fit to the sizes of residuals. They are so noisy that only their broad pattern can
// be learned, for which a narrow network and few steps are enough. The intervals rest on the rows that it holds out.
func Scale() *Params {
	p := Default()
	p.Folds.Units = 5000
	p.Search.Skip = true
	p.Search.ExactRows = 0
	p.Run.MemberFrequencies = 32
	p.Run.Members = 1
	p.Run.Samples /= 8
	p.Network.MostCodes = 64
	p.SkipImportance = true
	return &p
}
