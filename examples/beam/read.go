package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
)

func init() {
	register.DoFn4x1[context.Context, string, func(batch), func(header), error](&readFn{})
	register.Emitter1[batch]()
	register.Emitter1[header]()
}

// batchRows is enough rows for an accumulator to run at full speed.
const batchRows = 512

// A batch is consecutive rows of one shard.
type batch struct {
	File  string
	Lines []int64   // the line number of each row
	X     []float64 // the inputs, row after row, with NaN where one is missing
	Y     []float64 // the target or label of each row
}

// A format says how to read the shards.
type format struct {
	Table               table.Options
	Target              string // empty for the last column
	Ignore, Categorical pick.List
	Classes             pick.List // empty for a regression
}

// labels returns the label of each class: itself if all are whole numbers, and otherwise its position.
func (f *format) labels() (labels []int) {
	whole := true
	for _, class := range f.Classes {
		label, err := strconv.ParseInt(class, 10, 32)
		labels = append(labels, int(label))
		whole = whole && err == nil
	}
	if whole {
		return labels
	}
	for i := range labels {
		labels[i] = i
	}
	return labels
}

// A shard is an open file, and the roles of its columns.
type shard struct {
	*table.Scanner
	inputs      []int
	categorical []int // positions among the inputs
	target      int
}

func (f *format) open(r io.Reader, file string) (s shard, err error) {
	s.Scanner, err = table.NewScanner(r, file, f.Table)
	if err != nil {
		return s, err
	}
	ignore, err := pick.Find(s.Layout, f.Ignore...)
	if err != nil {
		return s, err
	}
	wanted := pick.AllBut(s.Layout, ignore...)
	if len(wanted) < 2 {
		return s, s.Errorf(1, "only one column or none; need at least two, an input and the target")
	}
	found, err := pick.Find(s.Layout, append([]string{cmp.Or(f.Target, s.Names[wanted[len(wanted)-1]])}, f.Categorical...)...)
	if err != nil {
		return s, err
	}
	s.target = found[0]
	s.inputs = pick.AllBut(s.Layout, append(ignore, s.target)...)
	for k, j := range s.inputs {
		if slices.Contains(found[1:], j) {
			s.categorical = append(s.categorical, k)
		}
	}
	return s, nil
}

// readFn turns the name of a shard into its batches and its header.
type readFn struct {
	Format format
	Inputs int
	Origin string // the file that Inputs comes from
}

// ProcessElement emits batches before the whole shard has been checked. That is
// safe because a failed scan fails the bundle, whose output Beam discards.
func (f *readFn) ProcessElement(ctx context.Context, file string, emit func(batch), emitHeader func(header)) error {
	return withReader(ctx, file, func(r io.Reader) error {
		s, err := f.Format.open(r, file)
		if err != nil {
			return err
		}
		if len(s.inputs) != f.Inputs {
			return s.Errorf(1, "%d columns beside the target, but %s calls for %d", len(s.inputs), f.Origin, f.Inputs)
		}
		if s.Named {
			emitHeader(header{File: file, Names: pick.Names(s.Layout, append(slices.Clone(s.inputs), s.target))})
		}
		for {
			b, err := f.readBatch(s)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if len(b.Y) == 0 {
				return s.Finish()
			}
			emit(b)
		}
	})
}

// readBatch returns the next rows of s, or none at its end.
func (f *readFn) readBatch(s shard) (batch, error) {
	b := batch{File: s.File}
	x := make([]float64, f.Inputs)
	labels := f.Format.labels()
	for len(b.Y) < batchRows {
		row, err := s.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return b, err
		}
		if err := pick.Values(s.Layout, x, row, s.inputs, s.categorical); err != nil {
			return b, err
		}
		y, err := f.target(s, row, labels)
		if err != nil {
			return b, err
		}
		b.Lines = append(b.Lines, int64(row.Line))
		b.X = append(b.X, x...)
		b.Y = append(b.Y, y)
	}
	return b, nil
}

// target returns a row's target, or the label of its class.
func (f *readFn) target(s shard, row table.Row, labels []int) (float64, error) {
	cell := row.Cells[s.target]
	if i := slices.Index(f.Format.Classes, cell); i >= 0 {
		return float64(labels[i]), nil
	}
	y, err := s.Number(row, s.target)
	if labels != nil {
		// 1.0 is the class 1.
		if i := slices.Index(f.Format.Classes, strconv.FormatFloat(y, 'f', -1, 64)); err == nil && i >= 0 {
			return float64(labels[i]), nil
		}
		return 0, s.Errorf(row.Line, "the label %.40q is not among -classes, %s", cell, pick.Excerpt(f.Format.Classes))
	}
	if err != nil {
		return 0, fmt.Errorf("%w; for a classifier, list the -classes", err)
	}
	if math.IsNaN(y) {
		return 0, s.Errorf(row.Line, "the target, %q, has no value; fill it in or remove the row", s.Names[s.target])
	}
	return y, nil
}
