// Benchmarks times this library beside scikit-learn, NumPy, PyTorch, JAX, ONNX Runtime
// and LightGBM, and prints tables. Run it in its own folder:
//
//	go run . -python PEERS/bin/python,TORCH/bin/python  # every job
//	go run . -jobs predict -cases P2                    # a part
//	go run . -quick                                     # only see that all runs and agrees
//	go run . -jobs ridge -publish                       # also update results.json and the manual
//
// environment.yml and environment-torch.yml describe the peers' Pythons. Jobs on real
// data need RFF_DATA. jobs.go says how to add a job.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

type options struct {
	jobs                   []job
	cases, shapes, pythons []string
	threads                []int
	rounds                 int     // 0 is each job's own
	budget                 float64 // NaN is each job's own
	seeds                  int
	quick, publish         bool
	partial                bool // some cases of a job may be left out
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("benchmarks", flag.ExitOnError)
	names := flags.String("jobs", strings.Join(jobNames(), ","), "the jobs to run, or none")
	cases := flags.String("cases", "", "run only the rows whose first label is listed, such as P2,adult")
	chosen := flags.String("shapes", "S1,S2,S3,S4", "the shapes of the transform and backends jobs")
	pythons := flags.String("python", "python3", "interpreters to look for each peer in, in order")
	threads := flags.String("threads", fmt.Sprint("1,", min(2, runtime.NumCPU())), "the numbers of threads")
	flags.IntVar(&o.rounds, "rounds", 0, "turns for each contestant, whose best time counts (default: the job's own)")
	flags.Float64Var(&o.budget, "budget", 0, "seconds in a turn (default: the job's own)")
	flags.IntVar(&o.seeds, "seeds", 3, "fits to average the errors of the tables job over")
	flags.BoolVar(&o.quick, "quick", false, "one turn at small sizes, whose times mean nothing")
	flags.BoolVar(&o.publish, "publish", false, "keep the figures in "+resultsFile+", and rewrite the manual's tables and pictures from it")
	flags.StringVar(names, "races", *names, "the same as -jobs")
	flags.Bool("install", false, "ignored: see environment.yml")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	switch {
	case flags.NArg() > 0 || given["rounds"] && o.rounds < 1 || o.seeds < 1 || !(o.budget >= 0 && o.budget < 1e6):
		return o, errors.New("want only flags, at least one round and one seed, and a budget of 0 or more seconds")
	case o.quick && o.publish:
		return o, errors.New("the times of -quick mean nothing, so it cannot go with -publish")
	case o.quick:
		o.rounds, o.budget, o.seeds = 1, 0, min(o.seeds, 2)
	case !given["budget"]:
		o.budget = math.NaN()
	}
	o.cases, o.shapes, o.pythons = list(*cases), list(*chosen), list(*pythons)
	o.partial = given["cases"] || given["shapes"] || given["threads"]
	for _, name := range o.shapes {
		if _, ok := shapes[name]; !ok {
			return o, fmt.Errorf("there is no shape %q; there are S1 to S4", name)
		}
	}
	for _, text := range slices.Compact(strings.Split(*threads, ",")) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > runtime.NumCPU() {
			return o, fmt.Errorf("-threads has %q, but must list numbers from 1 to %d", text, runtime.NumCPU())
		}
		o.threads = append(o.threads, n)
	}
	o.jobs, err = findJobs(list(*names))
	return o, err
}

// run goes on after a job fails, so that a long run is not lost, and returns every failure.
func run(args []string, out io.Writer) (err error) {
	o, err := parse(args)
	if err != nil {
		return err
	}
	if _, err := os.Stat("peers"); err != nil {
		return errors.New("run this in the benchmarks folder")
	}
	bench, err := harness.New(o.pythons)
	if err != nil {
		return err
	}
	for _, j := range o.jobs {
		if failure := runJob(&jobRun{Bench: bench, options: o}, j, out); failure != nil {
			log.Printf("%s failed: %v", j.name, failure)
			err = errors.Join(err, fmt.Errorf("%s: %w", j.name, failure))
		}
	}
	if err = errors.Join(err, bench.Close()); o.publish {
		err = errors.Join(err, publish())
	}
	return err
}

// runJob prints and keeps the rows that a job has finished, even if it then fails.
func runJob(s *jobRun, j job, out io.Writer) error {
	if s.Rounds, s.Budget = cmp.Or(s.rounds, j.rounds, 1), s.budget; math.IsNaN(s.budget) {
		s.Budget = j.budget
	}
	log.Println("running", j.name)
	start := time.Now()
	err := j.run(s)
	result := report.Run{Machine: machine(), Versions: s.TakeVersions(), Rounds: s.Rounds, Rows: s.rows}
	if len(s.rows) == 0 {
		log.Printf("%s has no rows", j.name)
		return err
	}
	for _, t := range j.tables {
		if t.Keep == nil || slices.ContainsFunc(s.rows, t.Keep) {
			fmt.Fprintf(out, "%s\n\n%s\n", t.name, t.Markdown(s.rows))
		}
	}
	fmt.Fprintf(out, "%s; best of %d; took %.0f s.\n\n",
		strings.Join(append([]string{result.Machine}, result.Versions...), "; "), s.Rounds, time.Since(start).Seconds())
	if s.publish {
		err = errors.Join(err, keep(j.name, result, s.partial || err != nil))
	}
	return err
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}
