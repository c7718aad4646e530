package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/tabular"
)

// A plan is the training table on its way to tabular.Infer.
type plan struct {
	t           *table.Table
	labelled    *table.Table // the rows of t whose target is not missing
	y           int
	inputs      []int // the columns that are neither ignored nor the target
	categorical []int
	plain       map[int]bool // the columns of which the reader takes every cell for a number
	opts        tabular.Options
}

// newSchema infers the schema of the training table. It removes the rows that have no
// target from t, and adds to its notes what the user should check.
func newSchema(t *table.Table, c config) (*schema, error) {
	p, err := newPlan(t, c)
	if err != nil {
		return nil, err
	}
	if err := p.findPlainNumbers(); err != nil {
		return nil, err
	}
	ifClasses, err := p.chooseTask(c.task)
	if err != nil {
		return nil, err
	}
	p.keepDoubtfulText()
	inferred, err := tabular.Infer(p.records(), p.opts)
	if err != nil {
		return nil, inFile(t, err)
	}
	if ifClasses != nil && inferred.Labels() != nil {
		return nil, ifClasses
	}
	for _, warning := range inferred.Warnings() {
		note(t, "%s", reword(warning, t.Rows))
	}
	data, err := inferred.MarshalJSON()
	if err != nil {
		return nil, err
	}
	s, err := loadSchema(data)
	if err != nil {
		return nil, err
	}
	s.saved.Named = t.Named
	for j, c := range s.saved.Columns {
		if c.Role == "category" || c.Role == "code" || j == p.y && s.saved.TextTarget {
			noteUnicodeForms(t, j)
		}
	}
	return s, s.dropUnlabelled(t, p.y)
}

// newPlan finds the columns that the flags name.
func newPlan(t *table.Table, c config) (*plan, error) {
	ignore, err := pick.Find(t.Layout, c.ignore...)
	if err != nil {
		return nil, fmt.Errorf("-ignore: %w", err)
	}
	categorical, err := pick.Find(t.Layout, c.categorical...)
	if err != nil {
		return nil, fmt.Errorf("-categorical: %w", err)
	}
	wanted := pick.AllBut(t.Layout, ignore...)
	if len(wanted) < 2 {
		return nil, fmt.Errorf("%s: need at least two columns, an input and the target, but have %q; check -ignore and -separator", t.File, pick.Names(t.Layout, wanted))
	}
	y := wanted[len(wanted)-1]
	if c.target != "" {
		found, err := pick.Find(t.Layout, c.target)
		if err != nil {
			return nil, fmt.Errorf("-target: %w", err)
		}
		y = found[0]
	}
	if slices.Contains(ignore, y) {
		return nil, fmt.Errorf("-ignore names the target, %q", t.Names[y])
	}
	labelled := slices.DeleteFunc(slices.Clone(t.Rows), func(row table.Row) bool { return cell.Missing(row.Cells[y]) })
	return &plan{
		t: t, labelled: &table.Table{Layout: t.Layout, Rows: labelled},
		y: y, inputs: pick.AllBut(t.Layout, append(ignore, y)...), categorical: categorical, plain: map[int]bool{},
		opts: tabular.Options{
			Target: t.Names[y], Ignore: pick.Names(t.Layout, ignore), Categorical: pick.Names(t.Layout, categorical), DateLayout: c.dateLayout,
		},
	}, nil
}

// findPlainNumbers has the reader parse the columns that hold nothing but numbers, from which
// it learns the file's decimal mark.
func (p *plan) findPlainNumbers() error {
	numeric, _, _ := pick.ByType(p.labelled, append([]int{p.y}, p.inputs...))
	for _, j := range numeric {
		hasWords := slices.ContainsFunc(p.labelled.Rows, func(row table.Row) bool {
			return !table.LikeNumber(row.Cells[j]) && !cell.NoNumber(row.Cells[j])
		})
		if hasWords || slices.Contains(p.categorical, j) {
			continue
		}
		p.plain[j] = true
		for _, row := range p.labelled.Rows {
			_, err := p.t.Number(row, j)
			if isLeftToSchema(err) {
				p.plain[j] = false
			} else if err != nil {
				return err
			}
		}
	}
	p.opts.DecimalComma = p.t.Mark() == cell.Comma
	return p.t.Finish()
}

// records returns the table as tabular.Infer should see it.
func (p *plan) records() [][]string {
	mark := markOf(p.opts.DecimalComma)
	records := [][]string{p.t.Names}
	for _, row := range p.t.Rows {
		cells := slices.Clone(row.Cells)
		records = append(records, cells)
		if cell.Missing(cells[p.y]) {
			continue
		}
		if p.plain[p.y] {
			cells[p.y], _ = spell(p.t, row, p.y, mark)
		}
		for _, j := range p.inputs {
			if !p.plain[j] {
				cells[j] = withoutZeroFraction(cells[j], mark)
			} else if _, ok := cell.Plain(cells[j], mark); !ok { // 007 stays, to be noticed
				cells[j], _ = spell(p.t, row, j, mark)
			}
		}
	}
	return records
}

// withoutZeroFraction makes 4.0, as pandas writes it beside a gap, the category 4.
func withoutZeroFraction(text string, mark cell.Mark) string {
	whole, fraction, _ := strings.Cut(text, ".")
	thousands := mark == cell.Comma && len(fraction) == 3
	if _, ok := cell.CodeValue(whole); ok && strings.Trim(fraction, "0") == "" && !thousands {
		return whole
	}
	return text
}

// keepDoubtfulText makes a category, with a note, of each column of text that could only be
// guessed at, such as dates that could have the day or the month first.
func (p *plan) keepDoubtfulText() {
	_, text, _ := pick.ByType(p.labelled, p.inputs)
	for _, j := range text {
		if slices.Contains(p.categorical, j) {
			continue
		}
		if doubt := p.doubtAbout(j); doubt != "" {
			note(p.t, "%s; as it is, %q is taken as a category", doubt, p.t.Names[j])
			p.opts.Categorical = append(p.opts.Categorical, p.t.Names[j])
		}
	}
}

// doubtAbout returns why tabular.Infer or the reader would refuse column j, or "".
func (p *plan) doubtAbout(j int) string {
	name := p.t.Names[j]
	alone := [][]string{{name, name + " target"}}
	for i, row := range p.labelled.Rows {
		alone = append(alone, []string{row.Cells[j], strconv.Itoa(i % 2)})
	}
	inferred, err := tabular.Infer(alone, tabular.Options{DecimalComma: p.opts.DecimalComma, DateLayout: p.opts.DateLayout})
	if err != nil {
		return reword(err.Error(), p.labelled.Rows)
	}
	if inferred.Columns()[0].Kind != tabular.Number {
		return ""
	}
	reader := *p.t.Layout // a copy, since it remembers the marks that it meets
	for _, row := range p.labelled.Rows {
		if _, err := reader.Number(row, j); err != nil && !isLeftToSchema(err) {
			return err.Error()
		}
	}
	if err := reader.Finish(); err != nil {
		return err.Error()
	}
	return ""
}
