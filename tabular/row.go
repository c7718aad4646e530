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
// A string is read as in training, and a date may also be in the form of RFC 3339. If training's times had an offset from UTC, weekday and
// hour go by that clock, and otherwise by the value's own. The zero time is missing. A number is in the column's unit, so 12 stands for 12%;
// a driver's []byte or decimal has a point, whatever training had. A number matches a category by value, and is [rff.ErrNonFinite] if training spelled
// that value in two ways, as with 1.1 and 1.10, or if it is a float past 2^53. A bool matches such categories as yes and no, or t and f.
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
	x := make([]float64, s.width)
	for _, c := range s.inputs {
		value, ok := row[c.name]
		if !ok {
			return s.readRenamed(row)
		}
		if err := c.readValue(c.of(x), value); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// readRenamed is readRow for keys that are not spelled exactly as the inputs are.
func (s *Schema) readRenamed(row map[string]any) ([]float64, error) {
	keys := slices.Sorted(maps.Keys(row))
	sources, err := s.open([][]string{keys}, s.inputs)
	if err != nil {
		return nil, err
	}
	renamed := make(map[string]any, len(sources))
	for k, j := range sources {
		renamed[s.inputs[k].name] = row[keys[j]]
	}
	return s.readRow(renamed)
}

// readValue is read for a value of any type.
func (c *column) readValue(dst []float64, value any) (err error) {
	var text string
	switch v := simplify(value).(type) {
	case string:
		if len(v) > maxCellBytes {
			return cellError(0, c.name, v, nil)
		}
		text = strings.TrimSpace(v)
		err = c.read(dst, text)
	case []byte:
		if _, ok := cell.Plain(string(v), cell.Point); ok && c.Kind == cell.Number {
			return c.readValue(dst, json.Number(v))
		}
		return c.readValue(dst, string(v))
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
		err = c.readNumber(dst, text)
		if c.Kind == cell.Category && math.Abs(v) >= cell.MaxWhole {
			err = errors.New("is a float too large to tell from the next code; send it as text, or use json.Decoder.UseNumber")
		}
	case json.Number:
		text = v.String()
		err = c.readNumber(dst, text)
	case bool:
		text = c.firstKnown(boolWords[v])
		err = c.read(dst, text)
	case time.Time:
		if c.Kind == cell.Date {
			c.split(dst, c.Zone.In(v))
			return nil
		}
		if c.Layouts != nil {
			dst[0] = hour.of(v)
			return nil
		}
		text = v.String()
		err = fmt.Errorf("is a time, and the column is a %v", Kind(c.Kind))
	default:
		text = fmt.Sprintf("%T", v)
		err = errors.New("is not the type of a cell; give text, a number, a bool, a time or nil")
	}
	if err != nil {
		return cellError(0, c.name, text, err)
	}
	return nil
}

// simplify makes a value one of the types of readValue. Text that a driver may have made of a number is a []byte.
func simplify(value any) any {
	switch v := value.(type) {
	case nil:
		return ""
	case string, []byte, json.Number, bool, time.Time, float64:
		return v
	case int64, uint64, uint:
		return json.Number(fmt.Sprint(v))
	}
	// The driver's conversion would widen a float32, and make text of a json.Number.
	_, isValuer := value.(driver.Valuer)
	switch v := reflect.ValueOf(value); {
	case !isValuer && v.Kind() == reflect.Float32: // by its shortest digits, so that 0.1 stays 0.1
		return json.Number(strconv.FormatFloat(v.Float(), 'f', -1, 32))
	case !isValuer && v.Kind() == reflect.Pointer && !v.IsNil():
		return simplify(v.Elem().Interface())
	}
	converted, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err != nil || driver.IsValue(value) { // a driver's own decimal type converts to itself
		return value
	}
	if text, ok := converted.(string); ok && isValuer && reflect.Indirect(reflect.ValueOf(value)).Type().PkgPath() != "database/sql" {
		return []byte(text)
	}
	return simplify(converted)
}

// readNumber is read for a value that was a number, whatever the decimal mark of training.
func (c *column) readNumber(dst []float64, text string) error {
	v, err := strconv.ParseFloat(text, 64)
	switch {
	case math.IsInf(v, 0):
		return cell.ErrInfinite
	case err != nil:
		return errors.New("is not a number")
	case c.Kind == cell.Number || math.IsNaN(v):
		for k := range dst {
			dst[k] = v
		}
		return nil
	case c.Spellings(v) > 1:
		return errors.New("is a number that training spelled in two ways; give the category as text")
	}
	// Training may have had it as 1,5, and a driver may have widened a float32.
	spellings := []string{text}
	if float64(float32(v)) == v && v != math.Trunc(v) {
		spellings = append(spellings, strconv.FormatFloat(v, 'f', -1, 32))
	}
	for _, spelling := range spellings {
		spellings = append(spellings, strings.Replace(spelling, ".", ",", 1))
	}
	return c.read(dst, c.firstKnown(spellings))
}

// firstKnown returns the first of some spellings that is a category of training, or else the first.
func (c *column) firstKnown(spellings []string) string {
	return spellings[max(0, slices.IndexFunc(spellings, func(text string) bool { return c.Spellings(c.Code(text)) == 1 }))]
}

// boolWords are the categories that a bool may stand for.
var boolWords = map[bool][]string{
	false: strings.Fields("false FALSE False f F no NO No n N 0"),
	true:  strings.Fields("true TRUE True t T yes YES Yes y Y 1"),
}
