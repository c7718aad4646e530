"""Export a scikit-learn RBFSampler pipeline as JSON, for main.go to load.

`python export.py > model.json` fits and exports a pipeline on generated data.
For your own, import `export` and call `json.dump(export(pipeline, X[:5]), file)`.
"""

import json
import sys
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.datasets import make_blobs
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted


def export(pipeline: Any, rows: Any) -> dict[str, Any]:
    """Describe a fitted Pipeline of [StandardScaler,] RBFSampler [, a linear model].

    `rows` is a few typical inputs: an array, a list of rows, a sparse matrix or a DataFrame.
    They are stored with scikit-learn's results for them, which main.go checks against its own.
    """
    scaler, sampler, linear = split(pipeline)
    names = list(getattr(sampler if scaler is None else scaler, "feature_names_in_", []))
    x = check_rows(rows, names, sampler.n_features_in_)

    # w·(x - mean)/scale + b = (w/scale)·x + (b - (w/scale)·mean)
    frequencies, phases = dense(sampler.random_weights_).T, dense(sampler.random_offset_)
    if scaler is not None and scaler.with_std:
        frequencies /= scaler.scale_
    if scaler is not None and scaler.with_mean:
        phases -= frequencies @ scaler.mean_

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        # A scaler with copy=False overwrites what it is given.
        features = dense(sampler.transform(x if scaler is None else scaler.transform(x.copy())))
        return {
            "columns": names,
            "frequencies": frequencies.tolist(),
            "phases": phases.tolist(),
            "check_rows": x.tolist(),
            "check_features": features.tolist(),
        } | ({} if linear is None else describe_linear(linear, features))


def split(pipeline: Any) -> tuple[Any, Any, Any]:
    """Return the scaler or None, the sampler, and the linear model or None."""
    named = getattr(pipeline, "steps", [("", pipeline)])
    steps = [step for _, step in named if step not in (None, "passthrough")]
    found = ", ".join(type(step).__name__ for step in steps)
    scaler = steps.pop(0) if steps and isinstance(steps[0], StandardScaler) else None
    if not 1 <= len(steps) <= 2 or not isinstance(steps[0], RBFSampler):
        raise ValueError(f"need [StandardScaler,] RBFSampler [, a linear model], not: {found}")
    for step in steps if scaler is None else [scaler, *steps]:
        check_is_fitted(step)
    return scaler, steps[0], steps[1] if len(steps) == 2 else None


def dense(values: Any) -> Any:
    """Copy into a float64 array, in which the check is tight even for a fit in float32."""
    return np.array(values.toarray() if sparse.issparse(values) else values, dtype=np.float64)


def check_rows(rows: Any, names: list[str], width: int) -> Any:
    """Return the rows as an array, taking a DataFrame's columns by name."""
    need = f"rows must be one or more rows of {width} finite numbers, such as X[:5]"
    try:
        x = dense(rows[names] if names and hasattr(rows, "columns") else rows)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{need}: {error}") from error
    if x.ndim != 2 or len(x) == 0 or x.shape[1] != width or not np.isfinite(x).all():
        raise ValueError(f"{need}; these have the shape {x.shape}")
    return x


def describe_linear(model: Any, features: Any) -> dict[str, Any]:
    """Describe a model whose outputs, or whose classes' scores, are linear in the features."""
    refusal = ValueError(
        f"{type(model).__name__} is not linear in its features, or has several labels a row; "
        "need a model such as Ridge, RidgeClassifier or LogisticRegression"
    )
    if not hasattr(model, "coef_"):
        raise refusal
    coef = np.atleast_2d(dense(model.coef_))
    # Without an intercept, some models keep a single 0.
    intercepts = np.broadcast_to(dense(model.intercept_), len(coef))
    predict = model.decision_function if is_classifier(model) else model.predict
    outputs = dense(predict(features)).reshape(len(features), -1)
    linear = features @ coef.T + intercepts
    if outputs.shape != linear.shape or not np.allclose(outputs, linear, rtol=1e-9, atol=1e-9):
        raise refusal

    fields = {"coef": coef.tolist(), "intercepts": intercepts.tolist()}
    if is_classifier(model):
        if model.predict(features).ndim != 1:
            raise refusal
        fields["classes"] = [str(label) for label in model.classes_]
    if isinstance(model, LogisticRegression):
        return fields | {"check_probabilities": model.predict_proba(features).tolist()}
    return fields | {"check_outputs": outputs.tolist()}


def main() -> None:
    """Fit three classes in columns of very different scales, and print the export."""
    x, y = make_blobs(600, n_features=3, centers=3, cluster_std=3, random_state=0)
    x = x * [1, 50, 0.01] + [0, 1000, 5]
    pipeline = make_pipeline(
        StandardScaler(),
        RBFSampler(gamma=0.3, n_components=64, random_state=0),
        LogisticRegression(),
    ).fit(x, y)
    json.dump(export(pipeline, x[:5]), sys.stdout, allow_nan=False)
    print()


if __name__ == "__main__":
    main()
