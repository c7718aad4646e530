package main

import (
	"context"
	"encoding"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

// A model is a *learn.Regressor or a *learn.Classifier.
type model interface {
	encoding.BinaryMarshaler
	Transformer() rff.Transformer
	Alpha() float64
}

func decodeModel(data []byte, classes bool) (model, error) {
	if classes {
		m := new(learn.Classifier)
		return m, m.UnmarshalBinary(data)
	}
	m := new(learn.Regressor)
	return m, m.UnmarshalBinary(data)
}

// sums is an accumulator in the form that Beam moves between workers. One field is nil.
type sums struct {
	targets *learn.Accumulator
	classes *learn.ClassAccumulator
}

// newSums returns empty sums: of classes if there are labels, and otherwise of one target.
func newSums(m rff.Transformer, labels []int) (s sums, err error) {
	if len(labels) > 0 {
		s.classes, err = learn.NewClassAccumulator(m, labels)
	} else {
		s.targets, err = learn.NewAccumulator(m, 1)
	}
	return s, err
}

func (s sums) add(ctx context.Context, x mat.Matrix, y []float64) error {
	if s.classes == nil {
		return s.targets.Add(ctx, x, mat.NewDense(len(y), 1, y))
	}
	labels := make([]int, len(y))
	for i, label := range y {
		labels[i] = int(label)
	}
	return s.classes.Add(ctx, x, labels)
}

func (s sums) merge(other sums) error {
	if s.classes == nil {
		return s.targets.Merge(other.targets)
	}
	return s.classes.Merge(other.classes)
}

func (s sums) solve(ctx context.Context, opts learn.Options) (model, error) {
	if s.classes == nil {
		return s.targets.Solve(ctx, opts)
	}
	return s.classes.Solve(ctx, opts)
}

func encodeSums(s sums) ([]byte, error) {
	if s.classes == nil {
		return s.targets.MarshalBinary()
	}
	return s.classes.MarshalBinary()
}

// decodeSums tries both kinds, since saved bytes load only as their own.
func decodeSums(data []byte) (sums, error) {
	targets, classes := new(learn.Accumulator), new(learn.ClassAccumulator)
	errTargets := targets.UnmarshalBinary(data)
	if errTargets == nil {
		return sums{targets: targets}, nil
	}
	if err := classes.UnmarshalBinary(data); err != nil {
		return sums{}, errors.Join(errTargets, err)
	}
	return sums{classes: classes}, nil
}
