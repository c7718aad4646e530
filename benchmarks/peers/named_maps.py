"""scikit-learn's polynomial and chi-squared maps."""

import math
from typing import Any

import numpy as np

from .problem import Methods, Problem, Trial

DEGREES = {"degree 2": 2, "degree 3": 3}
ADDITIVE_INTERVAL = 0.2  # as in the Go worker


def fit(p: Problem, x: Any, seed: int) -> Any:
    """Return the map that the variant names, fitted on x."""
    from sklearn.kernel_approximation import (
        AdditiveChi2Sampler,
        PolynomialCountSketch,
        SkewedChi2Sampler,
    )

    if p.variant == "additive":
        steps = (p.size // x.shape[1] + 1) // 2
        return AdditiveChi2Sampler(sample_steps=steps, sample_interval=ADDITIVE_INTERVAL).fit(x)
    if p.variant == "skewed":
        return SkewedChi2Sampler(n_components=p.size, random_state=seed).fit(x)
    degree = DEGREES[p.variant]
    return PolynomialCountSketch(degree=degree, n_components=p.size, random_state=seed).fit(x)


def named_map(p: Problem) -> Trial:
    """Transform by a map from fit."""
    x = p.matrix("x")
    fitted = fit(p, x, 0)
    return Trial(lambda: fitted.transform(x))


def sketch_error(p: Problem) -> Trial:
    """Give the RMS error of a polynomial kernel on all pairs of rows, over some draws."""
    x = p.matrix("x")
    exact = (x @ x.T) ** DEGREES[p.variant]

    def call() -> list[float]:
        features = (fit(p, x, seed).transform(x) for seed in range(p.draws))
        return [math.sqrt(np.mean([np.mean((z @ z.T - exact) ** 2) for z in features]))]

    return Trial(call)


METHODS: Methods = {
    ("sklearn", "named map"): named_map,
    ("sklearn", "sketch error"): sketch_error,
}
