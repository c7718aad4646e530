"""Print nystroem/testdata/sklearn.json: scikit-learn's Nystroem estimates on generated rows.

To write the file, and to check it:

    python testdata/generate/nystroem_fixture.py > nystroem/testdata/sklearn.json
    python testdata/generate/nystroem_fixture.py --check nystroem/testdata/sklearn.json
"""

from typing import Any

import numpy as np
from fixture import print_or_check
from sklearn.kernel_approximation import Nystroem

KERNELS: dict[str, dict[str, Any]] = {
    "rbf": {"kernel": "rbf", "gamma": 0.3},
    "rbf_long": {"kernel": "rbf", "gamma": 0.03},  # an ill-conditioned kernel matrix
    "laplacian": {"kernel": "laplacian", "gamma": 0.5},
    "poly": {"kernel": "poly", "gamma": 1, "coef0": 1, "degree": 3},
}


def build() -> dict[str, Any]:
    """Return the rows, and z(x).z(y) for each kernel, on all the landmarks."""
    rng = np.random.RandomState(0)
    landmarks, x = rng.normal(size=(30, 4)).round(3), rng.normal(size=(6, 4)).round(3)
    fixture = {"landmarks": landmarks, "x": x}
    for name, settings in KERNELS.items():
        z = Nystroem(n_components=30, random_state=0, **settings).fit(landmarks).transform(x)
        fixture[name] = z @ z.T
    return fixture


if __name__ == "__main__":
    print_or_check(build())
