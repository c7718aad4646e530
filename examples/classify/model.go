package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/output"
	"github.com/rff/rff/learn"
)

// A model is saved as two files: the library's own, which any program can load, and under
// the same name with schemaSuffix the JSON of its Schema, with a stamp.
type model struct {
	*schema
	version int // of the stamp that it was loaded with

	classifier *learn.Classifier // one of these is nil
	regressor  *learn.Regressor
}

// A stamp is what the JSON file adds to the Schema.
type stamp struct {
	Checksum string `json:"model_sha256"` // of the first file, to keep the two together
	Version  int    `json:"version"`      // 0 if the program kept no Schema
}

const schemaSuffix = ".json"

func fit(ctx context.Context, s *schema, train rows, opts learn.TrainOptions) (m *model, training learn.Training, err error) {
	m = &model{schema: s}
	opts.Categorical = s.Categorical()
	if len(s.labels) == 0 {
		m.regressor, training, err = learn.TrainRegressor(ctx, train.x, mat.NewVecDense(len(train.targets), parseAll(train.targets)), opts)
		return m, training, err
	}
	classOf := map[string]int{}
	for class, label := range s.labels {
		classOf[label] = class
	}
	classes := make([]int, len(train.targets))
	for i, label := range train.targets {
		classes[i] = classOf[label]
	}
	m.classifier, training, err = learn.TrainClassifier(ctx, train.x, classes, opts)
	return m, training, err
}

// parseAll undoes formatNumber.
func parseAll(texts []string) []float64 {
	values := make([]float64, len(texts))
	for i, text := range texts {
		values[i], _ = strconv.ParseFloat(text, 64)
	}
	return values
}

// predict returns the class or the number of each row, spelled as schema.targets spells it.
func (m *model) predict(r rows) (predicted []string, err error) {
	if m.classifier != nil {
		classes, err := m.classifier.Predict(nil, r.x)
		for _, class := range classes {
			predicted = append(predicted, m.labels[class])
		}
		return predicted, err
	}
	y, err := m.regressor.Predict(nil, r.x)
	if err != nil {
		return nil, err
	}
	for _, v := range mat.Col(nil, 0, y) {
		predicted = append(predicted, formatNumber(v))
	}
	return predicted, nil
}

// files returns the two files that save m at path.
func (m *model) files(path string) ([]output.File, error) {
	var fitted encoding.BinaryMarshaler = m.regressor
	if m.classifier != nil {
		fitted = m.classifier
	}
	data, err := fitted.MarshalBinary()
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if err := recode(m.Schema, &fields); err != nil {
		return nil, err
	}
	if err := recode(stamp{checksum(data), 1}, &fields); err != nil {
		return nil, err
	}
	fields["named"] = m.saved.Named
	description, err := json.MarshalIndent(fields, "", "\t")
	return []output.File{{Path: path, Data: data}, {Path: path + schemaSuffix, Data: append(description, '\n')}}, err
}

// recode sets the fields of to from the JSON of from.
func recode(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func load(path string) (*model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	description, err := os.ReadFile(path + schemaSuffix)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m, err := decode(data, description)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// decode loads a model from its files' bytes. Without a description it takes numeric
// columns by position, with the target last.
func decode(data, description []byte) (*model, error) {
	m := new(model)
	width, err := m.loadFitted(data)
	if err != nil {
		return nil, err
	}
	if description == nil {
		description = m.describeByPosition(width, checksum(data))
	}
	var stamp stamp
	m.schema, err = loadSchema(description)
	if err == nil {
		err = json.Unmarshal(description, &stamp)
	}
	if err != nil {
		return nil, fmt.Errorf("its %s file is damaged: %w", schemaSuffix, err)
	}
	if stamp.Checksum != checksum(data) || len(m.Inputs()) != width {
		return nil, fmt.Errorf("its %s file describes another model; fit it again", schemaSuffix)
	}
	m.version = stamp.Version
	return m, nil
}

// loadFitted loads the classifier or the regression, and returns the number of its inputs.
func (m *model) loadFitted(data []byte) (width int, err error) {
	classifier, regressor := new(learn.Classifier), new(learn.Regressor)
	err = classifier.UnmarshalBinary(data)
	if err == nil {
		m.classifier = classifier
		return classifier.Transformer().InputDim(), nil
	}
	if regressor.UnmarshalBinary(data) == nil {
		m.regressor = regressor
		return regressor.Transformer().InputDim(), nil
	}
	return 0, fmt.Errorf("it does not load as a classifier or a regression (%w)", err)
}

// describeByPosition returns the description of a model that has none.
func (m *model) describeByPosition(width int, checksum string) []byte {
	var columns []column
	for j := range width {
		columns = append(columns, column{Name: fmt.Sprint("column ", j+1), Role: "number"})
	}
	classes := map[int]string{}
	if m.classifier != nil {
		for _, class := range m.classifier.Classes() {
			classes[class] = strconv.Itoa(class)
		}
	}
	fields := map[string]any{"columns": append(columns, column{Name: "target", Role: "target"}), "classes": classes, "model_sha256": checksum}
	description, _ := json.Marshal(fields) // these types do not fail
	return description
}

// checkDestination reports whether a model can be saved at path without destroying
// anything but an earlier one.
func checkDestination(path string, inputs ...string) error {
	for name, isOurs := range map[string]func([]byte) bool{
		path: func(data []byte) bool {
			_, err := new(model).loadFitted(data)
			return err == nil
		},
		path + schemaSuffix: func(data []byte) bool { return bytes.Contains(data, []byte(`"model_sha256"`)) },
	} {
		if err := output.Check(name, inputs...); err != nil {
			return err
		}
		info, err := os.Stat(name)
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a device or a pipe; name a regular file", name)
		}
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if len(data) > 0 && !isOurs(data) {
			return fmt.Errorf("%s exists and is no part of a saved model; remove it or choose another name", name)
		}
	}
	return nil
}
