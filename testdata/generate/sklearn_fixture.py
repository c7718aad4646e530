"""Print sklearn_fixture.json: scikit-learn's results on generated rows.

python testdata/generate/sklearn_fixture.py > testdata/sklearn_fixture.json
python testdata/generate/sklearn_fixture.py --check testdata/sklearn_fixture.json
"""

from typing import Any

import numpy as np
import sklearn
from fixture import print_or_check
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, Ridge

ABOUT = (
    f"scikit-learn {sklearn.__version__}, numpy {np.__version__}, "
    "float64, synthetic data. RBFSampler(gamma=0.3,n_components=16,random_state=42) approximates "
    "exp(-gamma*|x-x'|^2). transform = sqrt(2/D)*cos(x@random_weights_+random_offset_); "
    "random_weights_ is d x D and already includes sqrt(2*gamma). Models are fitted on train.Z = "
    "transform(train.X); predictions, decision and probabilities are for the 8 rows of X. Ridge "
    "minimises sum (y-Zw-b)^2 + alpha*|w|^2. Logistic minimises sum logloss + |W|^2/(2C); binary "
    "has one row (sigmoid, for class 1), 3-class is softmax with 3 rows. Intercepts are not "
    "penalised; the softmax intercepts are defined up to a constant and sum to 0 here. Logistic "
    "uses solver=newton-cholesky, tol=1e-12; max_abs_gradient is of the summed objective; "
    "lbfgs_max_coef_diff is how far sklearn's default solver ends from it at the same tol."
)


def logistic(z: Any, labels: Any, test_z: Any) -> dict[str, Any]:
    """Fit logistic regression to convergence, and record how well it converged."""
    inverse_alpha, tol = 10, 1e-12
    newton, lbfgs = (
        LogisticRegression(C=inverse_alpha, tol=tol, solver=solver, max_iter=10000).fit(z, labels)
        for solver in ("newton-cholesky", "lbfgs")
    )
    residuals = newton.predict_proba(z) - (labels[:, None] == newton.classes_)
    residuals = residuals[:, -len(newton.coef_) :]  # two classes have one row of coefficients
    gradient = np.c_[residuals.T @ z + newton.coef_ / inverse_alpha, residuals.sum(axis=0)]
    return {
        "C": inverse_alpha,
        "tol": tol,
        "classes": newton.classes_,
        "coef": newton.coef_,
        "intercept": newton.intercept_,
        "decision": newton.decision_function(test_z),
        "probabilities": newton.predict_proba(test_z),
        "max_abs_gradient": np.abs(gradient).max(),
        "lbfgs_max_coef_diff": np.abs(lbfgs.coef_ - newton.coef_).max(),
    }


def build() -> dict[str, Any]:
    """Generate the rows, and fit every model on them."""
    generator = np.random.default_rng(7)
    test_x = generator.standard_normal((8, 5)).round(4)
    test_x[0] = 0
    test_x[-1] = (25 * test_x[-1]).round(4)  # far from the training rows
    x = generator.standard_normal((60, 5)).round(4)
    noise = 0.1 * generator.standard_normal(60)
    y = (2 + np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + noise).round(4)
    two = (y > np.median(y)).astype(int)
    three = np.digitize(y, np.quantile(y, [0.25, 0.6]))

    sampler = RBFSampler(gamma=0.3, n_components=16, random_state=42).fit(x)
    z, test_z = sampler.transform(x), sampler.transform(test_x)
    ridge = Ridge(alpha=0.1).fit(z, y)
    return {
        "about": ABOUT,
        "rbf_sampler": {
            "d": x.shape[1],
            "D": sampler.n_components,
            "gamma": sampler.gamma,
            "random_weights_": sampler.random_weights_,
            "random_offset_": sampler.random_offset_,
        },
        "X": test_x,
        "transform": test_z,
        "train": {"X": x, "Z": z, "y_regression": y, "y_binary": two, "y_3class": three},
        "ridge": {
            "alpha": ridge.alpha,
            "fit_intercept": ridge.fit_intercept,
            "coef": ridge.coef_,
            "intercept": ridge.intercept_,
            "predictions": ridge.predict(test_z),
        },
        "logistic_binary": logistic(z, two, test_z),
        "logistic_3class": logistic(z, three, test_z),
    }


if __name__ == "__main__":
    print_or_check(build())
