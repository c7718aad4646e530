// Package hyper holds the hyperparameters of TrainRegressor and TrainClassifier: every number that
// was tuned for accuracy. Limits on memory, and the sizes of blocks, stand beside their code.
//
// In the formulas, size = n/3000 for n rows.
package hyper

import "github.com/rff/rff/internal/holdout"

// Params are the hyperparameters.
type Params struct {
	Folds   holdout.Plan
	Search  Search
	Run     Run
	Network Network
	Blend   Blend
	Grids   Grids
	// SkipImportance leaves the Importance of a fit nil.
	SkipImportance bool
}

// Set makes a *learn.TrainOptions train with p in place of the Default. The fit then leaves in p.Search
// what it chose, as the first candidate of another. Package learn sets it.
var Set func(opts any, p *Params)

// Search is how the strength of the regularisation and the bandwidth are chosen.
type Search struct {
	// The first candidate has strength = Strength / max(size, SmallSize)^StrengthDecay, with n counted
	// in independent units. As a prior does, it counts for less beside more rows.
	Strength, StrengthDecay, SmallSize float64
	// The strength moves by factors of StrengthRatio, within these bounds, while a step saves StrengthGain of the loss.
	StrengthRatio, StrengthGain, MinStrength, MaxStrength float64
	// UntriedRise is the share by which a step past the end of the walk is taken to raise the loss.
	UntriedRise float64
	// The bandwidth is the deviation of the phases at the start, in radians. It rises from Bandwidth by factors
	// of BandwidthRatio, up to MaxBandwidth, while a step saves BandwidthGain of the loss.
	Bandwidth, BandwidthRatio, BandwidthGain, MaxBandwidth float64
	// With under MinHeldOut cases held out, as beside one huge group, a choice would be chance, and none is made.
	MinHeldOut int
	// Skip takes the first candidate.
	Skip bool
	// Under ExactRows, ridge regression is a candidate too. It must have under ExactMargin of the network's
	// validation loss, since the final network does better than that.
	ExactRows   int
	ExactMargin float64
}

// StartingAt returns the search whose first candidate is the one given, for any number of rows.
func (s Search) StartingAt(strength, bandwidth float64) Search {
	s.Strength = strength
	s.StrengthDecay = 0
	s.Bandwidth = bandwidth
	return s
}

// Run is the size of a network, and how long it is trained.
type Run struct {
	// A candidate has MemberFrequencies. The model is the mean of Members such networks, which share their curves.
	// From WideRows units on it is one network of all those frequencies, which fewer rows would let overfit.
	MemberFrequencies, Members int
	WideRows                   float64
	// A candidate sees Samples √max(size, MinSize) rows, as a larger table needs fewer epochs. Beside
	// grids, which make up for most of what more steps would add, it sees GridShare of those.
	Samples, MinSize, GridShare float64
	// The less noise and the more rows, the more further steps gain. With L the validation loss, L₀ a constant's
	// and p = clamp(LengthRate √size, MinPower, MaxPower), the final run is (L₀/L)^p g² times as long, up to max(MaxLength, √size/2).
	// g is 1, unless the candidate stopped so early that its calibrated outputs were still g times too small.
	LengthRate, MinPower, MaxPower, MaxLength float64
	// The final run has failed if its loss on the held-out rows is over FailedLoss times the validation loss.
	FailedLoss float64
	// A batch has 48 clamp(√size, MinChunks, MaxChunks) rows. With fewer, Adam's update would take most of the time.
	MinChunks, MaxChunks float64
	// The curves are updated once in so many steps, as that costs about as much as the rest of a step.
	CurveInterval, CandidateCurveInterval int
	// A row is visited once in an epoch for every HeavyLoss rows' worth of the loss that it has, with a share of its
	// weight each time. Met only once, it would hardly be learned, as Adam caps the size of a step.
	HeavyLoss float64
}

// Network is the optimiser and the regularisation.
type Network struct {
	// The peak learning rates. That of the frequencies is in units of their deviation at the start.
	BiasRate, ScaleRate, FrequencyRate, CoefRate, CurveRate float64
	// The rates rise linearly over the share WarmUp of the steps, and fall as a cosine.
	WarmUp float64
	// These are multiplied by the strength: the decay in a step of the weights, and of the curves towards their start;
	// the L1 shrinkage of the frequencies, as a share of their rate; and the dropout, up to MaxDropout.
	WeightDecay, CurveDecay, Sparsity, Dropout, MaxDropout float64
	// Labels are smoothed by LabelSmoothing, or by less, so that a rare class gains at most RareSmoothing of its own weight.
	LabelSmoothing, RareSmoothing float64
	// A member's outputs are multiplied by OutputGain over its number of frequencies, not over the root of that. Networks of
	// any width then follow the same path (the mean-field scaling of Mei, Montanari and Nguyen, 2018).
	OutputGain float64
	// A categorical column has indicators for at most MostCodes of its commonest codes.
	MostCodes int
}

