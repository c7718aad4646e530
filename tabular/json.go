package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// schemaJSON is the saved form, which docs/file-format.md describes.
type schemaJSON struct {
	Columns      []columnJSON   `json:"columns"`
	TextTarget   bool           `json:"text_target"`
	Classes      map[int]string `json:"classes,omitempty"`
	DecimalComma bool           `json:"decimal_comma,omitempty"` // of every column, in format 3
	Warnings     []string       `json:"warnings,omitempty"`
}

type columnJSON struct {
	Name string `json:"name"`
	Role string `json:"role"`
	cell.Reading
	Parts []datePart `json:"parts,omitempty"`
}

const roleTarget = "target"

// kindOfRole reads the roles. The last two are only found in format 3.
var kindOfRole = map[string]cell.Kind{
	"ignored": cell.Empty, "number": cell.Number, "category": cell.Category, "date": cell.Date, roleTarget: cell.Number,
	"amount": cell.Number, "code": cell.Category,
}

// MarshalJSON saves the Schema, with the categories of training, as docs/file-format.md describes. Every later release loads it.
func (s *Schema) MarshalJSON() ([]byte, error) {
	if s.isZero() {
		return nil, errZeroSchema
	}
	saved := schemaJSON{TextTarget: s.target.Kind == cell.Category, Classes: map[int]string{}, Warnings: s.warnings}
	for k, class := range s.target.classes {
		saved.Classes[class] = s.target.labels[k]
	}
	for _, c := range s.columns {
		saved.Columns = append(saved.Columns, columnJSON{c.name, strings.ToLower(Kind(c.Kind).String()), c.Reading, c.parts})
	}
	saved.Columns = slices.Insert(saved.Columns, s.target.position, columnJSON{Name: s.target.name, Role: roleTarget, Reading: s.target.Reading})
	saved.Columns[s.target.position].Categories = nil // which are its classes
	saved.recode(escape)
	return json.Marshal(saved)
}

// UnmarshalJSON loads a saved Schema into s, which must be a zero value ([rff.ErrParameter]). It also opens the .json file
// that examples/classify once wrote. Data that is damaged or from a newer release is [rff.ErrFormat].
func (s *Schema) UnmarshalJSON(data []byte) error {
	if s == nil || !s.isZero() {
		return errs.Parameter("UnmarshalJSON needs a new, zero tabular.Schema to load into")
	}
	var saved schemaJSON
	var loaded Schema
	err := json.Unmarshal(data, &saved)
	if err == nil {
		saved.recode(unescape)
		err = loaded.load(saved)
	}
	if err != nil {
		return errs.Format("this is not the JSON of a tabular.Schema: %w", err)
	}
	*s = loaded
	return nil
}

func (s *Schema) load(saved schemaJSON) error {
	s.warnings = saved.Warnings
	used := map[string]bool{}
	for j, in := range saved.Columns {
		c, err := in.load(saved)
		if err != nil {
			return err
		}
		if c.Kind != cell.Empty && used[c.name] {
			return fmt.Errorf("two columns are named %.40q", c.name)
		}
		used[c.name] = used[c.name] || c.Kind != cell.Empty
		if in.Role == roleTarget {
			s.target = target{column: c, position: j}
		} else {
			s.columns = append(s.columns, c)
		}
	}
	s.index()
	if len(s.columns) != len(saved.Columns)-1 || s.isZero() || len(saved.Columns) > maxColumns {
		return fmt.Errorf("it needs one target, an input, and at most %d columns", maxColumns)
	}
	s.target.setLabels(saved.Classes)
	if labels := len(saved.Classes); (labels > 0 || saved.TextTarget) && len(s.target.byInput) < max(2, labels) {
		return errors.New("it needs at least two classes, all different")
	}
	return nil
}

func (in columnJSON) load(saved schemaJSON) (column, error) {
	c := column{Reading: in.Reading, name: in.Name}
	kind, ok := kindOfRole[in.Role]
	if in.Role == roleTarget && saved.TextTarget {
		kind = cell.Category
	}
	c.Kind = kind
	c.parts = slices.DeleteFunc(slices.Clone(dateParts), func(p datePart) bool { return kind != cell.Date || !slices.Contains(in.Parts, p) })
	if !ok || !slices.Equal(c.parts, in.Parts) || kind == cell.Date && (len(c.Layouts) == 0 || len(c.parts) == 0) {
		return c, fmt.Errorf("the role %.40q of %.40q, or its layouts or parts, are damaged or from a newer release", in.Role, c.name)
	}
	if kind == cell.Number && saved.DecimalComma {
		c.Mark, c.Grouped = cell.Comma, true
	} else if kind == cell.Number && c.Mark != cell.Comma {
		c.Mark = cell.Point
	}
	if n, ok := cell.ParseNumeral("1"+c.Unit, cell.Point); ok && n.Bound { // format 3 took the plus of 10k+ for part of its unit
		c.Unit = n.Unit
	}
	slices.Sort(c.Missing)
	c.Categories = slices.Compact(slices.Sorted(slices.Values(c.Categories)))
	c.Index()
	return c, nil
}

// recode replaces what is escaped in every text, and changes no slice that it shares.
func (s *schemaJSON) recode(replace func(match string) string) {
	code := func(text string) string { return escaped.ReplaceAllStringFunc(text, replace) }
	all := func(texts []string) (coded []string) {
		for _, text := range texts {
			coded = append(coded, code(text))
		}
		return coded
	}
	s.Warnings = all(s.Warnings)
	for class, label := range s.Classes {
		s.Classes[class] = code(label)
	}
	for j := range s.Columns {
		c := &s.Columns[j]
		c.Name, c.Unit = code(c.Name), code(c.Unit)
		c.Missing, c.Categories, c.Layouts = all(c.Missing), all(c.Categories), all(c.Layouts)
	}
}

// byteRunes is the first of 256 runes of a private-use plane. They stand for single bytes in JSON, which holds only UTF-8.
const byteRunes = 0x10FE00

// escaped matches those runes, and the bytes that are not UTF-8, which package regexp takes for U+FFFD.
var escaped = regexp.MustCompile(`[\x{FFFD}\x{10FE00}-\x{10FEFF}]`)

func escape(match string) (runes string) {
	for _, b := range []byte(match) {
		runes += string(byteRunes + rune(b))
	}
	return runes
}

func unescape(match string) string {
	if r := []rune(match)[0]; r >= byteRunes {
		return string([]byte{byte(r - byteRunes)})
	}
	return match
}
