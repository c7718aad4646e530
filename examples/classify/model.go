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
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/output"
	"github.com/rff/rff/learn"
)

// A model is saved as two files: the library's own, which any program can load, and under
// the same name with schemaSuffix the JSON of this struct.
type model struct {
	schema
	Checksum string `json:"model_sha256"` // of the first file, to keep the two together

	classifier *learn.Classifier // one of these is nil
	regressor  *learn.Regressor
}

const schemaSuffix = ".json"

func fit(ctx context.Context, s *schema, train rows, opts learn.TrainOptions) (m *model, training learn.Training, err error) {
	m, opts.Categorical = &model{schema: *s}, s.categorical()
	if s.Classes == nil {
		m.regressor, training, err = learn.TrainRegressor(ctx, train.x, mat.NewVecDense(len(train.targets), parseAll(train.targets)), opts)
		return m, training, err
	}
	labelOf := map[string]int{}
	for label, class := range s.Classes {
		labelOf[class] = label
	}
	labels := make([]int, len(train.targets))
	for i, class := range train.targets {
		labels[i] = labelOf[class]
	}
	m.classifier, training, err = learn.TrainClassifier(ctx, train.x, labels, opts)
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
		labels, err := m.classifier.Predict(nil, r.x)
		for _, label := range labels {
			predicted = append(predicted, m.Classes[label])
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
	m.Checksum = checksum(data)
	description, err := json.MarshalIndent(m, "", "\t")
	return []output.File{{Path: path, Data: data}, {Path: path + schemaSuffix, Data: append(description, '\n')}}, err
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
	m, width := &model{classifier: new(learn.Classifier)}, 0
	if err := m.classifier.UnmarshalBinary(data); err == nil {
		width = m.classifier.Transformer().InputDim()
	} else if m.classifier, m.regressor = nil, new(learn.Regressor); m.regressor.UnmarshalBinary(data) == nil {
		width = m.regressor.Transformer().InputDim()
	} else {
		return nil, fmt.Errorf("it does not load as a classifier or a regression (%w)", err)
	}
	if description == nil {
		m.Columns = append(slices.Repeat([]column{{Role: number}}, width), column{"target", target})
		if m.classifier != nil {
			m.Classes = map[int]string{}
			for _, label := range m.classifier.Classes() {
				m.Classes[label] = strconv.Itoa(label)
			}
		}
		return m, nil
	}
	if err := json.Unmarshal(description, m); err != nil {
		return nil, fmt.Errorf("its %s file is damaged: %w", schemaSuffix, err)
	}
	if m.Checksum != checksum(data) || len(m.inputs()) != width || len(m.names(target)) != 1 {
		return nil, fmt.Errorf("its %s file describes another model; fit it again", schemaSuffix)
	}
	return m, nil
}

// checkDestination reports whether a model can be saved at path without destroying
// anything but an earlier one.
func checkDestination(path string, inputs ...string) error {
	for name, isOurs := range map[string]func([]byte) bool{
		path:                func(data []byte) bool { _, err := decode(data, nil); return err == nil },
		path + schemaSuffix: func(data []byte) bool { return bytes.Contains(data, []byte(`"model_sha256"`)) },
	} {
		if err := output.Check(name, inputs...); err != nil {
			return err
		}
		if info, err := os.Stat(name); err != nil {
			continue
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a device or a pipe; name a regular file", name)
		}
		if data, err := os.ReadFile(name); err != nil {
			return err
		} else if len(data) > 0 && !isOurs(data) {
			return fmt.Errorf("%s exists and is no part of a saved model; remove it or choose another name", name)
		}
	}
	return nil
}
