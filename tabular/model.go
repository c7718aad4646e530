package tabular

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/tabular/internal/conformal"
)

// A Model predicts the target of a table from its other columns, by name.
//
// It is immutable and safe for concurrent use. Make one with [Fit] or [Model.UnmarshalBinary].
// Using the zero value is [rff.ErrParameter].
type Model struct {
	schema *Schema

	within      predictor
	later       *future // nil unless the table was dated
	nonNegative bool    // every target of a regression was
}

// A predictor is one fit, with what it knows of its own errors.
type predictor struct {
	learner
	extents []extent // of each input; nil in a file of format 3

	// These are for a regression.
	intervals   intervals
	allowances  []allowance // of each column that is not Ignored; nil in a file of format 3
	correlation float64     // between the errors of any two columns that are Unseen
}

// A Prediction is what a [Model] says of one row.
type Prediction struct {
	// Value is that of a regression, and a share Options.Coverage of the targets lie from Low to High.
	// None of the three is negative if no target was.
	Value, Low, High float64
	// Label is the likeliest class, as the records spell it.
	Label string
	// Probabilities are those of the classes, in the order of Schema.Labels.
	Probabilities []float64
	// Unseen lists the columns whose value is unlike those of training: a new category, a blank where there was none, a
	// number further from theirs than a tenth of their range, or a time further ahead than was tested. Low and High allow for each.
	Unseen []string
}

var errZeroModel = errs.Parameter("the Model is a zero value; make one with Fit or UnmarshalBinary")

func (m *Model) isZero() bool { return m == nil || m.schema == nil }

// Schema returns the reading of the columns, or nil for a zero Model.
func (m *Model) Schema() *Schema { return cmp.Or(m, new(Model)).schema }

// Predict returns a Prediction for each row under the header. It reads records as
// [Schema.Matrix] does, with the same errors: columns are found by name, an absent input is
// [rff.ErrShape], and a cell that does not parse is [rff.ErrNonFinite]. A header alone gives none.
func (m *Model) Predict(records [][]string) ([]Prediction, error) {
	if m.isZero() {
		return nil, errZeroModel
	}
	x, err := m.schema.Matrix(records)
	if errors.Is(err, errNoRows) {
		return []Prediction{}, nil
	}
	if err != nil {
		return nil, err
	}
	return m.predict(x)
}

func (m *Model) predict(x *mat.Dense) ([]Prediction, error) {
	predictions := make([]Prediction, x.RawMatrix().Rows)
	var within, later []int
	for i := range predictions {
		if m.later != nil && x.At(i, m.later.column.at) > m.later.last {
			later = append(later, i)
		} else {
			within = append(within, i)
		}
	}
	if err := cmp.Or(m.predictRows(predictions, x, within, nil), m.predictRows(predictions, x, later, m.later)); err != nil {
		return nil, err
	}
	return predictions, nil
}

// predictRows sets the predictions of some rows of x, which are in a future unless that is nil.
func (m *Model) predictRows(predictions []Prediction, x *mat.Dense, rows []int, future *future) error {
	if rows == nil {
		return nil
	}
	p := &m.within
	if future != nil {
		p = &future.predictor
	}
	if len(rows) < len(predictions) {
		x = rowsOf(x, rows)
	}
	outputs, err := p.outputs(x)
	if err != nil {
		return err
	}
	if p.classifier != nil {
		for k, i := range rows {
			predictions[i] = m.ofClasses(p, outputs.RawRowView(k))
			predictions[i].Unseen, _ = m.novelties(p, x.RawRowView(k), future)
		}
		return nil
	}
	reaches, err := p.intervals.reach(x, outputs.RawMatrix().Data)
	if err != nil {
		return err
	}
	for k, i := range rows {
		row, reach := x.RawRowView(k), reaches[k]
		if future != nil {
			reach = reach.Times(future.growth(future.ahead(row)))
		}
		unseen, allowed := m.novelties(p, row, future)
		predictions[i] = m.ofValue(outputs.At(k, 0), reach.Plus(allowed))
		predictions[i].Unseen = unseen
	}
	return nil
}

// novelties returns the columns of a row that are Unseen, and what a regression must allow for its values.
func (m *Model) novelties(p *predictor, row []float64, future *future) (unseen []string, allowed conformal.Reach) {
	var apart, together conformal.Reach // of the Unseen, if their errors were independent, and if they were in step
	for k, c := range m.schema.inputs {
		n := c.noveltyOf(row, p.extents)
		if n.isUnseen || future != nil && c == future.column && future.ahead(row) > 1 {
			unseen = append(unseen, c.name)
		}
		if p.allowances == nil {
			continue
		}
		reach := p.allowances[k].of(c, row, n)
		if !n.isUnseen {
			allowed = allowed.Plus(reach)
			continue
		}
		apart = apart.Plus(reach)
		together = together.InStep(reach)
	}
	if unseen == nil {
		return nil, allowed
	}
	return unseen, allowed.Plus(apart.Times(math.Sqrt(1 - p.correlation))).Plus(together.Times(math.Sqrt(p.correlation)))
}

func (m *Model) ofClasses(p *predictor, probabilities []float64) Prediction {
	labels := m.schema.target.labels
	prediction := Prediction{Label: labels[p.labelOf[floats.MaxIdx(probabilities)]], Probabilities: make([]float64, len(labels))}
	for class, k := range p.labelOf {
		prediction.Probabilities[k] = probabilities[class]
	}
	return prediction
}

// ofValue keeps the ends finite, which JSON needs, however far out a row is.
func (m *Model) ofValue(v float64, reach conformal.Reach) Prediction {
	least := -math.MaxFloat64
	if m.nonNegative {
		least = 0
	}
	return Prediction{Value: max(least, v), Low: max(least, v-reach.Below), High: min(max(least, v+reach.Above), math.MaxFloat64)}
}
