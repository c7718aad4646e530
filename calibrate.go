package rff

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
)

// Calibrate returns a small map whose [Audit] on x has a MaxError of at most eps.
// It draws and audits maps of about a dozen sizes, each from cfg, so with a Seed
// the result is [New] of cfg at the chosen NumFrequencies. A thousand or two
// typical rows are enough; the promise is for these rows, and others fare a little
// worse.
//
// An InputDim of 0 is taken from x. [SamplingAuto] often needs a small part of IID's frequencies.
//
// cfg.NumFrequencies, if set, caps the search and so its memory, which is that of two maps,
// of 16 d·D bytes each. Calibrate gives up with [ErrTooLarge] as soon as the errors show
// that the cap, or the library's limit, is too low.
// It gives up with [ErrParameter] on an error that stops falling, or that chance
// cannot explain: then the kernel's Sample and Eval disagree, or eps is under what
// rounding or the sampling's bias allows.
func Calibrate(ctx context.Context, cfg Config, x mat.Matrix, eps float64) (*FeatureMap, error) {
	if err := cmp.Or(errs.NotNil("ctx", ctx), errs.Positive("eps", eps)); err != nil {
		return nil, err
	}
	if cfg.InputDim == 0 {
		src, err := matrix.Open("x", x, 0)
		if err != nil {
			return nil, err
		}
		cfg.InputDim = src.Cols
	}
	if cfg.NumFrequencies < 0 {
		return nil, errs.Parameter("NumFrequencies is %d, but must be a cap or 0", cfg.NumFrequencies)
	}
	return calibrate(ctx, cfg, x, eps, func(size int) (*FeatureMap, error) {
		sized := cfg
		sized.NumFrequencies = size
		return sized.draw(ctx)
	})
}

// calibrate grows the map until it passes, and then shrinks it by bisection.
func calibrate(ctx context.Context, cfg Config, x mat.Matrix, eps float64, draw func(size int) (*FeatureMap, error)) (*FeatureMap, error) {
	k, err := cfg.compile()
	if err != nil {
		return nil, err
	}
	c := calibration{ctx: ctx, cfg: cfg, kernel: k, x: x, eps: eps, draw: draw, most: limit.MapSize(cfg.InputDim)}
	if cfg.NumFrequencies > 0 {
		c.most = min(c.most, cfg.NumFrequencies)
	}
	failed, err := c.grow()
	if err != nil {
		return nil, err
	}
	if err := c.bisect(failed); err != nil {
		return nil, err
	}
	if err := c.stepDown(); err != nil {
		return nil, err
	}
	return c.best, nil
}

// A calibration is a search for a small map whose largest error on x is at most eps.
// Its sizes are numbers of frequencies.
type calibration struct {
	ctx    context.Context
	cfg    Config
	kernel *kernel.Kernel
	x      mat.Matrix
	eps    float64
	draw   func(size int) (*FeatureMap, error)
	most   int

	best     *FeatureMap // the last map that passed
	failures []trial     // of grow, by size
}

// A trial is a size that failed.
type trial struct {
	size     int
	maxError float64
}

const (
	// grow starts at firstSize. Each step is the factor that errors of 1/sqrt(D) forecast, within these limits.
	firstSize               = 16
	leastGrowth, mostGrowth = 1.25, 4

	// Past either of these, several discarded maps would pile up and triple the peak of memory.
	collectSize    = 1 << 21
	collectWeights = 1 << 22

	// unlucky is the probability with which a sound kernel may be blamed for its error.
	unlucky = 1e-9
	// An error has stalled if it has not halved over the first factor in size, and is more than
	// chance gives. Few rows can keep it level by luck, so otherwise that takes the second.
	shortStall, longStall = 16, 4096

	// A forecast that the cap is too low is trusted from forecastSize on, if it is forecastMargin times the cap.
	forecastSize   = 256
	forecastMargin = 8

	// bisect stops within one part in bisectParts. stepDown then takes steps of one part in
	// stepParts, until stepMisses in a row have failed.
	bisectParts = 10
	stepParts   = 12
	stepMisses  = 3
)

// sampling is that of the map of a size.
func (c *calibration) sampling(size int) Sampling { return c.cfg.Sampling.resolve(c.kernel, size) }

