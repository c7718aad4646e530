// Classify fits a classifier or a regression to a table, with no settings to tune. It says what
// it read, which columns matter and the test error, and shows that the saved model predicts the same.
//
//	go run ./examples/classify                                    # generated data
//	go run ./examples/classify -train all.csv                     # tests on a random fifth
//	go run ./examples/classify -train train.csv -test test.csv -target species -ignore Id -model model.rff
//	go run ./examples/classify -model model.rff -test new.csv -predictions out.csv
//
// Package tabular types the columns as numbers, categories and dates. docs/examples.md describes
// the files and the flags. Ctrl-C cancels the fit.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/examples/internal/output"
	"github.com/rff/rff/examples/internal/table"
)

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	c, err := parse(args, stderr)
	if err != nil {
		return err
	}
	out := log.New(stdout, "", 0)
	if c.loads() {
		return useSaved(c, out)
	}
	return fitAndTest(c, out, newProgressBar(stderr))
}

func useSaved(c config, out *log.Logger) error {
	m, err := load(c.model)
	if err != nil {
		return err
	}
	t, err := table.ReadFile(c.test, c.table)
	if err != nil {
		return err
	}
	if m.version == 0 && t.BareCR {
		replaceInvalidBytes(t)
	}
	test, err := encodeTest(m.schema, t, c)
	if err != nil {
		return err
	}
	known, err := m.knownCategories()
	if err != nil {
		return err
	}
	printNotes(out, t)
	printUnseenCategories(out, m.schema, known, test.x)
	predicted, err := m.predict(test)
	if err != nil {
		return err
	}
	printError(out, m, test, predicted)
	return write(out, predictionsFile(c.predictions, m, t, predicted))
}

// replaceInvalidBytes gives t the text that models without a version were fitted to, if their
// file's lines ended with CR: each byte that was not UTF-8 became U+FFFD.
func replaceInvalidBytes(t *table.Table) {
	for _, row := range append([]table.Row{{Cells: t.Names}}, t.Rows...) {
		for j, text := range row.Cells {
			row.Cells[j] = string([]rune(text))
		}
	}
}

func fitAndTest(c config, out *log.Logger, bar progressBar) error {
	trainTable, testTable, err := readTables(c)
	if err != nil {
		return err
	}
	s, err := newSchema(trainTable, c)
	if err != nil {
		return err
	}
	train, err := s.encode(trainTable)
	if err != nil {
		return err
	}
	if testTable == nil {
		train, testTable, err = holdOut(train, trainTable)
		if err != nil {
			return err
		}
	}
	test, err := encodeTest(s, testTable, c)
	if err != nil {
		return err
	}
	printSchema(out, trainTable, s)
	printNotes(out, trainTable, testTable)
	if printUnseenCategories(out, s, train.x, test.x) && c.test != "" && c.table.Encoding != "" {
		out.Print("Warning: -encoding applies to both files; if only one has it, save the -model and test it in a second run")
	}

	// Until here Ctrl-C simply ends the program, as there is nothing to clean up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	out.Printf("Fitting %d rows of %d columns, and testing on %d others", len(train.targets), len(s.inputs), len(testTable.Rows))
	start := time.Now()
	c.fit.Progress = bar.show
	m, training, err := fit(ctx, s, train, c.fit)
	bar.clear()
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted; no model was saved")
	}
	if err != nil {
		return err
	}
	out.Printf("Fitted in %.1f s", time.Since(start).Seconds())
	printImportance(out, s.Inputs(), training.Importance)

	predicted, err := m.predict(test)
	if err != nil {
		return err
	}
	printError(out, m, test, predicted)
	saved, err := m.files(c.model)
	if err != nil {
		return err
	}
	if err := predictsTheSame(saved, testTable, predicted); err != nil {
		return err
	}
	out.Printf("Saved and loaded the model: all %d predictions are the same", len(predicted))
	if c.model == "" {
		saved = nil
	}
	return write(out, append(saved, predictionsFile(c.predictions, m, testTable, predicted)...))
}

// encodeTest encodes the test table, which may lack the target if predictions are wanted.
func encodeTest(s *schema, t *table.Table, c config) (rows, error) {
	test, err := s.encode(t)
	if err == nil && test.targets == nil && c.predictions == "" {
		err = fmt.Errorf("%s has no column %q to test against; -predictions writes what the model predicts", t.File, s.Target())
	}
	return test, err
}

// write comes last, so that a run that fails replaces no file.
func write(out *log.Logger, files []output.File) error {
	if err := output.Write(files...); err != nil {
		return err
	}
	for _, f := range files {
		out.Print("Wrote ", f.Path)
	}
	return nil
}

// predictsTheSame takes the test rows from their text through a model loaded from its files' bytes.
func predictsTheSame(saved []output.File, t *table.Table, want []string) error {
	m, err := decode(saved[0].Data, saved[1].Data)
	if err != nil {
		return err
	}
	test, err := m.encode(t)
	if err != nil {
		return err
	}
	got, err := m.predict(test)
	if err == nil && !slices.Equal(got, want) {
		err = errors.New("the loaded model predicts differently")
	}
	return err
}

// readTables returns the table to fit, and the one to test on if there is one.
func readTables(c config) (train, test *table.Table, err error) {
	if c.train == "" {
		train, errTrain := rings(500, 1)
		test, errTest := rings(1000, 2)
		return train, test, cmp.Or(errTrain, errTest)
	}
	train, err = table.ReadFile(c.train, c.table)
	if err != nil || c.test == "" {
		return train, nil, err
	}
	test, err = table.ReadFile(c.test, c.table)
	return train, test, err
}

// rings returns n generated rows of three classes, which only x and y tell apart.
func rings(n int, seed uint64) (*table.Table, error) {
	s := dataset.Rings(n, 5, seed)
	var text strings.Builder
	text.WriteString("x,y,noise1,noise2,noise3,ring\n")
	for i, label := range s.Labels {
		for _, v := range s.X.RawRowView(i) {
			fmt.Fprint(&text, v, ",")
		}
		fmt.Fprintln(&text, []string{"inner", "middle", "outer"}[label])
	}
	return table.Read(strings.NewReader(text.String()), "generated data", table.Options{})
}

// holdOut splits all, the encoded rows of t. It returns a random fifth as a table, in the file's order.
func holdOut(all rows, t *table.Table) (train rows, test *table.Table, err error) {
	n := len(t.Rows)
	if n < 5 {
		return train, nil, fmt.Errorf("%s: %d rows are too few to hold out a fifth; add rows or give -test", t.File, n)
	}
	order := dataset.Shuffled(n)
	train.x = dataset.Pick(all.x, order[n/5:])
	for _, i := range order[n/5:] {
		train.targets = append(train.targets, all.targets[i])
	}
	layout := *t.Layout
	layout.Notes = nil
	test = &table.Table{Layout: &layout}
	for _, i := range slices.Sorted(slices.Values(order[:n/5])) {
		test.Rows = append(test.Rows, t.Rows[i])
	}
	return train, test, nil
}
