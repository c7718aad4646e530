package rff

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// Calibrate returns a small map whose [Audit] on x has a MaxError of at most eps.
// It draws and audits maps of about a dozen sizes, each from cfg, so with a Seed
// the result is [New] of cfg at the chosen NumFrequencies. A thousand or two
// typical rows are enough; the promise is for these rows, and others fare a little
// worse.
//
// cfg.NumFrequencies, if set, caps the search. Calibrate gives up with
// [ErrTooLarge] as soon as the errors show that the cap, or the library's limit,
// is too low. It gives up with [ErrParameter] on an error that chance cannot
// explain, which means that the kernel's Sample and Eval disagree.
func Calibrate(ctx context.Context, cfg Config, x mat.Matrix, eps float64) (*FeatureMap, error) {
	if err := cmp.Or(errs.NotNil("ctx", ctx), errs.Positive("eps", eps), limit.Width(cfg.InputDim)); err != nil {
		return nil, err
	}
	c := calibration{ctx: ctx, cfg: cfg, x: x, eps: eps, most: limit.MapSize(cfg.InputDim)}
	if cfg.NumFrequencies < 0 {
		return nil, errs.Parameter("NumFrequencies is %d, but must be a cap or 0", cfg.NumFrequencies)
	}
	if cfg.NumFrequencies > 0 {
		c.most = min(c.most, cfg.NumFrequencies)
	}
	failed, err := c.grow()
	if err == nil {
		err = c.shrink(failed)
	}
	if err != nil {
		return nil, err
	}
	return c.best, nil
}

type calibration struct {
	ctx  context.Context
	cfg  Config
	x    mat.Matrix
	eps  float64
	most int
	best *FeatureMap // the last map that passed
}

// try audits a fresh map, since draws of different sizes need not nest.
func (c *calibration) try(size int) (maxError float64, err error) {
	c.cfg.NumFrequencies = size
	m, err := c.cfg.draw(c.ctx)
	if err != nil {
		return 0, err
	}
	accuracy, err := Audit(c.ctx, m, c.cfg.Kernel, c.x)
	if err == nil && accuracy.MaxError <= c.eps {
		c.best = m
	}
	return accuracy.MaxError, err
}

// grow finds a map that passes, and returns the largest size that did not.
func (c *calibration) grow() (failed int, err error) {
	for size := min(16, c.most); ; {
		maxError, err := c.try(size)
		if err != nil || c.best != nil {
			return failed, err
		}
		if err := c.hopeless(size, maxError); err != nil {
			return 0, err
		}
		excess := maxError / c.eps
		failed, size = size, int(min(float64(c.most), float64(size)*min(4, max(1.25, excess*excess))))
	}
}

// hopeless returns an error if a failed size shows that no allowed one will pass.
func (c *calibration) hopeless(size int, maxError float64) error {
	// Hoeffding's bound for either embedding, at q = 1e-9. Users' kernels are sampled IID.
	rows, _ := c.x.Dims()
	chance := math.Sqrt(8 * math.Log(2e9*float64(rows)*float64(rows)) / float64(size))
	if c.cfg.Sampling == IID && maxError-chance > c.eps {
		return errs.Parameter("the error is still %.3g at %d frequencies, more than chance allows: "+
			"the Kernel's Sample disagrees with its Eval", maxError, size)
	}
	// Errors fall as 1/sqrt(D); Halton's in few dimensions nearly as 1/D.
	rate := 0.5
	if c.cfg.Sampling == Halton {
		rate = min(1, 0.5+2/float64(c.cfg.InputDim))
	}
	const settled, luck = 256, 8 // below this size, or within this factor, the forecast is not trusted
	need := float64(size) * math.Pow(maxError/c.eps, 1/rate)
	if size == c.most || size >= settled && need > luck*float64(c.most) {
		return errs.TooLarge("the error is %.3g at %d frequencies, so eps = %g needs about %.2g, and the cap is %d; "+
			"allow a larger eps or NumFrequencies", maxError, size, c.eps, need, c.most)
	}
	return nil
}

// shrink bisects down from the best map. A failure may be bad luck, so it then
// steps further down until three sizes in a row have failed.
func (c *calibration) shrink(failed int) error {
	for passed := c.best.NumFrequencies(); passed-failed > max(1, passed/10); passed = c.best.NumFrequencies() {
		size := (failed + passed) / 2
		maxError, err := c.try(size)
		if err != nil {
			return err
		}
		if maxError > c.eps {
			failed = size
		}
	}
	for size, misses := c.best.NumFrequencies(), 0; size > 1 && misses < 3; misses++ {
		size -= max(1, size/12)
		maxError, err := c.try(size)
		if err != nil {
			return err
		}
		if maxError <= c.eps {
			misses = -1
		}
	}
	return nil
}
