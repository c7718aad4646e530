package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/output"
	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/learn"
)

// config is the command line.
type config struct {
	train, test, model, predictions string // paths
	target, task, dateLayout        string
	ignore, categorical             pick.List
	table                           table.Options
	fit                             learn.TrainOptions
}

func parse(args []string, stderr io.Writer) (c config, err error) {
	flags := flag.NewFlagSet("classify [-train train.csv] [-test test.csv] [-model file] [flags]", flag.ContinueOnError)
	flags.StringVar(&c.train, "train", "", "`file` to fit (default: generated data)")
	flags.StringVar(&c.test, "test", "", "`file` to test on, or to predict (default: a fifth of the training rows)")
	flags.StringVar(&c.model, "model", "", "`file` to save the model in or, with -test and no -train, to load it from")
	flags.StringVar(&c.predictions, "predictions", "", "CSV `file` to write the test rows' predictions to")
	flags.StringVar(&c.target, "target", "", "`column` to predict, by name or number (default: the last)")
	flags.StringVar(&c.task, "task", "", "`classify|regress` (default: classify text and whole numbers)")
	flags.Var(&c.ignore, "ignore", "`columns` to leave out")
	flags.Var(&c.categorical, "categorical", "`columns` to take as categories although they look like numbers")
	flags.StringVar(&c.dateLayout, "date-layout", "", "how the dates would show 2 January 2006, as a `layout` such as 2/1/2006 (default: from the file)")
	flags.BoolVar(&c.fit.Smooth, "smooth", false, "leave out the grids, for a smooth model that predicts sooner")
	flags.IntVar(&c.fit.NumFrequencies, "frequencies", 0, "D, up to 16384 (default: the library's choice)")
	flags.Float64Var(&c.fit.Effort, "effort", 1, "multiplies the training time")
	flags.Uint64Var(&c.fit.Seed, "seed", 0, "seed of the fit")
	c.table.Define(flags)
	if err := cli.Parse(flags, args, 0, stderr); err != nil {
		return c, err
	}
	switch {
	case c.fit.NumFrequencies < 0 || c.fit.NumFrequencies > 16384:
		return c, errors.New("-frequencies must be from 0 to 16384")
	case !(c.fit.Effort > 0) || math.IsInf(c.fit.Effort, 0):
		return c, errors.New("-effort must be positive and finite")
	case c.task != "" && c.task != "classify" && c.task != "regress":
		return c, errors.New("-task must be classify or regress")
	case c.loads() && c.model == "":
		return c, errors.New("-test needs -train, or a -model to load")
	case c.loads() && (c.target != "" || c.task != "" || c.ignore != nil || c.categorical != nil || c.dateLayout != ""):
		return c, errors.New("a saved model fixes -target, -task, -ignore, -categorical and -date-layout; they need -train")
	}
	if c.model != "" && !c.loads() {
		if err := checkDestination(c.model, c.train, c.test); err != nil {
			return c, fmt.Errorf("-model: %w", err)
		}
	}
	if c.predictions != "" {
		if err := output.Check(c.predictions, c.train, c.test, c.model, c.model+schemaSuffix); err != nil {
			return c, fmt.Errorf("-predictions: %w", err)
		}
	}
	return c, nil
}

// loads reports whether the run uses a saved model, instead of fitting one.
func (c *config) loads() bool { return c.train == "" && c.test != "" }
