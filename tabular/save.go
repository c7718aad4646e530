package tabular

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/learn"
)

// MarshalBinary saves the model and its Schema as one file, which every later release loads.
// The file holds the text of the categories and labels of training.
func (m *Model) MarshalBinary() ([]byte, error) {
	if m.isZero() {
		return nil, errZeroModel
	}
	var err error
	schema := m.savedSchema
	if schema == nil {
		if schema, err = m.schema.MarshalJSON(); err != nil {
			return nil, err
		}
	}
	var learned []byte
	if m.classifier != nil {
		learned, err = m.classifier.MarshalBinary()
	} else {
		learned, err = m.regressor.MarshalBinary()
	}
	if err != nil {
		return nil, err
	}
	out := envelope.NewWriter(envelope.TabularModel)
	out.Bytes(schema)
	out.Nested(learned)
	if m.classifier == nil {
		m.writeIntervals(out)
	}
	return out.Finish(), nil
}

func (m *Model) writeIntervals(out *envelope.Writer) {
	if m.nonNegative {
		out.Int(1)
	} else {
		out.Int(0)
	}
	out.Int(int64(len(m.intervals)))
	for _, q := range m.intervals {
		out.Floats(q.median, q.below, q.above)
	}
}

// UnmarshalBinary loads a saved model into m, which must be a zero value ([rff.ErrParameter]). It
// then predicts the same bits on the same kind of CPU. Data that is damaged, of another type
// or from a newer release is [rff.ErrFormat].
func (m *Model) UnmarshalBinary(data []byte) error {
	in := envelope.Open(data, envelope.TabularModel, m != nil && m.isZero())
	loaded := Model{schema: new(Schema), savedSchema: slices.Clone(in.Bytes())}
	learned := in.Nested()
	if in.OK() {
		in.Check(loaded.schema.UnmarshalJSON(loaded.savedSchema))
	}
	switch {
	case !in.OK():
	case loaded.schema.target.labels != nil:
		loaded.readClassifier(in, learned)
	default:
		loaded.readRegressor(in, learned)
	}
	if err := in.Close(); err != nil {
		return err
	}
	*m = loaded
	return nil
}

func (m *Model) readClassifier(in *envelope.Reader, learned []byte) {
	m.classifier = new(learn.Classifier)
	in.Check(m.classifier.UnmarshalBinary(learned))
	if in.OK() {
		in.Require(m.classifier.Transformer().InputDim() == m.schema.width, "the classifier does not fit the schema")
		in.Check(m.matchClasses())
	}
}

func (m *Model) readRegressor(in *envelope.Reader, learned []byte) {
	m.regressor = new(learn.Regressor)
	in.Check(m.regressor.UnmarshalBinary(learned))
	if in.OK() {
		in.Require(m.regressor.Transformer().InputDim() == m.schema.width && len(m.regressor.Intercepts()) == 1, "the regressor does not fit the schema")
	}
	m.nonNegative = in.Int("the sign of the targets", 0, 1) == 1
	ranges := in.Int("the number of ranges", 1, math.MaxInt32)
	previous := math.Inf(-1)
	for row := range slices.Chunk(in.Floats(ranges, 3), 3) {
		q := quantiles{row[0], row[1], row[2]}
		in.Require(q.median > previous && q.below >= 0 && q.above >= 0, "the intervals are out of order")
		previous = q.median
		m.intervals = append(m.intervals, q)
	}
}
