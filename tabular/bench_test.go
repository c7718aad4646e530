package tabular_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

// realText returns a public table as text, and skips the test if there is none.
func realText(t testing.TB, name string) string {
	dir := os.Getenv("RFF_DATA")
	if dir == "" {
		t.Skip("real data is not here: RFF_DATA is not set")
	}
	zipped := kit.Must(os.ReadFile(filepath.Join(dir, name+".csv.gz")))
	return string(kit.Must(io.ReadAll(kit.Must(gzip.NewReader(bytes.NewReader(zipped))))))
}

// benchmarkReading times csv.ReadAll, ReadCSV, and Infer with Matrix on what they return.
func benchmarkReading(b *testing.B, text string) {
	b.Run("ReadAll", func(b *testing.B) {
		for b.Loop() {
			parse(text)
		}
	})
	b.Run("ReadCSV", func(b *testing.B) {
		for b.Loop() {
			kit.Must(tabular.ReadCSV(strings.NewReader(text), tabular.CSVOptions{}))
		}
	})
	b.Run("InferAndMatrix", func(b *testing.B) {
		records := parse(text)
		b.ReportAllocs()
		for b.Loop() {
			kit.Must(kit.Must(tabular.Infer(records, tabular.Options{})).Matrix(records))
		}
	})
}

func BenchmarkCredit(b *testing.B) { benchmarkReading(b, realText(b, "creditg-train")) }

func BenchmarkDigits(b *testing.B) { benchmarkReading(b, realText(b, "digits-train")) }

func BenchmarkDiamonds(b *testing.B) { benchmarkReading(b, realText(b, "diamonds-train")) }

// orders has the slowest columns to read: ids, times and prices that seldom repeat.
func orders(n int) [][]string {
	rnd := kit.Rand(1)
	return kit.Records("order,placed,price,town,quantity,margin", n, func(i int) []any {
		placed := time.Unix(1.6e9+rnd.Int64N(1e8), 0).UTC().Format("02/01/2006 15:04")
		return []any{fmt.Sprint("A-", i), placed, fmt.Sprintf("$%.2f", 1e4*rnd.Float64()), fmt.Sprint("t", rnd.IntN(500)), rnd.IntN(20), float32(rnd.NormFloat64())}
	})
}

func BenchmarkOrders(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var text bytes.Buffer
			kit.Must(0, csv.NewWriter(&text).WriteAll(orders(n)))
			benchmarkReading(b, text.String())
		})
	}
}

// Short rows are the worst case for ReadCSV, whose own work is mostly for each line.
func BenchmarkPairs(b *testing.B) {
	benchmarkReading(b, "x,y\n"+strings.Repeat("1.5,0\n-2,1\n", 500_000))
}

func TestMemoryIsInProportion(t *testing.T) {
	bytesPerRow := func(n int) float64 {
		records := orders(n)
		return float64(kit.Allocated(func() { kit.Must(kit.Must(tabular.Infer(records, tabular.Options{})).Matrix(records)) })) / float64(n)
	}
	// Slices and maps grow in steps, which can cost a factor of two.
	if few, many := bytesPerRow(2000), bytesPerRow(16000); many > 2*few {
		t.Errorf("a row takes %.0f bytes of few, and %.0f of many", few, many)
	}
}
