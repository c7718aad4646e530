package tabular

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/scale"
	"github.com/rff/rff/learn"
)

// A problem is what package learn fits.
type problem struct {
	x       *mat.Dense
	y       []float64 // values, or indexes of labels
	classes []int     // of the labels; nil for a regression
	opts    learn.TrainOptions
}

// problem returns that of the rows that count.
func (in *inference) problem() (p problem, err error) {
	p.x, err = in.schema.matrix(in.records, in.rows, in.opts.Workers)
	if err != nil {
		return p, err
	}
	for _, row := range in.rows {
		p.y = append(p.y, in.targets[row])
	}
	p.classes = in.schema.target.classes
	p.opts = learn.TrainOptions{
		Categorical: in.schema.Categorical(), Weights: in.weights,
		Effort: in.opts.Effort, Workers: in.opts.Workers, Seed: in.opts.Seed, Progress: in.opts.Progress,
	}
	if in.roles.group != none {
		p.opts.Groups = groupsOf(in.column(in.roles.group, nil).Cells)
	}
	return p, nil
}

// groupsOf numbers each cell by the first that is the same.
func groupsOf(cells []string) []int {
	groups := make([]int, len(cells))
	first := map[string]int{}
	for i, text := range cells {
		if _, seen := first[text]; !seen || cell.Missing(text) {
			first[text] = i
		}
		groups[i] = first[text]
	}
	return groups
}

// labels returns the class of each row.
func (p problem) labels() []int {
	labels := make([]int, len(p.y))
	for i, k := range p.y {
		labels[i] = p.classes[int(k)]
	}
	return labels
}

// withWorkers returns the problem that is fitted on at most so many goroutines.
func (p problem) withWorkers(n int) problem {
	p.opts.Workers = n
	return p
}

func (p problem) weight(row int) float64 {
	if p.opts.Weights == nil {
		return 1
	}
	return p.opts.Weights[row]
}

func (p problem) train(ctx context.Context, params *hyper.Params) (l learner, training learn.Training, err error) {
	hyper.Set(&p.opts, params)
	if p.classes == nil {
		l.regressor, training, err = learn.TrainRegressor(ctx, p.x, mat.NewVecDense(len(p.y), p.y), p.opts)
		return l, training, err
	}
	l.classifier, training, err = learn.TrainClassifier(ctx, p.x, p.labels(), p.opts)
	if err == nil {
		l.matchClasses(p.classes)
	}
	return l, training, err
}

// isUnfit reports whether a further fit has failed for want of suitable rows, such as two classes or
// two groups, or of room. The main fit has already accepted the options and the table.
func isUnfit(err error) bool {
	return errors.Is(err, rff.ErrParameter) || errors.Is(err, rff.ErrShape) || errors.Is(err, rff.ErrTooLarge)
}

// rowsOf returns a copy of some rows of x.
func rowsOf(x *mat.Dense, rows []int) *mat.Dense {
	picked := mat.NewDense(len(rows), x.RawMatrix().Cols, nil)
	for i, row := range rows {
		picked.SetRow(i, x.RawRowView(row))
	}
	return picked
}

// A learner is what package learn makes of a problem: a regressor or a classifier.
type learner struct {
	regressor  *learn.Regressor
	classifier *learn.Classifier
	labelOf    []int // the index of the label of each of the classifier's classes
}

// write saves whichever it is.
func (l *learner) write(out *envelope.Writer) error {
	marshal := l.regressor.MarshalBinary
	if l.classifier != nil {
		marshal = l.classifier.MarshalBinary
	}
	saved, err := marshal()
	out.Bytes(saved)
	return err
}

// matchClasses finds the label of each class, given the class of each label, and reports whether all have one.
// A label whose rows all had weight 0 has no class.
func (l *learner) matchClasses(classes []int) bool {
	for _, class := range l.classifier.Classes() {
		k, found := slices.BinarySearch(classes, class)
		if !found {
			return false
		}
		l.labelOf = append(l.labelOf, k)
	}
	return true
}

// outputs returns the value of each row, or the probability of each class.
func (l *learner) outputs(x *mat.Dense) (*mat.Dense, error) {
	switch {
	case l.classifier != nil:
		return l.classifier.Probabilities(nil, x)
	case x.RawMatrix().Rows > 1:
		return l.regressor.Predict(nil, x)
	}
	value, err := l.regressor.PredictRow(nil, x.RawRowView(0)) // the same bits, without the setup of a batch
	if err != nil {
		return nil, err
	}
	return mat.NewDense(1, 1, value), nil
}

// withWorkers returns the learner that predicts on at most so many goroutines.
func (l learner) withWorkers(n int) *learner {
	if l.classifier != nil {
		l.classifier = l.classifier.WithWorkers(n)
	} else {
		l.regressor = l.regressor.WithWorkers(n)
	}
	return &l
}

// miss returns the residual or the log loss of some outputs. A label that none of the n training
// rows had gets the chance of one row more, as its loss would otherwise be infinite.
func (l *learner) miss(outputs []float64, y float64, n int) float64 {
	if l.classifier == nil {
		return y - outputs[0]
	}
	class, found := slices.BinarySearch(l.labelOf, int(y))
	if !found {
		return math.Log(float64(n + 1))
	}
	return -math.Log(max(outputs[class], math.SmallestNonzeroFloat64))
}

// loss returns the RMS error or the mean log loss, given the moments of its misses.
func (l *learner) loss(misses scale.Moments) float64 {
	if l.classifier == nil {
		return math.Hypot(misses.Mean(), misses.Deviation())
	}
	return misses.Mean()
}
