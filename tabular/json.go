package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// The roles of the JSON. A program that knows only the first four must not take the
// others for them, so a reading that needs more than they say has a name of its own.
const (
	roleIgnored  = "ignored"
	roleTarget   = "target"
	roleNumber   = "number"
	roleCategory = "category"
	roleAmount   = "amount" // a number with a unit, or with its own words for missing
	roleCode     = "code"   // a category that keeps the spellings of one number apart
	roleDate     = "date"
)

// schemaJSON is the saved form, which docs/file-format.md describes.
type schemaJSON struct {
	Columns      []columnJSON      `json:"columns"`
	Named        bool              `json:"named"`
	TextTarget   bool              `json:"text_target"`
	Classes      map[int]savedText `json:"classes,omitempty"`
	DecimalComma bool              `json:"decimal_comma,omitempty"`
	Warnings     []savedText       `json:"warnings,omitempty"`
}

type columnJSON struct {
	Name       savedText   `json:"name"`
	Role       string      `json:"role"`
	Unit       savedText   `json:"unit,omitempty"`
	Grouped    bool        `json:"grouped,omitempty"`
	Missing    []savedText `json:"missing,omitempty"`
	Categories []savedText `json:"categories,omitempty"`
	Layouts    []savedText `json:"layouts,omitempty"`
	Parts      []datePart  `json:"parts,omitempty"`
	Zone       cell.Zone   `json:"zone,omitempty"`
}

// MarshalJSON saves the Schema, with the categories of training, as docs/file-format.md
// describes. Every later release loads it.
func (s *Schema) MarshalJSON() ([]byte, error) {
	if s.isZero() {
		return nil, errZeroSchema
	}
	saved := schemaJSON{
		Named: s.named, TextTarget: s.target.kind == Category, Classes: map[int]savedText{},
		DecimalComma: s.mark == cell.Comma, Warnings: convert[savedText](s.warnings),
	}
	for k, class := range s.target.classes {
		saved.Classes[class] = savedText(s.target.labels[k])
	}
	for _, c := range s.columns {
		saved.Columns = append(saved.Columns, c.save(c.role()))
	}
	saved.Columns = slices.Insert(saved.Columns, s.target.position, s.target.save(roleTarget))
	return json.Marshal(saved)
}

func (c *column) role() string {
	switch {
	case c.kind == Number && (c.unit != "" || len(c.missing) > 0):
		return roleAmount
	case c.kind == Number:
		return roleNumber
	case c.kind == Category && len(c.apart) > 0:
		return roleCode
	case c.kind == Category:
		return roleCategory
	case c.kind == Date:
		return roleDate
	}
	return roleIgnored
}

func (c *column) save(role string) columnJSON {
	return columnJSON{
		Name: savedText(c.name), Role: role, Unit: savedText(c.unit), Grouped: c.grouped,
		Missing:    convert[savedText](slices.Sorted(maps.Keys(c.missing))),
		Categories: convert[savedText](c.categories), Layouts: convert[savedText](c.layouts), Parts: c.parts, Zone: c.zone,
	}
}

// UnmarshalJSON loads a saved Schema into s, which must be a zero value ([rff.ErrParameter]). It also
// opens the .json file of any release of examples/classify. Data that is damaged or from a newer
// release is [rff.ErrFormat].
func (s *Schema) UnmarshalJSON(data []byte) error {
	if s == nil || !s.isZero() {
		return errs.Parameter("UnmarshalJSON needs a new, zero tabular.Schema to load into")
	}
	var saved schemaJSON
	var loaded Schema
	err := json.Unmarshal(data, &saved)
	if err == nil {
		err = loaded.load(saved)
	}
	if err != nil {
		return errs.Format("this is not the JSON of a tabular.Schema: %w", err)
	}
	*s = loaded
	return nil
}