// try audits a fresh map, since draws of different sizes need not nest.
func (c *calibration) try(size int) (maxError float64, err error) {
	if size >= collectSize || c.sampling(size) != Hadamard && size*c.cfg.InputDim >= collectWeights {
		runtime.GC()
	}
	m, err := c.draw(size)
	if err != nil {
		return 0, err
	}
	accuracy, err := Audit(c.ctx, m, c.cfg.Kernel, c.x)
	if err != nil {
		return 0, err
	}
	if accuracy.MaxError <= c.eps {
		c.best = m
	}
	return accuracy.MaxError, nil
}

// grow finds a map that passes, and returns the largest size that did not.
func (c *calibration) grow() (failed int, err error) {
	size := min(firstSize, c.most)
	for {
		maxError, err := c.try(size)
		if err != nil {
			return 0, err
		}
		if maxError <= c.eps {
			return failed, nil
		}
		latest := trial{size, maxError}
		if err := cmp.Or(c.checkFalling(latest), c.checkCap(latest)); err != nil {
			return 0, err
		}
		c.failures = append(c.failures, latest)
		failed = size
		excess := maxError / c.eps
		growth := min(mostGrowth, max(leastGrowth, excess*excess))
		size = int(min(float64(c.most), float64(size)*growth))
	}
}

// checkFalling returns an error if a failure shows that the map does not tend to the kernel.
func (c *calibration) checkFalling(t trial) error {
	rows, _ := c.x.Dims()
	pairs := float64(rows) * float64(rows)
	// Hoeffding's bound for either embedding. Users' kernels are sampled IID.
	chance := math.Sqrt(8 * math.Log(2*pairs/unlucky) / float64(t.size))
	if c.sampling(t.size) == IID && t.maxError-chance > c.eps {
		return errs.Parameter("the error is still %.3g at %d frequencies, more than chance allows: "+
			"the Kernel's Sample disagrees with its Eval", t.maxError, t.size)
	}
	// The variance of an estimate is at most 3/2D.
	deviations := math.Sqrt(2 * math.Log(pairs/unlucky))
	beyondChance := t.maxError > deviations*math.Sqrt(1.5/float64(t.size))
	if beyondChance && c.stalled(t, shortStall) || c.stalled(t, longStall) {
		return errs.Parameter("the error has stopped falling, at %.3g with %d frequencies, so eps = %g is out of reach: "+
			"it is under the rounding or the bias of %s sampling, or the Kernel's Sample disagrees with its Eval",
			t.maxError, t.size, c.eps, c.sampling(t.size))
	}
	return nil
}

// stalled reports whether the size has grown by the given factor without halving the error.
func (c *calibration) stalled(t trial, factor int) bool {
	for _, earlier := range slices.Backward(c.failures) {
		if earlier.maxError >= 2*t.maxError {
			return false
		}
		if earlier.size <= t.size/factor {
			return true
		}
	}
	return false
}

// checkCap returns an error if a failure shows that no allowed size will pass.
func (c *calibration) checkCap(t trial) error {
	// Errors fall as 1/sqrt(D); Halton's in few dimensions nearly as 1/D.
	rate := 0.5
	if c.sampling(t.size) == Halton || c.sampling(c.most) == Halton {
		rate = min(1, 0.5+2/float64(c.cfg.InputDim))
	}
	need := float64(t.size) * math.Pow(t.maxError/c.eps, 1/rate)
	if t.size == c.most || t.size >= forecastSize && need > forecastMargin*float64(c.most) {
		return errs.TooLarge("the error is %.3g at %d frequencies, so eps = %g needs about %.2g, and the cap is %d; "+
			"allow a larger eps or NumFrequencies", t.maxError, t.size, c.eps, need, c.most)
	}
	return nil
}

// bisect narrows the gap between a size that failed and that of the best map.
func (c *calibration) bisect(failed int) error {
	passed := c.best.NumFrequencies()
	for passed-failed > max(1, passed/bisectParts) {
		size := (failed + passed) / 2
		maxError, err := c.try(size)
		if err != nil {
			return err
		}
		if maxError <= c.eps {
			passed = size
		} else {
			failed = size
		}
	}
	return nil
}

// stepDown looks below the best map, since the failure that ended the bisection may have been bad luck.
func (c *calibration) stepDown() error {
	size, misses := c.best.NumFrequencies(), 0
	for size > 1 {
		size -= max(1, size/stepParts)
		maxError, err := c.try(size)
		if err != nil {
			return err
		}
		if maxError <= c.eps {
			misses = 0
			continue
		}
		misses++
		if misses == stepMisses {
			break
		}
	}
	return nil
}
