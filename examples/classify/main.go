// Classify fits a classifier or a regression to a table with package tabular. It says what it read,
// which columns matter and the test error. docs/examples.md describes the files and the flags.
//
//	go run ./examples/classify -train train.csv -test test.csv -target species -model model.rff
//	go run ./examples/classify -model model.rff -test new.csv -predictions out.csv
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/examples/internal/input"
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
	p := program{out: log.New(stdout, "", 0), warnings: log.New(stderr, "Warning: ", 0)}
	if err := p.parse(args); err != nil {
		return err
	}
	p.opts.Progress = progress(stderr)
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
	return p.predict(m, test, nil)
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

// checkReplaceable refuses to save over anything but a model.
func checkReplaceable(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if _, err := load(path); err != nil {
			return fmt.Errorf("%s exists and is no saved model; remove it or choose another name", path)
		}
	}
	return nil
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
		err = p.predict(newModel(m), test, nil)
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
		t = &input.Table{File: "generated data", Names: []string{"x", "y", "noise", "ring"}}
		t.Records = [][]string{t.Names}
		for i, ring := range rings {
			t.Records = append(t.Records, strings.Fields(fmt.Sprintln(x.At(i, 0), x.At(i, 1), x.At(i, 2), []string{"inner", "middle", "outer"}[ring])))
		}
		return t, nil
	}
	if t, err = p.files.ReadFile(p.train); err != nil {
		return nil, err
	}
	names := []*string{&p.opts.Target, &p.opts.Group, &p.opts.Weight, &p.opts.Time}
	for _, list := range [][]string{p.opts.Ignore, p.opts.Categorical} {
		for k := range list {
			names = append(names, &list[k])
		}
	}
	for _, name := range names {
		if found, err := t.Find(*name); err == nil && *name != "" && t.Names[found[0]] != "" {
			*name = t.Names[found[0]]
		}
	}
	return t, nil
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