func (s *Schema) load(saved schemaJSON) error {
	if len(saved.Columns) > maxColumns {
		return fmt.Errorf("it has %d columns, and the limit is %d", len(saved.Columns), maxColumns)
	}
	s.named = saved.Named
	s.warnings = convert[string](saved.Warnings)
	s.mark = cell.Point
	if saved.DecimalComma {
		s.mark = cell.Comma
	}
	used := map[savedText]bool{}
	for j, in := range saved.Columns {
		c, err := loadColumn(in, s.mark)
		if err != nil {
			return err
		}
		if in.Role != roleIgnored {
			if used[in.Name] {
				return fmt.Errorf("two columns are named %.40q", in.Name)
			}
			used[in.Name] = true
		}
		if in.Role == roleTarget {
			s.target = target{column: c, position: j}
		} else {
			s.columns = append(s.columns, c)
		}
	}
	s.index()
	if len(s.columns) != len(saved.Columns)-1 || s.isZero() {
		return errors.New("it needs one target, and an input")
	}
	return s.target.loadLabels(saved)
}

func loadColumn(in columnJSON, mark cell.Mark) (column, error) {
	c := column{name: string(in.Name), mark: mark}
	switch in.Role {
	case roleIgnored:
	case roleNumber, roleAmount, roleTarget:
		c.kind = Number
		c.unit = string(in.Unit)
		c.grouped = in.Grouped
		c.missing = setOf(in.Missing)
	case roleCategory, roleCode:
		c.setCategories(slices.Compact(slices.Sorted(slices.Values(convert[string](in.Categories)))))
	case roleDate:
		c.kind = Date
		c.layouts = convert[string](in.Layouts)
		c.zone = in.Zone
		c.missing = setOf(in.Missing)
		c.parts = slices.DeleteFunc(slices.Clone(dateParts), func(p datePart) bool { return !slices.Contains(in.Parts, p) })
		if len(c.layouts) == 0 || len(c.parts) == 0 || !slices.Equal(c.parts, in.Parts) {
			return c, fmt.Errorf("the date %.40q lacks its layouts or parts, or has parts from a newer release", c.name)
		}
	default:
		return c, fmt.Errorf("%.40q has the role %.40q, which is damaged or from a newer release", c.name, in.Role)
	}
	if in.Role != roleTarget && in.Role != c.role() {
		return c, fmt.Errorf("the fields of %.40q do not fit its role, %q", c.name, in.Role)
	}
	return c, nil
}

func (t *target) loadLabels(saved schemaJSON) error {
	if saved.TextTarget {
		t.column = column{name: t.name, kind: Category}
	}
	if len(saved.Classes) == 0 && !saved.TextTarget {
		return nil
	}
	byClass := map[int]string{}
	for class, label := range saved.Classes {
		byClass[class] = string(label)
	}
	t.setLabels(byClass)
	if len(t.labels) < 2 || len(t.byText) < len(t.labels) {
		return errors.New("it needs at least two classes, all different")
	}
	return nil
}

func convert[To, From ~string](texts []From) (converted []To) {
	for _, text := range texts {
		converted = append(converted, To(text))
	}
	return converted
}

// A savedText is a string whose bytes survive JSON, which holds only UTF-8.
type savedText string

// byteRunes is the first of 256 runes of a private-use plane, which stand for single bytes.
const byteRunes = 0x10FE00

func isByteRune(r rune) bool { return r >= byteRunes && r < byteRunes+256 }

// escape replaces the bytes that are not UTF-8, and those of the runes that stand for bytes.
func escape(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isByteRune) {
		return s
	}
	var escaped strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || isByteRune(r) {
			r = byteRunes + rune(s[0])
			size = 1
		}
		escaped.WriteRune(r)
		s = s[size:]
	}
	return escaped.String()
}

func (t savedText) MarshalText() ([]byte, error) { return []byte(escape(string(t))), nil }

func (t *savedText) UnmarshalText(escaped []byte) error {
	raw := make([]byte, 0, len(escaped))
	for _, r := range string(escaped) {
		if isByteRune(r) {
			raw = append(raw, byte(r-byteRunes))
		} else {
			raw = utf8.AppendRune(raw, r)
		}
	}
	*t = savedText(raw)
	return nil
}
