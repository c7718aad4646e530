package rff_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/maps"
	kit "github.com/rff/rff/internal/testkit"
)

func TestGoldenMaps(t *testing.T) {
	x := kit.Normal(1, 4, 3)
	for name, m := range map[string]*rff.FeatureMap{
		"v1-cos.rff":      newMap(unit, 3, 5, rff.Cos, rff.IID),
		"v1-cossin.rff":   newMap(sum(unit, rff.Cauchy{LengthScale: 2}), 3, 4, rff.CosSin, rff.Halton),
		"v2-hadamard.rff": newMap(ard(unit, 1, 2, inf), 3, 66, rff.Cos, rff.Hadamard),
	} {
		data := kit.Golden(name, func() []byte { return kit.Must(m.MarshalBinary()) })
		kit.CheckFormat[rff.FeatureMap](t, data)
		loaded := kit.Must(kit.Load[rff.FeatureMap](data))
		clear(data) // which the map must not have kept
		kit.Close(t, name, kit.Must(loaded.Transform(nil, x)), formula(m.Params(), x), 1e-11)
		if loaded.String() != m.String() {
			t.Errorf("%s is %v, want %v", name, loaded, m)
		}
	}
}

// Models were fitted on saved maps, so a map keeps its features, even those of format 1's
// biased Hadamard sampling. Each file of features was written by the code that wrote its maps.
func TestGoldenHadamardMapsKeepTheirFeatures(t *testing.T) {
	type row struct{ X, Z []float64 }
	kit.Golden("v2-hadamard-features.json", func() []byte {
		m, x := newMap(rff.Matern{Nu: 2.5, LengthScale: 3}, 70, 130, rff.CosSin, rff.Hadamard), kit.Normal(1, 1, 70).RawRowView(0)
		kit.Golden("v2-hadamard-wide.rff", func() []byte { return kit.Must(m.MarshalBinary()) })
		return kit.Must(json.Marshal(map[string][]row{"v2-hadamard-wide.rff": {{x, kit.Must(m.TransformRow(nil, x))}}}))
	})
	for _, version := range []string{"v1", "v2"} {
		for name, rows := range kit.JSON[map[string][]row]("testdata/golden/" + version + "-hadamard-features.json") {
			data := kit.Must(os.ReadFile(filepath.Join("testdata", "golden", name)))
			m := kit.Must(kit.Load[rff.FeatureMap](data))
			if !bytes.Equal(kit.Must(m.MarshalBinary()), kit.Restamp(data)) {
				t.Errorf("%s is saved again as other bytes", name)
			}
			for _, r := range rows {
				x, want := kit.Dense(r.X), kit.Dense(r.Z)
				kit.Close(t, name, kit.Must(m.Transform(nil, x)), want, 1e-13)
				kit.Close(t, name+" by its Params", formula(m.Params(), x), want, 1e-13)
				kit.Close(t, name+" in float32", double(kit.Must(m.Transform32(blas32.General{}, single(x)))), want, 1e-5)
			}
		}
	}
}

func TestDamagedFormat1HadamardIsRefused(t *testing.T) {
	kit.CheckFormat[rff.FeatureMap](t, kit.Must(os.ReadFile("testdata/golden/v1-hadamard.rff")))
}

func TestGobSavesAMapOfAUsersKernel(t *testing.T) {
	m := newMap(sinc{}, 2, 9, rff.Cos, rff.IID)
	var buf bytes.Buffer
	var loaded *rff.FeatureMap
	kit.Must(0, gob.NewEncoder(&buf).Encode(m))
	kit.Must(0, gob.NewDecoder(&buf).Decode(&loaded))
	kit.Close(t, "frequencies", loaded.Params().Frequencies, m.Params().Frequencies, 0)
}

func TestAnotherProcessGetsTheSameBits(t *testing.T) {
	bits := func(m *rff.FeatureMap) []byte {
		return fmt.Appendf(nil, "%x", kit.Must(m.TransformRow(nil, []float64{0.3, -2})))
	}
	if path := os.Getenv("RFF_TEST_LOAD"); path != "" {
		fmt.Printf("%s\n", bits(kit.Must(kit.Load[rff.FeatureMap](kit.Must(os.ReadFile(path))))))
		return
	}
	if testing.Short() {
		t.Skip("starts the test binary again, which an emulator cannot")
	}
	for _, s := range samplings {
		m, path := newMap(unit, 2, 70, rff.Cos, s), filepath.Join(t.TempDir(), "map.rff")
		kit.Must(0, os.WriteFile(path, kit.Must(m.MarshalBinary()), 0o600))
		child := exec.Command(kit.Must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "RFF_TEST_LOAD="+path)
		if out := kit.Must(child.Output()); !bytes.Contains(out, bits(m)) {
			t.Errorf("%v: the other process got %s", m, out)
		}
	}
}

func FuzzFeatureMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *rff.FeatureMap) {
		for _, v := range []float64{0, 1, 1e300} {
			z, err := m.TransformRow(nil, slices.Repeat([]float64{v}, m.InputDim()))
			kit.Finite(t, z, err)
			z32, err := m.TransformRow32(nil, slices.Repeat([]float32{float32(v)}, m.InputDim()))
			for _, v := range z32 {
				kit.Finite(t, []float64{float64(v)}, err)
			}
		}
	})
}

func TestMapsAreEqualByTheirParameters(t *testing.T) {
	draw := func(d int, seed uint64) *rff.FeatureMap {
		return kit.Must(rff.New(rff.Config{Kernel: unit, InputDim: d, NumFrequencies: 500, Sampling: rff.Hadamard, Seed: seed}))
	}
	a, same, other := draw(1<<14, 1), draw(1<<14, 1), draw(1<<14, 2)
	if bytes := kit.Allocated(func() {
		if !maps.Equal(a, same) || maps.Equal(a, other) {
			t.Error("Hadamard maps do not compare as their seeds do")
		}
	}); bytes > 1<<16 { // their frequencies would take 65 MB
		t.Errorf("comparing allocated %d bytes", bytes)
	}
	if small := draw(3, 1); !maps.Equal(kit.Must(rff.FromParams(small.Params())), small) {
		t.Error("a map differs from its copy by FromParams")
	}
	old := kit.Must(kit.Load[rff.FeatureMap](kit.Must(os.ReadFile("testdata/golden/v1-hadamard.rff"))))
	if maps.Equal(old, newMap(ard(unit, 1, 2, inf), 3, 66, rff.Cos, rff.Hadamard)) {
		t.Error("a map of format 1 equals the new draw of its seed")
	}
}
