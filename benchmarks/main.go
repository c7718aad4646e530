// Benchmarks times this library beside scikit-learn, NumPy, PyTorch, JAX, ONNX Runtime,
// LightGBM and CatBoost, and prints tables. Run it in its own folder:
//
//	go run . -python ONE/bin/python,TWO/bin/python  # every job
//	go run . -jobs predict -cases P2                # a part
//	go run . -quick                                 # only see that all runs and agrees
//	go run . -jobs ridge -publish                   # also update results.json and the pages
//
// README.md has the results, the method, the Python environments, and how to add a job.
// Jobs on real data need RFF_DATA.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strings"
	"time"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// run goes on after a job fails, so that a long run is not lost, and returns every failure.
func run(args []string, out io.Writer) error {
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
	if o.revision != "" {
		if err := bench.SetRevision(o.revision); err != nil {
			return errors.Join(err, bench.Close())
		}
	}
	var failures []error
	for _, j := range o.jobs {
		if err := runJob(&jobRun{Bench: bench, options: o}, j, out); err != nil {
			log.Printf("%s failed: %v", j.name, err)
			failures = append(failures, fmt.Errorf("%s: %w", j.name, err))
		}
	}
	failures = append(failures, bench.Close())
	if o.publish {
		failures = append(failures, publish())
	}
	return errors.Join(failures...)
}

// runJob prints and keeps the rows that a job has finished, even if it then fails.
func runJob(s *jobRun, j job, out io.Writer) error {
	s.Rounds = cmp.Or(s.rounds, j.rounds, 1)
	s.Budget = s.budget
	if math.IsNaN(s.budget) {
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
		if text := t.Markdown(s.rows); text != "" {
			fmt.Fprintf(out, "%s\n\n%s\n", t.name, text)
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
