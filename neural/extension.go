package neural

import (
	"fmt"
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/kernel"
)

func init() { kernel.Register(kernel.Entry{Number: 100, Of: networkOf, Load: loadLimitKernel}) }

// A network is a LimitKernel without a Func, as a kernel.Extension.
type network struct{ LimitKernel }

func networkOf(k kernel.Evaluator) kernel.Extension {
	if limit, ok := kernel.Exactly[LimitKernel](k); ok && limit.activation != custom {
		return network{limit}
	}
	return nil
}

func (network) CheckDomain(string, int, []float64) error { return nil }

// tanhCost is that of the finest grid, in multiply-adds.
const tanhCost = 1 << 30

func (k network) Cost(dim int) float64 {
	if k.activation == Tanh {
		return tanhCost
	}
	return 16 * float64(dim+16) // scalar passes over both rows, and a few special functions
}

func (k network) String() string {
	return fmt.Sprintf("neural.LimitKernel{%v, WeightStd:%g BiasStd:%g}", k.activation, k.weightStd, k.biasStd)
}

func (k network) Save(w *envelope.Writer) {
	w.Int(int64(k.activation))
	w.Floats(k.weightStd, k.biasStd)
}

func loadLimitKernel(r *envelope.Reader, dim int) kernel.Evaluator {
	cfg := Config{Activation: Activation(r.Int("the activation", int(ReLU), int(Tanh))), InputDim: dim}
	cfg.WeightStd = r.Float()
	cfg.BiasStd = r.Float()
	k, err := NewLimitKernel(cfg)
	r.Check(err)
	return k
}

// AddGradient uses Price's theorem: with u and v the unit's sums at x and y, the
// gradient in X is Y E g'(u) g'(v) + X E g″(u) g(v).
func (k network) AddGradient(grad, x, y []float64, weight float64) {
	ofY, ofX := k.slopeMoments(k.pair(x, y))
	for i := range grad {
		grad[i] += weight * k.weightStd * (ofY*(k.weightStd*y[i]) + ofX*(k.weightStd*x[i]))
	}
}

func (k network) slopeMoments(p pair) (ofY, ofX float64) {
	sin, cos := math.Sincos(p.angle)
	switch k.activation {
	case ReLU:
		if p.a == 0 {
			return 0, 0
		}
		return (math.Pi - p.angle) / (2 * math.Pi), p.b / p.a * sin / (2 * math.Pi)
	case Step:
		if p.angle == 0 || p.angle == math.Pi { // a kink
			return 0, 0
		}
		common := 1 / (2 * math.Pi * p.a * sin)
		return common / p.b, -common * cos / p.a
	case Erf:
		area := 2 * p.a * p.b * sin
		ofY = 4 / math.Pi / math.Sqrt(1+2*p.a*p.a+2*p.b*p.b+area*area)
		return ofY, -ofY * p.a * p.b * cos / (0.5 + p.a*p.a)
	}
	// Tanh, by the trapezoid rule on the grid of Eval.
	q := p.grid()
	if math.IsNaN(q.step) {
		return q.step, q.step
	}
	n := int(q.reach / q.step)
	for i := -n; i <= n; i++ {
		z := float64(i) * q.step
		u := math.Tanh(p.a * z)
		for j := -n; j <= n; j++ {
			across := float64(j) * q.step
			v := math.Tanh(p.b * (cos*z + sin*across))
			mass := q.step * q.step / (2 * math.Pi) * math.Exp(-(z*z+across*across)/2) * (1 - u*u)
			ofY += mass * (1 - v*v)
			ofX -= 2 * mass * u * v
		}
	}
	return ofY, ofX
}
