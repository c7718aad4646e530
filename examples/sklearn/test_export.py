"""Check that Go serves what export.py writes as scikit-learn would, on rows that neither saw.

Run `pytest examples/sklearn`. It needs Go, or the built example in SKLEARN_EXAMPLE.
"""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from export import export
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC, OneClassSVM
from sklearn.tree import DecisionTreeRegressor

HERE = Path(__file__).parent
UNIT = np.random.default_rng(0).standard_normal((120, 3))
X, NEW = np.split(UNIT * [1, 50, 0.01] + [0, 1000, 5], [100])
Y = np.sin(2 * UNIT[:100, 0]) + UNIT[:100, 1]
TWO, THREE = Y > 0, np.array(["ash", "elm", "oak"])[np.digitize(Y, [-0.5, 0.5])]


class Cautious(lm.LogisticRegression):  # type: ignore[misc]
    """A classifier with linear scores, and a threshold of its own."""

    def predict(self, x: Any) -> Any:
        return self.predict_proba(x)[:, 1] > 0.7


def sampler() -> Any:
    return RBFSampler(gamma=0.3, n_components=24, random_state=0)


def fit(model: Any, y: Any, x: Any = X, **scaler: bool) -> Any:
    return make_pipeline(StandardScaler(**scaler), sampler(), clone(model)).fit(x.copy(), y)


def serve(exported: dict[str, Any], folder: Path, rows: Any = NEW) -> Any:
    """Return what the Go program prints for the rows."""
    (folder / "model.json").write_text(json.dumps(exported, allow_nan=False))
    pd.DataFrame(rows).to_csv(folder / "rows.csv", index=False, header=hasattr(rows, "columns"))
    built = os.environ.get("SKLEARN_EXAMPLE")
    command = [built] if built else ["go", "run", "."]
    command += ["-model", str(folder / "model.json"), str(folder / "rows.csv")]
    printed = subprocess.check_output(command, cwd=HERE, text=True)
    return pd.read_csv(io.StringIO(printed), dtype={"class": str})


def assert_served(pipeline: Any, rows: Any, folder: Path, new: Any = NEW) -> None:
    got = serve(export(pipeline, rows), folder, new)
    predict = pipeline.predict
    if is_classifier(pipeline):
        assert list(got.pop("class")) == [str(label) for label in predict(new.copy())]
        logistic = isinstance(pipeline[-1], lm.LogisticRegression)
        predict = pipeline.predict_proba if logistic else pipeline.decision_function
    want = predict(new.copy()).reshape(len(new), -1)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-9)  # Go prints six digits


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lm.LogisticRegression(), TWO),
        (lm.LogisticRegression(), THREE),
        (lm.LogisticRegression(solver="liblinear"), TWO),
        (lm.RidgeClassifier(), TWO),
        (lm.RidgeClassifier(), THREE),
        (lm.SGDClassifier(random_state=0), THREE),
        (LinearSVC(), TWO),
        (lm.Ridge(), Y),
        (lm.Ridge(), 1e12 * Y),
        (lm.Ridge(), np.c_[Y, -Y + 3]),
        (lm.RidgeCV(), Y),
    ],
)
def test_models(model: Any, y: Any, intercept: bool, tmp_path: Path) -> None:
    assert_served(fit(clone(model).set_params(fit_intercept=intercept), y), X[:5], tmp_path)


def test_a_linear_kernel_on_two_classes(tmp_path: Path) -> None:
    assert_served(fit(SVC(kernel="linear", decision_function_shape="ovo"), TWO), X[:5], tmp_path)


@pytest.mark.parametrize("option", ["copy", "with_mean", "with_std"])
def test_scaler_options(option: str, tmp_path: Path) -> None:
    rows = X[:5].copy()
    assert_served(fit(lm.LogisticRegression(), THREE, **{option: False}), rows, tmp_path)
    np.testing.assert_array_equal(rows, X[:5])


@pytest.mark.parametrize("form", [np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array])
def test_forms_of_rows(form: Any) -> None:
    pipeline = fit(lm.Ridge(), Y)
    assert export(pipeline, form(X[:5])) == export(pipeline, X[:5])


def test_fitted_on_sparse_rows(tmp_path: Path) -> None:
    x = sparse.csr_matrix(X)
    assert_served(fit(lm.Ridge(), Y, x, with_mean=False), x[:5], tmp_path)


def test_fitted_in_float32(tmp_path: Path) -> None:
    x = X.astype(np.float32)
    assert_served(fit(lm.LogisticRegression(), THREE, x), x[:5], tmp_path)


@pytest.mark.filterwarnings("error")
def test_columns_go_by_name(tmp_path: Path) -> None:
    x, new = (pd.DataFrame(rows, columns=["a", "b", "c"]) for rows in (X, NEW))
    pipeline = fit(lm.Ridge(), Y, x)
    exported = export(pipeline, x[["c", "a", "b"]][:5])
    assert exported == export(pipeline, X[:5])
    got = serve(exported, tmp_path, new[["b", "c", "a"]].assign(note="text"))
    np.testing.assert_allclose(got["y"], pipeline.predict(new), rtol=1e-5)


def test_sampler_alone(tmp_path: Path) -> None:
    fitted = sampler().fit(X)
    got = serve(export(fitted, X[:5]), tmp_path)
    np.testing.assert_allclose(got, fitted.transform(NEW), rtol=1e-5, atol=1e-9)


def test_script(tmp_path: Path) -> None:
    exported = json.loads(subprocess.check_output([sys.executable, HERE / "export.py"]))
    assert list(serve(exported, tmp_path)) == ["class", "p_0", "p_1", "p_2"]


@pytest.mark.parametrize(
    "rows", [X[0], X[:0], X[:5, :2], [[1, 2, np.nan]], [[1, 2, 3], [1]], [["a", "b", "c"]], None]
)
def test_bad_rows(rows: Any) -> None:
    with pytest.raises(ValueError, match="rows of 3 finite numbers"):
        export(fit(lm.Ridge(), Y), rows)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeRegressor(), Y),
        (lm.PoissonRegressor(), np.exp(Y)),
        (SVC(kernel="linear"), THREE),  # one against one
        (SVC(kernel="linear", decision_function_shape="ovo"), THREE),  # three scores, of pairs
        (NuSVC(kernel="linear", nu=0.2, decision_function_shape="ovo"), THREE),
        (SVC(kernel="linear", decision_function_shape="ovo"), np.digitize(Y, [-1, 0, 1])),
        (lm.SGDOneClassSVM(), None),
        (OneClassSVM(kernel="linear"), None),
        (lm.RidgeClassifier(), np.c_[TWO, Y > 1]),
        (Cautious(), TWO),
    ],
)
def test_other_models_are_refused(model: Any, y: Any) -> None:
    with pytest.raises(ValueError, match=f"{type(model).__name__} is not linear"):
        export(fit(model, y), X[:1])


def test_other_pipelines_are_refused() -> None:
    with pytest.raises(ValueError, match="not: MinMaxScaler, RBFSampler"):
        export(make_pipeline(MinMaxScaler(), sampler()).fit(X), X[:5])
    with pytest.raises(ValueError, match="not: Nystroem"):
        export(make_pipeline(Nystroem()).fit(X), X[:5])
    with pytest.raises(NotFittedError):
        export(make_pipeline(StandardScaler(), sampler()), X[:5])
