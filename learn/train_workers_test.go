package learn_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func TestTrainIsTheSameOnAnyWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16)) // a fit uses no more
	steps := func(row []float64, rnd *rand.Rand) float64 {
		row[0] = float64(rnd.IntN(20))
		return math.Sin(row[0]) + math.Floor(2*row[1]) + 0.1*rnd.NormFloat64()
	}
	for name, c := range map[string]struct {
		rows, columns     int
		classify, grouped bool
		opts              learn.TrainOptions
	}{
		"exact path":            {rows: 60, columns: 2, opts: briefly()},
		"five folds, in groups": {rows: 400, columns: 3, grouped: true, opts: learn.TrainOptions{NumFrequencies: 256, Effort: 0.02}},
		"classes":               {rows: 9000, columns: 12, classify: true, opts: learn.TrainOptions{NumFrequencies: 256, Effort: 0.02}},
		"windows in turn":       {rows: 140000, columns: 2, opts: learn.TrainOptions{NumFrequencies: 8, Effort: 0.12, Smooth: true}},
	} {
		t.Run(name, func(t *testing.T) {
			counts := []int{5, 2, 16}
			quick := len(counts) // the race detector sees the small tables on every count
			if c.rows > 400 {
				skipWhereTrainingIsSlow(t)
				quick = 1
			}
			x, y := drawTable(1, c.rows, c.columns, steps)
			opts := c.opts
			opts.Categorical = []int{0}
			for i := 0; c.grouped && i < c.rows; i++ {
				opts.Groups = append(opts.Groups, i%25)
			}
			opts.Workers = 1
			want := trainedBytes(t, x, y, c.classify, opts)
			testkit.Sweep(t, "workers", counts, quick, func(t *testing.T, workers int) {
				opts.Workers = workers
				if !bytes.Equal(trainedBytes(t, x, y, c.classify, opts), want) {
					t.Errorf("%d workers give another fit than one", workers)
				}
			})
		})
	}
}

// trainedBytes returns all that a fit gives. It checks that each stage is reported in one piece, on the calling goroutine.
func trainedBytes(t *testing.T, x, y *mat.Dense, classify bool, opts learn.TrainOptions) []byte {
	caller := goroutineName()
	var ended []string
	var last learn.Progress
	opts.Progress = func(p learn.Progress) {
		isNew := p.Stage != last.Stage
		if goroutineName() != caller || slices.Contains(ended, p.Stage) || isNew && last.Done != last.Total {
			t.Errorf("%s reported %v after %v", goroutineName(), p, last)
		}
		if isNew {
			ended = append(ended, last.Stage)
		}
		last = p
	}
	var saved []byte
	var training learn.Training
	if classify {
		var model *learn.Classifier
		model, training = trainedClassifier(x, labelsAbove(y, -1, 1), opts)
		saved = testkit.Must(model.MarshalBinary())
	} else {
		var model *learn.Regressor
		model, training = trainedRegressor(x, y, opts)
		saved = testkit.Must(model.MarshalBinary())
	}
	return fmt.Append(saved, training.ValidationLoss, training.Importance, training.Predictions.RawMatrix().Data)
}

// goroutineName returns the start of a stack trace, such as "goroutine 7 ".
func goroutineName() string {
	trace := make([]byte, 64)
	name, _, _ := strings.Cut(string(trace[:runtime.Stack(trace, false)]), "[")
	return name
}
