// Package report keeps the benchmark's figures in a data file, and writes them as the
// Markdown tables of the pages.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
)

// Results are the contents of the data file: the last run of each job, by name.
// examples/plots reads the same file.
type Results map[string]Run

// A Run is what one job measured, and on what.
type Run struct {
	Machine  string   `json:"machine"`
	Versions []string `json:"versions"`
	Rounds   int      `json:"rounds"`
	Rows     []Row    `json:"rows"`
}

// A Row is the figures of one case. Times are in seconds and memory in bytes.
type Row struct {
	Case    []string           `json:"case"`
	Figures map[string]float64 `json:"figures"`
}

// Set records a figure to five digits. NaN stands for one that was not measured.
func (r Row) Set(name string, v float64) {
	if !math.IsNaN(v) && !math.IsInf(v, 0) {
		r.Figures[name], _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 4, 64), 64)
	}
}

// Get returns a figure, or NaN if it was not measured.
func (r Row) Get(name string) float64 {
	if v, ok := r.Figures[name]; ok {
		return v
	}
	return math.NaN()
}

// Load reads a data file. One that does not exist holds no results.
func Load(path string) (Results, error) {
	results := Results{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return results, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &results)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return results, nil
}

// Save writes a data file.
func (r Results) Save(path string) error {
	data, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// Merge takes in a run of some of a job's cases, and keeps the rows of the others.
func (r Results) Merge(job string, run Run) {
	rows := slices.Clone(r[job].Rows)
	for _, row := range run.Rows {
		if i := slices.IndexFunc(rows, func(old Row) bool { return slices.Equal(old.Case, row.Case) }); i >= 0 {
			rows[i] = row
		} else {
			rows = append(rows, row)
		}
	}
	run.Rows = rows
	r[job] = run
}
