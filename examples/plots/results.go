package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

var errNoResults = errors.New("the benchmark has published no results")

// A measurement is the figures of one case of a benchmark job. Times are in seconds.
type measurement struct {
	Case    []string           `json:"case"`
	Figures map[string]float64 `json:"figures"`
}

// readJob returns a job's measurements from the benchmark's data file.
func readJob(name string) ([]measurement, error) {
	path := filepath.Join(root, "benchmarks", "results.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var jobs map[string]struct {
		Rows []measurement `json:"rows"`
	}
	if err := json.Unmarshal(data, &jobs); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(jobs[name].Rows) == 0 {
		return nil, fmt.Errorf("job %q: %w", name, errNoResults)
	}
	return jobs[name].Rows, nil
}
