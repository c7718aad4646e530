package main

import (
	"fmt"
	"log"
	"slices"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// To add a job, list it here. Its run function makes a problem, passes entries to
// Compare, and records a row. The entries name methods in worker/main.go and in peers/.
// A page shows one of its tables between the markers that report.Fill describes.
var jobs = []job{
	transformJob, backendsJob, equalJob, predictJob, gramJob, neuralJob, ridgeJob, logisticJob,
	defaultsJob, scalingJob, nystroemJob, polynomialJob, sketchErrorJob, chi2Job,
	everydayJob, tablesJob, datedJob, autoJob, covtypeJob, wideJob, gpJob, mmdJob, goJob, convergenceJob,
}

// A job measures rows of figures, which its tables show.
type job struct {
	name      string
	rounds    int     // 0 means 1
	budget    float64 // seconds in a turn
	onRequest bool    // runs only if -jobs names it
	run       func(*jobRun) error
	tables    []table
}

type table struct {
	name string
	report.Table
}

func jobNames(jobs []job) (names []string) {
	for _, j := range jobs {
		names = append(names, j.name)
	}
	return names
}

// defaultJobs are those of a whole run, which is meant to take half an hour.
func defaultJobs() []job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return j.onRequest })
}

func findJobs(names []string) (found []job, err error) {
	for _, name := range names {
		i := slices.Index(jobNames(jobs), name)
		switch {
		case i >= 0:
			found = append(found, jobs[i])
		case name != "none":
			return nil, fmt.Errorf("there is no job %q; there are %v", name, jobNames(jobs))
		}
	}
	return found, nil
}

// A jobRun is one run of a job.
type jobRun struct {
	*harness.Bench
	options
	rows []report.Row
}

// wants reports whether to run the case with this first label.
func (s *jobRun) wants(name string) bool { return len(s.cases) == 0 || slices.Contains(s.cases, name) }

// size is a number of rows or columns, which -quick cuts down.
func (s *jobRun) size(n int) int {
	if s.quick {
		return min(n, 300)
	}
	return n
}

// effort is that of a trained model, which -quick cuts down.
func (s *jobRun) effort(e float64) float64 {
	if s.quick {
		return min(e, 0.05)
	}
	return e
}

// mostThreads is for work that is timed with only one number of threads.
func (s *jobRun) mostThreads() int { return slices.Max(s.threads) }

// threadsColumn is for such work. As a figure and not a label, a later run replaces it.
var threadsColumn = report.Show("threads", report.Exact)

// record adds a row with the time of each result, and returns it for more figures.
func (s *jobRun) record(results map[string]harness.Result, labels ...any) report.Row {
	row := report.Row{Figures: map[string]float64{}}
	for _, label := range labels {
		row.Case = append(row.Case, fmt.Sprint(label))
	}
	for name, r := range results {
		row.Set(name, r.Seconds)
	}
	log.Println("  measured", row.Case)
	s.rows = append(s.rows, row)
	return row
}

// recordMemory adds the figure "NAME memory" for each of the named results that has it.
func recordMemory(row report.Row, results map[string]harness.Result, names ...string) {
	for _, name := range names {
		if bytes := results[name].Memory; bytes > 0 {
			row.Set(name+" memory", bytes)
		}
	}
}
