package main

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/rff/rff/learn"
)

func init() {
	register.DoFn3x1[context.Context, sums, func(*header) bool, error](&solveFn{})
	register.Iter1[header]()
}

// solveFn writes the model of the combined statistics to Path, provided that
// the shards' headers agree.
type solveFn struct {
	Alphas []float64
	Path   string
}

func (f *solveFn) ProcessElement(ctx context.Context, s sums, next func(*header) bool) error {
	var headers []header
	for {
		var h header
		if !next(&h) {
			break
		}
		headers = append(headers, h)
	}
	if err := checkHeaders(headers); err != nil {
		return err
	}
	model, err := s.solve(ctx, learn.Options{Alphas: f.Alphas})
	if err != nil {
		return err
	}
	data, err := model.MarshalBinary()
	if err != nil {
		return err
	}
	return replaceFile(ctx, f.Path, data)
}
