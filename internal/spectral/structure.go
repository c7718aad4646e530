package spectral

// A Structure is the top level of a Law, for code that evaluates many pairs at once.
// There is no ARD in it: those scales are in the Scales of the leaves.
type Structure struct {
	Kind Kind
	// Scales multiply the columns of x-y, and 0 ignores one. They are reciprocal length
	// scales; for Periodic, reciprocal periods; and for Cosine, signed cycles per unit.
	Scales  []float64
	Shape   float64   // Matern's Nu, RationalQuadratic's Alpha, or Periodic's 1/LengthScale
	Parts   []Law     // of a Sum or a Product
	Weights []float64 // of a Sum: positive, and adding up to 1
}

// StructureOf returns the top level of l. Of a user's kernel it gives only the Kind.
func StructureOf(l Law) Structure {
	switch l := l.(type) {
	case radialLaw[gaussian]:
		return Structure{Kind: Gaussian, Scales: l.axes.scales()}
	case radialLaw[matern]:
		return Structure{Kind: Matern, Scales: l.axes.scales(), Shape: l.kernel.nu}
	case radialLaw[rationalQuadratic]:
		return Structure{Kind: RationalQuadratic, Scales: l.axes.scales(), Shape: l.kernel.alpha}
	case laplacianLaw:
		return Structure{Kind: Laplacian, Scales: l.axes.scales()}
	case cauchyLaw:
		return Structure{Kind: Cauchy, Scales: l.axes.scales()}
	case periodicLaw:
		return Structure{Kind: Periodic, Scales: l.axes.scales(), Shape: l.sharpness}
	case cosineLaw:
		return Structure{Kind: Cosine, Scales: l.axes.scales()}
	case sumLaw:
		return Structure{Kind: Sum, Parts: l.parts, Weights: l.weights}
	case productLaw:
		return Structure{Kind: Product, Parts: l}
	}
	return Structure{Kind: User}
}
