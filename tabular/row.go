package tabular

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/cell"
)

// PredictRow is [Model.Predict] for one row, by name. It takes what encoding/json and database/sql
// give: string, []byte, numbers, bool, time.Time, or nil for a missing value, and pointers and
// Null types that hold them. Every input needs a key, even if its value is nil.
//
// Text is read as in training, and a date may also be in the form of RFC 3339. If training's times had
// an offset from UTC, weekday and hour go by that clock, and otherwise by the value's own. A number is in the column's unit, so
// 12 stands for 12%. It matches a category by value, and is [rff.ErrNonFinite] if training spelled
// that value in two ways, as with 1.1 and 1.10. A bool matches such categories as yes and no, or t and f.
func (m *Model) PredictRow(row map[string]any) (Prediction, error) {
	if m.isZero() {
		return Prediction{}, errZeroModel
	}
	x, err := m.schema.readRow(row)
	if err != nil {
		return Prediction{}, err
	}
	predictions, err := m.predict(mat.NewDense(1, len(x), x))
	if err != nil {
		return Prediction{}, err
	}
	return predictions[0], nil
}

// readRow is Matrix for one row.
func (s *Schema) readRow(row map[string]any) ([]float64, error) {
	values, err := s.pick(row)
	if err != nil {
		return nil, err
	}
	x := make([]float64, s.width)
	for k, c := range s.inputs {
		if err := c.readValue(c.of(x), values[k]); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// pick returns the value of each input.
func (s *Schema) pick(row map[string]any) ([]any, error) {
	values := make([]any, 0, len(s.inputs))
	for _, c := range s.inputs {
		if v, ok := row[c.name]; ok {
			values = append(values, v)
		}
	}
	if len(values) == len(s.inputs) {
		return values, nil
	}
	keys := slices.Sorted(maps.Keys(row))
	h, err := newHeader(keys)
	if err != nil {
		return nil, err
	}
	sources, err := s.locate(h)
	if err != nil {
		return nil, err
	}
	values = values[:0]
	for _, j := range sources {
		values = append(values, row[keys[j]])
	}
	return values, nil
}

// readValue is read for a value of any type.
func (c *column) readValue(dst []float64, value any) error {
	var text string
	var err error
	switch v := simplify(value).(type) {
	case string:
		if len(v) > maxCellBytes {
			return cellError(0, c.name, v, nil)
		}
		text = strings.TrimSpace(v)
		err = c.read(dst, text)
	case json.Number:
		text = v.String()
		err = c.readNumber(dst, text)
	case bool:
		text = c.spellBool(v)
		err = c.read(dst, text)
	case time.Time:
		if c.kind == Date {
			c.split(dst, c.zone.In(v))
			return nil
		}
		text = v.String()
		err = fmt.Errorf("is a time, and the column is a %v", c.kind)
	default:
		text = fmt.Sprintf("%T", v)
		err = errors.New("is not the type of a cell; give text, a number, a bool, a time or nil")
	}
	if err != nil {
		return cellError(0, c.name, text, err)
	}
	return nil
}

// simplify makes text a string, any number a json.Number, and a missing value "".
func simplify(value any) any {
	switch v := value.(type) {
	case nil:
		return ""
	case []byte:
		return string(v)
	case string, json.Number, bool, time.Time:
		return v
	case float64:
		return spellFloat(v, 64)
	case int64, uint64, uint:
		return json.Number(fmt.Sprint(v))
	}
	// The driver's conversion would widen a float32, and make text of a json.Number.
	if _, isValuer := value.(driver.Valuer); !isValuer {
		v := reflect.ValueOf(value)
		switch {
		case v.Kind() == reflect.Float32: // by its shortest digits, so that 0.1 stays 0.1
			return spellFloat(v.Float(), 32)
		case v.Kind() == reflect.Pointer && !v.IsNil():
			return simplify(v.Elem().Interface())
		}
	}
	converted, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err != nil || driver.IsValue(value) { // a driver's own decimal type converts to itself
		return value
	}
	return simplify(converted)
}

func spellFloat(v float64, bits int) any {
	if math.IsNaN(v) {
		return ""
	}
	return json.Number(strconv.FormatFloat(v, 'f', -1, bits))
}

// readNumber is read for a value that was a number, whatever the decimal mark of training.
func (c *column) readNumber(dst []float64, text string) error {
	v, err := strconv.ParseFloat(text, 64)
	switch {
	case math.IsInf(v, 0):
		return errInfinite
	case err != nil:
		return errors.New("is not a number")
	case c.kind == Number:
		dst[0] = v
		return nil
	case c.twoWays[v]:
		return errors.New("is a number that training spelled in two ways; give the category as text")
	case c.kind == Category && !c.known[v]:
		// Training may have had it as 1,5, which is coded as text.
		if withComma := strings.Replace(text, ".", ",", 1); c.mark == cell.Comma && c.known[c.code(withComma)] {
			text = withComma
		}
	}
	return c.read(dst, text)
}

// spellBool returns the category of training that stands for v, or else true or false.
func (c *column) spellBool(v bool) string {
	spellings := []string{"false", "f", "no", "n", "0"}
	if v {
		spellings = []string{"true", "t", "yes", "y", "1"}
	}
	for _, lower := range spellings {
		upper := strings.ToUpper(lower)
		for _, text := range []string{lower, upper, upper[:1] + lower[1:]} {
			if c.known[c.code(text)] {
				return text
			}
		}
	}
	return spellings[0]
}