// Blend is how the network is calibrated, and joined to the grids.
type Blend struct {
	// The largest gains of a calibration. Smoothed labels hold a classifier well short of the confidence that it may have.
	MaxValueGain, MaxClassGain float64
	// A gain is shrunk by its variance, which counts up to 1 + RareVariance times where a few units hold most of the loss.
	RareVariance float64
	// The grids' weight has a normal prior of this mean and deviation, and the gain of the blend has one of 1 ± GainDeviation.
	Weight, WeightDeviation, GainDeviation float64
	// Grids with under MinWeight must save MinGain of the loss, to pay for their size and time.
	MinWeight, MinGain float64
}

// Grids is the random binning.
type Grids struct {
	// The model is the mean of Members fits, each to min(Base + PerColumn d, Max) grids of its own.
	Members, Base, PerColumn, Max int
	// From SingleRows, where one member does nearly as well as their mean, several folds have one each.
	SingleRows int
	// Each grid is the best of clamp(CandidateRate √n, MinCandidates, MaxCandidates), as more rows tell more of them apart.
	CandidateRate, MinCandidates, MaxCandidates float64
	// They are compared in a boosting run on BoostRows rows, or on BoostShare of all if that is more.
	// A cell predicts sum/(weight + PriorRows) of its residuals, and BoostRate of that is taken from them.
	BoostRows, BoostShare, PriorRows, BoostRate float64
	// CutChances are those of a new grid with 1, 2, 3... cuts.
	CutChances []float64
	// A column's chance of a cut is (1 - EvenChance) in proportion to importance^ImportancePower, plus EvenChance/d.
	ImportancePower, EvenChance float64
	// A number is cut into 2^u bins, with u uniform up to CoarseOctaves, or with a chance of 1/cuts² up to
	// FineOctaves, for fine patterns that other cuts would thin out. Mutation can take u to MaxOctaves.
	CoarseOctaves, FineOctaves, MaxOctaves float64
	// Alpha starts where the grids have about the variance of a noisy table's signal. It moves by factors
	// of AlphaRatio, for at most Alphas values, while a step saves AlphaGain of some loss.
	RidgeAlpha, LogisticAlpha, AlphaRatio, AlphaGain float64
	Alphas                                           int
	// Each alpha is fitted in so many Epochs. With little noise that does not converge, so the final fit
	// goes on from the best for clamp(FinalVisits/(n outputs), MinFinalEpochs, MaxFinalEpochs).
	Epochs, FinalVisits, MinFinalEpochs, MaxFinalEpochs int
}

// Default returns the values in use. docs/tables.md has the tables that they were tuned on.
func Default() Params {
	return Params{
		Folds: holdout.Plan{Units: 1200, Losses: 40, FoldCases: 4000},
		Search: Search{
			Strength: 1.3, StrengthDecay: 0.75, SmallSize: 0.3,
			StrengthRatio: 3, StrengthGain: 0.005, MinStrength: 5e-4, MaxStrength: 30, UntriedRise: 0.02,
			Bandwidth: 1, BandwidthRatio: 3, BandwidthGain: 0.03, MaxBandwidth: 30,
			MinHeldOut: 30,
			ExactRows:  300, ExactMargin: 0.9,
		},
		Run: Run{
			MemberFrequencies: 128, Members: 4, WideRows: 10000,
			Samples: 144000, MinSize: 0.1, GridShare: 0.35,
			LengthRate: 1.0 / 15, MinPower: 0.25, MaxPower: 0.5, MaxLength: 3, FailedLoss: 1.1,
			MinChunks: 2, MaxChunks: 5,
			CurveInterval: 2, CandidateCurveInterval: 3,
			HeavyLoss: 64,
		},
		Network: Network{
			BiasRate: 0.02, ScaleRate: 0.02, FrequencyRate: 0.04, CoefRate: 0.06, CurveRate: 0.03,
			WarmUp:      0.05,
			WeightDecay: 0.004, CurveDecay: 0.0003, Sparsity: 0.07, Dropout: 0.06, MaxDropout: 0.1,
			LabelSmoothing: 0.02, RareSmoothing: 0.2,
			OutputGain: 16, MostCodes: 1 << 10,
		},
		Blend: Blend{
			MaxValueGain: 1.1, MaxClassGain: 3, RareVariance: 4,
			Weight: 0.5, WeightDeviation: 0.2, GainDeviation: 0.05,
			MinWeight: 0.25, MinGain: 0.05,
		},
		Grids: Grids{
			Members: 2, Base: 64, PerColumn: 8, Max: 128, SingleRows: 2500,
			CandidateRate: 0.05, MinCandidates: 8, MaxCandidates: 16,
			BoostRows: 8192, BoostShare: 0.125, PriorRows: 10, BoostRate: 0.2,
			CutChances:      []float64{1, 2, 2, 1},
			ImportancePower: 0.75, EvenChance: 0.1,
			CoarseOctaves: 5, FineOctaves: 10, MaxOctaves: 12,
			RidgeAlpha: 9, LogisticAlpha: 1.5, AlphaRatio: 3, AlphaGain: 0.002, Alphas: 9,
			Epochs: 3, FinalVisits: 24000, MinFinalEpochs: 5, MaxFinalEpochs: 32,
		},
	}
}
