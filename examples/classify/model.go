package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

// A model is a tabular.Model or, as earlier releases saved it, a pair of files: a model of package learn, and a Schema under its name with ".json".
type model struct {
	fitted     *tabular.Model // nil for a pair
	schema     *tabular.Schema
	classifier learn.Classifier
	regressor  learn.Regressor

	// These are from the JSON of the Schema. Only a pair has more than Columns.
	Columns      []column
	Classes      map[int]string
	Named        bool
	DecimalComma bool   `json:"decimal_comma"`
	Checksum     string `json:"model_sha256"`
	Version      int
}

type column struct{ Name, Role string }

func newModel(fitted *tabular.Model) *model {
	m := &model{fitted: fitted, schema: fitted.Schema()}
	schema, _ := m.schema.MarshalJSON() // neither fails for a fitted model
	_ = json.Unmarshal(schema, m)
	m.Named = m.Columns[0].Name != "1"
	return m
}

func load(path string) (*model, error) {
	data, err := os.ReadFile(path)
	fitted, m := new(tabular.Model), &model{schema: new(tabular.Schema)}
	if err = cmp.Or(err, fitted.UnmarshalBinary(data)); err == nil {
		return newModel(fitted), nil
	}
	if m.classifier.UnmarshalBinary(data) != nil && m.regressor.UnmarshalBinary(data) != nil {
		return nil, err
	}
	checksum := fmt.Sprintf("%x", sha256.Sum256(data))
	schema, err := os.ReadFile(path + ".json")
	if errors.Is(err, os.ErrNotExist) { // its inputs are numbers, by position, and the target comes last
		m.Checksum, m.Classes = checksum, map[int]string{}
		for j := range cmp.Or(m.classifier.Transformer(), m.regressor.Transformer()).InputDim() {
			m.Columns = append(m.Columns, column{strconv.Itoa(j + 1), "number"})
		}
		m.Columns = append(m.Columns, column{"target", "target"})
		for _, class := range m.classifier.Classes() {
			m.Classes[class] = strconv.Itoa(class)
		}
		schema, err = json.Marshal(m)
	}
	err = cmp.Or(err, m.schema.UnmarshalJSON(schema), json.Unmarshal(schema, m))
	if err == nil && m.Checksum != checksum {
		err = fmt.Errorf("%s.json describes another model; fit it again", path)
	}
	return m, err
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

// predict takes a table's columns by position, unless both it and training's had a header.
func (m *model) predict(t *input.Table) (predictions []tabular.Prediction, err error) {
	places := t.AllBut()
	columns := slices.DeleteFunc(slices.Clone(m.Columns), func(c column) bool { return c.Name == "" })
	if len(places) < len(columns) {
		columns = slices.DeleteFunc(columns, func(c column) bool { return c.Role == "target" })
	}
	for k := 0; k < len(places) && (!m.Named || !t.Named); k++ {
		if len(places) != len(columns) {
			return nil, fmt.Errorf("it has %d columns, but training had %d, and they go by name only if both have a header", len(places), len(m.Columns))
		}
		t.Records[0][places[k]] = columns[k].Name
	}
	if m.fitted != nil {
		return m.fitted.Predict(t.Records)
	}
	m.respell(t)
	x, err := m.schema.Matrix(t.Records)
	if err != nil {
		return nil, err
	}
	if labels := m.schema.Labels(); labels != nil {
		classes, err := m.classifier.Predict(nil, x)
		sorted := slices.Sorted(maps.Keys(m.Classes))
		for _, class := range classes {
			predictions = append(predictions, tabular.Prediction{Label: labels[max(0, slices.Index(sorted, class))]})
		}
		return predictions, err
	}
	y, err := m.regressor.Predict(nil, x)
	for i := 0; err == nil && i < len(t.Records)-1; i++ {
		predictions = append(predictions, tabular.Prediction{Value: y.At(i, 0)})
	}
	return predictions, err
}

// respell gives a table the text that a pair was served: names that are distinct, and numbers with training's
// decimal mark. Before version 1, a byte that was not UTF-8 became U+FFFD if the file's lines ended with CR.
func (m *model) respell(t *input.Table) {
	text, _ := os.ReadFile(t.File)
	replacesBytes := m.Version == 0 && !bytes.Contains(text, []byte("\n"))
	mark := map[bool]string{false: ".", true: ","}[m.DecimalComma]
	swapMarks := strings.NewReplacer(",", ".", ".", ",")
	for j, name := range t.Records[0] {
		if name == "" || slices.Index(t.Records[0], name) < j {
			t.Records[0][j] = strings.TrimSpace(fmt.Sprint(name, " column ", j+1))
		}
		isNumber := slices.ContainsFunc(m.Columns, func(c column) bool {
			return strings.EqualFold(c.Name, strings.TrimSpace(t.Records[0][j])) && (c.Role == "number" || c.Role == "amount" || c.Role == "target" && len(m.Classes) == 0)
		})
		for i, row := range t.Records {
			if v, err := t.Number(i, j); isNumber && i > 0 && err == nil {
				row[j] = strings.Replace(strconv.FormatFloat(v, 'e', -1, 64), ".", mark, 1)
			} else if isNumber && i > 0 && t.Mark != "" && t.Mark != mark {
				row[j] = swapMarks.Replace(row[j])
			} else if replacesBytes {
				row[j] = string([]rune(row[j]))
			}
		}
	}
}
