package learn

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/calibrate"
	"github.com/rff/rff/learn/internal/solve"
)

// A Classifier predicts the class with the highest of the scores W z(x) + b. Two
// classes share one score, which is positive for the second.
//
// It is immutable, and safe for concurrent use if its map is, as this library's are.
// Using the zero value is rff.ErrParameter.
type Classifier struct {
	linear   *linear
	classes  []int
	logistic bool
	link     *calibrate.Link // gives a ridge classifier probabilities, if it is set
}

// NewLogistic returns the logistic model with copies of the given parameters, laid
// out as in scikit-learn: one row of coef with two classes is a sigmoid for
// classes[1], and one row for each class is a softmax.
//
// Wrong sizes are rff.ErrShape, values that are not finite rff.ErrNonFinite, and
// classes that repeat or number fewer than two rff.ErrParameter.
func NewLogistic(m rff.Transformer, coef mat.Matrix, intercepts []float64, classes []int) (*Classifier, error) {
	model, err := givenLinear(m, coef, intercepts)
	if err == nil {
		err = fitsClasses(model.Coef.Rows, classes)
	}
	return asClassifier(model, classes, true, err)
}

func fitsClasses(outputs int, classes []int) error {
	if err := checkClasses(classes); err != nil {
		return err
	}
	if outputs != len(classes) && outputs != design.Outputs(len(classes)) {
		return errs.Mismatch("coef has %d rows for %d classes", outputs, len(classes))
	}
	return nil
}

func asClassifier(model *linear, classes []int, isLogistic bool, err error) (*Classifier, error) {
	if err != nil {
		return nil, err
	}
	return &Classifier{linear: model, classes: slices.Clone(classes), logistic: isLogistic}, nil
}

func (c *Classifier) model() *linear {
	if c == nil {
		return nil
	}
	return c.linear
}

// Classes returns a copy of the labels, in the order of the columns of
// [Classifier.Probabilities]. After a fit they are sorted.
func (c *Classifier) Classes() []int {
	if c == nil {
		return nil
	}
	return slices.Clone(c.classes)
}

func (c *Classifier) decide(scores []float64) int {
	if len(scores) == 1 && scores[0] > 0 {
		return c.classes[1]
	}
	return c.classes[floats.MaxIdx(scores)]
}

// Predict writes the label of each row of x to dst, and returns it. A tie goes to
// the earlier class. The errors are those of the map's Transform.
func (c *Classifier) Predict(dst []int, x mat.Matrix) ([]int, error) {
	f, err := c.model().open(x)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Vector(dst, f.Rows, matrix.Region{}); err != nil {
		return nil, err
	}
	if err := c.linear.eachScore(f, func(i int, scores []float64) { dst[i] = c.decide(scores) }); err != nil {
		return nil, err
	}
	return dst, nil
}

// PredictRow is [Classifier.Predict] for one row. It allocates nothing.
func (c *Classifier) PredictRow(x []float64) (label int, err error) {
	if c.model() == nil {
		return 0, errZero("model")
	}
	err = c.linear.withRow(x, func(scores []float64) { label = c.decide(scores) })
	return label, err
}

// Scores writes the n x outputs scores to dst, and returns it: scikit-learn's
// decision_function.
func (c *Classifier) Scores(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	return c.model().scores(dst, x)
}

func (c *Classifier) hasProbabilities() error {
	if c.model() == nil {
		return errZero("model")
	}
	if !c.logistic && c.link == nil {
		return errs.Unsupported("this ridge classifier has Scores but no probabilities; the models of AutoClassifier and FitLogistic have those")
	}
	return nil
}

func (c *Classifier) probabilities(dst, scores []float64) {
	if c.link != nil {
		c.link.Probabilities(dst, scores)
		return
	}
	solve.Softmax(dst, scores)
}

// Probabilities writes the n x classes probabilities to dst, and returns it. For a
// ridge classifier it is rff.ErrUnsupported, unless [AutoClassifier] has calibrated it.
func (c *Classifier) Probabilities(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if err := c.hasProbabilities(); err != nil {
		return nil, err
	}
	return c.linear.fill(dst, x, func() int { return len(c.classes) }, c.probabilities)
}

// ProbabilitiesRow is [Classifier.Probabilities] for one row. Given a dst it allocates nothing.
func (c *Classifier) ProbabilitiesRow(dst, x []float64) ([]float64, error) {
	if err := c.hasProbabilities(); err != nil {
		return nil, err
	}
	dst, err := matrix.Vector(dst, len(c.classes), matrix.RegionOfSlice(x))
	if err == nil {
		err = c.linear.withRow(x, func(scores []float64) { c.probabilities(dst, scores) })
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// WithWorkers is [Regressor.WithWorkers] for a classifier.
func (c *Classifier) WithWorkers(n int) *Classifier {
	if c.model() == nil {
		return new(Classifier)
	}
	return c.with(c.linear.withWorkers(n))
}

// with returns the classifier on another form of its linear part.
func (c *Classifier) with(model *linear) *Classifier {
	derived := *c
	derived.linear = model
	return &derived
}

// WithFloat32 is [Regressor.WithFloat32] for a classifier, with a tolerance on its scores.
func (c *Classifier) WithFloat32(x mat.Matrix, tolerance float64) (*Classifier, error) {
	model, err := c.model().withFloat32(x, tolerance)
	if err != nil {
		return nil, err
	}
	return c.with(model), nil
}

// Alpha returns the alpha of the fit, or 0 for a model from [NewLogistic].
func (c *Classifier) Alpha() float64 { return c.model().alpha() }

// Transformer returns the map.
func (c *Classifier) Transformer() rff.Transformer { return c.model().transformer() }

// Coefficients returns a copy of W, which is outputs x F.
func (c *Classifier) Coefficients() *mat.Dense { return c.model().coefficients() }

// Intercepts returns a copy of b.
func (c *Classifier) Intercepts() []float64 { return c.model().intercepts() }
