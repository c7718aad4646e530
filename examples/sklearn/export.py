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
from sklearn.base import is_classifier, is_regressor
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
        f"{type(model).__name__} is not linear in its features, or does not predict the one class "
        "of the highest score; need a model such as Ridge, RidgeClassifier or LogisticRegression"
    )
    is_supervised = is_classifier(model) or is_regressor(model)
    if not (is_supervised and hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise refusal
    coef = np.atleast_2d(dense(model.coef_))
    # Without an intercept, some models keep a single 0.
    intercepts = np.broadcast_to(dense(model.intercept_), len(coef))
    if not is_served_alike(model, coef, intercepts, features):
        raise refusal

    fields = {"coef": coef.tolist(), "intercepts": intercepts.tolist()}
    if is_classifier(model):
        fields["classes"] = [str(label) for label in model.classes_]
    if isinstance(model, LogisticRegression):
        return fields | {"check_probabilities": model.predict_proba(features).tolist()}
    return fields | {"check_outputs": outputs_of(model, features).tolist()}


def outputs_of(model: Any, features: Any) -> Any:
    """Return a regression's predictions or a classifier's scores, with a row for each row."""
    predict = model.decision_function if is_classifier(model) else model.predict
    return dense(predict(features)).reshape(len(features), -1)


def is_served_alike(model: Any, coef: Any, intercepts: Any, features: Any) -> bool:
    """Report whether Go's rule gives the model's own outputs and classes.

    A few rows could agree by chance, so it also tries random features of many sizes.
    """
    if coef.shape[1] != features.shape[1]:
        return False
    sizes = np.geomspace(0.01, 100, 500)[:, np.newaxis]
    noise = np.random.default_rng(0).standard_normal((len(sizes), coef.shape[1]))
    probes = np.vstack([features, sizes * noise])
    scores = probes @ coef.T + intercepts
    # A model that was fitted in float32 may round its own results that far.
    rounding = 1e-6 * (np.abs(probes) @ np.abs(coef.T) + np.abs(intercepts))
    with np.errstate(over="ignore"):
        outputs = outputs_of(model, probes)
    if outputs.shape != scores.shape or not (np.abs(outputs - scores) <= rounding).all():
        return False
    if not is_classifier(model):
        return True
    if len(model.classes_) != max(2, len(coef)):
        return False
    # Two classes may share one score, which is positive for the second.
    highest = (outputs[:, 0] > 0).astype(int) if len(coef) == 1 else outputs.argmax(axis=1)
    return bool(np.array_equal(model.predict(probes), model.classes_[highest]))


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
