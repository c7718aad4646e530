package learn_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// exactCovariance is that of the textbook Kalman filter on three features, in 400 bits.
type exactCovariance [3][3]*big.Float

func exact(v float64) *big.Float { return big.NewFloat(v).SetPrec(400) }

func newExactCovariance() (p exactCovariance) {
	for i := range p {
		p[i] = [3]*big.Float{exact(0), exact(0), exact(0)}
		p[i][i] = exact(1)
	}
	return p
}

// times returns Pz and z·Pz.
func (p exactCovariance) times(z []float64) (g [3]*big.Float, s *big.Float) {
	s = exact(0)
	for i := range p {
		g[i] = exact(0)
		for j, v := range z {
			g[i].Add(g[i], exact(0).Mul(p[i][j], exact(v)))
		}
		s.Add(s, exact(0).Mul(g[i], exact(z[i])))
	}
	return g, s
}

func (p exactCovariance) add(z []float64, forgetting float64) {
	for i := range p {
		for _, v := range p[i] {
			v.Mul(v, exact(1-forgetting))
		}
		p[i][i].Add(p[i][i], exact(forgetting))
	}
	g, s := p.times(z)
	s.Add(s, exact(1))
	for i := range p {
		for j, v := range p[i] {
			term := exact(0).Mul(g[i], g[j])
			v.Sub(v, term.Quo(term, s))
		}
	}
}

func onRawColumns(forgetting float64) *learn.Online {
	m := kit.Must(pipeline.Linear(mat.NewDiagDense(3, []float64{1, 1, 1}), nil))
	return kit.Must(learn.NewOnline(m, learn.OnlineOptions{SignalVariance: 1, NoiseVariance: 1, Forgetting: forgetting}))
}

func TestOnlineVarianceAgreesOnLargeFeatures(t *testing.T) {
	for name, row := range map[string]func(i float64) []float64{
		"milliseconds": func(i float64) []float64 { return []float64{1.7e12 + 1000*i, 1, math.Sin(i)} },
		"seconds":      func(i float64) []float64 { return []float64{math.Sin(i), 1, 1.7e9 + 60*i} },
		"two times":    func(i float64) []float64 { return []float64{1.7e12 + 1000*i, 1.7e12 + 700*i, 1} },
		"now and then": func(i float64) []float64 { return []float64{1e13 * math.Mod(i, 2), 1, math.Sin(i)} },
	} {
		for _, forgetting := range []float64{1e-6, 0.01, 1} {
			o, p := onRawColumns(forgetting), newExactCovariance()
			for i := range 30 {
				x := row(float64(i))
				kit.Must(0, o.AddRow(x, 1))
				p.add(x, forgetting)
				o = kit.Must(kit.Load[learn.Online](kit.Must(o.MarshalBinary())))
				for _, at := range [][]float64{x, row(float64(i + 1))} {
					_, s := p.times(at)
					want, _ := s.Float64()
					_, got := onlineAt(o, at...)
					kit.Near(t, fmt.Sprint(name, " at ", forgetting, ", row ", i), got, want, 1e-4*want)
				}
			}
		}
	}
}

func TestOnlineDrawsOnLargeFeatures(t *testing.T) {
	o, x := onRawColumns(0.01), []float64{1.7e12, 1, 0.5}
	kit.Must(0, o.AddRow(x, 3))
	src, values := rand.NewPCG(1, 2), make([]float64, 1000)
	for i := range values {
		values[i] = kit.Must(kit.Must(o.Draw(src)).PredictRow(nil, x))[0]
	}
	mean, variance := stat.MeanVariance(values, nil) // the row has left only its noise
	kit.Near(t, "the draws' mean", mean, 3, 4*math.Sqrt(1.0/1000))
	kit.Near(t, "the draws' variance", variance, 1, 4*math.Sqrt(2.0/1000))
}

func TestOnlineGoldenAfterALargeRow(t *testing.T) {
	o, x := onRawColumns(0.01), []float64{1.7e12, 1, 0.5}
	kit.Must(0, o.AddRow(x, 3))
	data := kit.Golden("v3-online-sharp.rff", func() []byte { return kit.Must(o.MarshalBinary()) })
	kit.CheckFormat[learn.Online](t, data, 2*8*len(x)) // the last row's z and g
	mean, variance := onlineAt(kit.Must(kit.Load[learn.Online](data)), x...)
	kit.Near(t, "the mean", mean, 3, 1e-12)
	kit.Near(t, "the variance", variance, 1, 1e-12)
}
