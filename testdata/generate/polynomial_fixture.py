"""Print polynomial/testdata/sklearn.json: scikit-learn's kernel, and the errors of its sketch.

To write the file, and to check it:

    python testdata/generate/polynomial_fixture.py > polynomial/testdata/sklearn.json
    python testdata/generate/polynomial_fixture.py --check polynomial/testdata/sklearn.json
"""

import math
from typing import Any

import numpy as np
from fixture import print_or_check
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import PolynomialCountSketch
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.preprocessing import normalize

ROWS = 20
FEATURES = 1024


def wide_rows() -> Any:
    """Return rows of 3000 values in [0, 1), by a formula that the Go test repeats."""
    i, j = np.ogrid[1 : ROWS + 1, 1:3001]
    return (i * j * j + 7 * j) % 1009 / 1009


def rms_errors(rows: Any, draws: int) -> Any:
    """Return the sketch's RMS error on all pairs of unit rows, at degrees 2 and 3.

    Similar rows have much the same error, so it is the number of draws that steadies the mean.
    """
    x, errors = normalize(rows), []
    for degree in (2, 3):
        exact, squares = (x @ x.T) ** degree, []
        for seed in range(draws):
            sketch = PolynomialCountSketch(degree=degree, n_components=FEATURES, random_state=seed)
            z = sketch.fit_transform(x)
            squares.append(np.mean((z @ z.T - exact) ** 2))
        errors.append(math.sqrt(np.mean(squares)))
    return np.array([errors])


def build() -> dict[str, Any]:
    """Return some rows with their kernel matrix, and the errors on two sets of rows."""
    x = np.random.RandomState(0).normal(size=(5, 4)).round(3)
    return {
        "x": x,
        "kernel": polynomial_kernel(x, degree=3, gamma=0.7, coef0=1.5),
        "digits": rms_errors(load_digits().data[:ROWS], draws=1000),
        "wide": rms_errors(wide_rows(), draws=150),
    }


if __name__ == "__main__":
    print_or_check(build())
