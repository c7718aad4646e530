"""Serving and fitting linear models on a given map."""

import math
import warnings
from typing import Any

import numpy as np

from .problem import Methods, Problem, Trial, import_torch, threads
from .transforms import given_sampler

# A block of features this large stays in cache until it is multiplied by the coefficients.
BLOCK_VALUES = 1 << 18


def amplitudes(p: Problem) -> Any:
    """Return the coefficients of the bare cosines."""
    coef = p.matrix("coef")[0]
    return coef * math.sqrt(2 / len(coef))


def sklearn_predict(p: Problem) -> Trial:
    """Pipeline.predict."""
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    x, sampler = p.matrix("x"), given_sampler(p)
    ridge = Ridge().fit(sampler.transform(x[:1]), [0])
    ridge.coef_, ridge.intercept_ = p.matrix("coef")[0], 0.0
    pipeline = make_pipeline(sampler, ridge)
    return Trial(lambda: pipeline.predict(x))


def torch_predict(p: Problem) -> Trial:
    """Three steps on each block, in one reused buffer."""
    torch = import_torch()
    x, w, b, amplitude = map(torch.tensor, (*p.given_map(), amplitudes(p)))
    step = max(1, BLOCK_VALUES // len(b))
    y, z = x.new_ones(len(x)), x.new_ones(step, len(b))
    blocks = [(a, z[: len(a)], out) for a, out in zip(x.split(step), y.split(step), strict=True)]

    def call() -> Any:
        for rows, features, out in blocks:
            torch.mv(torch.addmm(b, rows, w, out=features).cos_(), amplitude, out=out)
        return y

    return Trial(call)


def onnxruntime_predict(p: Problem) -> Trial:
    """The same steps as a graph."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    x, w, b = p.given_map()
    constants = {"w": w, "b": b, "amplitude": amplitudes(p)}
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["x", "w", "b"], ["phase"]),
            helper.make_node("Cos", ["phase"], ["z"]),
            helper.make_node("MatMul", ["z", "amplitude"], ["y"]),
        ],
        "predict",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, len(w)])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    step = max(1, BLOCK_VALUES // len(b))
    feeds = [{"x": x[i : i + step]} for i in range(0, len(x), step)]
    return Trial(lambda: [session.run(None, feed) for feed in feeds], lambda out: out[-1][0][-1])


def sklearn_ridge(p: Problem) -> Trial:
    """Fit Ridge, or RidgeCV if alpha is 0, and give the predictions for the test rows."""
    from scipy.linalg import LinAlgWarning
    from sklearn.linear_model import Ridge, RidgeCV

    warnings.simplefilter("ignore", LinAlgWarning)  # the test loss shows what float32 costs
    alphas = np.logspace(-4, 3, 8) if p.variant == "eight alphas" else np.logspace(-8, 3, 23)
    sampler, x, y = given_sampler(p), p.matrix("x"), p.matrix("y")[:, 0]
    model = Ridge(p.alpha, copy_X=False) if p.alpha else RidgeCV(alphas)
    return Trial(
        lambda: model.fit(sampler.transform(x), y),
        lambda fit: fit.predict(sampler.transform(p.matrix("test"))),
    )


def sklearn_logistic(p: Problem) -> Trial:
    """Fit with the solver that the variant names; give the coefficients and the intercepts."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    warnings.simplefilter("ignore", ConvergenceWarning)  # the table shows how far lbfgs stops
    sampler, x, y = given_sampler(p), p.matrix("x"), p.matrix("y")[:, 0]
    model = LogisticRegression(C=1 / p.alpha, solver=p.variant)
    if p.variant == "newton-cg":  # with its default it stops short of the optimum
        model.set_params(tol=1e-6)
    return Trial(
        lambda: model.fit(sampler.transform(x), y),
        lambda fit: np.append(fit.coef_, fit.intercept_),
    )


def sklearn_probabilities(p: Problem) -> Trial:
    """Fit with the defaults, and search if alpha is 0; give the test rows' probabilities."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("ignore", FutureWarning)  # of defaults that are to change
    sampler, x, y = given_sampler(p), p.matrix("x"), p.matrix("y")[:, 0]
    model = LogisticRegression(C=1 / p.alpha) if p.alpha else LogisticRegressionCV()
    return Trial(
        lambda: model.fit(sampler.transform(x), y),
        lambda fit: fit.predict_proba(sampler.transform(p.matrix("test"))).astype(p.dtype),
    )


METHODS: Methods = {
    ("sklearn", "predict"): sklearn_predict,
    ("torch", "predict"): torch_predict,
    ("onnxruntime", "predict"): onnxruntime_predict,
    ("sklearn", "ridge"): sklearn_ridge,
    ("sklearn", "probabilities"): sklearn_probabilities,
    ("sklearn", "logistic"): sklearn_logistic,
}
