package kernel

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"
)

func TestGammaQuantileInvertsTheDistribution(t *testing.T) {
	for _, a := range []float64{1e-4, 0.01, 0.05, 0.5, 1, 2.5, 30, 1000, 1e6} {
		for _, p := range []float64{1e-16, 1e-10, 1e-3, 0.3, 0.5, 0.7, 0.999, 1 - 1e-10, 1 - 0x1p-53} {
			x := gammaQuantile(a, p)
			if x < 1e-300 {
				if mathext.GammaIncReg(a, 1e-300) < p {
					t.Errorf("shape %g, p %g: %g is too low", a, p, x)
				}
				continue
			}
			got, want := mathext.GammaIncReg(a, x), p
			if p > 0.5 {
				got, want = mathext.GammaIncRegComp(a, x), 1-p
			}
			if !(math.Abs(got/want-1) < 1e-6) {
				t.Errorf("shape %g, p %g: x = %g has tail %g, want %g", a, p, x, got, want)
			}
		}
	}
}

func TestGammaQuantileOfHugeShapesFollowsCornishFisher(t *testing.T) {
	for _, a := range []float64{2e6, 1e12} {
		for _, p := range []float64{1e-16, 0.2, 1 - 1e-10} {
			z, sd := mathext.NormalQuantile(p), math.Sqrt(a)
			want := a + z*sd + (z*z-1)/3 + (z*z*z-7*z)/(36*sd)
			if got := gammaQuantile(a, p); !(math.Abs(got-want) < 1e-5*sd) {
				t.Errorf("shape %g, p %g: %g, want %g", a, p, got, want)
			}
		}
	}
}

func TestMaternMeetsItsClosedForms(t *testing.T) {
	for _, r := range []float64{1e-100, 1e-5, 0.3, 1, 7, 1e3, 1e200, math.Inf(1)} {
		for _, nu := range []float64{0.5, 1.5, 2.5} {
			if got, want := maternFunction(math.Nextafter(nu, 3), r), maternFunction(nu, r); !(math.Abs(got-want) <= 1e-13*want) {
				t.Errorf("nu just over %g, r %g: %g, want %g", nu, r, got, want)
			}
		}
		for _, nu := range []float64{1e9, 1e14, 1e300} {
			if got, want := maternFunction(nu, r), math.Exp(-r*r/2); !(math.Abs(got-want) <= 1e-8) {
				t.Errorf("nu %g, r %g: %g, want the Gaussian's %g", nu, r, got, want)
			}
		}
	}
}
