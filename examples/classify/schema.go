package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/tabular"
)

// A schema is a tabular.Schema, with what is needed to match a file's columns to it and
// to name a saved classifier's classes.
type schema struct {
	*tabular.Schema
	inputs []tabular.Column // those that are not ignored
	labels map[int]string   // by class; empty for a regression
	saved  struct {
		Columns      []column       `json:"columns"` // all of the training file's
		Named        bool           `json:"named"`   // whether that file had a header
		TextTarget   bool           `json:"text_target"`
		DecimalComma bool           `json:"decimal_comma"`
		Classes      map[int]string `json:"classes"`
	}
}

type column struct {
	Name       string   `json:"name"`
	Role       string   `json:"role"`
	Categories []string `json:"categories,omitempty"`
}

// loadSchema opens the JSON of a tabular.Schema.
func loadSchema(data []byte) (*schema, error) {
	s := &schema{Schema: new(tabular.Schema), labels: map[int]string{}}
	if err := s.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &s.saved); err != nil {
		return nil, err
	}
	s.inputs = slices.DeleteFunc(s.Columns(), func(c tabular.Column) bool { return c.Kind == tabular.Ignored })
	labels := s.Labels()
	for k, class := range slices.Sorted(maps.Keys(s.saved.Classes)) {
		s.labels[class] = labels[k]
	}
	return s, nil
}

// knownCategories returns rows that have each category of training, and are otherwise missing. It has none
// for a column whose categories were not saved, or were not UTF-8 and so are saved in private-use runes.
func (s *schema) knownCategories() (*mat.Dense, error) {
	records := [][]string{slices.Compact(s.Inputs()), make([]string, len(s.inputs))}
	saved := slices.DeleteFunc(slices.Clone(s.saved.Columns), func(c column) bool { return c.Role == "ignored" || c.Role == "target" })
	for k, c := range saved {
		if strings.ContainsFunc(strings.Join(c.Categories, ""), func(r rune) bool { return unicode.Is(unicode.Co, r) }) {
			continue
		}
		for i, category := range c.Categories {
			if i+1 == len(records) {
				records = append(records, make([]string, len(saved)))
			}
			records[i+1][k] = category
		}
	}
	return s.Matrix(records)
}

// dropUnlabelled removes the rows that have no target, which is column y, from t.
func (s *schema) dropUnlabelled(t *table.Table, y int) error {
	targets, err := s.targets(t, y)
	if err != nil {
		return err
	}
	var kept []table.Row
	for i, row := range t.Rows {
		if targets[i] != "" {
			kept = append(kept, row)
		}
	}
	t.Rows = kept
	return nil
}
