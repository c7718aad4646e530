"""Print chi2/testdata/sklearn.json: scikit-learn's chi-squared maps and kernels on generated rows.

To write the file, and to check it:

    python testdata/generate/chi2_fixture.py > chi2/testdata/sklearn.json
    python testdata/generate/chi2_fixture.py --check chi2/testdata/sklearn.json
"""

from typing import Any

import numpy as np
from fixture import print_or_check
from sklearn.kernel_approximation import AdditiveChi2Sampler, SkewedChi2Sampler
from sklearn.metrics.pairwise import additive_chi2_kernel

# The steps and the interval of each additive map, of which 0 is the default.
ADDITIVE = [(1, 0), (2, 0), (3, 0), (2, 0.9), (12, 0.2)]
SKEW = 0.3
SKEWED_COLUMNS = 1_000_000


def build() -> dict[str, Any]:
    """Return rows with zeros and values of many sizes, and what scikit-learn makes of them."""
    rng = np.random.RandomState(0)
    x = rng.exponential(size=(5, 4)).round(3) * (rng.uniform(size=(5, 4)) > 0.25)
    x = np.vstack([x, np.zeros(4), [1e-12, 1, 250, 3e-5]])
    fixture: dict[str, Any] = {"x": x, "additive": np.array(ADDITIVE, dtype=float)}
    for i, (steps, interval) in enumerate(ADDITIVE):
        sampler = AdditiveChi2Sampler(sample_steps=steps, sample_interval=interval or None)
        fixture[f"additive {i}"] = sampler.fit_transform(x)
    fixture["minus the distance"] = additive_chi2_kernel(x)
    skewed = SkewedChi2Sampler(skewedness=SKEW, n_components=SKEWED_COLUMNS, random_state=0)
    z = skewed.fit_transform(x)
    fixture["skewed settings"] = np.array([[SKEW, SKEWED_COLUMNS]])
    fixture["skewed estimate"] = z @ z.T
    return fixture


if __name__ == "__main__":
    print_or_check(build())
