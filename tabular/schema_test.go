package tabular_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
	"github.com/rff/rff/tabular"
)

// everyRole has a column of each role that the JSON has.
const everyRole = "n,area,town,version,day,note,y\n" +
	"1,5 m2,K\xf6ln,1.1,13/04/2024 10:00,,no\n" +
	"2,unknown,Ulm,1.10,14/05/2024 11:00,,yes\n" +
	"3,\"1,200 m2\",\U0010FE41,beta,unknown,,NA\n"

func TestServingParsesAsTrainingDid(t *testing.T) {
	s := kit.Must(tabular.Infer(parse(everyRole), tabular.Options{}))
	serve := func(row string) ([]float64, error) {
		x, err := s.Matrix(parse("extra,DAY,Version,town,area,n\n,,,,,\n," + row))
		if err != nil {
			return nil, err
		}
		return x.RawRowView(1), nil
	}
	nan := math.NaN()
	for row, want := range map[string][]float64{
		"03/04/2024 00:00,1.10,NA,unknown,(2)": {-2, nan, nan, pipeline.Category("1.10"), unix("2024-04-03"), 3, 94, 0},
		"2024-04-03,2.0,Bonn,\"2,500\",None":   {nan, 2500, pipeline.Category("Bonn"), 2, unix("2024-04-03"), 3, 94, 0},
	} {
		if got := kit.Must(serve(row)); !same(got, want) {
			t.Errorf("%s gives %v, want %v", row, got, want)
		}
	}
	for row, column := range map[string]string{
		",,,,unknown": "n", ",,,,$5": "n", ",,,,\"1,200\"": "n", ",,,,\"1,5\"": "n", ",,,,inf": "n", ",,,,1e999": "n",
		",,,5 ft2,": "area", ",,,refused,": "area", "04/13/2024 10:00,,,,": "day", "45000,,,,": "day",
	} {
		kit.Is(t, kit.Err(serve(row)), rff.ErrNonFinite, fmt.Sprintf("column %q in row 2", column))
	}
	kit.Is(t, kit.Err(serve(",,"+strings.Repeat("a", 1<<20+1)+",,")), rff.ErrTooLarge, `"town" in row 2`)
	kit.Is(t, kit.Err(s.Matrix(parse("n,area\n1,2\n"))), rff.ErrShape, `no column "town"`)
	kit.Is(t, kit.Err(s.Matrix(parse("n;area\n1;2\n"))), rff.ErrShape, "csv.Reader.Comma")
	kit.Is(t, kit.Err(s.Matrix(parse("n,n\n1,2\n"))), rff.ErrShape, `2 columns are named "n"`)
	kit.Is(t, kit.Err(s.Matrix(parse(everyRole)[:1])), rff.ErrShape, "no rows")
	kit.Is(t, kit.Err(s.Targets(parse("n\n1\n"))), rff.ErrShape, `no column "y"`)
	kit.Is(t, kit.Err(s.Targets(parse("Y\nno\nmaybe\n"))), rff.ErrNonFinite, `in row 2: "maybe" is not among the labels`)
}

func TestOneColumnNeverStandsForTwo(t *testing.T) {
	s := kit.Must(tabular.Infer(parse("ab,AB,y\n1,2,0\n3,4,1\n"), tabular.Options{}))
	if got := kit.Must(s.Matrix(parse("AB,ab\n2,1\n"))).RawRowView(0); !same(got, []float64{1, 2}) {
		t.Errorf("got %v", got)
	}
	for _, header := range []string{"ab,q", "Ab,q", "Ab,aB"} {
		kit.Is(t, kit.Err(s.Matrix(parse(header+"\n1,2\n"))), rff.ErrShape)
	}
}

func TestZeroSchema(t *testing.T) {
	for _, s := range []*tabular.Schema{nil, {}} {
		kit.Is(t, kit.Err(s.Matrix(parse(everyRole))), rff.ErrParameter, "zero")
		kit.Is(t, kit.Err(s.Targets(parse(everyRole))), rff.ErrParameter, "zero")
		kit.Is(t, kit.Err(s.MarshalJSON()), rff.ErrParameter, "zero")
		if got := fmt.Sprint(s.Columns(), s.Target(), s.Labels(), s.Warnings(), s.Inputs(), s.Categorical()); got != "[][] [] [] []" {
			t.Errorf("got %s", got)
		}
	}
}

// newerForms has a column for each field that format 4 added.
const newerForms = "fee,size,born,left,plan,y\n1.5k,\"1,5\",3/17/58,21:30,basic,No\n2M,\"2,25\",3/17/85,6:00,,Yes\n3,3,3/17/99,7:00,NA,No\n"

func TestGoldenSchemaOfNewerForms(t *testing.T) {
	records := parse(newerForms)
	data := kit.Golden("v4-schema.json", func() []byte {
		return kit.Must(json.MarshalIndent(kit.Must(tabular.Infer(records, tabular.Options{})), "", "\t"))
	})
	var s tabular.Schema
	kit.Must(0, json.Unmarshal(data, &s))
	served := parse("fee,size,born,left,plan,y\n2.5bn,\"0,5\",3/17/46,0:15,BASIC,yes\n")
	if got := kit.Must(s.Matrix(served)).RawRowView(0); !same(got, []float64{2.5e9, 0.5, unix("1946-03-17"), 0, 0.25, pipeline.Category("basic")}) {
		t.Errorf("it reads %v", got)
	}
	if !same(kit.Must(s.Targets(served)), []float64{1}) || !bytes.Equal(kit.Must(json.MarshalIndent(&s, "", "\t")), data) {
		t.Error("it reads another label, or saves to other bytes")
	}
}

