package learn

import (
	"cmp"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/stream"
	"github.com/rff/rff/neural"
)

// linear is W z(x) + b, the part that every model has. Its accessors accept nil.
type linear struct {
	m          rff.Transformer
	coef       matrix.View // outputs x F
	intercepts []float64
	alpha      float64
	scratch    sync.Pool // of *rowScratch
}

type rowScratch struct {
	x, z, scores []float64
	in, out      mat.Dense
}

// newLinear keeps coef.
func newLinear(m rff.Transformer, coef matrix.View, intercepts []float64, alpha float64) *linear {
	l := &linear{m: m, coef: coef, intercepts: slices.Clone(intercepts), alpha: alpha}
	l.scratch.New = func() any {
		return &rowScratch{x: make([]float64, m.InputDim()), z: make([]float64, coef.Cols), scores: make([]float64, coef.Rows)}
	}
	return l
}

// givenLinear checks and copies a caller's parameters.
func givenLinear(m rff.Transformer, coef mat.Matrix, intercepts []float64) (*linear, error) {
	if err := stream.Check(m); err != nil {
		return nil, err
	}
	src, err := matrix.Open("coef", coef, m.OutputDim())
	if err != nil {
		return nil, err
	}
	if len(intercepts) != src.Rows {
		return nil, errs.Mismatch("there are %d intercepts for the %d rows of coef", len(intercepts), src.Rows)
	}
	w, err := src.Copy()
	if err = cmp.Or(err, errs.AllFinite("intercepts", 0, intercepts)); err != nil {
		return nil, err
	}
	return newLinear(m, w, intercepts, 0), nil
}

func (l *linear) getAlpha() float64 {
	if l == nil {
		return 0
	}
	return l.alpha
}

func (l *linear) transformer() rff.Transformer {
	if l == nil {
		return nil
	}
	return l.m
}

func (l *linear) coefficients() *mat.Dense {
	if l == nil {
		return new(mat.Dense)
	}
	return matrix.Dense(matrix.Clone(l.coef))
}

func (l *linear) getIntercepts() []float64 {
	if l == nil {
		return nil
	}
	return slices.Clone(l.intercepts)
}

func (l *linear) open(x mat.Matrix) (*stream.Stream, error) {
	if l == nil {
		return nil, errZero("model")
	}
	return stream.Open(l.m, x)
}

// featureRows is how many rows of features to hold at once: about 4 MiB.
func featureRows(features int) int { return min(4096, max(1, (1<<19)/features)) }

// eachFeatureBlock visits the features of a stream.
func eachFeatureBlock(s *stream.Stream, step int, visit func(first int, z matrix.View) error) error {
	var buf []float64
	for first := 0; first < s.Rows; first += step {
		z := matrix.Reuse(&buf, min(step, s.Rows-first), s.Map.OutputDim())
		if err := s.Features(z, first); err != nil {
			return err
		}
		if err := visit(first, z); err != nil {
			return err
		}
	}
	return nil
}

// eachScore visits the scores of every row.
func (l *linear) eachScore(s *stream.Stream, visit func(i int, scores []float64)) error {
	var buf []float64
	return eachFeatureBlock(s, featureRows(l.coef.Cols+l.coef.Rows), func(first int, z matrix.View) error {
		scores := matrix.Reuse(&buf, z.Rows, l.coef.Rows)
		linalg.Serial.Mul(scores, linalg.N(z), linalg.T(l.coef))
		for i := range scores.Rows {
			if err := l.finish(first+i, scores.Row(i)); err != nil {
				return err
			}
			visit(first+i, scores.Row(i))
		}
		return nil
	})
}

func (l *linear) finish(row int, scores []float64) error {
	floats.Add(scores, l.intercepts)
	return errs.AllFinite("the model's output", row, scores)
}

// fill writes a row of dst, of a width, from the scores of each row of x.
func (l *linear) fill(dst *mat.Dense, x mat.Matrix, width func() int, write func(dst, scores []float64)) (*mat.Dense, error) {
	s, err := l.open(x)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, s.Rows, width(), s.Region()); err != nil {
		return nil, err
	}
	if err := l.eachScore(s, func(i int, scores []float64) { write(dst.RawRowView(i), scores) }); err != nil {
		return nil, err
	}
	return dst, nil
}

func (l *linear) scores(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	return l.fill(dst, x, func() int { return l.coef.Rows }, func(dst, scores []float64) { copy(dst, scores) })
}

// withRow passes the scores of one row to use, without allocating.
func (l *linear) withRow(x []float64, use func(scores []float64)) error {
	s := l.scratch.Get().(*rowScratch)
	defer l.scratch.Put(s)
	if err := matrix.CheckRow(x, len(s.x)); err != nil {
		return err
	}
	if err := l.rowFeatures(s, x); err != nil {
		return err
	}
	for t := range s.scores {
		s.scores[t] = floats.Dot(l.coef.Row(t), s.z)
	}
	if err := l.finish(0, s.scores); err != nil {
		return err
	}
	use(s.scores)
	return nil
}

func (l *linear) rowFeatures(s *rowScratch, x []float64) (err error) {
	switch m := l.m.(type) {
	case *rff.FeatureMap:
		_, err = m.TransformRow(s.z, x)
	case *neural.Map:
		_, err = m.TransformRow(s.z, x)
	default:
		copy(s.x, x)
		if err = errs.AllFinite("x", 0, s.x); err == nil {
			s.in.SetRawMatrix(matrix.General(matrix.Shaped(1, len(s.x), s.x)))
			err = stream.Apply(m, matrix.Shaped(1, len(s.z), s.z), &s.in, &s.out)
		}
	}
	return err
}
