// Classify fits a kernel classifier with no settings to tune, reports its test
// error, saves it, and shows that the saved model predicts the same.
//
//	go run ./examples/classify                   # generated data
//	go run ./examples/classify -train all.csv    # tests on a random fifth
//	go run ./examples/classify -train train.csv -test test.csv -model model.rff
//
// Files are numeric CSV, plain or gzip, with a whole-number label last. Without
// -model the model goes to a temporary file, which is removed. With it, an earlier
// classifier at that path is replaced, but no other file. Ctrl-C cancels the fit.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/learn"
	"gonum.org/v1/gonum/mat"
)

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("classify [-train train.csv [-test test.csv]] [-model file] [-frequencies D]", flag.ContinueOnError)
	trainPath := flags.String("train", "", "CSV `file` to fit, label last (default: generated data)")
	testPath := flags.String("test", "", "CSV `file` to test on (default: a fifth of the training rows)")
	modelPath := flags.String("model", "", "`file` to keep the model in (default: a temporary one)")
	frequencies := flags.Int("frequencies", 0, "D, up to 16384; more is slower and seldom worse (default: by the number of rows)")
	if err := cli.Parse(flags, args, 0, stderr); err != nil {
		return err
	}
	if *frequencies < 0 || *frequencies > 16384 {
		return errors.New("-frequencies must be from 0 to 16384")
	}
	if *modelPath != "" {
		if err := checkDestination(*modelPath); err != nil {
			return fmt.Errorf("-model: %w", err)
		}
	}
	train, test, err := loadData(*trainPath, *testPath)
	if err != nil {
		return err
	}

	// Until here Ctrl-C simply ends the program, as there is nothing to clean up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	path, fate := *modelPath, "to "+*modelPath
	if path == "" {
		dir, err := os.MkdirTemp("", "classify")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		path, fate = filepath.Join(dir, "model.rff"), "to a temporary file (-model keeps it)"
	}

	out := log.New(stdout, "", 0)
	n, d := train.X.Dims()
	out.Printf("Fitting %d rows of %d columns, and testing on %d others", n, d, len(test.Labels))
	start, bar := time.Now(), newProgressBar(stderr)
	model, tuning, err := learn.AutoClassifier(ctx, train.X, train.Labels,
		learn.AutoOptions{NumFrequencies: *frequencies, Progress: bar.show})
	bar.clear()
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted; no model was saved")
	} else if err != nil {
		return err
	}
	out.Printf("Fitted %d classes in %.1f s, with D = %d and alpha = %.3g",
		len(model.Classes()), time.Since(start).Seconds(), tuning.Config.NumFrequencies, tuning.Alpha)

	if err := save(path, model); err != nil {
		return err
	}
	out.Printf("Saved the model %s", fate)
	predicted, err := model.Predict(nil, test.X)
	if err != nil {
		return fmt.Errorf("test rows: %w", err)
	}
	out.Printf("Test error: %.2f%%", 100*test.ErrorRate(predicted))

	loaded, err := load(path)
	if err != nil {
		return err
	}
	again, err := loaded.Predict(nil, test.X)
	if err != nil {
		return err
	}
	if !slices.Equal(again, predicted) {
		return errors.New("the loaded model predicts differently")
	}
	out.Printf("Loaded it again: all %d predictions are the same", len(again))
	return nil
}

// loadData returns the rows to fit, and others with the same columns to test on.
func loadData(trainPath, testPath string) (train, test dataset.Labelled, err error) {
	if trainPath == "" {
		if testPath != "" {
			return train, test, errors.New("-test needs -train")
		}
		return dataset.Rings(500, 5, 1), dataset.Rings(1000, 5, 2), nil
	}
	train, header, err := read(trainPath)
	if err != nil {
		return train, test, err
	}
	n, d := train.X.Dims()
	if slices.Min(train.Labels) == slices.Max(train.Labels) {
		return train, test, fmt.Errorf("%s: every label is %d; the last column needs at least two classes", trainPath, train.Labels[0])
	}
	if testPath == "" {
		if n < 5 {
			return train, test, fmt.Errorf("%s: %d rows are too few to hold out a fifth; add rows or give -test", trainPath, n)
		}
		order := dataset.Shuffled(n)
		return train.Pick(order[n/5:]), train.Pick(order[:n/5]), nil
	}

	test, testHeader, err := read(testPath)
	if err != nil {
		return train, test, err
	}
	if _, width := test.X.Dims(); width != d {
		return train, test, fmt.Errorf("%s has %d columns, but %s has %d", testPath, width+1, trainPath, d+1)
	}
	for i := range min(len(header), len(testHeader)) {
		if header[i] != testHeader[i] {
			return train, test, fmt.Errorf("column %d is %q in %s, but %q in %s", i+1, testHeader[i], testPath, header[i], trainPath)
		}
	}
	return train, test, nil
}

func read(path string) (rows dataset.Labelled, header []string, err error) {
	header, all, err := table.ReadNumbers(path)
	if err != nil {
		return rows, nil, err
	}
	n, d := all.Dims()
	rows.X = mat.DenseCopyOf(all.Slice(0, n, 0, d-1))
	for i := range n {
		rows.Labels = append(rows.Labels, int(all.At(i, d-1)))
	}
	return rows, header, nil
}