// The rules that came after format 3 must not reach its files, even once they are saved again.
func TestFormat3ReadsCellsAsItDid(t *testing.T) {
	const released = `{"columns": [{"name": "fee", "role": "amount", "unit": "k", "missing": ["<1k"]}, {"name": "users", "role": "amount", "unit": "k+"},
		{"name": "size", "role": "number"}, {"name": "born", "role": "date", "layouts": ["1/2/06"], "parts": ["time"]},
		{"name": "plan", "role": "category", "categories": ["basic"]}, {"name": "y", "role": "target"}], "decimal_comma": true}`
	var s tabular.Schema
	kit.Must(0, json.Unmarshal([]byte(released), &s))
	records := parse("fee,users,size,born,plan\n2k,10k+,1.250,3/17/58,Basic\n<1k,5,2,,NA\n")
	nan := math.NaN()
	for _, s := range []*tabular.Schema{&s, reloaded(&s)} {
		if got := kit.Must(s.Matrix(records)).RawMatrix().Data; !same(got, []float64{2, 10, 1250, unix("2058-03-17"), pipeline.Category("Basic"), nan, 5, 2, nan, nan}) {
			t.Errorf("it reads %v", got)
		}
	}
}

func TestGoldenSchema(t *testing.T) {
	records := parse(everyRole)
	inferred := kit.Must(tabular.Infer(records, tabular.Options{}))
	data := kit.Golden("v3-schema.json", func() []byte { return kit.Must(json.MarshalIndent(inferred, "", "\t")) })
	var s tabular.Schema
	kit.Must(0, json.Unmarshal(data, &s))
	for _, s := range []*tabular.Schema{&s, reloaded(&s)} {
		if !same(kit.Must(s.Matrix(records)).RawMatrix().Data, kit.Must(inferred.Matrix(records)).RawMatrix().Data) || !same(kit.Must(s.Targets(records)), []float64{1, 2, 0}) {
			t.Error("it reads differently")
		}
	}
	if again := string(kit.Must(s.MarshalJSON())); strings.Contains(again, `"amount"`) || strings.Contains(again, `"code"`) {
		t.Errorf("it is saved with the roles of format 3: %s", again)
	}
	kit.Is(t, s.UnmarshalJSON(data), rff.ErrParameter, "zero")

	var target tabular.Schema
	for n := range data {
		kit.Is(t, target.UnmarshalJSON(data[:n]), rff.ErrFormat)
	}
	for _, damage := range [][2]string{
		{`"amount"`, `"interval"`}, {`"date"`, `"number"`}, {`"target"`, `"ignored"`}, {`"ignored"`, `"target"`},
		{`"season"`, `"moon"`}, {`"layouts"`, `"other"`}, {`"town"`, `"area"`}, {`"yes"`, `"no"`}, {`"classes"`, `"other"`},
	} {
		kit.Is(t, target.UnmarshalJSON(bytes.Replace(data, []byte(damage[0]), []byte(damage[1]), 1)), rff.ErrFormat)
	}
	kit.Must(0, target.UnmarshalJSON(data))
}

func TestSchemaOfReleasedClassify(t *testing.T) {
	const released = `{"columns": [{"name": "y", "role": "target"}, {"name": "Id", "role": "ignored"}, {"name": "size", "role": "number"},
		{"name": "site", "role": "category"}], "named": true, "text_target": false, "classes": {"-1": "-1", "10": "10", "7": "7"}, "model_sha256": "00"}`
	var s tabular.Schema
	kit.Must(0, json.Unmarshal([]byte(released), &s))
	records := parse("size,site,y\n1.5,east,7.0\nTrue,1.10,10\n-,NA,\n")
	nan := math.NaN()
	x := kit.Must(s.Matrix(records)).RawMatrix().Data
	if !same(x, []float64{1.5, pipeline.Category("east"), 1, 1.1, nan, nan}) || !same(kit.Must(s.Targets(records)), []float64{1, 2, nan}) {
		t.Errorf("it reads %v, with the labels %v", x, s.Labels())
	}
}

func FuzzSchema(f *testing.F) {
	for _, path := range kit.Must(filepath.Glob("testdata/golden/*.json")) {
		f.Add(kit.Must(os.ReadFile(path)))
	}
	records := parse(everyRole)
	f.Fuzz(func(t *testing.T, data []byte) {
		var s tabular.Schema
		if err := s.UnmarshalJSON(data); err != nil {
			kit.Is(t, err, rff.ErrFormat)
			return
		}
		if !bytes.Equal(kit.Must(s.MarshalJSON()), kit.Must(reloaded(&s).MarshalJSON())) {
			t.Error("it changes when it is saved and loaded")
		}
		if x, err := s.Matrix(records); err == nil && x.RawMatrix().Cols != len(s.Inputs()) {
			t.Errorf("%d columns come from %v", x.RawMatrix().Cols, s.Inputs())
		}
		_, _ = s.Targets(records)
	})
}
