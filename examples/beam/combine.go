package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/pipeline"
)

func init() {
	beam.RegisterType(reflect.TypeFor[ridgeFn]())
	beam.RegisterCoder(reflect.TypeFor[sums](), encodeSums, decodeSums)
}

// ridgeFn is the CombineFn that reduces batches to the sufficient statistics
// of ridge regression.
type ridgeFn struct {
	Map    []byte // from MarshalBinary, so every worker has the same bits
	Labels []int  // of the classes; empty for a regression

	m rff.Transformer
}

func (f *ridgeFn) Setup() (err error) {
	f.m, err = pipeline.Load(f.Map)
	return err
}

func (f *ridgeFn) CreateAccumulator() (sums, error) { return newSums(f.m, f.Labels) }

func (f *ridgeFn) AddInput(ctx context.Context, s sums, b batch) (sums, error) {
	err := f.add(ctx, s, b, 0, len(b.Y))
	if errors.Is(err, rff.ErrNonFinite) {
		err = f.locate(ctx, b, err)
	}
	return s, err
}

func (f *ridgeFn) MergeAccumulators(a, b sums) (sums, error) {
	return a, a.merge(b)
}

// add adds the rows of b in [from, to) to s.
func (f *ridgeFn) add(ctx context.Context, s sums, b batch, from, to int) error {
	n, d := to-from, f.m.InputDim()
	return s.add(ctx, mat.NewDense(n, d, b.X[from*d:to*d]), b.Y[from:to])
}

// locate gives a refusal of b the file and line of the first row that is
// refused on its own.
func (f *ridgeFn) locate(ctx context.Context, b batch, refusal error) error {
	scratch, err := f.CreateAccumulator()
	if err != nil {
		return err
	}
	for i, line := range b.Lines {
		if err := f.add(ctx, scratch, b, i, i+1); errors.Is(err, rff.ErrNonFinite) {
			return fmt.Errorf("%s:%d: this row (row 0 in what follows; columns count from 0) is refused: %w", b.File, line, err)
		}
	}
	return fmt.Errorf("%s:%d-%d: %w", b.File, b.Lines[0], b.Lines[len(b.Lines)-1], refusal)
}
