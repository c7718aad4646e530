// Classify fits a classifier or a regression to a table with package tabular. It says what it read,
// which columns matter and the test error. docs/examples.md describes the files and the flags.
//
//	go run ./examples/classify -train train.csv -test test.csv -target species -model model.rff
//	go run ./examples/classify -model model.rff -test new.csv -predictions out.csv
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

func main() { cli.Main(run) }

// A program is the command line, and where to print.
type program struct {
	train, test, model, predictions string // paths
	files                           input.Options
	opts                            tabular.Options
	out, warnings                   *log.Logger
}

func run(args []string, stdout, stderr io.Writer) (err error) {
	p := program{opts: tabular.Options{Progress: progress(stderr)}, out: log.New(stdout, "", 0), warnings: log.New(stderr, "Warning: ", 0)}
	if err := p.parse(args); err != nil {
		return err
	}
	var test *input.Table
	if p.test != "" {
		if test, err = p.files.ReadFile(p.test); err != nil {
			return err
		}
	}
	if p.train != "" || p.test == "" {
		return p.fit(test)
	}
	m, err := load(p.model)
	if err != nil {
		return fmt.Errorf("-model: %w", err)
	}
	return p.predict(m, test)
}

func (p *program) parse(args []string) error {
	flags := flag.NewFlagSet("classify [-train train.csv] [-test test.csv] [-model file] [flags]", flag.ExitOnError)
	flags.StringVar(&p.train, "train", "", "`file` to fit (default: generated data)")
	flags.StringVar(&p.test, "test", "", "`file` to test on, or to predict (default: a fifth of the training rows)")
	flags.StringVar(&p.model, "model", "", "`file` to save the model in or, with -test and no -train, to load it from")
	flags.StringVar(&p.predictions, "predictions", "", "CSV `file` to write the test rows' predictions to")
	flags.StringVar(&p.opts.Target, "target", "", "Options.Target: the `column` to predict, by name or number (default: the last)")
	input.Choice(flags, &p.opts.Task, "task", "Options.Task: `classify|regress`", map[string]tabular.Task{"classify": tabular.Classify, "regress": tabular.Regress})
	input.List(flags, &p.opts.Ignore, "ignore", "Options.Ignore: `columns` to leave out")
	input.List(flags, &p.opts.Categorical, "categorical", "Options.Categorical: `columns` to take as text")
	flags.StringVar(&p.opts.Group, "group", "", "Options.Group: the `column` of a customer or a site, if you will predict for new ones")
	flags.StringVar(&p.opts.Weight, "weight", "", "Options.Weight: the `column` of the rows' weights")
	flags.StringVar(&p.opts.Time, "time", "", "Options.Time: the `column` that orders the rows (default: the latest dates)")
	flags.StringVar(&p.opts.DateLayout, "date-layout", "", "Options.DateLayout: how the dates would show 2 January 2006, as a `layout` such as 2/1/2006")
	flags.Float64Var(&p.opts.Effort, "effort", 1, "multiplies the training time")
	flags.Uint64Var(&p.opts.Seed, "seed", 0, "seed of the fit")
	p.files.Define(flags)
	err := cli.Parse(flags, args, 0)
	p.opts.DecimalComma = p.files.Mark == ","
	loads := p.train == "" && p.test != ""
	flags.Visit(func(f *flag.Flag) {
		if loads && strings.HasPrefix(f.Usage, "Options.") {
			err = fmt.Errorf("a saved model fixes -%s, which needs -train", f.Name)
		}
	})
	if loads && p.model == "" {
		err = errors.New("-test needs -train, or a -model to load")
	}
	if p.model != "" && !loads {
		err = cmp.Or(err, cli.CheckOutput(p.model, p.train, p.test), checkReplaceable(p.model))
	}
	if p.predictions != "" {
		err = cmp.Or(err, cli.CheckOutput(p.predictions, p.train, p.test, p.model, p.model+".json"))
	}
	return err
}

