package kernel

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// gammaQuantile inverts the distribution function of the Gamma distribution of unit
// scale, for 0 < p < 1. Gonum's GammaIncRegInv is wrong in the lower tail of
// shapes under 1. The result can underflow to 0.
func gammaQuantile(a, p float64) float64 {
	c := 1 / (9 * a)
	// Wilson and Hilferty's approximation.
	normal := a * math.Pow(1-c+mathext.NormalQuantile(p)*math.Sqrt(c), 3)
	if a > 1e6 { // where gonum's series for the tails stops short
		return normal
	}
	lg, _ := math.Lgamma(a + 1)
	t := (math.Log(p) + lg) / a // ln x, exact as x goes to 0 and otherwise too low
	if t < -40 {
		return math.Exp(t)
	}
	if normal > math.Exp(t) {
		t = math.Log(normal)
	}

	// Newton's method on the logarithm of the nearer tail, which is concave in t.
	tail, target, sign := mathext.GammaIncReg, math.Log(p), 1.0
	if p > 0.5 {
		tail, target, sign = mathext.GammaIncRegComp, math.Log1p(-p), -1
	}
	mode := logGammaMode(a)
	for range 100 {
		logTail, u := math.Log(tail(a, math.Exp(t))), t-math.Log(a)
		logDensity := mode + a*(u-math.Expm1(u))
		step := max(-2, min(2, sign*(logTail-target)*math.Exp(logTail-logDensity)))
		t -= step
		if math.Abs(step) < 1e-11 {
			break
		}
	}
	return math.Exp(t)
}

// logGammaMode is a ln a - a - ln Gamma(a), the log density of ln G at its
// mode. Stirling's series avoids the cancellation at large a.
func logGammaMode(a float64) float64 {
	if a < 30 {
		lg, _ := math.Lgamma(a)
		return a*math.Log(a) - a - lg
	}
	v := 1 / (a * a)
	return math.Log(a/(2*math.Pi))/2 - (1.0/12-v*(1.0/360-v*(1.0/1260-v/1680)))/a
}
