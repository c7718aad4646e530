"""Print learn/testdata/weighted.json: scikit-learn's fits with sample_weight.

The rows and features are those of sklearn_fixture.json. --check FILE compares instead.
"""

from typing import Any

import numpy as np
import sklearn_fixture
from fixture import print_or_check
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight


def build() -> dict[str, Any]:
    """Fit each model with uneven weights, a tenth of them 0."""
    train = sklearn_fixture.build()["train"]
    z = train["Z"]
    weights = np.random.default_rng(11).lognormal(size=len(z)).round(3)
    weights[::10] = 0
    ridge = Ridge(alpha=0.1).fit(z, train["y_regression"], sample_weight=weights)
    fits = {"ridge": {"coef": [ridge.coef_], "intercept": [ridge.intercept_]}}
    for name, key in (("binary", "y_binary"), ("three", "y_3class")):
        model = LogisticRegression(C=10, tol=1e-12, solver="newton-cholesky")
        model.fit(z, train[key], sample_weight=weights)
        fits[name] = {"coef": model.coef_, "intercept": model.intercept_}
    balanced = compute_sample_weight("balanced", train["y_3class"])
    return {"alpha": 0.1, "weights": weights, "balanced": balanced, **fits}


if __name__ == "__main__":
    print_or_check(build())
