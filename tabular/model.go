package tabular

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/learn"
)

// A Model predicts the target of a table from its other columns, by name.
//
// It is immutable and safe for concurrent use. Make one with [Fit] or [Model.UnmarshalBinary].
// Using the zero value is [rff.ErrParameter].
type Model struct {
	schema      *Schema
	savedSchema []byte // the JSON that it was loaded from, if it was

	regressor   *learn.Regressor
	intervals   intervals
	nonNegative bool // every target was

	classifier *learn.Classifier // nil for a regression
	labelOf    []int             // the index of each of its classes' labels
}

// A Prediction is what a [Model] says of one row.
type Prediction struct {
	// Value is that of a regression. A share Options.Coverage of the targets of rows like those of
	// training, and with a like Value, lie from Low to High. None of the three is negative if no
	// target was.
	Value, Low, High float64
	// Label is the likeliest class, as the records spell it.
	Label string
	// Probabilities are those of the classes, in the order of Schema.Labels.
	Probabilities []float64
	// Unseen lists the columns whose category training never met.
	Unseen []string
}

var errZeroModel = errs.Parameter("the Model is a zero value; make one with Fit or UnmarshalBinary")

func (m *Model) isZero() bool { return m == nil || m.schema == nil }

// Schema returns the reading of the columns, or nil for a zero Model.
func (m *Model) Schema() *Schema {
	if m.isZero() {
		return nil
	}
	return m.schema
}

// matchClasses finds the label of each class. A label whose rows all had weight 0 has no class.
func (m *Model) matchClasses() error {
	for _, class := range m.classifier.Classes() {
		k, found := slices.BinarySearch(m.schema.target.classes, class)
		if !found {
			return errors.New("a class has no label")
		}
		m.labelOf = append(m.labelOf, k)
	}
	return nil
}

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
	var outputs *mat.Dense
	var err error
	if m.classifier != nil {
		outputs, err = m.classifier.Probabilities(nil, x)
	} else {
		outputs, err = m.regressor.Predict(nil, x)
	}
	if err != nil {
		return nil, err
	}
	predictions := make([]Prediction, x.RawMatrix().Rows)
	for i := range predictions {
		if m.classifier != nil {
			predictions[i] = m.ofClasses(outputs.RawRowView(i))
		} else {
			predictions[i] = m.ofValue(outputs.At(i, 0))
		}
		predictions[i].Unseen = m.schema.unseen(x.RawRowView(i))
	}
	return predictions, nil
}

func (m *Model) ofClasses(probabilities []float64) Prediction {
	labels := m.schema.target.labels
	p := Prediction{Label: labels[m.labelOf[floats.MaxIdx(probabilities)]], Probabilities: make([]float64, len(labels))}
	for class, k := range m.labelOf {
		p.Probabilities[k] = probabilities[class]
	}
	return p
}

func (m *Model) ofValue(v float64) Prediction {
	low, high := m.intervals.around(v)
	if m.nonNegative {
		return Prediction{Value: max(0, v), Low: max(0, low), High: max(0, high)}
	}
	return Prediction{Value: v, Low: low, High: high}
}

// unseen returns the columns whose category, in a row of Matrix, training never met.
func (s *Schema) unseen(row []float64) (names []string) {
	for _, c := range s.inputs {
		if c.kind == Category && !math.IsNaN(row[0]) && !c.known[row[0]] {
			names = append(names, c.name)
		}
		row = row[c.width():]
	}
	return names
}