// fit fits all the training rows, and saves that model last, so that a run that fails leaves the old one.
func (p *program) fit(test *input.Table) error {
	train, err := p.readTraining()
	if err != nil {
		return err
	}
	m, report, err := tabular.Fit(context.Background(), train.Records, p.opts)
	if err != nil {
		return fmt.Errorf("%s: %w", train.File, err)
	}
	p.printFit(train, m.Schema(), report)
	if test != nil {
		err = p.predict(newModel(m), test)
	} else {
		err = p.testOnAFifth(train, m.Schema(), report.Time)
	}
	if err != nil || p.model == "" {
		return err
	}
	saved, err := m.MarshalBinary()
	if err != nil {
		return err
	}
	return cli.WriteFile(p.model, saved)
}

// readTraining reads the table to fit, and gives the options the names of any columns that they number.
func (p *program) readTraining() (t *input.Table, err error) {
	if p.train == "" {
		x, rings := dataset.Rings(1000, 3, 1)
		text := bytes.NewBufferString("x y noise ring\n")
		for i, ring := range rings {
			fmt.Fprintln(text, x.At(i, 0), x.At(i, 1), x.At(i, 2), []string{"inner", "middle", "outer"}[ring])
		}
		return input.Options{}.Read(text, "generated data")
	}
	if t, err = p.files.ReadFile(p.train); err != nil {
		return nil, err
	}
	roles := []string{p.opts.Target, p.opts.Group, p.opts.Weight, p.opts.Time}
	for _, names := range [][]string{roles, p.opts.Ignore, p.opts.Categorical} {
		for k, name := range names {
			if found, err := t.Find(name); err == nil && name != "" {
				names[k] = cmp.Or(t.Names[found[0]], name)
			}
		}
	}
	p.opts.Target, p.opts.Group, p.opts.Weight, p.opts.Time = roles[0], roles[1], roles[2], roles[3]
	return t, nil
}

// printFit says what was read, how well it was fitted, and which columns matter most.
func (p *program) printFit(t *input.Table, s *tabular.Schema, r tabular.Report) {
	const mostColumns = 10
	task := "a number to fit by regression"
	if labels := s.Labels(); labels != nil {
		task = fmt.Sprintf("with %d classes: %s", len(labels), errs.Excerpt(labels))
	}
	p.out.Printf("Read %d rows from %s\n  Target:     %q, %s", len(t.Records)-1, t.File, s.Target(), task)
	byKind := map[tabular.Kind][]string{}
	for _, c := range s.Columns() {
		byKind[c.Kind] = append(byKind[c.Kind], c.Name)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		p.out.Printf("  %-11s %s", []string{"Ignored:", "Numbers:", "Categories:", "Dates:"}[kind], errs.Excerpt(byKind[kind]))
	}
	for _, warning := range r.Warnings {
		p.warnings.Print(warning)
	}
	names := slices.Compact(s.Inputs())
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(r.Importance[b], r.Importance[a]) })
	p.out.Printf("Held-out loss: %.4g, against a constant's %.4g\nImportance of %d of %d columns:", r.Loss, r.Baseline, min(mostColumns, len(names)), len(names))
	for _, name := range names[:min(mostColumns, len(names))] {
		p.out.Printf("  %5.1f%%  %s", 100*r.Importance[name], name)
	}
}

// progress redraws one line of a terminal, and clears it at the end of each stage. It is nil for a file or a pipe.
func progress(w io.Writer) func(learn.Progress) {
	f, _ := w.(*os.File)
	if info, err := f.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return nil
	}
	return func(p learn.Progress) {
		line := ""
		if p.Done < p.Total {
			line = fmt.Sprintf("%3d%% %s", 100*int64(p.Done)/int64(p.Total), p.Stage)
		}
		_, _ = fmt.Fprintf(w, "\r%-50s\r", line)
	}
}
