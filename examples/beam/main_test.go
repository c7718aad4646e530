package main

import (
	"flag"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func parse(args ...string) (config, *flag.FlagSet, error) {
	var c config
	flags := flag.NewFlagSet("beam", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Bool("async", false, "")
	c.define(flags)
	err := flags.Parse(args)
	return c, flags, err
}

func command(t *testing.T, args ...string) string {
	t.Helper()
	needPrism(t)
	c, flags, err := parse(args...)
	check(t, err)
	var out strings.Builder
	check(t, run(t.Context(), &out, c, flags))
	return out.String()
}

func TestDemo(t *testing.T) {
	out := command(t)
	_, last, _ := strings.Cut(out, "predictions: ")
	if diff, err := strconv.ParseFloat(strings.TrimSpace(last), 64); err != nil || !(diff <= 1e-8) {
		t.Errorf("want a difference of at most 1e-8 in:\n%s", out)
	}
}

func TestFlagsReachModel(t *testing.T) {
	x, y := generate(100, 1)
	dir := t.TempDir()
	output := filepath.Join(dir, "model.rff")
	command(t, "-input", write(t, dir, "part", formatCSV(x, y, 0, 100)), "-output", output,
		"-length_scale", "1.5", "-frequencies", "32", "-seed", "7", "-alpha", "0.1")
	m, _ := smallMap(t)
	wantRidge(t, loadModel(t, output), m, x, y, x)
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-input a":                                          "both -input and -output",
		"-input a b -output m":                              "in quotes",
		"-input a -output m":                                "give -length_scale",
		"-input a -output m -map f -seed 0":                 "not both",
		"-input a -output m -map f -async":                  "asynchronous",
		"-input a -output m -length_scale 1 -categorical c": "needs a -map",
		"-alpha -1":                                         "0 or more",
		"-alpha NaN":                                        "finite",
		"-alpha Inf":                                        "finite",
	} {
		t.Run(args, func(t *testing.T) {
			c, flags, err := parse(strings.Fields(args)...)
			if err == nil {
				err = c.check(flags)
			}
			wantError(t, err, want)
		})
	}
}
