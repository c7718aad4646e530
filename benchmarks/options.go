package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

type options struct {
	jobs                   []job
	cases, shapes, pythons []string
	threads                []int
	rounds                 int     // 0 is each job's own
	budget                 float64 // NaN is each job's own
	seeds                  int
	revision               string
	quick, publish         bool
	partial                bool // some cases of a job may be left out
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("benchmarks", flag.ExitOnError)
	names := flags.String("jobs", strings.Join(jobNames(defaultJobs()), ","), "the jobs to run, or none")
	cases := flags.String("cases", "", "run only the rows whose first label is listed, such as P2,adult")
	chosen := flags.String("shapes", "S1,S2,S3,S4", "the shapes of the transform and backends jobs")
	pythons := flags.String("python", "python3", "interpreters to look for each library in, in order")
	threads := flags.String("threads", fmt.Sprint("1,", min(2, runtime.NumCPU())), "the numbers of threads")
	flags.IntVar(&o.rounds, "rounds", 0, "turns for each contestant, whose best time counts (default: the job's own)")
	flags.Float64Var(&o.budget, "budget", 0, "seconds in a turn (default: the job's own)")
	flags.IntVar(&o.seeds, "seeds", 3, "fits to average our errors over, in the tables and everyday jobs")
	flags.StringVar(&o.revision, "revision", "", "a git `commit` of this library that takes turns in the everyday and defaults jobs")
	flags.BoolVar(&o.quick, "quick", false, "one turn at small sizes, whose times mean nothing")
	flags.BoolVar(&o.publish, "publish", false, "keep the figures in "+resultsFile+", and rewrite the pages' tables and pictures from it")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("want only flags, but got %q", flags.Arg(0))
	case given["rounds"] && o.rounds < 1, o.seeds < 1:
		return o, errors.New("want at least one round and one seed")
	case !(o.budget >= 0 && o.budget < 1e6):
		return o, errors.New("want a budget of 0 or more seconds")
	case o.quick && o.publish:
		return o, errors.New("the times of -quick mean nothing, so it cannot go with -publish")
	}
	if o.quick {
		o.rounds = 1
		o.budget = 0
		o.seeds = min(o.seeds, 2)
	} else if !given["budget"] {
		o.budget = math.NaN()
	}
	o.cases = list(*cases)
	o.shapes = list(*chosen)
	o.pythons = list(*pythons)
	o.partial = given["cases"] || given["shapes"] || given["threads"]
	for _, name := range o.shapes {
		if _, ok := shapes[name]; !ok {
			return o, fmt.Errorf("there is no shape %q; there are S1 to S4", name)
		}
	}
	o.threads, err = parseThreads(*threads)
	if err != nil {
		return o, err
	}
	o.jobs, err = findJobs(list(*names))
	return o, err
}

func parseThreads(list string) (threads []int, err error) {
	for _, text := range slices.Compact(strings.Split(list, ",")) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > runtime.NumCPU() {
			return nil, fmt.Errorf("-threads has %q, but must list numbers from 1 to %d", text, runtime.NumCPU())
		}
		threads = append(threads, n)
	}
	return threads, nil
}
