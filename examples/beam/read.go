package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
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
	Lines []int     // the line number of each row
	X     []float64 // the inputs, row after row, with NaN where one is missing
	Y     []float64 // the target or label of each row
}

// A format says how to read the shards.
type format struct {
	Table               input.Options
	Target              string // empty for the last column
	Ignore, Categorical []string
	Classes             []string // empty for a regression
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

// A shard is a file's table, and the roles of its columns.
type shard struct {
	*input.Table
	inputs, categorical []int
	target              int
}

func (f *format) open(r io.Reader, file string) (s shard, err error) {
	s.Table, err = f.Table.Read(r, file)
	if err != nil {
		return s, err
	}
	ignore, err := s.Find(f.Ignore...)
	if err != nil {
		return s, err
	}
	wanted := s.AllBut(ignore...)
	if len(wanted) < 2 {
		return s, fmt.Errorf("%s has only one column or none; need at least two, an input and the target", file)
	}
	if len(s.Records) == 1 {
		return s, fmt.Errorf("%s has a header, but no rows", file)
	}
	found, err := s.Find(append([]string{cmp.Or(f.Target, s.Names[wanted[len(wanted)-1]])}, f.Categorical...)...)
	if err != nil {
		return s, err
	}
	s.target, s.categorical = found[0], found[1:]
	s.inputs = s.AllBut(append(ignore, s.target)...)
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
			return fmt.Errorf("%s has %d columns beside the target, but %s calls for %d", file, len(s.inputs), f.Origin, f.Inputs)
		}
		if s.Named {
			h := header{File: file}
			for _, j := range append(slices.Clone(s.inputs), s.target) {
				h.Names = append(h.Names, s.Names[j])
			}
			emitHeader(h)
		}
		for first := 1; first < len(s.Records); first += batchRows {
			b, err := f.readBatch(s, first)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			emit(b)
		}
		return nil
	})
}

// readBatch returns the rows of s from one on. Their cells are parsed one by one, so that every shard is read alike.
func (f *readFn) readBatch(s shard, first int) (batch, error) {
	b := batch{File: s.File}
	labels := f.Format.labels()
	var categories cell.Reading
	for row := first; row < min(first+batchRows, len(s.Records)); row++ {
		for _, j := range s.inputs {
			if slices.Contains(s.categorical, j) {
				b.X = append(b.X, categories.Code(strings.TrimSpace(s.Records[row][j])))
				continue
			}
			v, err := s.Number(row, j)
			if err != nil {
				return b, err
			}
			b.X = append(b.X, v)
		}
		y, err := f.target(s, row, labels)
		if err != nil {
			return b, err
		}
		b.Y = append(b.Y, y)
		b.Lines = append(b.Lines, s.Lines[row])
	}
	return b, nil
}

// target returns a row's target, or the label of its class.
func (f *readFn) target(s shard, row int, labels []int) (float64, error) {
	text := strings.TrimSpace(s.Records[row][s.target])
	if i := slices.Index(f.Format.Classes, text); i >= 0 {
		return float64(labels[i]), nil
	}
	y, err := s.Number(row, s.target)
	if labels != nil {
		// 1.0 is the class 1.
		if i := slices.Index(f.Format.Classes, strconv.FormatFloat(y, 'f', -1, 64)); err == nil && i >= 0 {
			return float64(labels[i]), nil
		}
		return 0, fmt.Errorf("%s: the label %.40q on line %d is not among -classes, %s", s.File, text, s.Lines[row], errs.Excerpt(f.Format.Classes))
	}
	if err != nil {
		return 0, fmt.Errorf("%w; for a classifier, list the -classes", err)
	}
	if math.IsNaN(y) {
		return 0, fmt.Errorf("%s: the target, %q, has no value on line %d; fill it in or remove the row", s.File, s.Names[s.target], s.Lines[row])
	}
	return y, nil
}
