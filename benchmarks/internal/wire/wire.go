// Package wire is what the benchmark and its contestants say to each other: one line
// of JSON each way, and matrices as files in gonum's binary format.
package wire

import (
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/mat"
)

// A Request asks for a method to be set up or timed. A contestant keeps what it has
// set up until Dir changes.
type Request struct {
	Method   string   `json:"method"`
	Dir      string   `json:"dir"` // holds the problem's matrices, by name
	Settings Settings `json:"settings"`
	// Batch calls are timed together, again and again for Budget seconds, and at least
	// once. A Batch of 0 only sets the method up.
	Batch  int     `json:"batch"`
	Budget float64 `json:"budget"`
}

// Before a method of the worker, Projected asks for its time as projected to ProjectedCores.
const Projected, ProjectedCores = "projected ", 16

// Settings are a method's arguments. Each method says which it reads.
type Settings struct {
	Float32   bool    `json:"float32"`
	Variant   string  `json:"variant"`
	Size      int     `json:"size"`  // columns, landmarks or grids
	Scale     float64 `json:"scale"` // a length scale
	Alpha     float64 `json:"alpha"`
	Tolerance float64 `json:"tolerance"`
	Effort    float64 `json:"effort"`
	Classes   int     `json:"classes"` // 0 for a regression
	Seed      uint64  `json:"seed"`
	Draws     int     `json:"draws"` // maps to average over, or permutations
}

// A Reply is the answer to a Request.
type Reply struct {
	Seconds   float64   `json:"seconds"`   // of the quickest call
	Work      float64   `json:"work"`      // of a projected call: the time of all its tasks
	Values    []float64 `json:"values"`    // the result to check, as the method describes it
	Allocated float64   `json:"allocated"` // bytes a call, from Go alone
	Version   string    `json:"version"`
}

// Write saves a matrix in a folder.
func Write(dir, name string, m *mat.Dense) error {
	data, err := m.MarshalBinary()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), data, 0o600)
}

// Read loads what Write saved.
func Read(dir, name string) (*mat.Dense, error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	m := new(mat.Dense)
	return m, m.UnmarshalBinary(data)
}
