package learn

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// OnlineOptions describe the prior of an [Online] model. The two variances are required, and
// must be within a factor of 1e100.
type OnlineOptions struct {
	// SignalVariance times the map's kernel is the prior covariance, and NoiseVariance is
	// that of each observation. A Posterior on past rows estimates both.
	SignalVariance, NoiseVariance float64
	// Mean is that of the prior. There is no fitted intercept.
	Mean float64
	// Forgetting, from 0 to 1, is the share of the way back to its prior that the model moves
	// before each row. It suits a target that changes wholly in about 2/Forgetting rows.
	// In a region that gets no new rows, the variance returns to the prior's, and never passes it.
	// A share under 2^-50 is lost in rounding, and counts as 0.
	Forgetting float64
}

func (opts OnlineOptions) validate() error {
	if err := cmp.Or(errs.Positive("SignalVariance", opts.SignalVariance), errs.Positive("NoiseVariance", opts.NoiseVariance)); err != nil {
		return err
	}
	switch ratio := opts.SignalVariance / opts.NoiseVariance; {
	case ratio > 1e100 || ratio < 1e-100:
		return errs.Parameter("SignalVariance is %g and NoiseVariance %g, but they must be within a factor of 1e100", opts.SignalVariance, opts.NoiseVariance)
	case !errs.Finite(opts.Mean):
		return errs.Parameter("Mean is %g, but must be finite", opts.Mean)
	case !(opts.Forgetting >= 0 && opts.Forgetting <= 1):
		return errs.Parameter("Forgetting is %g, but must be from 0 to 1", opts.Forgetting)
	}
	return nil
}

// Online is the posterior of y = Mean + w·z(x) + noise, with independent w_j ~ N(0,
// SignalVariance), kept up to date a row at a time. It predicts from the prior before any row,
// and can follow a target that changes. Its intervals have the limits of a [Posterior]'s.
//
// It holds F²/2 numbers. AddRow and PredictRow take O(F²) time and allocate nothing.
//
// No two of its methods may run at once, but the Regressors that it returns are immutable.
// Using the zero value is rff.ErrParameter.
type Online struct {
	m      maps.Handle
	opts   OnlineOptions
	filter filter // whose weights are in deviations of the signal, and targets of the noise

	x, z []float64 // scratch
}

// NewOnline returns the model before any row. A bad option is rff.ErrParameter, and a map
// with more than 2^15 features rff.ErrTooLarge.
func NewOnline(m rff.Transformer, opts OnlineOptions) (*Online, error) {
	if err := cmp.Or(maps.Check(m), opts.validate()); err != nil {
		return nil, err
	}
	filter, err := newFilter(m.OutputDim(), opts.Forgetting)
	if err != nil {
		return nil, err
	}
	return &Online{m: maps.Of(m), opts: opts, filter: filter, z: make([]float64, m.OutputDim())}, nil
}

func (o *Online) empty() bool { return o == nil || o.filter == nil }

// features sets o.z. The map gets a copy of x, so that the caller's may stay on the stack.
func (o *Online) features(x []float64) error {
	if o.empty() {
		return errZero("Online")
	}
	if err := matrix.CheckRow(x, o.m.Map.InputDim()); err != nil {
		return err
	}
	o.x = append(o.x[:0], x...)
	return o.m.Row(o.z, o.x)
}

// AddRow forgets a little, if it is set to, and then learns from one observation. A y that is
// not finite, or so large that the arithmetic would overflow, is rff.ErrNonFinite; the other
// errors are those of the map's TransformRow. After an error the model is as it was.
func (o *Online) AddRow(x []float64, y float64) error {
	if err := o.features(x); err != nil {
		return err
	}
	if !errs.Finite(y) {
		return errs.NonFinite("y is %g; drop or fill in such values first", y)
	}
	floats.Scale(math.Sqrt(o.opts.SignalVariance/o.opts.NoiseVariance), o.z)
	return o.filter.Add(o.z, (y-o.opts.Mean)/math.Sqrt(o.opts.NoiseVariance))
}

// PredictRow returns the mean and the variance of the latent function at x. Add NoiseVariance
// for that of a new observation. The errors are those of the map's TransformRow.
func (o *Online) PredictRow(x []float64) (mean, variance float64, err error) {
	if err := o.features(x); err != nil {
		return 0, 0, err
	}
	mean, variance = o.filter.Predict(o.z)
	variance = min(max(variance, 0), floats.Dot(o.z, o.z)) // which only rounding can pass
	mean = o.opts.Mean + math.Sqrt(o.opts.SignalVariance)*mean
	variance *= o.opts.SignalVariance
	if !errs.Finite(mean) || !errs.Finite(variance) {
		return 0, 0, errs.NonFinite("the prediction overflows; rescale x")
	}
	return mean, variance, nil
}

// Mean returns the posterior mean as it is now; later rows do not change it. It predicts a
// row in O(F) once it has the features, and is safe for concurrent use if the map is.
func (o *Online) Mean() *Regressor {
	if o.empty() {
		return new(Regressor)
	}
	return o.regressor(o.filter.Mean())
}

// Draw returns one function from the posterior, as for Thompson sampling. It takes O(F²)
// time, or O(F³) with forgetting. A nil src is rff.ErrParameter.
func (o *Online) Draw(src rand.Source) (*Regressor, error) {
	if o.empty() {
		return nil, errZero("Online")
	}
	if err := errs.NotNil("src", src); err != nil {
		return nil, err
	}
	w, err := o.filter.Draw(rand.New(src))
	if err != nil {
		return nil, err
	}
	return o.regressor(w), nil
}

// regressor keeps w, which is in the filter's units.
func (o *Online) regressor(w []float64) *Regressor {
	floats.Scale(math.Sqrt(o.opts.SignalVariance), w)
	return &Regressor{newLinear(o.m.Map, matrix.Shaped(1, len(w), w), []float64{o.opts.Mean}, o.opts.NoiseVariance/o.opts.SignalVariance)}
}

// MarshalBinary saves the model and its map as [Regressor.MarshalBinary] does. The loaded
// model carries on where this one was.
func (o *Online) MarshalBinary() ([]byte, error) {
	if o.empty() {
		return nil, errZero("Online")
	}
	return maps.SaveWith(envelope.Online, o.m.Map, func(out *envelope.Writer) {
		out.Floats(o.opts.SignalVariance, o.opts.NoiseVariance, o.opts.Mean, o.opts.Forgetting)
		o.filter.Save(out)
	})
}

// UnmarshalBinary loads a saved model as [Regressor.UnmarshalBinary] does.
func (o *Online) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(o, o.empty(), data, envelope.Online, func(in *envelope.Reader, m maps.Map) Online {
		opts := OnlineOptions{SignalVariance: in.Float(), NoiseVariance: in.Float(), Mean: in.Float(), Forgetting: in.Float()}
		in.Check(opts.validate())
		filter := loadFilter(in, m.OutputDim(), opts.Forgetting)
		return Online{m: maps.Of(m), opts: opts, filter: filter, z: make([]float64, m.OutputDim())}
	})
}
