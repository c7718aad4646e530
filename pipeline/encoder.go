package pipeline

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
)

func init() {
	table.AsMap = func(e *table.Encoding) maps.Map { return newEncoder(e) }
	maps.Register(maps.Entry[*Encoder]{
		Format: envelope.Encoder,
		Traits: func(e *Encoder) maps.Traits { return maps.Traits{Concurrent: true, Bounded: true, Workers: e.workers} },
	})
}

// An Encoder maps a raw table to bounded, centred columns, which suit any kernel. NaN is
// a missing value; an infinity is still [rff.ErrNonFinite]. The outputs keep the order of
// the columns that they come from.
//
// A numeric column goes through a monotone, piecewise-linear curve of about unit variance,
// which pulls outliers in and is flat beyond the values seen. A missing value becomes the
// median and, if any were missing in the fit, sets a flag in the next output.
//
// A categorical column becomes one-hot, in the order of its codes. A rare or unseen code sets
// none of the outputs, and so is equally far from every known one. A missing value has a last
// output of its own if any were missing in the fit, and otherwise becomes the commonest code.
//
// A numeric column that never varied, and a column that was always missing, have no output.
// If that leaves none at all, there is one that is always 0.
//
// An Encoder is immutable and safe for concurrent use. Make one with [FitEncoder] or
// [Encoder.UnmarshalBinary]. Using the zero value is [rff.ErrParameter].
type Encoder struct {
	encoding *table.Encoding
	outputs  int
	workers  int
}

// EncoderConfig says how to read the columns of a table.
type EncoderConfig struct {
	// Categorical lists the columns whose values are codes with no order: any
	// finite numbers, such as those of Category.
	Categorical []int
	// MaxCategories is how many codes each such column keeps, the commonest first;
	// 0 means 256. A column with more also drops those that it has only once.
	MaxCategories int
}

// FitEncoder returns the Encoder for the table x. It reads x twice, in memory that grows with
// neither the rows nor the distinct codes.
//
// A column in Categorical that x lacks, or listed twice, is [rff.ErrParameter]. More than
// 2^20 columns, or 2^24 outputs, are [rff.ErrTooLarge].
func FitEncoder(cfg EncoderConfig, x mat.Matrix) (*Encoder, error) {
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return nil, err
	}
	config := table.Config{Categorical: cfg.Categorical, MaxCategories: cfg.MaxCategories}
	encoding, err := table.Fit(context.Background(), config, table.Rows{Source: src})
	if err != nil {
		return nil, err
	}
	return newEncoder(encoding), nil
}

func newEncoder(encoding *table.Encoding) *Encoder {
	return &Encoder{encoding: encoding, outputs: encoding.Outputs()}
}

// Category returns a code for a string, to put in a categorical column. It is NaN, a missing
// value, for "". Otherwise it is the top 53 bits of the string's 64-bit FNV-1a hash, after the
// finaliser of SplitMix64: a whole number that is the same in every release.
func Category(s string) float64 {
	if s == "" {
		return math.NaN()
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(s)) // never fails
	h := hash.Sum64()
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return float64((h ^ h>>31) >> 11)
}

func (e *Encoder) empty() bool { return e == nil || e.encoding == nil }

func errEmptyEncoder() error {
	return errs.Parameter("the pipeline.Encoder is nil or a zero value; make one with FitEncoder or UnmarshalBinary")
}

// InputDim returns the number of columns of the table.
func (e *Encoder) InputDim() int {
	if e.empty() {
		return 0
	}
	return e.encoding.Inputs
}

// OutputDim returns the number of outputs.
func (e *Encoder) OutputDim() int {
	if e.empty() {
		return 0
	}
	return e.outputs
}

// String gives the sizes.
func (e *Encoder) String() string {
	if e.empty() {
		return "pipeline.Encoder(empty)"
	}
	return fmt.Sprintf("Encoder(d=%d, F=%d)", e.InputDim(), e.OutputDim())
}

// WithWorkers returns a cheap copy of the Encoder that transforms a matrix on at most n
// goroutines. Below 1, the default, means GOMAXPROCS. The setting is not saved.
func (e *Encoder) WithWorkers(n int) *Encoder {
	if e == nil {
		return &Encoder{workers: n}
	}
	return &Encoder{e.encoding, e.outputs, n}
}

var tableReaders = sync.Pool{New: func() any { return new(table.Reader) }}

// Transform writes the encoded rows of x to dst, and returns it. Wrong sizes are
// [rff.ErrShape], and overlap is [rff.ErrParameter].
func (e *Encoder) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if e.empty() {
		return nil, errEmptyEncoder()
	}
	src, err := matrix.Open("x", x, e.InputDim())
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, src.Rows, e.outputs, src.Region())
	if err != nil {
		return nil, err
	}
	out := matrix.Of(dst)
	step := max(1, (1<<15)/e.outputs)
	err = parallel.For(parallel.Workers(e.workers), parallel.Blocks(src.Rows, step), func(b int) error {
		reader := tableReaders.Get().(*table.Reader)
		defer tableReaders.Put(reader)
		for i := b * step; i < min((b+1)*step, src.Rows); i++ {
			row, _, err := reader.Row(src, i)
			if err != nil {
				return err
			}
			e.encoding.Row(out.Row(i), row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// TransformRow is [Encoder.Transform] for one row. Given a dst it allocates nothing.
func (e *Encoder) TransformRow(dst, x []float64) ([]float64, error) {
	if e.empty() {
		return nil, errEmptyEncoder()
	}
	dst, err := matrix.Row(dst, x, e.InputDim(), e.outputs)
	if err == nil {
		err = table.Check(0, x)
	}
	if err != nil {
		return nil, err
	}
	e.encoding.Row(dst, x)
	return dst, nil
}

// Jacobian writes the F x d matrix of derivatives ∂z_j/∂x_i at x to dst, and returns it. At a
// corner of a curve it takes the slope on the right. It is 0 for categorical columns, missing
// values and values beyond those seen. The errors are those of [Encoder.Transform].
func (e *Encoder) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	if e.empty() {
		return nil, errEmptyEncoder()
	}
	if err := matrix.CheckRow(x, e.InputDim()); err != nil {
		return nil, err
	}
	if err := table.Check(0, x); err != nil {
		return nil, err
	}
	dst, err := matrix.Output(dst, e.outputs, len(x), matrix.RegionOfSlice(x))
	if err != nil {
		return nil, err
	}
	dst.Zero()
	output := 0
	for _, c := range e.encoding.Columns {
		if c.HasCurve() {
			dst.Set(output, c.Index, c.Slope(x[c.Index]))
		}
		output += c.Width()
	}
	if err := matrix.Finite("the Jacobian", 0, matrix.Of(dst)); err != nil {
		return nil, err
	}
	return dst, nil
}

// MarshalBinary saves the Encoder in the format of docs/file-format.md.
func (e *Encoder) MarshalBinary() ([]byte, error) {
	if e.empty() {
		return nil, errEmptyEncoder()
	}
	return e.encoding.Save(), nil
}

// UnmarshalBinary loads a saved Encoder into a zero value. Damaged data is [rff.ErrFormat].
func (e *Encoder) UnmarshalBinary(data []byte) error {
	in := envelope.Open(data, envelope.Encoder, e != nil && e.encoding == nil)
	encoding := table.Read(in)
	if err := in.Close(); err != nil {
		return err
	}
	e.encoding, e.outputs = encoding, encoding.Outputs()
	return nil
}
