"""Whole methods that need no map: gradient boosting, and exact-kernel fits and tests."""

import warnings
from typing import Any

import numpy as np

from .problem import Methods, Problem, Trial, threads


def lightgbm_train(p: Problem) -> Trial:
    """Fit with the defaults or with early stopping; give test predictions or probabilities.

    Early stopping picks the number of trees on held-out rows, and then fits all rows again.
    """
    import lightgbm

    x, y = p.matrix("x"), p.matrix("y")[:, 0]
    categorical = np.flatnonzero(p.matrix("categorical")).tolist()
    settings: dict[str, Any] = {"num_threads": threads(), "seed": p.seed, "verbosity": -1}
    if p.classes == 2:
        settings["objective"] = "binary"
    elif p.classes:
        settings |= {"objective": "multiclass", "num_class": p.classes}

    def all_rows() -> Any:
        return lightgbm.Dataset(x, y, categorical_feature=categorical)

    def with_defaults() -> Any:
        return lightgbm.train(settings, all_rows())

    def early_stopped() -> Any:
        held_out, kept = np.split(np.random.default_rng(p.seed).permutation(len(x)), [len(x) // 8])
        data = lightgbm.Dataset(x[kept], y[kept], categorical_feature=categorical)
        tuned = settings | {"learning_rate": 0.1 if len(x) > 15000 else 0.05}
        if p.classes:  # with less, leaves of rare classes make it diverge
            tuned["min_child_weight"] = 0.1
        validation = data.create_valid(x[held_out], y[held_out])
        stopping = tuned | {"early_stopping_round": 40}
        pilot = lightgbm.train(stopping, data, 1000, valid_sets=[validation])
        return lightgbm.train(tuned, all_rows(), pilot.best_iteration)

    def predictions(model: Any) -> Any:
        out = model.predict(p.matrix("test"))
        return np.column_stack([1 - out, out]) if p.classes == 2 else out

    return Trial(early_stopped if p.variant == "early stopping" else with_defaults, predictions)


def catboost_train(p: Problem) -> Trial:
    """Fit with the defaults; give test predictions or probabilities."""
    import catboost
    import pandas as pd

    categorical = np.flatnonzero(p.matrix("categorical")).tolist()

    def frame(name: str) -> Any:
        table = pd.DataFrame(p.matrix(name))
        for column in categorical:  # CatBoost refuses NaN here, so missing is one more category
            table[column] = table[column].fillna(-1).astype(int)
        return table

    x, y = frame("x"), p.matrix("y")[:, 0]
    kind = catboost.CatBoostClassifier if p.classes else catboost.CatBoostRegressor
    settings = {"thread_count": threads(), "verbose": 0, "allow_writing_files": False}

    def fit() -> Any:
        model = kind(random_seed=p.seed, cat_features=categorical, **settings)
        return model.fit(x, y.astype(int) if p.classes else y)

    def predictions(model: Any) -> Any:
        test = frame("test")
        if not p.classes:
            return model.predict(test)
        probabilities = np.zeros((len(test), p.classes))  # a class may have no training row
        probabilities[:, model.classes_] = model.predict_proba(test)
        return probabilities

    return Trial(fit, predictions)


def sklearn_gp(p: Problem) -> Trial:
    """Fit a Matern 5/2 process with a scale for each column; give its test predictions."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    warnings.simplefilter("ignore", ConvergenceWarning)  # an idle column's scale meets its bound
    x, y = p.matrix("x"), p.matrix("y")[:, 0]
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    return Trial(lambda: model.fit(x, y), lambda fit: fit.predict(p.matrix("test")))


def numpy_mmd(p: Problem) -> Trial:
    """Give the p-value of the permutation test on the exact kernel at the median scale.

    The samples have equal sizes, so s'Ks over the signs s ranks the permutations as the
    unbiased statistic does. Only the upper triangle of K is computed, a strip at a time.
    """
    x, y = p.matrix("x"), p.matrix("y")
    strip = 512

    def call() -> list[float]:
        rng, pooled = np.random.default_rng(p.seed), np.vstack([x, y])
        sample = pooled[rng.permutation(len(pooled))[:1000]]
        products = sample @ sample.T
        squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        pooled /= np.sqrt(np.median(squares[np.triu_indices(len(sample), 1)]))
        halves = np.square(pooled).sum(1) / 2
        observed = np.repeat([1.0, -1.0], [len(x), len(y)])
        signs = np.column_stack([observed, *(rng.permutation(observed) for _ in range(p.draws))])
        statistics = np.zeros(1 + p.draws)
        for i in range(0, len(pooled), strip):
            rows = slice(i, i + strip)
            k = pooled[rows] @ pooled[i:].T
            k -= halves[rows, None]
            k -= halves[i:]
            np.exp(k, out=k)
            k[:, :strip] /= 2  # the diagonal block has both triangles
            statistics += (signs[rows] * (k @ signs[i:])).sum(0)
        return [float(np.mean(statistics >= statistics[0]))]

    return Trial(call)


METHODS: Methods = {
    ("lightgbm", "train"): lightgbm_train,
    ("catboost", "train"): catboost_train,
    ("sklearn", "gp"): sklearn_gp,
    ("numpy", "mmd"): numpy_mmd,
}
