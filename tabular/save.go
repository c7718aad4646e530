package tabular

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular/internal/conformal"
)

// extendedVersion is the format that added all that follows a model's first learner and its reaches.
const extendedVersion = 4

// MarshalBinary saves the model and its Schema as one file, which every later release loads.
// The file holds the text of the categories and labels of training, each
// number's range, and the values of those that recur.
func (m *Model) MarshalBinary() ([]byte, error) {
	if m.isZero() {
		return nil, errZeroModel
	}
	schema, err := m.schema.MarshalJSON()
	if err != nil {
		return nil, err
	}
	out := envelope.NewWriter(envelope.TabularModel)
	out.Bytes(schema)
	if err := m.writePredictor(out, &m.within); err != nil {
		return nil, err
	}
	if m.within.extents != nil {
		out.Flag(m.later != nil)
	}
	if f := m.later; f != nil {
		out.Int(int64(slices.Index(m.schema.inputs, f.column)))
		out.Floats(f.last, f.horizon, f.drift)
		if err := m.writePredictor(out, &f.predictor); err != nil {
			return nil, err
		}
	}
	return out.Finish(), nil
}

func (m *Model) writePredictor(out *envelope.Writer, p *predictor) error {
	if err := p.write(out); err != nil {
		return err
	}
	if p.regressor != nil {
		out.Flag(m.nonNegative)
		out.Int(int64(len(p.intervals.reaches)))
		for _, r := range p.intervals.reaches {
			out.Floats(r.predicted, r.Below, r.Above)
		}
	}
	out.Flag(p.extents != nil) // a model that was loaded from format 3 has no more
	if p.extents == nil {
		return nil
	}
	for _, e := range p.extents {
		out.Floats(e.margin, e.deviation)
		out.Flag(e.hasBlank)
		out.Int(int64(len(e.runs)))
		for _, r := range e.runs {
			out.Floats(r.low, r.high)
		}
	}
	if p.regressor == nil {
		return nil
	}
	out.Floats(p.correlation)
	for _, a := range p.allowances {
		for _, r := range a.reaches() {
			out.Floats(r.Below, r.Above)
		}
		out.Int(int64(len(a.levels)))
		out.Floats(a.levels...)
	}
	out.Flag(p.intervals.scale != nil)
	if p.intervals.scale == nil {
		return nil
	}
	return p.intervals.scale.write(out)
}

// UnmarshalBinary loads a saved model into m, which must be a zero value ([rff.ErrParameter]). It
// then predicts the same bits on the same kind of CPU. Data that is damaged, of another type
// or from a newer release is [rff.ErrFormat].
func (m *Model) UnmarshalBinary(data []byte) error {
	in := envelope.Open(data, envelope.TabularModel, m != nil && m.isZero())
	loaded := Model{schema: new(Schema)}
	schema := in.Bytes()
	if in.OK() {
		in.Check(loaded.schema.UnmarshalJSON(schema))
	}
	if in.OK() {
		loaded.within = loaded.readPredictor(in)
	}
	if loaded.within.extents != nil && in.Flag() {
		loaded.later = loaded.readFuture(in)
	}
	if err := in.Close(); err != nil {
		return err
	}
	*m = loaded
	return nil
}

func (m *Model) readFuture(in *envelope.Reader) *future {
	f := &future{column: m.schema.inputs[in.Int("the column of the time", 0, len(m.schema.inputs)-1)]}
	f.last = in.Float()
	f.horizon = in.Float()
	f.drift = in.Float()
	in.Require(f.column.Kind != cell.Category && f.horizon > 0 && f.drift >= 0 && f.drift < 1, "the time is out of range")
	nonNegative := m.nonNegative
	f.predictor = m.readPredictor(in)
	in.Require(f.extents != nil && m.nonNegative == nonNegative, "the two fits do not belong together")
	return f
}

func (m *Model) readPredictor(in *envelope.Reader) (p predictor) {
	if classes := m.schema.target.classes; classes != nil {
		p.classifier = new(learn.Classifier)
		in.Check(p.classifier.UnmarshalBinary(in.Bytes()))
		in.Require(in.OK() && p.classifier.Transformer().InputDim() == m.schema.width, "the classifier does not fit the schema")
		in.Require(in.OK() && p.matchClasses(classes), "a class has no label")
	} else {
		p.regressor = readRegressor(in, m.schema.width)
		m.nonNegative = in.Flag()
		p.intervals.reaches = readReaches(in)
	}
	if in.EndsBefore(extendedVersion) || !in.Flag() {
		return p
	}
	for range m.schema.width {
		p.extents = append(p.extents, readExtent(in))
	}
	if p.regressor == nil {
		return p
	}
	p.correlation = in.Float()
	in.Require(p.correlation >= 0 && p.correlation <= 1, "a correlation is out of range")
	for range m.schema.inputs {
		p.allowances = append(p.allowances, readAllowance(in))
	}
	if in.Flag() {
		p.intervals.scale = &learner{regressor: readRegressor(in, m.schema.width+1)}
	}
	return p
}

func readExtent(in *envelope.Reader) extent {
	e := extent{margin: in.Float(), deviation: in.Float(), hasBlank: in.Flag()}
	in.Require(e.margin >= 0 && e.deviation >= 0, "the spread of an input is negative")
	for range in.Int("the number of runs", 1, in.NumbersLeft()) {
		r := run{in.Float(), in.Float()}
		in.Require(r.low <= r.high, "the range of an input is out of order")
		e.runs = append(e.runs, r)
	}
	return e
}

func readAllowance(in *envelope.Reader) (a allowance) {
	for _, r := range a.reaches() {
		*r = readReach(in)
	}
	if levels := in.Int("the number of levels", 0, mostLevels); levels > 0 {
		a.levels = in.Floats(levels, 1)
	}
	in.Require(slices.IsSorted(a.levels), "the levels of a number are out of order")
	return a
}

func readRegressor(in *envelope.Reader, inputs int) *learn.Regressor {
	r := new(learn.Regressor)
	in.Check(r.UnmarshalBinary(in.Bytes()))
	in.Require(in.OK() && r.Transformer().InputDim() == inputs && len(r.Intercepts()) == 1, "a regressor does not fit the schema")
	return r
}

func readReaches(in *envelope.Reader) (reaches []reachAt) {
	previous := math.Inf(-1)
	for range in.Int("the number of ranges", 1, in.NumbersLeft()) {
		r := reachAt{in.Float(), readReach(in)}
		in.Require(r.predicted > previous, "the intervals are out of order")
		previous = r.predicted
		reaches = append(reaches, r)
	}
	return reaches
}

func readReach(in *envelope.Reader) conformal.Reach {
	r := conformal.Reach{Below: in.Float(), Above: in.Float()}
	in.Require(r.Below >= 0 && r.Above >= 0, "an interval has a negative reach")
	return r
}
