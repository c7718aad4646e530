package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"

	"github.com/rff/rff/examples/internal/input"
)

// config describes one training job.
type config struct {
	input, output string
	format        format
	mapFile       string // if empty, the next three fields describe the map
	lengthScale   float64
	frequencies   int
	seed          uint64
	alphas        []float64 // one value, or none for a search
}

// define adds the flags that set c. Their names follow Beam's, with underscores.
func (c *config) define(flags *flag.FlagSet) {
	flags.StringVar(&c.input, "input", "", "`glob` of the CSV shards, gzipped if named .gz")
	flags.StringVar(&c.output, "output", "", "model `file` to write")
	flags.StringVar(&c.mapFile, "map", "", "`file` of any saved map, instead of -length_scale, -frequencies and -seed")
	flags.Float64Var(&c.lengthScale, "length_scale", 0, "length scale of the Gaussian kernel")
	flags.IntVar(&c.frequencies, "frequencies", 256, "number of frequencies; each gives two features")
	flags.Uint64Var(&c.seed, "seed", 0, "seed of the frequencies")
	flags.StringVar(&c.format.Target, "target", "", "`column` to predict, by name or number (default: the last)")
	input.List(flags, &c.format.Classes, "classes", "all `labels` of the target, to train a classifier (default: a regression)")
	input.List(flags, &c.format.Ignore, "ignore", "`columns` to leave out")
	input.List(flags, &c.format.Categorical, "categorical", "`columns` of categories, for a -map that starts with a pipeline.Encoder")
	c.format.Table.Define(flags)
	flags.Func("alpha", "ridge `penalty` (default: chosen by the evidence)", func(s string) error {
		alpha, err := strconv.ParseFloat(s, 64)
		if err != nil || !(alpha >= 0) || math.IsInf(alpha, 0) {
			return errors.New("want a finite number, 0 or more")
		}
		c.alphas = []float64{alpha}
		return nil
	})
}

// check reports flags that are missing or that contradict one another.
func (c *config) check(flags *flag.FlagSet) error {
	set := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { set[f.Name] = f.Value.String() != "false" })
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; put the glob of -input in quotes", flags.Arg(0))
	case c.input == "" || c.output == "":
		return errors.New("give both -input and -output, or no arguments for a demonstration")
	case c.mapFile == "" && !set["length_scale"]:
		return errors.New("give -length_scale, or a saved map with -map")
	case c.mapFile != "" && (set["length_scale"] || set["frequencies"] || set["seed"]):
		return errors.New("a saved map fixes the length scale, frequencies and seed; give -map or those flags, not both")
	case c.mapFile == "" && set["categorical"]:
		return errors.New("-categorical needs a -map that starts with a pipeline.Encoder")
	case set["async"] || set["execute_async"]:
		return errors.New("the model is put in place after the job ends, so the job cannot be asynchronous")
	}
	return nil
}
