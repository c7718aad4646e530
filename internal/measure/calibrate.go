package measure

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/spectral"
)

// A Calibration is a search for a small map whose largest error on X is at most Eps.
type Calibration[M maps.Map] struct {
	Draw     func(numFrequencies int) (M, error)
	Kernel   spectral.Kernel
	Scheme   spectral.Scheme
	InputDim int
	X        mat.Matrix
	Eps      float64
	Cap      int // on the number of frequencies; 0 for the library's limit
}

// Run grows the map until it passes, and then shrinks it by bisection.
func (c Calibration[M]) Run(ctx context.Context) (best M, err error) {
	s := search[M]{Calibration: c, ctx: ctx, most: limit.MapSize(c.InputDim)}
	s.most = min(s.most, cmp.Or(c.Cap, s.most))
	failed, err := s.grow()
	if err == nil {
		err = s.shrink(failed)
	}
	if err != nil {
		return best, err
	}
	return s.best, nil
}

// A trial is a size that failed.
type trial struct {
	size     int
	maxError float64
}

type search[M maps.Map] struct {
	Calibration[M]
	ctx  context.Context
	most int // frequencies

	best     M // the last map that passed
	bestSize int
	failures []trial // of grow, by size
}

// try audits a fresh map, since draws of different sizes need not nest.
func (s *search[M]) try(size int) (maxError float64, err error) {
	if size >= 1<<21 || s.Scheme != spectral.Hadamard && size*s.InputDim >= 1<<22 {
		runtime.GC() // or several discarded maps of this size pile up, which triples the peak
	}
	m, err := s.Draw(size)
	if err != nil {
		return 0, err
	}
	accuracy, err := Audit(s.ctx, m, s.Kernel, s.X)
	if err == nil && accuracy.MaxError <= s.Eps {
		s.best, s.bestSize = m, size
	}
	return accuracy.MaxError, err
}

// grow finds a map that passes, and returns the largest size that did not.
func (s *search[M]) grow() (failed int, err error) {
	for size := min(16, s.most); ; {
		maxError, err := s.try(size)
		if err != nil || s.bestSize > 0 {
			return failed, err
		}
		if err := s.checkAttainable(size, maxError); err != nil {
			return 0, err
		}
		s.failures = append(s.failures, trial{size, maxError})
		excess := maxError / s.Eps
		failed, size = size, int(min(float64(s.most), float64(size)*min(4, max(1.25, excess*excess))))
	}
}

// checkAttainable returns an error if a failed size shows that no allowed one will pass.
func (s *search[M]) checkAttainable(size int, maxError float64) error {
	// Hoeffding's bound for either embedding, at q = 1e-9. Users' kernels are sampled IID.
	rows, _ := s.X.Dims()
	chance := math.Sqrt(8 * math.Log(2e9*float64(rows)*float64(rows)) / float64(size))
	if s.Scheme == spectral.IID && maxError-chance > s.Eps {
		return errs.Parameter("the error is still %.3g at %d frequencies, more than chance allows: "+
			"the Kernel's Sample disagrees with its Eval", maxError, size)
	}
	// With few rows an error can stay level by luck. So it must either also be over six
	// deviations of an estimate, whose variance is at most 3/2D, or stay level for far longer.
	deviations := math.Sqrt(2 * math.Log(1e9*float64(rows)*float64(rows)))
	if s.stalled(size, maxError, 16) && maxError > deviations*math.Sqrt(1.5/float64(size)) || s.stalled(size, maxError, 4096) {
		return errs.Parameter("the error has stopped falling, at %.3g with %d frequencies, so eps = %g is out of reach: "+
			"it is under the rounding or the bias of %s sampling, or the Kernel's Sample disagrees with its Eval",
			maxError, size, s.Eps, spectral.SchemeNames[s.Scheme])
	}
	// Errors fall as 1/sqrt(D); Halton's in few dimensions nearly as 1/D.
	rate := 0.5
	if s.Scheme == spectral.Halton {
		rate = min(1, 0.5+2/float64(s.InputDim))
	}
	const settled, luck = 256, 8 // below this size, or within this factor, the forecast is not trusted
	need := float64(size) * math.Pow(maxError/s.Eps, 1/rate)
	if size == s.most || size >= settled && need > luck*float64(s.most) {
		return errs.TooLarge("the error is %.3g at %d frequencies, so eps = %g needs about %.2g, and the cap is %d; "+
			"allow a larger eps or NumFrequencies", maxError, size, s.Eps, need, s.most)
	}
	return nil
}

// stalled reports whether the size has grown by the given factor without halving the error.
func (s *search[M]) stalled(size int, maxError float64, factor int) bool {
	for _, earlier := range slices.Backward(s.failures) {
		if earlier.maxError >= 2*maxError {
			return false
		}
		if earlier.size <= size/factor {
			return true
		}
	}
	return false
}

// shrink bisects down from the best map. A failure may be bad luck, so it then
// steps further down until three sizes in a row have failed.
func (s *search[M]) shrink(failed int) error {
	for passed := s.bestSize; passed-failed > max(1, passed/10); passed = s.bestSize {
		size := (failed + passed) / 2
		maxError, err := s.try(size)
		if err != nil {
			return err
		}
		if maxError > s.Eps {
			failed = size
		}
	}
	for size, misses := s.bestSize, 0; size > 1 && misses < 3; misses++ {
		size -= max(1, size/12)
		maxError, err := s.try(size)
		if err != nil {
			return err
		}
		if maxError <= s.Eps {
			misses = -1
		}
	}
	return nil
}
